#include "libibverbs/check/record.h"

#include <stdlib.h>

#include "common/address_space.h"
#include "libibverbs/check/sum.h"

/*
 * Asking the kernel whether a buffer is still mapped costs more than a small sum. So it is asked
 * of large buffers, and of young regions: one that serves few messages may well go with them.
 */
#define LEAST_PROBED 65536
#define YOUTH 256

#define REQUEST "%s(%s 0x%x, wr_id 0x%" PRIx64 "): SGE %zu"
#define REQUEST_OF(queue, request, index)                                                          \
	(request)->call, (queue)->kind, (queue)->number, (request)->wr_id, index

static VB_COLD void report_sge(const struct check_context *context, const struct check_queue *queue,
			       const struct check_request *request, size_t index,
			       const struct check_region *region)
{
	const struct ibv_sge *sge = &request->sges[index];

	if (!region) {
		if (!context->is_shared)
			check_report(CHECK_UNKNOWN_LKEY, request->site, NULL,
				     REQUEST " has lkey 0x%x, which no MR of this context has",
				     REQUEST_OF(queue, request, index), sge->lkey);
	} else if (region->pd != queue->pd) {
		check_report(CHECK_WRONG_PD, request->site, NULL,
			     REQUEST " names MR 0x%x of PD 0x%x, but the %s is in PD 0x%x",
			     REQUEST_OF(queue, request, index), sge->lkey, region->pd, queue->kind,
			     queue->pd);
	} else if (request->use == CHECK_WRITES && !region->is_writable) {
		check_report(CHECK_NOT_WRITABLE, request->site, NULL,
			     REQUEST " is to be written, but MR 0x%x is read-only",
			     REQUEST_OF(queue, request, index), sge->lkey);
	} else {
		bool is_before = sge->addr < region->iova;

		check_report(CHECK_OUTSIDE_MR, request->site, NULL,
			     REQUEST ", %u bytes at 0x%" PRIx64 ", %s %" PRIu64
				     " bytes %s MR 0x%x, %" PRIu64 " bytes at 0x%" PRIx64,
			     REQUEST_OF(queue, request, index), sge->length, (uint64_t)sge->addr,
			     is_before ? "starts" : "ends",
			     is_before ? region->iova - sge->addr
				       : sge->addr - region->iova + sge->length - region->length,
			     is_before ? "before" : "past", sge->lkey, region->length,
			     region->iova);
	}
}

/* NULL if the SGE names no memory, or names it wrongly. */
VB_INLINE struct check_region *region_of(struct check_context *context,
					 const struct check_queue *queue,
					 const struct check_request *request, size_t index)
{
	const struct ibv_sge *sge = &request->sges[index];
	struct check_entry *entry = check_table_find(&context->regions_by_lkey, sge->lkey);
	struct check_region *region =
		entry ? vb_container_of(entry, struct check_region, by_lkey) : NULL;

	if (!sge->length)
		return NULL;
	if (vb_likely(region && (region->pd == queue->pd || region->is_in_any_pd) &&
		      sge->length <= region->length &&
		      (sge->addr - region->iova <= region->length - sge->length ||
		       region->length == UINT64_MAX) &&
		      (region->is_writable || request->use != CHECK_WRITES)))
		return region;
	report_sge(context, queue, request, index, region);
	return NULL;
}

VB_INLINE bool sum_piece(const struct check_piece *piece, uint64_t *sum)
{
	struct check_region *region = piece->region;
	const char *bytes = region->memory + (piece->addr - region->iova);
	bool is_young = region->sums < YOUTH;

	region->sums += is_young;
	if (vb_unlikely(is_young || piece->length >= LEAST_PROBED) &&
	    !vb_range_is_mapped((uintptr_t)bytes, piece->length))
		return false;
	*sum = check_sum(bytes, piece->length);
	return true;
}

