/* The completion of a receive: the responder's part that links inline. All need the lock. */
#ifndef VB_SOFT_ARRIVAL_H
#define VB_SOFT_ARRIVAL_H

#include "providers/soft/device.h"
#include "providers/soft/responder.h"

/* The caller commits the completion. */
VB_INLINE struct ibv_wc *soft_arrival_start(struct soft_qp *qp, const struct soft_recv *recv)
{
	struct soft_completion *entry = soft_cq_reserve(qp->recv_cq, qp);

	qp->landing_held = false;
	if (vb_unlikely(!entry)) {
		qp->rq->freed++;
		return NULL;
	}
	entry->freed = &qp->rq->freed;
	entry->frees = 1;
	entry->wc = (struct ibv_wc){
		.wr_id = recv->wr_id,
		.opcode = IBV_WC_RECV,
		.qp_num = qp->ibv.qp_num,
	};
	return &entry->wc;
}

VB_INLINE enum soft_verdict soft_arrival_complete(struct soft_qp *qp, const struct soft_recv *recv,
						  const struct soft_part *part, uint32_t length,
						  bool has_data)
{
	struct ibv_wc *wc = soft_arrival_start(qp, recv);
	uint32_t received = has_data ? part->offset + part->length : 0;

	if (vb_unlikely(!wc))
		return SOFT_OPERATION_ERROR;
	soft_amount_add(&qp->traffic->receives, received);
	if (vb_unlikely(qp->tallied) && qp->tallies[SOFT_TALLY_RECEIVE]) {
		soft_tally_add(qp->tallies[SOFT_TALLY_RECEIVE], true, received);
		/* A counter stands in for the CQ, so the entry is freed without being polled. */
		vb_container_of(wc, struct soft_completion, wc)->frees = 0;
		qp->rq->freed++;
	}
	wc->byte_len = length;
	wc->src_qp = part->source_qp;
	wc->slid = qp->device->port.lid;
	wc->sl = part->service_level;
	if (part->actions & (SOFT_IMMEDIATE | SOFT_INVALIDATES)) {
		wc->wc_flags = (part->actions & SOFT_IMMEDIATE) ? IBV_WC_WITH_IMM : IBV_WC_WITH_INV;
		wc->imm_data = part->immediate;
		if (part->actions & SOFT_WRITES)
			wc->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	}
	if (part->grh)
		wc->wc_flags |= IBV_WC_GRH;
	soft_cq_commit(qp->recv_cq, part->solicited);
	return SOFT_ACCEPTED;
}

/*
 * soft_responder_receive() for a whole message on a connected QP, if it fits its receive's first
 * entry and nothing can go wrong. Otherwise false, and nothing has changed.
 */
VB_INLINE bool soft_arrival_of_whole(struct soft_qp *qp, const struct soft_part *part)
{
	struct soft_recv_queue *queue = qp->rq;
	const struct soft_recv *recv;
	const struct soft_key *key;

	if (vb_unlikely(qp->landing_held || qp->tallied || queue->taken == queue->posted ||
			soft_cq_is_full(qp->recv_cq)))
		return false;
	recv = soft_recv_at(queue, queue->taken);
	if (vb_unlikely(!recv->sge_count || part->length - 1 >= recv->sge->length))
		return false;
	key = soft_keys_check(&qp->engine->keys, recv->sge->lkey, queue->pd, recv->sge->addr,
			      recv->sge->length, IBV_ACCESS_LOCAL_WRITE | SOFT_KEY_PLAIN);
	if (vb_unlikely(!key))
		return false;
	queue->taken++;
	if (vb_likely(part->length <= 32))
		vb_copy_short(soft_region_at(&key->region, recv->sge->addr), part->data,
			      part->length);
	else
		memcpy(soft_region_at(&key->region, recv->sge->addr), part->data, part->length);
	soft_arrival_complete(qp, recv, part, part->length, true);
	if (qp->srq)
		soft_srq_check_limit(qp->srq);
	return true;
}

#endif
