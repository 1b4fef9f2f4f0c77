/* A peer that is killed, exits or calls exec, at each step of a connection. */
#include "support.h"

#define RANDOM_VICTIMS 12

enum end {
	KILLED,
	EXITS,
	EXECS
};

/* The victim goes once the survivor has also come this far. */
static void lose(int victim, enum end end)
{
	peer_barrier();
	if (peer_rank() != victim) {
		if (end == KILLED)
			peer_kill(victim);
		return;
	}
	if (end == EXITS)
		peer_exit();
	if (end == EXECS)
		peer_exec();
	peer_await_kill();
}

static void expect_loss(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status)
{
	expect_status(id, type, status);
	assert_explained("peer process");
	destroy(id);
}

/* softroce's client learns that its server was killed only when it repeats the request. */
static void expect_no_listener(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status)
{
	expect_status(id, type, status);
	assert_explained("nobody listens");
	destroy(id);
}

/* iWARP calls again, and the status tells whether the listener had gone by then. */
static void expect_no_reply(struct rdma_cm_id *id)
{
	struct rdma_cm_event *event = next_event(id->channel);

	assert_int_equal(event->event, RDMA_CM_EVENT_REJECTED);
	assert_true(event->status == -ECONNREFUSED || event->status == -ECONNRESET);
	assert_ok(rdma_ack_cm_event(event));
	destroy(id);
}

/* The kernel's manager cannot tell a peer's death from its rdma_disconnect(). */
static void expect_disconnection(struct rdma_cm_id *id)
{
	expect_departure(id);
	if (on_soft0())
		assert_explained("peer process");
}

#define EVERY_END(test, side, victim)                                                              \
	PEER_CASE(test, side##_is_killed, 2, victim, KILLED);                                      \
	PEER_CASE(test, side##_exits, 2, victim, EXITS);                                           \
	PEER_CASE(test, side##_execs, 2, victim, EXECS)

static void requested(int victim, enum end end)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server())
		id = take_request(id->channel);
	add_qp(id);
	if (!is_server())
		assert_ok(rdma_connect(id, NULL));
	lose(victim, end);
	if (is_server())
		accept_in_vain(id);
	else if (on_softiwarp())
		expect_no_reply(id);
	else if (end != EXITS && on_softroce())
		expect_no_listener(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_LISTENER);
	else
		expect_loss(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}
EVERY_END(requested, server, SERVER);
EVERY_END(requested, client, CLIENT);

PEER_TEST(qp_for_a_dead_caller_takes_receives, 2)
{
	struct rdma_cm_id *id;

	only_in_software("refuses a QP once the caller has withdrawn");
	id = meet(RDMA_PS_TCP);
	if (is_server())
		id = take_request(id->channel);
	else
		assert_ok(rdma_connect(id, without_qp()));
	lose(CLIENT, KILLED);
	/* Nothing shows when the news has come, and the test holds either way. */
	peer_sleep_ms(50);
	add_qp(id);
	assert_int_equal(query_qp(id->qp).qp_state, IBV_QPS_INIT);
	accept_in_vain(id);
}

static void accepted(int victim, enum end end)
{
	struct rdma_conn_param param = *without_qp();
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server()) {
		id = take_request(id->channel);
		assert_ok(rdma_accept(id, &param));
	} else {
		assert_ok(rdma_connect(id, &param));
		expect(id, RDMA_CM_EVENT_CONNECT_RESPONSE);
	}
	lose(victim, end);
	expect_loss(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}
EVERY_END(accepted, server, SERVER);
EVERY_END(accepted, client, CLIENT);

static void established(int victim, enum end end)
{
	struct rdma_cm_id *id = connect_pair();
	struct ibv_mr *mr = new_buffer(id->pd, 8);

	exchange(id);
	lose(victim, end);
	expect_disconnection(id);
	/* With the kernel's default time-out, the retries outlast the test's patience. */
	if (on_soft0()) {
		assert_ok(rdma_post_send(id, NULL, mr->addr, 8, mr, 0));
		assert_int_equal(next_completion(id->send_cq).status, IBV_WC_RETRY_EXC_ERR);
	}
	assert_ok(rdma_disconnect(id));
	destroy(id);
}
EVERY_END(established, server, SERVER);
EVERY_END(established, client, CLIENT);

static bool binds(uint16_t port)
{
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_TCP);
	bool bound = !rdma_bind_addr(id, address(host, port));

	destroy(id);
	return bound;
}

static void listening(int victim, enum end end)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP), *successor;
	uint16_t port = ntohs(rdma_get_dst_port(id));

	lose(victim, end);
	peer_await(binds(port));
	assert_ok(rdma_connect(id, without_qp()));
	expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_LISTENER);
	successor = listen_at(new_channel(), RDMA_PS_TCP, host, port);
	connect_here(route_to(new_channel(), RDMA_PS_TCP, host, port), successor);
}
EVERY_END(listening, server, SERVER);

