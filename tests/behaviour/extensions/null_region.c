/* The null region gives zeros and discards what it is given, whatever the address. */
#include "tests/behaviour/support/traffic.h"

static struct ibv_mr *new_null_mr(struct ibv_pd *pd)
{
	struct ibv_mr *mr = ibv_alloc_null_mr(pd);

	if (!mr && errno == EOPNOTSUPP)
		peer_skip("the device has no null region");
	return own(check_created(mr, "ibv_alloc_null_mr"), mr_destructor);
}

static void expect_zeros(const uint8_t *bytes, size_t size)
{
	expect_same(bytes, new_memory(size), size);
}

static void carry(const struct settings *settings, struct role role, size_t size, bool at_memory)
{
	struct transfer *transfer = new_transfer(settings, role.opcode, size);
	size_t header = is_requester() ? 0 : header_bytes(transfer->endpoint);
	uint32_t lkey = new_null_mr(device()->pd)->lkey;

	peer_note("%zu bytes", size);
	if (peer_rank() == role.owner) {
		transfer->work.local.lkey = lkey;
		if (!at_memory)
			transfer->work.local.addr = 0;
	}
	transfer_post_receive(transfer);
	peer_barrier();
	transfer_start(transfer);
	transfer_await(transfer, size);
	peer_barrier();
	if (is_atomic(role.opcode) && !is_requester())
		assert_int_equal(load_word(transfer->buffer->bytes), pattern_value(PATTERN(1)) + 1);
	else if (peer_rank() == role.owner || !transfer->is_destination)
		transfer_expect_untouched(transfer);
	else
		expect_zeros(transfer->buffer->bytes + header, size);
}

static void it_stands_for_a_buffer(struct role role)
{
	for (unsigned i = 0; nth_size(role.opcode, i); i++) {
		carry(RC(), role, nth_size(role.opcode, i), true);
		carry(RC(), role, nth_size(role.opcode, i), false);
		if (is_send(role.opcode) && !device_is_iwarp())
			carry(UC(), role, nth_size(role.opcode, i), true);
	}
	if (is_send(role.opcode) && !device_is_iwarp())
		carry(UD(), role, device()->mtu, true);
}
ROLE_CASE(it_stands_for_a_buffer, send_source, IBV_WR_SEND, REQUESTER);
ROLE_CASE(it_stands_for_a_buffer, receive, IBV_WR_SEND, RESPONDER);
ROLE_CASE(it_stands_for_a_buffer, write_source, IBV_WR_RDMA_WRITE, REQUESTER);
ROLE_CASE(it_stands_for_a_buffer, read_target, IBV_WR_RDMA_READ, REQUESTER);
ROLE_CASE(it_stands_for_a_buffer, atomic_result, IBV_WR_ATOMIC_FETCH_AND_ADD, REQUESTER);

PEER_TEST(it_keeps_nothing, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct ibv_sge nothing = { 0, LARGE, new_null_mr(device()->pd)->lkey };
	struct buffer *buffer = new_pattern_buffer(LARGE, 0);
	struct remote remote = swap_buffers(buffer);

	perform(endpoint, IBV_WR_RDMA_READ, .local = nothing, .remote = remote);
	perform(endpoint, IBV_WR_RDMA_WRITE, .local = nothing, .remote = remote);
	peer_barrier();
	expect_zeros(buffer->bytes, LARGE);
}

PEER_TEST(it_is_as_long_as_any_message, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct ibv_mr *mr = new_null_mr(device()->pd);
	const size_t size = scaled(200) * MIB;

	assert_int_equal(mr->length, SIZE_MAX);
	if (is_requester()) {
		peer_wait(RESPONDER);
		perform(endpoint, IBV_WR_SEND, .local = { 1ULL << 62, size, mr->lkey });
	} else {
		post_receive(endpoint, 1, (struct ibv_sge){ 1ULL << 40, INT32_MAX, mr->lkey });
		peer_wake(REQUESTER);
		expect_received(endpoint, 1, size);
	}
}

