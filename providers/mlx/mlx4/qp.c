/* The life of a QP. Its two rings share one buffer, the one with the wider slots first. */
#include <rdma/mlx4-abi.h>
#include <stdlib.h>

#include "providers/mlx/mlx4/mlx4.h"

#define CALL "ibv_create_qp"

static size_t send_bytes(const struct mlx4_plan *plan)
{
	return (size_t)plan->send_slots * plan->send_stride;
}

static size_t receive_bytes(const struct mlx4_plan *plan)
{
	return (size_t)plan->receive_slots * plan->receive_stride;
}

/* For a QP in RESET, whose queues the adapter leaves alone. */
static void empty_queues(struct mlx4_qp *qp)
{
	struct mapped_ring *sends = &qp->mapped.sq.ring, *receives = &qp->mapped.rq.ring;

	vb_spin_lock(&sends->lock);
	for (uint32_t i = 0; i <= sends->mask; i++) {
		char *slot = mapped_ring_slot(sends, i);

		*(struct mlx4_control *)slot =
			(struct mlx4_control){ .operation = htobe32(MLX4_CONTROL_OWNER) };
		for (uint32_t at = MLX4_BLOCK; at < sends->stride; at += MLX4_BLOCK)
			*(__be32 *)(slot + at) = htobe32(MLX4_STAMP);
	}
	qp->sends.posted = 0;
	qp->sends.completed = 0;
	vb_spin_unlock(&sends->lock);

	vb_spin_lock(&receives->lock);
	qp->receives.posted = 0;
	qp->receives.completed = 0;
	*qp->memory.record = 0;
	vb_spin_unlock(&receives->lock);
}

static void lay_out(struct mlx4_qp *qp, const struct mlx4_plan *plan)
{
	struct mapped_send_queue *sq = &qp->mapped.sq;
	struct mapped_receive_queue *rq = &qp->mapped.rq;
	bool receives_first = plan->receive_stride > plan->send_stride;
	char *start = qp->memory.buffer.start;

	sq->ring.slots = start + (receives_first ? receive_bytes(plan) : 0);
	sq->ring.mask = plan->send_slots - 1;
	sq->ring.stride = plan->send_stride;
	sq->depth = plan->cap.max_send_wr;
	sq->max_sge = plan->cap.max_send_sge;
	sq->max_inline = plan->cap.max_inline_data;
	qp->headroom = plan->headroom;
	qp->sends.ids = qp->ids;

	if (!plan->receive_slots)
		return;
	rq->ring.slots = start + (receives_first ? 0 : send_bytes(plan));
	rq->ring.mask = plan->receive_slots - 1;
	rq->ring.stride = plan->receive_stride;
	rq->depth = plan->cap.max_recv_wr;
	rq->max_sge = plan->cap.max_recv_sge;
	qp->receives.ids = qp->ids + plan->send_slots;
}

static void prepare_requests(struct mlx4_qp *qp, bool signal_all)
{
	for (uint32_t i = 0; i < VB_ARRAY_SIZE(qp->control_flags); i++) {
		uint32_t flags = i * IBV_SEND_SIGNALED | (signal_all ? IBV_SEND_SIGNALED : 0);

		qp->control_flags[i] =
			htobe32((flags & IBV_SEND_SIGNALED ? MLX4_CONTROL_SIGNALLED : 0) |
				(flags & IBV_SEND_SOLICITED ? MLX4_CONTROL_SOLICITED : 0));
	}
	qp->doorbell = htobe32(qp->mapped.uverbs.ibv.qp_num << 8);
}

static void clean_cqs(struct mlx4_qp *qp)
{
	const struct ibv_qp *ibv = &qp->mapped.uverbs.ibv;

	mlx4_cq_clean(mlx4_cq_of(ibv->send_cq), qp, qp->srq);
	if (ibv->recv_cq && ibv->recv_cq != ibv->send_cq)
		mlx4_cq_clean(mlx4_cq_of(ibv->recv_cq), qp, qp->srq);
}

static int enlist(struct mlx4_qp *qp)
{
	struct mlx4_context *context = qp->context;
	uint32_t number = qp->mapped.uverbs.ibv.qp_num;
	struct mlx4_qp *former;
	int error;

	pthread_mutex_lock(&context->mutex);
	/* The number's last owner may still be in ibv_destroy_qp(), awaiting acknowledgements. */
	former = mlx_table_find(&context->qps, number);
	if (former)
		clean_cqs(former);
	error = mlx_table_add(CALL, &context->qps, number, qp);
	pthread_mutex_unlock(&context->mutex);
	return error;
}

static int ask_kernel(struct ibv_context *ibv, struct ibv_qp_init_attr_ex attr,
		      const struct mlx4_plan *plan, const struct mlx4_memory *memory,
		      struct mapped_qp **created)
{
	const struct mlx4_ib_create_qp request = {
		.buf_addr = (uintptr_t)memory->buffer.start,
		.db_addr = plan->receive_slots ? (uintptr_t)memory->record : 0,
		.log_sq_bb_count = (uint8_t)__builtin_ctz(plan->send_slots),
		.log_sq_stride = (uint8_t)__builtin_ctz(plan->send_stride),
	};
	size_t ids = (size_t)plan->send_slots + plan->receive_slots;

