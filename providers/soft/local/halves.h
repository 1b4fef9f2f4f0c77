/*
 * A large copy on two cores. The process that makes it offers the second half to the peer, in its
 * ring, and takes the offer back if it is still there when the first half is done. So a peer that
 * is busy, asleep or stopped costs nothing.
 *
 * One that is held up in the middle of its half is not waited for either: the request takes the
 * ring, behind the offer. Until the peer has finished, the QP is `pinned` and the memory is lent.
 */
#ifndef VB_SOFT_LOCAL_HALVES_H
#define VB_SOFT_LOCAL_HALVES_H

#include "providers/soft/local/direct.h"

#define LOCAL_HALVES_FROM (48U * 1024)
/* The end of a write, which lands after both halves. */
#define LOCAL_ENDING ((uint32_t)VB_CACHE_LINE)

/*
 * Offers the range's bytes from `offset`, which are `here` on this side, and which `end` a write or
 * not. NULL if that would not pay.
 */
struct local_slot *local_halves_offer(const struct local_reach *reach, uint32_t offset,
				      struct iovec here, bool end);
/*
 * After our own half, which has `landed` or failed. Gives COPIED, UNENDED, LEFT or AWAITED; or
 * ENDING if the peer has it all but is held up.
 */
enum local_half local_halves_collect(const struct local_reach *reach, struct local_slot *offer,
				     struct iovec here, bool landed);

/* Ends the loan to this peer if it has finished, or in any case if it is `gone`. */
bool local_halves_settle(struct local_peer *peer, bool gone);

/* The other side: copies the half if it may. True if its owner must now be woken. */
bool local_halves_take(struct local_peer *peer, struct local_slot *slot,
		       const struct local_request *request);

#endif
