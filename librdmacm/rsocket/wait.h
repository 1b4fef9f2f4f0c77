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

/*
 * Drops the lock until one of `events`, POLLERR or POLLHUP holds. Gives EAGAIN at `deadline`, EBADF
 * if the socket is closed, and EINTR as a blocking socket call would. A cancellation point, which
 * puts the caller's reference.
 */
int rs_wait(struct rs_socket *sock, short events, uint64_t deadline);

#endif
