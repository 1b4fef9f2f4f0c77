/* The one way in which the program's threads wait, in blocking calls, poll, select and epoll. */
#ifndef VB_UTILS_SOCKETS_WAIT_H
#define VB_UTILS_SOCKETS_WAIT_H

#include <poll.h>

#include "utils/sockets/table.h"

struct wait {
	struct guard guard;
	/* VB_NEVER for none. */
	uint64_t deadline;
	/* The signals to hold off during a sleep, or NULL for the thread's own. */
	const sigset_t *mask;
};

/* These give VB_NEVER for a negative count, or for NULL. */
uint64_t wait_deadline_ms(int milliseconds);
uint64_t wait_deadline(const struct timespec *timeout);
/* Any that the kernel would take. */
bool wait_is_valid(const struct timespec *timeout);
struct timespec wait_time_left(uint64_t deadline);

/*
 * As ppoll(), inside the guard and after waker_reset(). It also gives 0, early, when a connection
 * or anything else that the thread has subscribed to has changed.
 */
int wait_round(const struct wait *wait, struct pollfd *fds, nfds_t count);
/* As ppoll(), inside the guard. */
int wait_for(const struct wait *wait, struct pollfd *fds, nfds_t count);

#endif
