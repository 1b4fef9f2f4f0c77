/*
 * Credits let a small RC send complete as soon as it is in the ring. The receiver checks its
 * receives as they are posted, and publishes in one word which of them cannot fail. The sender
 * reads that word again only when its copy has run out.
 */
#ifndef VB_SOFT_LOCAL_CREDITS_H
#define VB_SOFT_LOCAL_CREDITS_H

#include "providers/soft/local/qp.h"

/* The longest send that a credit covers. */
#define LOCAL_EAGER_MAX 8192U

/* The receiver's side. local_credits_offer() is the receives_posted op. */
void local_credits_offer(struct soft_qp *soft);
/* Offers all that there are, now. */
void local_credits_renew(struct local_qp *qp);
void local_credits_clear(struct local_qp *qp);

VB_INLINE uint16_t local_epoch(struct local_segment *segment)
{
	return (uint16_t)atomic_load_explicit(&segment->epoch, memory_order_relaxed);
}

enum local_credit {
	/* No receive is offered for it yet. */
	LOCAL_CREDIT_NONE,
	/* Only the receiver can tell. */
	LOCAL_CREDIT_UNSURE,
	LOCAL_CREDIT_SURE,
};

VB_INLINE bool local_credits_cover(const struct local_qp *qp, uint16_t counter, uint32_t length)
{
	const union local_credits *credits = &qp->credits;

	return (uint16_t)(counter - credits->from) < (uint16_t)(credits->to - credits->from) &&
	       length <= credits->length && credits->epoch == local_epoch(qp->peer->segment);
}

/* The sender's side: what awaits a request that takes a receive? */
VB_INLINE enum local_credit local_credits_check(struct local_qp *qp, const struct soft_send *send)
{
	uint16_t counter = send->ordinal + qp->ordinal_offset;

	if (vb_unlikely(!qp->synced || qp->terms.no_credits))
		return LOCAL_CREDIT_UNSURE;
	if (vb_likely(local_credits_cover(qp, counter, send->length)))
		return LOCAL_CREDIT_SURE;

	qp->credits.word = atomic_load_explicit(&qp->peer->segment->credits[qp->terms.gate],
						memory_order_relaxed);
	if (local_credits_cover(qp, counter, send->length))
		return LOCAL_CREDIT_SURE;
	return (uint16_t)(qp->credits.to - counter - 1) < SOFT_MAX_WR ? LOCAL_CREDIT_UNSURE
								      : LOCAL_CREDIT_NONE;
}

#endif
