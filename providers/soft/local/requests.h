/* A connected QP's requests in the ring, and what it remembers of them. */
#ifndef VB_SOFT_LOCAL_REQUESTS_H
#define VB_SOFT_LOCAL_REQUESTS_H

#include "providers/soft/local/credits.h"
#include "providers/soft/requester.h"

/* Field by field: a structure built first would stall on its way from the stack to the slot. */
VB_INLINE struct local_shadow *local_request_commit(struct local_qp *qp, struct local_slot *slot,
						    uint8_t kind, uint16_t actions, uint8_t flags,
						    uint32_t length, uint32_t data_at)
{
	struct local_outbox *out = &qp->peer->out;
	struct local_shadow *shadow;

	slot->request.kind = kind;
	slot->request.actions = actions;
	slot->request.target = qp->target;
	slot->request.source = qp->source;
	slot->request.psn = qp->soft.attr.sq_psn;
	slot->request.length = (uint16_t)length;
	slot->request.data_at = data_at;
	shadow = local_outbox_commit(out, slot, flags);
	qp->last_position = out->tail;
	return shadow;
}

/* Where to start again after a refusal, and where a result will be. */
VB_INLINE void local_request_remember(const struct local_qp *qp, struct local_shadow *shadow,
				      uint16_t actions, uint32_t length, uint32_t data_at)
{
	shadow->counter = qp->soft.sq.sent;
	shadow->offset = qp->soft.sq.offset;
	shadow->psn = qp->soft.attr.sq_psn;
	shadow->data_at = data_at;
	shadow->length = (uint16_t)length;
	shadow->actions = (uint8_t)actions;
}

VB_INLINE void local_request_await(struct local_qp *qp, struct local_shadow *shadow)
{
	shadow->qp = qp;
	qp->in_flight++;
	qp->peer->out.awaited++;
}

VB_INLINE void local_request_move_on(struct local_qp *qp, struct soft_send *send, bool done)
{
	send->done = done;
	qp->soft.sq.sent++;
	qp->soft.sq.offset = 0;
	qp->ring_only = false;
	qp->in_ring = false;
}

/* Are the eager requests just committed sure to land? `epoch` is the peer's from before them. */
VB_INLINE bool local_requests_are_safe(const struct local_qp *qp, uint16_t epoch)
{
	const struct local_peer *peer = qp->peer;

	/* Pairs with local_fence_senders(): it sees the requests, or we see what it has ended. */
	if (vb_likely(peer->fences_us))
		atomic_signal_fence(memory_order_seq_cst);
	else
		vb_fence();
	return local_terms_hold(peer, &qp->terms) && local_peer_alive(peer) &&
	       epoch == local_epoch(peer->segment);
}

/* They are not, so only answers can say what became of those from position `first` on. */
void local_requests_doubt(struct local_qp *qp, uint32_t first) VB_COLD;

#endif
