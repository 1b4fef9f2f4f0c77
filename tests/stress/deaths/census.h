/* What a process and its fabric hold. */
#ifndef VB_TESTS_DEATHS_CENSUS_H
#define VB_TESTS_DEATHS_CENSUS_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>

enum holding {
	DESCRIPTORS,
	THREADS,
	MAPPINGS,
	HEAP_BYTES,
	FABRIC_FILES,
	FABRIC_BYTES,
	HOLDINGS
};

struct census {
	long counts[HOLDINGS];
};

/* Brings the libraries' bounded stores to their full size, so that any growth is a leak. */
void census_prepare(struct ibv_pd *pd, struct ibv_cq *cq);
struct census census_take(void);
bool census_exceeds(const struct census *now, const struct census *before);
void census_print(FILE *to, const struct census *now, const struct census *before);

#endif
