/* Receive queues, shared or not: taking a receive, filling it and completing it. */
#include "transport.h"

static bool take_shared(struct srq *srq, struct receive *receive)
{
	if (!device->next_shared_receive(srq, receive))
		return false;
	if (srq->attr.srq_limit && device->shared_receives(srq) < srq->attr.srq_limit) {
		srq->attr.srq_limit = 0;
		srq_event(srq, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	return true;
}

bool receive_take(struct qp *qp, struct srq *srq)
{
	struct flow *flow = flow_of(qp);

	if (flow->holds_receive && (!srq || srq->number == flow->receive_srq))
		return true;
	flow->receive.count = 0;
	flow->receive_srq = srq ? srq->number : 0;
	flow->holds_receive =
		srq ? take_shared(srq, &flow->receive) : device->next_receive(qp, &flow->receive);
	return flow->holds_receive;
}

static struct cq *cq_for(const struct qp *qp, const struct srq *srq)
{
	return srq && srq->type == IBV_SRQT_XRC ? srq->cq : qp->recv_cq;
}

static void complete(struct qp *qp, struct srq *srq, struct completion *completion)
{
	struct flow *flow = flow_of(qp);

	completion->qp = qp;
	completion->srq = srq;
	completion->is_receive = true;
	completion->cookie = flow->receive.cookie;
	flow->holds_receive = false;
	qp_complete(cq_for(qp, srq), completion);
}

static struct completion describe(const struct qp *qp, const struct burst *burst)
{
	const struct request *request = burst->request;
	struct completion completion = {
		.solicited = request->flags & IBV_SEND_SOLICITED,
		.cause = request->opcode,
		.wc = { .opcode =
				is_send(request->opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
			.byte_len = burst->total,
			.src_qp = burst->sender->number,
			.pkey_index = qp->attr.pkey_index,
			.slid = MODEL_LID,
			.sl = burst->path->sl },
	};

	/* An untagged frame has no priority. */
	if (port_is_ethernet())
		completion.wc.slid = completion.wc.sl = 0;
	if (qp->type == IBV_QPT_RAW_PACKET)
		completion.wc.src_qp = 0;
	if (qp->type == IBV_QPT_UD && burst->path->is_global) {
		completion.wc.wc_flags |= IBV_WC_GRH;
		completion.header = route_header_of(burst->path);
	}
	if (has_immediate(request->opcode)) {
		completion.wc.wc_flags |= IBV_WC_WITH_IMM;
		completion.wc.imm_data = request->immediate;
	} else if (request->opcode == IBV_WR_SEND_WITH_INV) {
		completion.wc.wc_flags |= IBV_WC_WITH_INV;
		completion.wc.invalidated_rkey = request->key_to_invalidate;
	}
	return completion;
}

void receive_complete_write(struct qp *qp, struct srq *srq, const struct burst *burst)
{
	struct completion completion = describe(qp, burst);

	complete(qp, srq, &completion);
}

/* The completion tells the program, so there is no event. */
static void fail(struct qp *qp, struct srq *srq, const struct burst *burst,
		 enum ibv_wc_status status)
{
	struct completion completion = { .cause = burst->request->opcode,
					 .wc = { .status = status, .opcode = IBV_WC_RECV } };

	qp_fail(qp);
	complete(qp, srq, &completion);
}

static bool fits_in_completion(struct qp *qp, struct srq *srq, const struct burst *burst)
{
	return burst->length && burst->length == burst->total && device->takes_payload &&
	       device->takes_payload(qp, cq_for(qp, srq), burst->length);
}

/*
 * Only a message that its receive could hold goes into a completion. Hardware skips that check, and
 * leaves the provider to copy through whatever address a bad receive has.
 */
enum answer receive_send(struct qp *qp, struct srq *srq, const struct burst *burst)
{
	const struct receive *receive = &flow_of(qp)->receive;
	struct completion completion = describe(qp, burst);
	struct buffers buffers;
	enum outcome outcome;

	if (!receive_take(qp, srq))
		return NAK_NOT_READY;
	buffers = (struct buffers){ srq ? srq->pd : qp->pd, receive->list, receive->count };
	if (fits_in_completion(qp, srq, burst)) {
		outcome = buffers_check(buffers, 0, burst->length);
		completion.payload = burst->bytes;
	} else {
		outcome = buffers_scatter(buffers, burst->offset, burst->bytes, burst->length);
	}
	switch (outcome) {
	case TOO_SHORT:
		fail(qp, srq, burst, IBV_WC_LOC_LEN_ERR);
		return NAK_INVALID_REQUEST;
	case FORBIDDEN:
		fail(qp, srq, burst, IBV_WC_LOC_PROT_ERR);
		return NAK_OPERATION;
	case VANISHED:
		return SILENCE;
	case COPIED:
		break;
	}
	if (!is_last(burst))
		return ACK;
	if (burst->request->opcode == IBV_WR_SEND_WITH_INV &&
	    !window_invalidate(qp->pd ?: buffers.pd, burst->request->key_to_invalidate)) {
		if (!device->invalidates_regions) {
			fail(qp, srq, burst, IBV_WC_LOC_ACCESS_ERR);
			return NAK_ACCESS;
		}
		completion.wc.wc_flags &= ~IBV_WC_WITH_INV;
	}
	complete(qp, srq, &completion);
	return ACK;
}

/* An SRQ keeps its receives for other QPs, except one that this QP has already taken. */
bool receive_flush_one(struct qp *qp)
{
	struct completion completion = { .wc = { .status = IBV_WC_WR_FLUSH_ERR,
						 .opcode = IBV_WC_RECV } };
	struct flow *flow = flow_of(qp);
	struct srq *srq = qp->srq;

	if (qp->type == IBV_QPT_XRC_SEND)
		return false;
	if (qp->type == IBV_QPT_XRC_RECV) {
		srq = srq_find(flow->receive_srq);
		if (!srq || srq->xrcd != qp->xrcd)
			return false;
	}
	if (srq ? !flow->holds_receive : !receive_take(qp, NULL))
		return false;
	complete(qp, srq, &completion);
	return true;
}
