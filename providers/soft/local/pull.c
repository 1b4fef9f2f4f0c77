/*
 * The receiver copies as the requester of a read would, under the sender's key and the generation
 * of the sender's QP. So a send that has been flushed, and whose buffer is the program's again,
 * never arrives; and the flush waits for a copy that has begun.
 */
#include "providers/soft/local/pull.h"

#include "providers/soft/local/direct.h"

bool local_pull_possible(struct local_qp *qp, const struct soft_send *send)
{
	const struct soft_qp *soft = &qp->soft;
	struct local_peer *peer = qp->peer;
	const struct soft_key *key;

	if (soft->type != IBV_QPT_RC || qp->ring_only || peer->cannot_pull ||
	    send->length > soft->max_message || send->sge[0].length != send->length)
		return false;
	key = soft_keys_check(&soft->engine->keys, send->sge[0].lkey, soft->pd_number,
			      send->sge[0].addr, send->length, SOFT_KEY_PLAIN);
	return key && !key->dying &&
	       (((key->region.access & SOFT_KEY_SHARED) && peer->heap.start) ||
		local_direct_possible(peer));
}

void local_pull_describe(const struct local_qp *qp, const struct soft_send *send, uint32_t length,
			 union local_body *body)
{
	body->pull = (struct local_pull_request){
		.iova = send->sge[0].addr + qp->soft.sq.offset,
		.key = send->sge[0].lkey,
		.length = length,
		.offset = qp->soft.sq.offset,
		.gate = qp->gate,
		.generation = atomic_load_explicit(&local_node.segment->generations[qp->gate],
						   memory_order_relaxed),
		.pd = qp->soft.pd_number,
	};
}

static bool is_copying_for(const struct local_peer *peer, const struct local_qp *qp)
{
	return (atomic_load(&peer->in.ring->copying) & SOFT_24_BITS) == qp->soft.ibv.qp_num;
}

void local_pull_pin(struct local_qp *qp)
{
	struct local_peer *peer = qp->peer;

	/* Pairs with the fence in direct.h: we see its mark, or it sees the generation's end. */
	vb_fence();
	if (!qp->in_flight || !is_copying_for(peer, qp))
		return;
	for (uint32_t until = peer->out.tail; until != peer->out.reaped; until--) {
		const struct local_shadow *shadow = local_shadow_at(&peer->out, until - 1);

		if (shadow->qp != qp || !(shadow->flags & LOCAL_PULL))
			continue;
		/* Its answer wakes us. The peer makes one copy at a time, so any other is over. */
		if (!local_peer_has_consumed(peer, until)) {
			local_pull_settle(peer, true);
			peer->pulled_qp = qp;
			peer->pulled_until = until;
			qp->soft.pinned++;
		}
		return;
	}
}

bool local_pull_settle(struct local_peer *peer, bool gone)
{
	struct local_qp *qp = peer->pulled_qp;

	if (!qp || !(gone || !is_copying_for(peer, qp) ||
		     local_peer_has_consumed(peer, peer->pulled_until)))
		return false;
	peer->pulled_qp = NULL;
	soft_qp_unpin(&qp->soft);
	return true;
}

static uint8_t fetch(struct local_peer *peer, struct local_call *call,
		     const struct local_pull_request *pull, struct soft_part part)
{
	const struct local_terms terms = { pull->gate, pull->generation, pull->pd, 0, 0, 0 };
	const struct local_reach reach = {
		.qp = call->qp,
		.peer_qp_num = part.source_qp,
		.terms = &terms,
		.peer = peer,
		.iova = pull->iova,
		.key = pull->key,
		.length = pull->length,
	};
	struct soft_qp *soft = &call->qp->soft;
	struct soft_buffers buffers;
	uint8_t verdict = soft_responder_locate(soft, &part, 0, part.length, &buffers);

	if (verdict)
		return verdict;
	peer->in.pulled += part.length;
	if (!local_direct_copy(&reach, 0, part.length, &buffers))
		return peer->copy == LOCAL_COPY_FORBIDDEN ? LOCAL_CANNOT_PULL : LOCAL_NOT_PULLED;
	part.offset += part.length;
	part.length = 0;
	return soft_responder_receive(soft, &part);
}

uint8_t local_pull(struct local_peer *peer, const struct local_slot *slot, struct local_call *call)
{
	const struct local_pull_request pull = slot->body.pull;
	const struct soft_qp *soft = &call->qp->soft;
	struct soft_part part = local_describe(&call->request);

	atomic_signal_fence(memory_order_seq_cst);
	if (call->request.kind != LOCAL_RC || soft->target || pull.gate >= SOFT_MAX_QP ||
	    !pull.length || pull.length > LOCAL_CHUNK || pull.offset > UINT32_MAX - pull.length)
		return local_damaged(peer);
	/* The ring's way finds these faults. */
	if (call->request.target >> 24 != soft->attr.path_mtu ||
	    (pull.offset && !soft->landing_held))
		return LOCAL_NOT_PULLED;
	part.offset = pull.offset;
	part.length = pull.length;
	return fetch(peer, call, &pull, part);
}
