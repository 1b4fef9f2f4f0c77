/* Making sure that a process notices what was just stored for it. */
#ifndef VB_SOFT_LOCAL_ATTENTION_H
#define VB_SOFT_LOCAL_ATTENTION_H

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/barrier.h"
#include "common/event_fd.h"
#include "providers/soft/local/layout.h"

static inline void local_ring_bell(int bell)
{
	vb_event_fd_post(bell);
}

/* True if a thread was waiting. One whose channel has gone may be there beside its successor. */
static inline bool local_futex_wake(_Atomic uint32_t *word)
{
	return syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0) > 0;
}

/* `seen` is the segment's attention. */
static VB_NOINLINE VB_UNUSED void local_wake_from_sleep(struct local_segment *segment, int bell,
							uint32_t seen)
{
	uint32_t sleeper = atomic_load_explicit(&segment->sleeper, memory_order_relaxed);

	/* One that is not in the kernel may be in a signal handler, and cannot be counted on. */
	if ((sleeper & LOCAL_SLEEPER_WAITS) &&
	    atomic_compare_exchange_strong(&segment->sleeper, &sleeper,
					   sleeper & ~LOCAL_SLEEPER_WAITS) &&
	    local_futex_wake(&segment->sleeper))
		return;
	/* In this order, so that if we die in between, the next waker still rings. */
	local_ring_bell(bell);
	atomic_compare_exchange_strong(&segment->attention, &seen, seen | LOCAL_AWAKE);
}

VB_INLINE void local_wake(struct local_segment *segment, int bell)
{
	uint32_t seen;

	atomic_signal_fence(memory_order_seq_cst);
	if (vb_likely(atomic_load_explicit(&segment->attention, memory_order_relaxed) &
		      LOCAL_LOOKS_AGAIN))
		return;
	/* Pairs with the fence in local_attend(): it sees our store, or we see it asleep. */
	vb_fence();
	seen = atomic_load_explicit(&segment->attention, memory_order_relaxed);
	if (vb_unlikely((seen & LOCAL_ATTENTION_MASK) == LOCAL_ASLEEP))
		local_wake_from_sleep(segment, bell, seen);
}

static inline enum local_attention local_attention(struct local_segment *segment)
{
	return atomic_load_explicit(&segment->attention, memory_order_relaxed) &
	       LOCAL_ATTENTION_MASK;
}

/* A request is late: if its responder relies on the program's polls, wakes the helper after all. */
static inline void local_prod(struct local_segment *segment, int bell)
{
	uint32_t seen = atomic_load_explicit(&segment->attention, memory_order_relaxed);

	if ((seen & LOCAL_ATTENTION_MASK) == LOCAL_POLLING &&
	    atomic_compare_exchange_strong(&segment->attention, &seen, seen | LOCAL_PRODDED))
		local_ring_bell(bell);
}

#endif
