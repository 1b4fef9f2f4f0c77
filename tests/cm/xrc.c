/* An XRC_SEND id connects to an XRC_RECV id, whose SRQ's number comes as private data. */
#include <stdio.h>

#include "support.h"

static struct rdma_cm_id *endpoint(uint16_t port)
{
	struct rdma_addrinfo hints = {
		.ai_flags = is_server() ? RAI_PASSIVE : 0,
		.ai_port_space = RDMA_PS_IB,
		.ai_qp_type = is_server() ? IBV_QPT_XRC_RECV : IBV_QPT_XRC_SEND,
	};
	struct ibv_qp_init_attr attr = qp_attr(0);
	struct rdma_addrinfo *info;
	struct rdma_cm_id *id;
	char service[8];

	snprintf(service, sizeof(service), "%u", port);
	assert_ok(rdma_getaddrinfo(host, service, &hints, &info));
	assert_ok(rdma_create_ep(&id, info, NULL, &attr));
	rdma_freeaddrinfo(info);
	return id;
}

static struct rdma_cm_id *serve(void)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct rdma_cm_id *id, *listener = endpoint(0);
	uint32_t number;
	struct rdma_conn_param param = { .private_data = &number,
					 .private_data_len = sizeof(number) };
	struct ibv_mr *mr;
	struct ibv_wc wc;

	assert_ok(rdma_listen(listener, 0));
	peer_swap_value(port_of(listener));
	assert_ok(rdma_get_request(listener, &id));
	rdma_destroy_ep(listener);
	assert_int_equal(id->qp->qp_type, IBV_QPT_XRC_RECV);

	assert_ok(rdma_create_srq(id, NULL, &shared));
	assert_ok(ibv_get_srq_num(id->srq, &number));
	mr = new_buffer(id->pd, 64);
	assert_ok(rdma_post_recv(id, NULL, mr->addr, 64, mr));
	assert_ok(rdma_accept(id, &param));
	assert_int_equal(rdma_get_recv_comp(id, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.qp_num, id->qp->qp_num);
	assert_memory_equal(mr->addr, pattern(), 64);
	return id;
}

static struct rdma_cm_id *call(void)
{
	struct rdma_cm_id *id = endpoint(peer_swap_value(0));
	struct ibv_mr *mr = new_buffer(id->pd, 64);
	struct ibv_sge sge = { (uintptr_t)memcpy(mr->addr, pattern(), 64), 64, mr->lkey };
	struct ibv_send_wr *bad, send = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };
	struct ibv_wc wc;

	assert_ok(rdma_connect(id, NULL));
	memcpy(&send.qp_type.xrc.remote_srqn, id->event->param.conn.private_data, sizeof(uint32_t));
	assert_ok(ibv_post_send(id->qp, &send, &bad));
	assert_int_equal(rdma_get_send_comp(id, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	return id;
}

PEER_TEST(a_message_reaches_the_receivers_srq, 2)
{
	struct rdma_cm_id *id;

	only_on_soft0("may have no XRC");
	id = is_server() ? serve() : call();
	assert_ok(rdma_disconnect(id));
	assert_int_equal(query_qp(id->qp).qp_state, IBV_QPS_ERR);
	rdma_destroy_ep(id);
}