	attr.cap = plan->cap;
	return mapped_qp_create(ibv, &attr, plan->opcodes, VB_UDATA_IN(request),
				sizeof(struct mlx4_qp) + ids * sizeof(uint64_t), created);
}

static int create_with_rings(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
			     struct ibv_qp **created)
{
	struct mlx4_context *context = mlx4_context_of(ibv);
	struct mlx4_memory memory;
	struct mlx4_plan plan = { 0 };
	struct mapped_qp *mapped;
	struct mlx4_qp *qp;
	int error = mlx4_plan_qp(ibv, attr, &plan);

	if (error)
		return error;
	error = mlx4_memory_alloc(CALL, context, send_bytes(&plan) + receive_bytes(&plan), &memory);
	if (error)
		return error;
	error = ask_kernel(ibv, *attr, &plan, &memory, &mapped);
	if (error)
		goto free_memory;
	qp = vb_container_of(mapped, struct mlx4_qp, mapped);
	qp->context = context;
	qp->memory = memory;
	qp->srq = attr->srq ? mlx4_srq_of(attr->srq) : NULL;
	lay_out(qp, &plan);
	prepare_requests(qp, attr->sq_sig_all);
	qp->addressed = attr->qp_type == IBV_QPT_UD || attr->qp_type == IBV_QPT_XRC_SEND;
	empty_queues(qp);
	mapped_qp_note_state(&qp->mapped, IBV_QPS_RESET);
	error = enlist(qp);
	if (error)
		goto destroy_qp;
	attr->cap = plan.cap;
	*created = &mapped->uverbs.ibv;
	return 0;

destroy_qp:
	vb_uverbs_destroy_qp(&mapped->uverbs);
	free(qp);
free_memory:
	mlx4_memory_free(context, &memory);
	return error;
}

static struct ibv_qp *start_target(struct ibv_context *ibv, struct mlx4_qp *qp)
{
	qp->context = mlx4_context_of(ibv);
	mapped_qp_note_state(&qp->mapped, IBV_QPS_RESET);
	return &qp->mapped.uverbs.ibv;
}

int mlx4_qp_create(struct ibv_context *ibv, struct ibv_qp_init_attr_ex *attr,
		   struct ibv_qp **created)
{
	struct ibv_qp_init_attr_ex target = *attr;
	struct mapped_qp *mapped;
	int error;

	if (attr->qp_type != IBV_QPT_XRC_RECV)
		return create_with_rings(ibv, attr, created);
	target.comp_mask &= ~IBV_QP_INIT_ATTR_XRCD;
	target.cap = (struct ibv_qp_cap){ 0 };
	error = mapped_qp_create(ibv, &target, 0, NULL, sizeof(struct mlx4_qp), &mapped);
	if (error)
		return error;
	attr->cap = target.cap;
	*created = start_target(ibv, mlx4_qp_of(&mapped->uverbs.ibv));
	return 0;
}

int mlx4_qp_open(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **opened)
{
	struct mlx4_qp *qp;
	int error = mapped_allocate("ibv_open_qp", sizeof(*qp), (void **)&qp);

	error = error ?: vb_uverbs_open_qp(xrcd, qp_num, &qp->mapped.uverbs);
	if (error) {
		free(qp);
		return error;
	}
	*opened = start_target(xrcd->context, qp);
	return 0;
}

int mlx4_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv);
	struct mlx4_port port = { 0 };
	int error = 0;

	if (mask & IBV_QP_PORT)
		error = mlx4_find_port("ibv_modify_qp", qp->context, attr->port_num, &port);
	error = error ?: vb_uverbs_modify_qp(&qp->mapped.uverbs, attr, mask, NULL);
	if (error)
		return error;
	if (mask & IBV_QP_PORT)
		qp->on_ethernet = port.ethernet;
	if (!(mask & IBV_QP_STATE))
		return 0;
	mapped_qp_note_state(&qp->mapped, attr->qp_state);
	if (attr->qp_state == IBV_QPS_RESET && qp->memory.record) {
		clean_cqs(qp);
		empty_queues(qp);
	}
	return 0;
}

int mlx4_qp_destroy(struct ibv_qp *ibv)
{
	struct mlx4_qp *qp = mlx4_qp_of(ibv);
	struct mlx4_context *context = qp->context;
	int error = mlx_destroy_qp(&qp->mapped);

	if (error)
		return error;
	if (qp->memory.record) {
		clean_cqs(qp);
		mlx4_unlist(context, &context->qps, ibv->qp_num, qp);
	}
	mlx4_memory_free(context, &qp->memory);
	free(qp);
	return 0;
}
