/* ibv_wr_*(), with a short way for the commonest requests on a connection. */
#include "providers/mlx/mlx5/encoder.h"

#include "providers/mapped/builders.h"

VB_INLINE void open_at(struct mlx5_qp *qp, struct ibv_send_wr wr, struct mlx5_position at,
		       uint32_t count)
{
	struct mapped_batch *batch = &qp->base.sq.batch;
	struct mlx5_draft *draft = &qp->draft;
	struct mlx5_control *control;
	uint32_t header;

	draft->at = at;
	draft->place = batch->count = count;
	batch->entry = draft;
	batch->opcode = wr.opcode;
	wr.wr_id = qp->base.uverbs.ex.wr_id;
	wr.send_flags = qp->base.uverbs.ex.wr_flags;
	control = start_request(qp, &wr, wr.opcode, at, qp->sends_posted + count);
	header = put_header(control, 1, &wr);
	control->units = header;
	draft->control = control;
	draft->header = header;
	draft->data = control + header;
}

/*
 * Starts a request on a connection, where nothing can be wrong but a full ring. False if it cannot,
 * or if the one before is longer than a block.
 */
VB_INLINE bool open_plain(struct mlx5_qp *qp, struct ibv_send_wr wr)
{
	uint32_t count = qp->base.sq.batch.count;

	if (vb_unlikely(qp->base.sq.batch.fault || !has_room(qp, count)))
		return false;
	if (!count)
		open_at(qp, wr, qp->next, 1);
	else if (vb_likely(qp->draft.control->units <= MLX5_BLOCK_UNITS))
		open_at(qp, wr, (struct mlx5_position){ qp->draft.at.counter + 1, false },
			count + 1);
	else
		return false;
	return true;
}

/* These jump to the general builder for whatever is rare, and so save no registers. */

static void plain_send(struct ibv_qp_ex *ex)
{
	struct mlx5_qp *qp = mlx5_qp_of(ex);

	if (!open_plain(qp, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }))
		wr_send(ex);
}

static void plain_write(struct ibv_qp_ex *ex, uint32_t rkey, uint64_t address)
{
	struct mlx5_qp *qp = mlx5_qp_of(ex);

	if (!open_plain(qp, (struct ibv_send_wr){ .opcode = IBV_WR_RDMA_WRITE,
						  .wr.rdma = { address, rkey } }))
		wr_rdma_write(ex, rkey, address);
}

static void plain_sge(struct ibv_qp_ex *ex, uint32_t lkey, uint64_t address, uint32_t length)
{
	struct mlx5_qp *qp = mlx5_qp_of(ex);
	const struct mapped_batch *batch = &qp->base.sq.batch;

	if (vb_unlikely(!batch->entry || batch->opcode > IBV_WR_RDMA_READ || (int32_t)length <= 0))
		return wr_set_sge(ex, lkey, address, length);
	qp->draft.control->units = qp->draft.header + 1;
	put_pointer(qp->draft.data, &(struct ibv_sge){ address, length, lkey });
}

static void plain_inline(struct ibv_qp_ex *ex, void *data, size_t length)
{
	struct mlx5_qp *qp = mlx5_qp_of(ex);
	const struct mapped_batch *batch = &qp->base.sq.batch;
	struct mlx5_inline *segment = qp->draft.data;

	if (vb_unlikely(!batch->entry || batch->opcode >= IBV_WR_RDMA_READ ||
			length - 1 >= PLAIN_INLINE || !data))
		return wr_set_inline_data(ex, data, length);
	mlx5_draft_end_inline(&qp->draft, length);
	vb_copy_short(segment->data, data, length);
}

static void set_xrc_srqn(struct ibv_qp_ex *ex, uint32_t srq_num)
{
	struct mlx5_qp *qp = mlx5_qp_of(ex);

	if (vb_unlikely(!qp->base.sq.batch.entry))
		mapped_refuse_setter("ibv_wr_set_xrc_srqn", &qp->base);
	else if (qp->draft.control->opcode != MLX5_OP_UMR)
		put_srq_num(qp->draft.control, srq_num);
}

void mlx5_set_dc_addr(struct mlx5dv_qp_ex *direct, struct ibv_ah *ah, uint32_t dct_num,
		      uint64_t key)
{
	const char *call = "mlx5dv_wr_set_dc_addr";
	struct mlx5_qp *qp = mlx5_qp_of_direct(direct);

	if (vb_unlikely(!qp->base.sq.batch.entry))
		return mapped_refuse_setter(call, &qp->base);
	if (vb_unlikely(!ah || !is_in_pd(ah, qp->base.uverbs.ibv.pd)))
		return note(&qp->base, mapped_refuse_destination(call, &qp->base, ah));
	qp->base.sq.batch.fault = 0;
	put_address(qp->draft.control, ah, dct_num, key);
}

void mlx5_offer_builders(struct mlx5_qp *qp)
{
	vb_offer_builders(&qp->base.uverbs.ex);
	mlx5_offer_direct_builders(qp);
	if (qp->plain_opcodes) {
		qp->base.uverbs.ex.wr_send = plain_send;
		qp->base.uverbs.ex.wr_rdma_write = plain_write;
		qp->base.uverbs.ex.wr_set_sge = plain_sge;
		qp->base.uverbs.ex.wr_set_inline_data = plain_inline;
	}
	if (qp->transport == MLX5_XRC_INITIATOR)
		qp->base.uverbs.ex.wr_set_xrc_srqn = set_xrc_srqn;
}
