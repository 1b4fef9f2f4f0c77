/*
 * Turns requests, and the answers that are owed, into a batch of FPDUs. Messages are never
 * interleaved, since siw follows only one of each kind at a time.
 */
#include <stdio.h>

#include "providers/soft/iwarp/core/internal.h"
#include "providers/soft/net/crc.h"
#include "providers/soft/net/guard.h"

/* Starts an FPDU. Returns the place for its payload. */
static uint8_t *open_frame(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	struct rdmap_out *out = &rdmap->out;
	uint8_t *fpdu = out->stage + out->staged;
	uint32_t header = fpdu_encode(fpdu, segment);

	out->frames[out->count] = (struct rdmap_frame){
		.stage_at = out->staged,
		.header = (uint8_t)header,
	};
	return fpdu + header;
}

static struct rdmap_frame *add_frame(struct rdmap_out *out, uint32_t staged, uint32_t lent)
{
	struct rdmap_frame *frame = &out->frames[out->count++];

	frame->staged = staged;
	frame->lent = lent;
	out->staged += staged;
	out->bytes += staged + lent;
	return frame;
}

/* Ends one whose payload has been put there. */
static struct rdmap_frame *close_frame(struct rdmap *rdmap)
{
	struct rdmap_out *out = &rdmap->out;

	return add_frame(out, fpdu_seal(out->stage + out->staged, rdmap->terms.crc), 0);
}

/* Starts a message of one untagged segment. */
static uint8_t *open_message(struct rdmap *rdmap, uint8_t opcode, uint32_t length)
{
	struct ddp_segment segment = {
		.msn = rdmap->out.msn[rdmap_queue(opcode)]++,
		.length = length,
		.opcode = opcode,
		.last = true,
	};

	return open_frame(rdmap, &segment);
}

/* How much of what is `left` the next segment takes. The last word is not split. */
static uint32_t cut(const struct rdmap_out *out, uint32_t left)
{
	return left <= out->max_payload ? left : vb_min(out->max_payload, left - RDMAP_LAST_WORD);
}

static void frame_read(struct rdmap *rdmap, uint32_t stag, uint64_t offset, uint32_t length)
{
	uint8_t *body = open_message(rdmap, RDMAP_READ, READ_BYTES);

	fpdu_put32(body + READ_SINK_STAG, RDMAP_SINK_STAG);
	fpdu_put64(body + READ_SINK_OFFSET, 0);
	fpdu_put32(body + READ_LENGTH, length);
	fpdu_put32(body + READ_STAG, stag);
	fpdu_put64(body + READ_OFFSET, offset);
	close_frame(rdmap);
	rdmap->out.fetches++;
}

static void frame_atomic(struct rdmap *rdmap, const struct soft_send *send)
{
	uint8_t *body = open_message(rdmap, RDMAP_ATOMIC, ATOMIC_BYTES);
	bool adds = send->actions & SOFT_ADDS;

	fpdu_put32(body + ATOMIC_OPERATION, adds ? RDMAP_FETCH_ADD : RDMAP_COMPARE_SWAP);
	fpdu_put32(body + ATOMIC_ID, rdmap->qp->sq.sent);
	fpdu_put32(body + ATOMIC_STAG, send->remote.key);
	fpdu_put64(body + ATOMIC_OFFSET, send->remote.address);
	fpdu_put64(body + ATOMIC_DATA, adds ? send->remote.compare_add : send->remote.swap);
	fpdu_put64(body + ATOMIC_DATA_MASK, adds ? 0 : UINT64_MAX);
	fpdu_put64(body + ATOMIC_COMPARE, adds ? 0 : send->remote.compare_add);
	fpdu_put64(body + ATOMIC_COMPARE_MASK, UINT64_MAX);
	close_frame(rdmap);
	rdmap->out.fetches++;
}

