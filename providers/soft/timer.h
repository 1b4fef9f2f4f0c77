/* Deadlines for the slow paths: retries and time-outs. All under the engine's lock. */
#ifndef VB_SOFT_TIMER_H
#define VB_SOFT_TIMER_H

#include <stdint.h>

#include "common/clock.h"
#include "common/list.h"

struct soft_timer {
	struct vb_list node;
	uint64_t deadline;
	void (*expire)(struct soft_timer *timer);
};

struct soft_timers {
	struct vb_list pending;
	/* No later than the first deadline. The thread that waits for it reads it unlocked. */
	_Atomic uint64_t earliest;
};

static inline void soft_timer_init(struct soft_timer *timer, void (*expire)(struct soft_timer *))
{
	vb_list_init(&timer->node);
	timer->expire = expire;
}

static inline bool soft_timer_running(const struct soft_timer *timer)
{
	return !vb_list_empty(&timer->node);
}

/* Harmless on a timer that is not running. */
static inline void soft_timer_cancel(struct soft_timer *timer)
{
	vb_list_remove(&timer->node);
}

void soft_timers_init(struct soft_timers *timers);

/* Starts or restarts a timer. True if it is now the earliest, so that a sleeper must be woken. */
bool soft_timer_start(struct soft_timers *timers, struct soft_timer *timer, uint64_t deadline);

/* Runs every timer that is due. A callback may start and cancel timers. */
void soft_timers_run(struct soft_timers *timers, uint64_t now);

#endif
