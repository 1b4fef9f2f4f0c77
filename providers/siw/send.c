/* The encoder of sends, and when to ring for them. */
#include <sched.h>

#include "common/barrier.h"
#include "providers/mapped/builders.h"
#include "providers/siw/siw.h"

/* How often a doorbell is tried that finds the QP's state locked. */
#define RING_TRIES 1000

_Static_assert(sizeof(struct siw_sge) == sizeof(struct ibv_sge), "an SGE is copied whole");

/* A request cannot be taken back from the ring, so an empty doorbell asks first. */
static VB_COLD int encoder_admit(const char *call, struct mapped_qp *qp)
{
	int error = vb_uverbs_doorbell_ring(&siw_qp_of(qp)->doorbell);

	if (error == ENOTCONN && !mapped_qp_has_reached(qp, IBV_QPS_RTS))
		return mapped_refuse(EINVAL, call, qp,
				     "it is not connected; only rdma_connect or rdma_accept makes "
				     "an iWARP QP ready to send");
	if (error && error != ENOTCONN)
		return error;
	/* The kernel gives a destroyed QP's number to the next, and leaves its completions. */
	siw_qp_of(qp)->owns_errors =
		!siw_cq_may_hold_error(mapped_cq_of(qp->uverbs.ibv.send_cq), qp->uverbs.ibv.qp_num);
	atomic_fetch_and(&qp->obstacles, ~(uint32_t)MAPPED_CANNOT_SEND);
	return 0;
}

VB_INLINE struct siw_sqe *entry_at(const struct mapped_ring *ring, uint32_t index)
{
	return (struct siw_sqe *)ring->slots + (index & ring->mask);
}

VB_INLINE uint8_t *staged_flags(struct mapped_qp *qp, const struct siw_sqe *entry)
{
	return &siw_qp_of(qp)->staged[entry - (struct siw_sqe *)qp->sq.ring.slots];
}

VB_INLINE bool encoder_entry(struct mapped_qp *qp, uint32_t position, void **entry)
{
	struct siw_sqe *sqe = entry_at(&qp->sq.ring, qp->sq.ring.next + position);

	*entry = sqe;
	return position <= qp->sq.ring.mask && !siw_is_pending(&sqe->flags);
}

VB_INLINE int encode_operation(const char *call, struct mapped_qp *qp, void *entry,
			       const struct ibv_send_wr *wr)
{
	struct siw_sqe *sqe = entry;
	uint8_t flags = siw_qp_of(qp)->flags;

	if (wr->send_flags & IBV_SEND_SIGNALED)
		flags |= SIW_WQE_SIGNALLED;
	if (wr->send_flags & IBV_SEND_SOLICITED)
		flags |= SIW_WQE_SOLICITED;
	if (wr->send_flags & IBV_SEND_FENCE)
		flags |= SIW_WQE_READ_FENCE;
	*staged_flags(qp, sqe) = flags;
	sqe->id = wr->wr_id;
	sqe->num_sge = 0;
	/* A read uses its first SGE whatever the count. */
	sqe->sge[0] = (struct siw_sge){ 0 };

	if (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_INV) {
		sqe->opcode = wr->opcode == IBV_WR_SEND ? SIW_OP_SEND : SIW_OP_SEND_REMOTE_INV;
		sqe->rkey = wr->invalidate_rkey;
		return 0;
	}
	sqe->opcode = wr->opcode == IBV_WR_RDMA_READ ? SIW_OP_READ : SIW_OP_WRITE;
	sqe->rkey = wr->wr.rdma.rkey;
	sqe->raddr = wr->wr.rdma.remote_addr;
	/* The kernel would stop at such a request for ever. */
	if (vb_unlikely(wr->opcode == IBV_WR_RDMA_READ && (flags & SIW_WQE_READ_FENCE)))
		return mapped_refuse(EINVAL, call, qp,
				     "siw cannot fence a read; leave out IBV_SEND_FENCE");
	return 0;
}

