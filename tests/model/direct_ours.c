/* What Verbena's direct verbs refuse and why, and what it does that rdma-core does not. */
#include <infiniband/mlx5dv.h>
#include <stdlib.h>

#include "common/compiler.h"
#include "tests/behaviour/support/traffic.h"

static void expect_reason(const char *words)
{
	if (!strstr(last_explanation(), words))
		fail_msg("the explanation is \"%s\"", last_explanation());
}

static int end_qp(void *qp)
{
	return ibv_destroy_qp(qp);
}

static struct ibv_qp *try_qp(enum ibv_qp_type type, struct mlx5dv_qp_init_attr *extra)
{
	struct ibv_cq *cq = new_cq(8, NULL);
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 4, .max_send_sge = 1 },
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = device()->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	return mlx5dv_create_qp(device()->context, &attr, extra);
}

static struct mlx5dv_qp_init_attr initiator = { .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
						.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI };

static struct ibv_qp_ex *new_builder(enum ibv_qp_type type, struct mlx5dv_qp_init_attr *extra)
{
	return ibv_qp_to_qp_ex(own(expect_created(try_qp(type, extra)), end_qp));
}

PEER_TEST(what_is_missing_is_unsupported, 1)
{
	struct mlx5dv_qp_init_attr copier = { .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS,
					      .send_ops_flags = MLX5DV_QP_EX_WITH_MEMCPY };
	struct mlx5dv_context_attr devx = { .flags = MLX5DV_CONTEXT_FLAGS_DEVX };
	struct ibv_context *context = device()->context;

	expect_not_created(mlx5dv_open_device(context->device, &devx), EOPNOTSUPP);
	expect_ok(ibv_close_device(expect_created(mlx5dv_open_device(context->device, NULL))));
	expect_not_created(mlx5dv_devx_alloc_uar(context, 0), EOPNOTSUPP);
	expect_not_created(try_qp(IBV_QPT_RC, &copier), EOPNOTSUPP);
	expect_reason("send_ops_flags");
	expect_error(mlx5dv_init_obj(&(struct mlx5dv_obj){ 0 }, MLX5DV_OBJ_DM), EOPNOTSUPP);
}

PEER_TEST(dc_and_the_driver_type_go_together, 1)
{
	expect_not_created(try_qp(IBV_QPT_DRIVER, NULL), EINVAL);
	expect_reason("MLX5DV_QP_INIT_ATTR_MASK_DC");
	expect_not_created(try_qp(IBV_QPT_RC, &initiator), EINVAL);
	expect_reason("IBV_QPT_DRIVER");
}

#define expect_spoilt(qp, step, error, words)                                                      \
	do {                                                                                       \
		ibv_wr_start(qp);                                                                  \
		ibv_wr_send(qp);                                                                   \
		step;                                                                              \
		expect_error(ibv_wr_complete(qp), error);                                          \
		expect_reason(words);                                                              \
	} while (0)

PEER_TEST(a_request_without_a_proper_target_spoils_its_batch, 1)
{
	struct ibv_qp_ex *dc = new_builder(IBV_QPT_DRIVER, &initiator);
	struct ibv_qp_ex *rc = new_builder(IBV_QPT_RC, NULL);
	struct mlx5dv_qp_ex *direct = mlx5dv_qp_ex_from_ibv_qp_ex(dc);
	struct ibv_ah_attr path = { .dlid = device()->port.lid, .port_num = options.port };
	struct ibv_ah *ah = new_ah(device()->pd, &path);
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE, .wr.rdma = { 1, 1 } }, *bad;

	expect_spoilt(dc, (void)0, EINVAL, "lacks its destination");
	expect_spoilt(dc, ibv_wr_set_ud_addr(dc, ah, 1, 1), EINVAL, "mlx5dv_wr_set_dc_addr");
	expect_spoilt(dc, mlx5dv_wr_set_dc_addr(direct, NULL, 1, 1), EINVAL, "is NULL");
	expect_spoilt(dc, mlx5dv_wr_set_dc_addr_stream(direct, ah, 1, 1, 1), EINVAL, "stream 0");
	expect_spoilt(dc, mlx5dv_wr_raw_wqe(direct, &wr), EOPNOTSUPP, "mlx5dv_wr_raw_wqe");
	expect_spoilt(rc, mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(rc), ah, 1, 1), EINVAL,
		      "no DC initiator");
	expect_error(ibv_post_send(&dc->qp_base, &wr, &bad), EINVAL);
	expect_reason("cannot name a DC target");
	assert_ptr_equal(bad, &wr);
}

static void *lend_askew(size_t size VB_UNUSED, void *data)
{
	return (char *)data + 8;
}

static void take_back(void *start VB_UNUSED, void *data)
{
	++*(uint8_t *)data;
}

PEER_TEST(an_allocator_must_be_whole_and_align, 1)
{
	uint8_t *returns = new_pages(page_size());
	struct mlx5dv_ctx_allocators allocators = { lend_askew, NULL, returns };
	struct ibv_context *context = device()->context;

	*returns = 0;
	expect_error(mlx5dv_set_context_attr(context, MLX5DV_CTX_ATTR_BUF_ALLOCATORS, &allocators),
		     EINVAL);
	allocators.free = take_back;
	expect_ok(mlx5dv_set_context_attr(context, MLX5DV_CTX_ATTR_BUF_ALLOCATORS, &allocators));
	expect_not_created(ibv_create_cq(context, 8, NULL, NULL, 0), EINVAL);
	expect_reason("not aligned");
	assert_int_equal(*returns, 1);
}

/* As the kernel's own CQs: the sequence number is one that no first arming has. */
PEER_TEST(a_new_cq_does_not_look_armed, 1)
{
	struct ibv_cq *cq = new_cq(8, new_channel());
	struct mlx5dv_cq shown = { 0 };

	expect_ok(mlx5dv_init_obj(&(struct mlx5dv_obj){ .cq = { cq, &shown } }, MLX5DV_OBJ_CQ));
	assert_int_equal(be32toh(shown.dbrec[1]), 2 << 28);
	expect_ok(ibv_req_notify_cq(cq, 0));
	assert_int_equal(shown.dbrec[1], 0);
}
