/* The life of a CQ: creating, arming, resizing and cleaning it. */
#include <rdma/mlx4-abi.h>

#include "common/mmio.h"
#include "providers/mlx/mlx4/mlx4.h"

#define TIMESTAMP IBV_WC_EX_WITH_COMPLETION_TIMESTAMP
#define UNDER_TIMESTAMP (IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL)

/* One slot is kept for the entry that ends a resize. */
static uint32_t slots_for(uint32_t entries)
{
	return mlx_power_of_two(entries + 1);
}

/* Writes an entry with the owner bit that makes it the one of that count. */
static void put_entry(const struct mapped_ring *ring, uint32_t counter, struct mlx4_cqe cqe)
{
	cqe.kind &= MLX4_CQE_OWNER - 1;
	if (counter & (ring->mask + 1))
		cqe.kind |= MLX4_CQE_OWNER;
	*(struct mlx4_cqe *)mlx4_slot(ring, counter) = cqe;
}

/* A ring that is empty from the count `first` on. */
static struct mapped_ring lay_out(const struct mlx_buffer *buffer, uint32_t slots, uint32_t stride,
				  uint32_t first)
{
	struct mapped_ring ring = { .mask = slots - 1, .stride = stride, .slots = buffer->start };

	/* A slot of 64 bytes has its entry in the second half; wider ones have it at the start. */
	if (stride == 2 * sizeof(struct mlx4_cqe))
		ring.slots += sizeof(struct mlx4_cqe);
	for (uint32_t i = 0; i < slots; i++)
		put_entry(&ring, first + i - slots, (struct mlx4_cqe){ 0 });
	return ring;
}

int mlx4_cq_create(struct ibv_context *ibv, const struct ibv_cq_init_attr_ex *attr, bool extended,
		   struct ibv_cq **created)
{
	const char *call = "ibv_create_cq";
	struct mlx4_context *context = mlx4_context_of(ibv);
	uint32_t slots = slots_for(attr->cqe);
	struct mlx4_ib_create_cq_resp response = { 0 };
	struct mlx4_ib_create_cq request;
	struct mlx4_memory memory;
	struct mapped_ring ring;
	struct mapped_cq *mapped;
	struct mlx4_cq *cq;
	int error = mlx4_check_limit(call, "cqe", attr->cqe, "max_cqe", context->limits.max_cqe);

	if (attr->flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)
		return vb_fail(EOPNOTSUPP,
			       "ibv_create_cq_ex: %s has no IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN",
			       ibv->device->name);
	if ((attr->wc_flags & TIMESTAMP) && (attr->wc_flags & UNDER_TIMESTAMP))
		return vb_fail(EOPNOTSUPP,
			       "ibv_create_cq_ex: a completion of %s has a timestamp in place of "
			       "the SLID and the SL; wc_flags asks for both",
			       ibv->device->name);
	if (!error)
		error = mlx4_memory_alloc(call, context, (size_t)slots * context->cqe_size,
					  &memory);
	if (error)
		return error;
	ring = lay_out(&memory.buffer, slots, context->cqe_size, 0);
	request = (struct mlx4_ib_create_cq){ .buf_addr = (uintptr_t)memory.buffer.start,
					      .db_addr = (uintptr_t)memory.record };
	error = mapped_cq_create_offering(TIMESTAMP, ibv, attr, VB_UDATA(request, response),
					  sizeof(*cq), &mapped);
	if (error) {
		mlx4_memory_free(context, &memory);
		return error;
	}
	cq = vb_container_of(mapped, struct mlx4_cq, mapped);
	mapped_ring_replace(&mapped->ring, &ring);
	cq->number = response.cqn;
	cq->context = context;
	cq->memory = memory;
	if (extended)
		mlx4_cq_offer_cursor(cq);
	*created = &mapped->uverbs.ibv;
	return 0;
}

int mlx4_cq_destroy(struct ibv_cq *ibv)
{
	struct mlx4_context *context = mlx4_cq_of(ibv)->context;
	struct mlx4_memory memory = mlx4_cq_of(ibv)->memory;
	int error = mapped_cq_destroy(ibv);

	if (!error)
		mlx4_memory_free(context, &memory);
	return error;
}

/* Returns the record's top byte: the turn and the kind of request. */
static uint32_t record_arming(struct mlx4_cq *cq, bool solicited_only, uint32_t consumed)
{
	volatile __be32 *record = &cq->memory.record[MLX4_RECORD_ARMED];
	/* The adapter tells a repeated request from a new one by this count, which starts at 1. */
	uint32_t turn = (cq->mapped.uverbs.completion_events + 1) % 4 << 28;
	uint32_t command = turn | MLX4_ARM_ANY;

	/* IBA 11.4.2.2: a pending request for any completion outranks one for solicited ones. */
	if (solicited_only && (be32toh(*record) & ~MLX4_24_BITS) != command)
		command = turn | MLX4_ARM_SOLICITED;
	*record = htobe32(command | consumed);
	return command;
}

