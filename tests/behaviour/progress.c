/* An adapter works whether or not the program calls it. */
#include <signal.h>

#include "support/traffic.h"

/* What the responder does before it stops calling. */
enum before {
	NOTHING,
	BUSY_POLLING
};

static void expect_passive_target(enum ibv_wr_opcode opcode, size_t size, enum before before)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);
	struct endpoint *endpoint = transfer->endpoint;

	transfer_post_receive(transfer);
	if (before == BUSY_POLLING && is_requester()) {
		for (int i = 0; i < 200; i++)
			perform(endpoint, IBV_WR_RDMA_READ);
		peer_wake(RESPONDER);
	} else if (before == BUSY_POLLING) {
		poll_until_woken(endpoint->recv_cq, REQUESTER);
	}
	peer_barrier();

	if (is_requester()) {
		transfer_start(transfer);
		expect_done(endpoint, 1);
		await_delivery(endpoint);
	}
	peer_barrier();
	if (!is_requester() && is_send(opcode))
		expect_received(endpoint, 1, size);
	if (transfer->is_destination)
		expect_pattern(transfer->buffer->bytes, size, PATTERN(1));
}

static void target_never_calls(enum ibv_wr_opcode opcode, size_t size)
{
	expect_passive_target(opcode, size, NOTHING);
}
FOR_ALL_OPERATIONS(target_never_calls, 2);

static void target_stops_polling(enum ibv_wr_opcode opcode, size_t size)
{
	expect_passive_target(opcode, size, BUSY_POLLING);
}
FOR_ALL_OPERATIONS(target_stops_polling, 2);

PEER_TEST(target_blocks_every_signal, 2)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	expect_passive_target(IBV_WR_ATOMIC_FETCH_AND_ADD, 8, NOTHING);
}

/* Far more than fits on the way, and then the requester makes no further call. */
static void requester_never_calls_again(enum ibv_wr_opcode opcode, size_t size)
{
	const size_t count = scaled(size > MEDIUM ? 40 : 4000);
	struct endpoint *endpoint = connect_pair(RC(.depth = count));
	bool is_destination = is_requester() == fetches(opcode);
	struct buffer *buffer =
		is_destination ? new_buffer(count * size) : new_pattern_buffer(count * size, 0);
	struct remote remote;

	for (size_t i = 0; !is_requester() && is_send(opcode) && i < count; i++)
		post_receive(endpoint, i, slice(buffer, i * size, size));
	remote = swap_buffers(buffer);
	for (size_t i = 0; is_requester() && i < count; i++)
		post(endpoint, opcode, .id = i, .local = slice(buffer, i * size, size),
		     .remote = remote_at(remote, i * size));
	for (size_t i = 0; !is_requester() && is_send(opcode) && i < count; i++)
		expect_received(endpoint, i, size);
	if (is_destination)
		await_byte(buffer->bytes + buffer->size - 1, pattern_byte(buffer->size - 1));
	peer_barrier();
	for (size_t i = 0; is_requester() && i < count; i++)
		expect_done(endpoint, i);
	expect_pattern(buffer->bytes, buffer->size, 0);
}
FOR_SIZES(requester_never_calls_again, send, 2, IBV_WR_SEND);
FOR_SIZES(requester_never_calls_again, write, 2, IBV_WR_RDMA_WRITE);
FOR_SIZES(requester_never_calls_again, read, 2, IBV_WR_RDMA_READ);

static void many_sends_complete_while_the_receiver_sleeps(size_t size)
{
	const size_t count = scaled(size > MEDIUM ? 40 : 8000);
	struct endpoint *endpoint = connect_pair(RC(.depth = count));
	struct buffer *buffer =
		is_requester() ? new_pattern_buffer(count * size, 0) : new_buffer(count * size);

	for (size_t i = 0; !is_requester() && i < count; i++)
		post_receive(endpoint, i, slice(buffer, i * size, size));
	peer_barrier();
	for (size_t i = 0; is_requester() && i < count; i++)
		perform(endpoint, IBV_WR_SEND, .local = slice(buffer, i * size, size));
	if (is_requester())
		await_delivery(endpoint);
	peer_barrier();
	for (size_t i = 0; !is_requester() && i < count; i++)
		expect_received(endpoint, i, size);
	expect_pattern(buffer->bytes, buffer->size, 0);
}
FOR_EACH_SIZE(many_sends_complete_while_the_receiver_sleeps, 2);

/* As in ib_write_lat and NCCL: each side waits on its memory, and calls only to answer. */
static void ping_pong_on_memory(size_t size)
{
	enum {
		ROUNDS = 100
	};
	struct endpoint *endpoint = connect_pair(RC(.depth = ROUNDS));
	struct buffer *out = new_pattern_buffer(size + ROUNDS, 0), *in = new_buffer(size);
	struct remote remote = swap_buffers(in);

	for (int round = 0; round < ROUNDS; round++) {
		if (round % 2 == peer_rank()) {
			post(endpoint, IBV_WR_RDMA_WRITE, .local = slice(out, round, size),
			     .remote = remote, .unsignalled = true);
		} else {
			await_byte(in->bytes + size - 1, pattern_byte(round + size - 1));
			expect_pattern(in->bytes, size, round);
			fill_blank(in->bytes, size);
		}
	}
}
FOR_EACH_SIZE(ping_pong_on_memory, 2);

PEER_TEST(polling_an_unrelated_cq_starves_nothing, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	struct ibv_context *other = expect_created(device_open());
	struct ibv_cq *cq = expect_created(ibv_create_cq(other, 1, NULL, NULL, 0));

	if (is_requester()) {
		for (int i = 0; i < 100; i++)
			perform_work(transfer->endpoint, &transfer->work);
		peer_wake(RESPONDER);
	} else {
		poll_until_woken(cq, REQUESTER);
	}
	expect_ok(ibv_destroy_cq(cq));
	expect_ok(ibv_close_device(other));
}

/* A reply must not queue for ever behind a flood on another QP. */
PEER_TEST(a_flood_does_not_starve_another_qp, 2)
{
	struct transfer *flood = new_transfer(RC(), IBV_WR_RDMA_WRITE, LARGE);
	struct endpoint *other = connect_pair(RC());
	struct ibv_wc wc;

	if (!is_requester())
		return;
	for (int i = 0; i < 32; i++)
		transfer_start(flood);
	post(other, IBV_WR_RDMA_READ);
	for (uint64_t until = peer_now_ms() + PEER_WAIT_MS; !poll_one(other->send_cq, &wc);) {
		assert_true(peer_now_ms() < until);
		expect_done(flood->endpoint, 1);
		transfer_start(flood);
	}
	expect_status(&wc, IBV_WC_SUCCESS);
	for (int i = 0; i < 32; i++)
		expect_done(flood->endpoint, 1);
}
