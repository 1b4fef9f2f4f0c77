/* ibv_poll_cq() and an extended CQ's cursor, from one decoder. It runs under the CQ's lock. */
#include "common/copy.h"
#include "providers/mapped/refuse.h"
#include "providers/mlx/mlx5/mlx5.h"

#define HAS_DATA (MLX5_CQE_DATA_WITHIN | MLX5_CQE_DATA_BEFORE)

/* Without it, gcc moves `cqe` between registers for each receive. */
static VB_COLD void decode_error(const struct mlx5_cqe *cqe, struct ibv_wc *wc,
				 struct mapped_qp *sender)
{
	mlx_decode_failure(&cqe->syndromes, wc, sender);
}

VB_INLINE const char *data_of(const struct mlx5_cqe *cqe)
{
	return (const char *)(cqe->kind_owner & MLX5_CQE_DATA_WITHIN ? cqe : cqe - 1);
}

static VB_COLD void fail_to_scatter(struct ibv_wc *wc, enum ibv_wc_status status, const char *cause)
{
	wc->status = status;
	vb_explain_wc(wc, cause);
}

static VB_NOINLINE void scatter_widely(struct mlx5_context *context, const char *data,
				       const struct mlx5_pointer *list, uint32_t count,
				       struct ibv_wc *wc)
{
	uint32_t left = wc->byte_len;

	for (uint32_t i = 0; left && i < count && list[i].lkey != htobe32(MLX5_END_OF_LIST); i++) {
		uint32_t part = vb_min(left, mlx5_pointer_length(&list[i]));
		void *to = mlx5_mr_locate(context, &list[i]);

		if (!to)
			return fail_to_scatter(
				wc, IBV_WC_LOC_PROT_ERR,
				"the payload came in its completion, and the CPU cannot "
				"reach the buffer; set MLX5_SCATTER_TO_CQE=0");
		memcpy(to, data, part);
		data += part;
		left -= part;
	}
	if (left)
		fail_to_scatter(wc, IBV_WC_LOC_LEN_ERR, NULL);
}

/* A short payload comes inside its completion, which saves the adapter a write. */
VB_INLINE void scatter(struct ibv_context *ibv, const struct mlx5_cqe *cqe,
		       const struct mlx5_pointer *list, uint32_t count, struct ibv_wc *wc)
{
	struct mlx5_context *context = mlx5_context_of(ibv);
	uint32_t length = wc->byte_len;

	if (vb_likely(count && length - 1 < be32toh(list->length) &&
		      !atomic_load_explicit(&context->translates, memory_order_relaxed)))
		vb_copy((void *)(uintptr_t)be64toh(list->address), data_of(cqe), length);
	else
		scatter_widely(context, data_of(cqe), list, count, wc);
}

/* The descriptor is still whole where it was built, even if it ran past the ring's end. */
static VB_NOINLINE void decode_answer(const struct mlx5_qp *qp, uint32_t index,
				      const struct mlx5_cqe *cqe, struct ibv_wc *wc)
{
	const struct mlx5_control *control = mapped_ring_slot(&qp->base.sq.ring, index);
	bool is_read = cqe->opcode == MLX5_OP_READ;
	uint32_t header = qp->transport_units + (is_read ? 1 : 2);

	wc->byte_len = is_read ? be32toh(cqe->length) : MLX5_ATOMIC_SIZE;
	if (cqe->kind_owner & HAS_DATA)
		scatter(qp->base.uverbs.ibv.context, cqe,
			(const struct mlx5_pointer *)control + header, control->units - header, wc);
}

VB_INLINE void decode_send(struct mlx5_qp *qp, const struct mlx5_cqe *cqe, bool failed,
			   struct ibv_wc *wc)
{
	uint32_t index = be16toh(cqe->counter) & qp->base.sq.ring.mask;
	const struct mlx5_request *request = &qp->requests[index];
	uint8_t opcode = cqe->opcode;

