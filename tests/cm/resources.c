/* Devices, and the PDs, CQs, QPs and SRQs that come with an id. */
#include "support.h"

static struct rdma_cm_id *bound_id(void)
{
	struct rdma_cm_id *id = new_id(new_channel(), RDMA_PS_TCP);

	assert_ok(rdma_bind_addr(id, address(host, 0)));
	return id;
}

static int open_descriptors(void)
{
	return count_entries("/proc/self/fd");
}

PEER_TEST(ids_use_the_listed_contexts, 1)
{
	int count, found = 0;
	struct ibv_context **list = rdma_get_devices(&count);
	struct rdma_cm_id *first = bound_id(), *second = bound_id();

	assert_null(list[count]);
	for (int i = 0; i < count; i++)
		found += list[i] == first->verbs;
	assert_int_equal(found, 1);
	rdma_free_devices(list);
	assert_ptr_equal(first->verbs, second->verbs);
	assert_ptr_equal(first->pd, second->pd);
}

PEER_TEST(a_qp_gets_cqs_of_its_own, 1)
{
	struct ibv_qp_init_attr attr = qp_attr(IBV_QPT_RC);
	struct rdma_cm_id *id = bound_id();
	int descriptors;

	add_qp(bound_id());
	descriptors = open_descriptors();
	attr.cap.max_send_wr = 100;
	assert_ok(rdma_create_qp(id, NULL, &attr));
	assert_int_equal(query_qp(id->qp).qp_state, IBV_QPS_INIT);
	assert_ptr_equal(id->qp->pd, id->pd);
	assert_ptr_equal(id->qp->send_cq, id->send_cq);
	assert_ptr_equal(id->qp->recv_cq, id->recv_cq);
	assert_ptr_equal(id->send_cq->channel, id->send_cq_channel);
	assert_ptr_equal(id->recv_cq->channel, id->recv_cq_channel);
	assert_ptr_equal(id->recv_cq->cq_context, id);
	assert_true(attr.cap.max_send_wr >= 100 && id->send_cq->cqe >= 100);
	assert_fails(rdma_create_qp(id, NULL, &attr), EINVAL, "has a QP already");
	rdma_destroy_qp(id);
	assert_true(!id->qp && !id->send_cq && !id->recv_cq_channel);
	assert_int_equal(open_descriptors(), descriptors);
}

PEER_TEST(the_programs_pd_and_cq_stay_its_own, 1)
{
	struct rdma_cm_id *id = bound_id();
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = ibv_create_cq(id->verbs, 8, NULL, NULL, 0),
		.cap = { .max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = ibv_alloc_pd(id->verbs),
	};

	assert_ok(rdma_create_qp_ex(id, &attr));
	assert_ptr_equal(id->pd, attr.pd);
	assert_ptr_equal(id->qp->send_cq, attr.send_cq);
	assert_null(id->send_cq);
	assert_non_null(id->recv_cq);
	destroy(id);
	assert_ok(ibv_destroy_cq(attr.send_cq));
	assert_ok(ibv_dealloc_pd(attr.pd));
}

PEER_TEST(a_refused_qp_leaves_nothing, 1)
{
	struct ibv_qp_init_attr_ex attr = { .qp_type = IBV_QPT_UD, .cap.max_send_sge = 100000 };
	struct rdma_cm_id *id = bound_id();
	int descriptors;

	add_qp(bound_id());
	descriptors = open_descriptors();
	assert_fails(rdma_create_qp_ex(id, &attr), EINVAL, "qp_type is UD");
	attr.qp_type = IBV_QPT_RC;
	assert_fails(rdma_create_qp_ex(id, &attr), EINVAL, "max_send_sge");
	assert_true(!id->qp && !id->send_cq && !attr.send_cq && !attr.recv_cq);
	assert_int_equal(open_descriptors(), descriptors);
	attr.cap.max_send_sge = 1;
	attr.pd = ibv_alloc_pd(ibv_open_device(id->verbs->device));
	assert_fails(rdma_create_qp_ex(id, &attr), EINVAL, "another context");
	attr.comp_mask = 0;
	assert_ok(rdma_create_qp_ex(id, &attr));
	destroy(id);
}

PEER_TEST(a_qp_uses_the_ids_srq, 2)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = 300, .max_sge = 1 } };
	struct rdma_cm_id *id = meet(RDMA_PS_TCP);
	struct rdma_cm_event *event = NULL;

	if (is_server()) {
		event = take_event(id->channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
		assert_int_equal(event->param.conn.srq, !on_softiwarp());
		id = event->id;
		assert_ok(rdma_ack_cm_event(event));
	}
	assert_ok(rdma_create_srq(id, NULL, &shared));
	assert_fails(rdma_create_srq(id, NULL, &shared), EINVAL, "has an SRQ already");
	add_qp(id);
	assert_ptr_equal(id->qp->srq, id->srq);
	assert_true(shared.attr.max_wr >= 300 && id->recv_cq->cqe >= 300);
	assert_ok(is_server() ? rdma_accept(id, NULL) : rdma_connect(id, NULL));
	expect(id, RDMA_CM_EVENT_ESTABLISHED);
	exchange(id);
	rdma_destroy_qp(id);
	rdma_destroy_srq(id);
	assert_null(id->srq);
	destroy(id);
}

PEER_TEST(connections_leave_no_descriptor, 1)
{
	int descriptors = 0;

	for (int round = 0; round < 3; round++) {
		struct rdma_cm_id *ids[3];

		ids[0] = listen_at(new_channel(), RDMA_PS_TCP, host, 0);
		ids[1] = route_to(new_channel(), RDMA_PS_TCP, host, port_of(ids[0]));
		ids[2] = connect_here(ids[1], ids[0]);
		for (int i = 0; i < 3; i++) {
			struct rdma_event_channel *channel = ids[i]->channel;

			destroy(ids[i]);
			rdma_destroy_event_channel(channel);
		}
		destroy(route_to(NULL, RDMA_PS_TCP, host, 1));
		if (round)
			assert_int_equal(open_descriptors(), descriptors);
		descriptors = open_descriptors();
	}
}
