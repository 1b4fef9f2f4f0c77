#include "providers/soft/local/serve.h"

#include <stdio.h>

#include "providers/soft/capture/local.h"
#include "providers/soft/groups.h"
#include "providers/soft/local/deliver.h"
#include "providers/soft/local/halves.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/local/reap.h"
#include "providers/soft/target.h"

/*
 * A sender here can outrun its receiver by a whole time slice, as none can on a wire. So while the
 * program has this many completions to catch up on, a datagram waits for a receive, for a time.
 */
#define BACKLOG 16
#define LONGEST_HOLD (500 * VB_MILLISECOND)
/* The most that one turn fetches, since it holds the lock. */
#define PULL_BUDGET (4 * LOCAL_CHUNK)

void local_serve_hold_over(struct soft_timer *timer)
{
	vb_container_of(timer, struct local_peer, hold)->in.impatient = true;
}

static VB_COLD bool hold(struct local_peer *peer, struct local_qp *qp, bool wholly)
{
	const struct soft_recv_queue *queue = qp->soft.rq;

	/* The whole ring waits too, so a program that let one wait run out must poll for more. */
	if (peer->in.impatient) {
		qp->neglected = true;
		qp->neglected_at = queue->freed;
	}
	if (wholly || (qp->neglected && qp->neglected_at == queue->freed) ||
	    queue->taken - queue->freed < BACKLOG)
		return false;
	if (!peer->in.holding)
		local_timer_start(&peer->hold, vb_now() + LONGEST_HOLD);
	peer->in.holding = true;
	return true;
}

static VB_COLD void stop_holding(struct local_peer *peer)
{
	peer->in.holding = false;
	peer->in.impatient = false;
	soft_timer_cancel(&peer->hold);
}

static VB_COLD void refuse(struct local_peer *peer, struct local_slot *slot,
			   const struct local_call *call, uint8_t verdict)
{
	struct local_ring *ring = peer->in.ring;
	const struct local_request *request = &call->request;
	const char *cause = local_node.engine.cause;

	if (request->kind != LOCAL_RC && request->actions) {
		uint32_t source = request->source & SOFT_24_BITS;
		uint32_t target = request->target & SOFT_24_BITS;

		local_because_refused(target, verdict, request->psn, call->found);
		if (request->kind == LOCAL_UC && !(request->flags & LOCAL_LAST))
			local_log_lost_piece(source, target);
		else
			local_log_loss(call->qp ? &call->qp->soft : NULL, source, target);
		return;
	}
	if (verdict > SOFT_NO_RECEIVE && verdict < LOCAL_NO_QP)
		snprintf(ring->reasons[peer->in.head % LOCAL_SLOTS], LOCAL_REASON, "%.*s",
			 LOCAL_REASON - 1, cause);
	slot->request.verdict = verdict;
	slot->request.found = call->found;
	atomic_store_explicit(&ring->last_refused, peer->in.head + 1, memory_order_relaxed);
}

