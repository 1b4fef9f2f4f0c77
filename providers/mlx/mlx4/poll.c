/* The decoder of completions, for ibv_poll_cq() and for the cursor that providers/mapped makes. */
#include "providers/mapped/poll.h"

#include "common/mmio.h"
#include "providers/mlx/mlx4/mlx4.h"

static const struct meaning {
	uint8_t opcode, flags;
} sent[MLX4_CQE_OPCODE + 1] = {
	[MLX4_SEND] = { IBV_WC_SEND, 0 },
	[MLX4_SEND_WITH_IMM] = { IBV_WC_SEND, IBV_WC_WITH_IMM },
	[MLX4_SEND_WITH_INV] = { IBV_WC_SEND, 0 },
	[MLX4_WRITE] = { IBV_WC_RDMA_WRITE, 0 },
	[MLX4_WRITE_WITH_IMM] = { IBV_WC_RDMA_WRITE, IBV_WC_WITH_IMM },
	[MLX4_READ] = { IBV_WC_RDMA_READ, 0 },
	[MLX4_COMPARE_SWAP] = { IBV_WC_COMP_SWAP, 0 },
	[MLX4_FETCH_ADD] = { IBV_WC_FETCH_ADD, 0 },
	[MLX4_BIND] = { IBV_WC_BIND_MW, 0 },
	[MLX4_LOCAL_INV] = { IBV_WC_LOCAL_INV, 0 },
};

/* `qp` is NULL for an XRC receive. */
static VB_COLD void decode_error(struct mlx4_qp *qp, const struct mlx4_cqe *cqe, struct ibv_wc *wc)
{
	bool of_send = cqe->kind & MLX4_CQE_OF_SEND;

	if (!of_send)
		wc->opcode = IBV_WC_RECV;
	mlx_decode_failure(&cqe->syndromes, wc, of_send ? &qp->mapped : NULL);
}

VB_INLINE void decode_send(const struct mlx4_cqe *cqe, uint32_t opcode, struct ibv_wc *wc)
{
	wc->opcode = sent[opcode].opcode;
	wc->wc_flags = sent[opcode].flags;
	if (opcode == MLX4_READ)
		wc->byte_len = be32toh(cqe->length);
	else if (opcode == MLX4_COMPARE_SWAP || opcode == MLX4_FETCH_ADD)
		wc->byte_len = sizeof(uint64_t);
}

VB_INLINE void decode_receive(bool on_ethernet, const struct mlx4_cqe *cqe, uint32_t opcode,
			      struct ibv_wc *wc)
{
	uint32_t source = be32toh(cqe->source);
	unsigned int flags = source >> 31 ? IBV_WC_GRH : 0;

	wc->opcode = IBV_WC_RECV;
	if (vb_likely(opcode == MLX4_GOT_SEND)) {
		wc->pkey_index = be32toh(cqe->immediate) & 0x7f;
	} else if (opcode == MLX4_GOT_SEND_WITH_INV) {
		flags |= IBV_WC_WITH_INV;
		wc->invalidated_rkey = be32toh(cqe->immediate);
	} else {
		flags |= IBV_WC_WITH_IMM;
		wc->imm_data = cqe->immediate;
		if (opcode == MLX4_GOT_WRITE_WITH_IMM)
			wc->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	}
	wc->wc_flags = flags;
	wc->byte_len = be32toh(cqe->length);
	wc->src_qp = source & MLX4_24_BITS;
	wc->dlid_path_bits = source >> 24 & 0x7f;
	/* On Ethernet these two fields hold a VLAN tag and the start of a MAC address. */
	if (on_ethernet) {
		wc->sl = be16toh(cqe->service_level) >> 13;
	} else {
		wc->sl = be16toh(cqe->service_level) >> 12;
		wc->slid = be16toh(cqe->slid);
	}
}

VB_INLINE uint32_t oldest(struct mlx4_progress *progress)
{
	return atomic_load_explicit(&progress->completed, memory_order_relaxed);
}

/* Frees the slots up to that of `counter`, and returns its wr_id. */
VB_INLINE uint64_t complete(struct mlx4_progress *progress, const struct mapped_ring *ring,
			    uint32_t counter)
{
	uint64_t id = progress->ids[counter & ring->mask];

	/* Pairs with mlx4_is_full(). */
	atomic_store_explicit(&progress->completed, counter + 1, memory_order_release);
	return id;
}

VB_INLINE void decode(struct mlx4_qp *qp, const struct mlx4_cqe *cqe, struct ibv_wc *wc)
{
	uint32_t kind = cqe->kind, opcode = kind & MLX4_CQE_OPCODE;

	*wc = (struct ibv_wc){ .qp_num = qp->mapped.uverbs.ibv.qp_num };
	if (kind & MLX4_CQE_OF_SEND) {
		/* It stands for the unsignalled requests before it too. */
		uint32_t first = oldest(&qp->sends);

		wc->wr_id = complete(&qp->sends, &qp->mapped.sq.ring,
				     first + (uint16_t)(be16toh(cqe->index) - first));
	} else if (qp->srq) {
		wc->wr_id = mlx4_srq_complete(qp->srq, cqe);
	} else {
		wc->wr_id = complete(&qp->receives, &qp->mapped.rq.ring, oldest(&qp->receives));
	}
	if (vb_unlikely(opcode == MLX4_CQE_ERROR))
		decode_error(qp, cqe, wc);
	else if (kind & MLX4_CQE_OF_SEND)
		decode_send(cqe, opcode, wc);
	else
		decode_receive(qp->on_ethernet, cqe, opcode, wc);
}

