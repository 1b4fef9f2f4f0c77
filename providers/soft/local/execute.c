#include "providers/soft/local/execute.h"

#include "providers/soft/local/credits.h"
#include "providers/soft/local/deliver.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/local/placing.h"
#include "providers/soft/local/pull.h"
#include "providers/soft/local/xrc.h"
#include "providers/soft/target.h"

VB_INLINE uint8_t execute_send(struct local_peer *peer, const struct local_slot *slot,
			       struct local_call *call)
{
	const struct local_request *request = &call->request;
	struct soft_part part = local_describe(request);

	if (vb_likely(request->flags & LOCAL_INLINE)) {
		if (vb_unlikely(part.length > LOCAL_INLINE_SEND))
			return local_damaged(peer);
		part.data = slot->body.bytes;
	} else if (request->flags & LOCAL_PULL) {
		return local_pull(peer, slot, call);
	} else {
		part.data = &peer->in.ring->arena[request->data_at];
		part.offset = *(const volatile uint32_t *)&slot->body.transfer.offset;
	}
	return soft_responder_receive(&call->qp->soft, &part);
}

/* Between the region and the ring. False if a page is missing. */
static bool carry(struct local_peer *peer, struct local_call *call, uint32_t key, char *address,
		  uint8_t *data)
{
	const struct local_request *request = &call->request;
	const struct iovec in_ring = { data, request->length };
	bool write = request->actions & SOFT_WRITES;

	if (!(soft_keys_find(&local_node.engine.keys, key)->region.access & SOFT_KEY_SHARED))
		return write ? local_place_burst(peer, call, address, data)
			     : local_fetch(&peer->in, data, address, request->length);
	if (write)
		soft_store(address, data, request->length);
	else
		soft_load(&in_ring, 1, address);
	return true;
}

static uint8_t execute_transfer(struct local_peer *peer, struct local_slot *slot,
				struct local_call *call, const union local_body *body)
{
	const struct local_request *request = &call->request;
	struct soft_qp *qp = &call->qp->soft;
	struct soft_part part = local_describe(request);
	bool write = request->actions & SOFT_WRITES;
	bool in_slot = request->flags & LOCAL_INLINE;
	uint8_t *data =
		in_slot ? slot->body.transfer.bytes : &peer->in.ring->arena[request->data_at];
	uint32_t key = body->transfer.key;
	uint8_t verdict;
	char *address;

	part.offset = in_slot ? 0 : body->transfer.offset;
	if (vb_unlikely((in_slot && part.length > LOCAL_INLINE_WRITE) ||
			(uint64_t)part.offset + part.length > body->transfer.length))
		return local_damaged(peer);

	/* An empty last piece follows data that went directly, under a key that was good then. */
	verdict = soft_responder_resolve(
		qp, write ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ, key,
		body->transfer.address, part.length ? body->transfer.length : 0, &address);
	if (vb_unlikely(verdict))
		return verdict;
	if (part.length && !carry(peer, call, key, address + part.offset, data))
		return soft_responder_fault(qp, key, address + part.offset, part.length);
	if (write && part.last && (request->actions & SOFT_IMMEDIATE))
		return soft_responder_announce(qp, &part);
	return SOFT_ACCEPTED;
}

static VB_NOINLINE uint8_t execute_one_sided(struct local_peer *peer, struct local_slot *slot,
					     struct local_call *call)
{
	uint16_t actions = call->request.actions;
	union local_body body = slot->body;
	uint8_t verdict;

