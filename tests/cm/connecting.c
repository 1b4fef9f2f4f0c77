/* Setting a connection up, and refusing one. */
#include <fcntl.h>
#include <unistd.h>

#include "support.h"

#define REJECT_TRAVEL_US 300000
#define CONNECT_DATA 56
#define ACCEPT_DATA 196
#define REJECT_DATA 148
#define CALLERS 6

static struct rdma_conn_param with_data(uint8_t length)
{
	return (struct rdma_conn_param){ .private_data = pattern(), .private_data_len = length };
}

PEER_TEST(both_sides_agree, 2)
{
	struct rdma_cm_id *id = connect_pair();
	uint16_t their_port = peer_swap_value(port_of(id));
	struct ibv_qp_attr attr = query_qp(id->qp);

	assert_address(rdma_get_local_addr(id), host, port_of(id));
	assert_address(rdma_get_peer_addr(id), host_of(!peer_rank()), their_port);
	assert_int_equal(attr.qp_state, IBV_QPS_RTS);
	if (!on_softiwarp())
		assert_int_equal(attr.dest_qp_num, peer_swap_value(id->qp->qp_num));
	exchange(id);
	peer_barrier();
	destroy(id);
}

PEER_TEST(a_request_inherits_from_its_listener, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct rdma_cm_event *event;

	if (!is_server()) {
		assert_ok(rdma_connect(id, without_qp()));
		return;
	}
	id->context = &event;
	event = take_event(id->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_ptr_equal(event->listen_id, id);
	assert_ptr_not_equal(event->id, id);
	assert_ptr_equal(event->id->context, &event);
	assert_ptr_equal(event->id->channel, id->channel);
	assert_ptr_equal(event->id->verbs, id->verbs);
	assert_int_equal(event->id->ps, RDMA_PS_TCP);
	assert_int_equal(event->id->route.num_paths, !on_softiwarp());
	/* The event is the listener's, so this does not wait for it. */
	destroy(event->id);
	assert_ok(rdma_ack_cm_event(event));
}

static void private_data(uint8_t request_length, uint8_t reply_length)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct rdma_conn_param param;
	struct rdma_cm_event *event;

	if (is_server()) {
		event = take_event(id->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
		assert_private_data(event, request_length, CONNECT_DATA);
		id = event->id;
		add_qp(id);
		param = with_data(reply_length);
		assert_ok(rdma_accept(id, &param));
		expect(id, RDMA_CM_EVENT_ESTABLISHED);
	} else {
		add_qp(id);
		param = with_data(CONNECT_DATA + 1);
		if (!on_softiwarp())
			assert_fails(rdma_connect(id, &param), EINVAL, "at most 56");
		param = with_data(request_length);
		assert_ok(rdma_connect(id, &param));
		event = take_event(id->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
		assert_private_data(event, reply_length, ACCEPT_DATA);
	}
	assert_ok(rdma_ack_cm_event(event));
}
PEER_CASE(private_data, none, 2, 0, 0);
PEER_CASE(private_data, short, 2, 5, 9);
PEER_CASE(private_data, longest, 2, CONNECT_DATA, ACCEPT_DATA);

PEER_TEST(too_much_data_to_accept, 2)
{
	struct rdma_conn_param param = with_data(ACCEPT_DATA + 1);
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server()) {
		id = take_request(id->channel);
		add_qp(id);
		assert_fails(rdma_accept(id, &param), EINVAL, "at most 196");
		destroy(id);
	} else {
		assert_ok(rdma_connect(id, without_qp()));
		expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
	}
}

PEER_TEST(parameters_reach_the_peer_and_the_qp, 2)
{
	struct rdma_conn_param request = { .responder_resources = 3,
					   .initiator_depth = 4,
					   .flow_control = 1,
					   .retry_count = 5,
					   .rnr_retry_count = 6 };
	struct rdma_conn_param reply = { .responder_resources = 2,
					 .initiator_depth = 1,
					 .rnr_retry_count = 3 };
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	uint8_t timeout = is_server() ? 18 : 19;
	struct rdma_cm_event *event = NULL;
	struct rdma_conn_param *seen;
	struct ibv_qp_attr attr;

	if (is_server()) {
		event = take_event(id->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
		id = event->id;
	}
	add_qp(id);
	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	assert_ok(is_server() ? rdma_accept(id, &reply) : rdma_connect(id, &request));
	if (event)
		expect(id, RDMA_CM_EVENT_ESTABLISHED);
	else
		event = take_event(id->channel, RDMA_CM_EVENT_ESTABLISHED, 0);

	seen = &event->param.conn;
	assert_int_equal(seen->qp_num, peer_swap_value(id->qp->qp_num));
	assert_int_equal(seen->responder_resources, is_server() ? 4 : 1);
	assert_int_equal(seen->initiator_depth, is_server() ? 3 : 2);
	assert_int_equal(seen->flow_control, is_server());
	assert_int_equal(seen->rnr_retry_count, is_server() ? 6 : 3);
	attr = query_qp(id->qp);
	assert_int_equal(attr.max_dest_rd_atomic, is_server() ? 2 : 1);
	assert_int_equal(attr.max_rd_atomic, is_server() ? 1 : 2);
	assert_int_equal(attr.retry_cnt, 5);
	assert_int_equal(attr.rnr_retry, is_server() ? 6 : 3);
	assert_int_equal(attr.timeout, timeout);
	assert_ok(rdma_ack_cm_event(event));
}

PEER_TEST(read_depths_stay_within_the_device, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct ibv_device_attr device;
	struct rdma_conn_param param = { .responder_resources = RDMA_MAX_RESP_RES };

	if (is_server())
		id = take_request(id->channel);
	add_qp(id);
	assert_ok(ibv_query_device(id->verbs, &device));
	param.initiator_depth = device.max_qp_init_rd_atom + 1;
	assert_fails(is_server() ? rdma_accept(id, &param) : rdma_connect(id, &param), EINVAL,
		     "initiator_depth");
	param.initiator_depth = is_server() ? RDMA_MAX_INIT_DEPTH : 1;
	assert_ok(is_server() ? rdma_accept(id, &param) : rdma_connect(id, &param));
	expect(id, RDMA_CM_EVENT_ESTABLISHED);
	assert_int_equal(query_qp(id->qp).max_rd_atomic, is_server() ? device.max_qp_rd_atom : 1);
}

static void remote_access(uint8_t depth)
{
	struct rdma_conn_param param = { .responder_resources = depth, .initiator_depth = depth };
	const unsigned reading = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	const unsigned flushing = IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT;
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	uint64_t *words, theirs;
	struct ibv_mr *mr;
	uint32_t rkey;

	if (is_server())
		id = take_request(id->channel);
	add_qp(id);
	assert_ok(is_server() ? rdma_accept(id, &param) : rdma_connect(id, &param));
	expect(id, RDMA_CM_EVENT_ESTABLISHED);
	assert_int_equal(query_qp(id->qp).qp_access_flags & (IBV_ACCESS_REMOTE_WRITE | reading),
			 IBV_ACCESS_REMOTE_WRITE | (depth ? reading : 0));
	if (in_software() && !on_softiwarp())
		assert_int_equal(query_qp(id->qp).qp_access_flags & flushing, depth ? flushing : 0);

	mr = new_buffer(id->pd, 3 * sizeof(*words));
	words = mr->addr;
	words[0] = 0x1234 + peer_rank();
	theirs = peer_swap_value((uintptr_t)&words[1]);
	rkey = peer_swap_value(mr->rkey);
	assert_ok(rdma_post_write(id, NULL, &words[0], 8, mr, 0, theirs, rkey));
	assert_int_equal(next_completion(id->send_cq).status, IBV_WC_SUCCESS);
	if (depth) {
		assert_ok(rdma_post_read(id, NULL, &words[2], 8, mr, 0, theirs, rkey));
		assert_int_equal(next_completion(id->send_cq).status, IBV_WC_SUCCESS);
		assert_int_equal(words[2], words[0]);
	}
}
PEER_CASE(remote_access, with_reads, 2, 1);
PEER_CASE(remote_access, without_reads, 2, 0);

static void rejecting(int (*reject)(struct rdma_cm_id *, const void *, uint8_t), uint8_t length,
		      int status)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct rdma_cm_event *event;
	struct ibv_mr *mr;

	if (is_server()) {
		id = take_request(id->channel);
		if (!on_softiwarp())
			assert_fails(reject(id, pattern(), REJECT_DATA + 1), EINVAL, "at most 148");
		assert_ok(reject(id, pattern(), length));
		assert_fails(rdma_accept(id, without_qp()), EINVAL, "has ended");
		destroy(id);
		return;
	}
	add_qp(id);
	mr = new_buffer(id->pd, 8);
	assert_ok(rdma_post_recv(id, NULL, mr->addr, 8, mr));
	assert_ok(rdma_connect(id, NULL));
	event = take_event(id->channel, RDMA_CM_EVENT_REJECTED, status);
	assert_explained("rejected");
	assert_private_data(event, length, REJECT_DATA);
	assert_int_equal(next_completion(id->recv_cq).status, IBV_WC_WR_FLUSH_ERR);
	assert_ok(rdma_ack_cm_event(event));
	assert_fails(rdma_connect(id, NULL), EINVAL, "has ended");
	destroy(id);
}
PEER_CASE(rejecting, silently, 2, rdma_reject, 0, REJECT_CONSUMER);
PEER_CASE(rejecting, with_data, 2, rdma_reject, REJECT_DATA, REJECT_CONSUMER);
PEER_CASE(rejecting, over_ece, 2, rdma_reject_ece, 3, REJECT_VENDOR_OPTION);

static void no_listener(bool still_bound)
{
	struct rdma_cm_id *id;
	uint16_t port;

	if (is_server()) {
		id = listen_at(new_channel(), RDMA_PS_TCP, host, 0);
		port = port_of(id);
		destroy(id);
		if (still_bound)
			assert_ok(rdma_bind_addr(new_id(NULL, RDMA_PS_TCP), address(host, port)));
		peer_swap_value(port);
		return;
	}
	id = route_to(new_channel(), RDMA_PS_TCP, server_host, peer_swap_value(0));
	add_qp(id);
	assert_ok(rdma_connect(id, NULL));
	expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_NO_LISTENER);
	assert_explained("listens");
	assert_explained(server_host);
	destroy(id);
}
PEER_CASE(no_listener, at_a_free_port, 2, false);
PEER_CASE(no_listener, at_a_bound_port, 2, true);

