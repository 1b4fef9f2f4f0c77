/* What is particular to UD: addressing, Q_Keys, the route header and silent loss. */
#include <endian.h>

#include "support/traffic.h"

/* In a request, asks for the QP's own Q_Key. */
#define OWN_QKEY 0x80000000

static void send_to(const struct endpoint *endpoint, struct ibv_ah *ah, uint32_t qp_num,
		    uint32_t qkey, struct ibv_sge sge)
{
	struct work work = { .opcode = IBV_WR_SEND, .local = sge };
	struct ibv_send_wr request = request_for(endpoint, &work);

	request.wr.ud.ah = ah;
	request.wr.ud.remote_qpn = qp_num;
	request.wr.ud.remote_qkey = qkey;
	expect_ok(try_post_request(endpoint, &request));
	expect_done(endpoint, 0);
}

static void set_qkey(const struct endpoint *endpoint, uint32_t qkey)
{
	expect_ok(ibv_modify_qp(endpoint->qp, &(struct ibv_qp_attr){ .qkey = qkey }, IBV_QP_QKEY));
	assert_int_equal(query(endpoint, IBV_QP_QKEY).qkey, qkey);
}

/* One QP serves them all, and answers from what each completion and header say. */
static void a_server_answers_its_callers(bool global)
{
	struct endpoint *endpoint = new_endpoint(UD());
	struct buffer *in = new_buffer(GRH_BYTES + SMALL);
	struct buffer *out = new_pattern_buffer(SMALL, PATTERN(peer_rank()));

	for (int rank = 1; peer_rank() == 0 && rank < peer_count(); rank++) {
		struct ibv_wc wc;

		bring_up(endpoint, IBV_QPS_RTS);
		post_receive(endpoint, 1, whole(in));
		meet(endpoint, rank);
		wc = expect_received(endpoint, 1, SMALL);
		assert_int_equal(wc.src_qp, endpoint->peer.qp_num);
		assert_int_equal(!!(wc.wc_flags & IBV_WC_GRH), global || device()->global);
		if (device()->port.link_layer != IBV_LINK_LAYER_ETHERNET)
			assert_int_equal(wc.slid, endpoint->peer.lid);
		send_to(endpoint, new_ah_from_wc(&wc, in->bytes), wc.src_qp, QKEY,
			slice(in, GRH_BYTES, SMALL));
	}
	if (peer_rank() != 0) {
		struct ibv_ah_attr path;

		meet(endpoint, 0);
		bring_up(endpoint, IBV_QPS_RTS);
		path = path_to(&endpoint->peer, global || device()->global);
		post_receive(endpoint, 1, whole(in));
		send_to(endpoint, new_ah(device()->pd, &path), endpoint->peer.qp_num, QKEY,
			whole(out));
		assert_int_equal(expect_received(endpoint, 1, SMALL).src_qp, endpoint->peer.qp_num);
		expect_pattern(in->bytes + GRH_BYTES, SMALL, PATTERN(peer_rank()));
	}
}
PEER_CASE(a_server_answers_its_callers, by_lid, 4, false);
PEER_CASE(a_server_answers_its_callers, by_gid, 4, true);

static bool is_ipv4(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && be64toh(gid->global.interface_id) >> 32 == 0xffff;
}

PEER_TEST(the_route_header_describes_the_packet, 2)
{
	struct endpoint *endpoint = connect_pair(UD());
	struct buffer *out = new_pattern_buffer(SMALL, 0), *in = new_buffer(GRH_BYTES + SMALL);
	struct ibv_ah_attr path = path_to(&endpoint->peer, true);
	const struct ibv_grh *header = (const struct ibv_grh *)in->bytes;
	bool ethernet = device()->port.link_layer == IBV_LINK_LAYER_ETHERNET;
	uint8_t level;

	path.sl = ethernet ? 0 : 3;
	path.grh.traffic_class = 0x28;
	/* UCX sets the bits above the label's 20. */
	path.grh.flow_label = device_differs(FLOW_LABEL_IS_NOT_MASKED) ? 0x12345 : 0xfff12345;
	post_receive(endpoint, 1, whole(in));
	peer_barrier();
	send_to(endpoint, new_ah(device()->pd, &path), endpoint->peer.qp_num, QKEY, whole(out));
	level = expect_received(endpoint, 1, SMALL).sl;
	/* On Ethernet, some devices put the packet's type there. */
	if (!ethernet)
		assert_int_equal(level, path.sl);
	expect_pattern(in->bytes + GRH_BYTES, SMALL, 0);

	if (ethernet && is_ipv4(&device()->gid)) {
		/* RoCEv2: an IPv4 header in the last 20 bytes. */
		assert_int_equal(in->bytes[20], 0x45);
		assert_memory_equal(in->bytes + 32, endpoint->peer.gid.raw + 12, 4);
		assert_memory_equal(in->bytes + 36, endpoint->self.gid.raw + 12, 4);
		return;
	}
	assert_memory_equal(&header->sgid, &endpoint->peer.gid, 16);
	assert_memory_equal(&header->dgid, &endpoint->self.gid, 16);
	assert_int_equal(be32toh(header->version_tclass_flow) >> 28, 6);
	if (!ethernet) {
		assert_int_equal(be32toh(header->version_tclass_flow), 0x62812345);
		assert_int_equal(header->next_hdr, 0x1b);
		/* The transport and datagram headers, the payload and the invariant CRC. */
		assert_int_equal(be16toh(header->paylen), 12 + 8 + SMALL + 4);
	}
}

