/* Ids without a channel, and the endpoint calls. */
#include <stdio.h>

#include "support.h"

static struct rdma_cm_id *endpoint(uint16_t port, enum rdma_port_space space, struct ibv_pd *pd,
				   struct ibv_qp_init_attr *attr)
{
	struct rdma_addrinfo hints = { .ai_flags = is_server() ? RAI_PASSIVE : 0,
				       .ai_port_space = space };
	struct rdma_addrinfo *info;
	struct rdma_cm_id *id;
	char service[8];

	snprintf(service, sizeof(service), "%u", port);
	assert_ok(rdma_getaddrinfo(server_host, service, &hints, &info));
	assert_ok(rdma_create_ep(&id, info, pd, attr));
	rdma_freeaddrinfo(info);
	return id;
}

/* The server gets a request, and the client an id that is ready to connect. Each has a QP. */
static struct rdma_cm_id *meet_by_endpoints(enum rdma_port_space space)
{
	struct ibv_qp_init_attr attr = qp_attr(0);
	struct rdma_cm_id *listener, *id;

	if (!is_server())
		return endpoint(peer_swap_value(0), space, NULL, &attr);
	listener = endpoint(0, space, NULL, &attr);
	assert_null(listener->qp);
	assert_ok(rdma_listen(listener, 0));
	peer_swap_value(port_of(listener));
	assert_ok(rdma_get_request(listener, &id));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_ptr_not_equal(id->channel, listener->channel);
	rdma_destroy_ep(listener);
	return id;
}

PEER_TEST(endpoints_connect_and_disconnect, 2)
{
	struct rdma_conn_param param = { .private_data = pattern(), .private_data_len = 6 };
	struct rdma_cm_id *id = meet_by_endpoints(RDMA_PS_TCP);
	struct ibv_mr *mr = new_buffer(id->pd, 8);
	struct ibv_wc wc;

	if (is_server()) {
		assert_ok(rdma_post_recv(id, &wc, mr->addr, 8, mr));
		/* The event's own data must outlast the call that replaces the event. */
		assert_ok(rdma_accept(id, &id->event->param.conn));
		assert_int_equal(id->event->event, RDMA_CM_EVENT_ESTABLISHED);
		assert_int_equal(rdma_get_recv_comp(id, &wc), 1);
		assert_ptr_equal(wc.wr_id, &wc);
	} else {
		assert_ok(rdma_connect(id, &param));
		assert_int_equal(id->event->event, RDMA_CM_EVENT_ESTABLISHED);
		assert_private_data(id->event, 6, 196);
		assert_ok(rdma_post_send(id, NULL, mr->addr, 8, mr, 0));
		assert_int_equal(rdma_get_send_comp(id, &wc), 1);
	}
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_ok(rdma_disconnect(id));
	assert_int_equal(id->event->event, RDMA_CM_EVENT_DISCONNECTED);
	assert_ok(rdma_disconnect(id));
	rdma_destroy_ep(id);
}

PEER_TEST(a_rejection_is_econnrefused, 2)
{
	struct rdma_cm_id *id = meet_by_endpoints(RDMA_PS_TCP);

	if (is_server()) {
		assert_ok(rdma_reject(id, pattern(), 2));
	} else {
		assert_fails(rdma_connect(id, NULL), ECONNREFUSED, "rdma_connect");
		assert_int_equal(id->event->event, RDMA_CM_EVENT_REJECTED);
		assert_int_equal(id->event->status, reject_status(REJECT_CONSUMER));
		assert_private_data(id->event, 2, 148);
	}
	rdma_destroy_ep(id);
}

PEER_TEST(a_datagram_answer_does_not_wait, 2)
{
	struct rdma_cm_id *id = meet_by_endpoints(RDMA_PS_UDP);
	uint32_t theirs;

	assert_ok(is_server() ? rdma_accept(id, NULL) : rdma_connect(id, NULL));
	theirs = peer_swap_value(id->qp->qp_num);
	if (!is_server())
		assert_int_equal(id->event->param.ud.qp_num, theirs);
	assert_ok(rdma_disconnect(id));
	rdma_destroy_ep(id);
}

PEER_TEST(a_dead_client_ends_the_accept, 2)
{
	struct rdma_cm_id *id = meet_by_endpoints(RDMA_PS_TCP);

	if (is_server()) {
		assert_fails(rdma_accept(id, NULL), ECONNREFUSED, "peer process");
		rdma_destroy_ep(id);
		return;
	}
	assert_ok(rdma_migrate_id(id, new_channel()));
	assert_ok(rdma_connect(id, NULL));
	await_event(id->channel);
	peer_exec();
}

PEER_TEST(a_request_gets_the_listeners_pd, 2)
{
	struct ibv_qp_init_attr attr = qp_attr(0);
	struct rdma_cm_id *listener, *id;
	struct ibv_pd *pd;

	if (!is_server()) {
		id = endpoint(peer_swap_value(0), RDMA_PS_TCP, NULL, &attr);
		assert_fails(rdma_connect(id, NULL), ECONNREFUSED, "rejected");
		return;
	}
	pd = ibv_alloc_pd(listen_at(NULL, RDMA_PS_TCP, host, 0)->verbs);
	listener = endpoint(0, RDMA_PS_TCP, pd, &attr);
	assert_fails(rdma_get_request(listener, &id), EINVAL, "listening");
	assert_ok(rdma_listen(listener, 0));
	peer_swap_value(port_of(listener));
	assert_ok(rdma_get_request(listener, &id));
	assert_ptr_equal(id->qp->pd, pd);
	rdma_destroy_ep(id);
	rdma_destroy_ep(listener);
	assert_ok(ibv_dealloc_pd(pd));
}

PEER_TEST(a_remote_address_fails_the_call, 1)
{
	struct rdma_cm_id *id = new_id(NULL, RDMA_PS_TCP), *none = NULL;
	struct rdma_addrinfo *info;

	only_on_soft0("goes by the routing table");
	assert_fails(rdma_resolve_addr(id, NULL, address(remote_host(), 1), TIMEOUT_MS),
		     EHOSTUNREACH, remote_host());
	assert_int_equal(id->event->event, RDMA_CM_EVENT_ADDR_ERROR);
	destroy(id);
	assert_ok(rdma_getaddrinfo(remote_host(), "1", NULL, &info));
	assert_fails(rdma_create_ep(&none, info, NULL, NULL), EHOSTUNREACH, remote_host());
	assert_null(none);
	rdma_freeaddrinfo(info);
}

PEER_TEST(only_a_synchronous_listener_gives_requests, 1)
{
	struct rdma_cm_id *listener = listen_at(new_channel(), RDMA_PS_TCP, host, 0), *id;

	assert_fails(rdma_get_request(listener, &id), EINVAL, "rdma_get_cm_event");
}
