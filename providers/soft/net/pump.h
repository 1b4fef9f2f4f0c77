/*
 * Who serves the network links' sockets and timers. A program that polls does, and no thread is
 * woken for it. Otherwise a helper thread does, which sleeps while nothing happens. It takes over
 * within a few milliseconds of the last poll, and at once when the program arms a CQ.
 *
 * There is one pump, for all network devices. Everything here needs the engine's lock unless it
 * says otherwise. Callbacks run under it, with cancellation held off, and must not drop it.
 */
#ifndef VB_SOFT_NET_PUMP_H
#define VB_SOFT_NET_PUMP_H

#include <sys/epoll.h>

#include "providers/soft/device.h"

/* The owner fills in the first three fields, and zeroes the rest, which are the pump's. */
struct net_source {
	int fd;
	/*
	 * `events` are epoll's, level-triggered, so a call should do a bounded amount. True if it
	 * found anything. It may remove and free any source, its own too.
	 */
	bool (*ready)(struct net_source *source, uint32_t events);
	/*
	 * It carries data, and takes a call with EPOLLIN when nothing is there. While it is the
	 * busy one, a poller reads it without asking epoll first, which saves a system call.
	 */
	bool direct;
	bool added;
	uint32_t epoch;
	uint32_t events;
};

/*
 * Adds a source, or changes its events, which costs nothing if they are the same. Returns an errno
 * that it has not explained.
 */
int net_source_watch(struct net_source *source, uint32_t events);
/* Before its descriptor is closed. Harmless if it was not added, and in a forked child. */
void net_source_remove(struct net_source *source);

/* Runs timer->expire, within microseconds of the deadline. soft_timer_cancel() stops it. */
void net_timer_start(struct soft_timer *timer, uint64_t deadline);

/*
 * Work that is put off in the hope of sharing a system call, such as an ACK. It runs at the start
 * of the next poll, when the helper has finished a round, before the program sleeps, in catch_up,
 * and at exit.
 */
struct net_deferred {
	struct vb_list node;
	void (*run)(struct net_deferred *work);
};

static inline void net_deferred_init(struct net_deferred *work, void (*run)(struct net_deferred *))
{
	vb_list_init(&work->node);
	work->run = run;
}

/* Harmless if it is waiting already. */
void net_defer(struct net_deferred *work);

static inline void net_deferred_cancel(struct net_deferred *work)
{
	vb_list_remove(&work->node);
}

/* Is this callback the helper's, so that no reply from the program is about to follow? */
bool net_pump_in_helper(void);

/* Link ops. */
void net_poll(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted);
void net_expect_sleep(struct soft_device *device);
/* One system call if nothing has come. Does nothing inside a callback. */
void net_catch_up(struct soft_device *device, bool wholly);

/* The rest are netdev.c's. These two go in pairs, with the lifecycle mutex and without the lock. */
void net_pump_hold(struct soft_engine *engine);
void net_pump_release(void);
/*
 * In a forked child: forgets every source, timer and piece of work. The next net_source_watch()
 * starts the pump again.
 */
void net_pump_forked(void);

#endif