void rdmap_frame_rtr(struct rdmap *rdmap)
{
	struct ddp_segment write = { .stag = RTR_STAG, .opcode = RDMAP_WRITE, .last = true };

	if (rdmap->terms.rtr == IWARP_RTR_READ) {
		frame_read(rdmap, RTR_STAG, 0, 0);
		rdmap->out.rtr_unanswered = true;
		return;
	}
	if (rdmap->terms.rtr == IWARP_RTR_SEND)
		open_message(rdmap, RDMAP_SEND, 0);
	else
		open_frame(rdmap, &write);
	close_frame(rdmap);
}

bool rdmap_repeat_rtr(struct rdmap *rdmap)
{
	if (!rdmap->terms.initiator || rdmap->terms.rtr != IWARP_RTR_WRITE || rdmap->in.heard)
		return false;
	/* Otherwise more is on its way, which serves as well. */
	if (!rdmap->out.count && !rdmap->qp->sq.offset)
		rdmap_frame_rtr(rdmap);
	return true;
}

void rdmap_doom(struct rdmap *rdmap, uint32_t request, enum ibv_wc_status status)
{
	rdmap->out.failure = status;
	rdmap->out.failing = request;
	snprintf(rdmap->cause, sizeof(rdmap->cause), "%s", rdmap->qp->engine->cause);
}

static VB_COLD bool doom_next(struct rdmap *rdmap, enum ibv_wc_status status)
{
	rdmap_doom(rdmap, rdmap->qp->sq.sent, status);
	return false;
}

static void pass_request(struct soft_send_queue *queue, struct soft_send *send)
{
	send->done = false;
	queue->offset = 0;
	queue->sent++;
}

static bool frame_fetch(struct rdmap *rdmap, struct soft_send *send)
{
	struct soft_qp *qp = rdmap->qp;
	struct soft_buffers none;
	enum ibv_wc_status status = soft_requester_map(qp, send, 0, 0, &none);

	if (vb_unlikely(status))
		return doom_next(rdmap, status);
	if (vb_unlikely(!rdmap->terms.ord)) {
		soft_because(qp->engine,
			     "the connection allows no reads or atomics: initiator_depth here, or "
			     "responder_resources at the peer, is 0");
		return doom_next(rdmap, IBV_WC_LOC_QP_OP_ERR);
	}
	if (rdmap->out.fetches >= rdmap->terms.ord)
		return false;
	if (send->actions & SOFT_READS)
		frame_read(rdmap, send->remote.key, send->remote.address, send->length);
	else
		frame_atomic(rdmap, send);
	pass_request(&qp->sq, send);
	return true;
}

static struct ddp_segment next_segment(const struct rdmap *rdmap, const struct soft_send *send)
{
	uint32_t offset = rdmap->qp->sq.offset;
	struct ddp_segment segment = {
		.offset = offset,
		.length = cut(&rdmap->out, send->length - offset),
	};
	bool solicited = send->flags & IBV_SEND_SOLICITED;

	segment.last = offset + segment.length == send->length;
	if (send->actions & SOFT_WRITES) {
		segment.opcode = RDMAP_WRITE;
		segment.stag = send->remote.key;
		segment.offset += send->remote.address;
		return segment;
	}
	segment.msn = rdmap->out.msn[DDP_SENDS];
	segment.opcode = solicited ? RDMAP_SEND_SE : RDMAP_SEND;
	if (send->actions & SOFT_INVALIDATES) {
		segment.opcode = solicited ? RDMAP_SEND_SE_INV : RDMAP_SEND_INV;
		segment.stag = send->invalidate_key;
	}
	return segment;
}

/* Ends an FPDU whose payload stays where it is. */
static struct rdmap_frame *close_lent_frame(struct rdmap *rdmap, uint8_t *trailer,
					    const struct soft_buffers *buffers, uint32_t length)
{
	struct rdmap_out *out = &rdmap->out;
	uint32_t header = out->frames[out->count].header, crc = 0;

	if (rdmap->terms.crc) {
		crc = net_crc32c(0, trailer - header, header);
		for (int i = 0; i < buffers->count; i++)
			crc = net_crc32c(crc, buffers->parts[i].iov_base,
					 buffers->parts[i].iov_len);
	}
	return add_frame(out,
			 header + fpdu_put_trailer(trailer, length, rdmap->terms.crc ? &crc : NULL),
			 length);
}

