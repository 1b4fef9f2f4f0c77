/* The requester's end of a ring. */
#ifndef VB_SOFT_LOCAL_OUTBOX_H
#define VB_SOFT_LOCAL_OUTBOX_H

#include "common/barrier.h"
#include "providers/soft/local/layout.h"

struct local_qp;

/* What the requester remembers of a request, where no peer can damage it. */
struct local_shadow {
	/* The QP that awaits the outcome, if any does. */
	struct local_qp *qp;
	uint32_t arena_end;
	/* Which work request, and which of its bytes: where to start again after a refusal. */
	uint32_t counter;
	uint32_t offset;
	uint32_t psn;
	uint32_t data_at;
	uint16_t length;
	/* The low byte of the actions, which only a request for terms has empty. */
	uint8_t actions;
	uint8_t flags;
};

static_assert(LOCAL_PIECE <= UINT16_MAX, "a shadow holds a piece's length");

/* Counters run freely. */
struct local_outbox {
	struct local_ring *ring;
	struct local_shadow *shadows;
	uint32_t tail;
	/* Slots before this are free again. */
	uint32_t reaped;
	uint32_t arena_tail;
	uint32_t arena_head;
	/* How many shadows have a QP. */
	uint32_t awaited;
};

/* How far ahead a stream of requests takes its slots' cache lines from the responder. */
#define LOCAL_PREFETCH 4

VB_INLINE struct local_slot *local_slot_at(struct local_ring *ring, uint32_t position)
{
	return &ring->slots[position % LOCAL_SLOTS];
}

VB_INLINE struct local_shadow *local_shadow_at(const struct local_outbox *out, uint32_t position)
{
	return &out->shadows[position % LOCAL_SLOTS];
}

VB_INLINE bool local_outbox_crowded(const struct local_outbox *out)
{
	return out->tail - out->reaped > LOCAL_SLOTS / 2 ||
	       out->arena_tail - out->arena_head > LOCAL_ARENA / 2;
}

/* The next slot, with `bytes` of the arena at `*data_at`; or NULL. It must then be committed. */
VB_INLINE struct local_slot *local_outbox_claim(struct local_outbox *out, uint32_t bytes,
						uint32_t *data_at)
{
	if (vb_unlikely(out->tail - out->reaped == LOCAL_SLOTS))
		return NULL;
	*data_at = 0;
	if (bytes) {
		uint32_t start = out->arena_tail;

		bytes = VB_ALIGN_UP(bytes, (uint32_t)VB_CACHE_LINE);
		if (start % LOCAL_ARENA + bytes > LOCAL_ARENA)
			start = VB_ALIGN_UP(start, LOCAL_ARENA);
		if (start + bytes - out->arena_head > LOCAL_ARENA)
			return NULL;
		out->arena_tail = start + bytes;
		*data_at = start % LOCAL_ARENA;
	}
	return local_slot_at(out->ring, out->tail);
}

/*
 * Makes the claimed slot, which is filled but for these flags, visible. The responder must still be
 * woken. A ring is crowded before it is full, so whoever waits for room has asked to be told.
 */
VB_INLINE struct local_shadow *local_outbox_commit(struct local_outbox *out,
						   struct local_slot *slot, uint8_t flags)
{
	struct local_shadow *shadow = local_shadow_at(out, out->tail++);

	if (local_outbox_crowded(out))
		flags |= LOCAL_NOTIFY;
	slot->request.flags = flags;
	slot->request.verdict = 0;
	/* Pairs with the acquire in local_inbox_peek(). */
	atomic_store_explicit(&slot->stamp, out->tail, memory_order_release);
	vb_prefetch_for_write(local_slot_at(out->ring, out->tail + LOCAL_PREFETCH));

	shadow->qp = NULL;
	shadow->arena_end = out->arena_tail;
	shadow->flags = flags;
	return shadow;
}

/* Frees the slots before `head`, of which none is awaited any more. */
VB_INLINE void local_outbox_free(struct local_outbox *out, uint32_t head)
{
	if (head == out->reaped)
		return;
	out->reaped = head;
	out->arena_head = local_shadow_at(out, head - 1)->arena_end;
	/* Starting again from the top keeps light traffic in a few pages. */
	if (head == out->tail)
		out->arena_head = out->arena_tail = 0;
}

#endif
