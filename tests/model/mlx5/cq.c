/* A completion ring: its driver data after hw/mlx5/cq.c, its counters, arming and resizing. */
#include "adapter.h"

#define RING_ALIGNMENT 4096
/*
 * A first arming is all zeros, like a new record. The model has to tell them apart when another
 * CQ's doorbell has replaced this one's, so it starts the record with a value that no arming has,
 * unless the provider has done so.
 */
#define NEVER_ARMED UINT32_MAX

/* How far one 24-bit counter is ahead of another: negative if it is behind. */
static int32_t lead(uint32_t counter, uint32_t other)
{
	return (int32_t)((counter - other) << 8) >> 8;
}

static int check_ring(const struct cq *cq, uint64_t address, uint32_t entries, uint32_t stride)
{
	if (entries >= MAX_CQ || (stride != 64 && stride != 128))
		return EINVAL;
	return check_memory(cq->context, address, power_of_two_from(entries + 1) * stride,
			    RING_ALIGNMENT);
}

static void use_ring(struct adapter_cq *own, uint64_t address, uint32_t entries, uint32_t stride)
{
	own->ring = address;
	own->count = power_of_two_from(entries + 1);
	own->stride = stride;
	own->cq->entries = own->count - 1;
}

static struct uar *choose_uar(const struct cq *cq, const struct mlx5_ib_create_cq *request)
{
	const struct adapter_context *context = cq->context->own;

	if (!(request->flags & MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX))
		return context->pages[0];
	return adapter_is("static-uars") ? NULL : uar_find(cq->context, request->uar_page_index);
}

int mlx5_create_cq(struct cq *cq, struct udata *udata)
{
	uint32_t never_armed;
	struct mlx5_ib_create_cq request;
	struct adapter_cq *own;
	struct uar *uar;
	int error;

	udata_take(udata, &request, sizeof(request));
	if (udata->in_size < offsetof(struct mlx5_ib_create_cq, flags) || request.reserved0 ||
	    request.reserved1 || request.flags >= 2 * MLX5_IB_CREATE_CQ_FLAGS_REAL_TIME_TS)
		return EINVAL;
	if (request.cqe_comp_en || request.flags & ~MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX)
		return EOPNOTSUPP;
	error = check_ring(cq, request.buf_addr, cq->entries, request.cqe_size);
	if (!error)
		error = check_memory(cq->context, request.db_addr, 8, 8);
	if (error)
		return error;
	uar = choose_uar(cq, &request);
	if (!uar)
		return EINVAL;
	if (!memory_read_be32(cq->context, request.db_addr + RECORD_ARM, &never_armed))
		return EFAULT;
	if (!never_armed &&
	    !memory_write(cq->context, request.db_addr + RECORD_ARM, &(uint32_t){ NEVER_ARMED }, 4))
		return EFAULT;

	cq->own = own = allocate(sizeof(*own));
	own->cq = cq;
	own->uar = uar;
	own->record = request.db_addr;
	own->never_armed = never_armed ?: NEVER_ARMED;
	use_ring(own, request.buf_addr, cq->entries, request.cqe_size);
	vb_list_append(&uar->cqs, &own->node);
	udata_give(udata, &cq->number, sizeof(cq->number));
	return 0;
}

void mlx5_destroy_cq(struct cq *cq)
{
	struct adapter_cq *own = cq->own;

	vb_list_remove(&own->node);
	free(own);
}

static uint32_t unconsumed(struct adapter_cq *own)
{
	uint32_t record;

	if (!memory_read_be32(own->cq->context, own->record + RECORD_CONSUMED, &record))
		return 0;
	if (lead(record, own->produced) > 0 || lead(record, own->consumed) < 0)
		malformed("mlx5: CQ %#x: the consumer went from %#x to %#x, with %#x produced",
			  own->cq->number, own->consumed, record, own->produced);
	own->consumed = record;
	return lead(own->produced, record);
}

