/* Ending a connection. */
#include "support.h"

#define LAST_SEND_ROUNDS 40

PEER_TEST(a_new_id_cannot, 1)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	assert_fails(rdma_disconnect(id), EINVAL, "is not bound");
	destroy(id);
}

static void an_unconnected_qp_is_flushed(enum rdma_port_space space)
{
	struct rdma_cm_id *id = route_to(new_channel(), space, host, 1);
	struct ibv_mr *mr = new_buffer(id->pd, 64);

	add_qp(id);
	assert_ok(rdma_post_recv(id, NULL, mr->addr, 64, mr));
	assert_fails(rdma_disconnect(id), EINVAL, "not connected");
	assert_int_equal(next_completion(id->recv_cq).status, IBV_WC_WR_FLUSH_ERR);
	assert_false(has_event(id->channel));
	destroy(id);
}
PEER_CASE(an_unconnected_qp_is_flushed, rc, 1, RDMA_PS_TCP);
PEER_CASE(an_unconnected_qp_is_flushed, ud, 1, RDMA_PS_UDP);

static void both_sides_hear(bool server_starts, bool client_starts)
{
	struct rdma_cm_id *id = connect_pair();
	struct ibv_mr *mr = new_buffer(id->pd, 8);

	assert_ok(rdma_post_recv(id, NULL, mr->addr, 8, mr));
	peer_barrier();
	if (is_server() ? server_starts : client_starts)
		assert_ok(rdma_disconnect(id));
	else
		await_event(id->channel);
	assert_ok(rdma_disconnect(id));
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
	assert_ok(rdma_disconnect(id));
	assert_int_equal(next_completion(id->recv_cq).status, IBV_WC_WR_FLUSH_ERR);
	if (!on_softiwarp())
		expect(id, RDMA_CM_EVENT_TIMEWAIT_EXIT);
	assert_false(has_event(id->channel));
	destroy(id);
}
PEER_CASE(both_sides_hear, the_server, 2, true, false);
PEER_CASE(both_sides_hear, the_client, 2, false, true);
PEER_CASE(both_sides_hear, each_other, 2, true, true);

PEER_TEST(destroying_the_id_does_it, 2)
{
	struct rdma_cm_id *id = connect_pair();

	if (is_server())
		expect(id, RDMA_CM_EVENT_DISCONNECTED);
	destroy(id);
}

PEER_TEST(destroying_the_channel_does_it, 2)
{
	struct rdma_cm_id *id = connect_pair();

	if (is_server()) {
		expect(id, RDMA_CM_EVENT_DISCONNECTED);
		peer_wait(CLIENT);
		if (host_of(CLIENT) == host)
			assert_ok(
				rdma_bind_addr(new_id(NULL, RDMA_PS_TCP), rdma_get_peer_addr(id)));
	} else {
		struct rdma_event_channel *channel = id->channel;

		rdma_destroy_event_channel(channel);
		assert_fails(rdma_disconnect(id), EBADF, "channel has been destroyed");
		peer_wake(SERVER);
	}
	peer_barrier();
	destroy(id);
}

PEER_TEST(a_stopped_peer_does_not_delay_it, 2)
{
	struct rdma_cm_id *id = connect_pair();

	only_on_soft0("waits for the peer's reply");
	peer_barrier();
	if (is_server()) {
		peer_stop(CLIENT);
		assert_ok(rdma_disconnect(id));
	}
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
	if (is_server())
		peer_continue(CLIENT);
}

PEER_TEST(an_unanswered_request_is_rejected, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server()) {
		id = take_request(id->channel);
		assert_ok(rdma_migrate_id(id, NULL));
		assert_ok(rdma_disconnect(id));
	} else {
		assert_ok(rdma_connect(id, without_qp()));
		expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
	}
}

