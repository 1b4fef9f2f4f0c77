/* A QP in ERR completes everything that it holds, and everything that it is given, as flushed. */
#include "support/traffic.h"

static void receives_are_flushed_in_order(enum ibv_qp_type type)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct endpoint *endpoint = new_endpoint(SETTINGS(type));

		if (state == IBV_QPS_RTR && device_differs(NO_RTR))
			continue;
		bring_up(endpoint, state);
		for (uint64_t id = 0; id < 10; id++)
			post_receive(endpoint, id, NO_DATA);
		move_to(endpoint, IBV_QPS_ERR);
		for (uint64_t id = 0; id < 10; id++)
			expect_receive_status(endpoint, id, IBV_WC_WR_FLUSH_ERR);
		move_to(endpoint, IBV_QPS_ERR);
		expect_empty(endpoint->recv_cq);
	}
	/* The program asked for it, so it is not news. */
	expect_no_async_event();
}
FOR_ALL_TYPES(receives_are_flushed_in_order, 1);

/* The kernel's own users drain a QP this way. */
static void later_posts_are_flushed_too(enum ibv_qp_type type)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = new_endpoint(SETTINGS(type, .depth = 4, .channel = channel));

	skip_if_differs(LATE_RECEIVES_ARE_NOT_FLUSHED);
	bring_up(endpoint, IBV_QPS_RTS);
	move_to(endpoint, IBV_QPS_ERR);
	for (uint64_t id = 0; id < 20; id++) {
		arm(endpoint->send_cq);
		post(endpoint, IBV_WR_SEND, .id = id, .unsignalled = id % 2);
		assert_ptr_equal(next_cq_event(channel), endpoint->send_cq);
		expect_send_status(endpoint, id, IBV_WC_WR_FLUSH_ERR);
		arm(endpoint->recv_cq);
		post_receive(endpoint, id, NO_DATA);
		assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
		expect_receive_status(endpoint, id, IBV_WC_WR_FLUSH_ERR);
	}
}
FOR_ALL_TYPES(later_posts_are_flushed_too, 1);

/* The requester has had a completion that says so, and the responder has not. */
PEER_TEST(receives_posted_after_a_fault_are_flushed, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, SMALL);
	struct endpoint *endpoint = transfer->endpoint;

	skip_if_differs(LATE_RECEIVES_ARE_NOT_FLUSHED);
	transfer->work.remote.address += SMALL;
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_REM_ACCESS_ERR);
	await_state(endpoint, IBV_QPS_ERR);
	expect_quiet(endpoint);
	post_receive(endpoint, 2, NO_DATA);
	if (!is_requester() && device_differs(UNSEEN_FAILURE_FLUSHES_NO_LATER_RECEIVE)) {
		expect_quiet(endpoint);
		move_to(endpoint, IBV_QPS_ERR);
	}
	expect_receive_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
}

PEER_TEST(waiting_sends_are_flushed_signalled_or_not, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer = new_buffer(LARGE);
	/* Without acknowledgements, sends wait only behind a read that gets no answer. */
	bool behind_read = device_differs(NO_ACKNOWLEDGEMENTS);

	if (!is_requester())
		return;
	if (behind_read)
		peer_stop(RESPONDER);
	for (uint64_t id = 0; id < 10; id++)
		post(endpoint, behind_read && !id ? IBV_WR_RDMA_READ : IBV_WR_SEND, .id = id,
		     .unsignalled = id % 3, .local = slice(buffer, 0, id % 2 ? LARGE : SMALL));
	expect_quiet(endpoint);
	move_to(endpoint, IBV_QPS_ERR);
	for (uint64_t id = 0; id < 10; id++)
		expect_send_status(endpoint, id, IBV_WC_WR_FLUSH_ERR);
	expect_quiet(endpoint);
	if (behind_read)
		peer_continue(RESPONDER);
}

/* Returns how many succeeded. */
static size_t expect_successes_then_flushes(const struct endpoint *endpoint, size_t count)
{
	size_t successes = 0;

	for (size_t id = 0; id < count; id++) {
		struct ibv_wc wc = next_completion(endpoint->send_cq);

		assert_int_equal(wc.wr_id, id);
		if (successes == id && wc.status == IBV_WC_SUCCESS)
			successes++;
		else
			expect_status(&wc, IBV_WC_WR_FLUSH_ERR);
	}
	return successes;
}

/* In one list: those before the fault succeed, and those behind it have no effect. */
static void a_failure_divides_the_queue(enum ibv_wc_status status, size_t size)
{
	enum {
		COUNT = 9,
		BAD = 4
	};
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer =
		is_requester() ? new_pattern_buffer(COUNT * size, 0) : new_buffer(COUNT * size);
	struct remote remote = swap_buffers(buffer);
	struct work works[COUNT];
	size_t successes = BAD;

	if (status == IBV_WC_LOC_PROT_ERR)
		skip_if_differs(LOCAL_FAULTS_ARE_REFUSED);
	for (size_t i = 0; i < COUNT; i++)
		works[i] = *WORK(IBV_WR_RDMA_WRITE, .id = i, .local = slice(buffer, i * size, size),
				 .remote = remote_at(remote, i * size));
	if (status == IBV_WC_LOC_PROT_ERR)
		works[BAD].local.lkey ^= 0x10000001;
	else
		works[BAD].remote.rkey ^= 0x10000001;
	if (is_requester() && status == IBV_WC_LOC_PROT_ERR &&
	    device_differs(BAD_SOURCE_IS_FLUSHED)) {
		post_chain(endpoint, works, COUNT);
		successes = expect_successes_then_flushes(endpoint, COUNT);
		assert_in_range(successes, 0, BAD);
	} else if (is_requester()) {
		post_chain(endpoint, works, COUNT);
		for (size_t i = 0; i < BAD; i++)
			expect_done(endpoint, i);
		expect_send_status(endpoint, BAD, status);
		for (size_t i = BAD + 1; i < COUNT; i++)
			expect_send_status(endpoint, i, IBV_WC_WR_FLUSH_ERR);
	}
	if (device_differs(ENDS_FAIL_TOGETHER))
		await_state(endpoint, IBV_QPS_ERR);
	successes = peer_swap_value(successes);
	expect_quiet(endpoint);
	if (!is_requester()) {
		expect_pattern(buffer->bytes, successes * size, 0);
		expect_blank(buffer->bytes + BAD * size, (COUNT - BAD) * size);
	}
}
FOR_SIZES(a_failure_divides_the_queue, local, 2, IBV_WC_LOC_PROT_ERR);
FOR_SIZES(a_failure_divides_the_queue, remote, 2, IBV_WC_REM_ACCESS_ERR);

