/*
 * The requester of a connected QP. Its requests take effect in order: those in the ring by their
 * place in it, and a direct copy by waiting until the QP's earlier ones have been consumed.
 */
#include "providers/soft/local/transmit.h"

#include "providers/soft/local/credits.h"
#include "providers/soft/local/datagram.h"
#include "providers/soft/local/direct.h"
#include "providers/soft/local/pull.h"
#include "providers/soft/local/requests.h"
#include "providers/soft/local/xrc.h"
#include "providers/soft/requester.h"

/* From this size on, a direct copy is worth waiting for. */
#define BULK (16U * 1024)
/* The most that is copied directly in one hold of the lock. */
#define DIRECT_BUDGET (4 * LOCAL_CHUNK)
/* So many small one-sided requests, each this soon after the last, are a burst. */
#define BURST 4
#define BURST_GAP (VB_MICROSECOND / 2)

enum step {
	GO_ON,
	/* Until the QP's earlier requests have completed. */
	BEHIND,
	RING_FULL,
	BUDGET_SPENT,
	/* XRC: the next request is for another process. */
	ELSEWHERE,
};

struct pass {
	struct local_qp *qp;
	struct local_peer *peer;
	uint32_t copied;
	/* Some request has been marked done on the strength of a credit. */
	bool eager;
};

VB_INLINE struct local_shadow *commit(struct local_qp *qp, struct local_slot *slot, bool xrc,
				      uint16_t actions, uint8_t flags, uint32_t length,
				      uint32_t data_at)
{
	struct local_shadow *shadow =
		local_request_commit(qp, slot, xrc ? LOCAL_XRC : (uint8_t)qp->soft.type, actions,
				     flags, length, data_at);

	local_request_remember(qp, shadow, actions, length, data_at);
	return shadow;
}

/* Asks for the other end's terms. The answer also shows that all before it has been consumed. */
static enum step put_sync(struct local_qp *qp)
{
	uint32_t data_at;
	struct local_slot *slot = local_outbox_claim(&qp->peer->out, 0, &data_at);

	if (!slot)
		return RING_FULL;
	local_request_await(qp, commit(qp, slot, false, 0, LOCAL_NOTIFY, 0, data_at));
	qp->syncing = true;
	return GO_ON;
}

/*
 * A local error completes in its turn, so it is met again when its request is the oldest. While the
 * peer still copies an earlier part of it, that part's answer is awaited too.
 */
static VB_COLD enum step fail_locally(struct soft_qp *soft, enum ibv_wc_status status)
{
	if (soft->sq.completed == soft->sq.sent && !(soft->pinned && local_qp_of(soft)->in_flight))
		soft_requester_fail(soft, status);
	return BEHIND;
}

VB_INLINE void describe_transfer(union local_body *body, const struct soft_send *send)
{
	body->transfer.address = send->remote.address;
	body->transfer.key = send->remote.key;
	body->transfer.length = send->length;
}

