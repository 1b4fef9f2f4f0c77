/* The cursor of an extended CQ. */
#ifndef VB_SOFT_CURSOR_H
#define VB_SOFT_CURSOR_H

#include <infiniband/verbs.h>
#include <stdatomic.h>

/* When a completion was made, in nanoseconds. Only the clocks that the CQ asked for are read. */
struct soft_stamp {
	uint64_t cycles;
	uint64_t wall_clock;
};

struct soft_cursor {
	/* The cursor's lock: taken, with `owner`, under the engine's, and dropped without it. */
	_Atomic uint32_t open;
	_Atomic uint32_t sleepers;
	uintptr_t owner;
	/* The owner's. */
	struct ibv_wc wc;
	struct soft_stamp stamp;
};

/* Fills in the functions of a struct soft_cq's public part. */
void soft_cursor_install(struct ibv_cq_ex *ex);

/* In a forked child, where only the thread that forked can still end its batch. */
void soft_cursor_forked(struct soft_cursor *cursor);

#endif
