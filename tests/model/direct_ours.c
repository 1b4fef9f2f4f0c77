/* What Verbena's direct verbs refuse and why, and what it does that rdma-core does not. */
#include <infiniband/mlx5dv.h>
#include <stdlib.h>

#include "common/compiler.h"
#include "tests/model/programs.h"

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

#define expect_refusal(call, words)                                                                \
	do {                                                                                       \
		expect_error(call, EINVAL);                                                        \
		expect_reason(words);                                                              \
	} while (0)

static int move(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	return ibv_modify_qp(
		qp, &(struct ibv_qp_attr){ .qp_state = state, .port_num = options.port }, mask);
}

PEER_TEST(dc_qps_say_what_they_take, 1)
{
	struct mlx5dv_qp_init_attr extra = { .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
					     .dc_init_attr.dc_type = MLX5DV_DCTYPE_DCT };
	struct ibv_qp *from = &new_builder(IBV_QPT_DRIVER, &initiator)->qp_base, *to;
	struct ibv_qp_init_attr_ex attr = { .send_cq = from->send_cq,
					    .recv_cq = from->send_cq,
					    .srq = new_srq(device()->pd, 4, 1),
					    .qp_type = IBV_QPT_DRIVER,
					    .comp_mask = IBV_QP_INIT_ATTR_PD,
					    .pd = device()->pd };
	const int binding = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr receive = { 0 }, *bad_receive;

	to = own(expect_created(mlx5dv_create_qp(device()->context, &attr, &extra)), end_qp);
	expect_refusal(move(to, IBV_QPS_INIT, binding),
		       "target takes only IBV_QP_STATE | IBV_QP_ACCESS_FLAGS");
	expect_refusal(move(to, IBV_QPS_RTS, IBV_QP_STATE), "cannot go from RESET to RTS");
	expect_refusal(move(from, IBV_QPS_INIT, binding | IBV_QP_ACCESS_FLAGS),
		       "initiator takes only IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT");
	expect_ok(move(from, IBV_QPS_INIT, binding));
	expect_refusal(move(from, IBV_QPS_INIT, IBV_QP_PORT), "always needs IBV_QP_STATE");
	expect_refusal(move(from, IBV_QPS_RTR, IBV_QP_STATE | IBV_QP_PATH_MTU), "path_mtu");
	expect_refusal(ibv_post_send(to, &send, &bad_send), "no send queue");
	expect_refusal(ibv_post_recv(from, &receive, &bad_receive), "no receive queue");
}

PEER_TEST(misfits_are_named, 1)
{
	struct mlx5dv_qp_init_attr loopback = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC
	};
	struct mlx5dv_cq_init_attr padded = { .comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_FLAGS,
					      .flags = MLX5DV_CQ_INIT_ATTR_FLAGS_CQE_PAD };
	struct ibv_qp *qp = &new_builder(IBV_QPT_RC, NULL)->qp_base;
	struct ibv_cq_init_attr_ex attr = { .cqe = 8 };
	struct mlx5dv_obj objects = { .qp.in = qp };
	struct ibv_recv_wr receive = { 0 }, *bad;

	expect_not_created(try_qp(IBV_QPT_RC, &loopback), EINVAL);
	expect_reason("for raw packet QPs");
	expect_not_created(mlx5dv_create_cq(device()->context, &attr, &padded), EINVAL);
	expect_reason("cqe_size of 128");
	expect_refusal(mlx5dv_init_obj(NULL, MLX5DV_OBJ_QP), "obj is NULL");
	expect_refusal(mlx5dv_init_obj(&objects, MLX5DV_OBJ_CQ), "cq.in is NULL");
	expect_refusal(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP), "qp.out is NULL");
	expect_error(ibv_post_recv(qp, &receive, &bad), ENOMEM);
	expect_reason("max_recv_wr of 0");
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
	expect_spoilt(dc, mlx5dv_wr_set_dc_addr_stream(direct, NULL, 1, 1, 1), EINVAL, "is NULL");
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
