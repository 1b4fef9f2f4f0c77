/*
 * XRC targets. A target is the receiving half of a connection, and belongs to no process: it lives
 * while any holds it through an XRC_RECV QP (target_qp.h), and delivers to the SRQs of any.
 *
 * The link keeps its state where all can reach it. A process that works on it enters it, which
 * locks that state and loads it into an RC QP of its own, the responder; and leaves it, which
 * stores it again. A request is carried out by the process that has its SRQ, so it is the requester
 * that keeps them in order. All of this needs the engine's lock.
 */
#ifndef VB_SOFT_TARGET_H
#define VB_SOFT_TARGET_H

#include "providers/soft/responder.h"

#define SOFT_TARGET_EVENTS 8U

/* Shared between processes. All zeros is RESET. */
struct soft_target_state {
	uint64_t domain;
	/* How often it has entered ERR or RESET, which ends a message that is partly there. */
	uint32_t endings;
	/* How many events it has had, and the types of the latest. */
	uint32_t events;
	uint8_t event_types[SOFT_TARGET_EVENTS];
	uint8_t state;
	uint8_t contacted;
	struct ibv_qp_attr attr;
};

/* A target as one process knows it, for as long as that holds it or has its latest SRQ. */
struct soft_target {
	struct soft_qp *responder;
	/* NULL unless it is entered. */
	struct soft_target_state *shared;
	/* The shared counts, as far as they have been acted on here. */
	uint32_t endings;
	uint32_t events;
	/* The other processes must be told to look at it. */
	bool news;
	/* This process's XRC_RECV QPs. */
	struct vb_list holders;
	/* In the engine's table. */
	struct soft_target *next;
};

/* NULL with errno: ENOENT if there is no such target, or ENOMEM. Enter one at a time. */
struct soft_target *soft_target_enter(struct soft_engine *engine, uint32_t number);
/* May free it. */
void soft_target_leave(struct soft_target *target);

/* The next four are for a target that is entered. */

/*
 * Turns the responder to the SRQ that a request names; `srq` is NULL if there is none. False if the
 * request is invalid, which has failed the target.
 */
bool soft_target_aim(struct soft_target *target, struct soft_srq *srq, uint32_t srq_num);
/* An event for every holder, in every process. */
void soft_target_raise(struct soft_target *target, enum ibv_event_type type) VB_COLD;
/* Enters ERR or RESET. */
void soft_target_stop(struct soft_target *target, enum ibv_qp_state state);
/* This process has no holder any more. */
void soft_target_let_go(struct soft_target *target);

/* Acts on what other processes have done to one target, or to any. */
void soft_target_refresh(struct soft_engine *engine, uint32_t number);
void soft_targets_refresh(struct soft_engine *engine);

/* An XRC SRQ is about to go. */
void soft_targets_forget_srq(struct soft_engine *engine, const struct soft_srq *srq);
/* In a forked child, after its holders have let go. */
void soft_targets_forked(struct soft_engine *engine);

#endif