int mlx4_cq_arm(struct ibv_cq *ibv, int solicited_only)
{
	struct mlx4_cq *cq = mlx4_cq_of(ibv);
	struct mlx4_context *context = cq->context;
	uint32_t consumed, command;

	/* Not the CQ's own lock, under which a cursor's owner may arm. */
	vb_spin_lock(&context->registers.lock);
	consumed = atomic_load_explicit(&cq->consumed, memory_order_relaxed) & MLX4_24_BITS;
	command = record_arming(cq, solicited_only, consumed);
	/* The wmb() of mlx4_cq_arm(): the record is there when the doorbell rings. */
	vb_mmio_begin();
	vb_mmio_write64(context->uar + MLX4_UAR_ARM,
			htobe64((uint64_t)(command | cq->number) << 32 | consumed));
	/* Unlocking orders only memory, and the next request must not overtake this one. */
	vb_mmio_flush();
	vb_spin_unlock(&context->registers.lock);
	return 0;
}

/* How many entries await a poll. They may be read afterwards. */
static uint32_t count_waiting(const struct mlx4_cq *cq)
{
	const struct mapped_ring *ring = &cq->mapped.ring;
	uint32_t count = 0;

	while (count <= ring->mask && mlx4_cqe_at(ring, cq->consumed + count))
		count++;
	/* The rmb() of mlx4_ib_poll_one(): the owner bits, then the entries. */
	vb_dma_consume();
	return count;
}

static void skip(struct mlx4_cq *cq, uint32_t count)
{
	cq->consumed += count;
	/* The wmb() of __mlx4_ib_cq_clean(), and its like for loads: we are done with the slots. */
	vb_dma_consume();
	vb_dma_publish();
	*(volatile __be32 *)&cq->memory.record[MLX4_RECORD_CONSUMED] =
		htobe32(cq->consumed & MLX4_24_BITS);
}

static bool belongs_to(struct mlx4_context *context, const struct mlx4_cqe *cqe,
		       const struct mlx4_qp *qp, const struct mlx4_srq *srq)
{
	if (qp)
		return mlx_table_find(&context->qps, be32toh(cqe->qp_num)) == qp;
	return mlx4_xrc_srq_of(context, cqe) == srq;
}

void mlx4_cq_clean(struct mlx4_cq *cq, const struct mlx4_qp *qp, struct mlx4_srq *srq)
{
	struct mapped_ring *ring = &cq->mapped.ring;
	uint32_t dropped = 0;

	vb_spin_lock(&ring->lock);
	/* The adapter may go on writing at the new end, so older entries move up to close gaps. */
	for (uint32_t left = count_waiting(cq); left; left--) {
		uint32_t counter = cq->consumed + left - 1;
		const struct mlx4_cqe *cqe = mlx4_slot(ring, counter);

		if (belongs_to(cq->context, cqe, qp, srq)) {
			if (srq && !(cqe->kind & MLX4_CQE_OF_SEND))
				mlx4_srq_complete(srq, cqe);
			dropped++;
		} else if (dropped) {
			put_entry(ring, counter + dropped, *cqe);
		}
	}
	if (dropped)
		skip(cq, dropped);
	vb_spin_unlock(&ring->lock);
}

/* The adapter ends the old ring with a mark, which takes a count: what precedes it moves up one. */
static void move_entries(struct mlx4_cq *cq, const struct mapped_ring *fresh)
{
	uint32_t waiting = count_waiting(cq);

	for (uint32_t i = 0; i < waiting; i++) {
		const struct mlx4_cqe *cqe = mlx4_slot(&cq->mapped.ring, cq->consumed + i);

		if ((cqe->kind & MLX4_CQE_OPCODE) == MLX4_CQE_RESIZED)
			break;
		put_entry(fresh, cq->consumed + i + 1, *cqe);
	}
	skip(cq, 1);
}

/* Leaves in `buffer` whichever of the two is not in use. */
static int switch_buffers(struct mlx4_cq *cq, int entries, struct mlx_buffer *buffer)
{
	struct mapped_ring *ring = &cq->mapped.ring;
	const struct mlx4_ib_resize_cq request = { .buf_addr = (uintptr_t)buffer->start };
	uint32_t slots = slots_for((uint32_t)entries), waiting = count_waiting(cq);
	struct mlx_buffer old = cq->memory.buffer;
	struct mapped_ring fresh;
	int error;

	if (waiting > (uint32_t)entries)
		return vb_fail(EINVAL,
			       "ibv_resize_cq(CQ %u): cqe is %d, and it holds %u completions",
			       cq->mapped.uverbs.ibv.handle, entries, waiting);
	/* The kernel would succeed, and keep the old buffer. */
	if (slots == ring->mask + 1)
		return 0;
	fresh = lay_out(buffer, slots, ring->stride, cq->consumed + 1);
	error = vb_uverbs_resize_cq(&cq->mapped.uverbs, entries, VB_UDATA_IN(request));
	if (error)
		return error;
	move_entries(cq, &fresh);
	mapped_ring_replace(ring, &fresh);
	cq->memory.buffer = *buffer;
	*buffer = old;
	return 0;
}

int mlx4_cq_resize(struct ibv_cq *ibv, int entries)
{
	const char *call = "ibv_resize_cq";
	struct mlx4_cq *cq = mlx4_cq_of(ibv);
	size_t size = (size_t)slots_for((uint32_t)entries) * cq->context->cqe_size;
	struct mlx_buffer buffer;
	int error = mlx4_check_limit(call, "cqe", (uint32_t)entries, "max_cqe",
				     cq->context->limits.max_cqe);

	error = error ?: mlx_buffer_alloc(call, size, &buffer);
	if (error)
		return error;
	vb_spin_lock(&cq->mapped.ring.lock);
	error = switch_buffers(cq, entries, &buffer);
	vb_spin_unlock(&cq->mapped.ring.lock);
	mlx_buffer_free(&buffer);
	return error;
}
