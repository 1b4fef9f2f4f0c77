/*
 * The engine's lock. A poller takes it millions of times a second, and is usually alone. So a
 * thread that has taken it many times running becomes its favourite, and from then on takes it with
 * plain stores; any other thread first ends that, and pays for the fence of both with
 * membarrier(2).
 *
 * Unlike a mutex it lets nobody barge past a sleeping waiter, which a poller would starve.
 */
#ifndef VB_SOFT_LOCK_H
#define VB_SOFT_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/compiler.h"

#define SOFT_LOCK_SEATS 16

/* Never passes to another thread, since a former favourite may yet set and clear `inside`. */
struct soft_seat {
	uintptr_t thread;
	_Atomic uint32_t inside;
};

struct soft_lock {
	/* Seat 0 is nobody's. */
	struct soft_seat *_Atomic favourite;
	/* The holder's: the word that it clears to let go, `held` or its seat's. */
	_Atomic uint32_t *latch;
	_Atomic uint32_t held;
	/* How many threads may be asleep on those words. */
	_Atomic uint32_t sleepers;

	/* The holder's too. */
	uintptr_t last_thread;
	uint32_t streak;
	bool may_favour;
	struct soft_seat seats[SOFT_LOCK_SEATS];
	/* Held by the thread whose turn is next; later ones wait here. */
	pthread_mutex_t queue;
};

void soft_lock_init(struct soft_lock *lock);
/* By the holder. Slow once the process has threads, so it is best done early. */
void soft_lock_allow_favourites(struct soft_lock *lock);

void soft_lock_take_shared(struct soft_lock *lock);
/* Sleeps while the latch is 1, for a millisecond at most. */
void soft_lock_sleep(_Atomic uint32_t *latch) VB_COLD;
void soft_lock_wake(_Atomic uint32_t *latch) VB_COLD;

VB_INLINE uintptr_t soft_thread(void)
{
#if defined(__x86_64__) && !defined(__ILP32__)
	uintptr_t self;

	__asm__("mov %%fs:0, %0" : "=r"(self));
	return self;
#else
	return (uintptr_t)pthread_self();
#endif
}

VB_INLINE void soft_lock_take(struct soft_lock *lock)
{
	struct soft_seat *seat = atomic_load_explicit(&lock->favourite, memory_order_acquire);

	if (vb_likely(seat->thread == soft_thread())) {
		atomic_store_explicit(&seat->inside, 1, memory_order_relaxed);
		/* Pairs with the membarrier in depose(): it sees us inside, or we see its store. */
		atomic_signal_fence(memory_order_seq_cst);
		if (vb_likely(atomic_load_explicit(&lock->favourite, memory_order_acquire) ==
			      seat)) {
			lock->latch = &seat->inside;
			return;
		}
		atomic_store_explicit(&seat->inside, 0, memory_order_release);
		soft_lock_wake(&seat->inside);
	}
	soft_lock_take_shared(lock);
}

VB_INLINE void soft_lock_drop(struct soft_lock *lock)
{
	_Atomic uint32_t *latch = lock->latch;

	atomic_store_explicit(latch, 0, memory_order_release);
	/* No fence, so a sleeper that arrives just now can be missed; so its wait is timed. */
	if (vb_unlikely(atomic_load_explicit(&lock->sleepers, memory_order_relaxed)))
		soft_lock_wake(latch);
}

#endif
