/* What a link calls as it carries out a send queue's requests. All need the lock. */
#ifndef VB_SOFT_REQUESTER_H
#define VB_SOFT_REQUESTER_H

#include "providers/soft/qp.h"

/* Completes, in order, the requests that are done. */
void soft_requester_retire(struct soft_qp *qp);

/* The oldest request fails for the engine's cause, and the QP with it. */
void soft_requester_fail(struct soft_qp *qp, enum ibv_wc_status status) VB_COLD;

void soft_requester_flush(struct soft_qp *qp) VB_COLD;

/* In SQD: raises the event once nothing is in progress. */
void soft_requester_check_drained(struct soft_qp *qp) VB_COLD;

/* Before a UD QP goes: gives its unsent datagrams a time to leave. May drop the lock meanwhile. */
void soft_requester_linger(struct soft_qp *qp);

void soft_requester_explain_length(struct soft_qp *qp, const struct soft_send *send) VB_COLD;

/* Carries out the oldest request, one of SOFT_LOCAL, which the link has not yet moved past. */
enum ibv_wc_status soft_requester_do_local(struct soft_qp *qp, struct soft_send *send);

/* Requests have been posted to a QP that is past RTR. */
VB_INLINE void soft_requester_start(struct soft_qp *qp)
{
	if (vb_likely(qp->state == IBV_QPS_RTS))
		qp->link->transmit(qp);
	else if (qp->state != IBV_QPS_SQD)
		soft_requester_flush(qp);
}

/* The completion for all up to `completed`, or NULL after an overrun. */
VB_INLINE const struct ibv_wc *soft_requester_report(struct soft_qp *qp, uint64_t wr_id,
						     enum ibv_wc_opcode opcode, uint32_t length,
						     enum ibv_wc_status status)
{
	struct soft_send_queue *queue = &qp->sq;
	struct soft_completion *entry = soft_cq_reserve(qp->send_cq, qp);

	if (vb_unlikely(!entry))
		return NULL;
	entry->wc = (struct ibv_wc){
		.wr_id = wr_id,
		.status = status,
		.opcode = opcode,
		.byte_len = length,
		.qp_num = qp->ibv.qp_num,
	};
	entry->freed = &queue->freed;
	entry->frees = queue->completed - queue->reported;
	queue->reported = queue->completed;
	soft_cq_commit(qp->send_cq, status != IBV_WC_SUCCESS);
	return &entry->wc;
}

/* A request that has succeeded as it was posted passes through an empty queue, with no entry. */
VB_INLINE void soft_requester_pass(struct soft_qp *qp, const struct ibv_send_wr *wr,
				   enum ibv_wc_opcode opcode, uint32_t length)
{
	struct soft_send_queue *queue = &qp->sq;

	queue->completed = queue->sent = ++queue->posted;
	soft_amount_add(&qp->traffic->requests[opcode], length);
	if ((wr->send_flags | queue->always) & IBV_SEND_SIGNALED)
		soft_requester_report(qp, wr->wr_id, opcode, length, IBV_WC_SUCCESS);
}

/* In RTS, and without a gate. */
VB_INLINE bool soft_requester_unhindered(const struct soft_qp *qp)
{
	const union {
		uint32_t halves[2];
		uint64_t gait;
	} unhindered = { { IBV_QPS_RTS, false } };

	return qp->gait == unhindered.gait;
}

/* May request `sent` go? */
VB_INLINE bool soft_requester_has_work(const struct soft_qp *qp)
{
	if (vb_likely(soft_requester_unhindered(qp)))
		return qp->sq.sent != qp->sq.posted;
	return (qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_SQD) &&
	       qp->sq.sent != qp->sq.drain_to;
}

/* The same, or else a gate holds it back. */
static inline bool soft_requester_has_unsent(const struct soft_qp *qp)
{
	return qp->state == IBV_QPS_RTS ? qp->sq.sent != qp->sq.posted
					: soft_requester_has_work(qp);
}

/* Finds part of a request's local memory. A failure sets the engine's cause. */
VB_INLINE enum ibv_wc_status soft_requester_map(struct soft_qp *qp, struct soft_send *send,
						uint32_t offset, uint32_t length,
						struct soft_buffers *buffers)
{
	if (vb_unlikely(send->length > qp->max_message ||
			((send->actions & SOFT_ATOMIC) && send->length != sizeof(uint64_t)))) {
		soft_requester_explain_length(qp, send);
		return IBV_WC_LOC_LEN_ERR;
	}

	if (send->flags & IBV_SEND_INLINE) {
		buffers->count = 1;
		buffers->parts[0].iov_base = (char *)send->sge + offset;
		buffers->parts[0].iov_len = length;
		return IBV_WC_SUCCESS;
	}
	if (vb_unlikely(
		    !soft_buffers_map(qp->engine, buffers, qp->pd_number, send->sge, offset, length,
				      (send->actions & SOFT_FETCHES) ? IBV_ACCESS_LOCAL_WRITE : 0)))
		return IBV_WC_LOC_PROT_ERR;
	return IBV_WC_SUCCESS;
}

/* How long the QP keeps trying a peer that does not answer, or VB_NEVER. */
uint64_t soft_requester_patience(const struct soft_qp *qp);

/* The delay that an RNR timer field stands for. */
uint64_t soft_rnr_delay(uint8_t code);

#endif
