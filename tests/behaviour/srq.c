/* Shared receive queues. transfer.c covers them at every size. */
#include "support/traffic.h"

static struct ibv_srq *plain_srq(uint32_t depth)
{
	return new_srq(device()->pd, depth, 1);
}

static struct ibv_srq_attr query_srq(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	expect_ok(ibv_query_srq(srq, &attr));
	return attr;
}

static int set_limit(struct ibv_srq *srq, uint32_t limit)
{
	return ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = limit }, IBV_SRQ_LIMIT);
}

static void qps_take_receives_in_order(enum ibv_qp_type type)
{
	enum {
		QPS = 3,
		MESSAGES = 30,
		SLOT = 100
	};
	struct ibv_srq *srq = plain_srq(MESSAGES);
	struct buffer *out = new_pattern_buffer(SLOT, 0), *in = new_buffer(MESSAGES * SLOT);
	struct endpoint *endpoints[QPS];

	for (int i = 0; i < QPS; i++)
		endpoints[i] = connect_pair(SETTINGS(type, .srq = srq));
	for (int i = 0; i < MESSAGES; i++)
		post_receive(endpoints[0], i, slice(in, i * SLOT, SLOT));
	for (int i = 0; i < MESSAGES; i++) {
		struct endpoint *endpoint = endpoints[i * i % 7 % QPS];

		peer_barrier();
		perform(endpoint, IBV_WR_SEND, .local = slice(out, i, i + 1));
		expect_received(endpoint, i, i + 1);
		expect_pattern(in->bytes + i * SLOT + header_bytes(endpoint), i + 1, i);
	}
}
PEER_CASE(qps_take_receives_in_order, rc, 2, IBV_QPT_RC);
PEER_CASE(qps_take_receives_in_order, ud, 2, IBV_QPT_UD);

/* Far fewer receives than messages, so the senders compete for each one. */
static void senders_compete(size_t size)
{
	enum {
		SENDERS = 3,
		EACH = 40,
		RECEIVES = 4
	};
	struct buffer *buffer = new_pattern_buffer(RECEIVES * size + EACH, PATTERN(peer_rank()));
	struct endpoint *endpoints[SENDERS + 1];
	uint32_t next[SENDERS + 1] = { 0 };
	struct ibv_srq *srq = plain_srq(RECEIVES);
	struct ibv_cq *cq = new_cq(RECEIVES, NULL);

	if (peer_rank() != 0) {
		struct endpoint *endpoint = connect_to(0, RC());

		for (int i = 0; i < EACH; i++)
			post(endpoint, fullest_send(), .id = i, .local = slice(buffer, i, size),
			     .immediate = peer_rank());
		await_receives(0);
		for (int i = 0; i < EACH; i++)
			expect_done(endpoint, i);
		return;
	}
	for (int rank = 1; rank <= SENDERS; rank++)
		endpoints[rank] = connect_to(rank, RC(.srq = srq, .recv_cq = cq));
	for (int i = 0; i < RECEIVES; i++)
		post_receive(endpoints[1], i, slice(buffer, i * size, size));
	for (int i = 0; i < SENDERS * EACH; i++) {
		struct ibv_wc wc;
		int rank = 1;

		for (int sender = 1; sender <= SENDERS; sender++)
			skip_if_receives_came_late(endpoints[sender]);
		wc = next_completion(cq);
		expect_status(&wc, IBV_WC_SUCCESS);
		while (rank < SENDERS && endpoints[rank]->qp->qp_num != wc.qp_num)
			rank++;
		expect_fullest_send(&wc, rank);
		assert_in_range(wc.wr_id, 0, RECEIVES - 1);
		assert_int_equal(wc.qp_num, endpoints[rank]->qp->qp_num);
		assert_int_equal(wc.byte_len, size);
		expect_pattern(buffer->bytes + wc.wr_id * size, size, PATTERN(rank) + next[rank]++);
		post_receive(endpoints[1], wc.wr_id, slice(buffer, wc.wr_id * size, size));
	}
	for (int rank = 1; rank <= SENDERS; rank++)
		announce_receives(endpoints[rank], rank);
	expect_empty(cq);
}
FOR_EACH_SIZE(senders_compete, 4);

