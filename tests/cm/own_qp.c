/* Connecting a QP that the program makes and drives itself. */
#include "support.h"

static struct ibv_qp *make_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = qp_attr(id->qp_type);
	struct ibv_qp *qp;

	attr.send_cq = ibv_create_cq(id->verbs, QUEUE_DEPTH, NULL, NULL, 0);
	attr.recv_cq = ibv_create_cq(id->verbs, QUEUE_DEPTH, NULL, NULL, 0);
	qp = ibv_create_qp(id->pd, &attr);
	if (!qp)
		peer_fail("no QP: %s", verbena_last_error());
	return qp;
}

static void drive(struct rdma_cm_id *id, struct ibv_qp *qp)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr = { .qp_state = state };
		int mask;

		assert_ok(rdma_init_qp_attr(id, &attr, &mask));
		assert_ok(ibv_modify_qp(qp, &attr, mask));
	}
}

/* Ends with the server having accepted, and the client holding the response. */
static struct rdma_cm_id *respond(struct ibv_qp **qp)
{
	struct rdma_conn_param param = { .rnr_retry_count = 7, .retry_count = 7 };
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server())
		id = take_request(id->channel);
	*qp = make_qp(id);
	param.qp_num = (*qp)->qp_num;
	if (is_server()) {
		drive(id, *qp);
		assert_ok(rdma_accept(id, &param));
	} else {
		assert_ok(rdma_connect(id, &param));
		expect(id, RDMA_CM_EVENT_CONNECT_RESPONSE);
		drive(id, *qp);
	}
	peer_barrier();
	return id;
}

static void exchange_on(struct rdma_cm_id *id, struct ibv_qp *qp)
{
	exchange((&(struct rdma_cm_id){ .qp = qp, .pd = id->pd }));
}

PEER_TEST(establishing, 2)
{
	struct ibv_qp *qp;
	struct rdma_cm_id *id = respond(&qp);

	assert_false(has_event(id->channel));
	peer_barrier();
	if (is_server()) {
		expect(id, RDMA_CM_EVENT_ESTABLISHED);
		assert_fails(rdma_notify(id, IBV_EVENT_COMM_EST), EISCONN, "already");
	} else {
		assert_ok(rdma_establish(id));
		assert_fails(rdma_establish(id), EINVAL, "is connected");
	}
	exchange_on(id, qp);
	assert_ok(rdma_disconnect(id));
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
	assert_int_equal(query_qp(qp).qp_state, IBV_QPS_RTS);
}

PEER_TEST(notifying_establishes_once, 2)
{
	struct ibv_qp *qp;
	struct rdma_cm_id *id = respond(&qp);

	exchange_on(id, qp);
	if (is_server()) {
		assert_fails(rdma_notify(id, IBV_EVENT_QP_FATAL), EINVAL, "COMM_EST");
		assert_ok(rdma_notify(id, IBV_EVENT_COMM_EST));
		assert_fails(rdma_notify(id, IBV_EVENT_COMM_EST), EISCONN, "already");
		expect(id, RDMA_CM_EVENT_ESTABLISHED);
		peer_wake(CLIENT);
	} else {
		peer_wait(SERVER);
		assert_ok(rdma_establish(id));
		assert_ok(rdma_disconnect(id));
	}
	expect(id, RDMA_CM_EVENT_DISCONNECTED);
	assert_ok(rdma_disconnect(id));
}

PEER_TEST(rejecting_a_response, 2)
{
	struct ibv_qp *qp;
	struct rdma_cm_id *id = respond(&qp);
	struct rdma_cm_event *event;

	if (!is_server()) {
		assert_ok(rdma_reject(id, pattern(), 4));
		return;
	}
	event = take_event(id->channel, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
	assert_private_data(event, 4, 148);
	assert_ok(rdma_ack_cm_event(event));
}

PEER_TEST(establishing_too_late, 2)
{
	struct ibv_qp *qp;
	struct rdma_cm_id *id = respond(&qp);

	if (is_server()) {
		destroy(id);
		return;
	}
	await_event(id->channel);
	assert_fails(rdma_establish(id), EINVAL, "ended");
	expect_status(id, RDMA_CM_EVENT_REJECTED, REJECT_CONSUMER);
}

PEER_TEST(attributes_need_the_peer, 1)
{
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_TCP, host, 1);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };
	int mask;

	only_in_software("gives INIT's attributes for any state");
	assert_fails(rdma_init_qp_attr(id, &attr, &mask), EINVAL, "peer's QP");
	attr.qp_state = IBV_QPS_SQD;
	assert_fails(rdma_init_qp_attr(id, &attr, &mask), EINVAL, "SQD");
	assert_fails(rdma_connect(id, NULL), EINVAL, "no QP");
	destroy(id);
}

PEER_TEST(a_datagram_qp_can_be_driven, 1)
{
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_UDP, host, 1);
	struct ibv_qp *qp = make_qp(id);

	drive(id, qp);
	assert_int_equal(query_qp(qp).qkey, RDMA_UDP_QKEY);
}

PEER_TEST(ece_reaches_the_peer, 2)
{
	struct ibv_ece own = { .vendor_id = 0x1234, .options = 10 + peer_rank() }, theirs;
	struct rdma_conn_param param = *without_qp();
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);

	if (is_server())
		id = take_request(id->channel);
	assert_fails(rdma_set_local_ece(id, &(struct ibv_ece){ 0 }), EINVAL, "vendor_id");
	assert_ok(rdma_set_local_ece(id, &own));
	assert_ok(is_server() ? rdma_accept(id, &param) : rdma_connect(id, &param));
	if (!is_server())
		expect(id, RDMA_CM_EVENT_CONNECT_RESPONSE);
	assert_ok(rdma_get_remote_ece(id, &theirs));
	assert_int_equal(theirs.vendor_id, own.vendor_id);
	assert_int_equal(theirs.options, 10 + (peer_rank() ^ 1));
}