static void a_list_mixes_it_with_memory(enum ibv_wr_opcode opcode, size_t size)
{
	struct endpoint *endpoint = connect_pair(RC(.sges = 4));
	uint32_t lkey = new_null_mr(device()->pd)->lkey;
	/* Each bit nulls one piece: the low ones the requester's, the high ones a receive's. */
	static const unsigned choices[] = { 0x05, 0x0a, 0x50, 0xa0, 0x63 };

	for (size_t i = 0; i < sizeof(choices) / sizeof(choices[0]); i++) {
		unsigned near = choices[i] & 15, far = is_send(opcode) ? choices[i] >> 4 : 0;
		unsigned zeroed = fetches(opcode) ? 0 : near,
			 dropped = fetches(opcode) ? near : far;
		bool is_destination = is_requester() == fetches(opcode);
		struct buffer *buffer =
			is_destination ? new_buffer(4 * size) : new_pattern_buffer(4 * size, 0);
		struct ibv_sge list[4];
		struct remote remote;

		peer_note("choice 0x%02x", choices[i]);
		for (size_t piece = 0; piece < 4; piece++) {
			list[piece] = slice(buffer, piece * size, size);
			if ((is_requester() ? near : far) & 1 << piece)
				list[piece].lkey = lkey;
		}
		if (!is_requester() && is_send(opcode))
			expect_ok(try_post_receive_list(endpoint, 1, list, 4));
		remote = swap_buffers(buffer);
		if (is_requester())
			perform(endpoint, opcode, .list = list, .list_length = 4, .remote = remote);
		else if (is_send(opcode))
			expect_received(endpoint, 1, 4 * size);
		peer_barrier();
		for (size_t piece = 0; piece < 4 && is_destination; piece++) {
			uint8_t *bytes = buffer->bytes + piece * size;

			if (dropped & 1 << piece)
				expect_blank(bytes, size);
			else if (zeroed & 1 << piece)
				expect_zeros(bytes, size);
			else
				expect_pattern(bytes, size, piece * size);
		}
	}
}
FOR_SIZES(a_list_mixes_it_with_memory, send, 2, IBV_WR_SEND);
FOR_SIZES(a_list_mixes_it_with_memory, write, 2, IBV_WR_RDMA_WRITE);
FOR_SIZES(a_list_mixes_it_with_memory, read, 2, IBV_WR_RDMA_READ);

PEER_TEST(it_works_within_one_process, 1)
{
	struct endpoint *one = new_endpoint(RC()), *other = new_endpoint(RC());
	uint32_t lkey = new_null_mr(device()->pd)->lkey;

	connect_locally(one, other);
	for (unsigned i = 0; nth_size(IBV_WR_SEND, i); i++) {
		struct buffer *buffer = new_pattern_buffer(nth_size(IBV_WR_SEND, i), 0);
		struct ibv_sge nothing = { 0, buffer->size, lkey };

		post_receive(other, 1, nothing);
		post_receive(other, 2, whole(buffer));
		perform(one, IBV_WR_SEND, .local = whole(buffer));
		perform(one, IBV_WR_SEND, .local = nothing);
		expect_received(other, 1, buffer->size);
		expect_received(other, 2, buffer->size);
		expect_zeros(buffer->bytes, buffer->size);
	}
}

static void it_has_no_rkey(enum ibv_wr_opcode opcode, size_t size)
{
	for (int round = 0; round < 2; round++) {
		struct transfer *transfer = new_transfer(RC(), opcode, size);
		struct ibv_mr *mr = new_null_mr(device()->pd);

		transfer->work.remote.rkey = peer_swap_value(round ? mr->lkey : mr->rkey);
		transfer_expect_denial(transfer, (struct role){ opcode, RESPONDER });
		transfer_expect_untouched(transfer);
	}
}
FOR_ONE_SIDED_OPERATIONS(it_has_no_rkey, 2);

PEER_TEST(it_cannot_be_changed, 1)
{
	struct ibv_mr *mr = new_null_mr(device()->pd);

	assert_int_equal(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS),
			 IBV_REREG_MR_ERR_INPUT);
}
