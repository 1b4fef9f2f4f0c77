/* Puts a scenario through each shortage of one kind. */
#ifndef VB_TESTS_SCARCITY_SWEEP_H
#define VB_TESTS_SCARCITY_SWEEP_H

#include "trial.h"

struct sweep {
	const struct scenario *scenario;
	enum lack lack;
	/* One trial in so many is run, and the seed says which. */
	unsigned share;
	uint64_t seed;
	/* If set, only trials whose description holds this are run. */
	const char *filter;
};

/* Prints the failures and the counts. True if all passed. */
bool sweep_run(const struct sweep *sweep);

#endif
