/* Receiver not ready: an RC message that needs a receive, and finds none. */
#include "support/traffic.h"

/* Codes of min_rnr_timer (IBA 9.7.5.2.8). */
#define TIMER_10_US 1
#define TIMER_20_MS 22
#define TIMER_490_MS 31

#define FOR_CONSUMERS(function)                                                                    \
	FOR_SIZES(function, send, 2, IBV_WR_SEND);                                                 \
	FOR_SIZES(function, write_imm, 2, IBV_WR_RDMA_WRITE_WITH_IMM)

static void retries_run_out(enum ibv_wr_opcode opcode, size_t size)
{
	for (uint8_t retries = 0; retries < RNR_FOR_EVER; retries += 6) {
		struct transfer *transfer = new_transfer(
			RC(.rnr_retry = retries, .min_rnr_timer = TIMER_10_US), opcode, size);
		struct endpoint *endpoint = transfer->endpoint;

		transfer_rehearse(transfer);
		transfer_start(transfer);
		if (is_requester()) {
			post(endpoint, IBV_WR_RDMA_WRITE, .id = 2);
			expect_send_status(endpoint, 1, IBV_WC_RNR_RETRY_EXC_ERR);
			expect_send_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
		}
		peer_barrier();
		if (device_differs(NO_RETRIES)) {
			if (!is_requester())
				expect_async_event(IBV_EVENT_QP_FATAL, endpoint->qp);
			expect_state(endpoint, IBV_QPS_ERR);
			return;
		}
		expect_state(endpoint, is_requester() ? IBV_QPS_ERR : IBV_QPS_RTS);

		/* The failed message must not turn up after all. */
		transfer_post_receive(transfer);
		expect_quiet(endpoint);
		if (is_send(opcode))
			transfer_expect_untouched(transfer);
	}
}
FOR_CONSUMERS(retries_run_out);

static void seven_means_for_ever(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(.min_rnr_timer = TIMER_10_US), opcode, size);

	transfer_start(transfer);
	expect_no_delivery(transfer->endpoint);
	transfer_post_late_receive(transfer);
	transfer_finish(transfer);
	expect_quiet(transfer->endpoint);
}
FOR_CONSUMERS(seven_means_for_ever);

/* Both. False if the requester timed out, and a responder that lost the CPU could explain it. */
static bool outwaits_the_transport_retries(void)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_SEND, SMALL);
	struct ibv_wc wc = { .status = IBV_WC_SUCCESS };
	bool timed_out;

	transfer_start(transfer);
	peer_sleep_ms(250);
	transfer_post_late_receive(transfer);
	if (is_requester())
		wc = next_completion(transfer->endpoint->send_cq);
	timed_out = wc.status == IBV_WC_RETRY_EXC_ERR;
	timed_out |= peer_swap_value(timed_out);
	if (timed_out && device_differs(ANSWERS_NEED_THE_PEERS_PROCESSOR))
		return false;
	expect_status(&wc, IBV_WC_SUCCESS);
	if (!is_requester())
		expect_received(transfer->endpoint, 1, SMALL);
	expect_pattern(transfer->buffer->bytes, SMALL, PATTERN(1));
	return true;
}

/* A device that did use them up would fail every time. */
PEER_TEST(it_does_not_use_up_the_transport_retries, 2)
{
	for (int tries = 1; !outwaits_the_transport_retries(); tries++)
		assert_true(tries < 10);
}

PEER_TEST(the_responders_timer_spaces_the_retries, 2)
{
	struct transfer *transfer = new_transfer(
		RC(.rnr_retry = 3, .min_rnr_timer = is_requester() ? TIMER_10_US : TIMER_20_MS),
		IBV_WR_SEND, SMALL);
	uint64_t start = peer_now_ms();

	skip_if_differs(NO_RETRIES);
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_RNR_RETRY_EXC_ERR);
	/* A lower bound, which a slow machine cannot break. */
	assert_true(!is_requester() || peer_now_ms() - start >= 3 * 20);
}

PEER_TEST(a_receive_within_the_retries_is_in_time, 2)
{
	struct transfer *transfer =
		new_transfer(RC(.rnr_retry = 6, .min_rnr_timer = TIMER_490_MS), IBV_WR_SEND, SMALL);

	transfer_start(transfer);
	expect_no_delivery(transfer->endpoint);
	transfer_post_late_receive(transfer);
	transfer_finish(transfer);
}

/* A device that tells the sender about receives lazily must not mistake its own delay for RNR. */
static void a_posted_receive_is_always_found(size_t size)
{
	struct transfer *transfer = new_transfer(RC(.rnr_retry = 0), IBV_WR_SEND, size);

	for (unsigned round = 0; round < scaled(100); round++)
		transfer_rehearse(transfer);
}
FOR_EACH_SIZE(a_posted_receive_is_always_found, 2);

