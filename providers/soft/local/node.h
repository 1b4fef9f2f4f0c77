/*
 * This process as a member of the fabric. It joins at its first QP or connection, so that a program
 * which only lists devices starts no thread, and leaves when its last context closes.
 */
#ifndef VB_SOFT_LOCAL_NODE_H
#define VB_SOFT_LOCAL_NODE_H

#include "providers/soft/device.h"
#include "providers/soft/local/fabric.h"
#include "providers/soft/local/layout.h"

struct local_peer;

struct local_node {
	/* The process's one engine, which every device shares. */
	struct soft_engine engine;
	/* NULL until the process has joined. */
	struct local_segment *segment;
	/* The peers whose rings are mapped, and the one to look at first. */
	struct local_peer **attached;
	uint32_t attached_count;
	uint32_t cursor;
	/* Counts the program's polls. The helper reads it without the lock. */
	_Atomic uint32_t polls;
	/* Its value when the program last prepared to sleep. */
	uint32_t polls_at_rest;
	/* Requests that its polls have served since a peer last found it late. */
	uint64_t served_in_time;
	/* Odd while the program can see the effect of a request that is not yet acknowledged. */
	_Atomic uint32_t debt;

	uint64_t id;
	pid_t pid;
	int segment_fd;
	/* An eventfd that wakes the helper. */
	int bell;
	int listener;
	int epoll;
	/* The helper thread's id. */
	uint32_t helper;
	bool may_copy;
	/* The user has let us waive Yama's protection, so that peers may copy. */
	bool ptraceable;
	/* See fence.h. */
	bool enrolled;
	/* The helper is to look at the rings once more before it sleeps for good. */
	bool owes_look;
	struct local_fabric fabric;
	/* soft0. Its port names the fabric whether or not it is open. */
	struct soft_device device;
};

extern struct local_node local_node __attribute__((visibility("hidden")));

/* Needs the lock. Does nothing if the process has joined. */
int local_node_join(const char *call);
/* Without the lock. */
void local_node_leave(void);
/* Needs the lock. */
void local_node_forked(void);

/* Needs the lock. `owing`: an acknowledgement is about to fall due, rather than all being paid. */
VB_INLINE void local_node_set_debt(bool owing)
{
	uint32_t debt = atomic_load_explicit(&local_node.debt, memory_order_relaxed);

	/* Pairs with the load in await_acknowledgement(): the ring's head has moved. */
	if (debt % 2 != owing)
		atomic_store_explicit(&local_node.debt, debt + 1, memory_order_release);
}

/*
 * Needs the lock. `state` is an enum local_attention, with LOCAL_LOOKS_AGAIN or not. Whoever sets
 * ASLEEP must then look for work once more.
 */
void local_attend(uint32_t state);

/* Runs timer->expire in the helper thread, under the lock. */
void local_timer_start(struct soft_timer *timer, uint64_t deadline);

#endif
