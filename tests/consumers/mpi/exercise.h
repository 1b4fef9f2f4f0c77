/* The parts of the MPI test program. An MPI call that fails ends the job, as is its default. */
#pragma once

#include <mpi.h>

#include "pattern.h"

/*
 * Bytes that had to pass between this rank and another, whatever the algorithm. Only one of the
 * two counts them, so the device must have carried at least the sum over all ranks.
 */
extern uint64_t crossed;

static inline int rank_after(int distance)
{
	return (rank + distance) % ranks;
}

static inline int rank_before(int distance)
{
	return (rank + ranks - distance) % ranks;
}

/* From 1 to ranks - 1 as the steps go by, so that every pair of ranks meets. */
static inline int distance_at(int step)
{
	return 1 + step % (ranks - 1);
}

void exercise_messages(void);
void exercise_collectives(void);
void exercise_created_window(void);
void exercise_allocated_window(void);
