/* What a QP does with work in each state. masks.c covers the transitions themselves. */
#include "support/traffic.h"

static void receives_posted_in_init_are_kept(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type, .rnr_retry = 0));
	struct buffer *out = new_pattern_buffer(SMALL, 0), *in = new_buffer(GRH_BYTES + SMALL);

	meet(endpoint, peer_rank() ^ 1);
	move_to(endpoint, IBV_QPS_INIT);
	post_receive(endpoint, 1, whole(in));
	bring_up(endpoint, IBV_QPS_RTS);
	peer_barrier();
	perform(endpoint, IBV_WR_SEND, .local = whole(out));
	expect_received(endpoint, 1, SMALL);
	expect_pattern(in->bytes + header_bytes(endpoint), SMALL, 0);
}
FOR_ALL_TYPES(receives_posted_in_init_are_kept, 2);

static void rtr_is_enough_to_respond(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);

	skip_if_differs(NO_RTR);
	if (!is_requester()) {
		move_to(transfer->endpoint, IBV_QPS_RESET);
		bring_up(transfer->endpoint, IBV_QPS_RTR);
	}
	transfer_rehearse(transfer);
	expect_state(transfer->endpoint, is_requester() ? IBV_QPS_RTS : IBV_QPS_RTR);
}
FOR_ALL_OPERATIONS(rtr_is_enough_to_respond, 2);

static void reset_forgets_posted_work(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(SETTINGS(type));
	struct buffer *forgotten = new_buffer(GRH_BYTES + SMALL);

	skip_if_differs(RESET_KEEPS_RECEIVES);
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	for (uint32_t i = 0; i < endpoint->cap.max_recv_wr; i++)
		post_receive(endpoint, 99, whole(forgotten));
	reconnect(endpoint);
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	expect_quiet(endpoint);
	expect_blank(forgotten->bytes, forgotten->size);
}
FOR_ALL_TYPES(reset_forgets_posted_work, 2);

static void reset_forgets_waiting_sends(size_t size)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *forgotten = new_buffer(size);

	for (uint32_t i = 0; is_requester() && i < endpoint->cap.max_send_wr; i++)
		post(endpoint, IBV_WR_SEND, .id = 99, .local = whole(forgotten));
	if (is_requester())
		move_to(endpoint, IBV_QPS_RESET);
	peer_barrier();
	reconnect(endpoint);
	trade_everything(endpoint, peer_rank() ^ 1);
	expect_quiet(endpoint);
}
FOR_EACH_SIZE(reset_forgets_waiting_sends, 2);

PEER_TEST(reset_recovers_from_an_error, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, SMALL);

	transfer->work.remote.address += SMALL;
	for (int round = 0; round < 3; round++) {
		transfer_start(transfer);
		transfer_expect_failure(transfer, IBV_WC_REM_ACCESS_ERR);
		await_state(transfer->endpoint, IBV_QPS_ERR);
		reconnect(transfer->endpoint);
		trade_everything(transfer->endpoint, peer_rank() ^ 1);
	}
}

PEER_TEST(reset_allows_a_new_peer, 3)
{
	struct endpoint *endpoint = new_endpoint(RC());

	for (int rank = 1; rank <= 2; rank++) {
		int other = peer_rank() == 0 ? rank : 0;

		if (peer_rank() != 0 && peer_rank() != rank)
			continue;
		move_to(endpoint, IBV_QPS_RESET);
		meet(endpoint, other);
		bring_up(endpoint, IBV_QPS_RTS);
		trade_everything(endpoint, other);
	}
}

static void drain(const struct endpoint *endpoint)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	skip_if_differs(NO_SQD);
	expect_ok(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
}

static void sqd_holds_new_sends_and_still_receives(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(SETTINGS(type));

	post_receive(endpoint, 1, whole(new_buffer(GRH_BYTES)));
	if (is_requester()) {
		drain(endpoint);
		expect_async_event(IBV_EVENT_SQ_DRAINED, endpoint->qp);
		post(endpoint, IBV_WR_SEND, .id = 2);
		peer_wake(RESPONDER);
		expect_received(endpoint, 1, 0);
		peer_wait(RESPONDER);
		expect_empty(endpoint->send_cq);
		move_to(endpoint, IBV_QPS_RTS);
		expect_done(endpoint, 2);
	} else {
		peer_wait(REQUESTER);
		perform(endpoint, IBV_WR_SEND);
		expect_quiet(endpoint);
		peer_wake(REQUESTER);
		expect_received(endpoint, 1, 0);
	}
}
FOR_ALL_TYPES(sqd_holds_new_sends_and_still_receives, 2);