static void pass_messages(const struct endpoint *endpoint, uint64_t first, uint64_t count)
{
	peer_barrier();
	for (uint64_t id = first; id < first + count; id++) {
		perform(endpoint, IBV_WR_SEND);
		expect_received(endpoint, id, 0);
	}
}

PEER_TEST(limit_event_comes_once_when_fewer_remain, 2)
{
	struct ibv_srq *srq = plain_srq(10);
	struct endpoint *endpoint = connect_pair(RC(.srq = srq));

	for (int i = 0; i < 10; i++)
		post_receive(endpoint, i, NO_DATA);
	assert_int_equal(query_srq(srq).srq_limit, 0);
	expect_ok(set_limit(srq, 6));
	pass_messages(endpoint, 0, 4);
	expect_no_async_event();
	assert_int_equal(query_srq(srq).srq_limit, 6);

	pass_messages(endpoint, 4, 1);
	expect_async_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq);
	assert_int_equal(query_srq(srq).srq_limit, 0);
	pass_messages(endpoint, 5, 2);
	expect_no_async_event();

	expect_ok(set_limit(srq, 2));
	pass_messages(endpoint, 7, 2);
	expect_async_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq);
}

PEER_TEST(limit_event_wakes_a_sleeper, 2)
{
	struct ibv_srq *srq = plain_srq(2);
	struct endpoint *endpoint = connect_pair(RC(.srq = srq));

	post_receive(endpoint, 1, NO_DATA);
	post_receive(endpoint, 2, NO_DATA);
	expect_ok(set_limit(srq, 2));
	peer_barrier();
	if (is_requester())
		post(endpoint, IBV_WR_SEND);
	else
		expect_async_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq);
}

PEER_TEST(it_holds_what_it_says, 1)
{
	struct ibv_srq *srq = new_srq(device()->pd, 11, 2);
	struct endpoint *endpoint = new_endpoint(RC(.srq = srq));
	struct ibv_srq_attr attr = query_srq(srq);
	struct ibv_sge *list = new_memory((attr.max_sge + 1) * sizeof(*list));
	bool vague = device_differs(SRQ_REFUSALS_ARE_MINUS_ONE);

	skip_if_differs(SRQ_QUERY_OVERSTATES);
	assert_true(attr.max_wr >= 11 && attr.max_sge >= 2);
	expect_error(try_post_receive_list(endpoint, 0, list, attr.max_sge + 1),
		     vague ? -1 : EINVAL);
	for (uint32_t i = 0; i < attr.max_wr; i++)
		post_receive(endpoint, i, NO_DATA);
	expect_error(try_post_receive(endpoint, 0, NO_DATA), vague ? -1 : ENOMEM);
	expect_error(set_limit(srq, attr.max_wr + 1), EINVAL);
}

PEER_TEST(resizing_is_as_advertised, 2)
{
	struct ibv_srq *srq = plain_srq(4);
	struct endpoint *endpoint = connect_pair(RC(.srq = srq));
	uint32_t before = query_srq(srq).max_wr, depth = srq_depth(srq, 4);
	int error;

	for (int i = 0; i < 4; i++)
		post_receive(endpoint, i, NO_DATA);
	error = ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 100 }, IBV_SRQ_MAX_WR);
	if (device()->attr.device_cap_flags & IBV_DEVICE_SRQ_RESIZE) {
		expect_ok(error);
		depth = 100;
		assert_true(query_srq(srq).max_wr >= depth);
	} else {
		assert_true(error == EINVAL || error == EOPNOTSUPP);
		assert_int_equal(query_srq(srq).max_wr, before);
	}
	for (uint32_t i = 4; i < depth; i++)
		post_receive(endpoint, i, NO_DATA);
	pass_messages(endpoint, 0, depth);
}

