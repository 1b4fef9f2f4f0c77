/* A QP's changes of state, asked for or forced. The core knows which transitions are legal. */
#include <errno.h>

#include "providers/soft/events.h"
#include "providers/soft/qp.h"
#include "providers/soft/requester.h"
#include "providers/soft/responder.h"
#include "providers/soft/target_qp.h"

/* What decides whether a peer may reach the QP's memory. */
#define RIGHTS (IBV_QP_ACCESS_FLAGS | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_AV)

/* An XRC_SEND QP takes these from a program that gives RC's masks, and ignores them. */
#define RESPONDER_ATTRS (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)

static const char inherited[] = "the QP was inherited through fork; only the parent can use it";

void soft_qp_raise(struct soft_qp *qp, enum ibv_event_type event)
{
	if (qp->target)
		soft_target_raise(qp->target, event);
	else
		soft_events_raise(&qp->object, &qp->ibv, event);
}

static void enter_error(struct soft_qp *qp)
{
	qp->state = IBV_QPS_ERR;
	soft_ledger_update(qp);
	qp->draining = false;
	vb_list_append(&qp->engine->failing, &qp->failing);
	qp->link->qp_changed(qp, IBV_QP_STATE);
}

void soft_qp_fail(struct soft_qp *qp)
{
	if (qp->state == IBV_QPS_ERR)
		return;
	vb_explain_flush(qp->ibv.qp_num, qp->engine->cause);
	enter_error(qp);
}

void soft_qp_abort(struct soft_qp *qp, enum ibv_event_type event)
{
	if (qp->state == IBV_QPS_ERR)
		return;
	vb_log(VB_LOG_WARN, "QP 0x%x enters ERR with the event \"%s\": %s", qp->ibv.qp_num,
	       ibv_event_type_str(event), qp->engine->cause);
	soft_qp_raise(qp, event);
	soft_qp_fail(qp);
}