static VB_NOINLINE void deliver_mail(struct local_peer *peer, const struct local_request *request)
{
	char copy[LOCAL_MAIL_MAX] VB_ALIGNED(16);
	int cancel_state;

	memcpy(copy, &peer->in.ring->arena[request->data_at], request->length);
	/* A poll gets here, and holds the lock without having held off cancellation. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	local_cm_receive(peer->id, copy, request->length);
	pthread_setcancelstate(cancel_state, NULL);
}

struct multicast {
	struct local_peer *peer;
	struct local_slot *slot;
	struct local_call call;
	struct soft_group_name group;
	bool wholly;
};

static bool give_copy(struct soft_qp *qp, void *message)
{
	struct multicast *multicast = message;
	struct local_peer *peer = multicast->peer;
	struct local_call *call = &multicast->call;
	uint8_t verdict;

	call->qp = local_qp_of(qp);
	call->request.target = qp->ibv.qp_num;
	verdict = local_deliver_copy(peer, multicast->slot, call, &multicast->group.gid);
	if (peer->damaged ||
	    (verdict == SOFT_NO_RECEIVE && hold(peer, call->qp, multicast->wholly)))
		return false;
	if (verdict)
		refuse(peer, multicast->slot, call, verdict);
	return true;
}

static VB_NOINLINE bool serve_multicast(struct local_peer *peer, struct local_slot *slot,
					const struct local_request *request, bool wholly)
{
	struct multicast multicast = {
		.peer = peer,
		.slot = slot,
		.call.request = *request,
		.group = slot->body.datagram.group,
		.wholly = wholly,
	};

	if (!soft_group_distribute(&local_node.engine, &multicast.group,
				   request->source & SOFT_24_BITS, &peer->in.group_place, give_copy,
				   &multicast))
		return false;
	peer->in.group_place = 0;
	if (peer->in.holding)
		stop_holding(peer);
	return true;
}

static VB_NOINLINE bool serve_xrc(struct local_peer *peer, struct local_slot *slot,
				  const struct local_request *request)
{
	struct local_call call = { .request = *request };
	uint8_t verdict;

	call.request.kind = LOCAL_RC;
	verdict = local_execute_xrc(peer, slot, &call);
	if (peer->damaged)
		return false;
	if (verdict)
		refuse(peer, slot, &call, verdict);
	return true;
}

VB_INLINE bool serve_control(struct local_peer *peer, struct local_slot *slot,
			     struct local_request *request, bool wholly)
{
	if (request->kind == LOCAL_XRC)
		return serve_xrc(peer, slot, request);
	if (request->kind == LOCAL_MULTICAST)
		return serve_multicast(peer, slot, request, wholly);
	if (request->kind == LOCAL_MAIL && request->length <= LOCAL_MAIL_MAX)
		deliver_mail(peer, request);
	else if (request->kind == LOCAL_RESUME)
		local_reap_resume(peer, request->target);
	else if (request->kind == LOCAL_TARGET_NEWS)
		soft_target_refresh(&local_node.engine, request->target);
	else if (request->kind == LOCAL_HALF)
		request->flags |= local_halves_take(peer, slot, request) ? LOCAL_NOTIFY : 0;
	else if (request->kind != LOCAL_NOP)
		local_peer_damaged(peer);
	return !peer->damaged;
}

/* False if the request stays where it is. */
VB_INLINE bool serve_one(struct local_peer *peer, struct local_slot *slot, struct local_call *call,
			 bool wholly)
{
	struct local_request *request = &call->request;
	uint8_t verdict;

	if (vb_unlikely(request->length > LOCAL_PIECE ||
			request->data_at > LOCAL_ARENA - request->length)) {
		local_peer_damaged(peer);
		return false;
	}
	if (vb_unlikely(request->kind < LOCAL_RC || request->kind > LOCAL_UD))
		return serve_control(peer, slot, request, wholly);

	verdict = local_execute(peer, slot, call);
	if (vb_likely(verdict == SOFT_ACCEPTED)) {
		if (vb_unlikely(peer->in.holding))
			stop_holding(peer);
		return true;
	}
	if (peer->damaged || (verdict == SOFT_NO_RECEIVE && request->kind != LOCAL_RC &&
			      hold(peer, call->qp, wholly)))
		return false;
	if (peer->in.holding)
		stop_holding(peer);
	refuse(peer, slot, call, verdict);
	return true;
}

VB_INLINE bool serve(struct local_peer *peer, const struct local_goal *goal, bool captured,
		     uint32_t first, bool notify)
{
	struct local_inbox *in = &peer->in;
	struct local_slot *slot;

	while (in->head - first < LOCAL_SLOTS && (slot = local_inbox_peek(in))) {
		struct capture_request kept;
		struct local_call call;

		call.request = slot->request;
		/* The copy is what gets checked and used, whatever becomes of the slot. */
		atomic_signal_fence(memory_order_seq_cst);
		/* A reply must not complete before the request that it answers. */
		if (peer->out.awaited)
			local_reap(peer);
		if (captured)
			capture_local_before(peer, slot, &call.request, &kept);
		if (vb_unlikely(!serve_one(peer, slot, &call, goal->wholly)))
			break;
		if (captured)
			capture_local_after(peer, slot, &kept);
		in->head++;
		notify |= call.request.flags & LOCAL_NOTIFY;
		if (local_goal_is_met(goal))
			break;
		/* The requester refills the arena while we copy the next piece. */
		if (call.request.length == LOCAL_PIECE) {
			local_acknowledge(peer, notify);
			notify = false;
		}
		if (vb_unlikely(in->pulled >= PULL_BUDGET)) {
			in->pulled = 0;
			if (!goal->wholly)
				break;
		}
	}
	if (in->head == first)
		return false;
	local_acknowledge(peer, notify);
	return true;
}

bool local_serve(struct local_peer *peer, const struct local_goal *goal, uint32_t first,
		 bool notify)
{
	return serve(peer, goal, false, first, notify);
}

bool local_serve_captured(struct local_peer *peer, const struct local_goal *goal)
{
	return !peer->damaged && serve(peer, goal, true, peer->in.head, false);
}

void local_serve_audit(struct local_peer *peer)
{
	const struct local_inbox *in = &peer->in;
	uint32_t stamp = atomic_load_explicit(&local_slot_at(in->ring, in->head)->stamp,
					      memory_order_relaxed);

	if (stamp && stamp != in->head + 1 && stamp != in->head + 1 - LOCAL_SLOTS)
		local_peer_damaged(peer);
}
