/*
 * The encoder behind ibv_post_send() and ibv_wr_*(). Its entry is the QP's draft.
 *
 * A request is built in one piece, even past the ring's end. It is closed when the next is opened
 * or the batch is published, and only then is the excess copied to the ring's start.
 */
#ifndef VB_MLX5_ENCODER_H
#define VB_MLX5_ENCODER_H

#include "providers/mlx/mlx5/mlx5.h"

#define qp_of(mapped) vb_container_of(mapped, struct mlx5_qp, base)
#define MAPPED_SEND_IS_LOCKED(mapped) (qp_of(mapped)->locked)

#include "providers/mapped/send.h"

/* What a block has left after a write's header. Every connection allows that much. */
#define PLAIN_INLINE (MLX5_BLOCK - 2 * MLX5_UNIT - sizeof(struct mlx5_inline))

static const struct operation {
	uint8_t opcode, completion;
} operations[] = {
	[IBV_WR_RDMA_WRITE] = { MLX5_OP_WRITE, IBV_WC_RDMA_WRITE },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { MLX5_OP_WRITE_IMM, IBV_WC_RDMA_WRITE },
	[IBV_WR_SEND] = { MLX5_OP_SEND, IBV_WC_SEND },
	[IBV_WR_SEND_WITH_IMM] = { MLX5_OP_SEND_IMM, IBV_WC_SEND },
	[IBV_WR_RDMA_READ] = { MLX5_OP_READ, IBV_WC_RDMA_READ },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { MLX5_OP_COMPARE_SWAP, IBV_WC_COMP_SWAP },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { MLX5_OP_FETCH_ADD, IBV_WC_FETCH_ADD },
	[IBV_WR_LOCAL_INV] = { MLX5_OP_UMR, IBV_WC_LOCAL_INV },
	[IBV_WR_BIND_MW] = { MLX5_OP_UMR, IBV_WC_BIND_MW },
	[IBV_WR_SEND_WITH_INV] = { MLX5_OP_SEND_INV, IBV_WC_SEND },
	/* No QP has those in between. */
	[IBV_WR_ATOMIC_WRITE] = { 0 },
};

static VB_COLD int encoder_admit(const char *call, struct mapped_qp *qp)
{
	return mapped_admit_sender(call, qp);
}

static VB_COLD void wrap(struct mlx5_qp *qp, const char *end)
{
	memcpy(qp->base.sq.ring.slots, qp->send_end, end - qp->send_end);
}

VB_INLINE void close_draft(struct mlx5_qp *qp)
{
	struct mlx5_control *control = qp->draft.control;
	uint32_t units = control->units;

	qp->draft.previous = control;
	qp->draft.at.counter += (units + 3) / MLX5_BLOCK_UNITS;
	qp->draft.at.follows_key = control->opcode == MLX5_OP_UMR;
	if (vb_unlikely((char *)(control + units) > qp->send_end))
		wrap(qp, (char *)(control + units));
}

VB_INLINE bool has_room(struct mlx5_qp *qp, uint32_t position)
{
	/* Pairs with the release in decode_send(). */
	uint32_t done = atomic_load_explicit(&qp->sends_done, memory_order_acquire);

	return qp->sends_posted + position - done < qp->base.sq.depth;
}

VB_INLINE bool encoder_entry(struct mapped_qp *base, uint32_t position, void **entry)
{
	struct mlx5_qp *qp = qp_of(base);

	if (vb_unlikely(!has_room(qp, position)))
		return false;
	if (position)
		close_draft(qp);
	else
		qp->draft.at = qp->next;
	qp->draft.place = position + 1;
	*entry = &qp->draft;
	return true;
}

VB_INLINE void put_remote(void *unit, uint64_t address, uint32_t rkey)
{
	*(struct mlx5_remote *)unit = (struct mlx5_remote){ htobe64(address), htobe32(rkey), 0 };
}

VB_INLINE void put_pointer(void *unit, const struct ibv_sge *sge)
{
	*(struct mlx5_pointer *)unit =
		(struct mlx5_pointer){ htobe32(sge->length), htobe32(sge->lkey),
				       htobe64(sge->addr) };
}

VB_INLINE void put_atomic(void *unit, const struct ibv_send_wr *wr)
{
	struct mlx5_atomic *atomic = unit;
	bool swaps = wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;

	atomic->swap_or_add = htobe64(swaps ? wr->wr.atomic.swap : wr->wr.atomic.compare_add);
	atomic->compare = swaps ? htobe64(wr->wr.atomic.compare_add) : 0;
}

