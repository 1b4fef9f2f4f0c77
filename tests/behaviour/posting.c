/* Requests that the post itself refuses: the error, bad_wr, and the fate of the rest. */
#include "support/traffic.h"

static void receive_needs_init(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));

	expect_error(try_post_receive(endpoint, 1, NO_DATA),
		     device_differs(RECEIVES_IGNORE_THE_STATE) ? 0 : EINVAL);
	move_to(endpoint, IBV_QPS_INIT);
	post_receive(endpoint, 2, NO_DATA);
}
FOR_ALL_TYPES(receive_needs_init, 1);

static void send_needs_rts(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));
	struct ibv_ah_attr path = path_to(&endpoint->self, device()->global);

	skip_if_differs(SENDS_IGNORE_THE_STATE);
	if (!device_differs(NO_ADDRESS_HANDLES))
		endpoint->ah = new_ah(device()->pd, &path);
	for (enum ibv_qp_state state = IBV_QPS_RESET; state < IBV_QPS_RTS; state++) {
		if (state == IBV_QPS_RTR && device_differs(NO_RTR))
			continue;
		bring_up(endpoint, state);
		expect_error(try_post(endpoint, WORK(IBV_WR_SEND)), EINVAL);
	}
	bring_up(endpoint, IBV_QPS_RTS);
	expect_quiet(endpoint);
}
FOR_ALL_TYPES(send_needs_rts, 1);

PEER_TEST(receive_queue_holds_what_it_says, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(.depth = 11));
	uint32_t depth = endpoint->cap.max_recv_wr;
	struct ibv_recv_wr *list = new_memory((depth + 2) * sizeof(*list)), *bad = NULL;

	for (uint32_t i = 0; i < depth + 1; i++)
		list[i] = (struct ibv_recv_wr){ .wr_id = i, .next = &list[i + 1] };
	move_to(endpoint, IBV_QPS_INIT);
	expect_error(ibv_post_recv(endpoint->qp, list, &bad), ENOMEM);
	assert_ptr_equal(bad, &list[depth]);

	move_to(endpoint, IBV_QPS_ERR);
	for (uint32_t i = 0; i < depth; i++)
		expect_receive_status(endpoint, i, IBV_WC_WR_FLUSH_ERR);
	expect_quiet(endpoint);
}

PEER_TEST(send_queue_holds_what_it_says, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.depth = 11));
	uint32_t depth = endpoint->cap.max_send_wr;
	struct ibv_send_wr *list = new_memory((depth + 2) * sizeof(*list)), *bad = NULL;

	skip_if_differs(LISTS_ARE_POSTED_IN_PIECES);
	for (uint32_t i = 0; i < depth + 2; i++)
		list[i] = (struct ibv_send_wr){ .wr_id = i,
						.next = i <= depth ? &list[i + 1] : NULL,
						.opcode = IBV_WR_RDMA_WRITE,
						.send_flags = IBV_SEND_SIGNALED };
	expect_error(ibv_post_send(endpoint->qp, list, &bad), ENOMEM);
	assert_ptr_equal(bad, &list[depth]);
	for (uint32_t i = 0; i < depth; i++)
		expect_done(endpoint, i);
	expect_quiet(endpoint);

	expect_ok(ibv_post_send(endpoint->qp, bad, &bad));
	expect_done(endpoint, depth);
	expect_done(endpoint, depth + 1);
}

PEER_TEST(too_many_sges_are_refused, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.sges = 2));
	int sends = endpoint->cap.max_send_sge + 1, receives = endpoint->cap.max_recv_sge + 1;
	struct ibv_sge *list = new_memory((sends + receives) * sizeof(*list));
	struct buffer *buffer = new_buffer(1);

	for (int i = 0; i < sends + receives; i++)
		list[i] = whole(buffer);
	expect_error(try_post(endpoint, WORK(IBV_WR_SEND, .list = list, .list_length = sends)),
		     device_differs(EXCESS_SEND_SGES_GIVE_ENOMEM) ? ENOMEM : EINVAL);
	expect_error(try_post_receive_list(endpoint, 1, list, receives),
		     device_differs(EXCESS_RECEIVE_SGES_GIVE_ENOMEM) ? ENOMEM : EINVAL);
	if (!device_differs(NEGATIVE_COUNTS_ARE_UNCHECKED)) {
		expect_error(try_post(endpoint, WORK(IBV_WR_SEND, .list = list, .list_length = -1)),
			     EINVAL);
		expect_error(try_post_receive_list(endpoint, 1, list, -1), EINVAL);
	}
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
}