PEER_TEST(earlier_completions_survive, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer = new_buffer(8);
	struct remote remote;

	post_receive(endpoint, 1, NO_DATA);
	post_receive(endpoint, 2, NO_DATA);
	remote = swap_buffers(buffer);
	perform(endpoint, IBV_WR_SEND);
	/* The read's reply proves that the responder has taken the send. */
	perform(endpoint, IBV_WR_RDMA_READ, .local = whole(buffer), .remote = remote);
	peer_barrier();
	move_to(endpoint, IBV_QPS_ERR);
	expect_received(endpoint, 1, 0);
	expect_receive_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
}

/* RC's acknowledgement means delivery, however soon the responder gives up afterwards. */
static void a_completed_send_is_not_flushed_at_the_receiver(size_t size)
{
	skip_if_differs(NO_ACKNOWLEDGEMENTS);
	for (unsigned round = 0; round < scaled(20); round++) {
		struct transfer *transfer = new_transfer(RC(), IBV_WR_SEND, size);

		transfer_post_receive(transfer);
		peer_barrier();
		transfer_start(transfer);
		if (is_requester())
			expect_done(transfer->endpoint, 1);
		peer_barrier();
		move_to(transfer->endpoint, IBV_QPS_ERR);
		if (!is_requester())
			expect_received(transfer->endpoint, 1, size);
		expect_pattern(transfer->buffer->bytes, size, PATTERN(1));
	}
}
FOR_EACH_SIZE(a_completed_send_is_not_flushed_at_the_receiver, 2);

/* A requester that gave up on a slow responder sends no more, so the rest must be flushed. */
static struct ibv_wc next_receive_of_stream(struct endpoint *endpoint)
{
	struct ibv_wc wc;
	bool found;

	peer_await((found = poll_one(endpoint->recv_cq, &wc)) || peer_has_sent(REQUESTER));
	if (found)
		return wc;
	move_to(endpoint, IBV_QPS_ERR);
	return next_completion(endpoint->recv_cq);
}

/* Here the responder's failure races with a stream of sends. */
static void every_completed_send_was_received(bool by_deregistration)
{
	enum {
		COUNT = 600
	};
	struct random random = random_stream(0);

	skip_if_differs(NO_ACKNOWLEDGEMENTS);
	for (unsigned round = 0; round < scaled(12); round++) {
		struct transfer *transfer =
			new_transfer(RC(IMPATIENT, .depth = COUNT), IBV_WR_SEND, SMALL);
		struct endpoint *endpoint = transfer->endpoint;
		uint64_t successes = 0, fail_at = 1 + random_below(&random, 40), theirs;

		for (int i = 0; i < COUNT; i++)
			transfer_post_receive(transfer);
		peer_barrier();
		for (uint64_t i = 0; i < COUNT; i++) {
			struct ibv_wc wc;

			transfer_start(transfer);
			if (!is_requester() && i == fail_at && by_deregistration) {
				destroy(transfer->buffer->mr);
			} else if (!is_requester() && i == fail_at) {
				move_to(endpoint, IBV_QPS_ERR);
			}
			wc = is_requester() ? next_completion(endpoint->send_cq)
					    : next_receive_of_stream(endpoint);
			successes += wc.status == IBV_WC_SUCCESS;
		}
		/* An acknowledgement may be lost, so the responder may have had more. */
		theirs = peer_swap_value(successes);
		if (is_requester())
			assert_in_range(successes, 0, theirs);
	}
}
PEER_CASE(every_completed_send_was_received, despite_an_error, 2, false);
PEER_CASE(every_completed_send_was_received, despite_a_deregistration, 2, true);

static void error_in_mid_stream_completes_each_request_once(enum ibv_wr_opcode opcode, size_t size)
{
	enum {
		COUNT = 32
	};

	for (int round = 0; round < 6; round++) {
		struct transfer *transfer = new_transfer(RC(), opcode, size);
		enum ibv_wc_status due = IBV_WC_SUCCESS;

		for (int i = 0; i < COUNT; i++)
			transfer_post_receive(transfer);
		peer_barrier();
		if (!is_requester())
			continue;
		for (transfer->work.id = 0; transfer->work.id < COUNT; transfer->work.id++)
			transfer_start(transfer);
		for (uint64_t id = 0; id < COUNT; id++) {
			struct ibv_wc wc;

			if (id == (uint64_t)round)
				move_to(transfer->endpoint, IBV_QPS_ERR);
			wc = next_completion(transfer->endpoint->send_cq);
			if (wc.status != IBV_WC_SUCCESS)
				due = IBV_WC_WR_FLUSH_ERR;
			expect_status(&wc, due);
			assert_int_equal(wc.wr_id, id);
		}
		expect_empty(transfer->endpoint->send_cq);
	}
}
FOR_ALL_OPERATIONS(error_in_mid_stream_completes_each_request_once, 2);
