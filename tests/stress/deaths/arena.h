/* How a party's registered memory is laid out, and what it must not hold. */
#ifndef VB_TESTS_DEATHS_ARENA_H
#define VB_TESTS_DEATHS_ARENA_H

#include "party.h"

/* Room for a buffer's odd start, and for bytes behind it that must stay BLANK. */
#define SLACK 64

/* An arena has `depth` slots of each of the first three, then what reads and atomics reach. */
enum area {
	OUTBOX,
	INBOX,
	LANDING,
	EXPOSED
};

static inline size_t slot_bytes(const struct plan *plan)
{
	return (plan->largest + 2 * SLACK) / SLACK * SLACK;
}

static inline size_t place(const struct plan *plan, enum area area, uint64_t number)
{
	return (area * plan->depth + number % plan->depth) * slot_bytes(plan);
}

static inline size_t counter_place(const struct plan *plan)
{
	return place(plan, EXPOSED, 1);
}

static inline size_t arena_bytes(const struct plan *plan)
{
	return counter_place(plan) + sizeof(uint64_t);
}

/* Of the request whose buffer holds that address of that side; or -1. */
int arena_opcode_at(const struct plan *plan, const struct side *side, const void *address);

void expect_filled(const struct party *party, const uint8_t *bytes, size_t length, uint8_t value,
		   const char *what);
/* For some of the party's own arena. */
void expect_nothing_spent(const struct party *party, const uint8_t *bytes, size_t length);

#endif