static void foreign_opcodes_are_refused(enum ibv_qp_type type)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_TSO,
		(enum ibv_wr_opcode)99,
		(enum ibv_wr_opcode)0x100,
		(enum ibv_wr_opcode)INT32_MIN,
	};
	/* Each type lacks the opcodes from there on. */
	size_t first = type == IBV_QPT_UD ? 0 : type == IBV_QPT_UC ? 2 : 5;
	struct endpoint *endpoint = connect_pair(SETTINGS(type));
	struct buffer *buffer = new_buffer(8);
	struct remote remote = swap_buffers(buffer);

	if (type != IBV_QPT_RC)
		skip_if_differs(OPCODES_IGNORE_THE_QP_TYPE);
	for (size_t i = first; i < sizeof(opcodes) / sizeof(opcodes[0]); i++) {
		peer_note("opcode %d", opcodes[i]);
		expect_error(try_post(endpoint,
				      WORK(opcodes[i], .local = whole(buffer), .remote = remote)),
			     EINVAL);
	}
	if (device_differs(NO_SEND_WITH_IMMEDIATE))
		expect_error(try_post(endpoint, WORK(IBV_WR_SEND_WITH_IMM)), EINVAL);
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
}
FOR_ALL_TYPES(foreign_opcodes_are_refused, 2);

PEER_TEST(a_list_stops_at_its_first_bad_request, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct ibv_send_wr list[3], *bad = NULL;

	skip_if_differs(A_BAD_OPCODE_REFUSES_THE_LIST);
	for (int i = 0; i < 3; i++) {
		post_receive(endpoint, i, NO_DATA);
		list[i] = (struct ibv_send_wr){ .wr_id = i,
						.next = i < 2 ? &list[i + 1] : NULL,
						.opcode = i == 1 ? 99 : IBV_WR_SEND,
						.send_flags = IBV_SEND_SIGNALED };
	}
	peer_barrier();
	expect_error(ibv_post_send(endpoint->qp, list, &bad), EINVAL);
	assert_ptr_equal(bad, &list[1]);
	expect_received(endpoint, 0, 0);
	expect_done(endpoint, 0);
	expect_quiet(endpoint);
	expect_state(endpoint, IBV_QPS_RTS);
}

/* The first may not wait for the requester's next call, which is only made after it arrives. */
PEER_TEST(requests_before_a_refused_one_start_at_once, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct ibv_send_wr refused = { .opcode = 99 }, *bad = NULL;
	struct ibv_send_wr accepted = { .next = &refused, .opcode = IBV_WR_SEND };

	skip_if_differs(A_BAD_OPCODE_REFUSES_THE_LIST);
	post_receive(endpoint, 1, NO_DATA);
	peer_barrier();
	if (is_requester())
		expect_error(ibv_post_send(endpoint->qp, &accepted, &bad), EINVAL);
	else
		expect_received(endpoint, 1, 0);
}

PEER_TEST(a_queue_of_one_is_enough, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.depth = 1));

	for (uint64_t id = 0; id < 200; id++) {
		post_receive(endpoint, id, NO_DATA);
		agree_on_receives(endpoint);
		perform(endpoint, IBV_WR_SEND, .id = id);
		expect_received(endpoint, id, 0);
	}
}

PEER_TEST(missing_memory_is_refused, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(.max_inline = 32));
	struct ibv_send_wr no_list = { .opcode = IBV_WR_SEND, .num_sge = 1 };
	struct ibv_wc wc;

	require_software_device("a null pointer is an error, not a crash");
	connect_to_itself(endpoint);
	expect_error(try_post_request(endpoint, &no_list), EINVAL);
	expect_error(try_post_receive_list(endpoint, 1, NULL, 1), EINVAL);
	expect_error(try_post(endpoint,
			      WORK(IBV_WR_SEND, .local = { 0, 8, 0 }, .flags = IBV_SEND_INLINE)),
		     EINVAL);
	assert_true(ibv_poll_cq(endpoint->send_cq, -1, &wc) < 0);
	trade_messages(endpoint, peer_rank(), SMALL);
}