	wc->wr_id = request->id;
	wc->opcode = request->opcode;
	if (failed)
		decode_error(cqe, wc, &qp->base);
	else if (opcode >= MLX5_OP_READ && opcode <= MLX5_OP_FETCH_ADD)
		decode_answer(qp, index, cqe, wc);
	else if (opcode == MLX5_OP_WRITE_IMM || opcode == MLX5_OP_SEND_IMM)
		wc->wc_flags = IBV_WC_WITH_IMM;
	/* Pairs with the acquire in has_room(): this and all earlier requests may be reused. */
	atomic_store_explicit(&qp->sends_done, request->ordinal, memory_order_release);
}

/* The flag speaks of an IP header's checksum too, which only IPv4 has. */
VB_INLINE void decode_frame(const struct mlx5_cqe *cqe, struct ibv_wc *wc)
{
	if ((cqe->checks & MLX5_CQE_CHECKSUMS_OK) == MLX5_CQE_CHECKSUMS_OK &&
	    (cqe->headers & MLX5_CQE_NETWORK) == MLX5_CQE_IPV4)
		wc->wc_flags |= IBV_WC_IP_CSUM_OK;
}

VB_INLINE void decode_sender(enum mlx5_origin origin, const struct mlx5_cqe *cqe, struct ibv_wc *wc)
{
	uint32_t word = be32toh(cqe->grh_sl_source);

	if (vb_likely(origin == MLX5_FROM_INFINIBAND)) {
		wc->slid = be16toh(cqe->slid);
		wc->sl = word >> MLX5_CQE_SL_SHIFT & 0xf;
		wc->dlid_path_bits = cqe->path_bits & 0x7f;
	} else if (origin == MLX5_FROM_ETHERNET) {
		return decode_frame(cqe, wc);
	} else if (cqe->headers & MLX5_CQE_HAS_VLAN) {
		wc->sl = be16toh(cqe->vlan) >> 13;
	}
	wc->src_qp = word & MLX5_24_BITS;
	if (word & MLX5_CQE_GRH)
		wc->wc_flags |= IBV_WC_GRH;
}

/* True if the payload came in the completion, and has yet to be scattered. */
VB_INLINE bool decode_message(const enum mlx5_origin *origin, const struct mlx5_cqe *cqe,
			      uint8_t kind, struct ibv_wc *wc)
{
	wc->opcode = IBV_WC_RECV;
	if (vb_unlikely(kind != MLX5_CQE_RECEIVED)) {
		if (kind == MLX5_CQE_RECEIVE_FAILED) {
			decode_error(cqe, wc, NULL);
			return false;
		}
		if (kind == MLX5_CQE_RECEIVED_INV) {
			wc->wc_flags = IBV_WC_WITH_INV;
			wc->invalidated_rkey = be32toh(cqe->operand);
		} else {
			wc->wc_flags = IBV_WC_WITH_IMM;
			wc->imm_data = cqe->operand;
		}
		if (kind == MLX5_CQE_WRITE_IMM)
			wc->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	}
	wc->byte_len = be32toh(cqe->length);
	if (cqe->kind_owner & MLX5_CQE_DATA_WITHIN)
		return true;
	decode_sender(*origin, cqe, wc);
	return cqe->kind_owner & MLX5_CQE_DATA_BEFORE;
}

static VB_NOINLINE void decode_shared_receive(struct mlx5_srq *srq, enum mlx5_origin origin,
					      const struct mlx5_cqe *cqe, uint8_t kind,
					      struct ibv_wc *wc)
{
	const struct mapped_receive_queue *queue = &srq->base.queue;
	uint32_t index = be16toh(cqe->counter) & queue->ring.mask;
	const struct mlx5_srq_entry *entry = mapped_ring_slot(&queue->ring, index);

	wc->wr_id = srq->ids[index];
	if (decode_message(&origin, cqe, kind, wc))
		scatter(srq->base.uverbs.ibv.context, cqe, entry->list, queue->max_sge, wc);
	mlx5_srq_recycle(srq, index);
}

