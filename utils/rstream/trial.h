/* What is measured, and how its result is shown. Nothing on the wire says it: both sides know. */
#ifndef VB_UTILS_RSTREAM_TRIAL_H
#define VB_UTILS_RSTREAM_TRIAL_H

#include "utils/rstream/options.h"

#define MAX_TRIALS 33
#define MAX_CONNECTIONS 2

/* In each iteration the client sends `count` messages, and then the server does. */
struct trial {
	char name[32];
	uint32_t size, count, iterations;
};

/* The trials of one connection, from the smallest messages to the largest. */
struct series {
	struct trial trials[MAX_TRIALS];
	int count;
};

/* Gives the number of connections. */
int trials_plan(const struct options *options, struct series plan[MAX_CONNECTIONS]);

void trial_print_heading(void);
void trial_print(const struct trial *trial, uint64_t nanoseconds);

#endif
