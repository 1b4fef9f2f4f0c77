/* Completion queues. An entry is the program's once its owner bit is the parity of the lap. */
#include "adapter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../mlx_syndromes.h"

/* What the kernel fills a new ring with. Its top bit keeps the first lap the adapter's. */
#define UNWRITTEN 0xcc

static uint8_t owner_bit(const struct ring *ring, uint32_t index)
{
	return index & ring->count ? CQE_OWNER : 0;
}

/* One entry more than was asked for: a resize needs it. */
static int size_ring(const struct cq *cq, uint32_t entries, struct ring *ring)
{
	const struct mlx4_context *context = cq->context->own;

	if (entries < 1 || entries > MAX_CQES)
		return EINVAL;
	ring->count = 1u << log2_up(entries + 1);
	ring->shift = log2_up(context->cqe_size);
	return 0;
}

/* Makes the lap that begins at `first` the adapter's. */
static int claim_ring(const struct cq *cq, const struct ring *ring, uint32_t first)
{
	size_t stride = 1u << ring->shift;
	int error = mlx4_pin_ring(cq->context, ring->address, ring_size(ring));
	uint8_t *image;

	if (error)
		return error;
	image = memset(allocate(ring_size(ring)), UNWRITTEN, ring_size(ring));
	for (uint32_t i = first; i != first + ring->count; i++)
		image[ring_offset(ring, i) + stride - 1] ^= owner_bit(ring, i);
	if (!memory_write(cq->context, ring->address, image, ring_size(ring)))
		error = EFAULT;
	free(image);
	return error;
}

