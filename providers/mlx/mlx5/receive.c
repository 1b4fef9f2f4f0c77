/* Posting receives. They need no register: the adapter reads the record when a message comes. */
#include "providers/mapped/refuse.h"
#include "providers/mlx/mlx5/mlx5.h"

VB_INLINE bool list_fits(const struct mapped_receive_queue *queue, const struct ibv_recv_wr *wr)
{
	return vb_likely((uint32_t)wr->num_sge <= queue->max_sge) &&
	       vb_likely(wr->sg_list || !wr->num_sge);
}

/* An entry has room for exactly `max_sge` pointers. */
VB_INLINE void put_list(struct mlx5_pointer *out, uint32_t max_sge, const struct ibv_sge *sge,
			int count)
{
	const struct mlx5_pointer *end = out + max_sge;

	for (int left = count; left; left--, sge++) {
		uint32_t length = sge->length;

		if (vb_unlikely((int32_t)length <= 0)) {
			if (!length)
				continue;
			length = 0;
		}
		*out++ = (struct mlx5_pointer){ htobe32(length), htobe32(sge->lkey),
						htobe64(sge->addr) };
	}
	if (out != end)
		*out = (struct mlx5_pointer){ .lkey = htobe32(MLX5_END_OF_LIST) };
}

/* `lone` says that there is one request, and that it has one SGE. */
VB_INLINE int post_and_unlock(struct mlx5_qp *qp, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **bad_wr, bool lone)
{
	struct mapped_receive_queue *queue = &qp->base.rq;
	uint32_t next = queue->ring.next;

	for (; wr; wr = lone ? NULL : wr->next, next++) {
		/* Pairs with the release in decode_receive(). */
		uint32_t done = atomic_load_explicit(&qp->receives_done, memory_order_acquire);
		uint32_t index = next & queue->ring.mask;

		if (vb_unlikely(next - done == queue->depth || (!lone && !list_fits(queue, wr))))
			break;
		qp->receive_ids[index] = wr->wr_id;
		put_list(mapped_ring_slot(&queue->ring, index), queue->max_sge, wr->sg_list,
			 lone ? 1 : wr->num_sge);
	}
	queue->ring.next = next;
	mlx5_publish_receives(qp->receive_count, next);
	vb_spin_unlock(&queue->ring.lock);
	return vb_unlikely(wr) ? mapped_refuse_receive(queue, false, wr, bad_wr) : 0;
}

static VB_NOINLINE int post_any(struct mlx5_qp *qp, struct ibv_recv_wr *wr,
				struct ibv_recv_wr **bad_wr)
{
	if (mapped_qp_has(&qp->base, MAPPED_CANNOT_RECEIVE))
		return wr ? mapped_refuse_receiver(&qp->base, wr, bad_wr) : 0;
	mlx5_lock(&qp->base.rq.ring.lock, qp->locked);
	return post_and_unlock(qp, wr, bad_wr, false);
}

int mlx5_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mlx5_qp *qp = mlx5_qp_of(ibv);

	if (vb_unlikely(!wr || wr->next || wr->num_sge != 1 || !wr->sg_list ||
			mapped_qp_has(&qp->base, MAPPED_CANNOT_RECEIVE) ||
			(qp->locked && !vb_spin_try(&qp->base.rq.ring.lock))))
		return post_any(qp, wr, bad_wr);
	return post_and_unlock(qp, wr, bad_wr, true);
}

int mlx5_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mlx5_srq *srq = mlx5_srq_of(ibv);
	struct mapped_receive_queue *queue = &srq->base.queue;

	mlx5_lock(&queue->ring.lock, srq->locked);
	for (; wr; wr = wr->next, srq->posted++) {
		uint32_t index = queue->ring.next;
		struct mlx5_srq_entry *entry = mapped_ring_slot(&queue->ring, index);

		/* The last free entry stays, for the next to be linked to. */
		if (vb_unlikely(index == srq->last || !list_fits(queue, wr)))
			break;
		srq->ids[index] = wr->wr_id;
		queue->ring.next = be16toh(entry->next);
		put_list(entry->list, queue->max_sge, wr->sg_list, wr->num_sge);
	}
	mlx5_publish_receives(&srq->record->srq.receives, srq->posted);
	vb_spin_unlock(&queue->ring.lock);
	return vb_unlikely(wr) ? mapped_refuse_receive(queue, true, wr, bad_wr) : 0;
}
