/* An RC responder carries out each request once, in the order of the PSNs (IBA 9.7.4). */
#include "providers/soft/roce/core/core.h"

/* No requester has this many packets awaiting an answer at its start. */
#define FAR_BEHIND (-(1 << 16))

static VB_COLD enum soft_verdict malformed(struct roce_transport *transport,
					   const struct roce_packet *packet)
{
	soft_because(transport->qp->engine,
		     packet->traits ? "a request with opcode 0x%02x has a wrong length or field"
				    : "a request has the unknown opcode 0x%02x",
		     packet->opcode);
	return roce_invalid_request(transport);
}

static enum soft_verdict check_read(struct roce_transport *transport,
				    const struct roce_packet *packet)
{
	struct soft_qp *qp = transport->qp;
	enum soft_verdict verdict;
	char *address;

	if (packet->dma_length > SOFT_MAX_MESSAGE)
		return malformed(transport, packet);
	verdict = soft_responder_resolve(qp, IBV_ACCESS_REMOTE_READ, packet->key, packet->address,
					 packet->dma_length, &address);
	if (verdict && qp->tallied)
		soft_responder_tally(qp, false, verdict, 0);
	return verdict;
}

static enum soft_verdict store_atomically(struct roce_transport *transport,
					  const struct roce_packet *packet)
{
	struct soft_qp *qp = transport->qp;
	enum soft_verdict verdict;
	uint64_t value;

	if (packet->dma_length != sizeof(value))
		return malformed(transport, packet);
	memcpy(&value, packet->payload, sizeof(value));
	verdict = soft_responder_atomic(qp, SOFT_STORES, packet->key, packet->address, &value, 0);
	if (qp->tallied)
		soft_responder_tally(qp, true, verdict, sizeof(value));
	return verdict;
}

static enum soft_verdict flush(struct roce_transport *transport, const struct roce_packet *packet)
{
	uint8_t placement = packet->feth & ROCE_FETH_PLACEMENT;
	uint32_t level = packet->feth >> ROCE_FETH_LEVEL_SHIFT & 3;

	if (!placement || placement > (IBV_FLUSH_GLOBAL | IBV_FLUSH_PERSISTENT) ||
	    level > IBV_FLUSH_MR)
		return malformed(transport, packet);
	return soft_responder_place(transport->qp, packet->key, packet->address, packet->dma_length,
				    placement, level == IBV_FLUSH_MR);
}

/* Does all of a request but a read's copying, and fills in what its response needs. */
static enum soft_verdict carry_out(struct roce_transport *transport,
				   const struct roce_packet *packet, struct roce_resource *resource)
{
	struct soft_qp *qp = transport->qp;

	if (packet->length != (packet->opcode == ROCE_ATOMIC_WRITE ? sizeof(uint64_t) : 0))
		return malformed(transport, packet);
	switch (packet->opcode) {
	case ROCE_READ_REQUEST:
		resource->address = packet->address;
		resource->key = packet->key;
		resource->end = resource->length = packet->dma_length;
		resource->partial = !packet->ack_request;
		return check_read(transport, packet);
	case ROCE_COMPARE_SWAP:
		resource->address = packet->compare;
		return soft_responder_atomic(qp, SOFT_SWAPS, packet->key, packet->address,
					     &resource->address, packet->swap_add);
	case ROCE_FETCH_ADD:
		resource->address = packet->swap_add;
		return soft_responder_atomic(qp, SOFT_ADDS, packet->key, packet->address,
					     &resource->address, 0);
	case ROCE_ATOMIC_WRITE:
		return store_atomically(transport, packet);
	case ROCE_FLUSH:
		return flush(transport, packet);
	default:
		return malformed(transport, packet);
	}
}

static void make_pending(struct roce_responder *responder, uint64_t index)
{
	struct roce_resource *resource = roce_resource_at(responder, index);

	if (!responder->pending || index < responder->answering)
		responder->answering = index;
	responder->pending += !resource->pending;
	resource->pending = true;
}

static enum soft_verdict take_answered(struct roce_transport *transport,
				       const struct roce_packet *packet)
{
	struct roce_responder *responder = &transport->responder;
	struct soft_qp *qp = transport->qp;
	struct roce_resource *slot = roce_resource_at(responder, responder->taken);
	struct roce_resource resource = {
		.psn = qp->attr.rq_psn,
		.msn = responder->msn + 1,
		.opcode = packet->opcode,
	};
	enum soft_verdict verdict = roce_check_sequence(transport, packet);

	if (verdict)
		return verdict;
	if (slot->pending && !slot->repeated) {
		soft_because(qp->engine, "more than %u reads and atomics came at once",
			     SOFT_ROCE_RD_ATOMIC);
		soft_qp_abort(qp, IBV_EVENT_QP_ACCESS_ERR);
		return SOFT_INVALID_REQUEST;
	}
	verdict = carry_out(transport, packet, &resource);
	if (verdict)
		return verdict;

	/* A repeated response that the slot still held is given up. */
	responder->pending -= slot->pending;
	*slot = resource;
	responder->answering += responder->taken - responder->answering == SOFT_ROCE_RD_ATOMIC;
	make_pending(responder, responder->taken++);
	responder->msn++;
	qp->attr.rq_psn += roce_packets(transport, resource.length);
	/* The response acknowledges all before it. It goes now, before a later write can land. */
	vb_list_remove(&responder->owing);
	roce_send_responses(transport);
	return SOFT_ACCEPTED;
}

