/*
 * Lets a process that exits end its connections. exit() may be called from anywhere, even with the
 * lock held, so it only rings a bell, and waits while the pump's thread does the work.
 */
#ifndef VB_SOFT_NET_BELL_H
#define VB_SOFT_NET_BELL_H

#include <sys/types.h>

#include "providers/soft/net/pump.h"

enum net_bell_stage {
	NET_BELL_SILENT,
	NET_BELL_PARTING,
	/* The owner sets this, when exit may go on. */
	NET_BELL_PARTED
};

struct net_bell {
	/* Called once, under the lock. */
	void (*part)(void);
	struct net_source source;
	/* The process whose bell it is, or 0. */
	_Atomic pid_t owner;
	_Atomic enum net_bell_stage stage;
};

/* These two need the lock, and may be repeated. Returns 0 or an errno. */
int net_bell_arm(struct net_bell *bell);
void net_bell_disarm(struct net_bell *bell);

/* For a destructor: waits until the owner has parted, but no longer than `longest`. */
void net_bell_ring(struct net_bell *bell, uint64_t longest);

#endif