/* Fills in what follows the control segment and the transport's `units`, and returns the total. */
VB_INLINE uint32_t put_header(struct mlx5_control *control, uint32_t units,
			      const struct ibv_send_wr *wr)
{
	control->operand = 0;
	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		control->operand = wr->imm_data;
		/* fall through */
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_READ:
		put_remote(control + units, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
		return units + 1;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		put_remote(control + units, wr->wr.atomic.remote_addr, wr->wr.atomic.rkey);
		put_atomic(control + units + 1, wr);
		return units + 2;
	case IBV_WR_SEND_WITH_INV:
		control->operand = htobe32(wr->invalidate_rkey);
		return units;
	case IBV_WR_SEND_WITH_IMM:
		control->operand = wr->imm_data;
		return units;
	default:
		return units;
	}
}

VB_INLINE void put_srq_num(struct mlx5_control *control, uint32_t srq_num)
{
	*(struct mlx5_xrc *)(control + 1) = (struct mlx5_xrc){ .srq_num = htobe32(srq_num) };
}

VB_INLINE void put_frame(const struct mlx5_qp *qp, struct mlx5_control *control, uint32_t flags)
{
	*(struct mlx5_frame *)(control + 1) = (struct mlx5_frame){
		.checksums = flags & IBV_SEND_IP_CSUM ? MLX5_FRAME_CHECKSUMS : 0,
		.header_size = htobe16(qp->frame_header),
	};
}

VB_INLINE void put_address(struct mlx5_control *control, struct ibv_ah *ah, uint32_t qp_num,
			   uint64_t key)
{
	struct mlx5_address *address = (void *)(control + 1);

	*address = mlx5_ah_of(ah)->address;
	address->key = htobe64(key);
	address->qp_num = htobe32(MLX5_ADDRESS_IS_LONG | (qp_num & MLX5_24_BITS));
}

/* Notes it for its completion, and writes its control segment but for the size and operand. */
VB_INLINE struct mlx5_control *start_request(struct mlx5_qp *qp, const struct ibv_send_wr *wr,
					     uint32_t opcode, struct mlx5_position at,
					     uint32_t ordinal)
{
	const struct operation operation = operations[opcode];
	size_t index = at.counter & qp->base.sq.ring.mask;
	struct mlx5_control *control = (void *)(qp->base.sq.ring.slots + index * MLX5_BLOCK);

	qp->requests[index] = (struct mlx5_request){ wr->wr_id, ordinal, operation.completion };
	control->counter_opcode = htobe32((uint16_t)at.counter << 8 | operation.opcode);
	control->qp_num_units = qp->control_qp_num;
	control->flags = qp->control_flags[at.follows_key][wr->send_flags & MAPPED_COMMON_FLAGS];
	return control;
}

VB_INLINE int encode_operation(const char *call, struct mapped_qp *base, void *entry,
			       const struct ibv_send_wr *wr)
{
	struct mlx5_qp *qp = qp_of(base);
	struct mlx5_draft *draft = entry;
	struct mlx5_control *control =
		start_request(qp, wr, wr->opcode, draft->at, qp->sends_posted + draft->place);
	uint32_t header;

	draft->control = control;
	if (vb_unlikely(wr->opcode == IBV_WR_LOCAL_INV))
		return mlx5_encode_invalidation(qp, wr->invalidate_rkey);
	if (vb_unlikely(wr->opcode == IBV_WR_BIND_MW))
		return mlx5_encode_bind(call, qp, wr->bind_mw.mw, wr->bind_mw.rkey,
					wr->bind_mw.bind_info);
	if (vb_unlikely(qp->transport >= MLX5_XRC_INITIATOR)) {
		if (qp->transport == MLX5_RAW_PACKET)
			put_frame(qp, control, wr->send_flags);
		else
			put_srq_num(control, wr->qp_type.xrc.remote_srqn);
	}
	header = put_header(control, qp->transport_units, wr);
	control->units = header;
	draft->header = header;
	draft->data = control + header;
	return 0;
}

VB_INLINE void encode_destination(void *entry, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	put_address(((struct mlx5_draft *)entry)->control, ah, qp_num, (uint64_t)qkey << 32);
}

VB_INLINE void encode_sge(void *entry, uint32_t index, const struct ibv_sge *sge)
{
	struct mlx5_pointer *list = ((struct mlx5_draft *)entry)->data;

	put_pointer(list + index, sge);
}

/* Drops empty pointers, which the adapter would take for 2 GiB, and trims an atomic's to fit. */
static VB_NOINLINE void tidy_list(struct mlx5_draft *draft, uint32_t count)
{
	struct mlx5_control *control = draft->control;
	uint32_t room = control->opcode > MLX5_OP_READ ? MLX5_ATOMIC_SIZE : MLX5_MAX_LENGTH,
		 kept = 0;
	struct mlx5_pointer *list = draft->data;

	if (control->opcode == MLX5_OP_UMR)
		return;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t length = vb_min(be32toh(list[i].length), room);

		if (!length)
			continue;
		list[kept] = list[i];
		list[kept++].length = htobe32(length % MLX5_MAX_LENGTH);
		room -= length;
	}
	control->units = draft->header + kept;
}