/* IBA 9.7.5.1.2: a read may be asked for again from any of its packets on. */
static void answer_again(struct roce_transport *transport, const struct roce_packet *packet,
			 uint32_t psn)
{
	struct roce_responder *responder = &transport->responder;
	uint64_t kept = vb_min(responder->taken, (uint64_t)SOFT_ROCE_RD_ATOMIC);

	for (uint64_t age = 1; age <= kept; age++) {
		struct roce_resource *resource =
			roce_resource_at(responder, responder->taken - age);
		uint32_t offset = (psn - resource->psn) << transport->mtu_shift;

		if (psn - resource->psn >= roce_packets(transport, resource->length))
			continue;
		if (packet->opcode != resource->opcode)
			return;
		if (packet->opcode == ROCE_READ_REQUEST) {
			if (packet->key != resource->key ||
			    packet->address != resource->address + offset ||
			    packet->dma_length > resource->length - offset)
				return;
			resource->start = resource->at = offset;
			resource->end = offset + packet->dma_length;
		}
		make_pending(responder, responder->taken - age);
		return roce_send_responses(transport);
	}
}

static void nak_sequence(struct roce_transport *transport)
{
	transport->responder.refusal = ROCE_NAK_SEQUENCE;
	roce_owe(transport, ROCE_NAK_SEQUENCE);
}

static VB_NOINLINE void take_duplicate(struct roce_transport *transport,
				       const struct roce_packet *packet, int32_t ahead)
{
	struct roce_responder *responder = &transport->responder;
	struct soft_qp *qp = transport->qp;

	/* It cannot be a duplicate, and an answer must not make it look delivered. */
	if (!qp->contacted) {
		soft_because(qp->engine, "its PSN is 0x%x, but rq_psn is 0x%x", packet->psn,
			     qp->attr.rq_psn & ROCE_24_BITS);
		roce_discard(transport);
		if (ahead < FAR_BEHIND)
			nak_sequence(transport);
		return;
	}
	transport->qp->traffic->packets.duplicates++;
	if (!(packet->traits & (ROCE_IS_SEND | ROCE_IS_WRITE)))
		return answer_again(transport, packet, qp->attr.rq_psn + (uint32_t)ahead);
	if (vb_list_empty(&responder->owing))
		roce_owe(transport, ROCE_ACK_NO_CREDITS);
	responder->urgent = true;
}

/* A gap gets one NAK, and another if the requester has gone back and the same packet is lost. */
static VB_NOINLINE void take_early(struct roce_transport *transport, uint32_t psn)
{
	struct roce_responder *responder = &transport->responder;

	transport->qp->traffic->packets.out_of_sequence++;
	if (!responder->refusal ||
	    (responder->refusal == ROCE_NAK_SEQUENCE && (int32_t)(psn - responder->stray_psn) <= 0))
		nak_sequence(transport);
	responder->stray_psn = psn;
}

VB_INLINE void note_accepted(struct roce_transport *transport, const struct roce_packet *packets,
			     uint32_t count)
{
	struct roce_responder *responder = &transport->responder;
	bool asked = false;

	responder->ack_psn = transport->qp->attr.rq_psn - 1;
	for (uint32_t i = 0; i < count; i++)
		asked |= packets[i].ack_request;
	if (!asked)
		return;
	if (vb_list_empty(&responder->owing))
		roce_owe(transport, ROCE_ACK_NO_CREDITS);
	/* No reply comes before the message ends, and its sender may be waiting for room. */
	responder->urgent |= !!responder->message;
}

uint32_t roce_take_reliable(struct roce_transport *transport, const struct roce_packet *packets,
			    uint32_t count)
{
	struct roce_responder *responder = &transport->responder;
	struct soft_qp *qp = transport->qp;
	int32_t ahead = roce_psn_ahead(packets->psn, qp->attr.rq_psn);
	enum soft_verdict verdict;

	if (vb_unlikely(qp->state == IBV_QPS_ERR)) {
		/* The NAK that says why may have been lost. */
		if (responder->refusal > ROCE_NAK_SEQUENCE && ahead <= 0)
			roce_owe(transport, responder->refusal);
		return 1;
	}
	if (vb_unlikely(ahead)) {
		if (ahead < 0)
			take_duplicate(transport, packets, ahead);
		else
			take_early(transport, qp->attr.rq_psn + (uint32_t)ahead);
		return 1;
	}
	if (vb_unlikely(!qp->contacted))
		soft_responder_first_contact(qp);
	responder->refusal = 0;
	responder->syndrome = ROCE_ACK_NO_CREDITS;

	if (vb_likely(packets->traits & (ROCE_IS_SEND | ROCE_IS_WRITE))) {
		count = roce_take_message(transport, packets, count, &verdict);
		if (vb_likely(!verdict))
			note_accepted(transport, packets, count);
	} else {
		count = 1;
		verdict = take_answered(transport, packets);
	}
	if (vb_unlikely(verdict))
		roce_refuse(transport, verdict);
	return count;
}
