#include "providers/soft/local/qp.h"

#include <errno.h>

#include "providers/soft/local/credits.h"
#include "providers/soft/local/datagram.h"
#include "providers/soft/local/fence.h"
#include "providers/soft/local/letters.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/local/progress.h"
#include "providers/soft/local/pull.h"
#include "providers/soft/local/transmit.h"
#include "providers/soft/local/xrc.h"
#include "providers/soft/requester.h"

/*
 * On hardware, a QP that only receives never learns that its peer was killed, and its program spins
 * for ever. Here it fails, but late enough for the connection manager's event to come first.
 */
#define ORPHAN_DELAY VB_SECOND
#define LONGEST_LINGER (500 * VB_MILLISECOND)

static void timer_expired(struct soft_timer *timer)
{
	struct local_qp *qp = vb_container_of(timer, struct local_qp, timer);
	struct soft_qp *soft = &qp->soft;

	if (qp->paused) {
		qp->paused = false;
		qp->lingers = false;
		local_transmit(soft);
	} else if (soft->own_rq.posted != soft->own_rq.taken || soft->landing_held) {
		soft_because(soft->engine, "the process of QP 0x%x %s", soft->attr.dest_qp_num,
			     qp->no_way);
		soft->orphaned = true;
		soft_qp_abort(soft, IBV_EVENT_QP_FATAL);
	}
}

int local_qp_create_in(struct soft_qp *soft, struct local_series *series)
{
	static const char call[] = "ibv_create_qp";
	struct local_qp *qp = local_qp_of(soft);
	int error = local_node_join(call);

	if (!error)
		error = local_numbers_assign(qp, series, call);
	if (error)
		return error;
	vb_list_init(&qp->waiting);
	vb_list_init(&qp->node);
	soft_timer_init(&qp->timer, timer_expired);
	local_credits_clear(qp);
	return 0;
}

int local_qp_create(struct soft_qp *soft)
{
	return local_qp_create_in(soft, NULL);
}

void local_qp_destroy(struct soft_qp *soft)
{
	if (!soft->inherited)
		local_numbers_release(local_qp_of(soft));
}

uint64_t local_qp_linger(const struct local_qp *qp)
{
	return vb_min(soft_requester_patience(&qp->soft), LONGEST_LINGER);
}

void local_qp_abandon(struct local_qp *qp)
{
	if (qp->in_flight) {
		struct local_outbox *out = &qp->peer->out;
		bool recall = soft_qp_sends_xrc(&qp->soft) && !qp->soft.doomed;

		for (uint32_t position = out->reaped; position != out->tail; position++) {
			struct local_shadow *shadow = local_shadow_at(out, position);

			if (shadow->qp != qp)
				continue;
			shadow->qp = NULL;
			if (recall)
				local_xrc_recall(local_slot_at(out->ring, position));
		}
		out->awaited -= qp->in_flight;
	}
	qp->in_flight = 0;
	qp->fetches = 0;
	qp->syncing = false;
	qp->ring_only = false;
	qp->in_ring = false;
}

static void stop_sending(struct local_qp *qp)
{
	local_qp_abandon(qp);
	qp->paused = false;
	qp->refusal = 0;
	vb_list_remove(&qp->waiting);
	soft_timer_cancel(&qp->timer);
}

static void end_generation(struct local_qp *qp)
{
	/* Pairs with local_requests_are_safe(): it sees this, or we then see its request. */
	atomic_fetch_add(&local_node.segment->generations[qp->gate], 1);
	if (qp->has_creditor)
		local_fence_senders();
	qp->has_creditor = false;
}

static void clear_way(struct local_qp *qp)
{
	qp->window = LOCAL_SLOTS;
	qp->no_way = NULL;
	qp->lingers = false;
}

int local_qp_reach(struct local_qp *qp, uint32_t target)
{
	clear_way(qp);
	qp->peer = local_peer_of_qp(target);
	if (!qp->peer && errno != ESRCH)
		return vb_fail(errno,
			       "ibv_modify_qp(QP 0x%x, %s): cannot connect to the process of QP "
			       "0x%x: %m",
			       qp->soft.ibv.qp_num,
			       qp->soft.state == IBV_QPS_SQD ? "SQD->SQD" : "INIT->RTR", target);
	qp->listens_to = target;
	if (qp->peer) {
		qp->last_position = qp->peer->out.reaped;
		vb_list_append(&qp->peer->qps, &qp->node);
	} else if (local_is_target_number(target)) {
		qp->no_way = "cannot be reached: the number is an XRC_RECV QP's, which takes only "
			     "an XRC_SEND QP";
	} else {
		qp->no_way = "is not in this fabric: it has ended, or the number is wrong";
	}
	return 0;
}

