/* The life of a QP. */
#include <stdlib.h>

#include "providers/mlx/mlx5/mlx5.h"

#define CREATE "ibv_create_qp"

/* What a QP holds before the kernel makes it. */
struct supplies {
	struct mlx5_buffer buffer, record_buffer;
	union mlx5_record *record;
	struct mlx5_doorbell *doorbell;
	uint32_t index;
};

static int gather(struct mlx5_context *context, struct ibv_pd *pd, const struct mlx5_plan *plan,
		  struct supplies *supplies)
{
	int error = mlx5_index_alloc(CREATE, context, &supplies->index);

	if (error || !plan->opcodes)
		return error;
	error = mlx5_buffer_alloc(CREATE, context, plan->size, &supplies->buffer);
	if (!error)
		error = mlx5_record_alloc(CREATE, context, &supplies->record_buffer,
					  &supplies->record);
	if (!error && mlx5_chooses_uars(context))
		supplies->doorbell = mlx5_doorbell_choose(context, mlx5_pd_of(pd)->td);
	return error;
}

static void give_back(struct mlx5_context *context, struct supplies *supplies)
{
	mlx5_doorbell_release(context, supplies->doorbell);
	mlx5_record_free(context, &supplies->record_buffer, supplies->record);
	mlx5_buffer_free(&supplies->buffer);
	mlx5_index_free(context, supplies->index);
}

/* Without the second flag, an answer comes in its completion only if the QP signals everything. */
static uint32_t scatter_flags(const struct mlx5_context *context, enum mlx5_transport transport)
{
	const struct mlx5_options *options = mlx5_options();

	if (options->always_scatter)
		return MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE;
	if (transport == MLX5_RAW_PACKET || transport == MLX5_DC_TARGET)
		return 0;
	return context->scatter && !options->never_scatter ? MLX5_QP_FLAG_SCATTER_CQE : 0;
}

static int create_in_kernel(struct mlx5_context *context, struct ibv_qp_init_attr_ex attr,
			    const struct mlx5_plan *plan, const struct supplies *supplies,
			    struct mlx5_ib_create_qp_resp *response, struct mapped_qp **qp)
{
	struct mlx5_ib_create_qp request = {
		.buf_addr = (uintptr_t)supplies->buffer.memory.start,
		.db_addr = (uintptr_t)supplies->record,
		.sq_wqe_count = plan->send_blocks,
		.rq_wqe_count = plan->cap.max_recv_wr,
		.flags = scatter_flags(context, plan->transport) | mlx5_options()->qp_flags,
		.uidx = supplies->index,
	};

	if (plan->cap.max_recv_wr)
		request.rq_wqe_shift = __builtin_ctz(plan->cap.max_recv_sge * MLX5_UNIT);
	else
		attr.cap.max_recv_wr = attr.cap.max_recv_sge = 0;
	if (supplies->doorbell) {
		request.flags |= MLX5_QP_FLAG_UAR_PAGE_INDEX;
		request.bfreg_index = supplies->doorbell->uar;
	}
	if (plan->transport == MLX5_RAW_PACKET)
		request.sq_buf_addr = request.buf_addr + plan->send_offset;
	else if (plan->transport == MLX5_DC_TARGET)
		request.access_key = mlx5_options()->dc_key;
	attr.comp_mask &= ~IBV_QP_INIT_ATTR_XRCD;
	/* A program may ask the same of a target as of its initiators. */
	if (plan->transport == MLX5_DC_TARGET)
		attr.send_ops_flags = 0;
	return mapped_qp_create(&context->uverbs.base.verbs.context, &attr, plan->opcodes,
				VB_UDATA(request, *response), sizeof(struct mlx5_qp), qp);
}

