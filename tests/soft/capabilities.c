/* What soft0 says of itself where no other test would notice a false claim. */
#include "sentence.h"
#include "tests/behaviour/support/traffic.h"

/* A library that heard otherwise would read a message as soon as its last 128 bytes changed. */
PEER_TEST(no_order_is_promised_within_a_message, 1)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ };
	struct endpoint *endpoint = new_endpoint(RC());

	for (int i = 0; i < 3; i++) {
		for (uint32_t flags = 0; flags < 4; flags++)
			assert_int_equal(
				ibv_query_qp_data_in_order(endpoint->qp, opcodes[i], flags), 0);
	}
}

static int attach(struct ibv_qp *qp, struct ibv_comp_cntr *counter, uint32_t comp_mask,
		  uint32_t operations)
{
	return ibv_qp_attach_comp_cntr(
		qp, counter, &(struct ibv_qp_attach_comp_cntr_attr){ comp_mask, operations });
}

PEER_TEST(counters_refuse_what_they_lack, 1)
{
	struct ibv_context *context = device()->context, *other = expect_created(device_open());
	struct ibv_comp_cntr_init_attr attr = { 0 };
	struct ibv_comp_cntr *counter = expect_created(ibv_create_comp_cntr(context, &attr));
	struct endpoint *endpoint = new_endpoint(RC());
	struct ibv_qp *qp = endpoint->qp;

	expect_error(attach(qp, expect_created(ibv_create_comp_cntr(other, &attr)), 0, 1), EINVAL);
	expect_reason("ibv_qp_attach_comp_cntr", "another context");
	expect_ok(ibv_close_device(other));
	expect_error(attach(qp, counter, 0, 0), EINVAL);
	expect_reason("op_mask is 0");
	expect_error(attach(qp, counter, 0, 0x41), EOPNOTSUPP);
	expect_reason("op_mask", "0x40");
	expect_error(attach(qp, counter, 2, 1), EINVAL);
	expect_reason("comp_mask", "0x2");
	expect_ok(attach(qp, counter, 0, 6));
	expect_error(attach(qp, counter, 0, 5), EBUSY);
	expect_reason(number(qp->qp_num), "0x4", number(counter->handle));
	expect_error(ibv_destroy_comp_cntr(counter), EBUSY);
	expect_reason("ibv_destroy_comp_cntr", number(counter->handle), "QPs");
	expect_error(ibv_read_comp_cntr(counter, NULL), EINVAL);
	expect_error(ibv_inc_comp_cntr(NULL, 1), EINVAL);
	expect_reason("ibv_inc_comp_cntr", "comp_cntr is NULL");

	attr.type = 2;
	expect_not_created(ibv_create_comp_cntr(context, &attr), EINVAL);
	expect_reason("ibv_create_comp_cntr", "type is 2");
	attr = (struct ibv_comp_cntr_init_attr){ .flags = 1 };
	expect_not_created(ibv_create_comp_cntr(context, &attr), EINVAL);
	expect_reason("ibv_create_comp_cntr", "flags");
	destroy(qp);
	expect_ok(ibv_destroy_comp_cntr(counter));
}
