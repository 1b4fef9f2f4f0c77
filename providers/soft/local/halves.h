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

/* How many of `length` bytes, which are at `remote` in the peer, we are to copy ourselves. */
uint32_t local_halves_split(const struct local_peer *peer, uint64_t remote, uint32_t length);
/* Offers the bytes from `offset`, which are `here` on this side. NULL if it would not pay. */
struct local_slot *local_halves_offer(const struct local_reach *reach, uint32_t offset,
				      struct iovec here);
/* After our own half. Gives COPIED, LEFT or AWAITED. */
enum local_half local_halves_collect(const struct local_reach *reach, struct local_slot *offer,
				     struct iovec here);

/* Ends the loan to this peer if it has finished, or in any case if it is `gone`. */
bool local_halves_settle(struct local_peer *peer, bool gone);

/* The other side: copies the half if it may. True if its owner must now be woken. */
bool local_halves_take(struct local_peer *peer, struct local_slot *slot,
		       const struct local_request *request);

#endif
