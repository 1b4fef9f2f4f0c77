/* What the model cannot show of Verbena's raw packet QPs, seen in their rings instead. */
#include <infiniband/mlx5dv.h>

#include "tests/model/programs.h"

#define FRAME 100
#define ALL_OK (MLX5_CQE_L2_OK | MLX5_CQE_L3_OK | MLX5_CQE_L4_OK)

struct station {
	struct endpoint end;
	struct mlx5dv_qp qp;
	struct mlx5dv_cq cq;
};

static void enter(const struct station *station, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = options.port };

	expect_ok(ibv_modify_qp(station->end.qp, &attr,
				IBV_QP_STATE | (state == IBV_QPS_INIT ? IBV_QP_PORT : 0)));
}

static struct station new_station(enum ibv_qp_state last)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = new_cq(8, NULL),
		.recv_cq = new_cq(8, NULL),
		.cap = { 4, 4, 1, 1, FRAME },
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = device()->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp = own(expect_created(ibv_create_qp_ex(device()->context, &attr)), end_qp);
	struct station station = { .end = { .settings.type = attr.qp_type,
					    .qp = qp,
					    .send_cq = attr.send_cq,
					    .recv_cq = attr.recv_cq,
					    .self.qp_num = qp->qp_num } };
	struct mlx5dv_obj objects = { .qp = { qp, &station.qp },
				      .cq = { attr.recv_cq, &station.cq } };

	expect_ok(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ));
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++)
		enter(&station, state);
	return station;
}

PEER_TEST(receives_are_held_back_until_rtr, 1)
{
	struct buffer *in = new_buffer(FRAME);
	struct station station = new_station(IBV_QPS_INIT);

	for (int life = 0; life < 2; life++) {
		post_receive(&station.end, 0, whole(in));
		assert_int_equal(station.qp.dbrec[MLX5_RCV_DBR], 0);
		enter(&station, IBV_QPS_RTR);
		assert_int_equal(be32toh(station.qp.dbrec[MLX5_RCV_DBR]), 1);
		post_receive(&station.end, 1, whole(in));
		assert_int_equal(be32toh(station.qp.dbrec[MLX5_RCV_DBR]), 2);
		enter(&station, IBV_QPS_RESET);
		enter(&station, IBV_QPS_INIT);
	}
}

/* The batch is abandoned, and stays in the ring. The model must be one that wants headers. */
PEER_TEST(a_short_frame_is_padded_and_may_ask_for_checksums, 1)
{
	struct buffer *out = new_pattern_buffer(14, PATTERN(1));
	struct station station = new_station(IBV_QPS_RTS);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(station.end.qp);
	const struct mlx5_wqe_ctrl_seg *control = station.qp.sq.buf;
	const struct mlx5_wqe_eth_seg *frame = (const void *)(control + 1);
	const uint8_t *header = frame->inline_hdr_start;

	for (int is_inline = 0; is_inline < 2; is_inline++) {
		fill_blank(station.qp.sq.buf, MLX5_SEND_WQE_BB);
		ibv_wr_start(qp);
		qp->wr_flags = is_inline ? 0 : IBV_SEND_IP_CSUM;
		ibv_wr_send(qp);
		if (is_inline)
			ibv_wr_set_inline_data(qp, out->bytes, out->size);
		else
			ibv_wr_set_sge(qp, out->mr->lkey, (uintptr_t)out->bytes, out->size);
		ibv_wr_abort(qp);
		assert_int_equal(frame->cs_flags,
				 is_inline ? 0 : MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM);
		assert_int_equal(be32toh(control->qpn_ds) & 0xff, 3);
		assert_int_equal(be16toh(frame->inline_hdr_sz), 18);
		expect_pattern(header, out->size, PATTERN(1));
		expect_same(header + out->size, "\0\0\0", 4);
	}
}

/* The test stands in for the adapter's checksum unit, before the completion is polled. */
static void a_checksum_is_reported(uint8_t checks, uint8_t network, unsigned flags)
{
	struct buffer *out = new_pattern_buffer(FRAME, PATTERN(1)), *in = new_buffer(FRAME);
	struct station station = new_station(IBV_QPS_RTS);
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth any;
	} rule = { { .size = sizeof(rule), .num_of_specs = 1, .port = options.port },
		   { .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.any) } };
	struct mlx5_cqe64 *cqe = station.cq.buf;

	own(expect_created(ibv_create_flow(station.end.qp, &rule.attr)), end_flow);
	post_receive(&station.end, 0, whole(in));
	perform(&station.end, IBV_WR_SEND, .local = whole(out));
	await_byte(&cqe->op_own, MLX5_CQE_RESP_SEND << 4);
	cqe->hds_ip_ext = checks;
	cqe->l4_hdr_type_etc = network << 2;
	assert_int_equal(expect_completion(station.end.recv_cq, 0, IBV_WC_SUCCESS).wc_flags, flags);
}
PEER_CASE(a_checksum_is_reported, good, 1, ALL_OK, MLX5_CQE_L3_HDR_TYPE_IPV4, IBV_WC_IP_CSUM_OK);
PEER_CASE(a_checksum_is_reported, ipv6, 1, ALL_OK, MLX5_CQE_L3_HDR_TYPE_IPV6, 0);
PEER_CASE(a_checksum_is_reported, bad, 1, ALL_OK & ~MLX5_CQE_L4_OK, MLX5_CQE_L3_HDR_TYPE_IPV4, 0);
