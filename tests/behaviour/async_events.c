/* The context's event queue. The events that faults raise are tested with those faults. */
#include "support/traffic.h"

/* The shortest way to an event that needs no peer. */
static struct ibv_qp *raise_event(void)
{
	struct endpoint *endpoint = new_endpoint(RC(.srq = new_srq(device()->pd, 1, 1)));

	bring_up(endpoint, IBV_QPS_RTS);
	move_to(endpoint, IBV_QPS_ERR);
	assert_true(is_readable(device()->context->async_fd, PEER_WAIT_MS));
	return endpoint->qp;
}

PEER_TEST(ordinary_traffic_raises_none, 2)
{
	struct ibv_async_event event;

	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
	expect_no_async_event();
	make_non_blocking(device()->context->async_fd);
	assert_int_equal(ibv_get_async_event(device()->context, &event), -1);
	expect_error(errno, EAGAIN);
}

PEER_TEST(they_queue_in_order_on_their_own_context, 1)
{
	struct ibv_context *other = expect_created(device_open());
	struct ibv_qp *qps[20];

	for (int i = 0; i < 20; i++)
		qps[i] = raise_event();
	assert_false(is_readable(other->async_fd, 0));
	for (int i = 0; i < 20; i++)
		expect_async_event(IBV_EVENT_QP_LAST_WQE_REACHED, qps[i]);
	expect_no_async_event();
	expect_ok(ibv_close_device(other));
}

/* Sleeps in the call itself. */
static void expect_announcement(const struct endpoint *endpoint)
{
	struct ibv_async_event event;

	if (device_differs(NO_COMM_EST))
		return;
	expect_ok(ibv_get_async_event(device()->context, &event));
	assert_int_equal(event.event_type, IBV_EVENT_COMM_EST);
	assert_ptr_equal(event.element.qp, endpoint->qp);
	ibv_ack_async_event(&event);
}

static void first_message_in_rtr_is_announced(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));

	meet(endpoint, peer_rank() ^ 1);
	bring_up(endpoint, is_requester() ? IBV_QPS_RTS : IBV_QPS_RTR);
	post_receive(endpoint, 1, NO_DATA);
	post_receive(endpoint, 2, NO_DATA);
	peer_barrier();
	if (is_requester()) {
		perform(endpoint, IBV_WR_SEND);
		perform(endpoint, IBV_WR_SEND);
		return;
	}
	expect_announcement(endpoint);
	expect_received(endpoint, 1, 0);
	expect_received(endpoint, 2, 0);
	expect_no_async_event();
	expect_state(endpoint, IBV_QPS_RTR);
}
FOR_CONNECTED_TYPES(first_message_in_rtr_is_announced, 2);

PEER_TEST(first_write_in_rtr_is_announced, 2)
{
	struct endpoint *endpoint = new_endpoint(RC());
	struct buffer *buffer = new_buffer(SMALL);
	struct remote remote;

	meet(endpoint, peer_rank() ^ 1);
	bring_up(endpoint, is_requester() ? IBV_QPS_RTS : IBV_QPS_RTR);
	remote = swap_buffers(buffer);
	if (is_requester())
		perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(buffer), .remote = remote);
	else
		expect_announcement(endpoint);
	peer_barrier();
	expect_no_async_event();
}

static void acknowledge(void *event)
{
	ibv_ack_async_event(event);
}

PEER_TEST(qp_destruction_waits_for_the_acknowledgement, 1)
{
	struct ibv_qp *qp = raise_event();
	struct ibv_async_event event;

	expect_ok(ibv_get_async_event(device()->context, &event));
	expect_destruction_to_wait(qp, acknowledge, &event);
}

PEER_TEST(srq_destruction_waits_for_the_acknowledgement, 1)
{
	struct ibv_srq *srq = new_srq(device()->pd, 4, 1);
	struct endpoint *endpoint = new_endpoint(RC(.srq = srq));
	struct ibv_async_event event;

	connect_to_itself(endpoint);
	post_receive(endpoint, 1, NO_DATA);
	expect_ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 1 }, IBV_SRQ_LIMIT));
	perform(endpoint, IBV_WR_SEND);
	expect_received(endpoint, 1, 0);
	expect_ok(ibv_get_async_event(device()->context, &event));
	assert_int_equal(event.event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	destroy_loop(endpoint);
	expect_destruction_to_wait(srq, acknowledge, &event);
}

PEER_TEST(destruction_withdraws_an_unread_event, 1)
{
	struct ibv_qp *gone = raise_event(), *kept = raise_event();

	destroy(gone);
	expect_async_event(IBV_EVENT_QP_LAST_WQE_REACHED, kept);
	expect_no_async_event();
	destroy(raise_event());
	expect_no_async_event();
}