static bool frame_payload(struct rdmap *rdmap, struct soft_send *send)
{
	struct soft_send_queue *queue = &rdmap->qp->sq;
	struct ddp_segment segment = next_segment(rdmap, send);
	struct soft_buffers buffers;
	enum ibv_wc_status status =
		soft_requester_map(rdmap->qp, send, queue->offset, segment.length, &buffers);
	struct rdmap_frame *frame;
	uint8_t *body;

	if (vb_unlikely(status))
		return doom_next(rdmap, status);
	body = open_frame(rdmap, &segment);
	if (rdmap_is_small(rdmap, send->length)) {
		soft_buffers_gather(&buffers, body);
		frame = close_frame(rdmap);
	} else {
		frame = close_lent_frame(rdmap, body, &buffers, segment.length);
	}
	frame->request = queue->sent;
	frame->offset = queue->offset;
	queue->offset += segment.length;
	if (!segment.last)
		return true;

	if (send->actions & SOFT_IMMEDIATE) {
		bool solicited = send->flags & IBV_SEND_SOLICITED;

		body = open_message(rdmap, solicited ? RDMAP_IMMEDIATE_SE : RDMAP_IMMEDIATE,
				    RDMAP_IMMEDIATE_BYTES);
		memset(body, 0, RDMAP_IMMEDIATE_BYTES);
		memcpy(body, &send->immediate, sizeof(send->immediate));
		frame = close_frame(rdmap);
		frame->request = queue->sent;
	} else if (send->actions & SOFT_SENDS) {
		rdmap->out.msn[DDP_SENDS]++;
	}
	frame->completes = true;
	pass_request(queue, send);
	return true;
}

static bool do_local(struct rdmap *rdmap, struct soft_send *send)
{
	struct soft_qp *qp = rdmap->qp;
	enum ibv_wc_status status;

	if (qp->sq.completed != qp->sq.sent)
		return false;
	status = soft_requester_do_local(qp, send);
	if (status)
		return doom_next(rdmap, status);
	send->done = true;
	qp->sq.sent++;
	soft_requester_retire(qp);
	return true;
}

/* These two return false if they could do nothing. */
static bool frame_request(struct rdmap *rdmap)
{
	struct soft_qp *qp = rdmap->qp;
	struct soft_send *send = soft_send_at(&qp->sq, qp->sq.sent);

	if (!soft_requester_has_work(qp) || rdmap->out.failure)
		return false;
	if (vb_unlikely(send->actions & SOFT_LOCAL))
		return do_local(rdmap, send);
	if (rdmap->out.held || (rdmap->out.fetches && (send->flags & IBV_SEND_FENCE)))
		return false;
	rdmap->out.answered_last = false;
	if (send->actions & SOFT_FETCHES)
		return frame_fetch(rdmap, send);
	return frame_payload(rdmap, send);
}

static struct ddp_segment answer_segment(const struct rdmap_out *out, const uint8_t *request)
{
	uint32_t left = fpdu_get32(request + READ_LENGTH) - out->answered;

	return (struct ddp_segment){
		.offset = fpdu_get64(request + READ_SINK_OFFSET) + out->answered,
		.stag = fpdu_get32(request + READ_SINK_STAG),
		.length = cut(out, left),
		.opcode = RDMAP_READ_ANSWER,
		.last = left <= out->max_payload,
	};
}

void rdmap_answer_rtr(struct rdmap *rdmap, const uint8_t *request)
{
	struct ddp_segment segment = answer_segment(&rdmap->out, request);

	open_frame(rdmap, &segment);
	close_frame(rdmap)->answer = true;
}

