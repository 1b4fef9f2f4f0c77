#include "providers/soft/local/reap.h"

#include "providers/soft/local/numbers.h"
#include "providers/soft/requester.h"
#include "providers/soft/responder.h"

/* IBA 12.7.39: an rnr_retry that never runs out. */
#define RNR_FOR_EVER 7
/* A process can lose the CPU for longer than an adapter's time-outs allow for. */
#define LEAST_PATIENCE (100 * VB_MILLISECOND)
#define LONGEST_PAUSE (100 * VB_MILLISECOND)
#define WARN_AFTER VB_SECOND

static void explain(const struct soft_qp *soft, const struct local_request *answer, uint32_t psn)
{
	uint32_t target = soft->attr.dest_qp_num;

	if (soft_qp_sends_xrc(soft) && !local_is_target_number(target))
		soft_because(
			soft->engine,
			"dest_qp_num is 0x%x, but an XRC_SEND QP needs an XRC_RECV QP's number",
			target);
	else
		local_because_refused(target, answer->verdict, psn, answer->found);
}

/* Waits to try again. False if the refusal has lasted for `patience`. */
static bool pause_for(struct local_qp *qp, const struct local_request *answer, uint64_t patience)
{
	uint8_t verdict = answer->verdict;
	bool rnr = verdict == SOFT_NO_RECEIVE;
	uint64_t now = vb_now();
	uint64_t lasted, delay;

	if (!qp->refusal || qp->refused_counter != qp->soft.sq.sent ||
	    (qp->refusal == SOFT_NO_RECEIVE) != rnr) {
		qp->refused_since = now;
		qp->warned = false;
	}
	qp->refusal = verdict;
	qp->refused_counter = qp->soft.sq.sent;
	lasted = now - qp->refused_since;
	if (lasted >= patience)
		return false;

	if (lasted >= WARN_AFTER && !qp->warned) {
		qp->warned = true;
		explain(&qp->soft, answer, answer->psn);
		vb_log(VB_LOG_WARN, "QP 0x%x has been retrying a request for a second: %s",
		       qp->soft.ibv.qp_num, qp->soft.engine->cause);
	}

	/* After an RNR, the other end says when to go on. */
	delay = rnr ? LONGEST_PAUSE : vb_min(lasted / 4 + VB_MILLISECOND / 2, LONGEST_PAUSE);
	qp->paused = true;
	local_timer_start(&qp->timer, now + vb_min(delay, patience - lasted));
	return true;
}

static void retry_for_receive(struct local_qp *qp, const struct local_request *answer)
{
	uint8_t timer_code = (uint8_t)answer->found;
	struct soft_qp *soft = &qp->soft;
	uint8_t retries = soft->attr.rnr_retry;

	if (pause_for(qp, answer,
		      retries == RNR_FOR_EVER ? VB_NEVER : retries * soft_rnr_delay(timer_code)))
		return;
	soft_because(soft->engine,
		     "the peer's QP 0x%x had no receive posted, and rnr_retry %u with its "
		     "min_rnr_timer %u ran out; post receives first, or set rnr_retry to 7 to wait",
		     soft->attr.dest_qp_num, retries, timer_code);
	soft_requester_fail(soft, IBV_WC_RNR_RETRY_EXC_ERR);
}

static void fail_remotely(struct local_qp *qp, uint8_t verdict, uint32_t position)
{
	static const enum ibv_wc_status statuses[] = {
		[SOFT_INVALID_REQUEST] = IBV_WC_REM_INV_REQ_ERR,
		[SOFT_ACCESS_ERROR] = IBV_WC_REM_ACCESS_ERR,
		[SOFT_OPERATION_ERROR] = IBV_WC_REM_OP_ERR,
	};
	char reason[LOCAL_REASON];

	memcpy(reason, qp->peer->out.ring->reasons[position % LOCAL_SLOTS], sizeof(reason));
	reason[sizeof(reason) - 1] = '\0';
	soft_because(qp->soft.engine, "at the peer's QP 0x%x, %s", qp->soft.attr.dest_qp_num,
		     reason);
	soft_requester_fail(&qp->soft, statuses[verdict]);
}