/* Puts a request's next piece in the ring. `xrc` is constant, and `actions` where that pays. */
VB_INLINE enum step put_piece(struct pass *pass, struct soft_send *send, uint16_t actions,
			      bool eager, bool xrc)
{
	struct local_qp *qp = pass->qp;
	struct soft_qp *soft = &qp->soft;
	struct local_outbox *out = &pass->peer->out;
	uint32_t offset = soft->sq.offset;
	uint32_t length = vb_min(send->length - offset, LOCAL_PIECE);
	bool srq_in_body = xrc && local_xrc_number_in_body(actions);
	uint32_t room = ((actions & SOFT_SENDS) ? LOCAL_INLINE_SEND : LOCAL_INLINE_WRITE) -
			(srq_in_body ? sizeof(uint32_t) : 0);
	bool in_slot = !(actions & SOFT_READS) && !offset && length <= room;
	bool last = length == send->length - offset;
	bool awaited = soft->type == IBV_QPT_RC && !eager;
	uint8_t flags;
	uint32_t data_at;
	struct soft_buffers buffers;
	enum ibv_wc_status status = soft_requester_map(soft, send, offset, length, &buffers);
	struct local_shadow *shadow;
	struct local_slot *slot;

	if (vb_unlikely(status))
		return fail_locally(soft, status);
	slot = local_outbox_claim(out, in_slot ? 0 : length, &data_at);
	if (vb_unlikely(!slot))
		return RING_FULL;

	flags = (qp->in_ring ? 0 : LOCAL_FIRST) | (last ? LOCAL_LAST : 0) |
		(in_slot ? LOCAL_INLINE : 0) | (eager ? LOCAL_EAGER : 0) |
		(awaited ? LOCAL_NOTIFY : 0) |
		((send->flags & IBV_SEND_SOLICITED) ? LOCAL_SOLICITED : 0);

	if (!in_slot) {
		if (!(actions & SOFT_READS))
			soft_buffers_gather(&buffers, &out->ring->arena[data_at]);
		slot->body.transfer.offset = offset;
	} else if (actions & (SOFT_ATOMIC | SOFT_FLUSHES)) {
		slot->body.transfer.operand = send->remote.compare_add;
		slot->body.transfer.swap = send->remote.swap;
	} else {
		soft_buffers_gather(&buffers, (actions & SOFT_SENDS) ? slot->body.bytes
								     : slot->body.transfer.bytes);
	}
	if (!(actions & SOFT_SENDS))
		describe_transfer(&slot->body, send);

	slot->request.immediate = send->immediate;
	if (srq_in_body)
		slot->body.xrc.srq_num = send->remote.srq_num;
	else if (xrc)
		slot->request.srq_num = send->remote.srq_num;
	shadow = commit(qp, slot, xrc, send->actions, flags, length, data_at);
	soft->attr.sq_psn++;
	pass->eager |= eager;
	if (awaited) {
		local_request_await(qp, shadow);
		qp->fetches += !!(actions & SOFT_FETCHES);
	}
	if (vb_likely(last)) {
		local_request_move_on(qp, send, !awaited);
	} else {
		soft->sq.offset += length;
		qp->in_ring = true;
		/* The responder starts on this piece while we copy the next. */
		local_peer_wake(pass->peer);
	}
	return GO_ON;
}

static VB_NOINLINE enum step put_pull(struct pass *pass, struct soft_send *send)
{
	struct local_qp *qp = pass->qp;
	struct soft_qp *soft = &qp->soft;
	uint32_t length = vb_min(send->length - soft->sq.offset, LOCAL_CHUNK);
	bool last = length == send->length - soft->sq.offset;
	uint8_t flags = LOCAL_PULL | LOCAL_NOTIFY | (last ? LOCAL_LAST : 0) |
			((send->flags & IBV_SEND_SOLICITED) ? LOCAL_SOLICITED : 0);
	uint32_t data_at;
	struct local_slot *slot = local_outbox_claim(&pass->peer->out, 0, &data_at);

	if (!slot)
		return RING_FULL;
	local_pull_describe(qp, send, length, &slot->body);
	slot->request.immediate = send->immediate;
	local_request_await(qp, commit(qp, slot, false, send->actions, flags, 0, data_at));
	soft->attr.sq_psn++;
	if (last)
		local_request_move_on(qp, send, false);
	else
		soft->sq.offset += length;
	return GO_ON;
}

/* Without a receive in sight, one request goes ahead to find out, and the rest wait for it. */
VB_INLINE bool must_wait_for_receive(const struct local_qp *qp, enum local_credit credit)
{
	return credit == LOCAL_CREDIT_NONE && qp->in_flight && !qp->soft.sq.offset;
}

