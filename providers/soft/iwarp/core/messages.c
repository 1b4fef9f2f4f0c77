/* Carries out the segments that admit.c has let in. */
#include "providers/soft/iwarp/core/internal.h"
#include "providers/soft/net/guard.h"

/* What the engine has said of a message that takes a receive. */
static bool judge_receive(struct rdmap *rdmap, enum soft_verdict verdict)
{
	static const uint16_t faults[] = {
		[SOFT_INVALID_REQUEST] = FAULT_TOO_LONG,
		[SOFT_ACCESS_ERROR] = FAULT_CANNOT_INVALIDATE,
		[SOFT_OPERATION_ERROR] = FAULT_DDP_LOCAL,
	};

	if (vb_likely(verdict == SOFT_ACCEPTED))
		return true;
	if (verdict == SOFT_NO_RECEIVE)
		rdmap->in.starved = true;
	else
		rdmap_terminate(rdmap, faults[verdict], rdmap->in.header);
	return false;
}

static bool locate_send(struct rdmap *rdmap, uint32_t at, uint32_t length,
			struct soft_buffers *buffers)
{
	const struct ddp_segment *segment = &rdmap->in.segment;
	struct soft_part whole = {
		.offset = rdmap->in.received,
		.length = segment->length,
		.last = segment->last,
	};

	return judge_receive(rdmap, soft_responder_locate(rdmap->qp, &whole, at, length, buffers));
}

static VB_COLD bool refuse_write(struct rdmap *rdmap, enum soft_verdict verdict)
{
	const struct ddp_segment *segment = &rdmap->in.segment;

	soft_responder_tally(rdmap->qp, true, verdict, 0);
	rdmap_refuse_access(rdmap, verdict, rdmap->in.header, segment->stag, segment->offset,
			    segment->length);
	return false;
}

static bool locate_write(struct rdmap *rdmap, uint32_t at, uint32_t length,
			 struct soft_buffers *buffers)
{
	const struct ddp_segment *segment = &rdmap->in.segment;
	char *address;
	enum soft_verdict verdict =
		soft_responder_resolve(rdmap->qp, IBV_ACCESS_REMOTE_WRITE, segment->stag,
				       segment->offset, segment->length, &address);

	if (vb_unlikely(verdict))
		return refuse_write(rdmap, verdict);
	buffers->count = length > 0;
	if (length)
		buffers->parts[0] = (struct iovec){ address + at, length };
	return true;
}

static bool locate_answer(struct rdmap *rdmap, uint32_t at, uint32_t length,
			  struct soft_buffers *buffers)
{
	enum ibv_wc_status status = soft_requester_map(rdmap->qp, rdmap_oldest(rdmap, SOFT_FETCHES),
						       rdmap->in.fetched + at, length, buffers);

	if (vb_unlikely(status))
		rdmap_fail_request(rdmap, rdmap->qp->sq.completed, status);
	return !status;
}

bool rdmap_locate(struct rdmap *rdmap, uint32_t at, uint32_t length, struct soft_buffers *buffers)
{
	if (!rdmap->in.segment.tagged)
		return locate_send(rdmap, at, length, buffers);
	if (rdmap->in.segment.opcode == RDMAP_WRITE)
		return locate_write(rdmap, at, length, buffers);
	return locate_answer(rdmap, at, length, buffers);
}

static VB_COLD bool report_fault(struct rdmap *rdmap, const struct iovec *part)
{
	const struct ddp_segment *segment = &rdmap->in.segment;
	struct soft_qp *qp = rdmap->qp;

	if (segment->opcode == RDMAP_WRITE)
		return refuse_write(rdmap, soft_responder_fault(qp, segment->stag, part->iov_base,
								(uint32_t)part->iov_len));
	rdmap_explain_fault(qp, part);
	if (!segment->tagged)
		return judge_receive(rdmap, soft_responder_lose_receive(qp));
	rdmap_fail_request(rdmap, qp->sq.completed, IBV_WC_LOC_PROT_ERR);
	return false;
}

bool rdmap_place(struct rdmap *rdmap, const uint8_t *data, uint32_t length, bool final)
{
	const struct ddp_segment *segment = &rdmap->in.segment;
	bool write = segment->opcode == RDMAP_WRITE;
	struct soft_buffers buffers;

	if (!rdmap_locate(rdmap, rdmap->in.placed, length, &buffers))
		return false;
	/* A posted buffer must stay mapped, so it is guarded only once a read has faulted. */
	if (!write && vb_likely(rdmap->in.direct || !rdmap->in.begun)) {
		soft_buffers_scatter(&buffers, data);
		return true;
	}
	for (int i = 0; i < buffers.count; i++) {
		struct iovec from = { (void *)data, buffers.parts[i].iov_len };

		if (vb_unlikely(!net_guard_store(buffers.parts[i].iov_base, &from, 1,
						 write && final && segment->last)))
			return report_fault(rdmap, &buffers.parts[i]);
		data += from.iov_len;
	}
	return true;
}

