/* Gives gcov's counters pages of their own, for counters.c. It needs -fdata-sections. */
SECTIONS {
	.counters ALIGN(CONSTANT(MAXPAGESIZE)) : {
		HIDDEN(coverage_start = .);
		*(.bss.__gcov[0-9].*)
		. = ALIGN(CONSTANT(MAXPAGESIZE));
		HIDDEN(coverage_end = .);
	}
}
INSERT BEFORE .bss;
