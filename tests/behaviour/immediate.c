/* Immediate data. transfer.c covers it at every size. */
#include <endian.h>

#include "support/traffic.h"

static void any_value_arrives(enum ibv_qp_type type)
{
	static const uint32_t values[] = { 0, 1, 0x80000000, 0x01020304, UINT32_MAX };
	const size_t count = sizeof(values) / sizeof(values[0]);
	struct endpoint *endpoint = connect_pair(SETTINGS(type));
	struct buffer *header = new_buffer(GRH_BYTES);

	for (size_t i = 0; i < 2 * count; i++)
		post_receive(endpoint, i, whole(header));
	peer_barrier();
	/* The plain sends carry a value too, which must be ignored. */
	for (size_t i = 0; i < 2 * count; i++)
		perform(endpoint, i % 2 ? IBV_WR_SEND : immediate_opcode(),
			.immediate = values[i / 2]);
	for (size_t i = 0; i < 2 * count; i++) {
		struct ibv_wc wc = expect_received(endpoint, i, 0);

		assert_int_equal(wc.wc_flags & IBV_WC_WITH_IMM, i % 2 ? 0 : IBV_WC_WITH_IMM);
		if (i % 2 == 0)
			assert_int_equal(be32toh(wc.imm_data), values[i / 2]);
	}
}
FOR_ALL_TYPES(any_value_arrives, 2);

static void write_leaves_the_receive_buffer_alone(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(SETTINGS(type));
	struct buffer *out = new_pattern_buffer(MEDIUM, PATTERN(1));
	struct buffer *in = new_buffer(MEDIUM), *posted = new_buffer(SMALL);
	struct remote remote;

	post_receive(endpoint, 1, whole(posted));
	remote = swap_buffers(in);
	perform(endpoint, IBV_WR_RDMA_WRITE_WITH_IMM, .local = whole(out), .remote = remote);
	assert_int_equal(expect_received(endpoint, 1, MEDIUM).opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	expect_pattern(in->bytes, MEDIUM, PATTERN(1));
	expect_blank(posted->bytes, SMALL);
}
FOR_CONNECTED_TYPES(write_leaves_the_receive_buffer_alone, 2);

PEER_TEST(one_sided_operations_consume_no_receive, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer = new_buffer(16);
	struct remote remote;

	post_receive(endpoint, 1, NO_DATA);
	remote = swap_buffers(buffer);
	perform(endpoint, IBV_WR_RDMA_WRITE, .local = slice(buffer, 8, 8), .remote = remote);
	perform(endpoint, IBV_WR_RDMA_READ, .local = slice(buffer, 8, 8), .remote = remote);
	peer_barrier();
	expect_quiet(endpoint);
	peer_barrier();
	perform(endpoint, IBV_WR_SEND);
	expect_received(endpoint, 1, 0);
}
