/*
 * Takes one send queue, one receive queue or SRQ, and their CQs past the 16-bit counters by which
 * adapters name a request. It posts long lists, and so is quick enough never to be cut short by -x.
 */
#include <endian.h>

#include "tests/behaviour/support/work.h"

#define DEPTH 256
/* A prime, so that lists lie across the end of each ring and across the wrap. */
#define LIST 251
#define PAST_16_BITS (65536 + 2 * DEPTH)

static void post_lists(const struct endpoint *endpoint, uint64_t first)
{
	struct ibv_recv_wr receives[LIST], *bad_receive;
	struct ibv_send_wr sends[LIST], *bad_send;
	struct ibv_srq *srq = endpoint->settings.srq;

	for (unsigned i = 0; i < LIST; i++) {
		bool last = i + 1 == LIST;

		receives[i] = (struct ibv_recv_wr){ .wr_id = first + i,
						    .next = last ? NULL : &receives[i + 1] };
		sends[i] = (struct ibv_send_wr){ .wr_id = first + i,
						 .next = last ? NULL : &sends[i + 1],
						 .opcode = IBV_WR_SEND_WITH_IMM,
						 .send_flags = last ? IBV_SEND_SIGNALED : 0,
						 .imm_data = htobe32(first + i) };
	}
	expect_ok(srq ? ibv_post_srq_recv(srq, receives, &bad_receive)
		      : ibv_post_recv(endpoint->qp, receives, &bad_receive));
	expect_ok(ibv_post_send(endpoint->qp, sends, &bad_send));
}

static void pass_16_bits(const struct settings *settings)
{
	struct endpoint *endpoint = new_endpoint(settings);

	bring_up(endpoint, IBV_QPS_RTS);
	for (uint64_t first = 0; first < PAST_16_BITS; first += LIST) {
		uint64_t last = first + LIST - 1;

		peer_note("requests from %ju", (uintmax_t)first);
		post_lists(endpoint, first);
		for (uint64_t id = first; id <= last; id++) {
			assert_int_equal(be32toh(expect_received(endpoint, id, 0).imm_data), id);
			if (settings->signal_all || id == last)
				expect_done(endpoint, id);
		}
	}
	expect_quiet(endpoint);
}
PEER_CASE(pass_16_bits, signalled, 1, RC(.depth = DEPTH, .signal_all = true));
PEER_CASE(pass_16_bits, unsignalled_with_an_srq, 1,
	  RC(.depth = DEPTH, .srq = new_srq(device()->pd, DEPTH, 1)));
