/* What a call that waits for many descriptors keeps from start to end: its time and its signals. */
#ifndef VB_LIBRDMACM_RSOCKET_POLL_CALL_H
#define VB_LIBRDMACM_RSOCKET_POLL_CALL_H

#include <sched.h>
#include <signal.h>

#include "librdmacm/rsocket/socket.h"

/* A spin asks the kernel about ordinary descriptors once in so many looks. */
#define RS_LOOKS_PER_SYSTEM_CALL 16

struct rs_poll_call {
	const char *name;
	/* 0 not to wait, or VB_NEVER. */
	uint64_t deadline;
	bool holds_signals;
	sigset_t program_mask;
	int cancel_state;
};

/* `time` is in nanoseconds, or VB_NEVER. */
void rs_poll_call_init(struct rs_poll_call *call, const char *name, uint64_t time);

static inline uint64_t rs_poll_time(int milliseconds)
{
	return milliseconds < 0 ? VB_NEVER : (uint64_t)milliseconds * VB_MILLISECOND;
}

/* Cancellation is off between these. */
void rs_poll_call_begin(struct rs_poll_call *call);
void rs_poll_call_end(struct rs_poll_call *call);

/*
 * Comes before a sleep that may not be the last. Signals are then taken only while asleep, so that
 * a handler cannot run between two sleeps and leave the call uninterrupted. Returns the mask
 * for the sleep.
 */
const sigset_t *rs_poll_call_hold_signals(struct rs_poll_call *call);

/* Nanoseconds, or VB_NEVER. */
uint64_t rs_poll_call_left(const struct rs_poll_call *call);

/* Turns a count, or an errno negated, into the call's result. */
int rs_poll_call_result(const struct rs_poll_call *call, int result);

/* Unlocks a socket that a spin will soon lock again, and lets in a thread that waits for it. */
static inline void rs_poll_unlock(struct rs_socket *sock)
{
	rs_unlock(sock);
	if (atomic_load_explicit(&sock->contenders, memory_order_relaxed))
		sched_yield();
}

/* Which of a socket's events one reports to a program that asked for `wanted`. */
static inline uint32_t rs_poll_answer(short events, uint32_t wanted)
{
	uint32_t all = (uint16_t)events;

	if (events & POLLIN)
		all |= POLLRDNORM;
	if (events & POLLOUT)
		all |= POLLWRNORM;
	return all & (wanted | POLLERR | POLLHUP | POLLNVAL);
}

/* rpoll()'s work, for a call that has not begun. Returns a count, or an errno negated. */
int rs_poll(struct rs_poll_call *call, struct pollfd *fds, nfds_t count);

#endif