PEER_TEST(its_qps_have_no_queue_of_their_own, 1)
{
	struct ibv_srq *srq = plain_srq(4);
	struct endpoint *endpoint = new_endpoint(RC(.srq = srq));
	struct ibv_recv_wr request = { 0 }, *bad = NULL;

	move_to(endpoint, IBV_QPS_INIT);
	if (!device_differs(ABSENT_RECEIVE_QUEUE_IS_UNCHECKED)) {
		expect_error(ibv_post_recv(endpoint->qp, &request, &bad), EINVAL);
		assert_ptr_equal(bad, &request);
	}
	expect_error(try_destroy(srq), EBUSY);
}

PEER_TEST(a_failed_qp_leaves_the_receives_to_others, 2)
{
	struct ibv_srq *srq = plain_srq(4);
	struct endpoint *failing = connect_pair(RC(.srq = srq));
	struct endpoint *other = connect_pair(RC(.srq = srq));

	for (int i = 0; i < 4; i++)
		post_receive(failing, i, NO_DATA);
	pass_messages(failing, 0, 1);
	peer_barrier();
	move_to(failing, IBV_QPS_ERR);
	expect_async_event(IBV_EVENT_QP_LAST_WQE_REACHED, failing->qp);
	expect_quiet(failing);
	destroy(failing->qp);
	pass_messages(other, 1, 3);
}

PEER_TEST(a_short_receive_fails_one_qp_only, 2)
{
	struct ibv_srq *srq = plain_srq(4);
	struct endpoint *failing = connect_pair(RC(.srq = srq));
	struct endpoint *other = connect_pair(RC(.srq = srq));
	struct buffer *buffer = new_buffer(SMALL);

	if (is_requester()) {
		peer_wait(RESPONDER);
		post(failing, IBV_WR_SEND, .local = whole(buffer));
		expect_send_status(failing, 0, short_receive().sender);
	} else {
		post_receive(failing, 7, slice(buffer, 0, SMALL - 1));
		peer_wake(REQUESTER);
		expect_receive_status(failing, 7, short_receive().receiver);
	}
	await_state(failing, IBV_QPS_ERR);
	trade_messages(other, peer_rank() ^ 1, SMALL);
}

PEER_TEST(buffers_belong_to_its_pd_not_the_qps, 2)
{
	struct ibv_pd *pd = new_pd();
	struct endpoint *endpoint = connect_pair(RC(.srq = new_srq(pd, 4, 1)));
	struct buffer *of_srq = new_buffer_in(pd, SMALL, FULL_ACCESS), *of_qp = new_buffer(SMALL);
	struct buffer *right = device_differs(SRQ_BUFFERS_BELONG_TO_THE_QP) ? of_qp : of_srq;
	struct buffer *wrong = right == of_srq ? of_qp : of_srq;

	if (is_requester()) {
		fill_pattern(of_qp->bytes, SMALL, 0);
		peer_wait(RESPONDER);
		perform(endpoint, IBV_WR_SEND, .local = whole(of_qp));
		post(endpoint, IBV_WR_SEND, .local = whole(of_qp));
		expect_send_status(endpoint, 0, inaccessible_receive().sender);
		return;
	}
	post_receive(endpoint, 1, whole(right));
	post_receive(endpoint, 2, whole(wrong));
	peer_wake(REQUESTER);
	expect_received(endpoint, 1, SMALL);
	expect_pattern(right->bytes, SMALL, 0);
	expect_receive_status(endpoint, 2, inaccessible_receive().receiver);
	expect_blank(wrong->bytes, SMALL);
}

PEER_TEST(an_empty_one_is_not_ready, 2)
{
	struct transfer *transfer =
		new_transfer(RC(.srq = plain_srq(4), .rnr_retry = 1), IBV_WR_SEND, SMALL);

	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_RNR_RETRY_EXC_ERR);
}

static void a_send_completes_while_nobody_polls(size_t size)
{
	struct transfer *transfer = new_transfer(RC(.srq = plain_srq(4)), IBV_WR_SEND, size);

	transfer_post_receive(transfer);
	peer_barrier();
	transfer_start(transfer);
	if (is_requester())
		expect_done(transfer->endpoint, 1);
	peer_barrier();
	if (!is_requester())
		expect_received(transfer->endpoint, 1, size);
	expect_pattern(transfer->buffer->bytes, size, PATTERN(1));
}
FOR_EACH_SIZE(a_send_completes_while_nobody_polls, 2);
