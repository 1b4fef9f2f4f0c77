#include "by_hand.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "flow.h"

#define CONNECTED_TO_RECEIVE (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RELIABLE_TO_RECEIVE (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define RELIABLE_TO_SEND                                                                           \
	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

struct hand {
	const struct party *party;
	struct ibv_context *context;
	struct flow flow;
	struct ibv_xrcd *domain;
	/* The peer's, if the plan shares it and it was there to be opened. */
	struct ibv_qp *their_target;
};

struct ibv_context *open_device(const struct party *party)
{
	struct ibv_context *context = NULL;
	struct ibv_device **list;

	MUST(party, (list = ibv_get_device_list(NULL)));
	for (struct ibv_device **each = list; *each; each++) {
		if (!strcmp(ibv_get_device_name(*each), run.device))
			MUST(party, (context = ibv_open_device(*each)));
	}
	ibv_free_device_list(list);
	if (!context)
		party_fail(party, "there is no device %s", run.device);
	return context;
}

static struct ibv_xrcd *open_domain(const struct hand *hand, int oflags)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
					   run.xrc_file, oflags };

	return ibv_open_xrcd(hand->context, &attr);
}

static struct ibv_qp *open_their_target(const struct hand *hand)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = hand->party->other->receiver_num,
		.xrcd = hand->domain,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	return ibv_open_qp(hand->context, &attr);
}

static void make_xrc_receiver(struct hand *hand)
{
	const struct party *party = hand->party;
	struct flow *flow = &hand->flow;
	struct ibv_qp_init_attr_ex target = { .qp_type = IBV_QPT_XRC_RECV,
					      .comp_mask = IBV_QP_INIT_ATTR_XRCD };
	struct ibv_srq_init_attr_ex queue = {
		.attr = { .max_wr = party->plan->depth, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = flow->pd,
		.cq = flow->cq,
	};

	MUST(party, (hand->domain = open_domain(hand, O_CREAT)));
	queue.xrcd = target.xrcd = hand->domain;
	MUST(party, (flow->srq = ibv_create_srq_ex(hand->context, &queue)));
	MUST(party, (flow->target = ibv_create_qp_ex(hand->context, &target)));
	party_must(party, !ibv_get_srq_num(flow->srq, &party->me->srq_num));
}

static void move_to_init(const struct party *party, struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qkey = FLOW_QKEY,
				    .qp_access_flags = FLOW_RIGHTS };
	int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		   (party->plan->service == UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);

	party_must(party, !ibv_modify_qp(qp, &attr, mask));
}

static void make_qps(struct hand *hand)
{
	static const enum ibv_qp_type types[SERVICES] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
							  IBV_QPT_XRC_SEND };
	const struct party *party = hand->party;
	struct flow *flow = &hand->flow;
	struct ibv_qp_init_attr init = flow_qp_attr(flow);
	struct ibv_port_attr port;
	struct ibv_qp *qp;

	party_enter(party, CONNECTING);
	if (party->plan->service == XRC) {
		make_xrc_receiver(hand);
		move_to_init(party, flow->target);
	}
	init.qp_type = types[party->plan->service];
	MUST(party, (qp = ibv_create_qp(flow->pd, &init)));
	move_to_init(party, qp);
	party_must(party, !ibv_query_port(hand->context, 1, &port) &&
				  !ibv_query_gid(hand->context, 1, run.gid_index, &party->me->gid));
	flow_start(flow, qp);
	party->me->lid = port.lid;
	party->me->sender_num = qp->qp_num;
	party->me->receiver_num = (flow->target ?: qp)->qp_num;
	party->me->addressed = true;
}

static struct ibv_qp_attr attributes_for(const struct party *party, enum ibv_qp_state state,
					 uint32_t peer_num)
{
	return (struct ibv_qp_attr){
		.qp_state = state,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer_num,
		.rq_psn = party->plan->seed & 0xffffff,
		.sq_psn = party->plan->seed & 0xffffff,
		.ah_attr = { .grh = { .dgid = party->other->gid, .sgid_index = run.gid_index },
			     .dlid = party->other->lid,
			     .is_global = run.link == ROCE,
			     .port_num = 1 },
		.max_rd_atomic = FLOW_READS,
		.max_dest_rd_atomic = FLOW_READS,
		.min_rnr_timer = 12,
		.timeout = plan_ack_timeout(party->plan),
		.retry_cnt = FLOW_RETRIES,
		.rnr_retry = FLOW_RNR_FOR_EVER,
	};
}

/* These work even if the peer is dead: only a request finds that out. */
static void connect_qps(struct hand *hand)
{
	const struct party *party = hand->party;
	const bool reliable = plan_is_reliable(party->plan), datagrams = party->plan->service == UD;
	const int to_receive = IBV_QP_STATE | (datagrams ? 0 : CONNECTED_TO_RECEIVE) |
			       (reliable ? RELIABLE_TO_RECEIVE : 0);
	const int to_send = IBV_QP_STATE | IBV_QP_SQ_PSN | (reliable ? RELIABLE_TO_SEND : 0);
	struct ibv_qp_attr attr = attributes_for(party, IBV_QPS_RTR, party->other->sender_num);
	struct flow *flow = &hand->flow;

	if (party->plan->shares_targets)
		TRY(party, (hand->their_target = open_their_target(hand)));
	if (flow->target)
		MUST(party, !ibv_modify_qp(flow->target, &attr, to_receive));
	if (datagrams)
		MUST(party, (flow->ah = ibv_create_ah(flow->pd, &attr.ah_attr)));
	attr.dest_qp_num = party->other->receiver_num;
	MUST(party, !ibv_modify_qp(flow->qp, &attr, to_receive));
	party->me->ready = true;
	attr.qp_state = IBV_QPS_RTS;
	MUST(party, !ibv_modify_qp(flow->qp, &attr, to_send));
}

/* The SRQ too, since a target that the peer holds would go on feeding it. */
static int destroy_qps(void *owner)
{
	const struct hand *hand = owner;
	const struct flow *flow = &hand->flow;

	if (flow->target) {
		MUST(hand->party, !ibv_destroy_qp(flow->target));
		MUST(hand->party, !ibv_destroy_srq(flow->srq));
	}
	return ibv_destroy_qp(flow->qp);
}

/* Nothing but the dead peer is left to hold its target, and then the domain. */
static void leave_domain(struct hand *hand)
{
	const struct party *party = hand->party;

	if (hand->their_target)
		MUST(party, !ibv_destroy_qp(hand->their_target));
	if (party_peer_is_dead(party) && party->other->addressed)
		MUST(party, !open_their_target(hand) && errno == EINVAL);
	MUST(party, !ibv_close_xrcd(hand->domain));
	if (party_peer_is_dead(party))
		MUST(party, !open_domain(hand, 0));
}

void round_by_hand(const struct party *party)
{
	struct hand hand = { .party = party, .context = open_device(party) };

	flow_open(&hand.flow, party, hand.context);
	make_qps(&hand);
	if (party_await(party, &party->other->addressed)) {
		connect_qps(&hand);
		party_await(party, &party->other->ready);
		flow_run(&hand.flow);
	}
	flow_close(&hand.flow, destroy_qps, &hand);
	if (hand.domain)
		leave_domain(&hand);
	MUST(party, !ibv_close_device(hand.context));
}
