/* A peer under SIGSTOP, as in a debugger, is late and nothing worse. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "support/traffic.h"

#define DEPTH 16

static void work_finishes_once_it_continues(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);

	transfer_post_receive(transfer);
	peer_barrier();
	if (is_requester()) {
		peer_stop(RESPONDER);
		transfer_start(transfer);
		peer_sleep_ms(QUIET_MS);
		peer_continue(RESPONDER);
	}
	transfer_finish(transfer);
}
FOR_ALL_OPERATIONS(work_finishes_once_it_continues, 2);

static void stop_at_random(int rank, struct random *random)
{
	usleep(random_below(random, 300));
	peer_stop(rank);
}

/* Rank 2 stops and continues the other two while they stream numbered messages. */
static void a_stream_survives_many_stops(size_t size)
{
	struct random random = random_stream(0);
	struct endpoint *endpoint;
	struct buffer *buffer;
	bool last = false;

	if (peer_rank() == 2) {
		peer_wait(REQUESTER);
		for (int round = 0; round < 20; round++) {
			stop_at_random(round % 2, &random);
			usleep(random_below(&random, 1000));
			peer_continue(round % 2);
		}
		peer_wake(REQUESTER);
		return;
	}
	endpoint = connect_pair(RC());
	buffer = new_pattern_buffer(DEPTH * size + KIB, 0);
	if (is_requester())
		peer_wake(2);
	for (size_t batch = 0; !last; batch++) {
		last = is_requester() && peer_has_sent(2);
		if (is_requester()) {
			peer_send(RESPONDER, &last, sizeof(last));
			await_receives(RESPONDER);
			for (size_t i = 0; i < DEPTH; i++)
				post(endpoint, fullest_send(), .id = i, .immediate = batch,
				     .local = slice(buffer, (batch + i) % KIB, size));
		} else {
			peer_receive(REQUESTER, &last, sizeof(last));
			for (size_t i = 0; i < DEPTH; i++)
				post_receive(endpoint, i, slice(buffer, i * size, size));
			announce_receives(endpoint, REQUESTER);
		}
		for (size_t i = 0; i < DEPTH; i++) {
			struct ibv_wc wc;

			if (is_requester()) {
				expect_done(endpoint, i);
				continue;
			}
			wc = expect_received(endpoint, i, size);
			expect_fullest_send(&wc, batch);
			expect_pattern(buffer->bytes + i * size, size, (batch + i) % KIB);
		}
	}
}
FOR_EACH_SIZE(a_stream_survives_many_stops, 3);

/* Enough is posted to fill whatever leads to the stopped peer. */
static void others_are_not_held_up(size_t size)
{
	enum {
		COUNT = 2000
	};
	struct buffer *buffer = new_buffer(size);
	size_t count = size > MEDIUM ? 40 : COUNT;
	struct endpoint *stuck = NULL;

	if (device_differs(JOINING_NEEDS_A_RUNNING_PROCESS)) {
		new_endpoint(RC());
		peer_barrier();
	}
	if (peer_rank() != 1)
		stuck = connect_to(2 - peer_rank(), RC(PATIENT, .depth = COUNT));
	if (peer_rank() == 2) {
		for (size_t i = 0; i < count; i++)
			post_receive(stuck, i, whole(buffer));
		peer_wake(0);
		for (size_t i = 0; i < count; i++)
			expect_received(stuck, i, size);
		return;
	}
	if (peer_rank() == 0) {
		peer_wait(2);
		peer_stop(2);
		for (size_t i = 0; i < count; i++)
			post(stuck, IBV_WR_SEND, .id = i, .local = whole(buffer));
	}
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
	if (peer_rank() == 0) {
		peer_continue(2);
		for (size_t i = 0; i < count; i++)
			expect_done(stuck, i);
	}
}
FOR_EACH_SIZE(others_are_not_held_up, 3);

PEER_TEST(connecting_to_it_does_not_wait, 2)
{
	struct endpoint *endpoint = new_endpoint(RC(PATIENT));

	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	meet(endpoint, peer_rank() ^ 1);
	if (is_requester()) {
		peer_stop(RESPONDER);
		bring_up(endpoint, IBV_QPS_RTS);
		post(endpoint, IBV_WR_SEND, .id = 1);
		expect_quiet(endpoint);
		peer_continue(RESPONDER);
		peer_wake(RESPONDER);
		expect_done(endpoint, 1);
	} else {
		peer_wait(REQUESTER);
		move_to(endpoint, IBV_QPS_INIT);
		post_receive(endpoint, 1, NO_DATA);
		bring_up(endpoint, IBV_QPS_RTS);
		expect_received(endpoint, 1, 0);
	}
}

static void teardown_does_not_wait_for_an_idle_one(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	peer_barrier();
	if (is_requester()) {
		peer_stop(RESPONDER);
		transfer_start(transfer);
		device_close();
		peer_continue(RESPONDER);
	}
	peer_barrier();
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}
FOR_ALL_OPERATIONS(teardown_does_not_wait_for_an_idle_one, 2);

static void *release_requester(void *kill)
{
	peer_sleep_ms(QUIET_MS);
	if (*(bool *)kill)
		peer_kill(REQUESTER);
	else
		peer_continue(REQUESTER);
	return NULL;
}

/* Deregistration may wait for a writer stopped in mid-copy, but the promise holds either way. */
static void a_stopped_writer_is_revoked(bool kill)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, 4 * MIB);
	struct random random = random_stream(0);
	pthread_t thread;

	if (is_requester()) {
		assert_int_equal(
			stream_until_failure(transfer->endpoint, transfer->work, 4, wake_responder),
			IBV_WC_REM_ACCESS_ERR);
		peer_barrier();
		return;
	}
	peer_wait(REQUESTER);
	stop_at_random(REQUESTER, &random);
	expect_ok(pthread_create(&thread, NULL, release_requester, &kill));
	destroy(transfer->buffer->mr);
	fill_blank(transfer->buffer->bytes, 4 * MIB);
	expect_ok(pthread_join(thread, NULL));
	peer_barrier();
	expect_blank(transfer->buffer->bytes, 4 * MIB);
}
PEER_CASE(a_stopped_writer_is_revoked, then_continued, 2, false);
PEER_CASE(a_stopped_writer_is_revoked, then_killed, 2, true);

/* The writer stops as its copy ends, and its target sees the last byte and exits meanwhile. */
PEER_TEST(a_write_that_was_seen_succeeds_though_its_target_exits, 3)
{
	struct transfer *transfer;
	uint8_t *bytes;
	bool landed;

	if (peer_rank() == 2) {
		peer_receive(RESPONDER, &landed, sizeof(landed));
		if (landed)
			peer_await_exit(RESPONDER);
		peer_continue(REQUESTER);
		return;
	}
	transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, MIB);
	bytes = transfer->buffer->bytes;
	if (is_requester()) {
		peer_wait(RESPONDER);
		transfer_start(transfer);
		assert_int_equal(expect_done(transfer->endpoint, 1).opcode, IBV_WC_RDMA_WRITE);
		return;
	}
	peer_wake(REQUESTER);
	await_byte(bytes, pattern_byte(PATTERN(1)));
	kill(peer_pid(REQUESTER), SIGSTOP);
	peer_sleep_ms(QUIET_MS);
	landed = load_byte(bytes + MIB - 1) != BLANK;
	peer_send(2, &landed, sizeof(landed));
	if (landed)
		peer_exit();
}
