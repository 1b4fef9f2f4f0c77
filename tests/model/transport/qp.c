/* What each state means for a QP's turn (IBA 10.3.1), and how a QP or its CQ fails. */
#include <stdlib.h>
#include <string.h>

#include "transport.h"

/* Bursts or flushes of one QP, before the next has its turn. */
#define STEPS_IN_A_TURN 16

/* A DC target loses only the one connection. */
void qp_fail(struct qp *qp)
{
	if (qp->attr.qp_state == IBV_QPS_ERR || qp->type == MODEL_QPT_DCT)
		return;
	qp->attr.qp_state = IBV_QPS_ERR;
	qp->attr.sq_draining = false;
	flow_of(qp)->announce_last_receive = qp->srq;
}

/* A CQ that has overrun takes nothing more, and fails each QP that comes to it. */
void qp_complete(struct cq *cq, struct completion *completion)
{
	struct qp *qp = completion->qp;

	completion->wc.qp_num = qp->number;
	if (!cq->overrun) {
		if (device->complete(cq, completion))
			return;
		cq->overrun = true;
		cq_event(cq, IBV_EVENT_CQ_ERR);
	}
	if (qp->attr.qp_state != IBV_QPS_ERR)
		qp_event(qp, IBV_EVENT_QP_FATAL);
	qp_fail(qp);
}

static bool flush_step(struct qp *qp)
{
	struct flow *flow = flow_of(qp);
	bool send = requester_flush_one(qp), receive = receive_flush_one(qp);

	if (flow->announce_last_receive)
		qp_event(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	flow->announce_last_receive = false;
	return send || receive;
}

static bool drain_step(struct qp *qp)
{
	struct flow *flow = flow_of(qp);

	if (flow->busy)
		return requester_step(qp);
	if (!qp->attr.sq_draining)
		return false;
	qp->attr.sq_draining = false;
	if (flow->announce_drain)
		qp_event(qp, IBV_EVENT_SQ_DRAINED);
	return true;
}

static bool step(struct qp *qp)
{
	switch (qp->attr.qp_state) {
	case IBV_QPS_RTS:
		return requester_step(qp);
	case IBV_QPS_SQD:
		return drain_step(qp);
	case IBV_QPS_SQE:
		return requester_flush_one(qp);
	case IBV_QPS_ERR:
		return flush_step(qp);
	default:
		return false;
	}
}

static bool take_turn(struct qp *qp)
{
	int steps = 0;

	while (steps < STEPS_IN_A_TURN && step(qp))
		steps++;
	return steps;
}

bool transport_turn(void)
{
	bool active = false;
	struct qp *qp;

	vb_list_for_each(qp, &model_qps, node)
		active |= take_turn(qp);
	return active;
}

void transport_create_qp(struct qp *qp)
{
	qp->flow = allocate(sizeof(struct flow));
}

void transport_modify_qp(struct qp *qp, enum ibv_qp_state before, int mask)
{
	enum ibv_qp_state state = qp->attr.qp_state;
	struct flow *flow = flow_of(qp);

	qp->attr.sq_psn &= PSN_MASK;
	qp->attr.rq_psn &= PSN_MASK;
	if (state == before)
		return;
	qp->attr.sq_draining = state == IBV_QPS_SQD;
	if (state == IBV_QPS_RESET)
		memset(flow, 0, sizeof(*flow));
	if (state == IBV_QPS_SQD)
		flow->announce_drain =
			(mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && qp->attr.en_sqd_async_notify;
	if (state == IBV_QPS_ERR)
		flow->announce_last_receive = qp->srq;
	if (state == IBV_QPS_SQD || state == IBV_QPS_ERR)
		take_turn(qp);
}

void transport_destroy_qp(struct qp *qp)
{
	windows_forget_qp(qp);
	free(qp->flow);
	qp->flow = NULL;
}
