/* Waiting for sockets: a short spin, and then a sleep that uses no CPU. */
#ifndef VB_LIBRDMACM_RSOCKET_WAIT_H
#define VB_LIBRDMACM_RSOCKET_WAIT_H

#include "librdmacm/rsocket/socket.h"

/* Zeroed before the first look. */
struct rs_spin {
	uint64_t until;
	unsigned looks;
};

/* Comes after each look that found nothing, with no lock held. False when it is time to sleep. */
bool rs_spin_again(struct rs_spin *spin);

/* A descriptor through which watchers wake a thread. The thread keeps it until it ends. */
struct rs_waker;

/* The calling thread's, or NULL with errno. */
struct rs_waker *rs_waker_of_thread(void);
int rs_waker_fd(const struct rs_waker *waker);
/* From any thread, under any lock. Free if it is already rung. */
void rs_waker_ring(struct rs_waker *waker);
/* By its thread, before the last look that precedes a sleep. Free unless it was rung. */
void rs_waker_clear(struct rs_waker *waker);

/* Takes completions, and says whether the wait is over. It is called under the lock. */
typedef bool rs_condition(struct rs_socket *sock, void *argument);

/*
 * Drops the lock until `over` holds. Gives EAGAIN at `deadline`, EBADF if the socket is closed, and
 * EINTR as a blocking socket call would. A cancellation point, which puts the caller's reference.
 */
int rs_wait(struct rs_socket *sock, rs_condition *over, void *argument, uint64_t deadline);
/* The same while closing, which nothing cuts short. Returns whether `over` holds. */
bool rs_linger(struct rs_socket *sock, rs_condition *over, uint64_t deadline);

/* The deadline for SO_SNDTIMEO or SO_RCVTIMEO. */
static inline uint64_t rs_deadline(uint64_t timeout)
{
	return timeout ? vb_now() + timeout : VB_NEVER;
}

#endif
