/*
 * Locks and scratch memory are taken only inside a guard, which holds off signals and cancellation.
 * Reading, writing, waiting and closing may run in a signal handler, and so never call malloc().
 */
#ifndef VB_UTILS_SOCKETS_GUARD_H
#define VB_UTILS_SOCKETS_GUARD_H

#include <signal.h>

struct guard {
	sigset_t mask;
	int cancel_state;
};

void guard_enter(struct guard *guard);
/* Keeps errno. */
void guard_leave(const struct guard *guard);

#endif