PEER_TEST(a_server_that_never_saw_the_request, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	only_on_soft0("may take the request before the server has gone, or after");
	if (is_server())
		peer_await_kill();
	peer_stop(SERVER);
	assert_ok(rdma_connect(id, without_qp()));
	assert_false(has_event(id->channel));
	peer_kill(SERVER);
	expect_loss(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}

PEER_TEST(a_stopped_server_answers_later, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server()) {
		id = take_request(id->channel);
		add_qp(id);
		assert_ok(rdma_accept(id, NULL));
	} else {
		add_qp(id);
		peer_stop(SERVER);
		assert_ok(rdma_connect(id, NULL));
		peer_continue(SERVER);
	}
	expect(id, RDMA_CM_EVENT_ESTABLISHED);
	exchange(id);
}

PEER_TEST(a_datagram_server_that_never_answers, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_UDP);

	if (is_server())
		take_request(id->channel);
	else
		assert_ok(rdma_connect(id, NULL));
	lose(SERVER, KILLED);
	if (on_softroce())
		expect_no_listener(id, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_NO_LISTENER);
	else
		expect_loss(id, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_REJECTED);
}

static void sleep_until_killed(void *unused)
{
	(void)unused;
	peer_wake(peer_rank() ^ 1);
	peer_sleep_ms(PEER_WAIT_MS * 2);
}

PEER_TEST(a_forked_child_does_not_keep_the_connection_alive, 2)
{
	struct rdma_cm_id *id = connect_pair();

	if (!is_server()) {
		peer_fork(sleep_until_killed, NULL);
		peer_wait(SERVER);
		peer_exec();
	}
	peer_wait(CLIENT);
	peer_wake(CLIENT);
	expect_disconnection(id);
	destroy(id);
}

PEER_TEST(a_forked_child_does_not_keep_the_port, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	uint16_t port = ntohs(rdma_get_dst_port(id));

	if (is_server()) {
		peer_fork(sleep_until_killed, NULL);
		peer_wait(CLIENT);
		/* The test's children are killed with their parent, but outlive its exec. */
		peer_exec();
	}
	peer_wait(SERVER);
	assert_false(binds(port));
	peer_wake(SERVER);
	peer_await(binds(port));
}

static _Noreturn void serve_until_killed(void)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0);
	uint16_t port = port_of(listener);

	peer_send(0, &port, sizeof(port));
	peer_wait(0);
	peer_die_in(1 + 173 * peer_rank());
	for (;;) {
		struct rdma_cm_event *event = next_event(listener->channel);

		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
			assert_ok(rdma_accept(event->id, without_qp()));
		else if (event->event == RDMA_CM_EVENT_ESTABLISHED)
			assert_ok(rdma_disconnect(event->id));
		assert_ok(rdma_ack_cm_event(event));
	}
}

/* False once nobody listens. Every attempt must end, and in one of two ways. */
static bool attempt(struct rdma_event_channel *channel, int victim, uint16_t port)
{
	struct rdma_cm_id *id = route_to(channel, RDMA_PS_TCP, host_of(victim), port);
	struct rdma_cm_event *event;
	bool listened;

	add_qp(id);
	assert_ok(rdma_connect(id, NULL));
	event = next_event(channel);
	listened = event->status != reject_status(REJECT_NO_LISTENER);
	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		expect_departure(id);
	else
		assert_int_equal(event->event, RDMA_CM_EVENT_REJECTED);
	assert_ok(rdma_ack_cm_event(event));
	destroy(id);
	return listened;
}

PEER_TEST(servers_die_at_any_instruction, 1 + RANDOM_VICTIMS)
{
	struct rdma_event_channel *channel;

	if (peer_rank())
		serve_until_killed();
	channel = new_channel();
	for (int victim = 1; victim <= RANDOM_VICTIMS; victim++) {
		uint16_t port;

		peer_receive(victim, &port, sizeof(port));
		peer_wake(victim);
		peer_await(!attempt(channel, victim, port));
	}
}
