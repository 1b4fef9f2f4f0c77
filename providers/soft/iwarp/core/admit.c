/* Checks an arriving segment's header against the stream's state, before anything is done. */
#include <inttypes.h>

#include "providers/soft/iwarp/core/internal.h"

static uint32_t fixed_size(uint8_t opcode)
{
	switch (opcode) {
	case RDMAP_READ:
		return READ_BYTES;
	case RDMAP_ATOMIC:
		return ATOMIC_BYTES;
	case RDMAP_ATOMIC_ANSWER:
		return ANSWER_BYTES;
	default:
		return RDMAP_IMMEDIATE_BYTES;
	}
}

static bool admit_untagged(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	const struct rdmap_in *in = &rdmap->in;
	enum ddp_queue queue = rdmap_queue(segment->opcode);
	uint32_t offset = queue == DDP_SENDS ? in->received : 0;

	if (vb_unlikely(segment->queue != queue))
		return RDMAP_VIOLATION(rdmap, FAULT_QUEUE, "%s to DDP queue %u, not %u",
				       rdmap_name(segment->opcode), segment->queue, queue);
	if (vb_unlikely(segment->msn != in->msn[queue]))
		return RDMAP_VIOLATION(rdmap, FAULT_MSN, "%s with sequence number %u, not %u",
				       rdmap_name(segment->opcode), segment->msn, in->msn[queue]);
	if (vb_unlikely(segment->offset != offset))
		return RDMAP_VIOLATION(rdmap, FAULT_OFFSET, "%s from offset %" PRIu64 ", not %u",
				       rdmap_name(segment->opcode), segment->offset, offset);
	if (!rdmap_is_send(segment->opcode) &&
	    (offset || !segment->last || segment->length != fixed_size(segment->opcode)))
		return RDMAP_VIOLATION(rdmap, FAULT_STREAM,
				       "%s that is not one segment of %u bytes",
				       rdmap_name(segment->opcode), fixed_size(segment->opcode));
	return true;
}

static bool admit_read_answer(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	const struct soft_send *send = rdmap_oldest(rdmap, SOFT_READS);
	uint32_t at = rdmap->in.fetched, left;

	if (!send && !rdmap->out.rtr_unanswered)
		return RDMAP_VIOLATION(rdmap, FAULT_TAGGED_STAG,
				       "the answer to a read that nobody awaits");
	left = rdmap->out.rtr_unanswered ? 0 : send->length - at;
	/* RFC 5041 5.2: an empty segment's tag and offset mean nothing. */
	if (segment->length && segment->stag != RDMAP_SINK_STAG)
		return RDMAP_VIOLATION(rdmap, FAULT_TAGGED_STAG,
				       "the answer to a read to STag 0x%x, not 0x%x", segment->stag,
				       RDMAP_SINK_STAG);
	if ((segment->length && segment->offset != at) || segment->length > left ||
	    (segment->last && segment->length != left))
		return RDMAP_VIOLATION(rdmap, FAULT_TAGGED_BOUNDS,
				       "%u bytes at offset %" PRIu64
				       " for a read that lacks %u at %u",
				       segment->length, segment->offset, left, at);
	return true;
}

bool rdmap_admit(struct rdmap *rdmap)
{
	const struct ddp_segment *segment = &rdmap->in.segment;
	uint32_t ddp = rdmap->in.header[2] & 3, version = rdmap->in.header[3] >> 6;

	rdmap->in.heard = true;
	rdmap->out.held &= rdmap->in.rtr_due;
	if (vb_unlikely(ddp != DDP_VERSION))
		return RDMAP_VIOLATION(
			rdmap, segment->tagged ? FAULT_TAGGED_VERSION : FAULT_UNTAGGED_VERSION,
			"a segment of DDP version %u, not 1", ddp);
	if (vb_unlikely(version != RDMAP_VERSION))
		return RDMAP_VIOLATION(rdmap, FAULT_RDMAP_VERSION,
				       "a message of RDMAP version %u, not 1", version);
	if (vb_unlikely(segment->opcode >= RDMAP_OPCODES ||
			segment->tagged != rdmap_is_tagged(segment->opcode)))
		return RDMAP_VIOLATION(rdmap, FAULT_OPCODE, "RDMAP opcode %u in %s segment",
				       segment->opcode,
				       segment->tagged ? "a tagged" : "an untagged");
	if (segment->opcode == RDMAP_WRITE || segment->opcode == RDMAP_TERMINATE)
		return true;
	return segment->tagged ? admit_read_answer(rdmap, segment) : admit_untagged(rdmap, segment);
}
