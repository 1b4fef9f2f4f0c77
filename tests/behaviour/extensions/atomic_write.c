/* ibv_wr_atomic_write(): eight bytes that land at once, after what came before them. */
#include "tests/behaviour/support/window.h"

#define ATOMIC_WRITER(...)                                                                         \
	RC(.send_ops = usual_send_ops(IBV_QPT_RC) | WINDOW_OPS | IBV_QP_EX_WITH_ATOMIC_WRITE,      \
	   __VA_ARGS__)

static void build_atomic_write(struct ibv_qp_ex *qp, struct remote remote, const uint64_t *value)
{
	qp->wr_id = 1;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(qp, remote.rkey, remote.address, value);
}

static void write_atomically(const struct endpoint *endpoint, struct remote remote, uint64_t value,
			     enum ibv_wc_status status)
{
	struct ibv_qp_ex *qp = start_batch(endpoint);
	struct ibv_wc wc;

	build_atomic_write(qp, remote, &value);
	/* The value need be neither registered nor kept. */
	store_word(&value, ~value);
	expect_ok(ibv_wr_complete(qp));
	wc = expect_send_status(endpoint, 1, status);
	if (status == IBV_WC_SUCCESS)
		assert_int_equal(wc.opcode, IBV_WC_ATOMIC_WRITE);
}
#define write_atomically(...) PEER_HERE(write_atomically(__VA_ARGS__))

PEER_TEST(it_writes_its_bytes_and_takes_no_receive, 2)
{
	struct endpoint *endpoint = connect_pair(ATOMIC_WRITER(.access = IBV_ACCESS_REMOTE_WRITE));
	struct buffer *buffer =
		new_buffer_in(device()->pd, 24, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);

	post_receive(endpoint, 2, NO_DATA);
	write_atomically(endpoint, remote_at(swap_buffers(buffer), 8), pattern_value(0),
			 IBV_WC_SUCCESS);
	peer_barrier();
	expect_blank(buffer->bytes, 8);
	expect_pattern(buffer->bytes + 8, 8, 0);
	expect_blank(buffer->bytes + 16, 8);
	expect_quiet(endpoint);
}

static void it_is_refused(unsigned qp_access, int region_access, int offset,
			  enum ibv_wc_status status)
{
	struct endpoint *endpoint = connect_pair(ATOMIC_WRITER(.access = qp_access));
	struct buffer *buffer = new_buffer_in(device()->pd, 20, region_access);
	struct remote remote = remote_at(swap_buffers(buffer), offset);

	if (is_requester())
		write_atomically(endpoint, remote, pattern_value(0), status);
	peer_barrier();
	expect_blank(buffer->bytes, buffer->size);
	expect_state(endpoint, IBV_QPS_ERR);
}
PEER_CASE(it_is_refused, by_the_region, 2, REMOTE_ACCESS, FULL_ACCESS & ~IBV_ACCESS_REMOTE_WRITE, 0,
	  IBV_WC_REM_ACCESS_ERR);
PEER_CASE(it_is_refused, by_the_qp, 2, REMOTE_ACCESS & ~IBV_ACCESS_REMOTE_WRITE, FULL_ACCESS, 0,
	  IBV_WC_REM_INV_REQ_ERR);
PEER_CASE(it_is_refused, out_of_bounds, 2, REMOTE_ACCESS, FULL_ACCESS, 16, IBV_WC_REM_ACCESS_ERR);
PEER_CASE(it_is_refused, misaligned, 2, REMOTE_ACCESS, FULL_ACCESS, 4, IBV_WC_REM_INV_REQ_ERR);

PEER_TEST(it_needs_responder_resources, 2)
{
	struct endpoint *endpoint = connect_pair(ATOMIC_WRITER(.max_dest_rd_atomic = 0));
	struct buffer *buffer = new_buffer(8);
	struct remote remote = swap_buffers(buffer);

	if (is_requester())
		write_atomically(endpoint, remote, pattern_value(0), IBV_WC_REM_INV_REQ_ERR);
	peer_barrier();
	expect_blank(buffer->bytes, buffer->size);
}

