/* Which requests give a completion, and when their places in the queue come free. */
#include "support/traffic.h"

static void only_signalled_requests_complete(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(SETTINGS(type));
	struct buffer *header = new_buffer(GRH_BYTES);

	for (uint64_t id = 0; id < 12; id++)
		post_receive(endpoint, id, whole(header));
	peer_barrier();
	for (uint64_t id = 0; id < 12; id++)
		post(endpoint, IBV_WR_SEND, .id = id, .unsignalled = id % 5 != 4);
	for (uint64_t id = 0; id < 12; id++)
		expect_received(endpoint, id, 0);
	expect_done(endpoint, 4);
	expect_done(endpoint, 9);
	expect_quiet(endpoint);
}
FOR_ALL_TYPES(only_signalled_requests_complete, 2);

static void unsignalled_work_is_done_before_the_next(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);

	transfer_post_receive(transfer);
	peer_barrier();
	transfer->work.id = 2;
	transfer->work.unsignalled = true;
	transfer_start(transfer);
	if (is_requester())
		post(transfer->endpoint, IBV_WR_RDMA_WRITE, .id = 1);
	transfer_finish(transfer);
	expect_empty(transfer->endpoint->send_cq);
}
FOR_ALL_OPERATIONS(unsignalled_work_is_done_before_the_next, 2);

PEER_TEST(signal_all_overrides_the_flag, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.signal_all = true));

	for (uint64_t id = 0; id < 5; id++)
		post(endpoint, IBV_WR_RDMA_WRITE, .id = id, .unsignalled = true);
	for (uint64_t id = 0; id < 5; id++)
		expect_done(endpoint, id);
}

PEER_TEST(an_unsignalled_failure_completes, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, SMALL);

	transfer->work.unsignalled = true;
	/* Without acknowledgements, only a request that awaits an answer can still fail. */
	if (device_differs(NO_ACKNOWLEDGEMENTS))
		transfer->work.opcode = IBV_WR_RDMA_READ;
	transfer->work.remote.address += SMALL;
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_REM_ACCESS_ERR);
}

PEER_TEST(ids_keep_all_their_bits, 2)
{
	struct endpoint *endpoint = connect_pair(RC());

	post_receive(endpoint, 0x8123456789abcdef, NO_DATA);
	peer_barrier();
	perform(endpoint, IBV_WR_SEND, .id = UINT64_MAX);
	expect_received(endpoint, 0x8123456789abcdef, 0);
}

/* The commonest cause of ENOMEM: only polling a later completion frees unsignalled requests. */
PEER_TEST(unsignalled_requests_fill_the_queue, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.depth = 16));

	for (uint32_t i = 0; i < endpoint->cap.max_send_wr; i++)
		post(endpoint, IBV_WR_RDMA_WRITE, .unsignalled = true);
	expect_quiet(endpoint);
	if (device_differs(SENDS_ARE_FREED_BEFORE_THE_POLL))
		peer_await(try_post(endpoint, WORK(IBV_WR_RDMA_WRITE)) == 0);
	else
		expect_error(try_post(endpoint, WORK(IBV_WR_RDMA_WRITE)), ENOMEM);
}

PEER_TEST(one_completion_frees_all_before_it, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.depth = 16));
	uint32_t depth = endpoint->cap.max_send_wr;
	struct buffer *out = new_pattern_buffer(100 * depth, 0), *in = new_buffer(100 * depth);
	struct remote remote = swap_buffers(in);

	for (size_t id = 0; id < out->size; id++) {
		bool last = id % depth == depth - 1;

		post(endpoint, IBV_WR_RDMA_WRITE, .id = id, .local = slice(out, id, 1),
		     .remote = remote_at(remote, id), .unsignalled = !last);
		if (last)
			expect_done(endpoint, id);
	}
	await_delivery(endpoint);
	peer_barrier();
	expect_pattern(in->bytes, in->size, 0);
}

/* A program that relies on more would overrun its CQ on an adapter. */
PEER_TEST(places_stay_taken_until_the_poll, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.depth = 4));
	uint32_t depth = endpoint->cap.max_send_wr;
	struct buffer *buffer = new_buffer(SMALL);
	struct remote remote = swap_buffers(buffer);

	for (uint32_t id = 0; id < depth; id++)
		post(endpoint, IBV_WR_RDMA_WRITE, .id = id, .local = whole(buffer),
		     .remote = remote);
	peer_sleep_ms(QUIET_MS);
	if (device_differs(SENDS_ARE_FREED_BEFORE_THE_POLL)) {
		peer_await(try_post(endpoint, WORK(IBV_WR_RDMA_WRITE, .id = depth)) == 0);
		expect_done(endpoint, 0);
	} else {
		expect_error(try_post(endpoint, WORK(IBV_WR_RDMA_WRITE)), ENOMEM);
		expect_done(endpoint, 0);
		post(endpoint, IBV_WR_RDMA_WRITE, .id = depth);
		expect_error(try_post(endpoint, WORK(IBV_WR_RDMA_WRITE)), ENOMEM);
	}
	for (uint32_t id = 1; id <= depth; id++)
		expect_done(endpoint, id);
}
