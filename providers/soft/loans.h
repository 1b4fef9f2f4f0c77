/*
 * Queue memory from a parent domain's allocator.
 *
 * A queue keeps its own memory, untouched and so uncommitted, while it uses the program's. A forked
 * child goes back to that, since an allocator's memory is either absent there or the parent's.
 * The allocator may call verbs, so it never runs under the lock.
 */
#ifndef VB_SOFT_LOANS_H
#define VB_SOFT_LOANS_H

#include "providers/soft/domain.h"

/* An allocator's resource_type. The upper half, the kernel driver's id, is 0. */
enum soft_resource {
	SOFT_RESOURCE_CQ = 1,
	SOFT_RESOURCE_SEND_QUEUE,
	SOFT_RESOURCE_RECEIVE_QUEUE,
	SOFT_RESOURCE_SRQ,
};

/* `*loan` is NULL if `pd` is, has no allocator, or leaves this one to us. */
int soft_loan_request(struct soft_pd *pd, enum soft_resource resource, size_t bytes,
		      const char *call, struct soft_loan **loan);
/* For a loan that was not started, or NULL. */
void soft_loan_repay(struct soft_loan *loan);

/* Ops that create the object, and then borrow its queues. */
int soft_loans_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
			 struct ibv_qp **created);
int soft_loans_create_srq(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
			  struct ibv_srq **created);

/* The rest need the lock. */

/* Moves the queue at `*pointer`, whose first `live` bytes matter, into the loan. */
void soft_loan_start(struct soft_loan *loan, struct soft_object *object, void *pointer,
		     size_t live);
/* Points the object's queues at their own memory again. The next soft_leave() repays. */
void soft_loans_recall(struct soft_object *object);
/* Drops the lock, and repays what was recalled. */
void soft_loans_settle(struct soft_engine *engine) VB_COLD;
/* As on any device, closing a context calls no allocator for what the program left in it. */
void soft_loans_forget(struct soft_engine *engine);

void soft_loans_before_fork(struct soft_engine *engine);
void soft_loans_forked(struct soft_engine *engine);

#endif