/* No QP here has `addressing`. */
VB_INLINE void encode_destination(void *entry VB_UNUSED, struct ibv_ah *ah VB_UNUSED,
				  uint32_t qp_num VB_UNUSED, uint32_t qkey VB_UNUSED)
{
}

VB_INLINE void encode_sge(void *entry, uint32_t index, const struct ibv_sge *sge)
{
	((struct siw_sqe *)entry)->sge[index] =
		(struct siw_sge){ sge->addr, sge->length, sge->lkey };
}

VB_INLINE int encode_end_of_sges(const char *call, struct mapped_qp *qp, void *entry,
				 uint32_t count, uint32_t length VB_UNUSED)
{
	struct siw_sqe *sqe = entry;

	if (vb_unlikely(count > 1 && sqe->opcode == SIW_OP_READ))
		return mapped_refuse(EINVAL, call, qp,
				     "num_sge is %u; an iWARP read has one at most", count);
	sqe->num_sge = (uint8_t)count;
	return 0;
}

/* Inline data takes the place of all the SGEs but the first, which has its length. */
VB_INLINE void encode_piece(void *entry, size_t offset, const void *data, size_t length)
{
	vb_copy((char *)entry + offsetof(struct siw_sqe, sge[1]) + offset, data, length);
}

VB_INLINE void encode_end_of_pieces(struct mapped_qp *qp, void *entry, uint32_t length)
{
	struct siw_sqe *sqe = entry;

	sqe->num_sge = 1;
	sqe->sge[0].length = length;
	*staged_flags(qp, sqe) |= SIW_WQE_INLINE;
}

/* The requests are in the ring by now, so they must complete somehow. */
static VB_COLD int recover(struct mapped_qp *qp, int error)
{
	for (int tries = 0; error == ENOTCONN && tries < RING_TRIES; tries++) {
		if (siw_flush_if_ended(qp, &qp->sq.ring))
			return 0;
		sched_yield();
		error = vb_uverbs_doorbell_ring(&siw_qp_of(qp)->doorbell);
	}
	/* The one request that we cannot judge, and that the kernel neither starts nor drops. */
	if (error == EINVAL && !mapped_qp_fail(qp)) {
		vb_explain_flush(qp->uverbs.ibv.qp_num,
				 "a read was posted, but the connection's initiator_depth is 0");
		error = 0;
	}
	if (!error)
		siw_flush_if_ended(qp, &qp->sq.ring);
	return error;
}

VB_INLINE int encoder_publish_and_unlock(struct mapped_qp *qp, uint32_t count)
{
	struct mapped_ring *ring = &qp->sq.ring;
	uint32_t first = ring->next;
	bool kernel_is_behind;
	int error;

	/* Each store pairs with the flag's load in sq_get_next(): the entry is whole. */
	for (uint32_t i = first; i != first + count; i++)
		__atomic_store_n(&entry_at(ring, i)->flags, siw_qp_of(qp)->staged[i & ring->mask],
				 __ATOMIC_RELEASE);
	ring->next = (first + count) & ring->mask;

	/*
	 * Pairs with the smp_store_mb() in siw_activate_tx_from_sq(): if the kernel has yet to take
	 * the request before ours, it sees ours afterwards, and needs no doorbell. A batch that
	 * fills the ring has nothing before it.
	 */
	vb_fence();
	kernel_is_behind = count <= ring->mask && siw_is_pending(&entry_at(ring, first - 1)->flags);
	vb_spin_unlock(&ring->lock);
	if (kernel_is_behind)
		return vb_unlikely(mapped_qp_has(qp, MAPPED_MAY_HAVE_FAILED)) ? recover(qp, 0) : 0;

	/* A doorbell that starts nothing found the kernel busy, or else the QP in ERR. */
	error = vb_uverbs_doorbell_ring(&siw_qp_of(qp)->doorbell);
	if (vb_unlikely(error || siw_is_pending(&entry_at(ring, first)->flags)))
		return recover(qp, error);
	return 0;
}

void siw_offer_builders(struct ibv_qp_ex *qp)
{
	vb_offer_builders(qp);
}

int siw_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return mapped_post_send("ibv_post_send", qp, wr, bad_wr);
}