PEER_TEST(a_closing_listener_rejects_unseen_requests, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct rdma_event_channel *channel = id->channel;

	if (is_server()) {
		await_event(channel);
		destroy(id);
		assert_false(has_event(channel));
		return;
	}
	assert_ok(rdma_connect(id, without_qp()));
	expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}

PEER_TEST(a_client_gives_up_before_it_hears, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server())
		id = take_request(id->channel);
	add_qp(id);
	if (!is_server())
		assert_ok(rdma_connect(id, NULL));
	peer_barrier();
	if (is_server())
		accept_in_vain(id);
	else
		destroy(id);
}

PEER_TEST(a_failing_qp_ends_the_attempt, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server()) {
		id = take_request(id->channel);
		add_qp(id);
		assert_ok(rdma_accept(id, NULL));
		expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
		return;
	}
	add_qp(id);
	assert_ok(ibv_modify_qp(id->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				IBV_QP_STATE));
	assert_ok(rdma_connect(id, NULL));
	expect_status(id, RDMA_CM_EVENT_CONNECT_ERROR, -EINVAL);
	assert_explained("ibv_modify_qp");
}

/* Messages between two processes keep their order, so every earlier one has arrived after this. */
static void let_messages_arrive(void)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0);

	connect_here(route_to(new_channel(), RDMA_PS_TCP, host, port_of(listener)), listener);
}