static void later_requests_wait_behind(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);
	struct endpoint *endpoint = transfer->endpoint;

	transfer_rehearse(transfer);
	if (is_requester())
		post(endpoint, IBV_WR_SEND, .id = 2);
	transfer_start(transfer);
	peer_barrier();
	expect_no_delivery(endpoint);
	transfer_expect_untouched(transfer);
	peer_barrier();
	if (is_requester()) {
		await_receives(RESPONDER);
		expect_done(endpoint, 2);
	} else {
		post_receive(endpoint, 2, NO_DATA);
		announce_receives(endpoint, REQUESTER);
		expect_received(endpoint, 2, 0);
	}
	transfer_finish(transfer);
}
FOR_ONE_SIDED_OPERATIONS(later_requests_wait_behind, 2);

/* The read has been sent by the time of the retry, but a fence concerns only earlier ones. */
PEER_TEST(a_fenced_send_is_retried_ahead_of_a_read, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.min_rnr_timer = TIMER_20_MS));
	struct work works[] = { *WORK(IBV_WR_SEND, .id = 1, .flags = IBV_SEND_FENCE),
				*WORK(IBV_WR_RDMA_READ, .id = 2) };

	if (is_requester())
		post_chain(endpoint, works, 2);
	peer_barrier();
	peer_sleep_ms(100);
	if (!is_requester())
		post_receive(endpoint, 1, NO_DATA);
	agree_on_receives(endpoint);
	if (device_differs(A_RETRIED_FENCE_HANGS)) {
		peer_sleep_ms(200);
		expect_quiet(endpoint);
	} else if (is_requester()) {
		expect_done(endpoint, 1);
		expect_done(endpoint, 2);
	} else {
		expect_received(endpoint, 1, 0);
	}
}

static void other_qps_do_not_wait(size_t size)
{
	struct endpoint *waiting = connect_pair(RC()), *other = connect_pair(RC());
	struct buffer *buffer = new_buffer(size);

	for (int i = 0; i < 64; i++)
		post(waiting, IBV_WR_SEND, .id = i, .local = whole(buffer));
	trade_everything(other, peer_rank() ^ 1);
	expect_empty(device_differs(NO_ACKNOWLEDGEMENTS) ? waiting->recv_cq : waiting->send_cq);
}
FOR_EACH_SIZE(other_qps_do_not_wait, 2);

static void a_starved_stream_arrives_once_and_in_order(size_t size)
{
	const size_t messages = scaled(size > MEDIUM ? 40 : 400);
	struct endpoint *endpoint =
		connect_pair(RC(.depth = messages, .min_rnr_timer = TIMER_10_US));
	struct buffer *buffer = new_pattern_buffer(size + messages, PATTERN(peer_rank()));

	for (size_t i = 0; is_requester() && i < messages; i++)
		post(endpoint, IBV_WR_SEND, .id = i, .local = slice(buffer, i, size));
	for (size_t i = 0; i < messages; i++) {
		if (is_requester()) {
			await_receives(RESPONDER);
			expect_done(endpoint, i);
			continue;
		}
		post_receive(endpoint, i, slice(buffer, 0, size));
		announce_receives(endpoint, REQUESTER);
		expect_received(endpoint, i, size);
		expect_pattern(buffer->bytes, size, PATTERN(REQUESTER) + i);
	}
	post_receive(endpoint, messages, whole(buffer));
	expect_quiet(endpoint);
}
FOR_EACH_SIZE(a_starved_stream_arrives_once_and_in_order, 2);

PEER_TEST(a_waiting_send_resumes_while_the_sender_sleeps, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_SEND, LARGE);

	transfer_start(transfer);
	expect_no_delivery(transfer->endpoint);
	transfer_post_late_receive(transfer);
	if (is_requester())
		return;
	expect_received(transfer->endpoint, 1, LARGE);
	expect_pattern(transfer->buffer->bytes, LARGE, PATTERN(1));
}

PEER_TEST(the_wait_ends_when_the_responder_goes, 2)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_SEND, SMALL);

	transfer_start(transfer);
	/* Without acknowledgements the send is done, and it is a read behind it that waits. */
	if (is_requester() && device_differs(NO_ACKNOWLEDGEMENTS)) {
		expect_done(transfer->endpoint, 1);
		post(transfer->endpoint, IBV_WR_RDMA_READ, .id = 1);
	}
	/* On these, a responder that is only slow may end the wait too. */
	if (device_differs(ANSWERS_NEED_THE_PEERS_PROCESSOR) || device_differs(NO_RETRIES))
		peer_sleep_ms(QUIET_MS);
	else
		expect_quiet(transfer->endpoint);
	peer_barrier();
	if (!is_requester())
		destroy(transfer->endpoint->qp);
	transfer_expect_failure(transfer, device_differs(ENDS_FAIL_TOGETHER)
						  ? IBV_WC_WR_FLUSH_ERR
						  : IBV_WC_RETRY_EXC_ERR);
}
