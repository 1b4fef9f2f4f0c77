/* A poller that finds nothing offers its core to others, since ranks may outnumber cores. */
#ifndef VB_SOFT_IDLE_H
#define VB_SOFT_IDLE_H

#include <sched.h>

#include "providers/soft/engine.h"

#define SOFT_IDLE_PATIENCE (30 * VB_MICROSECOND)

struct soft_idle {
	/* Empty polls in a row, and about when they began. */
	uint32_t polls;
	uint64_t since;
	/* The core is shared with someone who soon gives it back, so waiting has no point. */
	bool taking_turns;
};

static inline bool soft_idle_should_yield(const struct soft_idle *idle, uint64_t now)
{
	return idle->taking_turns || now - idle->since >= SOFT_IDLE_PATIENCE;
}

/* Drops the lock meanwhile. */
static inline void soft_idle_yield(struct soft_idle *idle, struct soft_engine *engine, uint64_t now)
{
	uint64_t away;

	soft_unlock(engine);
	sched_yield();
	away = vb_now() - now;
	soft_lock(engine);
	idle->taking_turns = away > 3 * VB_MICROSECOND && away < VB_MILLISECOND;
}

#endif
