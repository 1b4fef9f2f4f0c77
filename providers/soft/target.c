#include "providers/soft/target.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "providers/soft/events.h"
#include "providers/soft/target_qp.h"

/* The body may free `target`. */
#define for_each_target(target, engine)                                                            \
	for (uint32_t bucket_ = 0; bucket_ < SOFT_TARGET_BUCKETS; bucket_++)                       \
		for (struct soft_target * next_, *(target) = (engine)->targets[bucket_];           \
		     (target) && (next_ = (target)->next, true); (target) = next_)

/* Where the target is, or would be, in the table. */
static struct soft_target **place_of(struct soft_engine *engine, uint32_t number)
{
	struct soft_target **place = &engine->targets[number % SOFT_TARGET_BUCKETS];

	while (*place && (*place)->responder->ibv.qp_num != number)
		place = &(*place)->next;
	return place;
}

static struct soft_target *make(struct soft_engine *engine, uint32_t number,
				const struct soft_target_state *shared)
{
	struct soft_target *target = calloc(1, sizeof(*target));
	struct soft_qp *qp = calloc(1, engine->xrc_device->link->qp_size);
	struct soft_recv *landing =
		malloc(sizeof(*landing) + SOFT_MAX_SGE * sizeof(landing->sge[0]));

	if (!target || !qp || !landing) {
		free(target);
		free(qp);
		free(landing);
		return NULL;
	}
	qp->ibv.qp_num = number;
	qp->ibv.qp_type = IBV_QPT_XRC_RECV;
	qp->engine = engine;
	qp->device = engine->xrc_device;
	qp->link = qp->device->link;
	qp->type = IBV_QPT_RC;
	qp->max_message = SOFT_MAX_MESSAGE;
	qp->landing = landing;
	qp->target = target;
	vb_list_init(&qp->starved);
	vb_list_init(&qp->failing);
	soft_ledger_add_unlisted(qp);

	target->responder = qp;
	target->endings = shared->endings;
	target->events = shared->events;
	vb_list_init(&target->holders);
	return target;
}

/* Frees a target that this process has no more to do with. */
static void tidy(struct soft_target *target)
{
	struct soft_qp *qp = target->responder;

	if (qp->srq || !vb_list_empty(&target->holders))
		return;
	*place_of(qp->engine, qp->ibv.qp_num) = target->next;
	soft_ledger_remove(qp);
	free(qp->landing);
	free(qp);
	free(target);
}

static void leave_srq(struct soft_qp *qp)
{
	vb_list_remove(&qp->starved);
	qp->landing_held = false;
	qp->srq = NULL;
}

static void explain_flush(const struct soft_qp *qp, const char *what)
{
	char cause[VB_SENTENCE_MAX];

	/* A failure in this process has given its own cause. */
	if (!qp->landing_held || !vb_list_empty(&qp->failing))
		return;
	snprintf(cause, sizeof(cause), "only part of a message had come when the XRC_RECV QP %s",
		 what);
	vb_explain_flush(qp->ibv.qp_num, cause);
}

/* The SRQ's owner may not hold the target, so a partly filled receive is always flushed. */
static void flush(struct soft_qp *qp, const char *what)
{
	explain_flush(qp, what);
	qp->state = IBV_QPS_ERR;
	soft_qp_flush(qp);
	leave_srq(qp);
}

static void deliver_events(struct soft_target *target)
{
	const struct soft_target_state *shared = target->shared;
	uint32_t events = shared->events;

	if (events - target->events > SOFT_TARGET_EVENTS)
		target->events = events - SOFT_TARGET_EVENTS;
	for (; target->events != events; target->events++) {
		uint8_t type = shared->event_types[target->events % SOFT_TARGET_EVENTS];
		struct soft_target_qp *holder;

		if (type < IBV_EVENT_QP_FATAL || type > IBV_EVENT_SQ_DRAINED)
			continue;
		vb_list_for_each(holder, &target->holders, node)
			soft_events_raise(&holder->soft.object, &holder->soft.ibv, type);
	}
}

static void load(struct soft_target *target)
{
	const struct soft_target_state *shared = target->shared;
	struct soft_qp *qp = target->responder;
	uint8_t state = shared->state;

	if (vb_unlikely(target->endings != shared->endings)) {
		target->endings = shared->endings;
		flush(qp, "entered ERR or RESET in another process");
	}
	if (vb_unlikely(target->events != shared->events))
		deliver_events(target);
	qp->attr = shared->attr;
	qp->contacted = shared->contacted;
	qp->state = state <= IBV_QPS_SQD && (uint32_t)qp->attr.path_mtu <= IBV_MTU_4096
			    ? state
			    : IBV_QPS_ERR;
}

