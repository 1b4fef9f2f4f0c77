/* The command line of `verbena run`. */
#ifndef VB_UTILS_VERBENA_RUN_OPTIONS_H
#define VB_UTILS_VERBENA_RUN_OPTIONS_H

#include <stdbool.h>

struct run_options {
	const char *fabric, *copy, *log, *check, *trace, *pcap;
	/* The device options so far, as VERBENA_DEVICES has them; or NULL. */
	char *devices;
	/* The same for VERBENA_FAULT. */
	char *faults;
	bool local, sockets, no_preload;
	char **command;
};

/* `options` starts as zeros. False after a complaint. */
bool run_options_parse(struct run_options *options, int argc, char **argv);

#endif