VB_INLINE enum step step_send(struct pass *pass, struct soft_send *send)
{
	struct local_qp *qp = pass->qp;
	enum local_credit credit = LOCAL_CREDIT_UNSURE;

	if (qp->soft.type == IBV_QPT_RC)
		credit = local_credits_check(qp, send);
	if (vb_unlikely(must_wait_for_receive(qp, credit)))
		return BEHIND;
	if (vb_unlikely(send->length >= LOCAL_PULL_FROM) && local_pull_possible(qp, send))
		return put_pull(pass, send);
	/* A credit says nothing of a window. */
	return put_piece(pass, send, SOFT_SENDS,
			 credit == LOCAL_CREDIT_SURE && !(send->actions & SOFT_INVALIDATES), false);
}

/* A system call each is the quickest way for one small request, but not for a stream. */
static bool in_burst(struct local_qp *qp)
{
	const struct soft_send_queue *queue = &qp->soft.sq;

	if (queue->posted - queue->freed < 2 ||
	    (queue->posted - queue->sent < 2 && vb_now() - qp->streak_at > BURST_GAP)) {
		qp->streak = 0;
		return false;
	}
	qp->streak += qp->streak < BURST;
	return qp->streak == BURST;
}

VB_INLINE enum step copy_directly(struct pass *pass, struct soft_send *send, bool mapped)
{
	struct local_qp *qp = pass->qp;
	struct soft_send_queue *queue = &qp->soft.sq;
	uint32_t length = vb_min(send->length - queue->offset, LOCAL_CHUNK);
	const struct local_reach reach = local_reach_of(
		qp, send->remote.key, send->remote.address, send->length,
		(send->actions & SOFT_WRITES) ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ);
	struct soft_buffers buffers;
	enum ibv_wc_status status;

	if (pass->copied >= DIRECT_BUDGET)
		return BUDGET_SPENT;
	status = soft_requester_map(&qp->soft, send, queue->offset, length, &buffers);
	if (vb_unlikely(status))
		return fail_locally(&qp->soft, status);
	if (vb_unlikely(!local_direct_copy(&reach, queue->offset, length, &buffers))) {
		qp->ring_only = true;
		return GO_ON;
	}

	pass->copied += mapped ? length : vb_max(length, BULK);
	queue->offset += length;
	if (!mapped && queue->posted - queue->freed > 1 && send->length < BULK)
		qp->streak_at = vb_now();
	/* Immediate data follows as a last, empty piece. */
	if (queue->offset == send->length && !(send->actions & SOFT_IMMEDIATE))
		local_request_move_on(qp, send, true);
	return GO_ON;
}

/* A bind or an invalidation, which waits for all before it to complete. */
static enum step step_local(struct local_qp *qp, struct soft_send *send)
{
	struct soft_qp *soft = &qp->soft;
	enum ibv_wc_status status;

	if (soft->sq.completed != soft->sq.sent)
		return BEHIND;
	status = soft_requester_do_local(soft, send);
	if (status)
		return fail_locally(soft, status);
	local_request_move_on(qp, send, true);
	soft_requester_retire(soft);
	return GO_ON;
}

static VB_NOINLINE enum step step_one_sided(struct pass *pass, struct soft_send *send)
{
	struct local_qp *qp = pass->qp;
	bool bulk = send->length >= BULK;
	bool could = !qp->ring_only && !qp->in_ring && send->length != qp->soft.sq.offset &&
		     (send->actions & (SOFT_WRITES | SOFT_READS)) &&
		     (bulk || !(send->actions & SOFT_IMMEDIATE));

	if (vb_unlikely(send->actions & SOFT_LOCAL))
		return step_local(qp, send);
	if ((send->actions & SOFT_IMMEDIATE) && qp->soft.type == IBV_QPT_RC &&
	    must_wait_for_receive(qp, local_credits_check(qp, send)))
		return BEHIND;

	if (could && (bulk || !qp->in_flight)) {
		bool mapped = local_direct_mapped(pass->peer, send->remote.key);

		if (mapped || local_direct_possible(pass->peer)) {
			if (qp->in_flight)
				return BEHIND;
			if (qp->synced && (bulk || mapped || !in_burst(qp)) &&
			    local_peer_has_consumed(pass->peer, qp->last_position))
				return copy_directly(pass, send, mapped);
			if (bulk)
				return put_sync(qp);
		}
	}
	return put_piece(pass, send, send->actions, false, false);
}

