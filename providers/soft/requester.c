#include "providers/soft/requester.h"

#include "providers/soft/events.h"
#include "providers/soft/window.h"

VB_INLINE const struct ibv_wc *complete(struct soft_qp *qp, const struct soft_send *send,
					enum ibv_wc_status status)
{
	return soft_requester_report(qp, send->wr_id, send->wc_opcode, status ? 0 : send->length,
				     status);
}

static struct soft_tally *tally_of(const struct soft_qp *qp, const struct soft_send *send)
{
	if (send->actions & SOFT_SENDS)
		return qp->tallies[SOFT_TALLY_SEND];
	if (send->actions & (SOFT_WRITES | SOFT_STORES))
		return qp->tallies[SOFT_TALLY_WRITE];
	return (send->actions & SOFT_READS) ? qp->tallies[SOFT_TALLY_READ] : NULL;
}

/* A counter stands in for the CQ, so what it counts is freed without being polled. */
static VB_NOINLINE void count_done(struct soft_qp *qp, const struct soft_send *send)
{
	struct soft_send_queue *queue = &qp->sq;
	struct soft_tally *tally = tally_of(qp, send);

	if (!tally)
		return;
	soft_tally_add(tally, true, send->length);
	queue->freed += queue->completed - queue->reported;
	queue->reported = queue->completed;
}

void soft_requester_retire(struct soft_qp *qp)
{
	struct soft_send_queue *queue = &qp->sq;

	while (queue->completed != queue->sent) {
		const struct soft_send *send = soft_send_at(queue, queue->completed);

		if (!send->done)
			break;
		queue->completed++;
		soft_amount_add(&qp->traffic->requests[send->wc_opcode], send->length);
		if (vb_unlikely(qp->tallied))
			count_done(qp, send);
		if (send->flags & IBV_SEND_SIGNALED)
			complete(qp, send, IBV_WC_SUCCESS);
	}
	if (vb_unlikely(qp->draining))
		soft_requester_check_drained(qp);
}

/* An adapter has sent them by then, so programs post datagrams and leave without polling. */
void soft_requester_linger(struct soft_qp *qp)
{
	const uint64_t patience = 500 * VB_MILLISECOND;
	uint64_t until = vb_now() + patience;

	while (soft_requester_has_unsent(qp) && vb_now() < until) {
		uint32_t sent = qp->sq.sent;

		soft_pause(qp->engine, 100 * VB_MICROSECOND);
		soft_catch_up(qp->device, false);
		if (qp->sq.sent != sent)
			until = vb_now() + patience;
	}
}

void soft_requester_check_drained(struct soft_qp *qp)
{
	if (qp->sq.completed != qp->sq.drain_to)
		return;
	qp->draining = false;
	if (qp->attr.en_sqd_async_notify)
		soft_events_raise(&qp->object, &qp->ibv, IBV_EVENT_SQ_DRAINED);
}

static void complete_oldest(struct soft_qp *qp, enum ibv_wc_status status, const char *cause)
{
	const struct soft_send *send = soft_send_at(&qp->sq, qp->sq.completed++);
	const struct ibv_wc *wc = complete(qp, send, status);

	soft_traffic_fail(qp->traffic, status);
	soft_tally_add(tally_of(qp, send), false, 0);
	qp->sq.sent = qp->sq.completed;
	qp->sq.offset = 0;
	if (wc && cause)
		vb_explain_wc(wc, cause);
}

void soft_requester_fail(struct soft_qp *qp, enum ibv_wc_status status)
{
	struct soft_engine *engine = qp->engine;

	complete_oldest(qp, status, engine->cause);
	soft_because(engine, "an earlier send failed with \"%s\": %s", ibv_wc_status_str(status),
		     engine->cause);
	if (qp->type == IBV_QPT_RC) {
		qp->gave_up = status == IBV_WC_RETRY_EXC_ERR;
		soft_qp_fail(qp);
	} else if (qp->state != IBV_QPS_ERR) {
		/* IBA 10.3.1.6: an unreliable QP goes on receiving. */
		qp->state = IBV_QPS_SQE;
		soft_ledger_update(qp);
		qp->draining = false;
		vb_explain_flush(qp->ibv.qp_num, engine->cause);
		qp->link->qp_changed(qp, IBV_QP_STATE);
		soft_requester_flush(qp);
	}
}

void soft_requester_flush(struct soft_qp *qp)
{
	if (qp->pinned)
		return;
	if (qp->orphaned && qp->sq.completed != qp->sq.posted) {
		qp->orphaned = false;
		complete_oldest(qp, IBV_WC_RETRY_EXC_ERR, "the peer's process has ended");
	}
	while (qp->sq.completed != qp->sq.posted)
		complete_oldest(qp, IBV_WC_WR_FLUSH_ERR, NULL);
}

enum ibv_wc_status soft_requester_do_local(struct soft_qp *qp, struct soft_send *send)
{
	/* Whatever data the program gave it goes nowhere. */
	send->length = 0;
	if (send->actions & SOFT_UNBINDS)
		return soft_window_invalidate(qp, qp->pd_number, send->invalidate_key, false)
			       ? IBV_WC_SUCCESS
			       : IBV_WC_MW_BIND_ERR;
	return soft_window_bind(qp, &send->bind) ? IBV_WC_SUCCESS : IBV_WC_MW_BIND_ERR;
}

void soft_requester_explain_length(struct soft_qp *qp, const struct soft_send *send)
{
	if (send->actions & SOFT_ATOMIC)
		soft_because(qp->engine, "an atomic needs 8 bytes of local memory, not %u",
			     send->length);
	else
		soft_because(qp->engine, "the message has %s%u bytes, but %s is %u",
			     send->length == UINT32_MAX ? "at least " : "", send->length,
			     qp->type == IBV_QPT_UD ? "the MTU" : "max_msg_sz", qp->max_message);
}

uint64_t soft_requester_patience(const struct soft_qp *qp)
{
	/* IBA 9.7.6.1.3: 4.096 us * 2^timeout a try, and 0 turns the timer off. */
	if (!qp->attr.timeout)
		return VB_NEVER;
	return (4096ULL << qp->attr.timeout) * (qp->attr.retry_cnt + 1U);
}

uint64_t soft_rnr_delay(uint8_t code)
{
	/* IBA table 45: in units of 10 us, 1, 2, 3, 4, 6, 8, 12 and so on, with 0 the longest. */
	uint32_t step = (code & 31) ? (code & 31U) : 32U;
	uint64_t units = step == 1 ? 1 : (2ULL + step % 2) << (step / 2 - 1);

	return units * 10 * VB_MICROSECOND;
}
