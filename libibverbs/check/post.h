/* What ibv_post_send() and the ibv_wr_*() builders share. */
#ifndef VB_LIBIBVERBS_CHECK_POST_H
#define VB_LIBIBVERBS_CHECK_POST_H

#include "libibverbs/check/record.h"

static inline uintptr_t check_thread(void)
{
	return (uintptr_t)pthread_self();
}

/* False if the thread has its turn already, inside a batch. */
bool check_take_turn(struct check_qp *qp);

static inline void check_end_turn(struct check_qp *qp)
{
	atomic_store_explicit(&qp->poster, 0, memory_order_release);
}

/* Fills in the rest of a request that has its SGEs. */
VB_INLINE void check_describe_send(const struct check_qp *qp, struct check_request *request,
				   enum ibv_wr_opcode opcode, unsigned int flags)
{
	request->is_signalled = qp->signals_all || (flags & IBV_SEND_SIGNALED);
	switch (opcode) {
	case IBV_WR_SEND:
	case IBV_WR_SEND_WITH_IMM:
	case IBV_WR_SEND_WITH_INV:
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_TSO:
		request->use = flags & IBV_SEND_FENCE ? CHECK_READS_LATER : CHECK_READS;
		if (flags & IBV_SEND_INLINE)
			request->sge_count = 0;
		break;
	case IBV_WR_RDMA_READ:
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		request->use = CHECK_WRITES;
		break;
	default:
		request->sge_count = 0;
	}
}

void check_measure_cq(struct check_context *context, const struct check_queue *queue,
		      const char *call, struct vb_site site) VB_COLD;

/* Under the lock, after recording: whether to call check_measure_cq() after the post. */
VB_INLINE bool check_cq_looks_small(const struct check_queue *queue)
{
	const struct check_cq *cq = queue->cq;

	return cq && vb_unlikely(cq->owed > cq->room);
}

/* The same for check_finish_sends(). */
VB_INLINE bool check_sends_look_wrong(const struct check_queue *queue)
{
	return vb_unlikely(queue->requests - queue->signalled >= queue->depth) ||
	       check_cq_looks_small(queue);
}

void check_measure_sends(struct check_context *context, struct check_qp *qp, const char *call,
			 struct vb_site site) VB_COLD;

/* After the post, when what was refused has been withdrawn. */
VB_INLINE void check_finish_sends(struct check_context *context, struct check_qp *qp,
				  bool looks_wrong, const char *call, struct vb_site site)
{
	if (looks_wrong)
		check_measure_sends(context, qp, call, site);
	check_end_turn(qp);
}

#endif