void soft_qp_flush(struct soft_qp *qp)
{
	vb_list_remove(&qp->failing);
	vb_list_remove(&qp->starved);
	if (qp->pinned)
		return;
	soft_requester_flush(qp);
	soft_responder_flush(qp);
	if (qp->srq && !qp->target)
		soft_events_raise(&qp->object, &qp->ibv, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void soft_qp_unpin(struct soft_qp *qp)
{
	if (!--qp->pinned && qp->state == IBV_QPS_ERR && vb_list_empty(&qp->failing))
		vb_list_append(&qp->engine->failing, &qp->failing);
}

void soft_qp_forked(struct soft_qp *qp)
{
	qp->inherited = true;
	if (qp->sq.builder != soft_thread())
		qp->sq.builder = 0;
	/* The queue may have moved out of an allocator's memory. */
	if (qp->batch.last)
		qp->batch.last = soft_send_at(&qp->sq, qp->sq.posted + qp->batch.count - 1);
	soft_because(qp->engine, "%s", inherited);
	soft_qp_fail(qp);
}

void soft_qp_reset(struct soft_qp *qp)
{
	if (qp->state == IBV_QPS_RESET)
		return;
	if (qp->state != IBV_QPS_ERR) {
		/* Through ERR, so that sends which have already succeeded still land. */
		enter_error(qp);
		soft_catch_up(qp->device, true);
	}
	vb_list_remove(&qp->failing);
	vb_list_remove(&qp->starved);

	soft_cq_purge(qp->send_cq, qp->ibv.qp_num);
	if (qp->recv_cq != qp->send_cq)
		soft_cq_purge(qp->recv_cq, qp->ibv.qp_num);
	soft_send_queue_clear(&qp->sq);
	qp->rq->freed += qp->landing_held;
	qp->own_rq.taken = qp->own_rq.posted;
	qp->own_rq.freed = qp->own_rq.posted;
	qp->landing_held = false;
	qp->contacted = false;
	qp->orphaned = false;
	qp->gave_up = false;
	qp->attr = (struct ibv_qp_attr){ .cap = qp->attr.cap };

	qp->state = IBV_QPS_RESET;
	soft_ledger_update(qp);
	qp->link->qp_changed(qp, IBV_QP_STATE);
	qp->link->qp_quiesce(qp);
}

static bool exceeds_port(struct soft_device *device, enum ibv_mtu mtu)
{
	if (device->protocol != SOFT_ROCE || mtu <= device->port.mtu)
		return false;
	soft_device_refresh(device);
	return mtu > device->port.mtu;
}

/* What this device refuses beyond the core's checks. A refusal sets the engine's cause. */
static int check_limits(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	struct soft_engine *engine = qp->engine;
	int error;

	if (mask & (IBV_QP_ALT_PATH | IBV_QP_RATE_LIMIT | IBV_QP_CAP)) {
		soft_because(engine, "%s has no alternate paths, rate limits or resizing of QPs",
			     soft_device_name(qp->device));
		return EOPNOTSUPP;
	}
	if (qp->inherited && (mask & IBV_QP_PORT)) {
		soft_because(engine, "%s", inherited);
		return EINVAL;
	}
	error = (mask & IBV_QP_AV) ? soft_address_check(qp->device, &attr->ah_attr) : 0;
	if (error) {
		soft_because(engine, "ah_attr.%s", engine->cause);
		return error;
	}
	if ((mask & IBV_QP_PATH_MTU) && exceeds_port(qp->device, attr->path_mtu))
		soft_because(engine,
			     "path_mtu is %u bytes, but the MTU of %s leaves room for only %u, the "
			     "port's active_mtu",
			     soft_mtu_bytes(attr->path_mtu), qp->device->port.interface,
			     soft_mtu_bytes(qp->device->port.mtu));
	else if ((mask & IBV_QP_PORT) && attr->port_num != SOFT_PORT)
		soft_because(engine, "port_num is %u; the only port is %u", attr->port_num,
			     SOFT_PORT);
	else if ((mask & IBV_QP_PKEY_INDEX) && attr->pkey_index)
		soft_because(engine, "pkey_index is %u; the only index is 0", attr->pkey_index);
	else if ((mask & IBV_QP_MAX_QP_RD_ATOMIC) &&
		 attr->max_rd_atomic > soft_max_rd_atomic(qp->device))
		soft_because(engine, "max_rd_atomic is %u; the most is %u", attr->max_rd_atomic,
			     soft_max_rd_atomic(qp->device));
	else if ((mask & IBV_QP_MAX_DEST_RD_ATOMIC) &&
		 attr->max_dest_rd_atomic > soft_max_rd_atomic(qp->device))
		soft_because(engine, "max_dest_rd_atomic is %u; the most is %u",
			     attr->max_dest_rd_atomic, soft_max_rd_atomic(qp->device));
	else if (qp->draining && (!(mask & IBV_QP_STATE) || attr->qp_state == IBV_QPS_RTS ||
				  attr->qp_state == IBV_QPS_SQD))
		soft_because(engine, "the send queue has not drained; await IBV_EVENT_SQ_DRAINED");
	else
		return 0;
	return EINVAL;
}

int soft_qp_check_limits(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state to = (mask & IBV_QP_STATE) ? attr->qp_state : qp->state;
	int error = check_limits(qp, attr, mask);

	if (error)
		return vb_fail(error, "ibv_modify_qp(QP 0x%x, %s->%s): %s", qp->ibv.qp_num,
			       vb_qp_state_name(qp->state), vb_qp_state_name(to),
			       qp->engine->cause);
	return 0;
}

int soft_qp_check_modify(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	return vb_qp_check_modify(&qp->ibv, qp->state, attr, mask)
		       ?: soft_qp_check_limits(qp, attr, mask);
}

void soft_qp_store_attributes(struct ibv_qp_attr *own, const struct ibv_qp_attr *attr, int mask)
{
#define STORE(bit, field) (own->field = (mask & (bit)) ? attr->field : own->field)
	STORE(IBV_QP_ACCESS_FLAGS, qp_access_flags);
	STORE(IBV_QP_PKEY_INDEX, pkey_index);
	STORE(IBV_QP_PORT, port_num);
	STORE(IBV_QP_QKEY, qkey);
	STORE(IBV_QP_AV, ah_attr);
	STORE(IBV_QP_PATH_MTU, path_mtu);
	STORE(IBV_QP_TIMEOUT, timeout);
	STORE(IBV_QP_RETRY_CNT, retry_cnt);
	STORE(IBV_QP_RNR_RETRY, rnr_retry);
	STORE(IBV_QP_RQ_PSN, rq_psn);
	STORE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	STORE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	STORE(IBV_QP_SQ_PSN, sq_psn);
	STORE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	STORE(IBV_QP_PATH_MIG_STATE, path_mig_state);
	STORE(IBV_QP_DEST_QPN, dest_qp_num);
#undef STORE
	own->dest_qp_num &= SOFT_24_BITS;
}

static void start_draining(struct soft_qp *qp, bool notify)
{
	struct soft_send_queue *queue = &qp->sq;
	/* IBA C10-35: a message that has begun is finished, however often it must be retried. */
	bool begun = queue->sent != queue->posted &&
		     (queue->offset || queue->retried == queue->sent + 1);

	qp->attr.en_sqd_async_notify = notify;
	queue->drain_to = queue->sent + begun;
	qp->draining = true;
	soft_requester_check_drained(qp);
}

int soft_qp_change(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	struct soft_engine *engine = qp->engine;
	enum ibv_qp_state from = qp->state;
	enum ibv_qp_state to = (mask & IBV_QP_STATE) ? attr->qp_state : from;
	int error;

	if (to == IBV_QPS_RESET) {
		soft_qp_reset(qp);
		return 0;
	}
	if (to == IBV_QPS_ERR) {
		soft_because(engine, "the program moved the QP to ERR, or disconnected it");
		soft_qp_fail(qp);
		qp->link->qp_quiesce(qp);
		return 0;
	}
	if (mask & IBV_QP_AV) {
		error = qp->link->qp_connect(qp, attr);
		if (error || qp->state != from)
			return error;
	}

	soft_qp_store_attributes(&qp->attr, attr, mask);
	qp->state = to;
	soft_ledger_update(qp);
	qp->link->qp_changed(qp, mask);
	if (to == IBV_QPS_SQD && from == IBV_QPS_RTS)
		start_draining(qp,
			       (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify);
	if (soft_requester_has_unsent(qp))
		qp->link->transmit(qp);
	if ((mask & RIGHTS) && from >= IBV_QPS_RTR)
		qp->link->qp_quiesce(qp);
	return 0;
}

static int modify(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	if (qp->link->qp_modify)
		return qp->link->qp_modify(qp, attr, mask);
	return soft_qp_check_modify(qp, attr, mask) ?: soft_qp_change(qp, attr, mask);
}

int soft_qp_modify(struct ibv_qp *ibv, const struct ibv_qp_attr *attr, int mask)
{
	struct soft_qp *qp = soft_qp_of(ibv);
	int error;

	soft_enter(qp->engine);
	/* What has arrived meets the QP as it was then. */
	soft_catch_up(qp->device, false);
	soft_engine_settle(qp->engine);
	if (qp->type == IBV_QPT_XRC_RECV)
		error = soft_target_qp_modify(qp, attr, mask);
	else
		error = modify(qp, attr, soft_qp_sends_xrc(qp) ? mask & ~RESPONDER_ATTRS : mask);
	soft_leave(qp->engine);
	return error;
}