bool cq_has_room(struct adapter_cq *own)
{
	return own->cq->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN || unconsumed(own) < own->count;
}

static void fire(struct adapter_cq *own)
{
	own->arming = UNARMED;
	own->events++;
	cq_notify(own->cq);
}

static void write_entry(struct adapter_cq *own, struct wide_cqe *entry)
{
	entry->cqe.kind |= !!(own->produced & own->count);
	memory_write(own->cq->context, own->ring + own->produced % own->count * own->stride,
		     (uint8_t *)(entry + 1) - own->stride, own->stride);
	own->produced++;
}

void cq_push(struct adapter_cq *own, struct wide_cqe *entry, bool solicited)
{
	write_entry(own, entry);
	if (solicited)
		own->solicited = own->produced;
	if (own->arming == ARMED || (own->arming == ARMED_SOLICITED && solicited))
		fire(own);
}

/* The old ring ends with a marker. The program moves what comes before it up by one place. */
int mlx5_resize_cq(struct cq *cq, uint32_t entries, struct udata *udata)
{
	struct wide_cqe marker = { .cqe.kind = CQE_RESIZE << 4 };
	struct adapter_cq *own = cq->own;
	struct mlx5_ib_resize_cq request;
	int error;

	if (!entries || entries >= MAX_CQ)
		return EINVAL;
	if (power_of_two_from(entries + 1) == own->count)
		return 0;
	udata_take(udata, &request, sizeof(request));
	if (request.reserved0 || request.reserved1)
		return EINVAL;
	error = check_ring(cq, request.buf_addr, entries, request.cqe_size);
	if (error)
		return error;
	if (!cq_has_room(own) || unconsumed(own) >= power_of_two_from(entries + 1))
		return EINVAL;
	write_entry(own, &marker);
	use_ring(own, request.buf_addr, entries, request.cqe_size);
	return 0;
}

/* By how many events an arming's sequence number is behind. */
static uint32_t age(const struct adapter_cq *own, uint32_t command)
{
	return (own->events - (command >> ARM_SEQUENCE_SHIFT)) & 3;
}

static void check_arming(const struct adapter_cq *own, uint32_t command)
{
	if (command & ~(3u << ARM_SEQUENCE_SHIFT | ARM_SOLICITED | MASK_24) ||
	    age(own, command) > 1 || lead(command, own->produced) > 0)
		malformed("mlx5: CQ %#x is armed with %#x after %u events and %#x completions",
			  own->cq->number, command, own->events, own->produced);
}

/* An arming covers all that follows the counter in it, even what has already been written. */
static void arm(struct adapter_cq *own, uint32_t command)
{
	bool solicited_only = command & ARM_SOLICITED;

	/* It repeats one that has fired: the program has not yet read that event. */
	if (age(own, command))
		return;
	if (own->arming != ARMED)
		own->arming = solicited_only ? ARMED_SOLICITED : ARMED;
	if (lead(solicited_only ? own->solicited : own->produced, command) > 0)
		fire(own);
}

/* The doorbell may have replaced any other CQ's, and its own record may already be newer. */
void cq_hear_doorbell(struct uar *uar, uint32_t command, uint32_t number)
{
	struct adapter_cq *own;
	bool found = false;
	uint32_t record;

	vb_list_for_each(own, &uar->cqs, node) {
		bool named = own->cq->number == number;

		if (!memory_read_be32(uar->context, own->record + RECORD_ARM, &record))
			return;
		if (named) {
			found = true;
			check_arming(own, command);
			if (record == own->never_armed || age(own, record) > age(own, command) ||
			    lead(record, command) < 0)
				malformed("mlx5: CQ %#x: doorbell %#x is ahead of its record, %#x",
					  number, command, record);
		}
		if (record == own->never_armed)
			continue;
		own->never_armed = NEVER_ARMED;
		check_arming(own, record);
		if (named)
			arm(own, command);
		arm(own, record);
	}
	if (!found)
		malformed("mlx5: a doorbell arms CQ %#x, which is not on its UAR", number);
}
