/* Sends each kind of packet, for test_capture.py. "both" links run some cases. */
#include "tests/behaviour/support/window.h"

static void in_one_and_three_packets(const struct settings *settings, enum ibv_wr_opcode opcode)
{
	transfer_rehearse(new_transfer(settings, opcode, 5));
	transfer_rehearse(new_transfer(settings, opcode, 2 * device()->mtu + 7));
}

PEER_CASE(in_one_and_three_packets, both_send, 2, RC(), IBV_WR_SEND);
PEER_CASE(in_one_and_three_packets, both_write, 2, RC(), IBV_WR_RDMA_WRITE);
PEER_CASE(in_one_and_three_packets, both_read, 2, RC(), IBV_WR_RDMA_READ);
PEER_CASE(in_one_and_three_packets, send_imm, 2, RC(), IBV_WR_SEND_WITH_IMM);
PEER_CASE(in_one_and_three_packets, write_imm, 2, RC(), IBV_WR_RDMA_WRITE_WITH_IMM);
PEER_CASE(in_one_and_three_packets, uc_send, 2, UC(), IBV_WR_SEND);
PEER_CASE(in_one_and_three_packets, uc_send_imm, 2, UC(), IBV_WR_SEND_WITH_IMM);
PEER_CASE(in_one_and_three_packets, uc_write, 2, UC(), IBV_WR_RDMA_WRITE);
PEER_CASE(in_one_and_three_packets, uc_write_imm, 2, UC(), IBV_WR_RDMA_WRITE_WITH_IMM);

static void in_one_packet(const struct settings *settings, enum ibv_wr_opcode opcode)
{
	transfer_rehearse(new_transfer(settings, opcode, 8));
}

PEER_CASE(in_one_packet, add, 2, RC(), IBV_WR_ATOMIC_FETCH_AND_ADD);
PEER_CASE(in_one_packet, ud_send, 2, UD(), IBV_WR_SEND);
PEER_CASE(in_one_packet, ud_send_imm, 2, UD(), IBV_WR_SEND_WITH_IMM);

PEER_TEST(compare_and_swap, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_ATOMIC_CMP_AND_SWP, 8);

	/* A rehearsal expects any atomic to add one. */
	fill_pattern(&transfer->work.compare_add, 8, PATTERN(1));
	transfer->work.swap = transfer->work.compare_add + 1;
	transfer_rehearse(transfer);
}

static void flagged_send(enum ibv_wr_opcode opcode, unsigned flags, size_t size)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(RC()));
	struct buffer *buffer = new_buffer(size);
	struct remote window = open_windows(&scene);

	if (!is_requester())
		post_receive(scene.endpoint, 1, whole(buffer));
	peer_barrier();
	if (is_requester())
		perform(scene.endpoint, opcode, .local = whole(buffer), .key = window.rkey,
			.flags = flags);
	else
		expect_received(scene.endpoint, 1, size);
}

PEER_CASE(flagged_send, both_invalidating, 2, IBV_WR_SEND_WITH_INV, 0, MEDIUM);
PEER_CASE(flagged_send, both_solicited, 2, IBV_WR_SEND, IBV_SEND_SOLICITED, SMALL);
PEER_CASE(flagged_send, both_at_once, 2, IBV_WR_SEND_WITH_INV, IBV_SEND_SOLICITED, SMALL);

PEER_TEST(no_receive, 2)
{
	struct transfer *transfer = new_transfer(RC(.rnr_retry = 0), IBV_WR_SEND, SMALL);

	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_RNR_RETRY_EXC_ERR);
}

PEER_TEST(both_wrong_key, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer = new_buffer(SMALL);
	struct remote remote = swap_buffers(buffer);

	remote.rkey ^= 1;
	if (is_requester()) {
		post(endpoint, IBV_WR_RDMA_READ, .local = whole(buffer), .remote = remote);
		assert_int_not_equal(next_completion(endpoint->send_cq).status, IBV_WC_SUCCESS);
	}
	peer_barrier();
}
