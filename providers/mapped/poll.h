/* ibv_poll_cq() and an extended CQ's cursor, made from the one decoder of the including file. */
#ifndef VB_MAPPED_POLL_H
#define VB_MAPPED_POLL_H

#include "providers/mapped/refuse.h"

/* The decoder. It runs under the CQ's lock. */

/* Looks for new completions. */
VB_INLINE void decoder_refresh(struct mapped_ring *ring);
/* The next that it knows of, or NULL; good until the next call. `ring` may be a copy. */
VB_INLINE const struct ibv_wc *decode_completion(struct mapped_cq *cq, struct mapped_ring *ring);
/* The program's wc_flags for a decoded completion's. */
VB_INLINE unsigned int decode_flags(unsigned int flags);
/* Gives the device back the slots of all that have been decoded. */
VB_INLINE void decoder_release(struct mapped_ring *ring);
/* Sees each error completion, with or without the lock. */
VB_INLINE void decoder_note_error(struct mapped_cq *cq, const struct ibv_wc *wc);

/* The fast paths call nothing, and so save few registers. For what is rare they end by a jump. */
static VB_COLD int finish_slowly(struct mapped_cq *cq, struct ibv_wc *wc, int count)
{
	for (int i = 0; i < count; i++) {
		wc[i].wc_flags = decode_flags(wc[i].wc_flags);
		if (wc[i].status)
			decoder_note_error(cq, &wc[i]);
	}
	return count;
}

/* `statuses` and `flags` are those of all `count` completions together. */
VB_INLINE int finish(struct mapped_cq *cq, struct ibv_wc *wc, int count, unsigned int statuses,
		     unsigned int flags)
{
	decoder_release(&cq->ring);
	vb_spin_unlock(&cq->ring.lock);
	if (vb_unlikely(statuses || decode_flags(flags) != flags))
		return finish_slowly(cq, wc, count);
	return count;
}

/* Goes on from the second completion, which is `found`. */
static VB_NOINLINE int take_more(struct mapped_cq *cq, int wanted, struct ibv_wc *wc,
				 const struct ibv_wc *found)
{
	unsigned int statuses = wc->status, flags = wc->wc_flags;
	/* A copy stays in registers while `wc` is written. */
	struct mapped_ring ring = { .next = cq->ring.next,
				    .end = cq->ring.end,
				    .mask = cq->ring.mask,
				    .stride = cq->ring.stride,
				    .slots = cq->ring.slots };
	struct ibv_wc *out = wc;
	int count = 1;

	do {
		statuses |= found->status;
		flags |= found->wc_flags;
		*++out = *found;
	} while (++count != wanted && (found = decode_completion(cq, &ring)));
	cq->ring.next = ring.next;
	return finish(cq, wc, count, statuses, flags);
}

VB_INLINE int poll_and_unlock(struct mapped_cq *cq, int wanted, struct ibv_wc *wc)
{
	const struct ibv_wc *found;

	decoder_refresh(&cq->ring);
	found = decode_completion(cq, &cq->ring);
	if (!found) {
		vb_spin_unlock(&cq->ring.lock);
		return 0;
	}
	*wc = *found;
	found = wanted > 1 ? decode_completion(cq, &cq->ring) : NULL;
	return found ? take_more(cq, wanted, wc, found)
		     : finish(cq, wc, 1, wc->status, wc->wc_flags);
}

static VB_COLD int poll_slowly(struct mapped_cq *cq, int wanted, struct ibv_wc *wc)
{
	if (wanted < 0)
		return -mapped_refuse_poll(cq, wanted);
	if (!wanted)
		return 0;
	vb_spin_wait(&cq->ring.lock);
	return poll_and_unlock(cq, wanted, wc);
}

VB_INLINE int mapped_poll_cq(struct ibv_cq *ibv, int wanted, struct ibv_wc *wc)
{
	struct mapped_cq *cq = mapped_cq_of(ibv);

	if (vb_unlikely(wanted <= 0 || !vb_spin_try(&cq->ring.lock)))
		return poll_slowly(cq, wanted, wc);
	return poll_and_unlock(cq, wanted, wc);
}

static VB_COLD int stop_at_error(struct mapped_cq *cq)
{
	decoder_note_error(cq, cq->current);
	return 0;
}

VB_INLINE int stop_at(struct mapped_cq *cq, const struct ibv_wc *wc)
{
	enum ibv_wc_status status = wc->status;

	cq->uverbs.ex.wr_id = wc->wr_id;
	cq->uverbs.ex.status = status;
	cq->current = wc;
	return vb_unlikely(status) ? stop_at_error(cq) : 0;
}

VB_INLINE int start_locked(struct mapped_cq *cq)
{
	const struct ibv_wc *found;

	decoder_refresh(&cq->ring);
	found = decode_completion(cq, &cq->ring);
	if (found)
		return stop_at(cq, found);
	vb_spin_unlock(&cq->ring.lock);
	return ENOENT;
}

static VB_COLD int start_poll_slowly(struct mapped_cq *cq, const struct ibv_poll_cq_attr *attr)
{
	if (attr && attr->comp_mask)
		return mapped_refuse_cursor(cq, attr->comp_mask);
	vb_spin_wait(&cq->ring.lock);
	return start_locked(cq);
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct mapped_cq *cq = mapped_cq_of(ex);

	if (vb_unlikely((attr && attr->comp_mask) || !vb_spin_try(&cq->ring.lock)))
		return start_poll_slowly(cq, attr);
	return start_locked(cq);
}

static VB_NOINLINE int look_again(struct mapped_cq *cq)
{
	const struct ibv_wc *found;

	decoder_release(&cq->ring);
	decoder_refresh(&cq->ring);
	found = decode_completion(cq, &cq->ring);
	return found ? stop_at(cq, found) : ENOENT;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	struct mapped_cq *cq = mapped_cq_of(ex);
	const struct ibv_wc *found = decode_completion(cq, &cq->ring);

	return found ? stop_at(cq, found) : look_again(cq);
}

static void end_poll(struct ibv_cq_ex *ex)
{
	struct mapped_ring *ring = &mapped_cq_of(ex)->ring;

	decoder_release(ring);
	vb_spin_unlock(&ring->lock);
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ex)
{
	return decode_flags(mapped_cq_of(ex)->current->wc_flags);
}

static void mapped_offer_cursor(struct mapped_cq *cq)
{
	cq->uverbs.ex.start_poll = start_poll;
	cq->uverbs.ex.next_poll = next_poll;
	cq->uverbs.ex.end_poll = end_poll;
	cq->uverbs.ex.read_wc_flags = read_wc_flags;
	mapped_cq_offer_readers(&cq->uverbs.ex);
}

#endif