/* A program that frees its connection at an error event must not get a second. */
static void a_withdrawn_answer_ends_it_once(bool qp_fails)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0), *passive;
	struct rdma_cm_id *active = route_to(new_channel(), RDMA_PS_TCP, host, port_of(listener));
	struct ibv_qp_attr broken = { .qp_state = IBV_QPS_ERR };
	struct rdma_cm_event *event;

	add_qp(active);
	if (qp_fails)
		assert_ok(ibv_modify_qp(active->qp, &broken, IBV_QP_STATE));
	assert_ok(rdma_connect(active, NULL));
	passive = take_request(listener->channel);
	add_qp(passive);
	assert_ok(rdma_accept(passive, NULL));
	await_event(active->channel);
	destroy(passive);
	/* Elsewhere, nothing shows that the peer's reject has arrived behind its answer. */
	if (on_soft0())
		let_messages_arrive();
	else
		usleep(REJECT_TRAVEL_US);
	event = next_event(active->channel);
	if (event->event != RDMA_CM_EVENT_REJECTED)
		assert_int_equal(event->event, RDMA_CM_EVENT_CONNECT_ERROR);
	assert_ok(rdma_ack_cm_event(event));
	assert_ok(fcntl(active->channel->fd, F_SETFL, O_NONBLOCK));
	assert_fails(rdma_get_cm_event(active->channel, &event), EAGAIN, "rdma_get_cm_event");
}
PEER_CASE(a_withdrawn_answer_ends_it_once, alone, 1, false);
PEER_CASE(a_withdrawn_answer_ends_it_once, with_a_failing_qp, 1, true);

