/* The order in which effects become visible. model.c tests random mixtures. */
#include "support/traffic.h"

static void expect_arrived(const uint8_t *bytes, size_t size, uint64_t origin)
{
	/* A forward scan could trail a copy that is still running, so sample backwards first. */
	for (size_t part = 16; size > 1 && part > 0; part--) {
		size_t at = (size - 2) * part / 16;

		expect_pattern(bytes + at, 1, origin + at);
	}
	expect_pattern(bytes, size, origin);
}

static void the_last_byte_comes_last(enum ibv_qp_type type, size_t size)
{
	struct endpoint *endpoint = connect_pair(SETTINGS(type, .sges = 2));
	int rounds = scaled(size > LARGE ? 12 : 60);
	struct buffer *buffer =
		is_requester() ? new_pattern_buffer(size + rounds, 0) : new_buffer(size + rounds);
	struct remote remote = swap_buffers(buffer);

	for (int round = 0; round < rounds; round++) {
		size_t cut = round % 3 ? size : size / 3;
		struct ibv_sge list[] = { slice(buffer, round, cut),
					  slice(buffer, round + cut, size - cut) };

		if (is_requester()) {
			/* Spinning, so that the write starts while the responder is looking. */
			peer_await(peer_has_sent(RESPONDER));
			peer_wait(RESPONDER);
			perform(endpoint, IBV_WR_RDMA_WRITE, .list = list,
				.list_length = cut < size ? 2 : 1,
				.remote = remote_at(remote, round));
		} else {
			peer_wake(REQUESTER);
			await_byte(buffer->bytes + round + size - 1,
				   pattern_byte(round + size - 1));
			expect_arrived(buffer->bytes + round, size, round);
			fill_blank(buffer->bytes + round, size);
		}
	}
	/* No byte was stored twice, either. */
	peer_barrier();
	if (!is_requester())
		expect_blank(buffer->bytes, buffer->size);
}
FOR_SIZES(the_last_byte_comes_last, rc, 2, IBV_QPT_RC);
PEER_CASE(the_last_byte_comes_last, rc_200, 2, IBV_QPT_RC, 200);
PEER_CASE(the_last_byte_comes_last, rc_64k, 2, IBV_QPT_RC, 64 * KIB);
PEER_CASE(the_last_byte_comes_last, rc_4m, 2, IBV_QPT_RC, 4 * MIB);
PEER_CASE(the_last_byte_comes_last, uc_large, 2, IBV_QPT_UC, LARGE);

/* The ways in which programs announce data that they have written. */
static void data_precedes(enum ibv_wr_opcode announcement, size_t size)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *data = is_requester() ? new_pattern_buffer(size + 40, 0) : new_buffer(size);
	struct buffer *flag = new_pattern_buffer(8, 0);
	struct remote remote_data = swap_buffers(data), remote_flag = swap_buffers(flag);

	require_opcode(announcement);
	for (int round = 0; round < 40; round++) {
		if (is_requester()) {
			store_word(flag->bytes, UINT64_MAX);
			peer_wait(RESPONDER);
			post(endpoint, IBV_WR_RDMA_WRITE, .local = slice(data, round, size),
			     .remote = remote_data, .unsignalled = true);
			perform(endpoint, announcement, .local = whole(flag), .remote = remote_flag,
				.compare_add = UINT64_MAX);
			continue;
		}
		store_word(flag->bytes, 0);
		fill_blank(data->bytes, size);
		if (is_send(announcement))
			post_receive(endpoint, 1, whole(flag));
		peer_wake(REQUESTER);
		if (is_send(announcement))
			expect_received(endpoint, 1, 8);
		await_byte(flag->bytes + 7, 0xff);
		expect_arrived(data->bytes, size, round);
	}
}
FOR_SIZES(data_precedes, a_send, 2, IBV_WR_SEND);
FOR_SIZES(data_precedes, a_flag, 2, IBV_WR_RDMA_WRITE);
FOR_SIZES(data_precedes, an_atomic, 2, IBV_WR_ATOMIC_FETCH_AND_ADD);

static void a_write_does_not_overtake_a_send(size_t size)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *data = new_pattern_buffer(size, 0), *flag = new_pattern_buffer(1, 0);
	struct remote remote = swap_buffers(flag);
	struct ibv_wc wc;

	for (int round = 0; round < 40; round++) {
		if (is_requester()) {
			peer_wait(RESPONDER);
			perform(endpoint, IBV_WR_SEND, .local = whole(data));
			perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(flag),
				.remote = remote);
			continue;
		}
		fill_blank(flag->bytes, 1);
		fill_blank(data->bytes, size);
		post_receive(endpoint, round, whole(data));
		peer_wake(REQUESTER);
		await_byte(flag->bytes, pattern_byte(0));
		assert_true(poll_one(endpoint->recv_cq, &wc));
		expect_status(&wc, IBV_WC_SUCCESS);
		expect_arrived(data->bytes, size, 0);
	}
}
FOR_EACH_SIZE(a_write_does_not_overtake_a_send, 2);

static void a_fenced_request_sees_the_data_read(enum ibv_wr_opcode opcode, size_t size)
{
	enum {
		READS = 4
	};
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *source = new_pattern_buffer(READS * size + 20, 0);
	struct buffer *relay = new_buffer(READS * size), *sink = new_buffer(READS * size);
	struct remote remote_source = swap_buffers(source), remote_sink = swap_buffers(sink);

	for (int round = 0; round < 20; round++) {
		fill_blank(relay->bytes, relay->size);
		post_receive(endpoint, round, whole(sink));
		peer_barrier();
		for (size_t i = 0; i < READS; i++)
			post(endpoint, IBV_WR_RDMA_READ, .local = slice(relay, i * size, size),
			     .remote = remote_at(remote_source, round + i * size),
			     .unsignalled = true);
		perform(endpoint, opcode, .local = whole(relay), .remote = remote_sink,
			.flags = IBV_SEND_FENCE);
		expect_received(endpoint, round, sink->size);
		expect_pattern(sink->bytes, sink->size, round);
	}
}
FOR_SIZES(a_fenced_request_sees_the_data_read, send, 2, IBV_WR_SEND);
FOR_SIZES(a_fenced_request_sees_the_data_read, write_imm, 2, IBV_WR_RDMA_WRITE_WITH_IMM);

PEER_TEST(a_fenced_send_sees_an_atomics_result, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *words = new_buffer(24);
	struct remote counter;

	require_atomics();
	store_word(words->bytes, 0);
	counter = swap_buffers(words);
	for (uint64_t round = 0; round < 100; round++) {
		post_receive(endpoint, round, slice(words, 16, 8));
		agree_on_receives(endpoint);
		post(endpoint, IBV_WR_ATOMIC_FETCH_AND_ADD, .local = slice(words, 8, 8),
		     .remote = counter, .compare_add = 1, .unsignalled = true);
		perform(endpoint, IBV_WR_SEND, .local = slice(words, 8, 8),
			.flags = IBV_SEND_FENCE);
		expect_received(endpoint, round, 8);
		assert_int_equal(load_word(words->bytes + 16), round);
	}
}
