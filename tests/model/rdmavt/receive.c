/* Receive rings, and SRQs: the program moves the head, and the kernel the tail. */
#include <errno.h>
#include <inttypes.h>
#include <rdma/rvt-abi.h>
#include <stdlib.h>
#include <string.h>

#include "tests/model/rdmavt/rdmavt.h"

static size_t slot_size(const struct rvt_receive_ring *ring)
{
	return sizeof(struct rvt_rwqe) + ring->max_sge * sizeof(struct rvt_wqe_sge);
}

static struct rvt_rwqe *slot(const struct rvt_receive_ring *ring, uint32_t index)
{
	char *first = (char *)ring->area->memory + sizeof(struct rvt_rwq);

	return (struct rvt_rwqe *)(first + index % ring->slots * slot_size(ring));
}

void rvt_ring_create(struct rvt_receive_ring *ring, struct context *context, uint32_t max_wr,
		     uint32_t max_sge)
{
	*ring = (struct rvt_receive_ring){ .slots = max_wr + 1, .max_sge = max_sge };
	ring->area =
		rvt_area_create(context, sizeof(struct rvt_rwq) + ring->slots * slot_size(ring));
}

/* Checks both indices, and gives the number of receives posted. */
static uint32_t waiting(struct rvt_receive_ring *ring)
{
	struct rvt_rwq *indices = ring->area->memory;
	uint32_t head = __atomic_load_n(&indices->head.val, __ATOMIC_ACQUIRE);
	uint32_t count = (head + ring->slots - ring->tail) % ring->slots;

	if (indices->tail.val != ring->tail)
		malformed("the program has moved a receive ring's tail from %u to %u", ring->tail,
			  indices->tail.val);
	if (head >= ring->slots)
		malformed("a receive ring's head is %u, and it has %u slots", head, ring->slots);
	if (count < ring->seen)
		malformed("a receive ring held %u and now holds %u: it has overrun", ring->seen,
			  count);
	return ring->seen = count;
}

/* Without addresses, and without the parts of a slot that only the kernel uses. */
static void trace(const struct receive *receive)
{
	uint64_t words[1 + MODEL_MAX_SGE] = { receive->cookie };

	for (uint32_t i = 0; i < receive->count; i++)
		words[1 + i] = (uint64_t)receive->list[i].lkey << 32 | receive->list[i].length;
	trace_descriptor("receive", words, (1 + receive->count) * sizeof(words[0]));
}

bool rvt_ring_take(struct rvt_receive_ring *ring, struct receive *receive)
{
	struct rvt_rwq *indices = ring->area->memory;
	const struct rvt_rwqe *entry = slot(ring, ring->tail);

	if (!waiting(ring))
		return false;
	receive->cookie = entry->wr_id;
	receive->count = entry->num_sge;
	if (receive->count > ring->max_sge)
		malformed("receive 0x%" PRIx64 " has %u SGEs, and its slot has room for %u",
			  receive->cookie, receive->count, ring->max_sge);
	for (uint32_t i = 0; i < receive->count; i++)
		receive->list[i] = (struct ibv_sge){ .addr = entry->sg_list[i].addr,
						     .length = entry->sg_list[i].length,
						     .lkey = entry->sg_list[i].lkey };
	trace(receive);
	ring->tail = (ring->tail + 1) % ring->slots;
	ring->seen--;
	__atomic_store_n(&indices->tail.val, ring->tail, __ATOMIC_RELEASE);
	return true;
}

int rvt_create_srq(struct srq *srq, struct udata *udata)
{
	const struct ibv_srq_attr *attr = &srq->attr;
	struct rvt_receive_ring *ring;

	if (srq->type != IBV_SRQT_BASIC)
		return EOPNOTSUPP;
	if (!attr->max_sge || attr->max_sge > RVT_MAX_SGE || !attr->max_wr ||
	    attr->max_wr > RVT_MAX_SRQ_WR)
		return EINVAL;
	ring = srq->own = allocate(sizeof(*ring));
	rvt_ring_create(ring, srq->pd->context, attr->max_wr, attr->max_sge);
	rvt_area_announce(ring->area, "CREATE_SRQ", udata);
	return 0;
}

/* MODIFY_SRQ has no response, so its driver data is the address at which to answer. */
static void announce_resize(struct srq *srq, const struct rvt_area *area, const struct udata *udata)
{
	uint64_t address;

	if (udata->in_size < sizeof(address))
		malformed("SRQ %u is resized with no address for its new offset", srq->number);
	memcpy(&address, udata->in, sizeof(address));
	if (!memory_write(srq->pd->context, address, &area->offset, sizeof(area->offset)))
		malformed("SRQ %u: its new offset cannot be written at 0x%" PRIx64, srq->number,
			  address);
}

int rvt_resize_srq(struct srq *srq, uint32_t max_wr, struct udata *udata)
{
	struct rvt_receive_ring *ring = srq->own, fresh;
	uint32_t count = waiting(ring);

	if (max_wr > RVT_MAX_SRQ_WR || max_wr < count)
		return EINVAL;
	rvt_ring_create(&fresh, srq->pd->context, max_wr, ring->max_sge);
	for (uint32_t i = 0; i < count; i++)
		memcpy(slot(&fresh, i), slot(ring, ring->tail + i), slot_size(ring));
	((struct rvt_rwq *)fresh.area->memory)->head.val = fresh.seen = count;
	rvt_area_destroy(ring->area);
	*ring = fresh;
	srq->attr.max_wr = max_wr;
	announce_resize(srq, ring->area, udata);
	return 0;
}

void rvt_destroy_srq(struct srq *srq)
{
	struct rvt_receive_ring *ring = srq->own;

	rvt_area_destroy(ring->area);
	free(ring);
}

bool rvt_next_shared_receive(struct srq *srq, struct receive *receive)
{
	return rvt_ring_take(srq->own, receive);
}

uint32_t rvt_shared_receives(struct srq *srq)
{
	return waiting(srq->own);
}
