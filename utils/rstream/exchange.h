/* Runs trials over a connection. */
#ifndef VB_UTILS_RSTREAM_EXCHANGE_H
#define VB_UTILS_RSTREAM_EXCHANGE_H

#include "utils/rstream/trial.h"

/*
 * Prints a row for each trial, or reports a failure. `before` is what each side has sent on
 * earlier connections, since the verified pattern runs on through them all.
 */
bool exchange_run(const struct options *options, int fd, const struct series *series,
		  uint64_t before);

/* What each side sends in the series. */
uint64_t exchange_bytes(const struct series *series);

#endif
