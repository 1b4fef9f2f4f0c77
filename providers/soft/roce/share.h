/*
 * How the processes of a fabric share UDP port 4791 of one interface.
 *
 * Each has a slot: a socket in one SO_REUSEPORT group, to which the kernel steers packets by a byte
 * of the destination QP number. The kernel renumbers a group when a socket closes, so none ever
 * does: each is also parked in the vault, the queue of a Unix socket that every member holds. The
 * roll says who has which slot, by locks that end with their process. A newcomer knocks at the
 * door, where any member hands it both. All of it goes with the last member, and none is a file.
 */
#ifndef VB_SOFT_ROCE_SHARE_H
#define VB_SOFT_ROCE_SHARE_H

#include "common/list.h"
#include "providers/soft/roce/mad.h"

struct roce_share {
	/* Set before joining. */
	const char *interface;
	uint32_t ifindex;
	uint64_t fabric;
	uint64_t node;

	uint32_t slot;
	uint64_t identity;
	/* The sockets of this slot, and of slot 0, where QP 1 is. */
	int own;
	int common;
	/* When it is readable, call roce_share_admit(). */
	int door;
	int vault_in;
	int vault_out;
	int roll;
	struct vb_list joined;
};

/* All need the engine's lock. Joining may wait for other processes, and explains a failure. */
int roce_share_join(struct roce_share *share, const char *call);
void roce_share_admit(const struct roce_share *share);
/* In a forked child, this leaves the parent's slot alone. */
void roce_share_leave(struct roce_share *share);

/* The id of the living process that has the slot, or 0. */
uint64_t roce_share_node(const struct roce_share *share, uint32_t slot);

#endif
