/* Looking up a UD QP. */
#include "support.h"

#define REQUEST_DATA 180
#define REPLY_DATA 136

static void answer(struct rdma_cm_id *listener, uint8_t request_length, uint8_t reply_length)
{
	struct rdma_conn_param param = { .private_data = pattern(),
					 .private_data_len = reply_length };
	struct rdma_cm_event *event =
		take_event(listener->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	struct rdma_cm_id *id = event->id;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	assert_private_data(event, request_length, REQUEST_DATA);
	assert_int_equal(id->qp_type, IBV_QPT_UD);
	add_qp(id);
	mr = new_buffer(id->pd, GRH + 8);
	assert_ok(rdma_post_recv(id, NULL, mr->addr, mr->length, mr));
	assert_ok(rdma_accept(id, &param));
	assert_ok(rdma_ack_cm_event(event));

	wc = next_completion(id->recv_cq);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.src_qp, peer_swap_value(0));
	assert_memory_equal((char *)mr->addr + GRH, pattern(), 8);
	assert_false(has_event(id->channel));
	destroy(id);
}

static void ask(struct rdma_cm_id *id, uint8_t request_length, uint8_t reply_length)
{
	struct rdma_conn_param param = { .private_data = pattern(),
					 .private_data_len = REQUEST_DATA + 1 };
	struct rdma_cm_event *event;
	struct ibv_ah *ah;
	struct ibv_mr *mr;

	add_qp(id);
	assert_int_equal(query_qp(id->qp).qp_state, IBV_QPS_RTS);
	assert_fails(rdma_connect(id, &param), EINVAL, "at most 180");
	param.private_data_len = request_length;
	assert_ok(rdma_connect(id, &param));
	event = take_event(id->channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_private_data(event, reply_length, REPLY_DATA);
	assert_int_equal(event->param.ud.qkey, RDMA_UDP_QKEY);

	ah = ibv_create_ah(id->pd, &event->param.ud.ah_attr);
	assert_non_null(ah);
	mr = new_buffer(id->pd, 8);
	memcpy(mr->addr, pattern(), 8);
	assert_ok(rdma_post_ud_send(id, NULL, mr->addr, 8, mr, 0, ah, event->param.ud.qp_num));
	assert_int_equal(next_completion(id->send_cq).status, IBV_WC_SUCCESS);
	assert_ok(rdma_ack_cm_event(event));
	peer_swap_value(id->qp->qp_num);
	assert_ok(rdma_disconnect(id));
	assert_false(has_event(id->channel));
	assert_ok(ibv_destroy_ah(ah));
	destroy(id);
}

static void looking_up(uint8_t request_length, uint8_t reply_length)
{
	(is_server() ? answer : ask)(meet(RDMA_PS_UDP), request_length, reply_length);
}
PEER_CASE(looking_up, with_short_data, 2, 3, 0);
PEER_CASE(looking_up, with_the_longest_data, 2, REQUEST_DATA, REPLY_DATA);

PEER_TEST(rejecting, 2)
{
	struct rdma_cm_id *id = meet(RDMA_PS_UDP);
	struct rdma_cm_event *event;

	if (is_server()) {
		id = take_request(id->channel);
		assert_fails(rdma_reject(id, pattern(), REPLY_DATA + 1), EINVAL, "at most 136");
		assert_ok(rdma_reject(id, pattern(), 7));
		return;
	}
	assert_ok(rdma_connect(id, NULL));
	event = take_event(id->channel, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_REJECTED);
	assert_explained("rejected");
	assert_private_data(event, 7, REPLY_DATA);
	assert_ok(rdma_ack_cm_event(event));
}

PEER_TEST(too_much_data_to_accept, 2)
{
	struct rdma_conn_param param = { .private_data = pattern(),
					 .private_data_len = REPLY_DATA + 1 };
	struct rdma_cm_id *id = meet(RDMA_PS_UDP);

	if (is_server()) {
		id = take_request(id->channel);
		assert_fails(rdma_accept(id, &param), EINVAL, "at most 136");
		destroy(id);
	} else {
		assert_ok(rdma_connect(id, NULL));
		expect_status(id, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_REJECTED);
	}
}

PEER_TEST(a_connected_listener_does_not_answer, 1)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0);
	struct rdma_cm_id *id = route_to(new_channel(), RDMA_PS_UDP, host, port_of(listener));

	assert_ok(rdma_connect(id, NULL));
	expect_status(id, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_NO_LISTENER);
	assert_explained("listens");
}
