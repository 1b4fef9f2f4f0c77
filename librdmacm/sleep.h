/* Waiting for a descriptor that cannot be read, such as an epoll instance. */
#ifndef VB_LIBRDMACM_SLEEP_H
#define VB_LIBRDMACM_SLEEP_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Sleeps until `fd` may be readable, and treats signals as a blocking read() does: it gives EINTR
 * only after a handler that lacks SA_RESTART. Returns 0 or an errno. A cancellation point.
 */
int cm_sleep_on(int fd);

/* The handlers that can run in a thread. Finding them takes a system call for each signal. */
struct cm_handlers {
	sigset_t restarting;
	bool interrupts;
	/* Zero at first. */
	uint64_t known_until;
};

/* The same for either of two descriptors, in a thread that sleeps often. It may end early. */
int cm_sleep_often(int fd, int other, struct cm_handlers *handlers);

#endif
