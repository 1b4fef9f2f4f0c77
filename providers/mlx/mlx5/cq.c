/* The life of a CQ, and arming it. */
#include <inttypes.h>
#include <stdlib.h>

#include "providers/mlx/mlx5/mlx5.h"

#define OFFERED_FIELDS                                                                             \
	(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |                             \
	 IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

/* Counters have 24 bits. The kernel knows the device's own limit, which is lower. */
#define MOST_ENTRIES (1U << 23)

static int make_ring(const char *call, struct mlx5_context *context, uint32_t entries,
		     uint32_t stride, struct mlx5_buffer *buffer, struct mapped_ring *ring)
{
	/* One slot is for the completion that marks a resize. */
	uint32_t count = mlx_power_of_two(entries + 1);
	int error;

	if (entries >= MOST_ENTRIES)
		return vb_fail(EINVAL, "%s: cqe is %u, above the device's max_cqe", call, entries);
	error = mlx5_buffer_alloc(call, context, (size_t)count * stride, buffer);
	if (error)
		return error;
	ring->mask = count - 1;
	ring->stride = stride;
	ring->slots = (char *)buffer->memory.start + stride - sizeof(struct mlx5_cqe);
	for (uint32_t i = 0; i < count; i++)
		mlx5_cq_slot(ring, i)->kind_owner = MLX5_CQE_UNUSED << MLX5_CQE_KIND_SHIFT;
	return 0;
}

static void free_cq(struct mlx5_context *context, struct mlx5_cq *cq)
{
	mlx5_record_free(context, &cq->record_buffer, cq->record);
	mlx5_buffer_free(&cq->buffer);
	free(cq);
}

static int create_in_kernel(struct mlx5_context *context, const struct ibv_cq_init_attr_ex *attr,
			    struct mlx5_cq *cq)
{
	const struct mlx5_ib_create_cq request = {
		.buf_addr = (uintptr_t)cq->buffer.memory.start,
		.db_addr = (uintptr_t)cq->record,
		.cqe_size = cq->base.ring.stride,
		.flags = (mlx5_chooses_uars(context) ? MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX : 0) |
			 (mlx5_options()->pad_cqes ? MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD : 0),
		.uar_page_index = context->doorbells[0].uar,
	};
	struct mlx5_ib_create_cq_resp response = { 0 };
	int error = vb_uverbs_create_cq(&context->uverbs.base.verbs.context, attr, &cq->base.uverbs,
					VB_UDATA(request, response));

	cq->number = response.cqn;
	return error;
}

static int prepare_fields(struct ibv_context *context, uint64_t wc_flags)
{
	struct mlx5_ib_clock_info clock;

	if (wc_flags & ~(uint64_t)OFFERED_FIELDS)
		return vb_fail(EOPNOTSUPP,
			       "ibv_create_cq_ex: wc_flags has 0x%" PRIx64
			       "; %s has IBV_WC_STANDARD_FLAGS and timestamps",
			       wc_flags & ~(uint64_t)OFFERED_FIELDS, context->device->name);
	if (wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
		return mlx5_clock_read("ibv_create_cq_ex", mlx5_context_of(context), &clock);
	return 0;
}

int mlx5_cq_create(struct ibv_context *ibv, const struct ibv_cq_init_attr_ex *attr, bool extended,
		   struct ibv_cq **created)
{
	const char *call = "ibv_create_cq";
	struct mlx5_context *context = mlx5_context_of(ibv);
	uint32_t stride = mlx5_options()->cqe_size ?: context->cqe_size;
	struct mlx5_cq *cq;
	int error = prepare_fields(ibv, attr->wc_flags);

	if (!error && mlx5_options()->pad_cqes && stride != 128)
		error = vb_fail(EINVAL, "mlx5dv_create_cq: padding needs a cqe_size of 128");
	error = error ?: mapped_allocate(call, sizeof(*cq), (void **)&cq);
	if (error)
		return error;
	error = make_ring(call, context, attr->cqe, stride, &cq->buffer, &cq->base.ring);
	error = error ?: mlx5_record_alloc(call, context, &cq->record_buffer, &cq->record);
	if (!error)
		cq->record->cq.arm = htobe32(MLX5_NEVER_ARMED);
	error = error ?: create_in_kernel(context, attr, cq);
	if (error) {
		free_cq(context, cq);
		return error;
	}
	cq->locked = context->locked && !(attr->flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED);
	cq->order = __builtin_popcount(cq->base.ring.mask);
	cq->qps = &context->qps;
	cq->key_offset = context->limits.cqe_version ? offsetof(struct mlx5_cqe, srq_num)
						     : offsetof(struct mlx5_cqe, opcode_qp_num);
	cq->parent_domain = attr->parent_domain;
	mlx5_pd_count(cq->parent_domain, 1);
	if (extended)
		mlx5_offer_cursor(cq, attr->wc_flags);
	*created = &cq->base.uverbs.ibv;
	return 0;
}

int mlx5_cq_destroy(struct ibv_cq *ibv)
{
	struct mlx5_cq *cq = mlx5_cq_of(ibv);
	int error = vb_uverbs_destroy_cq(&cq->base.uverbs);

	if (error)
		return error;
	mlx5_pd_count(cq->parent_domain, -1);
	free_cq(mlx5_context_of(ibv->context), cq);
	return 0;
}

static uint32_t count_waiting(const struct mlx5_cq *cq)
{
	uint32_t count = 0;

	while (count <= cq->base.ring.mask &&
	       mlx5_cq_has(cq, cq->consumed + count,
			   mlx5_cq_slot(&cq->base.ring, cq->consumed + count)))
		count++;
	return count;
}

static void move_entry(const struct mapped_ring *ring, uint32_t counter,
		       const struct mlx5_cqe *from)
{
	struct mlx5_cqe *to = mlx5_cq_slot(ring, counter);
	size_t before = ring->stride - sizeof(*to);

	memcpy((char *)to - before, (const char *)from - before, ring->stride);
	to->kind_owner = (from->kind_owner & ~MLX5_CQE_OWNER) | mlx5_cq_owner(ring, counter);
}

static void skip_entries(struct mlx5_cq *cq, uint32_t count)
{
	__atomic_store_n(&cq->consumed, cq->consumed + count, __ATOMIC_RELAXED);
	/* Entries have moved before their slots are free. As in __mlx5_ib_cq_clean(). */
	vb_dma_publish();
	mlx5_cq_release(cq);
}

static bool used_a_receive(const struct mlx5_cqe *cqe)
{
	uint8_t kind = cqe->kind_owner >> MLX5_CQE_KIND_SHIFT;

	return kind == MLX5_CQE_RECEIVE_FAILED ||
	       (kind >= MLX5_CQE_WRITE_IMM && kind <= MLX5_CQE_RECEIVED_INV);
}

struct mlx5_srq *mlx5_cq_find_xrc(const struct mlx5_cq *cq, const struct mlx5_cqe *cqe)
{
	struct mlx5_srq *srq = used_a_receive(cqe) ? cq->srqs : NULL;

	while (srq && srq->key != (be32toh(cqe->srq_num) & MLX5_24_BITS))
		srq = srq->next;
	return srq;
}

/* The adapter may be adding entries at the far end, so the others close ranks towards it. */
void mlx5_cq_purge(struct mlx5_cq *cq, const struct mlx5_qp *qp, struct mlx5_srq *srq)
{
	uint32_t dropped = 0;

	for (uint32_t i = cq->exposed ? 0 : count_waiting(cq); i--;) {
		const struct mlx5_cqe *cqe = mlx5_cq_slot(&cq->base.ring, cq->consumed + i);
		uint32_t key = mlx5_cq_key(cq, cqe);

		if (qp ? key == qp->key
		       : !mlx_table_find(cq->qps, key) && mlx5_cq_find_xrc(cq, cqe) == srq) {
			if (srq && used_a_receive(cqe))
				mlx5_srq_recycle(srq,
						 be16toh(cqe->counter) & srq->base.queue.ring.mask);
			dropped++;
		} else if (dropped) {
			move_entry(&cq->base.ring, cq->consumed + i + dropped, cqe);
		}
	}
	if (dropped)
		skip_entries(cq, dropped);
}

/*
 * The adapter ends the old ring with a mark, and goes on in the new one from the next counter. What
 * is waiting therefore moves up by one, over the mark.
 */
static void move_to_ring(struct mlx5_cq *cq, const struct mapped_ring *fresh)
{
	struct mapped_ring *ring = &cq->base.ring;

	for (uint32_t i = 0, count = count_waiting(cq); i < count; i++) {
		const struct mlx5_cqe *cqe = mlx5_cq_slot(ring, cq->consumed + i);

		if (cqe->kind_owner >> MLX5_CQE_KIND_SHIFT == MLX5_CQE_RESIZED)
			break;
		move_entry(fresh, cq->consumed + i + 1, cqe);
	}
	ring->mask = fresh->mask;
	ring->slots = fresh->slots;
	cq->order = __builtin_popcount(ring->mask);
	skip_entries(cq, 1);
}

/* Leaves in `buffer` the memory that is no longer needed. */
static int resize_locked(struct mlx5_cq *cq, int entries, const struct mapped_ring *fresh,
			 struct mlx5_buffer *buffer)
{
	const struct mlx5_ib_resize_cq request = { .buf_addr = (uintptr_t)buffer->memory.start,
						   .cqe_size = fresh->stride };
	struct mlx5_buffer old = cq->buffer;
	uint32_t waiting = count_waiting(cq);
	int error;

	if (waiting > (uint32_t)entries)
		return vb_fail(EINVAL, "ibv_resize_cq(CQ 0x%x): cqe is %d, but %u completions wait",
			       cq->base.uverbs.ibv.handle, entries, waiting);
	if (fresh->mask == cq->base.ring.mask)
		return 0;
	error = vb_uverbs_resize_cq(&cq->base.uverbs, entries, VB_UDATA_IN(request));
	if (error)
		return error;
	move_to_ring(cq, fresh);
	cq->buffer = *buffer;
	*buffer = old;
	return 0;
}

int mlx5_cq_resize(struct ibv_cq *ibv, int entries)
{
	struct mlx5_cq *cq = mlx5_cq_of(ibv);
	struct mlx5_buffer buffer;
	struct mapped_ring fresh;
	int error = make_ring("ibv_resize_cq", mlx5_context_of(ibv->context), entries,
			      cq->base.ring.stride, &buffer, &fresh);

	if (error)
		return error;
	mlx5_lock(&cq->base.ring.lock, cq->locked);
	error = resize_locked(cq, entries, &fresh, &buffer);
	vb_spin_unlock(&cq->base.ring.lock);
	mlx5_buffer_free(&buffer);
	return error;
}

/* The sequence number tells a new request from a repeat of one whose event is still unread. */
int mlx5_cq_arm(struct ibv_cq *ibv, int solicited_only)
{
	struct mlx5_cq *cq = mlx5_cq_of(ibv);
	struct mlx5_context *context = mlx5_context_of(ibv->context);
	struct mlx5_doorbell *doorbell = context->doorbells;
	uint32_t command = (cq->base.uverbs.completion_events & 3) << MLX5_ARM_SEQUENCE_SHIFT |
			   (solicited_only ? MLX5_ARM_SOLICITED : 0) |
			   (__atomic_load_n(&cq->consumed, __ATOMIC_RELAXED) & MLX5_24_BITS);

	__atomic_store_n(&cq->record->cq.arm, htobe32(command), __ATOMIC_RELAXED);
	/* The record, then the register. As the wmb() in the kernel's mlx5_cq_arm(). */
	vb_mmio_begin();
	mlx5_lock(&doorbell->lock, doorbell->locked);
	vb_mmio_write64((char *)context->arm_page + MLX5_UAR_ARM,
			htobe64((uint64_t)command << 32 | cq->number));
	/* The kernel's own page is uncached, but uar_mmap() may make ours write-combining. */
	vb_mmio_flush();
	if (doorbell->locked)
		vb_spin_unlock(&doorbell->lock);
	return 0;
}