static int lay_out(struct mlx5_qp *qp, const struct mlx5_plan *plan)
{
	struct mapped_receive_queue *rq = &qp->base.rq;
	struct mapped_send_queue *sq = &qp->base.sq;
	uint32_t blocks = plan->send_blocks ?: 1, receives = plan->cap.max_recv_wr ?: 1;
	int error;

	rq->depth = plan->cap.max_recv_wr;
	rq->max_sge = plan->cap.max_recv_sge;
	rq->ring.mask = receives - 1;
	rq->ring.stride = rq->max_sge * MLX5_UNIT;
	rq->ring.slots = rq->depth ? qp->buffer.memory.start : NULL;

	sq->depth = plan->cap.max_send_wr;
	sq->max_sge = plan->cap.max_send_sge;
	sq->max_inline = plan->cap.max_inline_data;
	sq->ring.mask = blocks - 1;
	sq->ring.stride = MLX5_BLOCK;
	sq->ring.slots = (char *)qp->buffer.memory.start + plan->send_offset;
	qp->send_end = mapped_ring_slot(&sq->ring, plan->send_blocks);

	error = mapped_allocate(CREATE, blocks * sizeof(*qp->requests), (void **)&qp->requests);
	if (error)
		return error;
	return mapped_allocate(CREATE, receives * sizeof(*qp->receive_ids),
			       (void **)&qp->receive_ids);
}

static void free_qp(struct mlx5_context *context, struct mlx5_qp *qp)
{
	give_back(context, &(struct supplies){ qp->buffer, qp->record_buffer, qp->record,
					       qp->doorbell, qp->index });
	free(qp->receive_ids);
	free(qp->requests);
	free(qp);
}

/* A raw packet QP's ring is live from INIT on, so its receives are held back until RTR. */
static void aim_receives(struct mlx5_qp *qp, enum ibv_qp_state state)
{
	bool held = qp->transport == MLX5_RAW_PACKET && state < IBV_QPS_RTR;

	mlx5_lock(&qp->base.rq.ring.lock, qp->locked);
	qp->receive_count = held ? &qp->receives_held : &qp->record->qp.receives;
	mlx5_publish_receives(qp->receive_count, qp->base.rq.ring.next);
	vb_spin_unlock(&qp->base.rq.ring.lock);
}

/* Takes over the supplies, even if it fails. */
static int start(struct mlx5_context *context, const struct mlx5_plan *plan,
		 const struct supplies *supplies, uint32_t doorbell, struct mlx5_qp *qp)
{
	int error = 0;

	qp->buffer = supplies->buffer;
	qp->record_buffer = supplies->record_buffer;
	qp->record = supplies->record;
	qp->doorbell = supplies->doorbell;
	qp->index = supplies->index;
	qp->transport = plan->transport;
	qp->transport_units = plan->transport_units;
	qp->frame_header = plan->frame_header;
	if (plan->transport == MLX5_XRC_TARGET)
		return 0;
	if (plan->transport == MLX5_RAW_PACKET)
		qp->origin = MLX5_FROM_ETHERNET;
	if (qp->record) {
		aim_receives(qp, IBV_QPS_RESET);
		error = lay_out(qp, plan);
		if (!error && !qp->doorbell)
			error = mlx5_doorbell_accept(context, doorbell, &qp->doorbell);
	}
	return error ?: mlx5_table_add(context, qp);
}

int mlx5_qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
		   struct ibv_qp **created)
{
	struct mlx5_context *context = mlx5_context_of(ibv);
	struct mlx5_ib_create_qp_resp response = { 0 };
	struct supplies supplies = { .index = MLX5_NO_USER_INDEX };
	struct mlx5_plan plan = { 0 };
	struct mapped_qp *base;
	struct mlx5_qp *qp;
	int error = mlx5_plan_qp(context, attr, &plan);

	error = error ?: gather(context, attr->pd, &plan, &supplies);
	error = error ?: create_in_kernel(context, *attr, &plan, &supplies, &response, &base);
	if (error) {
		give_back(context, &supplies);
		return error;
	}
	qp = vb_container_of(base, struct mlx5_qp, base);
	error = start(context, &plan, &supplies, response.bfreg_index, qp);
	if (error) {
		vb_uverbs_destroy_qp(&base->uverbs);
		free_qp(context, qp);
		return error;
	}
	qp->locked = context->locked && !(attr->pd && mlx5_pd_of(attr->pd)->td);
	mlx5_pd_count(attr->pd, 1);
	mapped_qp_note_state(&qp->base, IBV_QPS_RESET);
	mlx5_send_init(qp, attr->sq_sig_all);
	attr->cap = plan.cap;
	*created = &base->uverbs.ibv;
	return 0;
}