VB_INLINE bool held_back(const struct local_qp *qp, const struct soft_send *send)
{
	return vb_unlikely(qp->in_flight) &&
	       (qp->in_flight >= qp->window ||
		(qp->fetches && (send->flags & IBV_SEND_FENCE) && !qp->soft.sq.offset));
}

/* Two rings have no order between them, so one is drained before the other is used. */
static VB_NOINLINE enum step step_xrc(struct pass *pass, struct soft_send *send)
{
	struct local_qp *qp = pass->qp;

	if (vb_unlikely(send->actions & SOFT_LOCAL))
		return step_local(qp, send);
	if (held_back(qp, send))
		return BEHIND;
	if (send->remote.srq_num != qp->srq_num && !local_xrc_stays(qp, send->remote.srq_num))
		return qp->in_flight ? BEHIND : ELSEWHERE;
	return put_piece(pass, send, send->actions, false, true);
}

VB_INLINE enum step step(struct pass *pass)
{
	struct local_qp *qp = pass->qp;
	struct soft_qp *soft = &qp->soft;
	struct soft_send *send = soft_send_at(&soft->sq, soft->sq.sent);

	if (vb_unlikely(!qp->synced || !local_terms_hold(pass->peer, &qp->terms))) {
		/* It has no terms, since no one process speaks for its target. */
		if (soft->addressed)
			return step_xrc(pass, send);
		qp->synced = false;
		if (!qp->syncing && !qp->ring_only && !soft->sq.offset &&
		    !(send->actions & SOFT_LOCAL) &&
		    (soft->type == IBV_QPT_RC || !(send->actions & SOFT_SENDS)))
			return put_sync(qp);
	}
	if (held_back(qp, send))
		return BEHIND;
	if (send->actions & SOFT_SENDS)
		return step_send(pass, send);
	return step_one_sided(pass, send);
}

VB_INLINE enum step run_pass(struct pass *pass)
{
	struct local_qp *qp = pass->qp;
	struct local_peer *peer = pass->peer;
	uint16_t epoch = local_epoch(peer->segment);
	uint32_t first = peer->out.tail;
	enum step outcome = GO_ON;

	pass->eager = false;
	while (outcome == GO_ON && soft_requester_has_work(&qp->soft))
		outcome = step(pass);

	if (peer->out.tail != first) {
		local_peer_wake(peer);
		if (pass->eager && vb_unlikely(!local_requests_are_safe(qp, epoch)))
			local_requests_doubt(qp, first);
	}
	soft_requester_retire(&qp->soft);
	return outcome;
}

static VB_COLD void transmit_nowhere(struct local_qp *qp)
{
	struct soft_qp *soft = &qp->soft;
	const struct ibv_ah_attr *address = &soft->attr.ah_attr;

	while (soft_requester_has_work(soft)) {
		struct soft_send *send = soft_send_at(&soft->sq, soft->sq.sent);
		struct soft_buffers buffers;
		enum ibv_wc_status status;

		if (send->actions & SOFT_LOCAL) {
			if (step_local(qp, send) != GO_ON)
				return;
			continue;
		}
		if (soft->type == IBV_QPT_RC && qp->lingers) {
			if (!qp->paused)
				local_timer_start(&qp->timer, vb_now() + local_qp_linger(qp));
			qp->paused = true;
			return;
		}
		status = soft_requester_map(soft, send, 0, send->length, &buffers);
		if (status) {
			soft_requester_fail(soft, status);
			return;
		}
		if (qp->no_way)
			soft_because(soft->engine, "the process of QP 0x%x %s",
				     soft->attr.dest_qp_num, qp->no_way);
		else
			local_because_unreachable(address);
		if (soft->type == IBV_QPT_RC) {
			soft_requester_fail(soft, IBV_WC_RETRY_EXC_ERR);
			return;
		}
		local_log_loss(soft, soft->ibv.qp_num, soft->attr.dest_qp_num);
		local_request_move_on(qp, send, true);
		soft_requester_retire(soft);
	}
}

