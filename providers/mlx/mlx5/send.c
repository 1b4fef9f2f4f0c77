/* ibv_post_send(), with a short way for the commonest requests. */
#include "providers/mlx/mlx5/encoder.h"

/* It must be a send, and its two blocks must not straddle the ring's end. */
VB_INLINE bool is_plain_datagram(const struct mlx5_qp *qp, const struct ibv_send_wr *wr,
				 uint32_t counter)
{
	return (wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM) && wr->wr.ud.ah &&
	       wr->wr.ud.ah->pd == qp->base.uverbs.ibv.pd && (~counter & qp->base.sq.ring.mask);
}

/*
 * Most requests are plain, and need no draft: with one SGE, a send, write or read that fills one
 * block on a connection, or a datagram that fills two. False if `wr` is anything else, or wrong.
 */
VB_INLINE bool put_plain(struct mlx5_qp *qp, const struct ibv_send_wr *wr, bool datagram,
			 uint32_t counter, uint32_t ordinal, struct mlx5_control **built)
{
	const struct ibv_sge *sge = wr->sg_list;
	uint32_t opcode = wr->opcode, flags = wr->send_flags, length, units = 1;
	struct mlx5_control *control;

	if (vb_unlikely((datagram ? !is_plain_datagram(qp, wr, counter)
				  : opcode >= qp->plain_opcodes) ||
			wr->num_sge != 1 || !sge))
		return false;
	control = start_request(qp, wr, opcode, (struct mlx5_position){ counter, false }, ordinal);
	control->operand = 0;
	if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM || opcode == IBV_WR_SEND_WITH_IMM)
		control->operand = wr->imm_data;
	if (datagram) {
		put_address(control, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
			    (uint64_t)wr->wr.ud.remote_qkey << 32);
		units += MLX5_UNITS(sizeof(struct mlx5_address));
	} else if (opcode != IBV_WR_SEND && opcode != IBV_WR_SEND_WITH_IMM) {
		put_remote(control + units++, wr->wr.rdma.remote_addr, wr->wr.rdma.rkey);
	}
	length = sge->length;
	if (flags & IBV_SEND_INLINE) {
		struct mlx5_inline *segment = (void *)(control + units);

		if (vb_unlikely(length - 1 >= PLAIN_INLINE || opcode == IBV_WR_RDMA_READ ||
				!sge->addr))
			return false;
		segment->length = htobe32(MLX5_INLINE | length);
		control->units = units + MLX5_UNITS(sizeof(*segment) + length);
		vb_copy_short(segment->data, (const void *)(uintptr_t)sge->addr, length);
	} else {
		if (vb_unlikely((int32_t)length <= 0))
			return false;
		put_pointer(control + units, sge);
		control->units = units + 1;
	}
	*built = control;
	return true;
}

/* Nothing has been published, so a list that is not all plain is simply built again. */
VB_INLINE int post_plain(struct ibv_qp *ibv, struct ibv_send_wr *first, struct ibv_send_wr **bad_wr,
			 bool datagram)
{
	struct mlx5_qp *qp = mlx5_qp_of(ibv);
	const struct ibv_send_wr *wr = first;
	struct mlx5_control *last;
	uint32_t counter, ordinal, full, blocks = datagram ? 2 : 1;

	if (vb_unlikely(!wr || (qp->locked && !vb_spin_try(&qp->base.sq.ring.lock))))
		return mlx5_post_any(ibv, first, bad_wr);
	counter = qp->next.counter;
	ordinal = qp->sends_posted;
	/* Pairs with the release in decode_send(). */
	full = atomic_load_explicit(&qp->sends_done, memory_order_acquire) + qp->base.sq.depth;
	if (vb_likely(!qp->next.follows_key && !mapped_qp_has(&qp->base, MAPPED_CANNOT_SEND))) {
		while (vb_likely(ordinal++ != full &&
				 put_plain(qp, wr, datagram, counter, ordinal, &last))) {
			counter += blocks;
			wr = wr->next;
			if (!wr)
				return publish_blocks(qp, ordinal - qp->sends_posted, counter, last,
						      blocks);
		}
	}
	vb_spin_unlock(&qp->base.sq.ring.lock);
	return mlx5_post_any(ibv, first, bad_wr);
}

static VB_NOINLINE int post_connected(struct ibv_qp *qp, struct ibv_send_wr *wr,
				      struct ibv_send_wr **bad_wr)
{
	return post_plain(qp, wr, bad_wr, false);
}

static VB_NOINLINE int post_datagrams(struct ibv_qp *qp, struct ibv_send_wr *wr,
				      struct ibv_send_wr **bad_wr)
{
	return post_plain(qp, wr, bad_wr, true);
}

int mlx5_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	const struct mlx5_qp *qp = mlx5_qp_of(ibv);

	if (qp->plain_opcodes)
		return post_connected(ibv, wr, bad_wr);
	if (qp->transport == MLX5_UD)
		return post_datagrams(ibv, wr, bad_wr);
	return mlx5_post_any(ibv, wr, bad_wr);
}

void mlx5_send_init(struct mlx5_qp *qp, bool signal_all)
{
	qp->control_qp_num = htobe32(qp->base.uverbs.ibv.qp_num << 8);
	if (qp->transport == MLX5_DC_INITIATOR)
		qp->base.sq.addressing = MAPPED_UNADDRESSED;
	if (qp->transport_units == 1)
		qp->plain_opcodes =
			IBV_WR_RDMA_READ + !!(qp->base.sq.opcodes & MAPPED_OPCODE(RDMA_READ));
	for (uint32_t mix = 0; mix <= MAPPED_COMMON_FLAGS; mix++) {
		uint32_t flags = (mix & IBV_SEND_SIGNALED || signal_all ? MLX5_SIGNALED : 0) |
				 (mix & IBV_SEND_SOLICITED ? MLX5_SOLICITED : 0);
		bool fenced = mix & IBV_SEND_FENCE;

		qp->control_flags[false][mix] = htobe32(flags | (fenced ? MLX5_FENCE : 0));
		qp->control_flags[true][mix] =
			htobe32(flags | (fenced ? MLX5_BOTH_FENCES : MLX5_SMALL_FENCE));
	}
	if (qp->base.uverbs.extended)
		mlx5_offer_builders(qp);
}
