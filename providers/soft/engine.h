/*
 * What a process's software devices share. One lock covers the engine, its devices, their objects
 * and their links.
 */
#ifndef VB_SOFT_ENGINE_H
#define VB_SOFT_ENGINE_H

#include "common/list.h"
#include "libibverbs/provider.h"
#include "providers/soft/capacity.h"
#include "providers/soft/keys.h"
#include "providers/soft/link.h"
#include "providers/soft/lock.h"
#include "providers/soft/timer.h"
#include "providers/soft/traffic.h"

#define SOFT_TARGET_BUCKETS 1024U

enum soft_kind {
	SOFT_QP,
	SOFT_TARGET_QP,
	SOFT_SRQ,
	SOFT_XRCD,
	SOFT_CQ,
	SOFT_CHANNEL,
	SOFT_COMP_CNTR,
	SOFT_MW,
	SOFT_MR,
	SOFT_DM,
	SOFT_AH,
	SOFT_PARENT,
	SOFT_TD,
	SOFT_PD,
	SOFT_KINDS
};

struct soft_engine {
	struct soft_lock lock;
	/* QPs that have entered ERR and are flushed before the lock is dropped. */
	struct vb_list failing;
	struct soft_keys keys;

	struct soft_timers timers;
	/* NULL in a simulation. */
	const struct soft_base_ops *base;
	/* The open devices, and the contexts of them all. */
	struct vb_list devices;
	struct vb_list contexts;
	/* See loans.h. */
	struct vb_list loans;
	/* QPs whose `traffic` is set. */
	struct vb_list counting;
	struct vb_list recalled;
	uint32_t objects[SOFT_KINDS];
	uint32_t last_handle;
	/* The channel for which a thread is in its link's `sleep`, or NULL. */
	const struct soft_channel *sleeping_on;
	/* Bytes of device memory. */
	uint32_t dm_used;
	/* Multicast: see groups.c. */
	struct soft_groups *groups;
	uint64_t last_attachment;
	int cancel_state;
	/* Taken before the lock. Covers opening and closing links. */
	pthread_mutex_t lifecycle;
	struct vb_list node;
	/* Why the request in hand fails. The function that finds the fault writes it. */
	char cause[VB_SENTENCE_MAX];
	/* XRC: see target.c. */
	struct soft_target *targets[SOFT_TARGET_BUCKETS];
	struct soft_device *xrc_device;
};

extern const struct vb_ops soft_ops;

/* Once, on zeroed memory that lasts as long as the process. */
void soft_engine_init(struct soft_engine *engine, const struct soft_base_ops *base);

/* Flushes the failing QPs. */
void soft_engine_settle(struct soft_engine *engine) VB_COLD;

void soft_because(struct soft_engine *engine, const char *format, ...) VB_PRINTF(2, 3) VB_COLD;

/* For post and poll, which reach no cancellation point. */
VB_INLINE void soft_lock(struct soft_engine *engine)
{
	soft_lock_take(&engine->lock);
}

VB_INLINE void soft_unlock(struct soft_engine *engine)
{
	if (vb_unlikely(!vb_list_empty(&engine->failing)))
		soft_engine_settle(engine);
	soft_lock_drop(&engine->lock);
}

/* For every other call: the lock, with thread cancellation held off. */
void soft_enter(struct soft_engine *engine);
void soft_leave(struct soft_engine *engine);

/* The lifecycle mutex, likewise. The value returned goes to the matching end. */
int soft_lifecycle_begin(struct soft_engine *engine);
void soft_lifecycle_end(struct soft_engine *engine, int cancel_state);

/* Leaves, sleeps briefly and enters again. */
void soft_pause(struct soft_engine *engine, uint64_t nanoseconds);

static inline uint32_t soft_mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

static inline uint32_t soft_power_of_two(uint32_t at_least)
{
	return at_least <= 1 ? 1 : 1U << (32 - __builtin_clz(at_least - 1));
}

#endif
