/* Which processes of the fabric have QPs in a multicast group. All need the lock. */
#ifndef VB_SOFT_LOCAL_ROSTER_H
#define VB_SOFT_LOCAL_ROSTER_H

#include "providers/soft/local/peer.h"

struct local_member {
	/* No two living processes have the same. */
	uint32_t seat;
	/* NULL if it is out of reach; then `error` is an errno, EBADMSG for a damaged file. */
	struct local_peer *peer;
	int error;
};

struct local_roster {
	/* In order of their seats. */
	struct local_member *members;
	uint32_t count;
	/* Cleared to have it read again. */
	bool fresh;

	uint32_t version;
	uint32_t capacity;
	/* How many of this process's groups have this cell. */
	uint32_t joins;
	uint64_t cell;
	struct local_roster *next;
};

/* Link ops. */
int local_roster_join(struct soft_engine *engine, const struct soft_group_name *name,
		      const char *call);
void local_roster_leave(struct soft_engine *engine, const struct soft_group_name *name);

/*
 * Has every process whose join has returned, and perhaps others. It is good until the next call.
 * NULL with errno. Makes no system call unless the members have changed.
 */
struct local_roster *local_roster_of(const struct soft_group_name *name);

/* The peer is about to be freed. */
void local_rosters_lose_peer(const struct local_peer *peer);
/* In a forked child, this leaves the parent's groups alone. */
void local_rosters_forget(bool forked);

#endif
