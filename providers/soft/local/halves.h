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

/* Offers the range's bytes from `offset`, which are `here` on this side. NULL if that won't pay. */
struct local_slot *local_halves_offer(const struct local_reach *reach, uint32_t offset,
				      struct iovec here);
/* Gives LOCAL_HALF_COPIED, LOCAL_HALF_LEFT or LOCAL_HALF_AWAITED. */
enum local_half local_halves_collect(const struct local_reach *reach, struct local_slot *offer,
				     struct iovec here);

/* Ends the loan to this peer if it has finished, or in any case if it is `gone`. */
bool local_halves_settle(struct local_peer *peer, bool gone);

/* The other side: copies the half if it may. True if its owner must now be woken. */
bool local_halves_take(struct local_peer *peer, struct local_slot *slot,
		       const struct local_request *request);

#endif
