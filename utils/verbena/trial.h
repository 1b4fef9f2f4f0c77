/*
 * Whatever enters a library or a driver runs in a process of its own, so that a crash or a hang
 * there is only reported.
 */
#ifndef VB_UTILS_VERBENA_TRIAL_H
#define VB_UTILS_VERBENA_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

#include "common/compiler.h"

enum trial_end {
	TRIAL_PASSED,
	TRIAL_FAILED,
	TRIAL_CRASHED,
	TRIAL_HUNG
};

struct trial {
	enum trial_end end;
	/* The errno of a failure, or the signal of a crash. */
	int code;
	char why[1024];
	/* The start of what it wrote to stderr. */
	char log[16384];
};

/* How long each may take. */
void trial_set_timeout(uint64_t nanoseconds);

/* Did `work` return true? The `size` bytes at `data` come back as it left them, in any case. */
bool trial_run(struct trial *trial, bool (*work)(void *data), void *data, size_t size);

/* For the work: names what it does next, as in "it hung in STEP". */
void trial_step(const char *step);

/* For the work: records errno and the first reason. Returns false. */
bool trial_fail(const char *format, ...) VB_PRINTF(1, 2);

#endif