/* For a completion of no QP in the table. False unless it is an XRC receive. */
static VB_NOINLINE bool decode_foreign(struct mlx4_context *context, const struct mlx4_cqe *cqe,
				       struct ibv_wc *wc)
{
	struct mlx4_srq *srq = mlx4_xrc_srq_of(context, cqe);
	uint32_t opcode = cqe->kind & MLX4_CQE_OPCODE;

	if (!srq)
		return false;
	*wc = (struct ibv_wc){ .wr_id = mlx4_srq_complete(srq, cqe),
			       .qp_num = be32toh(cqe->qp_num) & MLX4_24_BITS };
	if (opcode == MLX4_CQE_ERROR)
		decode_error(NULL, cqe, wc);
	else
		decode_receive(false, cqe, opcode, wc);
	wc->src_qp = 0;
	return true;
}

VB_INLINE const struct mlx4_cqe *peek(struct mlx4_cq *cq)
{
	return mlx4_cqe_at(&cq->mapped.ring,
			   atomic_load_explicit(&cq->consumed, memory_order_relaxed));
}

/* Consumes the entry that peek() gave. False if it is of no queue of ours, and so tells nothing. */
VB_INLINE bool take(struct mlx4_cq *cq, const struct mlx4_cqe *cqe, struct ibv_wc *wc)
{
	uint32_t consumed = atomic_load_explicit(&cq->consumed, memory_order_relaxed);
	struct mlx4_qp *qp;

	atomic_store_explicit(&cq->consumed, consumed + 1, memory_order_relaxed);
	/* The rmb() of mlx4_ib_poll_one(): the owner bit, then the entry and its data. */
	vb_dma_consume();
	qp = mlx_table_find(&cq->context->qps, be32toh(cqe->qp_num));
	if (vb_unlikely(!qp))
		return decode_foreign(cq->context, cqe, wc);
	decode(qp, cqe, wc);
	return true;
}

static VB_NOINLINE const struct ibv_wc *take_for_cursor(struct mlx4_cq *cq,
							const struct mlx4_cqe *cqe)
{
	for (; cqe; cqe = peek(cq)) {
		cq->entry = cqe;
		if (vb_likely(take(cq, cqe, &cq->decoded)))
			return &cq->decoded;
		decoder_release(&cq->mapped.ring);
	}
	return NULL;
}

/* Each entry tells by itself whether it is ready. */
VB_INLINE void decoder_refresh(struct mapped_ring *ring VB_UNUSED)
{
}

VB_INLINE const struct ibv_wc *decode_completion(struct mapped_cq *mapped,
						 struct mapped_ring *ring VB_UNUSED)
{
	struct mlx4_cq *cq = vb_container_of(mapped, struct mlx4_cq, mapped);
	const struct mlx4_cqe *cqe = peek(cq);

	return cqe ? take_for_cursor(cq, cqe) : NULL;
}

VB_INLINE void decoder_release(struct mapped_ring *ring)
{
	struct mlx4_cq *cq = vb_container_of(ring, struct mlx4_cq, mapped.ring);
	uint32_t consumed = atomic_load_explicit(&cq->consumed, memory_order_relaxed);

	/* mlx4_cq_set_ci() goes without: the entries are read before the adapter may reuse them. */
	vb_dma_consume();
	*(volatile __be32 *)&cq->memory.record[MLX4_RECORD_CONSUMED] =
		htobe32(consumed & MLX4_24_BITS);
}

VB_INLINE unsigned int decode_flags(unsigned int flags)
{
	return flags;
}

/* decode_error() has explained it already. */
VB_INLINE void decoder_note_error(struct mapped_cq *cq VB_UNUSED, const struct ibv_wc *wc VB_UNUSED)
{
}

/* Out of line, so that a poll which finds nothing saves no registers for it. */
static VB_NOINLINE int take_and_unlock(struct mlx4_cq *cq, int wanted, struct ibv_wc *wc,
				       const struct mlx4_cqe *cqe)
{
	struct ibv_wc *next = wc;
	int count = 0;

	do {
		if (vb_likely(take(cq, cqe, next))) {
			next++;
			count++;
		}
	} while (count != wanted && (cqe = peek(cq)));
	return finish(&cq->mapped, wc, count, 0, 0);
}

/* Unlike mapped_poll_cq(), which serves the rare cases, it decodes straight into `wc`. */
int mlx4_poll_cq(struct ibv_cq *ibv, int wanted, struct ibv_wc *wc)
{
	struct mlx4_cq *cq = mlx4_cq_of(ibv);
	const struct mlx4_cqe *cqe;

	if (vb_unlikely(wanted <= 0 || !vb_spin_try(&cq->mapped.ring.lock)))
		return poll_slowly(&cq->mapped, wanted, wc);
	cqe = peek(cq);
	if (cqe)
		return take_and_unlock(cq, wanted, wc, cqe);
	vb_spin_unlock(&cq->mapped.ring.lock);
	return 0;
}

/* As mlx4_en_get_cqe_ts() knows, the high part is one behind when the low part is 0. */
static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	const struct mlx4_cqe *cqe = mlx4_cq_of(ex)->entry;
	uint32_t low = (uint32_t)cqe->time_low[0] << 8 | cqe->time_low[1];

	return (uint64_t)(be32toh(cqe->time_high) + !low) << 16 | low;
}

void mlx4_cq_offer_cursor(struct mlx4_cq *cq)
{
	mapped_offer_cursor(&cq->mapped);
	cq->mapped.uverbs.ex.read_completion_ts = read_completion_ts;
}
