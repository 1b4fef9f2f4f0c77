#include "providers/soft/recv_queue.h"

#include <errno.h>
#include <stdlib.h>

#include "providers/soft/qp.h"
#include "providers/soft/responder.h"
#include "providers/soft/srq.h"

/* While a sender has plenty of credits, the link hears of receives so many at a time. */
#define BATCH 16
#define PLENTY (4 * BATCH)

static const char no_queue[] = "an XRC QP has no receive queue; post to an XRC SRQ";

int soft_recv_queue_init(struct soft_recv_queue *queue, uint32_t *depth, uint32_t max_sge,
			 uint32_t pd, const char *call)
{
	size_t bytes;

	if (*depth)
		*depth = soft_power_of_two(*depth);
	*queue = (struct soft_recv_queue){
		.stride = sizeof(struct soft_recv) + max_sge * sizeof(struct ibv_sge),
		.mask = *depth ? *depth - 1 : 0,
		.depth = *depth,
		.max_sge = max_sge,
		.pd = pd,
	};
	vb_list_init(&queue->starved);
	if (!*depth)
		return 0;
	bytes = (size_t)*depth * queue->stride;
	queue->entries = malloc(bytes);
	return queue->entries ? 0 : soft_no_memory(call, bytes);
}

void soft_recv_queue_release(struct soft_recv_queue *queue)
{
	free(queue->entries);
}

/* `call` ends with the kind of object and "0x", and `number` identifies it. */
static VB_COLD int refuse(const struct soft_recv_queue *queue, const struct ibv_recv_wr *wr,
			  const char *call, uint32_t number)
{
	if (!queue->max_sge)
		return vb_fail(EINVAL, "%s%x): %s", call, number, no_queue);
	if ((uint32_t)wr->num_sge > queue->max_sge)
		return vb_fail(EINVAL, "%s%x): num_sge is %d; the queue allows 0 to %u", call,
			       number, wr->num_sge, queue->max_sge);
	if (wr->num_sge && !wr->sg_list)
		return vb_fail(EINVAL, "%s%x): num_sge is %d, but sg_list is NULL", call, number,
			       wr->num_sge);
	return vb_fail(
		ENOMEM,
		"%s%x): the receive queue is full: of its %u entries, %u await a message and "
		"%u await the polling of their completions",
		call, number, queue->depth, queue->posted - queue->taken,
		queue->taken - queue->freed);
}

VB_INLINE void fill(struct soft_recv_queue *queue, const struct ibv_recv_wr *wr, uint32_t count)
{
	struct soft_recv *recv = soft_recv_at(queue, queue->posted++);
	uint64_t capacity = 0;

	recv->wr_id = wr->wr_id;
	recv->sge_count = count;
	for (uint32_t i = 0; i < count; i++) {
		/* Field by field: one wide load would stall on a field that was just set. */
		const volatile struct ibv_sge *sge = &wr->sg_list[i];
		uint32_t length = sge->length;

		recv->sge[i] = (struct ibv_sge){ sge->addr, length, sge->lkey };
		capacity += length;
	}
	recv->capacity = (uint32_t)vb_min(capacity, (uint64_t)UINT32_MAX);
}

VB_INLINE int append(const struct soft_object *owner, struct soft_recv_queue *queue,
		     struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr, const char *call,
		     uint32_t number)
{
	/* A datagram that came while there was no receive is lost, however late we look. */
	if (vb_unlikely(queue->unreliable_users) && queue->posted == queue->taken)
		soft_catch_up(owner->context->device, false);

	for (; wr; wr = wr->next) {
		uint32_t count = (uint32_t)wr->num_sge;

		if (vb_unlikely(count > queue->max_sge || (count && !wr->sg_list) ||
				queue->posted - queue->freed >= queue->depth)) {
			if (bad_wr)
				*bad_wr = wr;
			return refuse(queue, wr, call, number);
		}
		fill(queue, wr, count);
	}
	return 0;
}

/* All of them, since one that was woken may no longer have anything to send. */
static VB_NOINLINE void resume_starved(struct soft_recv_queue *queue)
{
	struct vb_list batch = VB_LIST_INIT(batch);

	if (queue->posted == queue->taken)
		return;
	vb_list_splice(&batch, &queue->starved);
	while (!vb_list_empty(&batch)) {
		struct soft_qp *qp = vb_list_first(&batch, struct soft_qp, starved);

		vb_list_remove(&qp->starved);
		qp->link->resume(qp);
	}
}

static VB_COLD int refuse_qp(const struct soft_qp *qp, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr)
{
	const char *why = qp->own_rq.max_sge ? "it is in RESET; move it to INIT first" : no_queue;

	if (bad_wr)
		*bad_wr = wr;
	return vb_fail(EINVAL, "ibv_post_recv(QP 0x%x): %s", qp->ibv.qp_num,
		       qp->srq ? "it receives from an SRQ; use ibv_post_srq_recv" : why);
}

VB_INLINE bool must_offer(const struct soft_qp *qp)
{
	const struct soft_recv_queue *queue = &qp->own_rq;

	return queue->posted - queue->offered >= BATCH ||
	       (int32_t)(queue->offered - queue->taken) < PLENTY;
}

/* Needs the lock, and drops it. */
static VB_NOINLINE int post_any(struct soft_qp *qp, struct ibv_recv_wr *wr,
				struct ibv_recv_wr **bad_wr)
{
	struct soft_engine *engine = qp->engine;
	int error;

	if (vb_unlikely(qp->state == IBV_QPS_RESET || qp->srq)) {
		error = refuse_qp(qp, wr, bad_wr);
		goto unlock;
	}
	error = append(&qp->object, &qp->own_rq, wr, bad_wr, "ibv_post_recv(QP 0x", qp->ibv.qp_num);
	if (vb_unlikely(qp->state == IBV_QPS_ERR)) {
		soft_engine_settle(engine);
		soft_responder_flush(qp);
		goto unlock;
	}
	if (qp->type == IBV_QPT_RC && must_offer(qp))
		qp->link->receives_posted(qp);
	if (vb_unlikely(!vb_list_empty(&qp->own_rq.starved)))
		resume_starved(&qp->own_rq);
unlock:
	soft_unlock(engine);
	return error;
}

int soft_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct soft_qp *qp = soft_qp_of(ibv);
	struct soft_recv_queue *queue = &qp->own_rq;

	soft_lock(qp->engine);
	/* A stream puts one buffer back. A queue that is not empty has no SRQ, and starves none. */
	if (vb_unlikely(!wr || wr->next || wr->num_sge != 1 || !wr->sg_list ||
			qp->type != IBV_QPT_RC || qp->state == IBV_QPS_ERR ||
			queue->posted == queue->taken ||
			queue->posted - queue->freed >= queue->depth))
		return post_any(qp, wr, bad_wr);
	fill(queue, wr, 1);
	if (must_offer(qp))
		qp->link->receives_posted(qp);
	soft_unlock(qp->engine);
	return 0;
}

int soft_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct soft_srq *srq = soft_srq_of(ibv);
	struct soft_engine *engine = srq->object.context->engine;
	int error;

	soft_lock(engine);
	error = append(&srq->object, &srq->queue, wr, bad_wr, "ibv_post_srq_recv(SRQ 0x",
		       ibv->handle);
	if (vb_unlikely(!vb_list_empty(&srq->queue.starved)))
		resume_starved(&srq->queue);
	soft_unlock(engine);
	return error;
}
