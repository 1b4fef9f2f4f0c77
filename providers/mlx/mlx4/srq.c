/* The life of an SRQ, and of its list of free entries. */
#include <rdma/mlx4-abi.h>
#include <stdlib.h>

#include "providers/mlx/mlx4/mlx4.h"

#define CALL "ibv_create_srq"

static int check(struct ibv_context *ibv, const struct ibv_srq_init_attr_ex *attr)
{
	const struct ibv_device_attr *limits = &mlx4_context_of(ibv)->limits;
	int error;

	if (attr->srq_type == IBV_SRQT_TM)
		return vb_fail(EOPNOTSUPP, CALL "_ex: %s has no tag matching", ibv->device->name);
	error = mlx4_check_limit(CALL, "max_wr", attr->attr.max_wr, "max_srq_wr",
				 limits->max_srq_wr);
	if (error)
		return error;
	return mlx4_check_limit(CALL, "max_sge", attr->attr.max_sge, "max_srq_sge",
				limits->max_srq_sge);
}

/* As the kernel reckons it from the same capacities. */
static struct mapped_ring shape(const struct ibv_srq_attr *attr)
{
	uint32_t units = mlx_power_of_two(1 + vb_max(attr->max_sge, 1U));

	return (struct mapped_ring){ .mask = mlx_power_of_two(attr->max_wr + 1) - 1,
				     .stride = units * MLX4_UNIT };
}

static void link_entries(const struct mapped_ring *ring)
{
	for (uint32_t i = 0; i <= ring->mask; i++) {
		struct mlx4_shared_receive *entry = mapped_ring_slot(ring, i);

		entry->next = htobe16((uint16_t)((i + 1) & ring->mask));
		for (uint32_t j = 0; j < ring->stride / MLX4_UNIT - 1; j++)
			entry->list[j].key = htobe32(MLX4_NO_KEY);
	}
}

/* As with a QP, the number's last owner may not have left yet. */
static int enlist(struct mlx4_context *context, struct mlx4_srq *srq)
{
	struct mlx4_srq *former;
	int error;

	pthread_mutex_lock(&context->mutex);
	former = mlx_table_find(&context->xrc_srqs, srq->number);
	if (former)
		mlx4_cq_clean(former->cq, NULL, former);
	error = mlx_table_add(CALL, &context->xrc_srqs, srq->number, srq);
	pthread_mutex_unlock(&context->mutex);
	return error;
}

int mlx4_srq_create(struct ibv_context *ibv, struct ibv_srq_init_attr_ex *attr,
		    struct ibv_srq **created)
{
	struct mlx4_context *context = mlx4_context_of(ibv);
	struct mlx4_ib_create_srq_resp response = { 0 };
	struct mlx4_ib_create_srq request;
	struct mlx4_memory memory;
	struct mapped_srq *mapped;
	struct mapped_ring ring;
	struct mlx4_srq *srq;
	size_t slots;
	int error = check(ibv, attr);

	if (error)
		return error;
	ring = shape(&attr->attr);
	slots = (size_t)ring.mask + 1;
	error = mlx4_memory_alloc(CALL, context, slots * ring.stride, &memory);
	if (error)
		return error;
	ring.slots = memory.buffer.start;
	link_entries(&ring);
	request = (struct mlx4_ib_create_srq){ .buf_addr = (uintptr_t)ring.slots,
					       .db_addr = (uintptr_t)memory.record };
	error = mapped_srq_create(ibv, attr, VB_UDATA(request, response),
				  sizeof(*srq) + slots * sizeof(srq->ids[0]), &mapped);
	if (error) {
		mlx4_memory_free(context, &memory);
		return error;
	}
	srq = vb_container_of(mapped, struct mlx4_srq, mapped);
	mapped_ring_replace(&mapped->queue.ring, &ring);
	srq->last_free = ring.mask;
	srq->memory = memory;
	if (attr->srq_type == IBV_SRQT_XRC) {
		srq->number = response.srqn;
		srq->cq = mlx4_cq_of(attr->cq);
		error = enlist(context, srq);
	}
	if (error) {
		mlx4_srq_destroy(&mapped->uverbs.ibv);
		return error;
	}
	*created = &mapped->uverbs.ibv;
	return 0;
}

int mlx4_srq_destroy(struct ibv_srq *ibv)
{
	struct mlx4_context *context = mlx4_context_of(ibv->context);
	struct mlx4_srq *srq = mlx4_srq_of(ibv);
	int error = vb_uverbs_destroy_srq(&srq->mapped.uverbs);

	if (error)
		return error;
	if (srq->cq) {
		mlx4_cq_clean(srq->cq, NULL, srq);
		mlx4_unlist(context, &context->xrc_srqs, srq->number, srq);
	}
	mlx4_memory_free(context, &srq->memory);
	free(srq);
	return 0;
}

uint64_t mlx4_srq_complete(struct mlx4_srq *srq, const struct mlx4_cqe *cqe)
{
	struct mapped_ring *ring = &srq->mapped.queue.ring;
	uint32_t index = be16toh(cqe->index) & ring->mask;
	struct mlx4_shared_receive *last;
	uint64_t id;

	vb_spin_lock(&ring->lock);
	id = srq->ids[index];
	last = mapped_ring_slot(ring, srq->last_free);
	last->next = htobe16((uint16_t)index);
	srq->last_free = index;
	vb_spin_unlock(&ring->lock);
	return id;
}