/* For an XRC QP that awaits nothing. The request that it turns for ends the recursion. */
static VB_NOINLINE void transmit_elsewhere(struct local_qp *qp)
{
	struct soft_qp *soft = &qp->soft;

	while (!qp->paused && soft_requester_has_work(soft)) {
		struct soft_send *send = soft_send_at(&soft->sq, soft->sq.sent);

		if (!(send->actions & SOFT_LOCAL)) {
			local_xrc_turn(qp, send->remote.srq_num);
			if (qp->peer)
				local_transmit(soft);
			return;
		}
		if (step_local(qp, send) != GO_ON)
			return;
	}
}

/* What a pass that stopped early still needs. */
static VB_NOINLINE void follow_up(struct pass *pass, enum step outcome)
{
	struct local_qp *qp = pass->qp;
	struct local_peer *peer = pass->peer;

	if (outcome == RING_FULL) {
		uint32_t reaped = peer->out.reaped;

		local_peer_reclaim(peer);
		if (peer->out.reaped != reaped)
			outcome = run_pass(pass);
	}
	/* Nothing is awaited, so what held it up was retired just now. */
	while (outcome == BEHIND && !qp->in_flight && soft_requester_has_work(&qp->soft))
		outcome = run_pass(pass);

	if (outcome == GO_ON || outcome == BEHIND || !soft_requester_has_work(&qp->soft))
		return;
	if (outcome == ELSEWHERE)
		return transmit_elsewhere(qp);
	local_qp_wait(qp, peer);
	if (outcome == BUDGET_SPENT)
		local_wake(local_node.segment, local_node.bell);
}

void local_transmit(struct soft_qp *soft)
{
	struct local_qp *qp = local_qp_of(soft);
	struct pass pass = { .qp = qp, .peer = qp->peer };
	enum step outcome;

	if (vb_unlikely(!pass.peer)) {
		if (soft->type == IBV_QPT_UD)
			local_datagram_transmit(qp);
		else if (soft->addressed && local_address_reaches(&soft->attr.ah_attr))
			transmit_elsewhere(qp);
		else
			transmit_nowhere(qp);
		return;
	}
	if (vb_unlikely(qp->paused))
		return;
	if (vb_unlikely(!pass.peer->segment)) {
		local_qp_wait(qp, pass.peer);
		return;
	}

	outcome = run_pass(&pass);
	if (vb_unlikely(outcome != GO_ON))
		follow_up(&pass, outcome);
	else
		local_peer_make_room(pass.peer);
}

bool local_transmit_waiting(struct local_peer *peer)
{
	struct vb_list turn = VB_LIST_INIT(turn);
	bool worked = false;

	vb_list_splice(&turn, &peer->waiting);
	while (!vb_list_empty(&turn)) {
		struct local_qp *qp = vb_list_first(&turn, struct local_qp, waiting);
		const struct soft_send_queue *queue = &qp->soft.sq;
		uint32_t sent = queue->sent, offset = queue->offset, tail = peer->out.tail;
		bool moved;

		vb_list_remove(&qp->waiting);
		qp->soft.link->transmit(&qp->soft);
		/* An XRC QP has turned to another peer, and is on its list if any. */
		if (vb_unlikely(qp->peer != peer) && qp->peer) {
			worked = true;
			continue;
		}
		moved = sent != queue->sent || offset != queue->offset || tail != peer->out.tail;
		worked |= moved;
		if (vb_list_empty(&qp->waiting))
			continue;
		/* It ran out of room or of time. If it got nothing, it keeps its place. */
		if (!moved) {
			vb_list_remove(&qp->waiting);
			vb_list_append(turn.next, &qp->waiting);
		}
		break;
	}
	vb_list_splice(&turn, &peer->waiting);
	vb_list_splice(&peer->waiting, &turn);
	return worked;
}