/* Each datagram that should be dropped has one byte, and the one that follows it has two. */
static void expect_only_the_second(const struct endpoint *endpoint, const struct buffer *buffer,
				   uint32_t qkey)
{
	send_to(endpoint, endpoint->ah, endpoint->peer.qp_num, qkey, slice(buffer, 100, 2));
	expect_received(endpoint, 1, 2);
	expect_state(endpoint, IBV_QPS_RTS);
}

PEER_TEST(a_wrong_qkey_is_dropped, 2)
{
	struct endpoint *endpoint = connect_pair(UD());
	struct buffer *buffer = new_buffer(KIB);

	set_qkey(endpoint, 77);
	post_receive(endpoint, 1, slice(buffer, 0, 100));
	peer_barrier();
	send_to(endpoint, endpoint->ah, endpoint->peer.qp_num, QKEY, slice(buffer, 100, 1));
	expect_only_the_second(endpoint, buffer, 77);
}

PEER_TEST(the_high_bit_means_the_qps_own_qkey, 2)
{
	struct endpoint *endpoint = connect_pair(UD());
	struct buffer *buffer = new_buffer(KIB);

	post_receive(endpoint, 1, slice(buffer, 0, 100));
	peer_barrier();
	if (device_differs(QKEY_IS_SENT_AS_GIVEN)) {
		send_to(endpoint, endpoint->ah, endpoint->peer.qp_num, OWN_QKEY | 5,
			slice(buffer, 100, 1));
		expect_only_the_second(endpoint, buffer, QKEY);
	} else {
		expect_only_the_second(endpoint, buffer, OWN_QKEY | 5);
	}
}

PEER_TEST(one_for_nobody_is_dropped, 2)
{
	struct endpoint *endpoint = connect_pair(UD()), *gone = connect_pair(UD());
	struct endpoint *connected = connect_pair(RC()), *idle = connect_pair(UD());
	const uint32_t numbers[] = { gone->peer.qp_num, connected->peer.qp_num, idle->peer.qp_num,
				     endpoint->peer.qp_num ^ 0x7a0000 };
	struct buffer *buffer = new_buffer(KIB);

	destroy(gone->qp);
	move_to(idle, IBV_QPS_RESET);
	move_to(idle, IBV_QPS_INIT);
	post_receive(idle, 1, slice(buffer, 0, 100));
	post_receive(connected, 1, slice(buffer, 0, 100));
	post_receive(endpoint, 1, slice(buffer, 0, 100));
	peer_barrier();
	for (int i = 0; i < 4; i++)
		send_to(endpoint, endpoint->ah, numbers[i], QKEY, slice(buffer, 100, 1));
	expect_only_the_second(endpoint, buffer, QKEY);
	expect_quiet(idle);
	expect_quiet(connected);
}

PEER_TEST(more_than_the_mtu_fails, 2)
{
	struct transfer *transfer = new_transfer(UD(), IBV_WR_SEND, device()->mtu + 1);
	bool fails = !device_differs(LONG_DATAGRAM_IS_DROPPED);

	if (device_differs(LOCAL_FAULTS_ARE_REFUSED)) {
		transfer_expect_refusal(transfer);
		return;
	}
	transfer_post_receive(transfer);
	peer_barrier();
	transfer_start(transfer);
	transfer_expect_failure(transfer, fails ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS);
	expect_quiet(transfer->endpoint);
	expect_state(transfer->endpoint, fails && is_requester() ? IBV_QPS_SQE : IBV_QPS_RTS);
}

PEER_TEST(a_request_needs_an_address_handle, 1)
{
	struct endpoint *endpoint = new_endpoint(UD());

	require_software_device("a missing address handle is an error, not a crash");
	bring_up(endpoint, IBV_QPS_RTS);
	endpoint->ah = NULL;
	expect_error(try_post(endpoint, WORK(IBV_WR_SEND)), EINVAL);
}

/* The receiver neither polls its UD QP nor posts to it again. */
PEER_TEST(a_neglected_qp_does_not_hold_up_others, 2)
{
	enum {
		RECEIVES = 32,
		ROUNDS = 100
	};
	struct endpoint *neglected = connect_pair(UD(.depth = 2 * ROUNDS));
	struct endpoint *other = connect_pair(RC(.depth = 2 * ROUNDS));
	struct buffer *buffer = new_buffer(GRH_BYTES);

	for (int i = 0; !is_requester() && i < RECEIVES; i++)
		post_receive(neglected, i, whole(buffer));
	peer_barrier();
	for (int i = 0; is_requester() && i < ROUNDS; i++) {
		post(neglected, IBV_WR_SEND, .unsignalled = true);
		post(other, IBV_WR_RDMA_WRITE, .id = i, .unsignalled = i < ROUNDS - 1);
	}
	if (is_requester())
		expect_done(other, ROUNDS - 1);
}
