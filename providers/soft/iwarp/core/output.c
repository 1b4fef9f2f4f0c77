/* Hands the batch to the socket, and completes requests as their last bytes are taken. */
#include "providers/soft/iwarp/core/internal.h"
#include "providers/soft/net/guard.h"

struct gather {
	struct iovec *parts;
	int count;
	/* Bytes to leave out at the front. */
	size_t skip;
};

static void append(struct gather *gather, void *base, size_t length)
{
	size_t skipped = vb_min(gather->skip, length);
	struct iovec part = { (char *)base + skipped, length - skipped };
	struct iovec *last = gather->count ? &gather->parts[gather->count - 1] : NULL;

	gather->skip -= skipped;
	if (!part.iov_len)
		return;
	if (last && (char *)last->iov_base + last->iov_len == part.iov_base)
		last->iov_len += part.iov_len;
	else
		gather->parts[gather->count++] = part;
}

static enum ibv_wc_status map_frame(struct rdmap *rdmap, const struct rdmap_frame *frame,
				    struct soft_buffers *buffers)
{
	struct soft_qp *qp = rdmap->qp;

	buffers->count = 0;
	if (!frame->lent)
		return IBV_WC_SUCCESS;
	return soft_requester_map(qp, soft_send_at(&qp->sq, frame->request), frame->offset,
				  frame->lent, buffers);
}

static void append_frame(struct gather *gather, const struct rdmap_out *out,
			 const struct rdmap_frame *frame, const struct soft_buffers *buffers)
{
	uint8_t *staged = out->stage + frame->stage_at;

	append(gather, staged, frame->header);
	for (int i = 0; i < buffers->count; i++)
		append(gather, buffers->parts[i].iov_base, buffers->parts[i].iov_len);
	append(gather, staged + frame->header, frame->staged - frame->header);
}

/* The memory of a frame has gone since it was framed: it and those after it are not sent. */
static VB_COLD void drop_from(struct rdmap *rdmap, uint32_t index, enum ibv_wc_status status)
{
	rdmap_doom(rdmap, rdmap->out.frames[index].request, status);
	rdmap->out.count = index;
	rdmap->out.dropped = true;
	if (index == rdmap->out.first && rdmap->out.written)
		rdmap->out.torn = true;
}

static int gather_batch(struct rdmap *rdmap, struct iovec *parts)
{
	struct rdmap_out *out = &rdmap->out;
	struct gather gather = { .parts = parts, .skip = out->written };
	struct soft_buffers buffers;

	for (uint32_t i = out->first;
	     i < out->count && gather.count + (int)SOFT_MAX_SGE + 2 <= RDMAP_MAX_PARTS; i++) {
		enum ibv_wc_status status = map_frame(rdmap, &out->frames[i], &buffers);

		if (vb_unlikely(status))
			drop_from(rdmap, i, status);
		else
			append_frame(&gather, out, &out->frames[i], &buffers);
	}
	return gather.count;
}

int rdmap_output(struct rdmap *rdmap, struct iovec *parts)
{
	struct rdmap_out *out = &rdmap->out;
	int count;

	rdmap_frame(rdmap);
	if (!rdmap_live(rdmap))
		return 0;
	count = gather_batch(rdmap, parts);
	/* Earlier reads may finish, unless the peer could be waiting likewise for lost answers. */
	if (vb_unlikely(out->failure) && !count &&
	    (rdmap->qp->sq.completed == out->failing || out->dropped || out->owed)) {
		soft_because(rdmap->qp->engine, "%s", rdmap->cause);
		rdmap_fail_request(rdmap, out->failing, out->failure);
	}
	return count;
}

void rdmap_written(struct rdmap *rdmap, size_t bytes)
{
	struct rdmap_out *out = &rdmap->out;

	bytes += out->written;
	for (; out->first < out->count; out->first++) {
		const struct rdmap_frame *frame = &out->frames[out->first];

		if (bytes < frame->staged + frame->lent)
			break;
		bytes -= frame->staged + frame->lent;
		if (frame->completes)
			soft_send_at(&rdmap->qp->sq, frame->request)->done = true;
	}
	out->written = (uint32_t)bytes;
	if (out->first == out->count)
		out->first = out->count = out->staged = out->bytes = 0;
	soft_requester_retire(rdmap->qp);
}

static bool readable(struct soft_qp *qp, const struct soft_buffers *buffers)
{
	for (int i = 0; i < buffers->count; i++) {
		const struct iovec *part = &buffers->parts[i];

		if (!net_guard_probe(part->iov_base, part->iov_len, false)) {
			rdmap_explain_fault(qp, part);
			return false;
		}
	}
	return true;
}

void rdmap_output_faulted(struct rdmap *rdmap)
{
	struct rdmap_out *out = &rdmap->out;
	struct soft_buffers buffers;

	for (uint32_t i = out->first; i < out->count; i++)
		if (map_frame(rdmap, &out->frames[i], &buffers) || !readable(rdmap->qp, &buffers))
			drop_from(rdmap, i, IBV_WC_LOC_PROT_ERR);
}

/* Copies the unwritten part of a frame to the end of `farewell`. */
static bool save_frame(struct rdmap *rdmap, const struct rdmap_frame *frame, uint32_t written,
		       struct iovec *farewell)
{
	struct iovec parts[SOFT_MAX_SGE + 2];
	struct gather gather = { .parts = parts, .skip = written };
	struct soft_buffers buffers;

	if (map_frame(rdmap, frame, &buffers))
		return false;
	append_frame(&gather, &rdmap->out, frame, &buffers);
	for (int i = 0; i < gather.count; i++) {
		struct iovec to = { (char *)farewell->iov_base + farewell->iov_len,
				    parts[i].iov_len };

		if (!frame->lent)
			memcpy(to.iov_base, parts[i].iov_base, to.iov_len);
		else if (!net_guard_load(&to, 1, parts[i].iov_base))
			return false;
		farewell->iov_len += to.iov_len;
	}
	return true;
}

static bool save_frames(struct rdmap *rdmap, struct iovec *farewell)
{
	const struct rdmap_out *out = &rdmap->out;
	uint32_t index = out->first;

	if (out->torn ||
	    (out->written && !save_frame(rdmap, &out->frames[index++], out->written, farewell)))
		return false;
	/* So that the peer's reads before a bad request succeed. */
	for (; index < out->count && out->frames[index].answer &&
	       farewell->iov_len + out->frames[index].staged <= RDMAP_IN_BYTES + FPDU_MAX;
	     index++)
		save_frame(rdmap, &out->frames[index], 0, farewell);
	return true;
}

bool rdmap_leave(struct rdmap *rdmap, struct iovec *farewell)
{
	char *cause = rdmap->qp->engine->cause, kept[VB_SENTENCE_MAX];
	bool whole;

	/* The caller may be in the middle of failing the QP for this cause. */
	memcpy(kept, cause, sizeof(kept));
	*farewell = (struct iovec){ rdmap->in.buffer, 0 };
	whole = save_frames(rdmap, farewell);
	memcpy(cause, kept, sizeof(kept));

	memcpy(rdmap->in.buffer + farewell->iov_len, rdmap->terminate, rdmap->terminate_size);
	farewell->iov_len += rdmap->terminate_size;
	rdmap->qp = NULL;
	return whole;
}
