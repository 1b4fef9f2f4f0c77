#include "providers/soft/srq.h"

#include <errno.h>
#include <stdlib.h>

#include "providers/soft/events.h"
#include "providers/soft/target.h"
#include "providers/soft/xrcd.h"

static const char call[] = "ibv_create_srq";

static void count_uses(struct soft_srq *srq, int change)
{
	srq->pd->object.users += change;
	if (srq->xrcd) {
		srq->xrcd->object.users += change;
		srq->cq->object.users += change;
	}
}

static void detach(struct soft_srq *srq)
{
	struct soft_engine *engine = srq->object.context->engine;

	if (srq->reachable) {
		engine->xrc_device->link->xrc->remove_srq(srq);
		soft_targets_forget_srq(engine, srq);
	}
	if (srq->xrcd)
		soft_cq_purge_queue(srq->cq, &srq->queue.freed);
	count_uses(srq, -1);
	soft_object_remove(&srq->object);
}

static void release(struct soft_srq *srq)
{
	soft_recv_queue_release(&srq->queue);
	free(srq);
}

static void discard(struct soft_object *object)
{
	struct soft_srq *srq = vb_container_of(object, struct soft_srq, object);

	detach(srq);
	release(srq);
}

static int attach(struct soft_srq *srq, struct soft_context *context)
{
	int error = soft_object_add(&srq->object, context, SOFT_SRQ, discard, call);

	if (error)
		return error;
	if (srq->xrcd) {
		error = soft_xrcd_prepare(srq->xrcd, call)
				?: context->device->link->xrc->add_srq(srq, call);
		srq->reachable = !error;
	}
	if (error)
		soft_object_remove(&srq->object);
	else
		count_uses(srq, 1);
	return error;
}

int soft_srq_create(struct ibv_context *ibv, struct ibv_srq_init_attr_ex *attr,
		    struct ibv_srq **created)
{
	struct soft_context *context = soft_context_of(ibv);
	uint32_t depth = attr->attr.max_wr;
	uint32_t max_sge = vb_max(attr->attr.max_sge, 1U);
	struct soft_srq *srq;
	int error;

	if (attr->srq_type == IBV_SRQT_TM)
		return vb_fail(EOPNOTSUPP,
			       "%s_ex: srq_type is IBV_SRQT_TM, but %s has no tag matching", call,
			       ibv->device->name);
	if (depth < 1 || depth > SOFT_MAX_WR)
		return vb_fail(EINVAL, "%s: max_wr is %u; it must be from 1 to %u", call, depth,
			       SOFT_MAX_WR);
	if (max_sge > SOFT_MAX_SGE)
		return vb_fail(EINVAL, "%s: max_sge is %u; the most is %u", call, max_sge,
			       SOFT_MAX_SGE);

	srq = calloc(1, sizeof(*srq));
	if (!srq)
		return soft_no_memory(call, sizeof(*srq));
	srq->pd = soft_pd_of(attr->pd);
	if (attr->srq_type == IBV_SRQT_XRC) {
		srq->xrcd = soft_xrcd_of(attr->xrcd);
		srq->cq = soft_cq_of(attr->cq);
	}
	error = soft_recv_queue_init(&srq->queue, &depth, max_sge, srq->pd->object.handle, call);
	/* As a ConnectX: UCX fills all that it is granted, and sizes its CQ by what it asked. */
	if (depth == attr->attr.max_wr + 1)
		srq->queue.depth = --depth;
	if (!error) {
		soft_enter(context->engine);
		error = attach(srq, context);
		soft_leave(context->engine);
	}
	if (error) {
		release(srq);
		return error;
	}
	attr->attr.max_wr = depth;
	attr->attr.max_sge = max_sge;
	srq->ibv.handle = srq->object.handle;
	*created = &srq->ibv;
	return 0;
}

int soft_srq_modify(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask)
{
	struct soft_srq *srq = soft_srq_of(ibv);
	struct soft_engine *engine = srq->object.context->engine;

	if (mask & IBV_SRQ_MAX_WR)
		return vb_fail(
			EOPNOTSUPP,
			"ibv_modify_srq(SRQ 0x%x): the mask has IBV_SRQ_MAX_WR, but %s cannot "
			"resize an SRQ",
			ibv->handle, ibv->context->device->name);
	if (!(mask & IBV_SRQ_LIMIT))
		return 0;
	if (attr->srq_limit > srq->queue.depth)
		return vb_fail(EINVAL, "ibv_modify_srq(SRQ 0x%x): srq_limit is %u, above max_wr %u",
			       ibv->handle, attr->srq_limit, srq->queue.depth);

	soft_enter(engine);
	srq->limit = attr->srq_limit;
	soft_leave(engine);
	return 0;
}

int soft_srq_query(struct ibv_srq *ibv, struct ibv_srq_attr *attr)
{
	struct soft_srq *srq = soft_srq_of(ibv);
	struct soft_engine *engine = srq->object.context->engine;

	soft_enter(engine);
	attr->max_wr = srq->queue.depth;
	attr->max_sge = srq->queue.max_sge;
	attr->srq_limit = srq->limit;
	soft_leave(engine);
	return 0;
}

int soft_srq_number(struct ibv_srq *ibv, uint32_t *number)
{
	const struct soft_srq *srq = soft_srq_of(ibv);

	if (!srq->xrcd)
		return vb_fail(EOPNOTSUPP,
			       "ibv_get_srq_num(SRQ 0x%x): only an XRC SRQ has a number",
			       ibv->handle);
	*number = srq->number;
	return 0;
}

int soft_srq_destroy(struct ibv_srq *ibv)
{
	struct soft_srq *srq = soft_srq_of(ibv);
	struct soft_engine *engine = srq->object.context->engine;
	int error;

	soft_enter(engine);
	error = soft_object_check_unused(&srq->object, "ibv_destroy_srq");
	if (!error)
		detach(srq);
	soft_leave(engine);
	if (error)
		return error;

	vb_srq_await_acks(ibv, srq->object.events_read);
	release(srq);
	return 0;
}

void soft_srq_check_limit(struct soft_srq *srq)
{
	if (srq->queue.posted - srq->queue.taken >= srq->limit)
		return;
	srq->limit = 0;
	soft_events_raise(&srq->object, &srq->ibv, IBV_EVENT_SRQ_LIMIT_REACHED);
}