VB_INLINE void decode_receive(struct mlx5_qp *qp, const struct mlx5_cqe *cqe, uint8_t kind,
			      struct ibv_wc *wc)
{
	const struct mapped_receive_queue *queue = &qp->base.rq;
	uint32_t done = atomic_load_explicit(&qp->receives_done, memory_order_relaxed);
	uint32_t index = done & queue->ring.mask;

	if (qp->base.uverbs.ibv.srq)
		return decode_shared_receive(mlx5_srq_of(qp->base.uverbs.ibv.srq), qp->origin, cqe,
					     kind, wc);
	wc->wr_id = qp->receive_ids[index];
	if (decode_message(&qp->origin, cqe, kind, wc))
		scatter(qp->base.uverbs.ibv.context, cqe, mapped_ring_slot(&queue->ring, index),
			queue->max_sge, wc);
	/* Pairs with the acquire in fill_ring(): the entry may be reused. */
	atomic_store_explicit(&qp->receives_done, done + 1, memory_order_release);
}

/* An XRC receive names a QP that may be another process's. */
static VB_NOINLINE bool decode_foreign(const struct mlx5_cq *cq, const struct mlx5_cqe *cqe,
				       struct ibv_wc *wc)
{
	struct mlx5_srq *srq = mlx5_cq_find_xrc(cq, cqe);
	uint8_t kind = cqe->kind_owner >> MLX5_CQE_KIND_SHIFT;

	*wc = (struct ibv_wc){ .qp_num = be32toh(cqe->opcode_qp_num) & MLX5_24_BITS };
	if (srq)
		decode_shared_receive(srq, MLX5_FROM_INFINIBAND, cqe, kind, wc);
	else
		vb_log(VB_LOG_WARN, "CQ 0x%x: dropped a completion of kind %u for QP 0x%x",
		       cq->base.uverbs.ibv.handle, kind, wc->qp_num);
	return srq;
}

/* Consumes `cqe`. False if it answers no request of ours. */
VB_INLINE bool decode(struct mlx5_cq *cq, const struct mlx5_cqe *cqe, struct ibv_wc *wc)
{
	struct mlx5_qp *qp = mlx_table_find(cq->qps, mlx5_cq_key(cq, cqe));
	uint8_t kind = cqe->kind_owner >> MLX5_CQE_KIND_SHIFT;

	__atomic_store_n(&cq->consumed, cq->consumed + 1, __ATOMIC_RELAXED);
	if (vb_unlikely(!qp))
		return decode_foreign(cq, cqe, wc);
	*wc = (struct ibv_wc){ .qp_num = qp->base.uverbs.ibv.qp_num };
	if (kind == MLX5_CQE_SENT)
		decode_send(qp, cqe, false, wc);
	else if (vb_likely(kind == MLX5_CQE_RECEIVED))
		decode_receive(qp, cqe, MLX5_CQE_RECEIVED, wc);
	else if (kind <= MLX5_CQE_RECEIVED_INV || kind == MLX5_CQE_RECEIVE_FAILED)
		decode_receive(qp, cqe, kind, wc);
	else if (kind == MLX5_CQE_SEND_FAILED)
		decode_send(qp, cqe, true, wc);
	else
		return decode_foreign(cq, cqe, wc);
	return true;
}

/* Finds the next slot, and tells whether it has been written. */
VB_INLINE bool peek(const struct mlx5_cq *cq, const struct mlx5_cqe **cqe)
{
	*cqe = mlx5_cq_slot(&cq->base.ring, cq->consumed);
	return mlx5_cq_has(cq, cq->consumed, *cqe);
}

VB_INLINE void release_and_unlock(struct mlx5_cq *cq)
{
	mlx5_cq_release(cq);
	vb_spin_unlock(&cq->base.ring.lock);
}

/* Apart, so that polling an empty CQ saves no registers. */
static VB_NOINLINE int take_and_unlock(struct mlx5_cq *cq, int wanted, struct ibv_wc *wc,
				       const struct mlx5_cqe *cqe)
{
	int count = 0;

	do {
		if (vb_likely(decode(cq, cqe, wc))) {
			wc++;
			count++;
		}
	} while (count < wanted && peek(cq, &cqe));
	release_and_unlock(cq);
	return count;
}