static VB_COLD bool grow(struct check_queue *queue, size_t more)
{
	struct check_queue bigger = { .size = queue->size ?: 8 };

	while (bigger.size < queue->tail - queue->head + more)
		bigger.size *= 2;
	bigger.pieces = calloc(bigger.size, sizeof(*bigger.pieces));
	if (!bigger.pieces)
		return false;
	for (size_t at = queue->head; at != queue->tail; at++)
		*check_piece_at(&bigger, at) = *check_piece_at(queue, at);
	free(queue->pieces);
	queue->pieces = bigger.pieces;
	queue->size = bigger.size;
	return true;
}

VB_INLINE bool make_room(struct check_queue *queue, size_t pieces)
{
	/* Their completions are being taken in some other way. */
	if (vb_unlikely(queue->requests > check_most_requests(queue)))
		check_forget(queue);
	return vb_likely(queue->tail - queue->head + pieces <= queue->size) || grow(queue, pieces);
}

void check_record(struct check_context *context, struct check_queue *queue,
		  const struct check_request *request)
{
	size_t count = request->sge_count, index = 0;
	struct check_piece *piece;

	context->requests++;
	if (vb_unlikely(queue->is_untracked || !make_room(queue, count ?: 1))) {
		for (; index < count; index++)
			region_of(context, queue, request, index);
		return;
	}
	do {
		piece = check_piece_at(queue, queue->tail++);
		piece->wr_id = request->wr_id;
		piece->flags = 0;
		piece->region = count ? region_of(context, queue, request, index) : NULL;
		if (!piece->region)
			continue;
		piece->region->users++;
		piece->site = request->site;
		piece->addr = request->sges[index].addr;
		piece->length = request->sges[index].length;
		if (request->use == CHECK_WRITES)
			piece->flags = CHECK_FILLED;
		if (request->use == CHECK_READS && piece->region->memory &&
		    sum_piece(piece, &piece->sum))
			piece->flags = CHECK_SUMMED;
	} while (++index < count);
	piece->flags |= CHECK_LAST;
	queue->requests++;
	if (request->is_signalled) {
		piece->flags |= CHECK_SIGNALLED;
		queue->signalled++;
		if (queue->cq)
			queue->cq->owed++;
	}
}

VB_INLINE void release(struct check_queue *queue, const struct check_piece *piece)
{
	if (piece->region)
		piece->region->users--;
	if (piece->flags & CHECK_LAST)
		queue->requests--;
	if (piece->flags & CHECK_SIGNALLED) {
		queue->signalled--;
		if (queue->cq)
			queue->cq->owed--;
	}
}

/* Releases the request that ends at `last`, and returns where it starts. */
VB_INLINE size_t release_request(struct check_queue *queue, size_t last)
{
	size_t at = last;

	release(queue, check_piece_at(queue, at));
	for (; at != queue->head && !(check_piece_at(queue, at - 1)->flags & CHECK_LAST); at--)
		release(queue, check_piece_at(queue, at - 1));
	return at;
}

void check_withdraw(struct check_queue *queue, uint64_t wr_id)
{
	for (size_t end = queue->tail; end != queue->head; end--) {
		size_t to;

		if (check_piece_at(queue, end - 1)->wr_id != wr_id)
			continue;
		for (to = release_request(queue, end - 1); end != queue->tail; end++)
			*check_piece_at(queue, to++) = *check_piece_at(queue, end);
		queue->tail = to;
		return;
	}
}

/* The last piece of the oldest request that can give this completion, or the tail. */
VB_INLINE size_t find_completed(const struct check_queue *queue, uint64_t wr_id)
{
	size_t at = queue->head;

	for (; at != queue->tail; at++) {
		const struct check_piece *piece = check_piece_at(queue, at);

		if (piece->wr_id == wr_id && (piece->flags & CHECK_SIGNALLED))
			break;
	}
	return at;
}

static bool overlap(const struct check_piece *a, const struct check_piece *b)
{
	return a->length && a->addr < b->addr + b->length && b->addr < a->addr + a->length;
}

