/* Completion channels: when an event comes, when none does, and how one is taken. */
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "support/traffic.h"

/* Each peer sends one message, and takes the other's, after whatever arming came before. */
static void pass_message(const struct endpoint *endpoint, enum ibv_wr_opcode opcode, unsigned flags)
{
	post_receive(endpoint, 1, whole(new_buffer(GRH_BYTES)));
	peer_barrier();
	perform(endpoint, opcode, .flags = flags);
	expect_received(endpoint, 1, 0);
}

/* Completes a receive, on a QP of its own in ERR, with no peer. */
static struct ibv_cq *raise_event(struct ibv_comp_channel *channel)
{
	struct endpoint *endpoint = new_endpoint(RC(.channel = channel));

	move_to(endpoint, IBV_QPS_INIT);
	post_receive(endpoint, 1, NO_DATA);
	arm(endpoint->recv_cq);
	move_to(endpoint, IBV_QPS_ERR);
	assert_true(is_readable(channel->fd, PEER_WAIT_MS));
	destroy(endpoint->qp);
	return endpoint->recv_cq;
}

static void one_event_per_arming(enum ibv_qp_type type)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(SETTINGS(type, .channel = channel));

	pass_message(endpoint, IBV_WR_SEND, IBV_SEND_SOLICITED);
	expect_no_cq_event(channel);
	arm(endpoint->recv_cq);
	arm(endpoint->recv_cq);
	expect_no_cq_event(channel);
	pass_message(endpoint, IBV_WR_SEND, 0);
	assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
	pass_message(endpoint, IBV_WR_SEND, 0);
	expect_no_cq_event(channel);
}
FOR_ALL_TYPES(one_event_per_arming, 2);

static void solicited_only(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(SETTINGS(type, .channel = channel));

	/* The flag means nothing to the sender's own CQ. */
	expect_ok(ibv_req_notify_cq(endpoint->send_cq, 1));
	expect_ok(ibv_req_notify_cq(endpoint->recv_cq, 1));
	pass_message(endpoint, opcode, 0);
	expect_no_cq_event(channel);
	pass_message(endpoint, opcode, IBV_SEND_SOLICITED);
	assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
	expect_no_cq_event(channel);
}
PEER_CASE(solicited_only, rc_send, 2, IBV_QPT_RC, IBV_WR_SEND);
PEER_CASE(solicited_only, rc_write_imm, 2, IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM);
PEER_CASE(solicited_only, uc_send_imm, 2, IBV_QPT_UC, IBV_WR_SEND_WITH_IMM);
PEER_CASE(solicited_only, ud_send, 2, IBV_QPT_UD, IBV_WR_SEND);

static void solicited_message_wakes_a_sleeper(size_t size)
{
	struct ibv_comp_channel *channel = new_channel();
	struct transfer *transfer = new_transfer(RC(.channel = channel), IBV_WR_SEND, size);

	transfer_post_receive(transfer);
	expect_ok(ibv_req_notify_cq(transfer->endpoint->recv_cq, 1));
	peer_barrier();
	transfer->work.flags = IBV_SEND_SOLICITED;
	transfer_start(transfer);
	if (!is_requester())
		assert_ptr_equal(next_cq_event(channel), transfer->endpoint->recv_cq);
	transfer_finish(transfer);
}
FOR_EACH_SIZE(solicited_message_wakes_a_sleeper, 2);

PEER_TEST(an_error_counts_as_solicited, 1)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = new_endpoint(RC(.channel = channel));

	move_to(endpoint, IBV_QPS_INIT);
	post_receive(endpoint, 1, NO_DATA);
	expect_ok(ibv_req_notify_cq(endpoint->recv_cq, 1));
	move_to(endpoint, IBV_QPS_ERR);
	if (device_differs(FLUSHES_ARE_NOT_SOLICITED)) {
		expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
		expect_no_cq_event(channel);
	} else {
		assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
	}
}

/* IBA 11.4.2.2: a request for any completion takes precedence, in either order. */
PEER_TEST(arming_for_any_outranks_solicited, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(RC(.channel = channel));

	for (int first = 0; first <= 1; first++) {
		expect_ok(ibv_req_notify_cq(endpoint->recv_cq, first));
		/* A model that polls its doorbells would otherwise see only the second. */
		expect_state(endpoint, IBV_QPS_RTS);
		expect_ok(ibv_req_notify_cq(endpoint->recv_cq, !first));
		pass_message(endpoint, IBV_WR_SEND, 0);
		assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
	}
}

/* After posting, neither side makes a verbs call until its event has come. */
static void both_sides_may_sleep(enum ibv_wr_opcode opcode, size_t size)
{
	struct ibv_comp_channel *channel = new_channel();
	struct transfer *transfer = new_transfer(RC(.channel = channel), opcode, size);
	struct ibv_cq *cq =
		is_requester() ? transfer->endpoint->send_cq : transfer->endpoint->recv_cq;

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	arm(cq);
	peer_barrier();
	transfer_start(transfer);
	if (is_requester() || consumes_receive(opcode))
		assert_ptr_equal(next_cq_event(channel), cq);
	transfer_finish(transfer);
}
FOR_ALL_OPERATIONS(both_sides_may_sleep, 2);