static bool take_send(struct rdmap *rdmap, const uint8_t *data)
{
	struct rdmap_in *in = &rdmap->in;
	const struct ddp_segment *segment = &in->segment;
	struct soft_part part = {
		.data = data,
		.offset = in->received,
		.length = segment->length,
		.last = segment->last,
		.solicited = segment->opcode >= RDMAP_SEND_SE,
		.actions = SOFT_SENDS,
		.invalidate_key = segment->stag,
	};

	if (segment->opcode == RDMAP_SEND_INV || segment->opcode == RDMAP_SEND_SE_INV)
		part.actions |= SOFT_INVALIDATES;
	if (in->begun) {
		if (!rdmap_place(rdmap, data, segment->length - in->placed, true))
			return false;
		part.offset += part.length;
		part.length = 0;
	}
	if (!judge_receive(rdmap, soft_responder_receive(rdmap->qp, &part)))
		return false;
	in->received = segment->last ? 0 : in->received + segment->length;
	in->msn[DDP_SENDS] += segment->last;
	in->last_write = 0;
	return true;
}

static bool take_immediate(struct rdmap *rdmap, const uint8_t *data)
{
	struct rdmap_in *in = &rdmap->in;
	struct soft_part part = {
		.length = in->last_write,
		.last = true,
		.solicited = in->segment.opcode == RDMAP_IMMEDIATE_SE,
		.actions = SOFT_WRITES | SOFT_IMMEDIATE,
	};

	memcpy(&part.immediate, data, sizeof(part.immediate));
	if (!judge_receive(rdmap, soft_responder_announce(rdmap->qp, &part)))
		return false;
	in->msn[DDP_SENDS]++;
	in->last_write = 0;
	return true;
}

/* See rdmap_repeat_rtr(). Like the first, it needs no rights and is not counted. */
static VB_COLD bool is_repeated_rtr(const struct rdmap *rdmap)
{
	const struct ddp_segment *segment = &rdmap->in.segment;

	return rdmap->terms.rtr == IWARP_RTR_WRITE && segment->stag == RTR_STAG && segment->last &&
	       !rdmap->in.written;
}

static bool take_write(struct rdmap *rdmap, const uint8_t *data)
{
	struct rdmap_in *in = &rdmap->in;

	if (vb_unlikely(!in->segment.length) && is_repeated_rtr(rdmap)) {
		in->last_write = 0;
		return true;
	}
	if (!rdmap_place(rdmap, data, in->segment.length - in->placed, true))
		return false;
	in->written += in->segment.length;
	if (!in->segment.last)
		return true;
	if (vb_unlikely(rdmap->qp->tallied))
		soft_responder_tally(rdmap->qp, true, SOFT_ACCEPTED, in->written);
	in->last_write = in->written;
	in->written = 0;
	return true;
}

static void finish_fetch(struct rdmap *rdmap)
{
	rdmap_oldest(rdmap, SOFT_FETCHES)->done = true;
	rdmap->in.fetched = 0;
	rdmap->out.fetches--;
	soft_requester_retire(rdmap->qp);
}

static bool take_read_answer(struct rdmap *rdmap, const uint8_t *data)
{
	struct rdmap_in *in = &rdmap->in;

	if (vb_unlikely(rdmap->out.rtr_unanswered)) {
		rdmap->out.rtr_unanswered = !in->segment.last;
		rdmap->out.fetches -= in->segment.last;
		return true;
	}
	if (!rdmap_place(rdmap, data, in->segment.length - in->placed, true))
		return false;
	in->fetched += in->segment.length;
	if (in->segment.last)
		finish_fetch(rdmap);
	return true;
}

static bool take_atomic_answer(struct rdmap *rdmap, const uint8_t *data)
{
	uint64_t value = fpdu_get64(data + ANSWER_VALUE);
	struct soft_buffers buffers;

	if (!rdmap_oldest(rdmap, SOFT_ATOMIC) ||
	    fpdu_get32(data + ANSWER_ID) != rdmap->qp->sq.completed)
		return RDMAP_VIOLATION(rdmap, FAULT_NO_BUFFER,
				       "the answer to an atomic that nobody awaits");
	if (!locate_answer(rdmap, 0, sizeof(value), &buffers))
		return false;
	soft_buffers_scatter(&buffers, &value);
	rdmap->in.msn[DDP_ATOMIC_ANSWERS]++;
	finish_fetch(rdmap);
	return true;
}