/* The answer to a later read or atomic comes only once the data has arrived. */
static bool is_read_back(const struct check_queue *sends, const struct check_piece *sent)
{
	for (size_t at = sends->tail; check_piece_at(sends, at - 1) != sent; at--) {
		const struct check_piece *piece = check_piece_at(sends, at - 1);

		if ((piece->flags & CHECK_FILLED) && overlap(piece, sent))
			return true;
	}
	return false;
}

/*
 * A program may have the reply land in the buffer that it sent from: a reply comes only once the
 * data has arrived. The ring's free slots still show the receives that completed lately.
 */
static bool awaits_reply(const struct check_queue *receives, const struct check_piece *sent)
{
	for (size_t at = 0; at < receives->size; at++) {
		if (overlap(&receives->pieces[at], sent))
			return true;
	}
	return false;
}

static VB_COLD void report_change(const struct check_qp *qp, const struct check_piece *piece,
				  bool is_mapped)
{
	if (is_mapped && (awaits_reply(qp->receives.shared ?: &qp->receives, piece) ||
			  is_read_back(&qp->sends, piece)))
		return;
	check_report(CHECK_BUFFER_CHANGED, piece->site, NULL,
		     "QP 0x%x, wr_id 0x%" PRIx64 ": the %u-byte send buffer at 0x%" PRIx64
		     " was %s between the post and its completion",
		     qp->sends.number, piece->wr_id, piece->length, piece->addr,
		     is_mapped ? "changed" : "unmapped");
}

VB_INLINE void compare(const struct check_qp *qp, struct check_piece *piece)
{
	if ((piece->flags & CHECK_SUMMED) && piece->region->memory) {
		uint64_t sum;
		bool is_mapped = sum_piece(piece, &sum);

		if (vb_unlikely(!is_mapped || sum != piece->sum))
			report_change(qp, piece, is_mapped);
	}
	piece->flags &= ~CHECK_SUMMED;
}

void check_complete_send(struct check_qp *qp, uint64_t wr_id)
{
	struct check_queue *queue = &qp->sends;
	size_t last = find_completed(queue, wr_id);

	if (last == queue->tail)
		return;
	for (; queue->head != last + 1; queue->head++) {
		struct check_piece *piece = check_piece_at(queue, queue->head);

		compare(qp, piece);
		release(queue, piece);
	}
}

/* What arrives may tell the program that its sends are done, so this is their last comparison. */
VB_INLINE void hear_from_peer(struct check_qp *qp, bool is_write)
{
	for (size_t at = qp->sends.tail; at != qp->sends.head; at--) {
		struct check_piece *piece = check_piece_at(&qp->sends, at - 1);

		if (piece->flags & CHECK_ANSWERED)
			break;
		/* A write's completion does not say where it landed. */
		if (is_write && (piece->flags & CHECK_SUMMED) && piece->region->peers_may_write)
			piece->flags &= ~CHECK_SUMMED;
		compare(qp, piece);
		piece->flags |= CHECK_ANSWERED;
	}
}

/* Those of an SRQ complete in any order. */
void check_complete_receive(struct check_qp *qp, uint64_t wr_id, bool is_write)
{
	struct check_queue *queue = qp->receives.shared ?: &qp->receives;
	size_t to = find_completed(queue, wr_id);

	hear_from_peer(qp, is_write);
	if (to == queue->tail)
		return;
	for (size_t from = release_request(queue, to); from != queue->head;)
		*check_piece_at(queue, to--) = *check_piece_at(queue, --from);
	queue->head = to + 1;
}

void check_forget(struct check_queue *queue)
{
	for (; queue->head != queue->tail; queue->head++)
		release(queue, check_piece_at(queue, queue->head));
}

void check_forget_qp(struct check_qp *qp, bool is_flushing)
{
	check_forget(&qp->sends);
	check_forget(&qp->receives);
	/* Nothing says which of the SRQ's receives this QP has taken. */
	if (qp->receives.shared && qp->has_run)
		check_forget(qp->receives.shared);
	qp->has_run = false;
	qp->sends.is_untracked = qp->receives.is_untracked = is_flushing || qp->is_counted;
}
