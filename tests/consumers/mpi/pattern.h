/* Data in which a lost, stale or misplaced byte shows, and the checks on it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each program sets these, and defines this. */
extern int rank, ranks;
void abort_job(void);

/* Says which check failed on which rank, and ends the job. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Word `index` of the data that `seed` names. */
static inline uint64_t pattern_word(uint64_t seed, uint64_t index)
{
	uint64_t word = ((seed + 1) * 0xd1342543de82ef95 + index) * 0x9e3779b97f4a7c15;

	return word ^ word >> 29;
}

/* A seed for each step of a test and each pair of ranks. */
static inline uint64_t pattern_seed(uint64_t step, int from, int to)
{
	return step << 24 | (uint64_t)from << 12 | (uint64_t)to;
}

/* Zeroed, and never NULL. */
void *allocate(size_t length);
void pattern_fill(void *data, size_t length, uint64_t seed);
void pattern_check(const char *what, const void *data, size_t length, uint64_t seed);
void expect_equal(const char *what, uint64_t found, uint64_t wanted);
/* The tickets must be the numbers below `count`, in any order. */
void check_each_once(const char *what, const uint64_t *tickets, size_t count);
