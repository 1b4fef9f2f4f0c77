verbena-top(1)

# NAME

verbena-top - show live rates and errors of RDMA devices, processes and QPs

# SYNOPSIS

*verbena top* [*-b*] [*-d* _time_] [*-n* _count_] [*--view* _view_]
\[*--sort* _key_] [*--fabric* _dir_]

# DESCRIPTION

It shows the devices of *verbena-status*(1), and below them their processes or
QPs. It only reads counters, so the programs that it watches need no option and
do no more work.

On a software device every process and QP has its own figures. On a kernel
device the figures are the port's; processes and QPs are listed without any.

On a terminal, long names are cut and marked with +, and columns are left out if
they are empty or do not fit. The terminal is restored when a signal ends or
stops the command, except for SIGKILL and SIGSTOP, which no program can catch.

If stdin or stdout is not a terminal, or *TERM* is unset or dumb, each update is
printed as plain text with every column. Scripts are better served by
*verbena status --json*.

# OPTIONS

*-d*, *--interval* _time_
	Between updates, from 10ms to 1h. A bare number is seconds. The default is 1.

*-n*, *--count* _count_
	End after that many updates.

*-b*, *--batch*
	Print plain text, even on a terminal.

*--view* _view_
	*devices*, *processes* (the default) or *qps*.

*--sort* _key_
	*bytes* (the default), *operations*, *errors* or *name*. Errors include
	retries and drops.

*--fabric* _dir_
	The fabric directory, in place of *VERBENA_FABRIC*. A fabric is one user's,
	so root sees another's software devices only with *sudo -u*.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# KEYS

*q*
	Quit.

*v*, Tab; *1*, *2*, *3*
	The next view; devices, processes, QPs.

*s*, *r*
	The next sort key; reverse the order.

Space
	Pause, and go on.

Up, Down, *k*, *j*, Page Up, Page Down, Home, End
	Scroll.

# COLUMNS

A dash is a figure that is not known. k, M and G are powers of 1000.

*TX/s*, *RX/s*
	Bytes per second. On a software device they are the payload of what has
	completed, and a read or write counts only at its requester: a read as RX.

*OPS/s*
	Requests and receives that succeeded, on a software device.

*PKT/s*
	Packets in both directions, on a kernel device.

*ERRS*, *RETRY*, *DROPS*
	Totals, in red while they rise. *verbena-status*(1) says what each includes,
	and shows its parts.

*NETDEV*, *SPEED*
	A software device's interface; a kernel device's bits per second.

*QPS*, *QP*, *TYPE*, *STATE*, *PEER*
	How many QPs there are; and one's number, type, state and remote QP.

# ENVIRONMENT

*NO_COLOR*
	If not empty, bold takes the place of red.

*LC_ALL*, *LC_CTYPE*, *LANG*
	In a name, control characters, characters without width and bad UTF-8 are
	shown as \\xNN. Outside a UTF-8 locale, so is all that is not ASCII.

# EXIT STATUS

0; 1 if *VERBENA_DEVICES* is refused, the terminal cannot be used, or the last
update could not read the fabric or its counters; or 2 for a bad command line.

# ERRORS

Those of *verbena-status*(1), and:

The fabric directory does not exist yet
	Only a notice, in case *--fabric* is mistyped. The first job makes it.

# SEE ALSO

*verbena*(1), *verbena-status*(1), *rdma*(8)