	atomic_signal_fence(memory_order_seq_cst);
	if ((actions & (SOFT_FETCHES | SOFT_STORES | SOFT_FLUSHES)) &&
	    call->request.kind != LOCAL_RC)
		return local_damaged(peer);
	if (call->request.kind == LOCAL_RC)
		local_node_set_debt(true);
	if (actions & (SOFT_WRITES | SOFT_READS)) {
		verdict = execute_transfer(peer, slot, call, &body);
		if (vb_unlikely(call->qp->soft.tallied) &&
		    (verdict || (call->request.flags & LOCAL_LAST)))
			soft_responder_tally(&call->qp->soft, actions & SOFT_WRITES, verdict,
					     body.transfer.length);
		return verdict;
	}
	if (actions & SOFT_FLUSHES)
		return soft_responder_place(&call->qp->soft, body.transfer.key,
					    body.transfer.address, body.transfer.operand,
					    (uint8_t)body.transfer.swap,
					    body.transfer.swap >> 8 == IBV_FLUSH_MR);
	if (!(actions & (SOFT_ATOMIC | SOFT_STORES)))
		return local_damaged(peer);

	verdict = soft_responder_atomic(&call->qp->soft, actions, body.transfer.key,
					body.transfer.address, &body.transfer.operand,
					body.transfer.swap);
	slot->body.transfer.operand = body.transfer.operand;
	if ((actions & SOFT_STORES) && call->qp->soft.tallied)
		soft_responder_tally(&call->qp->soft, true, verdict, sizeof(uint64_t));
	return verdict;
}

static VB_COLD uint8_t state_terms(struct local_qp *qp, struct local_slot *slot, bool same_mtu)
{
	const struct soft_qp *soft = &qp->soft;
	bool trusted = same_mtu && !(qp->peer && qp->peer->starved);

	qp->has_creditor = !soft->srq;
	if (qp->has_creditor && soft->type == IBV_QPT_RC)
		local_credits_renew(qp);
	slot->body.terms = (struct local_terms){
		.gate = qp->gate,
		.generation = atomic_load(&local_node.segment->generations[qp->gate]),
		.pd = soft->pd_number,
		.rights = trusted ? soft_responder_unseen_rights(soft) : 0,
		.taken = (uint16_t)(soft->own_rq.taken - soft->landing_held),
		.no_credits = soft->srq || !trusted,
	};
	return SOFT_ACCEPTED;
}

VB_INLINE bool can_receive(const struct soft_qp *qp, const struct local_request *request)
{
	if (vb_likely(local_is_receiving(qp)))
		return true;
	/* Its sender may have seen it succeed, so it lands even now, until the QP is flushed. */
	return (request->flags & LOCAL_EAGER) &&
	       (!vb_list_empty(&qp->failing) ||
		(qp->state >= IBV_QPS_RTR && qp->state < IBV_QPS_ERR));
}

static VB_COLD uint8_t refuse_stranger(struct local_call *call)
{
	const struct local_qp *qp = call->qp;

	if (soft_qp_sends_xrc(&qp->soft))
		return local_refuse(call, LOCAL_WRONG_TYPE, IBV_QPT_XRC_SEND);
	if (qp->listens_to)
		return local_refuse(call, LOCAL_WRONG_PEER, qp->listens_to);
	return local_refuse(call, LOCAL_WRONG_ADDRESS, qp->soft.attr.ah_attr.dlid);
}

