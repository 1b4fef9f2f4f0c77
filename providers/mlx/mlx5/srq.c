/* The life of an SRQ. */
#include <stdlib.h>

#include "providers/mlx/mlx5/mlx5.h"

#define CREATE "ibv_create_srq"

static int check(const struct mlx5_context *context, const struct ibv_srq_init_attr_ex *attr)
{
	/* A link has 16 bits. */
	uint32_t max_wr = vb_min(context->limits.max_srq_recv_wr, UINT16_MAX + 1U) - 1;
	uint32_t max_sge = context->limits.max_rq_desc_sz / MLX5_UNIT - 1;

	if (attr->srq_type == IBV_SRQT_TM)
		return vb_fail(EOPNOTSUPP, CREATE ": the mlx5 provider has no tag matching");
	if (!attr->attr.max_wr || attr->attr.max_wr > max_wr)
		return vb_fail(EINVAL, CREATE ": max_wr is %u; it must be 1 to %u",
			       attr->attr.max_wr, max_wr);
	if (attr->attr.max_sge > max_sge)
		return vb_fail(EINVAL, CREATE ": max_sge is %u; it must be at most %u",
			       attr->attr.max_sge, max_sge);
	return 0;
}

/* The kernel works out the same shape from the same two numbers. */
static int make_ring(struct mlx5_context *context, struct mlx5_srq *srq,
		     const struct ibv_srq_attr *attr)
{
	struct mapped_receive_queue *queue = &srq->base.queue;
	uint32_t count = mlx_power_of_two(attr->max_wr + 1);
	uint32_t units = mlx_power_of_two((attr->max_sge ?: 1) + 1);
	int error =
		mlx5_buffer_alloc(CREATE, context, (size_t)count * units * MLX5_UNIT, &srq->buffer);

	error = error ?: mapped_allocate(CREATE, count * sizeof(*srq->ids), (void **)&srq->ids);
	if (error)
		return error;
	queue->ring.slots = srq->buffer.memory.start;
	queue->ring.stride = units * MLX5_UNIT;
	queue->ring.mask = queue->depth = srq->last = count - 1;
	queue->max_sge = units - 1;
	for (uint32_t i = 0; i < count; i++) {
		struct mlx5_srq_entry *entry = mapped_ring_slot(&queue->ring, i);

		entry->next = htobe32((i + 1) % count);
	}
	return 0;
}

static int create_in_kernel(struct ibv_context *context, struct ibv_srq_init_attr_ex attr,
			    struct mlx5_srq *srq)
{
	const struct mlx5_ib_create_srq request = {
		.buf_addr = (uintptr_t)srq->buffer.memory.start,
		.db_addr = (uintptr_t)srq->record,
		.uidx = srq->index,
	};
	struct mlx5_ib_create_srq_resp response = { 0 };
	int error;

	attr.attr.max_wr = srq->base.queue.depth;
	attr.attr.max_sge = srq->base.queue.max_sge;
	error = vb_uverbs_create_srq(context, &attr, &srq->base.uverbs,
				     VB_UDATA(request, response));
	srq->number = response.srqn;
	return error;
}

static void free_srq(struct mlx5_context *context, struct mlx5_srq *srq)
{
	mlx5_index_free(context, srq->index);
	mlx5_record_free(context, &srq->record_buffer, srq->record);
	mlx5_buffer_free(&srq->buffer);
	free(srq->ids);
	free(srq);
}

static void join_cq(struct mlx5_srq *srq, struct mlx5_cq *cq)
{
	srq->cq = cq;
	mlx5_lock(&cq->base.ring.lock, cq->locked);
	srq->next = cq->srqs;
	cq->srqs = srq;
	vb_spin_unlock(&cq->base.ring.lock);
}

static void leave_cq(struct mlx5_srq *srq, struct mlx5_cq *cq)
{
	struct mlx5_srq **link = &cq->srqs;

	mlx5_lock(&cq->base.ring.lock, cq->locked);
	mlx5_cq_purge(cq, NULL, srq);
	while (*link != srq)
		link = &(*link)->next;
	*link = srq->next;
	vb_spin_unlock(&cq->base.ring.lock);
}

int mlx5_srq_create(struct ibv_context *ibv, struct ibv_srq_init_attr_ex *attr,
		    struct ibv_srq **created)
{
	struct mlx5_context *context = mlx5_context_of(ibv);
	struct mlx5_srq *srq;
	int error = check(context, attr) ?: mapped_allocate(CREATE, sizeof(*srq), (void **)&srq);

	if (error)
		return error;
	srq->index = MLX5_NO_USER_INDEX;
	if (attr->srq_type == IBV_SRQT_XRC)
		error = mlx5_index_alloc(CREATE, context, &srq->index);
	error = error ?: make_ring(context, srq, &attr->attr);
	error = error ?: mlx5_record_alloc(CREATE, context, &srq->record_buffer, &srq->record);
	error = error ?: create_in_kernel(ibv, *attr, srq);
	if (error) {
		free_srq(context, srq);
		return error;
	}
	mlx5_pd_count(attr->pd, 1);
	srq->locked = context->locked;
	srq->key = context->limits.cqe_version ? srq->index : srq->number;
	if (attr->srq_type == IBV_SRQT_XRC)
		join_cq(srq, mlx5_cq_of(attr->cq));
	attr->attr.max_wr = srq->base.queue.depth;
	attr->attr.max_sge = srq->base.queue.max_sge;
	*created = &srq->base.uverbs.ibv;
	return 0;
}

/* Not only for XRC: programs that use DC ask for a basic SRQ's. */
int mlx5_srq_number(struct ibv_srq *srq, uint32_t *number)
{
	*number = mlx5_srq_of(srq)->number;
	return 0;
}

int mlx5_srq_destroy(struct ibv_srq *ibv)
{
	struct mlx5_srq *srq = mlx5_srq_of(ibv);
	int error = vb_uverbs_destroy_srq(&srq->base.uverbs);

	if (error)
		return error;
	if (srq->cq)
		leave_cq(srq, srq->cq);
	mlx5_pd_count(ibv->pd, -1);
	free_srq(mlx5_context_of(ibv->context), srq);
	return 0;
}
