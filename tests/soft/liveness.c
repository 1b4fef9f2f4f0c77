/* soft0 knows whether a peer is dead or only slow, where an adapter has just its timers. */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/behaviour/support/traffic.h"

static void a_stopped_peer_never_times_out(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(.timeout = 1, .retry_cnt = 0), opcode, size);

	transfer_post_receive(transfer);
	peer_barrier();
	if (is_requester()) {
		peer_stop(RESPONDER);
		transfer_start(transfer);
		peer_sleep_ms(50);
		peer_continue(RESPONDER);
	}
	transfer_finish(transfer);
}
FOR_ALL_OPERATIONS(a_stopped_peer_never_times_out, 2);

PEER_TEST(a_dead_peer_needs_no_timeout, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.timeout = 0));

	if (!is_requester())
		peer_await_kill();
	peer_stop(RESPONDER);
	post(endpoint, IBV_WR_SEND, .id = 1);
	peer_kill(RESPONDER);
	expect_send_status(endpoint, 1, IBV_WC_RETRY_EXC_ERR);
}

/* Left to itself, the sender tries every 100 ms, and would not finish within one bounded wait. */
PEER_TEST(a_receive_ends_an_rnr_wait_at_once, 2)
{
	enum {
		MESSAGES = 3 * PEER_WAIT_MS / 2 / 100,
		TIMER_655_MS = 0
	};
	struct endpoint *endpoint =
		connect_pair(RC(.depth = MESSAGES, .min_rnr_timer = TIMER_655_MS));

	for (int id = 0; id < MESSAGES; id++) {
		if (is_requester()) {
			post(endpoint, IBV_WR_SEND, .id = id);
		} else {
			peer_sleep_ms(1);
			/* The poll refuses the message, if the helper is still napping. */
			expect_empty(endpoint->recv_cq);
			post_receive(endpoint, id, NO_DATA);
			expect_received(endpoint, id, 0);
		}
	}
	peer_barrier();
	for (int id = 0; is_requester() && id < MESSAGES; id++)
		expect_done(endpoint, id);
}

PEER_TEST(a_waiting_receiver_learns_of_a_crash, 2)
{
	struct endpoint *endpoint = connect_pair(RC());

	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	if (!is_requester())
		peer_await_kill();
	post_receive(endpoint, 1, NO_DATA);
	peer_kill(RESPONDER);
	expect_async_event(IBV_EVENT_QP_FATAL, endpoint->qp);
	expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
	post(endpoint, IBV_WR_SEND, .id = 2);
	post(endpoint, IBV_WR_SEND, .id = 3);
	expect_send_status(endpoint, 2, IBV_WC_RETRY_EXC_ERR);
	expect_send_status(endpoint, 3, IBV_WC_WR_FLUSH_ERR);
}

/* Programs end at different times with receives still posted, and that is no fault. */
PEER_TEST(an_orderly_exit_is_not_a_crash, 4)
{
	struct endpoint *endpoint = connect_pair(RC());

	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	post_receive(endpoint, 1, NO_DATA);
	if (peer_rank() == 3)
		device_close();
	if (peer_rank() % 2)
		peer_exit();
	peer_await_exit(peer_rank() + 1);
	assert_false(is_readable(device()->context->async_fd, 1500));
	expect_quiet(endpoint);
	expect_state(endpoint, IBV_QPS_RTS);
}

/* "A full ring waits; it never drops", even on UC and UD, unless the receiver then dies. */
static void a_backlog_for_a_stopped_peer(enum ibv_qp_type type, bool continues)
{
	enum {
		COUNT = 5000
	};
	struct endpoint *endpoint = connect_pair(SETTINGS(type, .depth = COUNT));
	size_t header = header_bytes(endpoint), slot = header + KIB;
	struct buffer *buffer = new_pattern_buffer(COUNT * slot, 0);

	for (size_t i = 0; !is_requester() && i < COUNT; i++)
		post_receive(endpoint, i, slice(buffer, i * slot, slot));
	trade_messages(connect_pair(RC()), peer_rank() ^ 1, SMALL);
	if (!is_requester()) {
		for (size_t i = 0; i < COUNT; i++) {
			expect_received(endpoint, i, KIB);
			expect_pattern(buffer->bytes + i * slot + header, KIB, i);
		}
		return;
	}
	peer_stop(RESPONDER);
	for (size_t i = 0; i < COUNT; i++)
		post(endpoint, IBV_WR_SEND, .id = i, .local = slice(buffer, i, KIB));
	if (continues)
		peer_continue(RESPONDER);
	else
		peer_kill(RESPONDER);
	for (size_t i = 0; i < COUNT; i++)
		expect_done(endpoint, i);
}
PEER_CASE(a_backlog_for_a_stopped_peer, uc_arrives, 2, IBV_QPT_UC, true);
PEER_CASE(a_backlog_for_a_stopped_peer, ud_arrives, 2, IBV_QPT_UD, true);
PEER_CASE(a_backlog_for_a_stopped_peer, uc_is_dropped, 2, IBV_QPT_UC, false);
PEER_CASE(a_backlog_for_a_stopped_peer, ud_is_dropped, 2, IBV_QPT_UD, false);

/* Each process starts after the one before has died, and so could be given all that it had. */
PEER_TEST(a_new_process_does_not_take_a_dead_ones_number, 9)
{
	uint32_t numbers[9];

	if (peer_rank() != 0) {
		peer_wait(0);
		peer_send(0, &new_endpoint(RC())->qp->qp_num, sizeof(numbers[0]));
		peer_await_kill();
	}
	for (int rank = 1; rank < peer_count(); rank++) {
		peer_wake(rank);
		peer_receive(rank, &numbers[rank], sizeof(numbers[0]));
		peer_kill(rank);
		for (int earlier = 1; earlier < rank; earlier++)
			assert_int_not_equal(numbers[rank], numbers[earlier]);
	}
}

/* How many more answers, of an end and then a reset, are to come before a waiting message. */
static _Atomic int false_ends;

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	if (!false_ends || poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) != 1)
		return syscall(SYS_recvmsg, fd, message, flags);
	if (!--false_ends) {
		errno = ECONNRESET;
		return -1;
	}
	message->msg_controllen = 0;
	return 0;
}

/* Linux can give both when a peer greets us and ends while we are in the call. */
PEER_TEST(a_greeting_is_found_behind_an_end_and_a_reset, 2)
{
	false_ends = 2;
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
	assert_int_equal(false_ends, 0);
}
