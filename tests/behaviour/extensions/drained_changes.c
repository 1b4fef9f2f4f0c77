/* Attributes that are changed in SQD take effect. */
#include "tests/behaviour/support/traffic.h"

static void drain(struct endpoint *endpoint)
{
	require_software_device("every attribute that SQD allows can be changed");
	move_to(endpoint, IBV_QPS_SQD);
	peer_await(!query(endpoint, IBV_QP_STATE).sq_draining);
}

/* In SQD, takes those attributes from the endpoint as it now is. */
static void set(struct endpoint *endpoint, int mask)
{
	struct ibv_qp_attr attr = attributes_for(endpoint, IBV_QPS_SQD);

	expect_ok(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE | mask));
}

/* The same from RTS to RTS. */
static void change(struct endpoint *endpoint, int mask)
{
	drain(endpoint);
	set(endpoint, mask);
	move_to(endpoint, IBV_QPS_RTS);
}

/* Between the right address and a wrong one. */
static void toggle_address(struct endpoint *endpoint)
{
	endpoint->peer.lid ^= 0x100;
	endpoint->peer.gid.raw[15] ^= 0x80;
}

static void a_wrong_address_is_put_right(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));

	meet(endpoint, peer_rank() ^ 1);
	toggle_address(endpoint);
	bring_up(endpoint, IBV_QPS_RTS);
	toggle_address(endpoint);
	change(endpoint, IBV_QP_AV);
	trade_messages(endpoint, peer_rank() ^ 1, MEDIUM);
}
FOR_CONNECTED_TYPES(a_wrong_address_is_put_right, 2);

static void a_wrong_address_cuts_the_way(int who, enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), opcode, size);

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	if (peer_rank() == who) {
		toggle_address(transfer->endpoint);
		change(transfer->endpoint, IBV_QP_AV);
	}
	peer_barrier();
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_RETRY_EXC_ERR);
}
PEER_CASE(a_wrong_address_cuts_the_way, out, 2, REQUESTER, IBV_WR_SEND, SMALL);
PEER_CASE(a_wrong_address_cuts_the_way, in_for_sends, 2, RESPONDER, IBV_WR_SEND, SMALL);
PEER_CASE(a_wrong_address_cuts_the_way, in_for_writes, 2, RESPONDER, IBV_WR_RDMA_WRITE, LARGE);

/* The change comes in the midst of a burst, whose sends may each have completed already. */
PEER_TEST(a_stream_outlasts_changes_of_address, 2)
{
	enum {
		BURST = 512
	};
	struct endpoint *endpoint = connect_pair(RC(.depth = BURST));

	require_software_device("every attribute that SQD allows can be changed");
	if (!is_requester())
		drain(endpoint);
	for (unsigned round = 0; round < scaled(20); round++) {
		for (int id = 0; !is_requester() && id < BURST; id++)
			post_receive(endpoint, id, NO_DATA);
		peer_barrier();
		for (int id = 0; id < BURST; id++) {
			if (is_requester())
				perform(endpoint, IBV_WR_SEND);
			else
				expect_received(endpoint, id, 0);
			for (int i = 0; !is_requester() && id == 8 && i < 2; i++) {
				toggle_address(endpoint);
				set(endpoint, IBV_QP_AV);
			}
		}
	}
	if (!is_requester())
		move_to(endpoint, IBV_QPS_RTS);
	trade_everything(endpoint, peer_rank() ^ 1);
}

PEER_TEST(a_held_datagram_takes_the_new_qkey, 1)
{
	struct endpoint *loop = new_endpoint(UD());
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .qkey = QKEY + 1 };
	struct ibv_send_wr request;

	bring_up(loop, IBV_QPS_RTS);
	drain(loop);
	post_receive(loop, 1, whole(new_buffer(GRH_BYTES)));
	request = request_for(loop, WORK(IBV_WR_SEND));
	/* The high bit asks for the QP's own. */
	request.wr.ud.remote_qkey = 1U << 31;
	expect_ok(try_post_request(loop, &request));
	expect_ok(ibv_modify_qp(loop->qp, &attr, IBV_QP_STATE | IBV_QP_QKEY));
	move_to(loop, IBV_QPS_RTS);
	expect_received(loop, 1, 0);
}

PEER_TEST(a_new_service_level_is_used, 1)
{
	struct endpoint *loop = new_endpoint(RC());
	struct ibv_qp_attr attr = attributes_for(loop, IBV_QPS_SQD);

	bring_up(loop, IBV_QPS_RTS);
	drain(loop);
	post_receive(loop, 1, NO_DATA);
	post(loop, IBV_WR_SEND);
	attr.ah_attr.sl = 5;
	expect_ok(ibv_modify_qp(loop->qp, &attr, IBV_QP_STATE | IBV_QP_AV));
	move_to(loop, IBV_QPS_RTS);
	assert_int_equal(expect_received(loop, 1, 0).sl, 5);
}

PEER_TEST(a_new_rnr_retry_is_used, 1)
{
	struct endpoint *loop = new_endpoint(RC());

	bring_up(loop, IBV_QPS_RTS);
	loop->settings.rnr_retry = 0;
	change(loop, IBV_QP_RNR_RETRY);
	post(loop, IBV_WR_SEND, .id = 1);
	expect_send_status(loop, 1, IBV_WC_RNR_RETRY_EXC_ERR);
}

PEER_TEST(a_new_timeout_is_used, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(.timeout = 0));

	endpoint->peer = new_endpoint(RC())->self;
	bring_up(endpoint, IBV_QPS_RTS);
	endpoint->settings = *RC(IMPATIENT);
	change(endpoint, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT);
	post(endpoint, IBV_WR_SEND, .id = 1);
	expect_send_status(endpoint, 1, IBV_WC_RETRY_EXC_ERR);
}

PEER_TEST(a_new_max_dest_rd_atomic_is_used, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_READ, LARGE);

	transfer_rehearse(transfer);
	transfer->endpoint->settings.max_dest_rd_atomic = 0;
	change(transfer->endpoint, IBV_QP_MAX_DEST_RD_ATOMIC);
	peer_barrier();
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_REM_INV_REQ_ERR);
}