VB_INLINE int encode_end_of_sges(const char *call, struct mapped_qp *qp, void *entry,
				 uint32_t count, uint32_t length)
{
	struct mlx5_draft *draft = entry;
	struct mlx5_control *control = draft->control;

	if (vb_likely(count == 1 && (int32_t)length > 0 && control->opcode <= MLX5_OP_READ))
		control->units = draft->header + 1;
	else
		tidy_list(draft, count);
	return vb_unlikely(qp_of(qp)->frame_header) ? mlx5_lift_listed_header(call, qp_of(qp)) : 0;
}

VB_INLINE void encode_piece(void *entry, size_t offset, const void *data, size_t length)
{
	struct mlx5_inline *segment = ((struct mlx5_draft *)entry)->data;

	vb_copy(segment->data + offset, data, length);
}

VB_INLINE void encode_end_of_pieces(struct mapped_qp *qp, void *entry, uint32_t length)
{
	if (vb_unlikely(qp_of(qp)->frame_header))
		mlx5_lift_inline_header(qp_of(qp), length);
	else
		mlx5_draft_end_inline(entry, length);
}

/* A lone request that fits goes through the register whole, and the adapter need not fetch it. */
VB_INLINE void ring(struct mlx5_doorbell *doorbell, const struct mlx5_control *last, size_t size,
		    bool alone)
{
	uint32_t half = doorbell->half, turn = doorbell->turn;
	char *reg = doorbell->reg + turn;

	/* The record, then the register. As the second wmb() in the kernel's mlx5r_ring_db(). */
	vb_mmio_begin();
	if (alone && size <= half) {
		vb_mmio_write_block(reg, last);
		for (size_t at = MLX5_BLOCK; vb_unlikely(at < size); at += MLX5_BLOCK)
			vb_mmio_write_block(reg + at, (const char *)last + at);
	} else {
		vb_mmio_write64(reg, *(const __be64 *)last);
	}
	/*
	 * Out of this CPU's buffers before another can ring, so that doorbells keep their order.
	 * mlx5r_ring_db() leaves this to the kernel's spin_unlock().
	 */
	vb_mmio_flush();
	/* Without halves, QPs share it with no lock. */
	if (half)
		doorbell->turn = turn ^ half;
}

static VB_NOINLINE int ring_shared_and_unlock(struct mlx5_qp *qp, const struct mlx5_control *last,
					      size_t size, bool alone)
{
	vb_spin_lock(&qp->doorbell->lock);
	ring(qp->doorbell, last, size, alone);
	vb_spin_unlock(&qp->doorbell->lock);
	vb_spin_unlock(&qp->base.sq.ring.lock);
	return 0;
}

/* Gives the adapter all before `counter`. `size` is that of the last request. */
VB_INLINE int announce_and_unlock(struct mlx5_qp *qp, uint16_t counter,
				  const struct mlx5_control *last, size_t size, bool alone)
{
	/* The descriptors, then the record. As the first wmb() in the kernel's mlx5r_ring_db(). */
	vb_dma_publish();
	__atomic_store_n(&qp->record->qp.send_blocks, htobe32(counter), __ATOMIC_RELAXED);
	if (qp->doorbell->locked)
		return ring_shared_and_unlock(qp, last, size, alone);
	ring(qp->doorbell, last, size, alone);
	vb_spin_unlock(&qp->base.sq.ring.lock);
	return 0;
}

static VB_NOINLINE int publish_any(struct mlx5_qp *qp, uint32_t count)
{
	const struct mlx5_control *last;

	/* Otherwise the draft is a request that was refused. */
	if (vb_likely(qp->draft.place == count))
		close_draft(qp);
	last = qp->draft.previous;
	qp->next = qp->draft.at;
	qp->sends_posted += count;
	return announce_and_unlock(qp, qp->next.counter, last, (size_t)last->units * MLX5_UNIT,
				   count == 1);
}

/* For a last request that neither runs past the ring's end nor changes a key. */
VB_INLINE int publish_blocks(struct mlx5_qp *qp, uint32_t count, uint32_t counter,
			     const struct mlx5_control *last, size_t blocks)
{
	qp->next = (struct mlx5_position){ counter, false };
	qp->sends_posted += count;
	return announce_and_unlock(qp, counter, last, blocks * MLX5_BLOCK, count == 1);
}

VB_INLINE int encoder_publish_and_unlock(struct mapped_qp *base, uint32_t count)
{
	struct mlx5_qp *qp = qp_of(base);

	if (qp->draft.place != count || qp->draft.control->units > MLX5_BLOCK_UNITS)
		return publish_any(qp, count);
	return publish_blocks(qp, count, qp->draft.at.counter + 1, qp->draft.control, 1);
}

#endif
