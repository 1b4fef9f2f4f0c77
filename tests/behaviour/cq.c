/* Completion queues: polling, sharing, resizing and overrun. */
#include "support/traffic.h"

/* A QP connected to itself, whose writes of no bytes fill a CQ. */
static struct endpoint *new_filler(struct ibv_cq *cq, uint32_t depth)
{
	struct endpoint *endpoint = new_endpoint(RC(.send_cq = cq, .depth = depth));

	connect_to_itself(endpoint);
	return endpoint;
}

/* Returns once the completions are in the CQ, which it does not poll. */
static void fill(const struct endpoint *endpoint, uint64_t first, uint64_t count)
{
	post_receive(endpoint, 0, NO_DATA);
	for (uint64_t id = first; id < first + count; id++)
		post(endpoint, IBV_WR_RDMA_WRITE, .id = id);
	/* The fence holds it until the read, and so everything before that, has completed. */
	post(endpoint, IBV_WR_RDMA_READ, .unsignalled = true);
	post(endpoint, IBV_WR_SEND, .flags = IBV_SEND_FENCE, .unsignalled = true);
	expect_received(endpoint, 0, 0);
}

static void drain(const struct endpoint *endpoint, uint64_t first, uint64_t count)
{
	for (uint64_t id = first; id < first + count; id++)
		expect_done(endpoint, id);
}

PEER_TEST(a_poll_takes_no_more_than_it_asks_for, 1)
{
	struct endpoint *endpoint = new_filler(new_cq(16, NULL), 32);
	struct ibv_wc wcs[8];

	fill(endpoint, 0, 10);
	fill_blank(wcs, sizeof(wcs));
	assert_int_equal(ibv_poll_cq(endpoint->send_cq, 0, wcs), 0);
	assert_int_equal(ibv_poll_cq(endpoint->send_cq, 7, wcs), 7);
	expect_blank(&wcs[7], sizeof(wcs[7]));
	assert_int_equal(wcs[6].wr_id, 6);
	assert_int_equal(ibv_poll_cq(endpoint->send_cq, 8, wcs), 3);
	assert_int_equal(wcs[2].wr_id, 9);
	assert_int_equal(ibv_poll_cq(endpoint->send_cq, 8, wcs), 0);
}

PEER_TEST(it_holds_what_it_says_as_it_wraps, 1)
{
	struct ibv_cq *cq = new_cq(10, NULL);
	uint64_t size = cq->cqe;
	struct endpoint *endpoint = new_filler(cq, size + 8);

	for (uint64_t round = 0; round < 5; round++) {
		fill(endpoint, round * size, size);
		drain(endpoint, round * size, size);
	}
	expect_empty(cq);
	expect_no_async_event();
}

PEER_TEST(qps_of_every_type_share_one, 2)
{
	enum {
		QPS = 6,
		EACH = 20
	};
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	struct ibv_cq *cq = new_cq(2 * QPS * EACH, NULL);
	struct buffer *header = new_buffer(GRH_BYTES);
	struct endpoint *endpoints[QPS];
	uint64_t next[QPS][2] = { 0 };

	for (int i = 0; i < QPS; i++)
		endpoints[i] = connect_pair(SETTINGS(types[device_is_iwarp() ? 0 : i % 3],
						     .send_cq = cq, .recv_cq = cq));
	for (int id = 0; id < QPS * EACH; id++)
		post_receive(endpoints[id % QPS], id, whole(header));
	peer_barrier();
	for (int id = 0; id < QPS * EACH; id++)
		post(endpoints[id % QPS], IBV_WR_SEND, .id = id);
	for (int i = 0; i < 2 * QPS * EACH; i++) {
		struct ibv_wc wc = next_completion(cq);
		int which = wc.wr_id % QPS;

		expect_status(&wc, IBV_WC_SUCCESS);
		assert_int_equal(wc.qp_num, endpoints[which]->qp->qp_num);
		assert_int_equal(wc.wr_id / QPS, next[which][wc.opcode == IBV_WC_RECV]++);
	}
	expect_empty(cq);
}

PEER_TEST(growing_keeps_the_entries, 1)
{
	struct ibv_cq *cq = new_cq(7, NULL);
	struct endpoint *endpoint = new_filler(cq, 256);

	/* Leaves the entries wrapped around the end. */
	fill(endpoint, 0, 5);
	drain(endpoint, 0, 5);
	fill(endpoint, 5, 6);
	expect_ok(ibv_resize_cq(cq, 200));
	assert_true(cq->cqe >= 200);
	fill(endpoint, 11, 194);
	drain(endpoint, 5, 200);
	expect_empty(cq);
}

PEER_TEST(shrinking_keeps_the_entries, 1)
{
	struct ibv_cq *cq = new_cq(200, NULL);
	struct endpoint *endpoint = new_filler(cq, 256);
	int size = cq->cqe;

	fill(endpoint, 0, 150);
	expect_error(ibv_resize_cq(cq, 10), EINVAL);
	assert_int_equal(cq->cqe, size);
	drain(endpoint, 0, 140);
	expect_ok(ibv_resize_cq(cq, 10));
	assert_true(cq->cqe >= 10);
	drain(endpoint, 140, 10);
	fill(endpoint, 150, 10);
	drain(endpoint, 150, 10);
}

PEER_TEST(resizing_respects_the_limits, 1)
{
	struct ibv_cq *cq = new_cq(10, NULL);

	expect_error(ibv_resize_cq(cq, 0), EINVAL);
	expect_error(ibv_resize_cq(cq, -1), EINVAL);
	expect_error(ibv_resize_cq(cq, device()->attr.max_cqe + 1), EINVAL);
}

