/* What the benchmark programs share: two pinned processes that time round trips. */
#ifndef VB_BENCH_PAIR_H
#define VB_BENCH_PAIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/clock.h"

#define PAIR_USAGE "CLIENT_CPU SERVER_CPU ITERATIONS"
#define PAIR_ARGUMENTS 3

struct pair {
	bool client; /* the side that starts each round trip and reports */
	pid_t peer;
	int socket;
	size_t iterations;
	uint64_t *stamps; /* iterations + 1 of them, a round trip apart */
};

/* Reads PAIR_USAGE, forks, and returns in both processes. If either fails, both end. */
void pair_start(struct pair *pair, char **arguments);

/* Trades `size` bytes, few enough for a socket's buffer, with the other side. */
void pair_swap(struct pair *pair, const void *mine, void *theirs, size_t size);
void pair_barrier(struct pair *pair);

/* Call it just after sending, so that reading the clock overlaps the message's flight. */
static inline void pair_stamp(struct pair *pair, size_t round)
{
	if (pair->client)
		pair->stamps[round] = vb_now();
}

/* The client prints half the median round trip, as perftest does. Returns the exit status. */
int pair_finish(struct pair *pair);
/* The same for a stream of messages, which has only the first and last stamps: prints its rate. */
int pair_finish_stream(struct pair *pair);

#endif
