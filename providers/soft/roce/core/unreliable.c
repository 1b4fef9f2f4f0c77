/* UC and UD: a request is done once it has gone, and a message that is not whole is dropped. */
#include "providers/soft/roce/core/core.h"

#define UDP_HEADER_BYTES 8

/* Sends some of request `sent`. Returns what that takes of a turn, or 0 if the socket is full. */
static uint32_t step(struct roce_transport *transport)
{
	struct soft_qp *qp = transport->qp;
	struct soft_send *send = soft_send_at(&qp->sq, qp->sq.sent);
	struct roce_position position = { qp->sq.sent, qp->sq.offset, qp->attr.sq_psn };
	struct roce_burst burst = { .packets = ROCE_MAX_RUN };
	enum ibv_wc_status status;

	if (vb_unlikely(send->actions & SOFT_LOCAL)) {
		status = soft_requester_do_local(qp, send);
		position.request++;
		burst.packets = 1;
	} else {
		status = roce_segment(transport, &position, &burst);
	}
	if (vb_unlikely(status)) {
		soft_requester_fail(qp, status);
		return 1;
	}
	send->done = true;
	qp->sq.sent = position.request;
	qp->sq.offset = position.offset;
	qp->attr.sq_psn = position.psn;
	soft_requester_retire(qp);
	return burst.packets << roce_window_shift(transport);
}

void roce_unreliable_send(struct roce_transport *transport)
{
	const struct roce_port_ops *ops = transport->port->ops;
	struct soft_qp *qp = transport->qp;

	for (uint32_t spent = 0; soft_requester_has_work(qp);) {
		uint32_t sent = qp->sq.sent;

		if (spent >= ROCE_TURN)
			return roce_make_ready(transport);
		if (transport->service != ROCE_UD || !ops->divert || !ops->divert(transport))
			spent += step(transport) ?: ROCE_TURN;
		else if (qp->sq.sent == sent)
			return;
	}
}

/* For the engine's cause, unless the verdict is that there was no receive. */
static VB_COLD void lose_message(struct roce_transport *transport, enum soft_verdict verdict)
{
	struct soft_qp *qp = transport->qp;

	if (verdict == SOFT_NO_RECEIVE)
		soft_because(qp->engine, "the QP had no receive posted");
	transport->responder.message = 0;
	qp->traffic->dropped++;
	roce_log_drop(transport, &transport->port->counts.dropped);
}

uint32_t roce_take_unreliable(struct roce_transport *transport, const struct roce_packet *packets,
			      uint32_t count)
{
	struct roce_responder *responder = &transport->responder;
	struct soft_qp *qp = transport->qp;
	bool starts = packets->traits & ROCE_STARTS;
	enum soft_verdict verdict;

	if (vb_unlikely(responder->message &&
			(starts || roce_psn_ahead(packets->psn, qp->attr.rq_psn)))) {
		soft_because(qp->engine, "one of its packets was lost, or came out of order");
		lose_message(transport, SOFT_INVALID_REQUEST);
	}
	/* IBA 9.8.2.2: any first packet is in sequence, and nothing else is after a loss. */
	if (starts)
		qp->attr.rq_psn = packets->psn;
	else if (!responder->message)
		return 1;
	if (vb_unlikely(!qp->contacted))
		soft_responder_first_contact(qp);
	count = roce_take_message(transport, packets, count, &verdict);
	if (vb_unlikely(verdict))
		lose_message(transport, verdict);
	return count;
}

void roce_take_datagram(struct roce_transport *transport, const struct soft_route *route,
			const struct roce_packet *packet)
{
	struct soft_qp *qp = transport->qp;
	struct soft_part part = roce_describe(transport, packet, 0);
	struct soft_route whole = *route;
	enum soft_verdict verdict = SOFT_INVALID_REQUEST;
	struct ibv_grh grh;

	whole.length = UDP_HEADER_BYTES + roce_packet_size(packet->opcode, packet->length);
	part.service_level = soft_grh_of_route(&grh, &whole);
	part.grh = &grh;
	part.source_qp = packet->source_qp;
	if (vb_likely(packet->qkey == qp->attr.qkey))
		verdict = soft_responder_receive(qp, &part);
	else
		soft_because(qp->engine, "the QP has qkey 0x%x, not 0x%x", qp->attr.qkey,
			     packet->qkey);
	if (vb_unlikely(verdict))
		lose_message(transport, verdict);
}