static void call_a_short_backlog(struct rdma_cm_id *listener, struct rdma_cm_id **callers)
{
	only_in_software("drops what exceeds the backlog, and takes it when it is sent again");
	assert_ok(rdma_bind_addr(listener, address(host, 0)));
	assert_ok(rdma_listen(listener, 2));
	for (uint32_t i = 0; i < CALLERS; i++) {
		callers[i] = route_to(new_channel(), RDMA_PS_TCP, host, port_of(listener));
		assert_ok(rdma_connect(callers[i], &(struct rdma_conn_param){ .qp_num = 100 + i }));
	}
}

static void expect_caller(struct rdma_cm_id *listener, uint32_t index)
{
	struct rdma_cm_event *event =
		take_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);

	assert_int_equal(event->param.conn.qp_num, 100 + index);
	assert_ok(rdma_ack_cm_event(event));
}

PEER_TEST(a_full_backlog_refuses_nobody, 1)
{
	struct rdma_cm_id *listener = new_id(new_channel(), RDMA_PS_TCP), *callers[CALLERS];

	call_a_short_backlog(listener, callers);
	let_messages_arrive();
	for (int i = 0; i < CALLERS; i++) {
		expect_caller(listener, i);
		assert_false(has_event(callers[i]->channel));
	}
}

PEER_TEST(a_request_beyond_the_backlog_is_not_yet_an_event, 1)
{
	struct rdma_cm_id *listener = new_id(new_channel(), RDMA_PS_TCP), *callers[CALLERS];

	call_a_short_backlog(listener, callers);
	for (int i = 2; i < CALLERS - 1; i++)
		destroy(callers[i]);
	let_messages_arrive();
	expect_caller(listener, 0);
	expect_caller(listener, 1);
	expect_caller(listener, CALLERS - 1);
	assert_false(has_event(listener->channel));
}

PEER_TEST(a_withdrawn_request_gets_no_event, 1)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0), *request;
	struct rdma_cm_id *caller = route_to(new_channel(), RDMA_PS_TCP, host, port_of(listener));

	assert_ok(rdma_connect(caller, without_qp()));
	request = take_request(listener->channel);
	destroy(caller);
	let_messages_arrive();
	assert_false(has_event(request->channel));
	assert_fails(rdma_accept(request, without_qp()), withdrawn_error(), "withdrawn");
	destroy(request);
}

PEER_TEST(a_closing_listener_rejects_those_beyond_the_backlog, 1)
{
	struct rdma_cm_id *listener = new_id(new_channel(), RDMA_PS_TCP), *callers[CALLERS];

	call_a_short_backlog(listener, callers);
	let_messages_arrive();
	destroy(listener);
	for (int i = 0; i < CALLERS; i++)
		expect_status(callers[i], RDMA_CM_EVENT_REJECTED,
			      i < 2 ? REJECT_CONSUMER : REJECT_NO_LISTENER);
}

PEER_TEST(the_infiniband_port_space_connects, 1)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_IB, host, 0);
	struct rdma_cm_id *active = route_to(new_channel(), RDMA_PS_IB, host, port_of(listener));
	struct rdma_cm_id *passive = connect_here(active, listener);

	assert_int_equal(query_qp(passive->qp).dest_qp_num, active->qp->qp_num);
}
