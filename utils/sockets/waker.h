/*
 * How the program's threads are woken. A sleeper holds no lock or reference and is on no list, so
 * a signal handler may jump out of the sleep, or the thread be cancelled, and nothing is left over.
 */
#ifndef VB_UTILS_SOCKETS_WAKER_H
#define VB_UTILS_SOCKETS_WAKER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Those who wait for something. Threads may share a bit, and then wake in vain. */
typedef _Atomic uint64_t sleepers_t;

/* Starts a round: forgets earlier rings. A thread then subscribes, looks, and sleeps. */
void waker_reset(void);
void waker_subscribe(sleepers_t *sleepers);
bool waker_was_rung(void);
/* False if it has been rung. Otherwise `fd` becomes readable with a ring, unless it is -1. */
bool waker_begin_sleep(int *fd);
void waker_end_sleep(bool readable);

/* Ends the subscriptions. Takes no lock. */
void waker_ring(sleepers_t *sleepers);

void waker_forget_parent(void);

#endif
