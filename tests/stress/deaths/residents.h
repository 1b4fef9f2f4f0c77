/* The processes of a run, but for the conductor. */
#ifndef VB_TESTS_DEATHS_RESIDENTS_H
#define VB_TESTS_DEATHS_RESIDENTS_H

#include <semaphore.h>

#include "census.h"
#include "party.h"

enum order {
	TAKE_PART,
	TAKE_CENSUS
};

/* All the processes map this. */
struct board {
	struct round round;
	struct round with_bystander;

	/* The conductor posts these, and the survivor sets the flag when it has obeyed. */
	sem_t ordered;
	enum order order;
	_Atomic bool obeyed;
	struct census census;
	/* Some traffic with the bystander, by a second thread. */
	sem_t errand;
	_Atomic bool errand_done;
};

_Noreturn void be_survivor(struct board *board);
_Noreturn void be_bystander(struct board *board);
_Noreturn void be_visitor(struct board *board);

#endif