/* It is checked now as well as when it is answered, so that nothing after a bad one is done. */
static bool check_read(struct rdmap *rdmap, const uint8_t *fpdu, const uint8_t *data)
{
	uint32_t stag = fpdu_get32(data + READ_STAG), length = fpdu_get32(data + READ_LENGTH);
	uint64_t offset = fpdu_get64(data + READ_OFFSET);
	char *address;
	enum soft_verdict verdict = soft_responder_resolve(rdmap->qp, IBV_ACCESS_REMOTE_READ, stag,
							   offset, length, &address);

	if (vb_likely(!verdict))
		return true;
	soft_responder_tally(rdmap->qp, false, verdict, 0);
	rdmap_refuse_access(rdmap, verdict, fpdu, stag, offset, length);
	return false;
}

static bool check_atomic(struct rdmap *rdmap, const uint8_t *data)
{
	uint32_t operation = fpdu_get32(data + ATOMIC_OPERATION) & 0xf;
	uint64_t mask = fpdu_get64(data + ATOMIC_DATA_MASK);

	if ((operation == RDMAP_FETCH_ADD && !mask) ||
	    (operation == RDMAP_COMPARE_SWAP &&
	     (mask & fpdu_get64(data + ATOMIC_COMPARE_MASK)) == UINT64_MAX))
		return true;
	return RDMAP_VIOLATION(rdmap, FAULT_OPCODE,
			       "atomic operation %u, which is unknown or masked", operation);
}

static bool take_fetch(struct rdmap *rdmap, const uint8_t *data)
{
	const struct ddp_segment *segment = &rdmap->in.segment;
	const uint8_t *fpdu = data - FPDU_UNTAGGED_HEADER;
	struct rdmap_out *out = &rdmap->out;
	struct rdmap_fetch *fetch = rdmap_fetch_at(rdmap, out->owed);
	bool behind_read = out->owed && !rdmap_fetch_at(rdmap, out->owed - 1)->done;

	if (!(segment->opcode == RDMAP_READ ? check_read(rdmap, fpdu, data)
					    : check_atomic(rdmap, data)))
		return false;
	if (vb_unlikely(out->owed >= rdmap->terms.ird)) {
		soft_because(rdmap->qp->engine,
			     "the peer has more reads and atomics outstanding than the %u of this "
			     "end's responder_resources",
			     rdmap->terms.ird);
		soft_qp_abort(rdmap->qp, IBV_EVENT_QP_ACCESS_ERR);
		rdmap_terminate(rdmap, FAULT_NO_BUFFER, fpdu);
		return false;
	}
	rdmap->in.msn[DDP_FETCHES]++;
	memcpy(fetch->fpdu, fpdu, FPDU_UNTAGGED_HEADER + segment->length);
	fetch->done = false;
	/* Both go now if they can, to keep their place among the messages that follow. */
	if (segment->opcode == RDMAP_ATOMIC && !behind_read && !rdmap_do_atomic(rdmap, fetch))
		return false;
	out->owed++;
	rdmap_frame(rdmap);
	return true;
}

/* Is the first segment an RTR? It takes no receive, needs no rights, and is not counted. */
static VB_COLD bool is_rtr(const struct rdmap *rdmap, const uint8_t *data)
{
	const struct ddp_segment *segment = &rdmap->in.segment;

	if (segment->opcode == RDMAP_READ)
		return !fpdu_get32(data + READ_LENGTH);
	return !segment->length && segment->last &&
	       (segment->opcode == RDMAP_WRITE ||
		(segment->opcode == RDMAP_SEND && rdmap->terms.rtr == IWARP_RTR_SEND));
}

bool rdmap_deliver(struct rdmap *rdmap, const uint8_t *data)
{
	struct rdmap_in *in = &rdmap->in;

	if (vb_unlikely(in->rtr_due)) {
		in->rtr_due = false;
		rdmap->out.held = false;
		if (is_rtr(rdmap, data)) {
			in->msn[DDP_SENDS] += in->segment.opcode == RDMAP_SEND;
			if (in->segment.opcode == RDMAP_READ) {
				in->msn[DDP_FETCHES]++;
				rdmap_answer_rtr(rdmap, data);
			}
			return true;
		}
	}
	switch (in->segment.opcode) {
	case RDMAP_WRITE:
		return take_write(rdmap, data);
	case RDMAP_READ:
	case RDMAP_ATOMIC:
		return take_fetch(rdmap, data);
	case RDMAP_READ_ANSWER:
		return take_read_answer(rdmap, data);
	case RDMAP_ATOMIC_ANSWER:
		return take_atomic_answer(rdmap, data);
	case RDMAP_IMMEDIATE:
	case RDMAP_IMMEDIATE_SE:
		return take_immediate(rdmap, data);
	case RDMAP_TERMINATE:
		rdmap_take_terminate(rdmap, data, in->segment.length);
		return false;
	default:
		return take_send(rdmap, data);
	}
}
