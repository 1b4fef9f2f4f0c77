/* Packets that no honest requester or responder would send at that moment. */
#include "pair.h"

static void forge(const struct pair *pair, int to, int from, struct roce_packet packet)
{
	uint8_t bytes[ROCE_MAX_PACKET] = { 0 };

	packet.qp_num = pair->qps[to]->qp_num;
	roce_encode(bytes, &packet);
	CHECK(roce_parse(&packet, bytes, roce_packet_size(packet.opcode, packet.length)));
	rig_deliver(&hosts[to], &hosts[from].device.port.gids[0], &packet, 1);
	rig_serve(&hosts[to], false);
	tally("forged", 1);
}

static void forge_reads(const struct pair *pair, uint32_t first, uint32_t count)
{
	for (uint32_t psn = first; psn < first + count; psn++)
		forge(pair, 1, 0,
		      (struct roce_packet){ .opcode = ROCE_READ_REQUEST,
					    .psn = psn,
					    .address = (uintptr_t)pair->mrs[1]->addr,
					    .key = pair->mrs[1]->rkey,
					    .dma_length = 8 });
}

/* While the socket is full, new reads displace repeated ones, but not each other. */
static void flood(const struct pair *pair)
{
	const uint32_t depth = SOFT_ROCE_RD_ATOMIC, more = 1 + (uint32_t)draw(depth);

	forge_reads(pair, 0, depth);
	hosts[1].full = true;
	forge_reads(pair, 0, depth);
	forge_reads(pair, depth, more);
	hosts[1].full = false;
	rig_serve(&hosts[1], false);
	CHECK(network_counts.packets[1] == 2ULL * depth && bare_event(hosts[1].context) < 0);

	hosts[1].full = true;
	forge_reads(pair, depth + more, depth);
	CHECK(bare_event(hosts[1].context) < 0);
	forge_reads(pair, 2 * depth + more, 1);
	CHECK(bare_event(hosts[1].context) == IBV_EVENT_QP_ACCESS_ERR);
}

/* Only an ACK from the peer, of a packet that has gone, completes a write; and never a read. */
static void false_acks(const struct pair *pair)
{
	struct roce_packet ack = { .opcode = ROCE_ACKNOWLEDGE };
	struct ibv_cq *cq = pair->qps[0]->send_cq;
	struct ibv_wc wc;

	pair_post(pair, 0, IBV_WR_RDMA_WRITE, 8);
	pair_post(pair, 0, IBV_WR_RDMA_READ, 8);
	forge(pair, 0, 0, ack);
	ack.psn = 2 + (uint32_t)draw(ROCE_24_BITS - 1);
	forge(pair, 0, 1, ack);
	CHECK(!ibv_poll_cq(cq, 1, &wc));
	ack.psn = 1;
	forge(pair, 0, 1, ack);
	CHECK(ibv_poll_cq(cq, 1, &wc) && !wc.status && !ibv_poll_cq(cq, 1, &wc));
	forge(pair, 0, 1,
	      (struct roce_packet){ .opcode = ROCE_READ_RESPONSE_ONLY, .psn = 1, .length = 12 });
	CHECK(ibv_poll_cq(cq, 1, &wc) && wc.status == IBV_WC_BAD_RESP_ERR);
}

/* A packet that is longer than its RETH says would pass the end of what was checked. */
static void overlong_write(const struct pair *pair)
{
	uint8_t *memory = memset(pair->mrs[1]->addr, 1, 16);

	forge(pair, 1, 0,
	      (struct roce_packet){ .opcode = ROCE_WRITE_ONLY,
				    .length = 16,
				    .address = (uintptr_t)memory,
				    .key = pair->mrs[1]->rkey,
				    .dma_length = 8 });
	CHECK(memory[0] && memory[15] && bare_event(hosts[1].context) == IBV_EVENT_QP_ACCESS_ERR);
}

/* However many come in one round trip, the window shrinks once. */
static void notifications(const struct pair *pair)
{
	uint64_t first;

	pair_post(pair, 0, IBV_WR_RDMA_WRITE, PAIR_BYTES);
	first = network_counts.packets[0];
	for (int i = 0; i < 5; i++)
		forge(pair, 0, 1, (struct roce_packet){ .opcode = ROCE_CNP, .length = 16 });
	forge(pair, 0, 1,
	      (struct roce_packet){ .opcode = ROCE_ACKNOWLEDGE, .psn = (uint32_t)first - 1 });
	CHECK(network_counts.packets[0] - first < first);
	CHECK(network_counts.packets[0] - first > first * 2 / 3);
}

void run_forgery(void)
{
	static void (*const cases[])(const struct pair *) = { flood, false_acks, overlong_write,
							      notifications };

	for (size_t i = 0; i < VB_ARRAY_SIZE(cases); i++) {
		struct pair pair;

		network_start(WIDE_WINDOW);
		pair = pair_connect(rig_attributes(&hosts[1]));
		cases[i](&pair);
		pair_end(&pair);
	}
}