static void it_goes_through_a_window(enum ibv_mw_type type)
{
	struct scene scene = new_scene_of(type, connect_pair(ATOMIC_WRITER()), 8);
	struct remote remote = open_windows(&scene);

	if (is_requester()) {
		write_atomically(scene.endpoint, remote, pattern_value(0), IBV_WC_SUCCESS);
		write_atomically(scene.endpoint, remote_at(remote, 8), 0, IBV_WC_REM_ACCESS_ERR);
	}
	peer_barrier();
	if (!is_requester()) {
		expect_pattern(scene.buffer->bytes + MARGIN, 8, 0);
		expect_blank(scene.buffer->bytes + MARGIN + 8, MARGIN);
	}
}
FOR_BOTH_TYPES(it_goes_through_a_window, 2);

/* The target makes no call, and looks at the data as soon as it sees the word. */
static void it_publishes_earlier_writes(size_t size)
{
	struct endpoint *endpoint = connect_pair(ATOMIC_WRITER());
	struct buffer *data = new_buffer(size), *word = new_buffer(8);
	struct remote far_data = swap_buffers(data), far_word = swap_buffers(word);

	for (uint64_t round = 1; round <= scaled(30); round++) {
		uint64_t value = round * 0x0101010101010101;

		if (is_requester()) {
			fill_pattern(data->bytes, size, PATTERN(round));
			start_batch(endpoint);
			build(endpoint, WORK(IBV_WR_RDMA_WRITE, .local = whole(data),
					     .remote = far_data, .unsignalled = true));
			build_atomic_write(endpoint->builder, far_word, &value);
			expect_ok(ibv_wr_complete(endpoint->builder));
			expect_done(endpoint, 1);
		} else {
			await_byte(word->bytes, round);
			assert_int_equal(load_word(word->bytes), value);
			expect_pattern(data->bytes, size, PATTERN(round));
		}
		peer_barrier();
	}
}
FOR_EACH_SIZE(it_publishes_earlier_writes, 2);

PEER_TEST(it_is_never_seen_in_part, 2)
{
	struct endpoint *endpoint = connect_pair(ATOMIC_WRITER());
	struct buffer *word = new_buffer(8);
	struct remote remote = swap_buffers(word);

	for (uint64_t left = scaled(2000); left && is_requester(); left--)
		write_atomically(endpoint, remote, left % 256 * 0x0101010101010101, IBV_WC_SUCCESS);
	if (is_requester()) {
		peer_wake(RESPONDER);
		return;
	}
	for (struct peer_patience patience = { 0, 0 }; !peer_has_sent(REQUESTER);) {
		for (int i = 0; i < 1000; i++) {
			uint64_t seen = load_word(word->bytes);

			if (seen != seen % 256 * 0x0101010101010101)
				peer_fail("the word was 0x%016jx", (uintmax_t)seen);
		}
		peer_be_patient(&patience, "the last write");
	}
	peer_wait(REQUESTER);
	assert_int_equal(load_word(word->bytes), 0x0101010101010101);
}

/* It is sent again with the send before it, which finds no receive at first. */
PEER_TEST(it_survives_a_retry, 2)
{
	struct endpoint *endpoint = connect_pair(ATOMIC_WRITER(.min_rnr_timer = 1));
	struct buffer *word = new_buffer(8);
	struct remote remote = swap_buffers(word);
	uint64_t value = pattern_value(0);

	start_batch(endpoint);
	build(endpoint, WORK(IBV_WR_SEND, .unsignalled = true));
	build_atomic_write(endpoint->builder, remote, &value);
	expect_ok(ibv_wr_complete(endpoint->builder));
	store_word(&value, 0);
	expect_quiet(endpoint);
	expect_blank(word->bytes, 8);
	peer_barrier();
	post_receive(endpoint, 2, NO_DATA);
	expect_done(endpoint, 1);
	peer_barrier();
	expect_pattern(word->bytes, 8, 0);
}