/* Whether the send had started is the device's business, but it must not be lost or repeated. */
PEER_TEST(sqd_in_mid_stream_loses_nothing, 2)
{
	enum {
		MESSAGES = 16
	};
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer = is_requester() ? new_pattern_buffer(MESSAGES * LARGE, 0)
					       : new_buffer(MESSAGES * LARGE);

	/* Both peers, or one could fail on the other's departure before the skip is seen. */
	skip_if_differs(NO_SQD);
	for (int i = 0; !is_requester() && i < MESSAGES; i++)
		post_receive(endpoint, i, slice(buffer, i * LARGE, LARGE));
	peer_barrier();
	if (is_requester()) {
		for (int i = 0; i < MESSAGES; i++)
			post(endpoint, IBV_WR_SEND, .id = i,
			     .local = slice(buffer, i * LARGE, LARGE));
		drain(endpoint);
		expect_async_event(IBV_EVENT_SQ_DRAINED, endpoint->qp);
		assert_false(query(endpoint, IBV_QP_STATE).sq_draining);
		move_to(endpoint, IBV_QPS_RTS);
	}
	for (int i = 0; i < MESSAGES; i++) {
		if (is_requester())
			expect_done(endpoint, i);
		else
			expect_received(endpoint, i, LARGE);
	}
	expect_pattern(buffer->bytes, buffer->size, 0);
}

PEER_TEST(a_send_that_is_being_retried_delays_the_drain, 1)
{
	struct endpoint *sender = new_endpoint(RC(PATIENT)), *receiver = new_endpoint(RC());
	bool suspended = device_differs(SQD_SUSPENDS_RETRIES);

	sender->peer = receiver->self;
	receiver->peer = sender->self;
	bring_up(sender, IBV_QPS_RTS);
	post(sender, IBV_WR_SEND, .id = 1);
	expect_quiet(sender);
	drain(sender);
	if (!suspended)
		expect_no_async_event();
	move_to(receiver, IBV_QPS_INIT);
	post_receive(receiver, 2, NO_DATA);
	bring_up(receiver, IBV_QPS_RTS);
	expect_async_event(IBV_EVENT_SQ_DRAINED, sender->qp);
	if (suspended) {
		expect_quiet(receiver);
		move_to(sender, IBV_QPS_RTS);
	}
	expect_done(sender, 1);
	expect_received(receiver, 2, 0);
}

/* The write is never answered, and never times out. */
PEER_TEST(reset_does_not_wait_for_the_drain, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(.timeout = 0));
	struct ibv_qp_attr reset = { .qp_state = IBV_QPS_RESET };
	bool refused = device_differs(NO_RESET_WHILE_DRAINING);

	endpoint->peer = new_endpoint(RC())->self;
	bring_up(endpoint, IBV_QPS_RTS);
	post(endpoint, IBV_WR_RDMA_WRITE);
	expect_quiet(endpoint);
	move_to(endpoint, IBV_QPS_SQD);
	assert_true(query(endpoint, IBV_QP_STATE).sq_draining);
	expect_error(ibv_modify_qp(endpoint->qp, &reset, IBV_QP_STATE), refused ? EINVAL : 0);
	expect_state(endpoint, refused ? IBV_QPS_SQD : IBV_QPS_RESET);
}

PEER_TEST(sqd_is_silent_unless_asked, 1)
{
	struct endpoint *endpoint = new_endpoint(RC());

	bring_up(endpoint, IBV_QPS_RTS);
	move_to(endpoint, IBV_QPS_SQD);
	if (device_differs(SQ_DRAINED_COMES_UNASKED))
		expect_async_event(IBV_EVENT_SQ_DRAINED, endpoint->qp);
	expect_no_async_event();
}

static void sqe_stops_only_the_send_queue(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(SETTINGS(type));
	struct buffer *buffer = new_buffer(GRH_BYTES);

	skip_if_differs(LOCAL_FAULTS_ARE_REFUSED);
	if (is_requester()) {
		post_receive(endpoint, 1, whole(buffer));
		post(endpoint, IBV_WR_SEND, .id = 2, .local = slice(buffer, 1, GRH_BYTES));
		post(endpoint, IBV_WR_SEND, .id = 3);
		expect_send_status(endpoint, 2, bad_source_status());
		expect_send_status(endpoint, 3, IBV_WC_WR_FLUSH_ERR);
	}
	if (device_differs(NO_SQE)) {
		if (is_requester())
			expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
		expect_state(endpoint, is_requester() ? IBV_QPS_ERR : IBV_QPS_RTS);
		return;
	}
	if (is_requester()) {
		expect_state(endpoint, IBV_QPS_SQE);
		peer_wake(RESPONDER);
		expect_received(endpoint, 1, 0);
		move_to(endpoint, IBV_QPS_RTS);
	} else {
		peer_wait(REQUESTER);
		perform(endpoint, IBV_WR_SEND);
	}
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
}
PEER_CASE(sqe_stops_only_the_send_queue, uc, 2, IBV_QPT_UC);
PEER_CASE(sqe_stops_only_the_send_queue, ud, 2, IBV_QPT_UD);
