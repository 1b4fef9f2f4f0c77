/* Inline data is copied during the post, from memory that need not be registered. */
#include "support/traffic.h"

#define INLINE_BYTES 220
#define SLOT 2048
#define NO_KEY 0xdeadbeef

static struct ibv_sge unregistered(const void *bytes, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)bytes, length, NO_KEY };
}

/* Posts from the stack, and spoils the bytes straight afterwards. */
static void post_inline(const struct endpoint *endpoint, enum ibv_wr_opcode opcode, size_t size,
			struct remote remote)
{
	uint8_t bytes[SLOT];

	fill_pattern(bytes + size % 8, size, PATTERN(size));
	post(endpoint, opcode, .id = size, .local = unregistered(bytes + size % 8, size),
	     .remote = remote, .flags = IBV_SEND_INLINE);
	fill_blank(bytes, sizeof(bytes));
}

static void every_size(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	struct endpoint *endpoint =
		connect_pair(SETTINGS(type, .depth = SLOT / 2, .max_inline = INLINE_BYTES));
	size_t count = endpoint->cap.max_inline_data + 1, header = header_bytes(endpoint);
	struct buffer *in = new_buffer(count * SLOT);
	struct remote remote;

	assert_in_range(count, INLINE_BYTES + 1, SLOT / 2);
	for (size_t size = 0; size < count; size++)
		post_receive(endpoint, size, slice(in, size * SLOT, SLOT));
	remote = swap_buffers(in);
	for (size_t size = 0; size < count; size++)
		post_inline(endpoint, opcode, size, remote_at(remote, size * SLOT));
	for (size_t size = 0; size < count; size++) {
		const uint8_t *payload = in->bytes + size * SLOT + header;

		peer_note("%zu bytes", size);
		expect_done(endpoint, size);
		expect_received(endpoint, size, size);
		expect_pattern(payload, size, PATTERN(size));
		expect_blank(payload + size, SLOT - header - size);
	}
}
PEER_CASE(every_size, rc_send, 2, IBV_QPT_RC, IBV_WR_SEND);
PEER_CASE(every_size, rc_write_imm, 2, IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM);
PEER_CASE(every_size, uc_send, 2, IBV_QPT_UC, IBV_WR_SEND_WITH_IMM);
PEER_CASE(every_size, uc_write_imm, 2, IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM);
PEER_CASE(every_size, ud_send, 2, IBV_QPT_UD, IBV_WR_SEND);

PEER_TEST(lone_writes, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.max_inline = INLINE_BYTES));
	struct buffer *in = new_buffer((INLINE_BYTES + 1) * SLOT);
	struct remote remote = swap_buffers(in);

	for (size_t size = 0; size <= INLINE_BYTES; size++) {
		post_inline(endpoint, IBV_WR_RDMA_WRITE, size, remote_at(remote, size * SLOT));
		expect_done(endpoint, size);
	}
	await_delivery(endpoint);
	peer_barrier();
	for (size_t size = 0; size <= INLINE_BYTES; size++) {
		expect_pattern(in->bytes + size * SLOT, size, PATTERN(size));
		expect_blank(in->bytes + size * SLOT + size, SLOT - size);
	}
}

PEER_TEST(bytes_are_kept_while_the_request_waits, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.max_inline = INLINE_BYTES));
	struct buffer *in = new_buffer(3 * SLOT);
	struct remote remote = swap_buffers(in);

	post_inline(endpoint, IBV_WR_SEND, 9, remote);
	post_inline(endpoint, IBV_WR_RDMA_WRITE, 100, remote_at(remote, SLOT));
	post_inline(endpoint, IBV_WR_SEND, INLINE_BYTES, remote);
	expect_no_delivery(endpoint);
	peer_barrier();

	post_receive(endpoint, 1, slice(in, 0, SLOT));
	post_receive(endpoint, 2, slice(in, 2 * SLOT, SLOT));
	agree_on_receives(endpoint);
	expect_received(endpoint, 1, 9);
	expect_received(endpoint, 2, INLINE_BYTES);
	expect_pattern(in->bytes, 9, PATTERN(9));
	expect_pattern(in->bytes + SLOT, 100, PATTERN(100));
	expect_pattern(in->bytes + 2 * SLOT, INLINE_BYTES, PATTERN(INLINE_BYTES));
}

PEER_TEST(pieces_are_joined, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.sges = 3, .max_inline = INLINE_BYTES));
	struct buffer *in = new_buffer(SLOT);
	uint8_t first[1], second[130], third[17];
	struct ibv_sge list[] = { unregistered(first, 1), unregistered(second, 130),
				  unregistered(third, 17) };

	fill_pattern(first, 1, 0);
	fill_pattern(second, 130, 1);
	fill_pattern(third, 17, 131);
	post_receive(endpoint, 1, whole(in));
	peer_barrier();
	perform(endpoint, IBV_WR_SEND, .list = list, .list_length = 3, .flags = IBV_SEND_INLINE);
	expect_received(endpoint, 1, 148);
	expect_pattern(in->bytes, 148, 0);
}

static void expect_refused(const struct endpoint *endpoint, struct ibv_sge *list, int length)
{
	int error = try_post(endpoint, WORK(IBV_WR_SEND, .list = list, .list_length = length,
					    .flags = IBV_SEND_INLINE));

	/* Adapters differ in which. */
	assert_true(error == EINVAL || error == ENOMEM);
}

PEER_TEST(excess_is_refused_without_harm, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.sges = 2, .max_inline = 64));
	size_t limit = endpoint->cap.max_inline_data;
	struct buffer *in = new_buffer(2 * SLOT);
	struct ibv_sge one[] = { unregistered(in->bytes, limit + 1) };
	struct ibv_sge sum[] = { unregistered(in->bytes, limit), unregistered(in->bytes, 1) };
	struct ibv_sge wrapping[] = { unregistered(in->bytes, 9),
				      unregistered(in->bytes, UINT32_MAX) };

	post_inline(endpoint, IBV_WR_SEND, 10, remote_of(in->mr));
	expect_refused(endpoint, one, 1);
	expect_refused(endpoint, sum, 2);
	if (device_is_software())
		expect_refused(endpoint, wrapping, 2);
	post_inline(endpoint, IBV_WR_SEND, 20, remote_of(in->mr));

	post_receive(endpoint, 1, slice(in, 0, SLOT));
	post_receive(endpoint, 2, slice(in, SLOT, SLOT));
	agree_on_receives(endpoint);
	expect_done(endpoint, 10);
	expect_done(endpoint, 20);
	expect_received(endpoint, 1, 10);
	expect_received(endpoint, 2, 20);
	expect_pattern(in->bytes, 10, PATTERN(10));
	expect_pattern(in->bytes + SLOT, 20, PATTERN(20));
	expect_quiet(endpoint);
}