PEER_TEST(an_unsignalled_send_raises_none, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(RC(.channel = channel));

	arm(endpoint->send_cq);
	post_receive(endpoint, 1, NO_DATA);
	peer_barrier();
	post(endpoint, IBV_WR_SEND, .unsignalled = true);
	expect_received(endpoint, 1, 0);
	expect_no_cq_event(channel);
}

static void no_wakeup_is_lost(bool shared_queue)
{
	struct ibv_cq *cq = new_cq(8, new_channel());
	struct ibv_srq *srq = shared_queue ? new_srq(device()->pd, 2, 1) : NULL;
	struct endpoint *endpoint = connect_pair(RC(.send_cq = cq, .recv_cq = cq, .srq = srq));
	struct random random = random_stream(peer_rank());

	for (uint64_t round = 0; round < scaled(1500); round++) {
		peer_note("round %d", (int)round);
		post_receive(endpoint, round, NO_DATA);
		peer_barrier();
		/* Drift against the other side, to meet it at each step of going to sleep. */
		for (volatile size_t spins = random_size(&random, 14); spins; spins--)
			;
		post(endpoint, IBV_WR_SEND, .id = round);
		assert_int_equal(sleep_for_completion(cq).wr_id, round);
		assert_int_equal(sleep_for_completion(cq).wr_id, round);
	}
}
PEER_CASE(no_wakeup_is_lost, own_queue, 2, false);
PEER_CASE(no_wakeup_is_lost, srq, 2, true);

PEER_TEST(cqs_share_a_channel_in_order, 1)
{
	struct ibv_comp_channel *channel = new_channel(), *other = new_channel();
	struct ibv_cq *cqs[3];

	for (int i = 0; i < 3; i++)
		cqs[i] = raise_event(channel);
	for (int i = 0; i < 3; i++)
		assert_ptr_equal(next_cq_event(channel), cqs[i]);
	expect_no_cq_event(channel);
	expect_no_cq_event(other);
}

PEER_TEST(unread_events_of_one_cq_add_up, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(RC(.channel = channel));
	int events = device_differs(ARMING_NEEDS_THE_LAST_EVENT_READ) ? 1 : 3;

	for (int i = 0; i < 3; i++) {
		arm(endpoint->recv_cq);
		pass_message(endpoint, IBV_WR_SEND, 0);
	}
	for (int i = 0; i < events; i++)
		assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
	expect_no_cq_event(channel);
}

PEER_TEST(the_descriptor_works_with_epoll, 1)
{
	struct ibv_comp_channel *channel = new_channel();
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int set = epoll_create1(EPOLL_CLOEXEC);
	struct ibv_cq *cq;
	void *context;

	make_non_blocking(channel->fd);
	assert_return_code(epoll_ctl(set, EPOLL_CTL_ADD, channel->fd, &event), errno);
	for (int round = 0; round < 3; round++) {
		assert_int_equal(ibv_get_cq_event(channel, &cq, &context), -1);
		expect_error(errno, EAGAIN);
		assert_int_equal(epoll_wait(set, &event, 1, 0), 0);
		cq = raise_event(channel);
		assert_int_equal(epoll_wait(set, &event, 1, PEER_WAIT_MS), 1);
		assert_ptr_equal(next_cq_event(channel), cq);
	}
	close(set);
}

PEER_TEST(the_call_itself_blocks, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(RC(.channel = channel));
	struct ibv_cq *cq;
	void *context;

	post_receive(endpoint, 1, NO_DATA);
	arm(endpoint->recv_cq);
	peer_barrier();
	if (is_requester()) {
		peer_sleep_ms(QUIET_MS);
		post(endpoint, IBV_WR_SEND);
		return;
	}
	expect_ok(ibv_get_cq_event(channel, &cq, &context));
	assert_ptr_equal(cq, endpoint->recv_cq);
	ibv_ack_cq_events(cq, 1);
	expect_received(endpoint, 1, 0);
}

static void ignore_signal(int number)
{
	(void)number;
}

/* qperf and perftest end a timed run this way. */
PEER_TEST(a_signal_interrupts_the_call, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct ibv_cq *cq;
	void *context;

	connect_pair(RC(.channel = channel));
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
	peer_barrier();
	if (is_requester()) {
		peer_await(kill(peer_pid(RESPONDER), SIGUSR1) || peer_has_sent(RESPONDER));
		peer_wait(RESPONDER);
		return;
	}
	assert_int_equal(ibv_get_cq_event(channel, &cq, &context), -1);
	expect_error(errno, EINTR);
	peer_wake(REQUESTER);
}

static void acknowledge(void *cq)
{
	ibv_ack_cq_events(cq, 1);
}

PEER_TEST(destruction_waits_for_the_acknowledgement, 1)
{
	struct ibv_comp_channel *channel = new_channel();
	struct ibv_cq *cq = raise_event(channel);
	void *context;

	expect_ok(ibv_get_cq_event(channel, &cq, &context));
	expect_destruction_to_wait(cq, acknowledge, cq);
}

PEER_TEST(destruction_withdraws_an_unread_event, 1)
{
	struct ibv_comp_channel *channel = new_channel();
	struct ibv_cq *gone = raise_event(channel), *kept = raise_event(channel);

	destroy(gone);
	assert_ptr_equal(next_cq_event(channel), kept);
	expect_no_cq_event(channel);
	destroy(raise_event(channel));
	expect_no_cq_event(channel);
}
