/* What recovery and acknowledgements cost, in packets and in the simulation's own time. */
#include <stdio.h>

#include "pair.h"

#define STREAM_MESSAGES 16U
#define STREAM_DEPTH 4U
#define ROUNDS 200U

/* Returns how long it took. */
static uint64_t stream(enum ibv_wr_opcode opcode, enum ibv_mtu mtu)
{
	struct ibv_qp_attr attr = rig_attributes(&hosts[1]);
	uint64_t began = hosts[0].now;
	struct pair pair;

	attr.path_mtu = mtu;
	pair = pair_connect(attr);
	for (uint32_t i = 0; i < STREAM_MESSAGES + STREAM_DEPTH; i++) {
		if (i >= STREAM_DEPTH)
			CHECK(!network_await(pair.qps[0]).status);
		if (i < STREAM_MESSAGES)
			pair_post(&pair, 0, opcode, PAIR_BYTES);
	}
	pair_end(&pair);
	return hosts[0].now - began;
}

static void compare(const char *name, enum ibv_wr_opcode opcode, enum ibv_mtu mtu, uint32_t window,
		    bool terse)
{
	char label[48];
	uint64_t clean, receive_cost = 300 + draw(1500);

	network_start(window);
	weather.receive_cost = receive_cost;
	clean = stream(opcode, mtu);
	CHECK(!hosts[0].device.traffic->packets.naks);
	network_start(window);
	weather.receive_cost = receive_cost;
	weather.loss = 10;
	weather.terse = terse;
	snprintf(label, sizeof(label), "%s, percent kept", name);
	tally(label, 100 * clean / stream(opcode, mtu));
}

/* 1 MiB messages when 1% of the packets are lost, each way. */
void run_bandwidth(void)
{
	compare("write", IBV_WR_RDMA_WRITE, IBV_MTU_1024, WIDE_WINDOW, false);
	compare("write, jumbo frames", IBV_WR_RDMA_WRITE, IBV_MTU_4096, WIDE_WINDOW, false);
	compare("write, small socket", IBV_WR_RDMA_WRITE, IBV_MTU_1024, NARROW_WINDOW, false);
	compare("write, terse peer", IBV_WR_RDMA_WRITE, IBV_MTU_1024, WIDE_WINDOW, true);
	compare("read", IBV_WR_RDMA_READ, IBV_MTU_1024, WIDE_WINDOW, false);
}

/* A host that is not scheduled has lost nothing, and next to nothing should go again. */
void run_stalls(void)
{
	network_start(WIDE_WINDOW);
	weather.stall = 100;
	/* Slower than the sender, so that a whole window waits in its socket. */
	weather.receive_cost = 2 * VB_MICROSECOND;
	stream(IBV_WR_RDMA_WRITE, IBV_MTU_1024);
	stream(IBV_WR_RDMA_READ, IBV_MTU_1024);
	tally("packets", network_counts.packets[0] + network_counts.packets[1]);
	tally("resent", hosts[0].device.traffic->packets.resent);
	tally("timeouts", hosts[0].device.traffic->packets.timeouts);
}

/* Lone messages open the window far wider than themselves, and then the receiver falls behind. */
void run_overrun(void)
{
	struct pair pair;

	network_start(WIDE_WINDOW);
	pair = pair_connect(rig_attributes(&hosts[1]));
	for (uint32_t i = 0; i < STREAM_MESSAGES; i++) {
		if (i == STREAM_DEPTH) {
			weather.capacity = 180;
			weather.receive_cost = 5 * VB_MICROSECOND;
		}
		pair_post(&pair, 0, IBV_WR_RDMA_WRITE, PAIR_BYTES);
		CHECK(!network_await(pair.qps[0]).status);
	}
	tally("overran", network_counts.overflowed);
	CHECK(network_counts.overflowed < 4 * PAIR_BYTES / 1024);
	pair_end(&pair);
}