int mlx4_create_cq(struct cq *cq, struct udata *udata)
{
	struct mlx4_context *context = cq->context->own;
	struct mlx4_ib_create_cq command;
	struct mlx4_cq *own;
	struct ring ring;
	int error;

	if (cq->flags & ~(uint32_t)IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return EINVAL;
	error = size_ring(cq, cq->entries, &ring);
	if (!error)
		error = mlx4_command(udata, &command, sizeof(command));
	if (error)
		return error;
	ring.address = command.buf_addr;
	error = claim_ring(cq, &ring, 0);
	if (!error)
		error = mlx4_pin_record(cq->context, command.db_addr, 2 * sizeof(__be32));
	if (!error)
		error = mlx4_respond(udata, &cq->number, sizeof(cq->number));
	if (error)
		return error;

	own = allocate(sizeof(*own));
	own->cq = cq;
	own->ring = ring;
	own->record = command.db_addr;
	vb_list_append(&context->cqs, &own->node);
	cq->own = own;
	cq->entries = ring.count - 1;
	return 0;
}

void mlx4_destroy_cq(struct cq *cq)
{
	struct mlx4_cq *own = cq->own;

	vb_list_remove(&own->node);
	free(own);
}

/* How many entries follow an index that the program says it has reached. */
static uint32_t entries_after(const struct mlx4_cq *own, uint32_t index)
{
	uint32_t count = (own->produced - index) & CQ_INDEX;

	if (count > CQ_INDEX / 2)
		malformed("mlx4: CQ %#x is said to be read up to %u, but has had %u entries",
			  own->cq->number, index & CQ_INDEX, own->produced);
	return count;
}

static uint32_t unread(const struct mlx4_cq *own)
{
	uint32_t consumed;

	if (!memory_read_be32(own->cq->context, own->record, &consumed))
		return 0;
	return entries_after(own, consumed);
}

static void produce(struct mlx4_cq *own, struct cqe *cqe)
{
	uint64_t end = ring_slot(&own->ring, own->produced) + (1u << own->ring.shift);

	cqe->owner_opcode |= owner_bit(&own->ring, own->produced++);
	memory_write(own->cq->context, end - sizeof(*cqe), cqe, sizeof(*cqe));
}

/* The old ring ends with a marker. The program moves what precedes that up one, into the new. */
int mlx4_resize_cq(struct cq *cq, uint32_t entries, struct udata *udata)
{
	struct cqe marker = { .owner_opcode = CQE_SEND | CQE_RESIZE };
	struct mlx4_ib_resize_cq command;
	struct mlx4_cq *own = cq->own;
	struct ring ring;
	int error = size_ring(cq, entries, &ring);

	if (error || ring.count == own->ring.count)
		return error;
	error = mlx4_command(udata, &command, sizeof(command));
	if (error)
		return error;
	if (unread(own) >= vb_min(ring.count + 1, own->ring.count))
		return EINVAL;
	ring.address = command.buf_addr;
	error = claim_ring(cq, &ring, own->produced + 1);
	if (error)
		return error;
	produce(own, &marker);
	own->ring = ring;
	cq->entries = ring.count - 1;
	return 0;
}

static void notify(struct mlx4_cq *own)
{
	own->arming = UNARMED;
	own->events++;
	cq_notify(own->cq);
}

/*
 * The sequence number is one more than the events that the program has taken, so an arming that
 * an event has already answered is ignored. One that comes after the entry it awaits fires at once.
 */
void mlx4_arm(struct mlx4_cq *own, uint32_t word)
{
	uint32_t command = word >> 24 & 0xf, behind = (own->events + 1 - (word >> 28)) & 3;
	uint32_t waiting;

	if ((command != ARMED && command != ARMED_SOLICITED) || word >> 30 ||
	    behind > vb_min(own->events, 2u))
		malformed("mlx4: CQ %#x is armed with %#x after %u events", own->cq->number, word,
			  own->events);
	if (behind)
		return;
	waiting = entries_after(own, word);
	own->arming = vb_max(own->arming, command);
	if (waiting > (command == ARMED ? 0 : own->produced - own->solicited))
		notify(own);
}

static void describe_send(const struct completion *completion, struct cqe *cqe)
{
	const struct control_segment *control =
		mlx4_fetched(completion->qp, (uint32_t)completion->cookie);

	cqe->owner_opcode = be32toh(control->owner_opcode) & CONTROL_OPCODE;
	cqe->length = htobe32(completion->wc.byte_len);
}

static void describe_receive(const struct ibv_wc *wc, struct cqe *cqe)
{
	if (wc->wc_flags & IBV_WC_WITH_IMM) {
		cqe->owner_opcode =
			wc->opcode == IBV_WC_RECV ? CQE_RECEIVE_IMMEDIATE : CQE_WRITE_IMMEDIATE;
		cqe->immediate = wc->imm_data;
	} else if (wc->wc_flags & IBV_WC_WITH_INV) {
		cqe->owner_opcode = CQE_RECEIVE_INVALIDATE;
		cqe->immediate = htobe32(wc->invalidated_rkey);
	} else {
		cqe->owner_opcode = CQE_RECEIVE;
		cqe->immediate = htobe32(wc->pkey_index);
	}
	cqe->global_path_source = htobe32((wc->wc_flags & IBV_WC_GRH ? CQE_GLOBAL : 0) |
					  (uint32_t)wc->dlid_path_bits << 24 | wc->src_qp);
	cqe->sl = htobe16((uint16_t)(wc->sl << 12));
	cqe->slid = htobe16(wc->slid);
	cqe->length = htobe32(wc->byte_len);
}

static void describe_error(const struct ibv_wc *wc, struct cqe *cqe)
{
	cqe->owner_opcode = CQE_ERROR;
	cqe->syndrome = syndrome_of(wc->status);
	cqe->vendor_syndrome = (uint8_t)wc->vendor_err;
}

/* The time displaces the SL and source LID. Its high part carries one tick late. */
static void add_time(struct cqe *cqe)
{
	uint64_t time = now_ns();

	cqe->time_high = htobe32((uint32_t)((time - 1) >> 16));
	cqe->time_low[0] = (uint8_t)(time >> 8);
	cqe->time_low[1] = (uint8_t)time;
}

/* From here on the program may use the descriptor's slot again. */
static void release_descriptor(const struct completion *completion)
{
	struct mlx4_qp *qp = completion->qp->own;

	if (!completion->is_receive)
		qp->count.reported = (uint32_t)completion->cookie + 1;
	else if (completion->srq)
		((struct mlx4_srq *)completion->srq->own)->busy[completion->cookie] = false;
	else
		qp->count.receives_reported = (uint16_t)(completion->cookie + 1);
}

bool mlx4_complete(struct cq *cq, const struct completion *completion)
{
	bool failed = completion->wc.status != IBV_WC_SUCCESS;
	bool solicited = failed || (completion->is_receive && completion->solicited);
	struct mlx4_cq *own = cq->own;
	struct cqe cqe = {
		.qp = htobe32(completion->qp->number),
		.index = htobe16((uint16_t)completion->cookie),
	};

	if (unread(own) >= own->ring.count)
		return false;
	if (failed)
		describe_error(&completion->wc, &cqe);
	else if (completion->is_receive)
		describe_receive(&completion->wc, &cqe);
	else
		describe_send(completion, &cqe);
	if (!completion->is_receive)
		cqe.owner_opcode |= CQE_SEND;
	if (completion->qp->type == IBV_QPT_XRC_RECV)
		cqe.global_path_source = htobe32(completion->srq->number);
	if (!failed && cq->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		add_time(&cqe);
	release_descriptor(completion);
	produce(own, &cqe);
	if (solicited)
		own->solicited = own->produced;
	if (own->arming == ARMED || (own->arming == ARMED_SOLICITED && solicited))
		notify(own);
	return true;
}
