/* An end's QP, or on XRC its two, from making to destruction. */
#include "end.h"
#include "tests/behaviour/support/batch.h"
#include "tests/behaviour/support/manager.h"
#include "tests/behaviour/support/xrc.h"

#define GROUP_LID 0xc001
#define ANY_QP 0xffffff

static struct address group_of(struct address member)
{
	struct address group = { .gid.raw = { 0xff, 0x12 }, .qp_num = ANY_QP, .lid = GROUP_LID };

	group.gid.global.interface_id = member.qp_num;
	return group;
}

static void set_attached(struct end *end, bool attached)
{
	const struct address group = group_of(end->receiver->self);

	if (attached != end->attached)
		expect_ok((attached ? ibv_attach_mcast : ibv_detach_mcast)(end->receiver->qp,
									   &group.gid, GROUP_LID));
	end->attached = attached;
}

/* Once it is connected to the member itself. */
static void turn_to_group(const struct end *end)
{
	struct endpoint *sender = end->sender;
	struct ibv_ah_attr path;

	if (!hears_a_group(&end->script, !end->side))
		return;
	sender->peer = group_of(sender->peer);
	path = path_to(&sender->peer, true);
	destroy(sender->ah);
	sender->ah = new_ah(sender->settings.pd, &path);
}

static uint64_t send_ops_for(enum ibv_qp_type type)
{
	uint64_t ops = usual_send_ops(type);

	if (type != IBV_QPT_UD)
		ops |= IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV;
	return type == IBV_QPT_RC ? ops | IBV_QP_EX_WITH_SEND_WITH_INV : ops;
}

void qps_make(struct end *end)
{
	const struct terms *terms = terms_of(end);
	enum ibv_qp_type type = end->script.type;
	struct worker *worker = end->worker;
	/* No time-out is to run out, however slow the machine. */
	const struct settings *settings = SETTINGS(
		type, .depth = terms->depth, .sges = MAX_PIECES, .max_inline = MAX_INLINE,
		.signal_all = terms->signals_all,
		.send_ops = terms->builds ? send_ops_for(type) : 0,
		.send_cq = worker->cqs[terms->send_cq], .recv_cq = worker->cqs[terms->recv_cq],
		.srq = terms->shares_receives ? worker->shared.srq : NULL, .timeout = 21,
		.min_rnr_timer = 1 + whim(end, 12));

	if (is_xrc(&end->script)) {
		end->sender = new_sender(settings);
		end->receiver = new_target(worker->domain, settings);
	} else {
		end->sender = end->receiver = new_endpoint(settings);
	}
	end->sender->qp->qp_context = end->receiver->qp->qp_context = end;
	set_attached(end, hears_a_group(&end->script, end->side));
}

void qps_get_ready(struct end *end)
{
	if (!end->connected && !is_xrc(&end->script))
		bring_up(end->receiver, IBV_QPS_INIT);
}

static void connect_xrc(const struct end *end)
{
	struct ibv_qp_attr attr = attributes_for(end->receiver, IBV_QPS_RTS);

	connect_end(end->sender, end->theirs->receiver);
	connect_end(end->receiver, end->theirs->sender);
	/* In RTS, its rights can be set again. */
	expect_ok(ibv_modify_qp(end->receiver->qp, &attr, required_mask(IBV_QPT_RC, IBV_QPS_RTS)));
}

void qps_connect(struct end *end)
{
	if (end->connected)
		return;
	end->connected = true;
	if (is_xrc(&end->script)) {
		connect_xrc(end);
	} else if (end->peer_rank == peer_rank()) {
		connect_locally(end[0].sender, end[1].sender);
		end[1].connected = true;
	} else {
		end->sender->peer = end->theirs->receiver;
		end->sender->met = end->peer_rank;
		bring_up(end->sender, IBV_QPS_RTS);
	}
	turn_to_group(end);
}

void qps_move_to(const struct end *end, enum ibv_qp_state state)
{
	move_to(end->sender, state);
	if (end->receiver != end->sender)
		move_to(end->receiver, state);
}

void qps_destroy(struct end *end)
{
	if (!end->sender->qp)
		return;
	set_attached(end, false);
	destroy(end->sender->qp);
	if (end->receiver != end->sender)
		destroy(end->receiver->qp);
	end->sender->qp = end->receiver->qp = NULL;
}

void qps_disconnect(struct end *end)
{
	struct endpoint *sender = end->sender;

	if (end->script.renews[end->side]) {
		qps_destroy(end);
	} else {
		qps_move_to(end, IBV_QPS_RESET);
		/* Backwards, so that nothing still on its way can pass for a duplicate. */
		sender->self.psn = (sender->self.psn - 0x312345) & 0xffffff;
	}
	manager_release(sender);
	end->connected = false;
}

void qps_forget(struct end *end)
{
	if (end->sender->ah)
		destroy(end->sender->ah);
	if (end->receiver != end->sender)
		destroy(end->receiver);
	destroy(end->sender);
	end->sender = end->receiver = NULL;
}
