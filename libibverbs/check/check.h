/*
 * The layer behind `verbena run --check`. It keeps a shadow of each object, and of each request
 * until its completion is polled. It only watches: every call goes on to the provider unchanged.
 * Where it loses track it forgets, so that it may miss a mistake but does not invent one.
 */
#ifndef VB_LIBIBVERBS_CHECK_CHECK_H
#define VB_LIBIBVERBS_CHECK_CHECK_H

#include "common/spinlock.h"
#include "libibverbs/check/findings.h"
#include "libibverbs/check/table.h"
#include "libibverbs/core.h"
#include "libibverbs/layer/layer.h"

struct check_context {
	/* Covers the shadows. It is never held across a call to the provider. */
	struct vb_spinlock lock;
	struct check_table regions_by_lkey, qps_by_number, objects_by_address;
	/* Its PDs may have regions that another process registered. */
	bool is_shared;
	uint64_t requests, objects_made;
	struct vb_list objects, cqs;
	/* Taken before `lock`. Both are held to change `queues`, and this to set a queue's `qp`. */
	pthread_mutex_t control;
	struct vb_list queues;
	struct vb_list in_process;
};

/* Every shadow starts with one. */
struct check_object {
	struct check_entry by_address;
	struct vb_list in_context;
	/* "QP", and "ibv_destroy_qp". */
	const char *kind, *ending;
	struct vb_site made_at;
	/* A library's, or a parent process's, or reported already. */
	bool is_excused;
	/* Optional: undoes what else refers to the shadow. Both locks are held. */
	void (*release)(struct check_context *context, struct check_object *object);
	/* Optional: runs in the child of a fork. */
	void (*forked)(struct check_object *object);
};

struct check_region {
	struct check_object object;
	struct check_entry by_lkey;
	uint32_t pd;
	/* What SGEs may name. */
	uint64_t iova, length;
	/* Where the CPU can safely read that, or NULL. */
	const char *memory;
	bool is_writable, peers_may_write;
	/* How often its memory has been summed, while it is young. */
	unsigned int sums;
	/* Every null MR of a device may have the one lkey. */
	bool is_in_any_pd;
	/* The pieces that point here. */
	size_t users;
};

struct check_cq {
	struct check_object object;
	uint32_t handle;
	struct ibv_comp_channel *channel;
	struct vb_list in_context;
	/* The completions that the recorded requests will give. */
	uint64_t owed;
	/* Its capacity; or no limit, if overruns were asked for or have been warned of. */
	uint64_t room;
	/* Armings less events read. Arming twice for one event leaves it too high. */
	atomic_long armings;
};

enum {
	CHECK_LAST = 1,
	CHECK_SIGNALLED = 2,
	CHECK_SUMMED = 4,
	/* A receive has completed on its QP since it was posted. */
	CHECK_ANSWERED = 8,
	/* The device writes it. */
	CHECK_FILLED = 16
};

/* One SGE of a request. A request has at least one piece, and only the last is signalled. */
struct check_piece {
	uint64_t wr_id, addr, sum;
	struct check_region *region;
	struct vb_site site;
	uint32_t length, flags;
};

/* A work queue. */
struct check_queue {
	/* A ring, from `head` to `tail`, which only rise. */
	struct check_piece *pieces;
	size_t size, head, tail;
	/* Of the requests in it. */
	size_t requests, signalled;
	uint32_t depth, max_sge, pd;
	/* It is flushing, or its completions cannot be told: nothing is recorded. */
	bool is_untracked;
	struct check_cq *cq;
	/* For sentences: "QP" and its number. */
	const char *kind;
	uint32_t number;
	/* NULL for an SRQ or a WQ, and while the QP is being destroyed. */
	struct ibv_qp *qp;
	/* The SRQ's queue, in the receive queue of a QP that has one. */
	struct check_queue *shared;
	/* Of an SRQ: its QPs. */
	size_t sharers;
	struct vb_list in_context;
};

/* An SRQ or a WQ. */
struct check_receiver {
	struct check_object object;
	struct check_queue queue;
};

/* What the ibv_wr_*() calls of a batch have said. */
struct check_draft {
	uint64_t wr_id;
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	size_t first_sge, sge_count;
	struct vb_site site;
};

struct check_batch {
	struct check_draft *drafts;
	struct ibv_sge *sges;
	size_t draft_count, draft_room, sge_count, sge_room;
	bool is_lost;
};

struct check_qp {
	struct check_object object;
	struct check_entry by_number;
	struct check_queue sends, receives;
	bool signals_all;
	/* It has been ready to receive since it was last forgotten. */
	bool has_run;
	/* It has a completion counter. */
	bool is_counted;
	/* The thread whose turn it is to post, which keeps records in order. It owns `batch`. */
	_Atomic uintptr_t poster;
	struct check_batch batch;
};

/* For macros that take a list in parentheses. */
#define UNPACK(...) __VA_ARGS__

#define check_below(context) vb_below(VB_LEVEL_CHECK, context)
#define check_shadow_of(object) (vb_side_of(object)->state[VB_LEVEL_CHECK])

static inline struct check_context *check_context_of(struct ibv_context *context)
{
	return vb_stack_of(context)->state[VB_LEVEL_CHECK];
}

/* objects.c */

/* A zeroed shadow of `size` bytes, made at the caller's site. NULL is an explained ENOMEM. */
void *check_new(size_t size, const char *kind, const char *ending);
/* Ends a create op: keeps the shadow, or frees it after an error. Returns the error. */
int check_adopt(struct ibv_context *context, void *shadow, const void *object, int error);
void *check_find(struct ibv_context *context, const void *object);
/* Ends a destroy op: frees the shadow, unless it failed. Returns the error. */
int check_drop(struct ibv_context *context, void *shadow, int error);

int check_opened(struct ibv_context *context);
void check_close(struct vb_context *context);

/* Each of these fills the slots of the verbs in the file of its name. */
void check_offer_builders(struct vb_layer *layer);
void check_offer_plain(struct vb_layer *layer);
void check_offer_poll(struct vb_layer *layer);
void check_offer_post(struct vb_layer *layer);
void check_offer_queues(struct vb_layer *layer);
void check_offer_regions(struct vb_layer *layer);
void check_offer_waits(struct vb_layer *layer);

#endif