/* `xrc` is a constant. With it, the request names an SRQ, which `srq` is unless that is NULL. */
VB_INLINE uint8_t execute_connected(struct local_peer *peer, struct local_slot *slot,
				    struct local_call *call, bool xrc, struct soft_srq *srq,
				    uint32_t srq_num)
{
	const struct local_request *request = &call->request;
	struct local_qp *qp = call->qp;
	struct soft_qp *soft = &qp->soft;
	bool reliable = request->kind == LOCAL_RC;
	enum ibv_mtu mtu = request->target >> 24;
	uint8_t verdict;

	if (vb_unlikely((request->source & SOFT_24_BITS) != qp->listens_to))
		return refuse_stranger(call);
	/* IBA 9.8.2.2: on UC, any first packet is in sequence. */
	if (vb_unlikely((request->psn ^ soft->attr.rq_psn) & SOFT_24_BITS) &&
	    (reliable || (request->actions && !(request->flags & LOCAL_FIRST))))
		return local_refuse(call, LOCAL_WRONG_PSN, soft->attr.rq_psn);
	if (vb_unlikely(!soft->contacted))
		soft_responder_first_contact(soft);
	if (xrc && vb_unlikely(!soft_target_aim(soft->target, srq, srq_num)))
		return SOFT_INVALID_REQUEST;
	if (vb_unlikely(mtu != soft->attr.path_mtu) &&
	    request->length > soft_mtu_bytes(vb_min(mtu, soft->attr.path_mtu)))
		return soft_responder_wrong_mtu(soft, vb_min(mtu, (enum ibv_mtu)IBV_MTU_4096));

	if (vb_likely(request->actions & SOFT_SENDS))
		verdict = execute_send(peer, slot, call);
	else if (request->actions)
		verdict = execute_one_sided(peer, slot, call);
	else
		return state_terms(qp, slot, mtu == soft->attr.path_mtu);

	if (vb_unlikely(verdict))
		return local_refuse(call, verdict, soft->attr.min_rnr_timer);
	soft->attr.rq_psn = request->psn + 1;
	/* Its sender had no credit: they may be held back, or void after a deregistration. */
	if (vb_unlikely(!(request->flags & LOCAL_EAGER)) && reliable && !soft->srq &&
	    (request->actions & SOFT_TAKES_RECEIVE))
		local_credits_renew(qp);
	return SOFT_ACCEPTED;
}

uint8_t local_execute(struct local_peer *peer, struct local_slot *slot, struct local_call *call)
{
	const struct local_request *request = &call->request;
	struct local_qp *qp = local_numbers_find(request->target);

	call->qp = qp;
	call->found = 0;
	if (vb_unlikely(!qp))
		return LOCAL_NO_QP;
	if (vb_unlikely(qp->soft.type != request->kind))
		return local_refuse(call, LOCAL_WRONG_TYPE, qp->soft.type);
	if (vb_unlikely(!can_receive(&qp->soft, request)))
		return local_refuse(call, LOCAL_WRONG_STATE, qp->soft.state);
	if (request->kind == LOCAL_UD)
		return local_deliver_datagram(peer, slot, call);
	return execute_connected(peer, slot, call, false, NULL, 0);
}

static uint8_t execute_on_target(struct local_peer *peer, struct local_slot *slot,
				 struct local_call *call)
{
	struct local_request *request = &call->request;
	struct soft_qp *soft = &call->qp->soft;
	uint32_t srq_num =
		SOFT_24_BITS & (local_xrc_number_in_body(request->actions)
					? *(const volatile uint32_t *)&slot->body.xrc.srq_num
					: request->srq_num);
	struct soft_srq *srq = local_numbers_find_srq(srq_num);

	if (vb_unlikely(!request->actions))
		return local_damaged(peer);
	if (vb_unlikely(local_xrc_recalled(slot)))
		return SOFT_ACCEPTED;
	if (vb_unlikely(!can_receive(soft, request)))
		return local_refuse(call, LOCAL_WRONG_STATE, soft->state);
	/* The SRQ's process may have carried it out, and ended before it could say so. */
	if (vb_unlikely(!srq) && ((soft->attr.rq_psn - request->psn) & SOFT_24_BITS) <= LOCAL_SLOTS)
		request->psn = soft->attr.rq_psn;
	call->qp->listens_to =
		local_address_reaches(&soft->attr.ah_attr) ? soft->attr.dest_qp_num : 0;
	return execute_connected(peer, slot, call, true, srq, srq_num);
}

uint8_t local_execute_xrc(struct local_peer *peer, struct local_slot *slot, struct local_call *call)
{
	uint32_t number = call->request.target & SOFT_24_BITS;
	struct soft_target *target = soft_target_enter(&local_node.engine, number);
	uint8_t verdict;

	if (vb_unlikely(!target))
		return LOCAL_NO_QP;
	call->qp = local_qp_of(target->responder);
	verdict = execute_on_target(peer, slot, call);
	soft_target_leave(target);
	call->qp = NULL;
	return verdict;
}
