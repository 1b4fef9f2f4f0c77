/* Terminate messages (RFC 5040 4.8 and 7): making one, and what the peer's means for the QP. */
#include <stdio.h>

#include "providers/soft/iwarp/core/internal.h"

static enum rdmap_fault type_of(uint32_t fault)
{
	return fault & 0xff00;
}

void rdmap_end(struct rdmap *rdmap, enum iwarp_end how)
{
	rdmap->ended = true;
	rdmap->how = how;
	snprintf(rdmap->cause, sizeof(rdmap->cause), "%s", rdmap->qp->engine->cause);
}

/* How much of an FPDU to quote. Only a request that came whole has more than its header. */
static uint32_t quoted_size(const struct rdmap *rdmap, enum rdmap_fault fault, const uint8_t *fpdu)
{
	/* Decoders take the header to be tagged only for the first error type of a layer. */
	if (fpdu_is_tagged(fpdu))
		return (fault & 0x0f00) == 0x0100 ? FPDU_TAGGED_HEADER : 0;
	if (fpdu != rdmap->in.header && fpdu_opcode(fpdu) == RDMAP_READ && fault < FAULT_DDP_LOCAL)
		return FPDU_UNTAGGED_HEADER + READ_BYTES;
	return FPDU_UNTAGGED_HEADER;
}

static void compose(struct rdmap *rdmap, enum rdmap_fault fault, const uint8_t *fpdu)
{
	uint32_t quoted = fpdu ? quoted_size(rdmap, fault, fpdu) : 0;

	rdmap->terminate_size =
		fpdu_terminate(rdmap->terminate, (uint16_t)fault, fpdu, quoted, rdmap->terms.crc);
}

void rdmap_terminate(struct rdmap *rdmap, enum rdmap_fault fault, const uint8_t *fpdu)
{
	rdmap_end(rdmap, IWARP_END_TERMINATED);
	compose(rdmap, fault, fpdu);
	soft_qp_abort(rdmap->qp, IBV_EVENT_QP_FATAL);
}

static void blame(struct rdmap *rdmap, uint32_t request, enum ibv_wc_status status)
{
	struct soft_qp *qp = rdmap->qp;

	while (qp->sq.completed != request) {
		soft_qp_fail(qp);
		soft_requester_fail(qp, IBV_WC_WR_FLUSH_ERR);
		soft_because(qp->engine, "%s", rdmap->cause);
	}
	soft_requester_fail(qp, status);
}

void rdmap_fail_request(struct rdmap *rdmap, uint32_t request, enum ibv_wc_status status)
{
	rdmap_end(rdmap, IWARP_END_TERMINATED);
	compose(rdmap, FAULT_LOCAL, NULL);
	blame(rdmap, request, status);
}

/* A write's tag is DDP's business, and a read's or an atomic's is RDMAP's. */
static enum rdmap_fault access_fault(const struct soft_qp *qp, uint8_t opcode, uint32_t stag,
				     uint64_t offset, uint32_t length)
{
	const struct soft_key *key = soft_keys_find(&qp->engine->keys, stag);
	bool write = opcode == RDMAP_WRITE;
	uint32_t right = opcode == RDMAP_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_ATOMIC;

	if (!key)
		return write ? FAULT_TAGGED_STAG : FAULT_STAG;
	if (key->region.pd != qp->pd_number || (key->tied_to && key->tied_to != qp->ibv.qp_num))
		return write ? FAULT_TAGGED_FOREIGN_STAG : FAULT_FOREIGN_STAG;
	if (!(key->region.access & (write ? IBV_ACCESS_REMOTE_WRITE : right)))
		return FAULT_RIGHTS;
	if (offset + length < offset)
		return write ? FAULT_TAGGED_WRAP : FAULT_WRAP;
	if (!soft_region_grants(&key->region, qp->pd_number, offset, length, 0))
		return write ? FAULT_TAGGED_BOUNDS : FAULT_BOUNDS;
	return FAULT_MEMORY;
}

void rdmap_refuse_access(struct rdmap *rdmap, enum soft_verdict verdict, const uint8_t *fpdu,
			 uint32_t stag, uint64_t offset, uint32_t length)
{
	uint8_t opcode = fpdu_opcode(fpdu);
	enum rdmap_fault fault = FAULT_OPCODE;

	if (verdict == SOFT_ACCESS_ERROR)
		fault = access_fault(rdmap->qp, opcode, stag, offset, length);
	else if (opcode == RDMAP_ATOMIC && offset % sizeof(uint64_t))
		fault = FAULT_STREAM;
	rdmap_terminate(rdmap, fault, fpdu);
}

static const char *meaning(uint32_t fault)
{
	switch (fault) {
	case FAULT_STAG:
	case FAULT_TAGGED_STAG:
		return "the rkey names nothing there: it is wrong or out of date";
	case FAULT_BOUNDS:
	case FAULT_TAGGED_BOUNDS:
	case FAULT_WRAP:
	case FAULT_TAGGED_WRAP:
		return "the range is not all inside the rkey's region";
	case FAULT_RIGHTS:
		return "the rkey's region lacks the access right";
	case FAULT_FOREIGN_STAG:
	case FAULT_TAGGED_FOREIGN_STAG:
		return "the rkey belongs to another PD, or was bound for another QP";
	case FAULT_CANNOT_INVALIDATE:
	case FAULT_WILL_NOT_INVALIDATE:
		return "the rkey cannot be invalidated";
	case FAULT_MEMORY:
		return "the memory is not mapped, or is protected";
	case FAULT_OPCODE:
		return "it does not have the operation, or its QP's qp_access_flags or "
		       "responder_resources forbid it";
	case FAULT_STREAM:
		return "the request was misaligned or malformed, or one read too many";
	case FAULT_NO_BUFFER:
		return "no receive was posted (or none long enough), or too many reads were out";
	case FAULT_TOO_LONG:
		return "the receive is too short";
	case FAULT_DDP_LOCAL:
		return "it could not use the buffer or complete the receive";
	case FAULT_CRC:
		return "an FPDU had a wrong CRC: it was damaged on the way, or its buffer was "
		       "changed while it was sent";
	case FAULT_IRD:
		return "it cannot take as many reads as were asked for";
	case FAULT_RTR:
		return "the two ends have no ready-to-receive message in common";
	case FAULT_GLOBAL:
	case FAULT_MPA_LOCAL:
		return "it failed for a reason of its own";
	default:
		return type_of(fault) == FAULT_LOCAL
			       ? "a request of its own failed, or its QP did"
			       : "it could not make sense of what it was sent";
	}
}

