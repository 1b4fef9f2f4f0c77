/* The end of a flow: taking its memory back, and seeing that it is then left alone. */
#include <string.h>

#include "arena.h"
#include "flow.h"

static void wipe(struct flow *flow)
{
	const struct plan *plan = flow->party->plan;

	while (flow_poll(flow))
		;
	expect_nothing_spent(flow->party, flow->arena + place(plan, INBOX, 0),
			     place(plan, EXPOSED, 0) - place(plan, INBOX, 0));
	memset(flow->arena, SPENT, arena_bytes(plan));
	flow->wiped = true;
}

/* An SRQ keeps its receives, but nothing can reach them any more. */
static void reclaim_inbox(struct flow *flow)
{
	const struct plan *plan = flow->party->plan;
	uint8_t *inbox = flow->arena + place(plan, INBOX, 0);

	while (flow_poll(flow))
		;
	expect_nothing_spent(flow->party, inbox, plan->depth * slot_bytes(plan));
	memset(inbox, BLANK, plan->depth * slot_bytes(plan));
}

static void deregister(struct flow *flow)
{
	if (flow->window)
		MUST(flow->party, !ibv_dealloc_mw(flow->window));
	MUST(flow->party, !ibv_dereg_mr(flow->mr));
	flow->window = NULL;
	flow->mr = NULL;
}

static void take_back(struct flow *flow, int (*destroy_qp)(void *), void *owner)
{
	const struct party *party = flow->party;
	const struct plan *plan = party->plan;
	struct ibv_qp_attr error = { .qp_state = IBV_QPS_ERR };

	/* These wait for a peer that is stopped in mid-copy, and for nothing else. */
	party->me->may_wait = run.link == LOCAL && (plan->service == RC || plan->service == UC) &&
			      (!plan->ring || party->habits->shareable);
	if (party->habits->ending == FLUSH) {
		MUST(party, !ibv_modify_qp(flow->qp, &error, IBV_QP_STATE));
		if (flow->target)
			MUST(party, !ibv_modify_qp(flow->target, &error, IBV_QP_STATE));
	} else if (party->habits->ending == DEREGISTER) {
		deregister(flow);
	} else {
		MUST(party, !destroy_qp(owner));
		flow->qp = NULL;
	}
	party->me->may_wait = false;

	if (party->habits->ending != FLUSH)
		wipe(flow);
	while (!flow->wiped && !flow_is_drained(flow))
		flow_poll(flow);
	if (!flow->wiped && flow->srq)
		reclaim_inbox(flow);
}

static void expect_left_alone(const struct flow *flow)
{
	const struct party *party = flow->party;
	const struct plan *plan = party->plan;

	if (flow->wiped) {
		expect_filled(party, flow->arena, arena_bytes(plan), SPENT, "memory taken back");
		return;
	}
	for (uint32_t slot = 0; slot < plan->depth; slot++) {
		expect_filled(party, flow->arena + place(plan, OUTBOX, slot), flow->spent[slot],
			      SPENT, "a completed request's buffer");
		expect_filled(party, flow->arena + place(plan, INBOX, slot), slot_bytes(plan),
			      BLANK, "a flushed receive's buffer");
		expect_nothing_spent(flow->party, flow->arena + place(plan, LANDING, slot),
				     slot_bytes(plan));
	}
	if (run.link != IWARP && plan_is_reliable(plan) && party->other->delivered > flow->received)
		party_fail(party, "the peer saw %ju messages succeed, and only %ju have arrived",
			   party->other->delivered, flow->received);
}

void flow_close(struct flow *flow, int (*destroy_qp)(void *), void *owner)
{
	const struct party *party = flow->party;

	party->me->ending = true;
	party_enter(party, PARTING);
	take_back(flow, destroy_qp, owner);
	party->me->ended = true;
	/* A peer that is still connecting waits for this side's id to go. */
	while (party->other->stage >= TRAFFIC && !party->other->ended &&
	       !party_peer_is_dead(party)) {
		flow_poll(flow);
		usleep(50);
	}
	expect_left_alone(flow);

	if (flow->qp)
		MUST(party, !destroy_qp(owner));
	if (flow->mr)
		deregister(flow);
	if (flow->ah)
		MUST(party, !ibv_destroy_ah(flow->ah));
	MUST(party, !ibv_destroy_cq(flow->cq));
	if (flow->channel)
		MUST(party, !ibv_destroy_comp_channel(flow->channel));
	if (flow->buf)
		ibv_free_buf(flow->buf);
	MUST(party, !ibv_dealloc_pd(flow->pd));
}
