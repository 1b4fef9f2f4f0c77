/* What each of our providers for adapters must do as the others do. */
#include <stdio.h>

#include "tests/model/programs.h"

/* Programs make QP after QP from one structure, into which each creation writes back. */
static void granted_capacities_can_be_asked_for(enum ibv_qp_type type)
{
	struct ibv_cq *cq = new_cq(1, NULL);

	for (uint32_t sges = 1; sges <= (uint32_t)device()->attr.max_sge; sges++) {
		struct ibv_qp_init_attr attr = { .send_cq = cq,
						 .recv_cq = cq,
						 .cap = { 3 * sges, 5 * sges, sges, sges,
							  7 * sges },
						 .qp_type = type };
		struct ibv_qp_cap granted;

		peer_note("%u SGEs", sges);
		destroy(new_qp(device()->pd, &attr));
		granted = attr.cap;
		destroy(new_qp(device()->pd, &attr));
		assert_memory_equal(&attr.cap, &granted, sizeof(granted));
	}
}
FOR_ALL_TYPES(granted_capacities_can_be_asked_for, 1);

/* A program drains a failed QP with a send, however far that QP had come. */
PEER_TEST(a_qp_that_failed_in_rtr_flushes_sends, 1)
{
	struct endpoint *requester = new_endpoint(RC()), *responder = new_endpoint(RC());
	struct buffer *buffer = new_buffer(SMALL);

	requester->peer = responder->self;
	responder->peer = requester->self;
	bring_up(requester, IBV_QPS_RTS);
	bring_up(responder, IBV_QPS_RTR);
	expect_error(try_post(responder, WORK(IBV_WR_SEND, .id = 1)), EINVAL);
	expect_reason("it is in RTR");

	post(requester, IBV_WR_RDMA_WRITE, .local = whole(buffer),
	     .remote = remote_at(remote_of(buffer->mr), 1));
	expect_send_status(requester, 0, IBV_WC_REM_ACCESS_ERR);
	post(responder, IBV_WR_SEND, .id = 2);
	expect_send_status(responder, 2, IBV_WC_WR_FLUSH_ERR);
}

PEER_TEST(a_silent_peer_is_named, 1)
{
	struct endpoint *requester = new_endpoint(RC(IMPATIENT)), *silent = new_endpoint(RC());
	struct ibv_wc wc;
	char name[64];

	requester->peer = silent->self;
	bring_up(requester, IBV_QPS_RTS);
	post(requester, IBV_WR_SEND, .id = 1);
	post(requester, IBV_WR_SEND, .id = 2);
	wc = expect_send_status(requester, 1, IBV_WC_RETRY_EXC_ERR);
	snprintf(name, sizeof(name), "QP 0x%x at LID %u did not answer", silent->qp->qp_num,
		 device()->port.lid);
	expect_part(completion_explanation(&wc), name);
	wc = expect_send_status(requester, 2, IBV_WC_WR_FLUSH_ERR);
	expect_part(completion_explanation(&wc), "wr_id 0x1 failed");
}
