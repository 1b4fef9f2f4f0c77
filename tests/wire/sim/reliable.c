/* RC connections that share two hosts, with requests of every kind going both ways. */
#include "scenarios.h"

#define MOST_PAIRS 4U
#define REQUESTS 60U
/* No QP gives up sooner. */
#define LEAST_PATIENCE (10 * VB_MILLISECOND)

static struct flow flows[MOST_PAIRS][2];
static uint32_t pairs;

/* Mostly just short of the wrap. */
static uint32_t draw_psn(void)
{
	return ROCE_24_BITS - (uint32_t)draw(chance(700) ? 100 : ROCE_24_BITS);
}

static void connect_pairs(uint32_t count, uint32_t requests, uint8_t timeout, uint8_t retries)
{
	static const uint32_t windows[] = { 8192, NARROW_WINDOW, WIDE_WINDOW };

	network_start(windows[draw(VB_ARRAY_SIZE(windows))]);
	for (pairs = 0; pairs < count; pairs++) {
		struct ibv_qp_attr attr = rig_attributes(&hosts[1]);
		struct ibv_qp *qps[2];

		attr.path_mtu = IBV_MTU_256 + draw(5);
		attr.sq_psn = draw_psn();
		attr.rq_psn = draw_psn();
		attr.max_rd_atomic = attr.max_dest_rd_atomic = (uint8_t)(1U << draw(5));
		attr.min_rnr_timer = (uint8_t)(1 + draw(14));
		attr.timeout = timeout;
		attr.retry_cnt = retries;
		network_connect(qps, IBV_QPT_RC, attr);
		flow_start(flows[pairs], qps, pairs, requests);
	}
}

static bool step(void)
{
	int side = network_step();

	for (uint32_t i = 0; side >= 0 && i < pairs; i++)
		flow_turn(&flows[i][side]);
	CHECK(side < 0 || hosts[side].now < 600 * VB_SECOND);
	return side >= 0;
}

static void end_pairs(void)
{
	for (int side = 0; side < 2; side++) {
		const struct soft_packets *packets = &hosts[side].device.traffic->packets;
		const struct roce_port *port = &hosts[side].port;
		const struct roce_peer *peer;

		for (size_t i = 0; i < ROCE_PEER_BUCKETS; i++)
			vb_list_for_each(peer, &port->peers[i], node)
				CHECK(!peer->in_flight && vb_list_empty(&peer->waiting));
		CHECK(bare_event(hosts[side].context) < 0);
		tally("packets", network_counts.packets[side]);
		tally("resent", packets->resent);
		tally("naks", packets->naks);
		tally("timeouts", packets->timeouts);
	}
	tally("lost", network_counts.lost + network_counts.overflowed);
	tally("duplicated", network_counts.duplicated);
	tally("reordered", network_counts.reordered);
	for (uint32_t i = 0; i < pairs; i++) {
		tally("requests", flows[i][0].completed + flows[i][1].completed);
		flow_end(flows[i]);
	}
}

/* Until the network is empty, so that the last stale packet has had its chance to do harm. */
static void finish(uint32_t first_healthy)
{
	while (step())
		;
	for (uint32_t i = first_healthy; i < pairs; i++) {
		flow_check_whole(&flows[i][0]);
		flow_check_whole(&flows[i][1]);
	}
	end_pairs();
}

static void connect_some(void)
{
	uint32_t count = 1 + (uint32_t)draw(MOST_PAIRS);

	connect_pairs(count, REQUESTS, chance(200) ? 0 : 20, 7);
}

static void draw_storm(void)
{
	static const uint32_t chances[] = { 0, 10, 50, 200 };

	weather.loss = chances[draw(4)];
	weather.duplication = chances[draw(4)];
	weather.reordering = chances[draw(4)];
	weather.stall = chances[draw(2)];
	weather.jam = chances[draw(3)];
	weather.latency = VB_MICROSECOND << draw(11);
	weather.capacity = chance(200) ? 32 : 0;
}

void run_fair(void)
{
	connect_some();
	finish(0);
}

void run_storm(void)
{
	connect_some();
	draw_storm();
	finish(0);
}

void run_terse(void)
{
	connect_some();
	draw_storm();
	weather.terse = true;
	finish(0);
}

/* This one must fail. */
void run_damage(void)
{
	connect_some();
	weather.damage = 10;
	finish(0);
}

/* The network is cut, one way or both, at a moment when each QP has requests to come. */
void run_partition(void)
{
	uint8_t timeout = (uint8_t)(8 + draw(11)), retries = (uint8_t)draw(8);
	uint64_t patience = vb_max((4096ULL << timeout) * (retries + 1U), LEAST_PATIENCE);
	uint64_t ways = 1 + draw(3), cut_at;

	connect_pairs(1, UINT32_MAX, timeout, retries);
	for (uint64_t steps = draw(300); steps; steps--)
		CHECK(step());
	weather.cut[0] = ways & 1;
	weather.cut[1] = ways & 2;
	cut_at = vb_max(hosts[0].now, hosts[1].now);
	while (step())
		;
	for (int side = 0; side < 2; side++) {
		const struct flow *flow = &flows[0][side];
		/* What is on its way at the cut, an RNR delay, or the program's next turn. */
		const uint64_t slack = 3 * VB_MILLISECOND;

		CHECK(flow->status == IBV_WC_RETRY_EXC_ERR && flow->completed == flow->posted);
		CHECK(flow->failed_at + slack >= cut_at + patience);
		CHECK(flow->failed_at <= cut_at + patience + slack);
	}
	end_pairs();
}

static bool is_for_the_dead(int from, const struct roce_packet *packet)
{
	return packet->qp_num != flows[pairs - 1][from].to->qp_num;
}

/* QPs whose peers have gone must not keep the window from one whose peer is there. */
void run_dead_neighbours(void)
{
	const struct flow *live = flows[MOST_PAIRS - 1];

	connect_pairs(MOST_PAIRS, REQUESTS, 20, 7);
	weather.loses = is_for_the_dead;
	while (live[0].completed < REQUESTS || live[1].completed < REQUESTS)
		CHECK(step());
	for (uint32_t i = 0; i < MOST_PAIRS - 1; i++)
		CHECK(!flows[i][0].status && !flows[i][1].status);
	finish(MOST_PAIRS - 1);
}
