/* Waiting for a descriptor without reading it. */
#ifndef VB_COMMON_SLEEP_H
#define VB_COMMON_SLEEP_H

#include <signal.h>
#include <stdbool.h>

#include "common/clock.h"

/*
 * Sleeps until `fd` may be readable, and treats signals as a blocking read() does: it gives EINTR
 * only after a handler that lacks SA_RESTART. Returns 0 or an errno. A cancellation point. It ends,
 * with 0, after at most `most` nanoseconds, which may be VB_NEVER.
 */
int vb_sleep_on(int fd, uint64_t most);

/* The handlers that can run in a thread. Finding them takes a system call for each signal. */
struct vb_handlers {
	sigset_t restarting;
	bool interrupts;
	/* Zero at first. */
	uint64_t known_until;
};

/* The same for either of two descriptors, in a thread that sleeps often. It may end early. */
int vb_sleep_often(int fd, int other, struct vb_handlers *handlers);

#endif
