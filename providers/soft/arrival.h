/* The completion of a receive: the responder's part that links inline. All need the lock. */
#ifndef VB_SOFT_ARRIVAL_H
#define VB_SOFT_ARRIVAL_H

#include "providers/soft/device.h"
#include "providers/soft/responder.h"

VB_INLINE struct ibv_wc *soft_arrival_begin_entry(struct soft_completion *entry, struct soft_qp *qp,
						  uint64_t wr_id)
{
	entry->freed = &qp->rq->freed;
	entry->frees = 1;
	entry->wc = (struct ibv_wc){
		.wr_id = wr_id,
		.opcode = IBV_WC_RECV,
		.qp_num = qp->ibv.qp_num,
	};
	return &entry->wc;
}

VB_INLINE void soft_arrival_describe(struct ibv_wc *wc, const struct soft_qp *qp,
				     const struct soft_part *part, uint32_t length)
{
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
}

/*
 * soft_responder_receive() for whole messages to one connected QP, while each fits its receive's
 * first entry and nothing can go wrong. What they have in common is looked up once, and the books
 * are done at the end.
 */
struct soft_arrivals {
	struct soft_qp *qp;
	/* How many there have been, and may be. */
	uint32_t count, room;
	/* The first one's receive, and its place in the CQ. */
	uint32_t counter, place;
	uint64_t bytes;
	/* Of the last receive. */
	const struct soft_key *key;
};

/* False if there is no room for any. */
VB_INLINE bool soft_arrivals_start(struct soft_arrivals *run, struct soft_qp *qp, uint32_t most)
{
	const struct soft_recv_queue *queue = qp->rq;
	const struct soft_cq *cq = qp->recv_cq;
	uint32_t room = vb_min(queue->posted - queue->taken, cq->mask - cq->count);

	*run = (struct soft_arrivals){
		.qp = qp,
		.room = vb_min(room, cq->watched ? 1 : most),
		.counter = queue->taken,
		.place = cq->first + cq->count,
	};
	return vb_likely(run->room && !qp->landing_held && !qp->tallied && !cq->overrun);
}

/* Needs room. False if this one is not so simple; then nothing has changed. */
VB_INLINE bool soft_arrivals_add(struct soft_arrivals *run, const struct soft_part *part)
{
	struct soft_qp *qp = run->qp;
	const struct soft_recv *recv = soft_recv_at(qp->rq, run->counter + run->count);
	const struct ibv_sge *sge = recv->sge;
	struct soft_completion *entry =
		&qp->recv_cq->entries[(run->place + run->count) & qp->recv_cq->mask];
	void *to;

	if (vb_unlikely(!recv->sge_count || part->length - 1 >= sge->length))
		return false;
	if (!run->key || vb_unlikely(!soft_key_holds(run->key, sge)))
		run->key = soft_keys_check(&qp->engine->keys, sge->lkey, qp->rq->pd, sge->addr,
					   sge->length, IBV_ACCESS_LOCAL_WRITE | SOFT_KEY_PLAIN);
	if (vb_unlikely(!run->key))
		return false;
	to = soft_region_at(&run->key->region, sge->addr);
	soft_arrival_describe(soft_arrival_begin_entry(entry, qp, recv->wr_id), qp, part,
			      part->length);
	if (vb_likely(part->length <= 32))
		vb_copy_short(to, part->data, part->length);
	else
		memcpy(to, part->data, part->length);
	run->count++;
	run->bytes += part->length;
	return true;
}

/* After at least one. `solicited` is as the last was. */
VB_INLINE void soft_arrivals_end(const struct soft_arrivals *run, bool solicited)
{
	struct soft_qp *qp = run->qp;

	qp->rq->taken += run->count;
	qp->traffic->receives.operations += run->count;
	qp->traffic->receives.bytes += run->bytes;
	qp->recv_cq->count += run->count - 1;
	soft_cq_commit(qp->recv_cq, solicited);
	if (qp->srq)
		soft_srq_check_limit(qp->srq);
}

#endif