struct soft_target *soft_target_enter(struct soft_engine *engine, uint32_t number)
{
	struct soft_target_state *shared = engine->xrc_device->link->xrc->lock(number);
	struct soft_target **place = place_of(engine, number);
	struct soft_target *target = *place;

	if (vb_unlikely(!shared)) {
		if (target) {
			flush(target->responder, "lost its last holder");
			tidy(target);
		}
		errno = ENOENT;
		return NULL;
	}
	if (vb_unlikely(!target))
		target = *place = make(engine, number, shared);
	if (vb_unlikely(!target)) {
		engine->xrc_device->link->xrc->unlock(number, false);
		errno = ENOMEM;
		return NULL;
	}
	target->shared = shared;
	load(target);
	return target;
}

void soft_target_leave(struct soft_target *target)
{
	struct soft_target_state *shared = target->shared;
	struct soft_qp *qp = target->responder;

	if (vb_unlikely(!vb_list_empty(&qp->failing)))
		soft_target_stop(target, IBV_QPS_ERR);
	if (vb_unlikely(target->events != shared->events))
		deliver_events(target);
	shared->attr = qp->attr;
	shared->contacted = qp->contacted;
	shared->state = qp->state;

	qp->engine->xrc_device->link->xrc->unlock(qp->ibv.qp_num, target->news);
	target->shared = NULL;
	target->news = false;
	tidy(target);
}

static VB_COLD bool refuse(struct soft_qp *qp, bool exists, uint32_t srq_num)
{
	soft_because(qp->engine, "remote_srqn is 0x%x, which %s", srq_num,
		     exists ? "is an SRQ of another XRC domain"
			    : "is no XRC SRQ: it was destroyed, its process has ended, or the "
			      "number is wrong");
	soft_qp_abort(qp, IBV_EVENT_QP_REQ_ERR);
	return false;
}

bool soft_target_aim(struct soft_target *target, struct soft_srq *srq, uint32_t srq_num)
{
	struct soft_qp *qp = target->responder;

	if (vb_unlikely(!srq || srq->xrcd->id != target->shared->domain))
		return refuse(qp, srq, srq_num);
	if (vb_likely(qp->srq == srq))
		return true;

	/* Only a requester that was reset leaves either of these behind. */
	explain_flush(qp, "got a request for another SRQ");
	soft_responder_flush(qp);
	vb_list_remove(&qp->starved);

	qp->srq = srq;
	qp->rq = &srq->queue;
	qp->recv_cq = srq->cq;
	qp->pd_number = srq->queue.pd;
	return true;
}

void soft_target_raise(struct soft_target *target, enum ibv_event_type type)
{
	struct soft_target_state *shared = target->shared;

	/* Now, or a death before the end of this request would repeat IBV_EVENT_COMM_EST. */
	shared->contacted = target->responder->contacted;
	shared->event_types[shared->events++ % SOFT_TARGET_EVENTS] = type;
	target->news = true;
}

void soft_target_stop(struct soft_target *target, enum ibv_qp_state state)
{
	struct soft_qp *qp = target->responder;

	flush(qp, state == IBV_QPS_ERR ? "was moved to ERR" : "was reset or destroyed");
	qp->state = state;
	if (state == IBV_QPS_RESET) {
		qp->attr = (struct ibv_qp_attr){ 0 };
		qp->contacted = false;
	}
	target->endings = ++target->shared->endings;
	target->news = true;
}

void soft_target_let_go(struct soft_target *target)
{
	const struct soft_qp *qp = target->responder;

	if (qp->engine->xrc_device->link->xrc->let_go(qp->ibv.qp_num))
		soft_target_stop(target, IBV_QPS_RESET);
}

void soft_target_refresh(struct soft_engine *engine, uint32_t number)
{
	struct soft_target *target;

	if (!*place_of(engine, number))
		return;
	target = soft_target_enter(engine, number);
	if (target)
		soft_target_leave(target);
}

void soft_targets_refresh(struct soft_engine *engine)
{
	for_each_target(target, engine) soft_target_refresh(engine, target->responder->ibv.qp_num);
}

void soft_targets_forget_srq(struct soft_engine *engine, const struct soft_srq *srq)
{
	for_each_target(target, engine)
	{
		if (target->responder->srq != srq)
			continue;
		leave_srq(target->responder);
		tidy(target);
	}
}

void soft_targets_forked(struct soft_engine *engine)
{
	for_each_target(target, engine)
	{
		struct soft_qp *qp = target->responder;

		if (qp->landing_held)
			qp->rq->freed++;
		leave_srq(qp);
		tidy(target);
	}
}