static int find_way(struct local_qp *qp, const struct ibv_ah_attr *address, uint32_t target)
{
	/* Each XRC request finds its own. */
	if (local_address_reaches(address) && !soft_qp_sends_xrc(&qp->soft))
		return local_qp_reach(qp, target);
	clear_way(qp);
	return 0;
}

static void forget_way(struct local_qp *qp)
{
	vb_list_remove(&qp->node);
	qp->peer = NULL;
	qp->listens_to = 0;
	qp->synced = false;
	qp->heard = false;
	qp->lost = 0;
}

/* Stops listening, once the sends that their sender has seen succeed have landed. */
static void turn_away(struct local_qp *qp)
{
	local_credits_clear(qp);
	end_generation(qp);
	local_progress(true);
	/* That may have told the peer of the new generation. */
	end_generation(qp);
	stop_sending(qp);
	forget_way(qp);
}

int local_qp_connect(struct soft_qp *soft, const struct ibv_qp_attr *attr)
{
	struct local_qp *qp = local_qp_of(soft);
	bool reached = local_address_reaches(&soft->attr.ah_attr);

	if (soft->state != IBV_QPS_SQD)
		return find_way(qp, &attr->ah_attr, attr->dest_qp_num & SOFT_24_BITS);
	/* The fabric has one port, so all the addresses that reach it are the same way. */
	if (reached == local_address_reaches(&attr->ah_attr))
		return 0;
	if (reached)
		turn_away(qp);
	return find_way(qp, &attr->ah_attr, soft->attr.dest_qp_num);
}

void local_qp_changed(struct soft_qp *soft, int mask)
{
	struct local_qp *qp = local_qp_of(soft);

	if (soft->inherited || soft->target)
		return;
	switch (soft->state) {
	case IBV_QPS_RESET:
		forget_way(qp);
		local_credits_clear(qp);
		break;
	case IBV_QPS_ERR:
		end_generation(qp);
		local_pull_pin(qp);
		stop_sending(qp);
		break;
	case IBV_QPS_SQE:
		stop_sending(qp);
		break;
	default:
		qp->target = soft->attr.dest_qp_num | (uint32_t)soft->attr.path_mtu << 24;
		qp->source = soft->ibv.qp_num | (uint32_t)soft->attr.ah_attr.sl << 24;
		if (mask & (IBV_QP_ACCESS_FLAGS | IBV_QP_MAX_DEST_RD_ATOMIC))
			end_generation(qp);
	}
}

void local_qps_renew_credits(void)
{
	struct soft_context *context;
	struct soft_qp *soft;

	vb_list_for_each(context, &local_node.engine.contexts, node) {
		if (!context->device->link->has_local_qps)
			continue;
		vb_list_for_each(soft, &context->objects[SOFT_QP], object.node) {
			if (soft->type != IBV_QPT_RC || soft->inherited)
				continue;
			local_credits_renew(local_qp_of(soft));
			end_generation(local_qp_of(soft));
		}
	}
}

void local_qp_resume(struct soft_qp *soft)
{
	struct local_qp *qp = local_qp_of(soft);

	if (soft->type != IBV_QPT_RC)
		local_progress(false);
	else if (soft->target)
		local_xrc_resume(soft);
	/* If this fails, the requester's timer makes up for it. */
	else if (qp->peer)
		local_letters_send(qp->peer, LOCAL_RESUME, qp->listens_to, NULL, 0);
}

static void lose(struct local_qp *qp, const char *why, bool abruptly)
{
	struct soft_qp *soft = &qp->soft;

	if (soft_qp_sends_xrc(soft)) {
		local_xrc_lose(qp);
	} else {
		qp->no_way = why;
		qp->lingers = !abruptly;
	}
	stop_sending(qp);
	vb_list_remove(&qp->node);
	qp->peer = NULL;
	if (soft->state == IBV_QPS_ERR)
		return;

	soft->sq.sent = soft->sq.completed;
	soft->sq.offset = 0;
	local_transmit(soft);
	if (abruptly && soft->type == IBV_QPT_RC && soft->state != IBV_QPS_ERR &&
	    (soft->contacted || qp->heard))
		local_timer_start(&qp->timer, vb_now() + ORPHAN_DELAY);
}

void local_qps_shut_out(struct local_peer *peer)
{
	struct local_qp *qp;

	vb_list_for_each(qp, &peer->qps, node)
		end_generation(qp);
}

void local_qps_lose_peer(struct local_peer *peer, bool abruptly)
{
	while (!vb_list_empty(&peer->qps))
		lose(vb_list_first(&peer->qps, struct local_qp, node), peer->doom, abruptly);
	while (!vb_list_empty(&peer->waiting))
		local_datagram_give_up(vb_list_first(&peer->waiting, struct local_qp, waiting),
				       peer->doom);
}