static enum ibv_wc_status status_of(uint32_t fault, const struct ddp_segment *segment)
{
	if (type_of(fault) == FAULT_PROTECTION || type_of(fault) == FAULT_TAGGED ||
	    fault == FAULT_WILL_NOT_INVALIDATE)
		return IBV_WC_REM_ACCESS_ERR;
	if (fault == FAULT_NO_BUFFER && segment && segment->queue == DDP_SENDS)
		return IBV_WC_RNR_RETRY_EXC_ERR;
	if (type_of(fault) == FAULT_OPERATION || type_of(fault) == FAULT_UNTAGGED)
		return IBV_WC_REM_INV_REQ_ERR;
	return IBV_WC_REM_OP_ERR;
}

static enum ibv_event_type event_of(enum ibv_wc_status status)
{
	if (status == IBV_WC_REM_ACCESS_ERR)
		return IBV_EVENT_QP_ACCESS_ERR;
	return status == IBV_WC_REM_INV_REQ_ERR ? IBV_EVENT_QP_REQ_ERR : IBV_EVENT_QP_FATAL;
}

static bool on_queue(const struct soft_send *send, uint32_t queue)
{
	return (queue == DDP_SENDS && (send->actions & SOFT_TAKES_RECEIVE)) ||
	       (queue == DDP_FETCHES && (send->actions & SOFT_FETCHES));
}

/* The write that was refused may have completed, so one that merely overlaps it will not do. */
static bool is_part_of_write(const struct ddp_segment *segment, const struct soft_send *send)
{
	uint64_t start = segment->offset - send->remote.address;

	return segment->opcode == RDMAP_WRITE && (send->actions & SOFT_WRITES) &&
	       send->remote.key == segment->stag && start <= send->length &&
	       segment->length <= send->length - start;
}

/* Finds the outstanding request that a quoted segment was part of. */
static bool find_request(const struct rdmap *rdmap, const struct ddp_segment *segment,
			 bool numbered, uint32_t *request)
{
	const struct soft_send_queue *queue = &rdmap->qp->sq;
	uint32_t msn = rdmap->out.msn[segment->queue % DDP_QUEUES];
	bool found = false;

	/* From the newest back, since only the next sequence number is known. */
	for (uint32_t at = queue->sent + (queue->offset > 0); at-- != queue->completed;) {
		const struct soft_send *send = soft_send_at(queue, at);
		bool matches;

		if (segment->tagged) {
			matches = is_part_of_write(segment, send);
		} else {
			matches = on_queue(send, segment->queue);
			msn -= matches && at != queue->sent;
			matches = matches && (!numbered || msn == segment->msn);
		}
		if (matches) {
			*request = at;
			found = true;
		}
	}
	return found;
}

/* On little-endian hosts siw reverses the order of the fields in the first and third bytes. */
static bool is_mirrored(const uint8_t *control)
{
	/* With no flags to go by, its MPA errors show as codes that RDMAP does not have. */
	return (control[2] && control[2] < 8) ||
	       (control[0] == 0x02 && control[1] < (FAULT_RDMAP_VERSION & 0xff));
}

void rdmap_take_terminate(struct rdmap *rdmap, const uint8_t *payload, uint32_t length)
{
	uint8_t body[TERMINATE_BYTES + FPDU_UNTAGGED_HEADER] = { 0 };
	const uint8_t *fpdu = body + TERMINATE_BYTES;
	struct ddp_segment segment;
	enum ibv_wc_status status;
	uint32_t fault, request = 0;
	bool mirrored, quotes;

	memcpy(body, payload, vb_min((size_t)length, sizeof(body)));
	mirrored = is_mirrored(body);
	if (mirrored)
		body[0] = (uint8_t)(body[0] << 4 | body[0] >> 4);
	fault = fpdu_get16(body);
	quotes = (body[2] & (mirrored ? 0x02 : TERMINATE_HAS_HEADER)) &&
		 length >= TERMINATE_BYTES + fpdu_header_size(fpdu_is_tagged(fpdu));
	fpdu_decode(fpdu, &segment);
	if (mirrored || !(body[2] & TERMINATE_HAS_LENGTH))
		segment.length = 0;
	status = status_of(fault, quotes ? &segment : NULL);

	soft_because(rdmap->qp->engine,
		     "the peer terminated the connection%s%s: %s (layer %u, type %u, code %u)",
		     quotes ? " over " : "", quotes ? rdmap_name(segment.opcode) : "",
		     meaning(fault), fault >> 12, (fault >> 8) & 0xf, fault & 0xff);
	rdmap_end(rdmap, IWARP_END_TERMINATED);
	/* siw misnumbers the read that it quotes, but has answered all before it. */
	if (quotes &&
	    find_request(rdmap, &segment, !mirrored || segment.queue != DDP_FETCHES, &request))
		blame(rdmap, request, status);
	else
		soft_qp_abort(rdmap->qp, event_of(status));
}