/* Both ways at 5 to 50 Mbit/s, so that ACKs queue behind data. The timeout is the usual one. */
void run_slow_link(void)
{
	enum ibv_wr_opcode opcode = chance(500) ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ;
	struct ibv_qp_attr attr;
	struct pair pair;

	network_start(WIDE_WINDOW);
	weather.byte_time = 160 + draw(1440);
	attr = rig_attributes(&hosts[1]);
	attr.timeout = 14;
	pair = pair_connect(attr);
	for (uint32_t i = 0; i < 2 * STREAM_DEPTH; i++)
		pair_post(&pair, i % 2, opcode, PAIR_BYTES);
	for (uint32_t i = 0; i < 2 * STREAM_DEPTH; i++)
		CHECK(!network_await(pair.qps[i % 2]).status);
	tally("percent of the link used",
	      100 * weather.byte_time * STREAM_DEPTH * PAIR_BYTES / (hosts[0].now - VB_SECOND));
	pair_end(&pair);
}

static uint32_t packets_seen, doomed[2];

static bool is_doomed(int from VB_UNUSED, const struct roce_packet *packet VB_UNUSED)
{
	uint32_t number = packets_seen++;

	return number == doomed[0] || number == doomed[1];
}

/* Returns how long a request took, with nothing after it that would show up a loss. */
static uint64_t lose_two(enum ibv_wr_opcode opcode, uint32_t length, bool terse)
{
	struct pair pair;
	uint64_t began;

	network_start(WIDE_WINDOW);
	pair = pair_connect(rig_attributes(&hosts[1]));
	/* This one measures the round trip. */
	pair_post(&pair, 0, IBV_WR_RDMA_WRITE, 0);
	CHECK(!network_await(pair.qps[0]).status);
	packets_seen = 0;
	weather.loses = is_doomed;
	weather.terse = terse;
	began = hosts[0].now;
	pair_post(&pair, 0, opcode, length);
	CHECK(!network_await(pair.qps[0]).status);
	pair_end(&pair);
	return hosts[0].now - began;
}

/* Any two packets: the tail, an ACK, a NAK, a retransmission. The QP's timeout is over a second. */
void run_every_loss(void)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };

	for (size_t kind = 0; kind < 2 * VB_ARRAY_SIZE(opcodes); kind++) {
		enum ibv_wr_opcode opcode = opcodes[kind / 2];
		uint32_t length = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : 6000;

		for (doomed[0] = 0; doomed[0] < 8; doomed[0]++) {
			for (doomed[1] = doomed[0]; doomed[1] < 20; doomed[1]++) {
				CHECK(lose_two(opcode, length, kind % 2) < VB_MILLISECOND);
				tally("lost", network_counts.lost);
			}
		}
	}
}

/* Each side answers a message with a message, and the ACK should leave in the same call. */
void run_ping_pong(void)
{
	uint32_t received = 0;
	struct pair pair;
	struct ibv_wc wc;

	network_start(WIDE_WINDOW);
	pair = pair_connect(rig_attributes(&hosts[1]));
	pair_post_receive(&pair, 0, 8);
	pair_post_receive(&pair, 1, 8);
	pair_post(&pair, 0, IBV_WR_SEND, 8);
	for (int side; (side = network_step()) >= 0;) {
		while (ibv_poll_cq(pair.qps[side]->send_cq, 1, &wc)) {
			CHECK(!wc.status);
			if (wc.opcode != IBV_WC_RECV || ++received == 2 * ROUNDS)
				continue;
			pair_post_receive(&pair, side, 8);
			pair_post(&pair, side, IBV_WR_SEND, 8);
		}
	}
	CHECK(received == 2 * ROUNDS && !hosts[0].device.traffic->packets.resent &&
	      !hosts[1].device.traffic->packets.resent);
	tally("messages", received);
	tally("calls", network_counts.flushes[0] + network_counts.flushes[1]);
	pair_end(&pair);
}
