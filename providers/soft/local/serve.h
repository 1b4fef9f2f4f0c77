/* The responder's end of a ring: taking a peer's requests in order. */
#ifndef VB_SOFT_LOCAL_SERVE_H
#define VB_SOFT_LOCAL_SERVE_H

#include "providers/soft/cq.h"
#include "providers/soft/local/peer.h"

struct local_goal {
	/* If set, serving stops once this CQ has `wanted` completions. */
	const struct soft_cq *cq;
	uint32_t wanted;
	/* No datagram may wait for a receive. */
	bool wholly;
};

VB_INLINE struct local_slot *local_inbox_peek_ahead(const struct local_inbox *in, uint32_t ahead)
{
	uint32_t position = in->head + ahead;
	struct local_slot *slot = local_slot_at(in->ring, position);

	/* Pairs with the release in local_outbox_commit(). */
	return atomic_load_explicit(&slot->stamp, memory_order_acquire) == position + 1 ? slot
											: NULL;
}

VB_INLINE struct local_slot *local_inbox_peek(const struct local_inbox *in)
{
	return local_inbox_peek_ahead(in, 0);
}

VB_INLINE bool local_goal_is_met(const struct local_goal *goal)
{
	return goal->cq && goal->cq->count >= goal->wanted;
}

VB_INLINE void local_acknowledge(struct local_peer *peer, bool notify)
{
	/* Pairs with the acquire in local_peer_head(). */
	atomic_store_explicit(&peer->in.ring->head, peer->in.head, memory_order_release);
	/* Every request that makes a debt is awaited, and so asks for this. */
	if (notify) {
		local_node_set_debt(false);
		local_peer_wake(peer);
	}
}

/*
 * Serves at most a ring's worth. `first` and `notify` say what this turn has consumed already. True
 * if it has consumed any.
 */
bool local_serve(struct local_peer *peer, const struct local_goal *goal, uint32_t first,
		 bool notify);
/* A whole turn, which adds each request to the capture. */
bool local_serve_captured(struct local_peer *peer, const struct local_goal *goal);

/* Dooms the peer if the next stamp is neither new nor a lap old. */
void local_serve_audit(struct local_peer *peer);

/* Expires peer->hold. */
void local_serve_hold_over(struct soft_timer *timer);

#endif