/* The data is copied, since the program is free to change it while its CRC is on the way. */
static bool answer_read(struct rdmap *rdmap, const uint8_t *fpdu)
{
	const uint8_t *request = fpdu + FPDU_UNTAGGED_HEADER;
	struct rdmap_out *out = &rdmap->out;
	struct soft_qp *qp = rdmap->qp;
	struct ddp_segment segment = answer_segment(out, request);
	struct iovec body = { open_frame(rdmap, &segment), segment.length };
	uint32_t stag = fpdu_get32(request + READ_STAG);
	uint64_t offset = fpdu_get64(request + READ_OFFSET) + out->answered;
	char *address;
	enum soft_verdict verdict = soft_responder_resolve(qp, IBV_ACCESS_REMOTE_READ, stag, offset,
							   segment.length, &address);

	if (!verdict && segment.length && vb_unlikely(!net_guard_load(&body, 1, address)))
		verdict = soft_responder_fault(qp, stag, address, segment.length);
	if (vb_unlikely(qp->tallied) && (verdict || segment.last))
		soft_responder_tally(qp, false, verdict, out->answered + segment.length);
	if (vb_unlikely(verdict)) {
		rdmap_refuse_access(rdmap, verdict, fpdu, stag, offset, segment.length);
		return false;
	}
	out->answered = segment.last ? 0 : out->answered + segment.length;
	return true;
}

bool rdmap_do_atomic(struct rdmap *rdmap, struct rdmap_fetch *fetch)
{
	const uint8_t *request = fetch->fpdu + FPDU_UNTAGGED_HEADER;
	bool adds = (fpdu_get32(request + ATOMIC_OPERATION) & 0xf) == RDMAP_FETCH_ADD;
	uint32_t stag = fpdu_get32(request + ATOMIC_STAG);
	uint64_t offset = fpdu_get64(request + ATOMIC_OFFSET);
	enum soft_verdict verdict;

	fetch->original = fpdu_get64(request + (adds ? ATOMIC_DATA : ATOMIC_COMPARE));
	verdict = soft_responder_atomic(rdmap->qp, adds ? SOFT_ADDS : SOFT_SWAPS, stag, offset,
					&fetch->original, fpdu_get64(request + ATOMIC_DATA));
	if (vb_unlikely(verdict))
		rdmap_refuse_access(rdmap, verdict, fetch->fpdu, stag, offset, sizeof(uint64_t));
	fetch->done = !verdict;
	return fetch->done;
}

static bool answer_atomic(struct rdmap *rdmap, struct rdmap_fetch *fetch)
{
	uint8_t *body;

	if (!fetch->done && !rdmap_do_atomic(rdmap, fetch))
		return false;
	body = open_message(rdmap, RDMAP_ATOMIC_ANSWER, ANSWER_BYTES);
	fpdu_put32(body + ANSWER_ID, fpdu_get32(fetch->fpdu + FPDU_UNTAGGED_HEADER + ATOMIC_ID));
	fpdu_put64(body + ANSWER_VALUE, fetch->original);
	return true;
}

static bool frame_answer(struct rdmap *rdmap)
{
	struct rdmap_out *out = &rdmap->out;
	struct rdmap_fetch *fetch = rdmap_fetch_at(rdmap, 0);

	if (!(fpdu_opcode(fetch->fpdu) == RDMAP_READ ? answer_read(rdmap, fetch->fpdu)
						     : answer_atomic(rdmap, fetch)))
		return false;
	close_frame(rdmap)->answer = true;
	out->answered_last = true;
	if (!out->answered) {
		out->owed--;
		/* Starting again from the top keeps the ring in few cache lines. */
		out->oldest = out->owed ? out->oldest + 1 : 0;
	}
	return true;
}

static bool frame_one(struct rdmap *rdmap)
{
	const struct rdmap_out *out = &rdmap->out;

	if (vb_likely(!out->owed) || rdmap->qp->sq.offset)
		return frame_request(rdmap);
	if (!out->answered && out->answered_last && frame_request(rdmap))
		return true;
	return rdmap_live(rdmap) && frame_answer(rdmap);
}

void rdmap_frame(struct rdmap *rdmap)
{
	const struct rdmap_out *out = &rdmap->out;

	/* A write with immediate data ends in two frames. */
	while (out->count + 2 <= RDMAP_BATCH && out->staged < RDMAP_OUT_BYTES &&
	       out->bytes < RDMAP_BATCH_BYTES && !out->dropped && rdmap_live(rdmap) &&
	       frame_one(rdmap))
		;
}