VB_INLINE int poll_and_unlock(struct mlx5_cq *cq, int wanted, struct ibv_wc *wc)
{
	const struct mlx5_cqe *cqe;

	if (peek(cq, &cqe))
		return take_and_unlock(cq, wanted, wc, cqe);
	vb_spin_unlock(&cq->base.ring.lock);
	return 0;
}

static VB_COLD int poll_slowly(struct mlx5_cq *cq, int wanted, struct ibv_wc *wc)
{
	if (wanted < 0)
		return -mapped_refuse_poll(&cq->base, wanted);
	if (!wanted)
		return 0;
	vb_spin_wait(&cq->base.ring.lock);
	return poll_and_unlock(cq, wanted, wc);
}

int mlx5_poll_cq(struct ibv_cq *ibv, int wanted, struct ibv_wc *wc)
{
	struct mlx5_cq *cq = mlx5_cq_of(ibv);

	if (vb_unlikely(wanted <= 0 || (cq->locked && !vb_spin_try(&cq->base.ring.lock))))
		return poll_slowly(cq, wanted, wc);
	return poll_and_unlock(cq, wanted, wc);
}

static void end_poll(struct ibv_cq_ex *ex)
{
	vb_spin_unlock(&mlx5_cq_of(ex)->base.ring.lock);
}

/* A start that finds nothing is also the end. */
VB_INLINE int find_nothing(struct mlx5_cq *cq, bool starting)
{
	if (starting)
		end_poll(&cq->base.uverbs.ex);
	return ENOENT;
}

/* Apart, so that finding nothing saves no registers. */
static VB_NOINLINE int move_cursor(struct mlx5_cq *cq, const struct mlx5_cqe *cqe, bool starting)
{
	while (vb_unlikely(!decode(cq, cqe, &cq->wc)))
		if (!peek(cq, &cqe))
			return find_nothing(cq, starting);
	cq->timestamp = cqe->timestamp;
	cq->base.uverbs.ex.wr_id = cq->wc.wr_id;
	cq->base.uverbs.ex.status = cq->wc.status;
	mlx5_cq_release(cq);
	return 0;
}

VB_INLINE int advance(struct mlx5_cq *cq, bool starting)
{
	const struct mlx5_cqe *cqe;

	if (!peek(cq, &cqe))
		return find_nothing(cq, starting);
	return move_cursor(cq, cqe, starting);
}

static int next_poll(struct ibv_cq_ex *ex)
{
	return advance(mlx5_cq_of(ex), false);
}

static VB_COLD int start_slowly(struct mlx5_cq *cq, const struct ibv_poll_cq_attr *attr)
{
	if (attr && attr->comp_mask)
		return mapped_refuse_cursor(&cq->base, attr->comp_mask);
	vb_spin_wait(&cq->base.ring.lock);
	return advance(cq, true);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct mlx5_cq *cq = mlx5_cq_of(ex);

	if (vb_unlikely((attr && attr->comp_mask) ||
			(cq->locked && !vb_spin_try(&cq->base.ring.lock))))
		return start_slowly(cq, attr);
	return advance(cq, true);
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ex)
{
	return mlx5_cq_of(ex)->wc.wc_flags;
}

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return be64toh(mlx5_cq_of(ex)->timestamp);
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	return mlx5_clock_nanoseconds(mlx5_context_of(ex->context), read_completion_ts(ex));
}

void mlx5_offer_cursor(struct mlx5_cq *cq, uint64_t wc_flags)
{
	struct ibv_cq_ex *ex = &cq->base.uverbs.ex;

	cq->base.current = &cq->wc;
	mapped_cq_offer_readers(ex);
	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_wc_flags = read_wc_flags;
	ex->read_completion_ts = read_completion_ts;
	if (wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
		ex->read_completion_wallclock_ns = read_completion_wallclock_ns;
}