PEER_TEST(resizing_keeps_it_armed, 1)
{
	struct ibv_cq *cq = new_cq(10, new_channel());

	arm(cq);
	expect_ok(ibv_resize_cq(cq, 100));
	fill(new_filler(cq, 8), 0, 1);
	assert_ptr_equal(next_cq_event(cq->channel), cq);
}

PEER_TEST(resizing_under_traffic_loses_nothing, 2)
{
	enum {
		WINDOW = 32,
		MESSAGES = 2000
	};
	struct endpoint *endpoint = connect_pair(RC(.depth = WINDOW));

	for (uint64_t id = 0; id < MESSAGES + WINDOW; id++) {
		if (id >= WINDOW && is_requester())
			expect_done(endpoint, id - WINDOW);
		if (id >= WINDOW && !is_requester())
			expect_received(endpoint, id - WINDOW, 0);
		if (id < MESSAGES && is_requester()) {
			await_receives(RESPONDER);
			post(endpoint, IBV_WR_SEND, .id = id);
		} else if (id < MESSAGES) {
			post_receive(endpoint, id, NO_DATA);
			announce_receives(endpoint, REQUESTER);
		}
		if (id % 23 == 0)
			expect_ok(ibv_resize_cq(is_requester() ? endpoint->send_cq
							       : endpoint->recv_cq,
						id % 2 ? WINDOW : 10 * WINDOW));
	}
}

static void expect_fatal_overrun(const struct endpoint *endpoint, struct ibv_cq *cq)
{
	struct ibv_async_event events[] = { next_async_event(), next_async_event() };
	/* The specification does not order the two. */
	int cq_at = events[1].event_type == IBV_EVENT_CQ_ERR;

	assert_int_equal(events[cq_at].event_type, IBV_EVENT_CQ_ERR);
	assert_ptr_equal(events[cq_at].element.cq, cq);
	assert_int_equal(events[!cq_at].event_type, IBV_EVENT_QP_FATAL);
	assert_ptr_equal(events[!cq_at].element.qp, endpoint->qp);
	await_state(endpoint, IBV_QPS_ERR);
}

static void expect_only_cq_errors(const struct endpoint *endpoint, struct ibv_cq *cq)
{
	do
		expect_async_event(IBV_EVENT_CQ_ERR, cq);
	while (is_readable(device()->context->async_fd, 10 * QUIET_MS));
	expect_state(endpoint, cq == endpoint->send_cq ? IBV_QPS_RTS : IBV_QPS_ERR);
}

static void expect_overrun(const struct endpoint *endpoint, struct ibv_cq *cq)
{
	if (device_differs(OVERRUN_IS_NOT_FATAL)) {
		expect_only_cq_errors(endpoint, cq);
	} else {
		expect_fatal_overrun(endpoint, cq);
		expect_no_async_event();
	}
}

PEER_TEST(sends_overrun_it, 1)
{
	struct ibv_cq *cq = new_cq(5, NULL);
	struct endpoint *endpoint = new_filler(cq, cq->cqe + 8);
	struct endpoint *other = new_filler(new_cq(5, NULL), 8);
	struct ibv_wc wc;

	for (int id = 0; id < cq->cqe + 3; id++)
		post(endpoint, IBV_WR_RDMA_WRITE, .id = id);
	expect_overrun(endpoint, cq);
	if (device_is_software()) {
		drain(endpoint, 0, cq->cqe);
		assert_true(ibv_poll_cq(cq, 1, &wc) < 0);
	}
	perform(other, IBV_WR_RDMA_WRITE);
}

PEER_TEST(receives_overrun_it_while_the_owner_sleeps, 2)
{
	struct ibv_cq *cq = new_cq(5, NULL);
	struct endpoint *endpoint = connect_pair(RC(.recv_cq = cq, .depth = cq->cqe + 3));

	for (int id = 0; !is_requester() && id < cq->cqe + 3; id++)
		post_receive(endpoint, id, NO_DATA);
	peer_barrier();
	for (int id = 0; is_requester() && id < cq->cqe + 3; id++)
		post(endpoint, IBV_WR_SEND, .id = id);
	if (!is_requester())
		expect_overrun(endpoint, cq);
}

static void a_qp_takes_its_entries_with_it(bool reset)
{
	struct ibv_cq *cq = new_cq(32, NULL);
	struct endpoint *leaving = new_filler(cq, 32), *staying = new_filler(cq, 32);
	bool left_behind = device_differs(COMPLETIONS_OUTLIVE_THEIR_QP);

	for (uint64_t id = 0; id < 9; id += 3) {
		fill(leaving, 100 + id, 3);
		fill(staying, id, 3);
	}
	if (reset)
		move_to(leaving, IBV_QPS_RESET);
	else
		destroy(leaving->qp);
	for (uint64_t id = 0; id < 9; id += 3) {
		drain(leaving, 100 + id, left_behind ? 3 : 0);
		drain(staying, id, 3);
	}
	expect_empty(cq);
}
PEER_CASE(a_qp_takes_its_entries_with_it, destroyed, 1, false);
PEER_CASE(a_qp_takes_its_entries_with_it, reset, 1, true);

/* The purged completions had taken receives, whose places must come back to the SRQ. */
PEER_TEST(purged_entries_free_their_srq_places, 1)
{
	struct ibv_srq *srq = new_srq(device()->pd, 4, 1);
	uint32_t depth = srq_depth(srq, 4);

	for (int round = 0; round < 3; round++) {
		struct endpoint *endpoint = new_endpoint(RC(.srq = srq));

		connect_to_itself(endpoint);
		for (uint32_t i = 0; i < depth; i++) {
			post_receive(endpoint, i, NO_DATA);
			perform(endpoint, IBV_WR_SEND);
		}
		await_delivery(endpoint);
		destroy_loop(endpoint);
	}
}
