#include "providers/soft/target_qp.h"

#include <errno.h>
#include <stdlib.h>

/* Taken from a program that gives RC's masks, and ignored. */
#define REQUESTER_ATTRS (IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

/* NULL if the QP was inherited, or the target's state is damaged. */
static struct soft_target *enter(const struct soft_qp *soft)
{
	return soft->inherited ? NULL : soft_target_enter(soft->engine, soft->ibv.qp_num);
}

static void detach(struct soft_target_qp *qp)
{
	struct soft_target *target;

	vb_list_remove(&qp->node);
	target = enter(&qp->soft);
	if (target) {
		if (vb_list_empty(&target->holders))
			soft_target_let_go(target);
		soft_target_leave(target);
	}
	qp->xrcd->object.users--;
	soft_object_remove(&qp->soft.object);
}

static void discard(struct soft_object *object)
{
	struct soft_target_qp *qp = vb_container_of(object, struct soft_target_qp, soft.object);

	detach(qp);
	free(qp);
}

static int create_target(struct soft_target_qp *qp, const char *call)
{
	struct soft_engine *engine = qp->soft.engine;
	int error = engine->xrc_device->link->xrc->create(qp->xrcd->id, &qp->soft.ibv.qp_num, call);
	struct soft_target *target;

	if (error)
		return error;
	target = enter(&qp->soft);
	if (!target) {
		engine->xrc_device->link->xrc->let_go(qp->soft.ibv.qp_num);
		return soft_no_memory(call, engine->xrc_device->link->qp_size);
	}
	vb_list_append(&target->holders, &qp->node);
	soft_target_leave(target);
	return 0;
}

static int open_target(struct soft_target_qp *qp, const char *call)
{
	struct soft_engine *engine = qp->soft.engine;
	uint32_t number = qp->soft.ibv.qp_num;
	struct soft_target *target = enter(&qp->soft);
	int error = 0;

	if (!target && errno == ENOMEM)
		return soft_no_memory(call, engine->xrc_device->link->qp_size);
	if (!target)
		return vb_fail(EINVAL,
			       "%s: qp_num 0x%x is no XRC_RECV QP: all who held it have let go, or "
			       "the number is wrong",
			       call, number);
	if (target->shared->domain != qp->xrcd->id)
		error = vb_fail(EINVAL, "%s: QP 0x%x is in another XRC domain", call, number);
	else if (vb_list_empty(&target->holders))
		error = engine->xrc_device->link->xrc->hold(number, call);
	if (!error)
		vb_list_append(&target->holders, &qp->node);
	soft_target_leave(target);
	return error;
}

static int make(struct soft_xrcd *xrcd, uint32_t number,
		int (*take_hold)(struct soft_target_qp *, const char *), const char *call,
		struct ibv_qp **made)
{
	struct soft_context *context = xrcd->object.context;
	struct soft_target_qp *qp = calloc(1, sizeof(*qp));
	int error;

	if (!qp)
		return soft_no_memory(call, sizeof(*qp));
	qp->soft.ibv.qp_num = number;
	qp->soft.engine = context->engine;
	qp->soft.device = context->device;
	qp->soft.link = context->device->link;
	qp->soft.type = IBV_QPT_XRC_RECV;
	qp->xrcd = xrcd;

	soft_enter(context->engine);
	error = soft_object_add(&qp->soft.object, context, SOFT_TARGET_QP, discard, call);
	if (error)
		goto leave;
	error = soft_xrcd_prepare(xrcd, call) ?: take_hold(qp, call);
	if (error) {
		soft_object_remove(&qp->soft.object);
		goto leave;
	}
	xrcd->object.users++;
	qp->soft.ibv.handle = qp->soft.object.handle;
	*made = &qp->soft.ibv;
leave:
	soft_leave(context->engine);
	if (error)
		free(qp);
	return error;
}

int soft_target_qp_create(struct ibv_xrcd *xrcd, struct ibv_qp **created)
{
	return make(soft_xrcd_of(xrcd), 0, create_target, "ibv_create_qp_ex", created);
}

int soft_target_qp_open(struct ibv_xrcd *xrcd, uint32_t qp_num, struct ibv_qp **opened)
{
	return make(soft_xrcd_of(xrcd), qp_num, open_target, "ibv_open_qp", opened);
}

int soft_target_qp_destroy(struct ibv_qp *ibv)
{
	struct soft_target_qp *qp = vb_container_of(ibv, struct soft_target_qp, soft.ibv);

	soft_enter(qp->soft.engine);
	detach(qp);
	soft_leave(qp->soft.engine);

	vb_qp_await_acks(ibv, qp->soft.object.events_read);
	free(qp);
	return 0;
}

void soft_target_qp_query(struct soft_qp *soft, struct ibv_qp_attr *attr)
{
	struct soft_target *target = enter(soft);

	*attr = (struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR };
	if (target) {
		*attr = target->responder->attr;
		attr->qp_state = target->responder->state;
		soft_target_leave(target);
	}
}

static int modify(struct soft_target *target, const struct ibv_qp_attr *attr, int mask)
{
	struct soft_qp *qp = target->responder;
	enum ibv_qp_state from = qp->state;
	enum ibv_qp_state to = (mask & IBV_QP_STATE) ? attr->qp_state : from;
	int error = soft_qp_check_modify(qp, attr, mask);

	if (error)
		return error;
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR) {
		soft_target_stop(target, to);
		return 0;
	}
	soft_qp_store_attributes(&qp->attr, attr, mask);
	qp->state = to;
	/* It has no send queue to drain. */
	if (to == IBV_QPS_SQD && from == IBV_QPS_RTS && (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) &&
	    attr->en_sqd_async_notify)
		soft_target_raise(target, IBV_EVENT_SQ_DRAINED);
	return 0;
}

int soft_target_qp_modify(struct soft_qp *soft, const struct ibv_qp_attr *attr, int mask)
{
	struct soft_target *target = enter(soft);
	int error;

	if (!target)
		return vb_fail(EINVAL, "ibv_modify_qp(QP 0x%x): %s", soft->ibv.qp_num,
			       soft->inherited
				       ? "the QP was inherited through fork; use ibv_open_qp"
				       : "the state that its processes share is damaged");
	error = modify(target, attr, mask & ~REQUESTER_ATTRS);
	soft_target_leave(target);
	return error;
}

void soft_target_qp_forked(struct soft_target_qp *qp)
{
	qp->soft.inherited = true;
	vb_list_remove(&qp->node);
}