/* The responder has ignored all that followed, so sending starts again from this request. */
static VB_COLD void refused(struct local_qp *qp, const struct local_shadow *shadow,
			    uint32_t position)
{
	const struct local_request answer = local_slot_at(qp->peer->out.ring, position)->request;
	struct soft_qp *soft = &qp->soft;

	if (soft->type == IBV_QPT_UC) {
		qp->syncing = false;
		qp->synced = false;
		qp->ring_only = true;
		return;
	}
	/* Asking for terms takes no PSN, so the next request may have found the other end ready. */
	if (!shadow->actions && qp->in_flight) {
		qp->syncing = false;
		qp->synced = false;
		return;
	}
	local_qp_abandon(qp);
	qp->window = 1;
	soft->sq.sent = shadow->counter;
	soft->sq.offset = shadow->offset;
	soft->sq.retried = shadow->counter + 1;
	soft->attr.sq_psn = shadow->psn;

	if (answer.verdict == LOCAL_NOT_PULLED || answer.verdict == LOCAL_CANNOT_PULL) {
		qp->ring_only = true;
		qp->peer->cannot_pull |= answer.verdict == LOCAL_CANNOT_PULL;
	} else if (answer.verdict == SOFT_NO_RECEIVE) {
		retry_for_receive(qp, &answer);
	} else if (answer.verdict >= SOFT_INVALID_REQUEST &&
		   answer.verdict <= SOFT_OPERATION_ERROR) {
		fail_remotely(qp, answer.verdict, position);
	} else if (answer.verdict < LOCAL_NO_QP || answer.verdict > LOCAL_WRONG_PSN) {
		qp->paused = true;
		local_peer_damaged(qp->peer);
	} else if (!pause_for(qp, &answer,
			      answer.verdict <= LOCAL_WRONG_TYPE
				      ? local_qp_linger(qp)
				      : vb_max(soft_requester_patience(soft), LEAST_PATIENCE))) {
		explain(soft, &answer, shadow->psn);
		soft_requester_fail(soft, IBV_WC_RETRY_EXC_ERR);
	}
}

static void take_terms(struct local_qp *qp, const struct soft_send *next, struct local_terms terms)
{
	qp->syncing = false;
	qp->heard = true;
	if (terms.gate >= SOFT_MAX_QP) {
		qp->paused = true;
		local_peer_damaged(qp->peer);
		return;
	}
	qp->terms = terms;
	qp->ordinal_offset = terms.taken - next->ordinal;
	qp->credits.word = 0;
	qp->synced = true;
}

static bool take_result(struct local_qp *qp, struct soft_send *send,
			const struct local_shadow *shadow, const struct local_slot *slot)
{
	struct soft_buffers buffers;
	enum ibv_wc_status status =
		soft_requester_map(&qp->soft, send, shadow->offset, shadow->length, &buffers);

	qp->fetches--;
	if (vb_unlikely(status)) {
		soft_requester_fail(&qp->soft, status);
		return false;
	}
	if (shadow->actions & SOFT_READS)
		soft_buffers_scatter(&buffers, &qp->peer->out.ring->arena[shadow->data_at]);
	else
		soft_buffers_scatter(&buffers, &slot->body.transfer.operand);
	return true;
}

VB_INLINE void accepted(struct local_qp *qp, const struct local_shadow *shadow,
			const struct local_slot *slot)
{
	struct soft_send *send = soft_send_at(&qp->soft.sq, shadow->counter);

	qp->window += qp->window < LOCAL_SLOTS;
	if (vb_unlikely(!shadow->actions)) {
		take_terms(qp, send, slot->body.terms);
		return;
	}
	if ((shadow->actions & SOFT_FETCHES) && !take_result(qp, send, shadow, slot))
		return;
	if (shadow->flags & LOCAL_LAST) {
		send->done = true;
		soft_requester_retire(&qp->soft);
	}
}

bool local_reap(struct local_peer *peer)
{
	struct local_outbox *out = &peer->out;
	uint32_t head = local_peer_head(peer);
	bool any_refused;

	if (head == out->reaped || peer->damaged)
		return false;
	/* Unless one was refused, the slots' cache lines can stay where they are. */
	any_refused = atomic_load_explicit(&out->ring->last_refused, memory_order_relaxed) -
			      out->reaped - 1 <
		      LOCAL_SLOTS;

	for (uint32_t position = out->reaped; position != head && out->awaited; position++) {
		struct local_shadow *shadow = local_shadow_at(out, position);
		const struct local_slot *slot = local_slot_at(out->ring, position);
		struct local_qp *qp = shadow->qp;

		if (!qp)
			continue;
		shadow->qp = NULL;
		qp->in_flight--;
		out->awaited--;
		if (vb_unlikely(any_refused) && slot->request.verdict)
			refused(qp, shadow, position);
		else
			accepted(qp, shadow, slot);
		if (soft_requester_has_work(&qp->soft) && !qp->paused)
			local_qp_wait(qp, peer);
	}
	local_outbox_free(out, head);
	return true;
}

void local_reap_resume(struct local_peer *peer, uint32_t qp_num)
{
	struct local_qp *qp = local_numbers_find(qp_num);

	if (!qp || qp->peer != peer || !qp->paused || qp->refusal != SOFT_NO_RECEIVE)
		return;
	qp->paused = false;
	soft_timer_cancel(&qp->timer);
	local_qp_wait(qp, peer);
}