PEER_TEST(before_the_client_has_the_response, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct rdma_cm_event *event;

	only_in_software("waits for the client to establish the connection");
	if (is_server()) {
		id = take_request(id->channel);
		add_qp(id);
		assert_ok(rdma_accept(id, NULL));
		assert_ok(rdma_disconnect(id));
		expect(id, RDMA_CM_EVENT_DISCONNECTED);
		peer_wake(CLIENT);
		return;
	}
	add_qp(id);
	assert_ok(rdma_connect(id, NULL));
	peer_wait(SERVER);
	event = next_event(id->channel);
	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		expect(id, RDMA_CM_EVENT_DISCONNECTED);
	else
		assert_int_equal(event->event, RDMA_CM_EVENT_REJECTED);
	assert_ok(rdma_ack_cm_event(event));
}

/* The kernel's manager would ignore this disconnect, and leave both sides waiting. */
static void a_client_that_has_not_established(bool has_response)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server()) {
		id = take_request(id->channel);
		peer_wake(CLIENT);
		if (!has_response)
			peer_wait(CLIENT);
		add_qp(id);
		accept_in_vain(id);
		return;
	}
	assert_ok(rdma_connect(id, without_qp()));
	peer_wait(SERVER);
	if (has_response)
		expect(id, RDMA_CM_EVENT_CONNECT_RESPONSE);
	assert_ok(rdma_disconnect(id));
	peer_wake(SERVER);
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
}
PEER_CASE(a_client_that_has_not_established, before_the_response, 2, false);
PEER_CASE(a_client_that_has_not_established, after_the_response, 2, true);

static void send_and_leave(struct rdma_cm_id *id, size_t size)
{
	struct ibv_mr *mr = new_buffer(id->pd, size);
	void *bytes = mr->addr;

	memset(bytes, 0x5a, size);
	peer_wait(SERVER);
	for (int i = 0; i < QUEUE_DEPTH; i++)
		assert_ok(rdma_post_send(id, NULL, bytes, size, mr, 0));
	for (int i = 0; i < QUEUE_DEPTH; i++)
		assert_int_equal(next_completion(id->send_cq).status, IBV_WC_SUCCESS);
	assert_ok(rdma_disconnect(id));
	assert_ok(rdma_dereg_mr(mr));
	free(bytes);
}

/* Polls only once its own QP is in ERR, as a server that leaves on DISCONNECTED does. */
static void receive_after_the_end(struct rdma_cm_id *id, size_t size)
{
	struct ibv_mr *mr = new_buffer(id->pd, QUEUE_DEPTH * size);
	uint8_t *bytes = mr->addr;

	for (int i = 0; i < QUEUE_DEPTH; i++)
		assert_ok(rdma_post_recv(id, NULL, bytes + i * size, size, mr));
	peer_wake(CLIENT);
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
	assert_ok(rdma_disconnect(id));
	for (int i = 0; i < QUEUE_DEPTH; i++) {
		struct ibv_wc wc = next_completion(id->recv_cq);

		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_int_equal(wc.byte_len, size);
		assert_int_equal(bytes[(i + 1) * size - 1], 0x5a);
	}
	assert_ok(rdma_dereg_mr(mr));
	free(bytes);
}

PEER_TEST(successful_sends_still_arrive, 2)
{
	static const size_t sizes[] = { 1, 200, 4097, 70000 };

	for (int round = 0; round < LAST_SEND_ROUNDS; round++) {
		struct rdma_cm_id *id = connect_pair();
		struct rdma_event_channel *channel = id->channel;

		peer_note("round %d", round);
		if (is_server())
			receive_after_the_end(id, sizes[round % 4]);
		else
			send_and_leave(id, sizes[round % 4]);
		destroy(id);
		rdma_destroy_event_channel(channel);
	}
}

PEER_TEST(successful_sends_outlive_the_sender, 2)
{
	struct rdma_cm_id *id = connect_pair();

	if (is_server()) {
		receive_after_the_end(id, 8);
		return;
	}
	send_and_leave(id, 8);
	peer_exit();
}
