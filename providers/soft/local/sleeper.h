/*
 * A thread that waits in ibv_get_cq_event() stands in for the helper: a peer wakes it instead, and
 * it serves the rings itself. That saves one of two wake-ups.
 */
#ifndef VB_SOFT_LOCAL_SLEEPER_H
#define VB_SOFT_LOCAL_SLEEPER_H

#include "providers/soft/channel.h"

/* Link ops. */
int local_sleeper_wait(struct soft_channel *channel, bool *woken_for_it);
void local_sleeper_wake(void);

#endif
