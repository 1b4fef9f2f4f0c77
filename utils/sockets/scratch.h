/*
 * A thread's room for a long list of descriptors. It is kept for the next call, so nothing is lost
 * when a handler jumps out of a sleep. A handler may also use it, or move it: a sleep that ends
 * with EINTR must not look at it again.
 */
#ifndef VB_UTILS_SOCKETS_SCRATCH_H
#define VB_UTILS_SOCKETS_SCRATCH_H

#include <stddef.h>

enum scratch {
	/* The list that select() and epoll make for wait_round(), and that one's own. */
	SCRATCH_ENTRIES,
	SCRATCH_ROUND,
	SCRATCHES
};

/* Inside a guard. The contents are undefined. NULL with errno. */
void *scratch_take(enum scratch which, size_t size);

#endif
