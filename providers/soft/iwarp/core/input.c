/*
 * Cuts the arriving bytes into FPDUs. With CRCs, nothing is believed or placed until its FPDU is
 * whole and checked. Without, a long payload is read straight to its place, all but its last word.
 */
#include <errno.h>
#include <inttypes.h>

#include "providers/soft/iwarp/core/internal.h"

/* A payload is worth a read of its own if this much of it is still to come. */
#define WORTH_A_READ 8192U
/* What is read beyond an FPDU when the next is likely to be long too: enough for a header. */
#define LOOK_AHEAD 64U

/* The size of the FPDU in hand, less what has left the buffer; or 0 if that is not yet known. */
static uint32_t awaited(const struct rdmap_in *in)
{
	if (in->begun)
		return in->segment.length - in->placed + fpdu_trailer_size(in->segment.length);
	return in->end - in->start < FPDU_LENGTH_FIELD ? 0 : fpdu_size(in->buffer + in->start);
}

static uint32_t direct_bytes(const struct rdmap_in *in)
{
	return in->direct ? in->segment.length - RDMAP_LAST_WORD - in->placed : 0;
}

static bool open_segment(struct rdmap *rdmap, const uint8_t *fpdu)
{
	struct rdmap_in *in = &rdmap->in;
	uint32_t declared = fpdu_get16(fpdu);

	if (vb_unlikely(declared + FPDU_LENGTH_FIELD < fpdu_header_size(fpdu_is_tagged(fpdu)))) {
		soft_because(rdmap->qp->engine,
			     "the peer sent a segment of %u bytes, too few for DDP's header",
			     declared);
		rdmap_terminate(rdmap, FAULT_FRAMING, NULL);
		return false;
	}
	/* The shortest FPDU is as long as the longer header. */
	memcpy(in->header, fpdu, sizeof(in->header));
	fpdu_decode(fpdu, &in->segment);
	in->placed = 0;
	return rdmap_admit(rdmap);
}

/* Starts on an FPDU of which only `have` bytes are here, if the rest can go straight in. */
static void begin_directly(struct rdmap *rdmap, const uint8_t *fpdu, uint32_t have)
{
	struct rdmap_in *in = &rdmap->in;
	uint32_t header;

	if (have < FPDU_UNTAGGED_HEADER ||
	    fpdu_size(fpdu) - have < vb_min(WORTH_A_READ, rdmap->out.max_payload / 2) +
					     RDMAP_LAST_WORD + FPDU_MAX_TRAILER)
		return;
	if (!open_segment(rdmap, fpdu) || !rdmap_has_sink(&in->segment))
		return;
	header = fpdu_header_size(in->segment.tagged);
	if (!rdmap_place(rdmap, fpdu + header, have - header, false))
		return;
	in->placed = have - header;
	in->start = in->end;
	in->begun = true;
	in->direct = true;
}

static bool take_fpdu(struct rdmap *rdmap, const uint8_t *fpdu)
{
	if (rdmap->terms.crc && vb_unlikely(!fpdu_crc_is_right(fpdu))) {
		soft_because(
			rdmap->qp->engine,
			"an FPDU of %u bytes came with a wrong CRC: it was damaged on the way, "
			"or its buffer was changed while the peer sent it",
			fpdu_size(fpdu));
		rdmap_terminate(rdmap, FAULT_CRC, NULL);
		return false;
	}
	return open_segment(rdmap, fpdu) &&
	       rdmap_deliver(rdmap, fpdu + fpdu_header_size(rdmap->in.segment.tagged));
}

static void digest(struct rdmap *rdmap)
{
	struct rdmap_in *in = &rdmap->in;

	while (rdmap_live(rdmap)) {
		const uint8_t *bytes = in->buffer + in->start;
		uint32_t have = in->end - in->start, size = awaited(in);

		if (!size || have < size) {
			if (size && !in->begun && !rdmap->terms.crc)
				begin_directly(rdmap, bytes, have);
			return;
		}
		if (!(in->begun ? rdmap_deliver(rdmap, bytes) : take_fpdu(rdmap, bytes)))
			return;
		in->start += size;
		in->begun = false;
		in->direct = false;
	}
}

int rdmap_input(struct rdmap *rdmap, struct iovec *parts)
{
	struct rdmap_in *in = &rdmap->in;
	uint32_t have = in->end - in->start, direct = direct_bytes(in), limit;
	struct soft_buffers buffers;

	if (!rdmap_live(rdmap) || in->starved)
		return 0;
	if (in->start && (have <= 2 * LOOK_AHEAD || in->start >= RDMAP_IN_BYTES)) {
		memmove(in->buffer, in->buffer + in->start, have);
		in->start = 0;
		in->end = have;
	}
	buffers.count = 0;
	if (direct) {
		if (!rdmap_locate(rdmap, in->placed, direct, &buffers))
			return 0;
		memcpy(parts, buffers.parts, (size_t)buffers.count * sizeof(*parts));
	}

	/* Stopping just past an FPDU leaves little to move, or to miss the direct way. */
	limit = in->start + awaited(in) - direct + LOOK_AHEAD;
	if (!in->begun)
		limit = vb_max(limit, rdmap->terms.crc ? RDMAP_IN_BYTES : in->start + WORTH_A_READ);
	parts[buffers.count] = (struct iovec){ in->buffer + in->end, limit - in->end };
	return buffers.count + 1;
}

void rdmap_received(struct rdmap *rdmap, size_t bytes)
{
	struct rdmap_in *in = &rdmap->in;
	uint32_t direct = vb_min(direct_bytes(in), (uint32_t)bytes);

	in->placed += direct;
	in->end += (uint32_t)bytes - direct;
	digest(rdmap);
}

void rdmap_input_faulted(struct rdmap *rdmap)
{
	rdmap->in.direct = false;
}

void rdmap_resume(struct rdmap *rdmap)
{
	rdmap->in.starved = false;
	digest(rdmap);
}

void rdmap_stop_waiting(struct rdmap *rdmap, uint64_t waited)
{
	soft_because(rdmap->qp->engine,
		     "%s found no receive for %" PRIu64 " ms; iWARP has no RNR retry, so post "
		     "receives before the peer sends",
		     rdmap_name(rdmap->in.segment.opcode), waited / (uint64_t)VB_MILLISECOND);
	rdmap_terminate(rdmap, FAULT_NO_BUFFER, rdmap->in.header);
}

void rdmap_input_ended(struct rdmap *rdmap, int error)
{
	struct soft_qp *qp = rdmap->qp;

	if (!error && !rdmap->in.begun && rdmap->in.start == rdmap->in.end) {
		soft_because(qp->engine, "the peer has disconnected, or its process has ended");
		rdmap_end(rdmap, IWARP_END_CLOSED);
		soft_qp_fail(qp);
		return;
	}
	errno = error;
	if (error)
		soft_because(qp->engine, "the TCP connection was lost: %m");
	else
		soft_because(qp->engine, "the peer closed the connection in the middle of an FPDU");
	rdmap_end(rdmap, IWARP_END_LOST);
	if (qp->sq.completed != qp->sq.posted)
		soft_requester_fail(qp, IBV_WC_RETRY_EXC_ERR);
	else
		soft_qp_abort(qp, IBV_EVENT_QP_FATAL);
}
