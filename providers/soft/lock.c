#include "providers/soft/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

/* A few microseconds: longer than a running thread holds the lock, unless it copies bulk data. */
#define SPINS 128
/* So many turns save several times what it costs to depose a favourite. */
#define STREAK 4096

static const struct timespec backstop = { .tv_nsec = VB_MILLISECOND };

void soft_lock_init(struct soft_lock *lock)
{
	*lock = (struct soft_lock){ .favourite = lock->seats, .queue = PTHREAD_MUTEX_INITIALIZER };
}

void soft_lock_allow_favourites(struct soft_lock *lock)
{
	if (!lock->may_favour)
		lock->may_favour =
			!syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

void soft_lock_wake(_Atomic uint32_t *latch)
{
	syscall(SYS_futex, latch, FUTEX_WAKE_PRIVATE, 1);
}

void soft_lock_sleep(_Atomic uint32_t *latch)
{
	int saved_errno = errno;

	syscall(SYS_futex, latch, FUTEX_WAIT_PRIVATE, 1, &backstop);
	errno = saved_errno;
}

static bool try_held(struct soft_lock *lock)
{
	return !atomic_load_explicit(&lock->sleepers, memory_order_relaxed) &&
	       !atomic_exchange_explicit(&lock->held, 1, memory_order_acquire);
}

static VB_COLD void await_held(struct soft_lock *lock)
{
	for (int spin = 0; spin < SPINS; spin++) {
		vb_cpu_relax();
		if (!atomic_load_explicit(&lock->held, memory_order_relaxed) && try_held(lock))
			return;
	}

	pthread_mutex_lock(&lock->queue);
	atomic_fetch_add(&lock->sleepers, 1);
	while (atomic_exchange_explicit(&lock->held, 1, memory_order_acquire))
		soft_lock_sleep(&lock->held);
	atomic_fetch_sub(&lock->sleepers, 1);
	pthread_mutex_unlock(&lock->queue);
}

static VB_COLD void depose(struct soft_lock *lock, struct soft_seat *seat)
{
	int saved_errno = errno;
	bool fenced;

	atomic_store(&lock->favourite, lock->seats);
	atomic_fetch_add(&lock->sleepers, 1);
	fenced = !syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
	if (!fenced) {
		/* A seccomp filter has come since. No store stays in a CPU's buffer this long. */
		for (uint64_t until = vb_now() + 20 * VB_MILLISECOND; vb_now() < until;)
			soft_lock_sleep(&lock->held);
	}
	while (atomic_load_explicit(&seat->inside, memory_order_acquire))
		soft_lock_sleep(&seat->inside);
	atomic_fetch_sub(&lock->sleepers, 1);
	lock->may_favour = fenced;
	errno = saved_errno;
}

static VB_COLD void favour(struct soft_lock *lock, uintptr_t self)
{
	for (struct soft_seat *seat = lock->seats + 1; seat < lock->seats + SOFT_LOCK_SEATS;
	     seat++) {
		if (!seat->thread)
			seat->thread = self;
		if (seat->thread == self) {
			atomic_store_explicit(&lock->favourite, seat, memory_order_release);
			return;
		}
	}
}

void soft_lock_take_shared(struct soft_lock *lock)
{
	uintptr_t self = soft_thread();
	struct soft_seat *seat;

	if (vb_unlikely(!try_held(lock)))
		await_held(lock);
	seat = atomic_load_explicit(&lock->favourite, memory_order_relaxed);
	if (vb_unlikely(seat != lock->seats))
		depose(lock, seat);
	lock->latch = &lock->held;

	lock->streak = lock->last_thread == self ? lock->streak + 1 : 0;
	lock->last_thread = self;
	if (vb_unlikely(lock->streak == STREAK) && lock->may_favour)
		favour(lock, self);
}
