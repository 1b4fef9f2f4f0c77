/* Posting receives. They need no register: the adapter reads the record when a message comes. */
#include "providers/mapped/refuse.h"
#include "providers/mlx/mlx5/mlx5.h"

/* Most receives have one SGE, which is neither empty nor of 2 GiB. */
VB_INLINE bool is_plain(const struct ibv_recv_wr *wr)
{
	return vb_likely(wr->num_sge == 1) && vb_likely(wr->sg_list) &&
	       vb_likely((int32_t)wr->sg_list->length > 0);
}

VB_INLINE bool suits(const struct mapped_receive_queue *queue, const struct ibv_recv_wr *wr,
		     bool plain)
{
	if (plain)
		return is_plain(wr);
	return (uint32_t)wr->num_sge <= queue->max_sge && (wr->sg_list || !wr->num_sge);
}

/* An entry has room for exactly `max_sge` pointers, and so for one at least. */
VB_INLINE void put_list(struct mlx5_pointer *out, uint32_t max_sge, const struct ibv_recv_wr *wr,
			bool plain)
{
	const struct ibv_sge *sge = wr->sg_list;
	uint32_t used = 0;

	for (int left = plain ? 1 : wr->num_sge; left; left--, sge++) {
		uint32_t length = sge->length;

		if (!plain && !length)
			continue;
		if (!plain && length >= MLX5_MAX_LENGTH)
			length = 0;
		out[used++] = (struct mlx5_pointer){ htobe32(length), htobe32(sge->lkey),
						     htobe64(sge->addr) };
	}
	if (used != max_sge)
		out[used] = (struct mlx5_pointer){ .lkey = htobe32(MLX5_END_OF_LIST) };
}

/* Each of these two returns the first request that it could not take, or NULL. */

VB_INLINE struct ibv_recv_wr *fill_ring(struct mlx5_qp *qp, struct ibv_recv_wr *wr, bool plain)
{
	struct mapped_receive_queue *queue = &qp->base.rq;
	/* Pairs with the release in decode_receive(). */
	uint32_t full =
		atomic_load_explicit(&qp->receives_done, memory_order_acquire) + queue->depth;
	uint32_t next = queue->ring.next;

	while (vb_likely(next != full) && suits(queue, wr, plain)) {
		uint32_t index = next++ & queue->ring.mask;

		put_list(mapped_ring_slot(&queue->ring, index), queue->max_sge, wr, plain);
		qp->receive_ids[index] = wr->wr_id;
		wr = wr->next;
		if (!wr)
			break;
	}
	queue->ring.next = next;
	mlx5_publish_receives(qp->receive_count, next);
	return wr;
}

VB_INLINE struct ibv_recv_wr *fill_srq(struct mlx5_srq *srq, struct ibv_recv_wr *wr, bool plain)
{
	struct mapped_receive_queue *queue = &srq->base.queue;
	uint32_t index = queue->ring.next;

	/* The last free entry stays, for the next to be linked to. */
	while (vb_likely(index != srq->last) && suits(queue, wr, plain)) {
		struct mlx5_srq_entry *entry = mapped_ring_slot(&queue->ring, index);

		put_list(entry->list, queue->max_sge, wr, plain);
		srq->ids[index] = wr->wr_id;
		index = be32toh(entry->next);
		srq->posted++;
		wr = wr->next;
		if (!wr)
			break;
	}
	queue->ring.next = index;
	mlx5_publish_receives(&srq->record->srq.receives, srq->posted);
	return wr;
}

static VB_NOINLINE int post_rest_and_unlock(struct mlx5_qp *qp, struct ibv_recv_wr *wr,
					    struct ibv_recv_wr **bad_wr)
{
	wr = fill_ring(qp, wr, false);
	vb_spin_unlock(&qp->base.rq.ring.lock);
	return wr ? mapped_refuse_receive(&qp->base.rq, false, wr, bad_wr) : 0;
}

static VB_COLD int post_slowly(struct mlx5_qp *qp, struct ibv_recv_wr *wr,
			       struct ibv_recv_wr **bad_wr)
{
	if (!wr)
		return 0;
	if (mapped_qp_has(&qp->base, MAPPED_CANNOT_RECEIVE))
		return mapped_refuse_receiver(&qp->base, wr, bad_wr);
	mlx5_lock(&qp->base.rq.ring.lock, qp->locked);
	return post_rest_and_unlock(qp, wr, bad_wr);
}

int mlx5_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mlx5_qp *qp = mlx5_qp_of(ibv);

	if (vb_unlikely(!wr || mapped_qp_has(&qp->base, MAPPED_CANNOT_RECEIVE) ||
			(qp->locked && !vb_spin_try(&qp->base.rq.ring.lock))))
		return post_slowly(qp, wr, bad_wr);
	wr = fill_ring(qp, wr, true);
	if (vb_unlikely(wr))
		return post_rest_and_unlock(qp, wr, bad_wr);
	vb_spin_unlock(&qp->base.rq.ring.lock);
	return 0;
}

static VB_NOINLINE int share_rest_and_unlock(struct mlx5_srq *srq, struct ibv_recv_wr *wr,
					     struct ibv_recv_wr **bad_wr)
{
	wr = fill_srq(srq, wr, false);
	vb_spin_unlock(&srq->base.queue.ring.lock);
	return wr ? mapped_refuse_receive(&srq->base.queue, true, wr, bad_wr) : 0;
}

static VB_COLD int share_slowly(struct mlx5_srq *srq, struct ibv_recv_wr *wr,
				struct ibv_recv_wr **bad_wr)
{
	if (!wr)
		return 0;
	vb_spin_wait(&srq->base.queue.ring.lock);
	return share_rest_and_unlock(srq, wr, bad_wr);
}

int mlx5_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct mlx5_srq *srq = mlx5_srq_of(ibv);

	if (vb_unlikely(!wr || (srq->locked && !vb_spin_try(&srq->base.queue.ring.lock))))
		return share_slowly(srq, wr, bad_wr);
	wr = fill_srq(srq, wr, true);
	if (vb_unlikely(wr))
		return share_rest_and_unlock(srq, wr, bad_wr);
	vb_spin_unlock(&srq->base.queue.ring.lock);
	return 0;
}