int mlx5_qp_open(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **opened)
{
	struct mlx5_qp *qp;
	int error = mapped_allocate("ibv_open_qp", sizeof(*qp), (void **)&qp);

	error = error ?: vb_uverbs_open_qp(xrcd, qp_num, &qp->base.uverbs);
	if (error) {
		free(qp);
		return error;
	}
	qp->transport = MLX5_XRC_TARGET;
	qp->index = MLX5_NO_USER_INDEX;
	mapped_qp_note_state(&qp->base, IBV_QPS_RESET);
	*opened = &qp->base.uverbs.ibv;
	return 0;
}

/* The adapter starts again from the first slot of each ring. */
static void rewind_queues(struct mlx5_qp *qp)
{
	mlx5_table_purge(qp);

	mlx5_lock(&qp->base.sq.ring.lock, qp->locked);
	qp->next = (struct mlx5_position){ 0 };
	qp->sends_posted = 0;
	qp->sends_done = 0;
	qp->record->qp.send_blocks = 0;
	vb_spin_unlock(&qp->base.sq.ring.lock);

	mlx5_lock(&qp->base.rq.ring.lock, qp->locked);
	qp->base.rq.ring.next = 0;
	qp->receives_done = 0;
	qp->record->qp.receives = 0;
	vb_spin_unlock(&qp->base.rq.ring.lock);
}

/* The adapter makes a DC target only at RTR, and its number comes then. */
static int modify_in_kernel(struct mlx5_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	struct mlx5_ib_modify_qp_resp response = { 0 };
	int error;

	if (qp->transport != MLX5_DC_TARGET)
		return vb_uverbs_modify_qp(&qp->base.uverbs, attr, mask, NULL);
	error = vb_uverbs_modify_qp(&qp->base.uverbs, attr, mask, VB_UDATA_OUT(response));
	if (!error && attr->qp_state == IBV_QPS_RTR)
		qp->base.uverbs.ibv.qp_num = response.dctn;
	return error;
}

int mlx5_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct mlx5_qp *qp = mlx5_qp_of(ibv);
	int error = modify_in_kernel(qp, attr, mask);
	enum mlx5_link link;

	if (error == EINVAL && ibv->qp_type == IBV_QPT_DRIVER)
		mlx5_explain_dc_modify(qp, attr->qp_state, mask);
	if (error)
		return error;
	if ((mask & IBV_QP_PORT) && qp->transport != MLX5_RAW_PACKET &&
	    !mlx5_port_link(ibv->context, attr->port_num, &link))
		qp->origin = link == MLX5_LINK_ETHERNET ? MLX5_FROM_ROCE : MLX5_FROM_INFINIBAND;
	if (!(mask & IBV_QP_STATE))
		return 0;
	mapped_qp_note_state(&qp->base, attr->qp_state);
	if (attr->qp_state == IBV_QPS_RESET && qp->record)
		rewind_queues(qp);
	if (qp->transport == MLX5_RAW_PACKET)
		aim_receives(qp, attr->qp_state);
	return 0;
}

int mlx5_qp_destroy(struct ibv_qp *ibv)
{
	struct mlx5_context *context = mlx5_context_of(ibv->context);
	struct mlx5_qp *qp = mlx5_qp_of(ibv);
	int error = mlx_destroy_qp(&qp->base);

	if (error)
		return error;
	if (qp->transport != MLX5_XRC_TARGET)
		mlx5_table_remove(context, qp);
	mlx5_pd_count(ibv->pd, -1);
	free_qp(context, qp);
	return 0;
}
