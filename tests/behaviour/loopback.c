/* Both ends in one process, with one thread. */
#include "support/traffic.h"

static void transfer_locally(const struct endpoint *from, const struct endpoint *to,
			     enum ibv_wr_opcode opcode, size_t size)
{
	size_t header = header_bytes(to);
	struct buffer *near = new_buffer_in(from->settings.pd, size, FULL_ACCESS);
	struct buffer *far = new_buffer_in(to->settings.pd, header + size, FULL_ACCESS);

	peer_note("opcode %d, %zu bytes", opcode, size);
	fill_pattern(fetches(opcode) ? far->bytes : near->bytes, size, PATTERN(1));
	if (consumes_receive(opcode))
		post_receive(to, 1, whole(far));
	perform(from, opcode, .local = whole(near), .remote = remote_of(far->mr));
	if (consumes_receive(opcode))
		expect_received(to, 1, size);
	expect_pattern(near->bytes, size, PATTERN(1));
	expect_pattern(far->bytes + header, size, PATTERN(1));
}

static void transfer_everything(const struct endpoint *from, const struct endpoint *to)
{
	static const size_t sizes[] = { 1, SMALL, 200, MEDIUM, LARGE, 3 * MIB };
	enum ibv_qp_type type = from->settings.type;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		if (type == IBV_QPT_UD && sizes[i] > device()->mtu)
			break;
		transfer_locally(from, to, IBV_WR_SEND, sizes[i]);
		if (type != IBV_QPT_UD)
			transfer_locally(from, to, IBV_WR_RDMA_WRITE_WITH_IMM, sizes[i]);
		if (type == IBV_QPT_RC)
			transfer_locally(from, to, IBV_WR_RDMA_READ, sizes[i]);
	}
	if (type == IBV_QPT_RC && device()->attr.atomic_cap != IBV_ATOMIC_NONE)
		transfer_locally(from, to, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
}

static void two_qps(enum ibv_qp_type type)
{
	struct endpoint *one = new_endpoint(SETTINGS(type));
	struct endpoint *other = new_endpoint(SETTINGS(type, .pd = new_pd()));

	connect_locally(one, other);
	transfer_everything(one, other);
	transfer_everything(other, one);
}
FOR_ALL_TYPES(two_qps, 1);

static void one_qp_connected_to_itself(enum ibv_qp_type type)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));

	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	bring_up(endpoint, IBV_QPS_RTS);
	transfer_everything(endpoint, endpoint);
}
FOR_ALL_TYPES(one_qp_connected_to_itself, 1);

PEER_TEST(two_contexts, 1)
{
	struct endpoint *one = new_endpoint(RC()), *other;

	device_open_another();
	other = new_endpoint(RC());
	assert_ptr_not_equal(one->qp->context, other->qp->context);
	connect_locally(one, other);
	transfer_everything(one, other);
	transfer_everything(other, one);
}

PEER_TEST(closing_one_context_spares_the_other, 2)
{
	struct endpoint *endpoint = connect_pair(RC());

	expect_ok(ibv_close_device(expect_created(device_open())));
	trade_everything(endpoint, peer_rank() ^ 1);
}

PEER_TEST(a_send_waits_for_its_receive, 1)
{
	struct endpoint *one = new_endpoint(RC()), *other = new_endpoint(RC());
	struct buffer *out = new_pattern_buffer(LARGE, 0), *in = new_buffer(LARGE);

	connect_locally(one, other);
	post(one, IBV_WR_SEND, .id = 1, .local = whole(out));
	expect_no_delivery(one);
	post_receive(other, 2, whole(in));
	skip_if_receives_came_late(other);
	expect_done(one, 1);
	expect_received(other, 2, LARGE);
	expect_pattern(in->bytes, LARGE, 0);
}

static void keys_are_checked_here_too(size_t size)
{
	struct endpoint *one = new_endpoint(RC()), *other = new_endpoint(RC(.pd = new_pd()));
	struct buffer *out = new_pattern_buffer(size, 0), *in = new_buffer(size);

	connect_locally(one, other);
	post(one, IBV_WR_RDMA_WRITE, .local = whole(out), .remote = remote_of(in->mr));
	expect_rejection_event(IBV_EVENT_QP_ACCESS_ERR, other);
	expect_send_status(one, 0, IBV_WC_REM_ACCESS_ERR);
	expect_state(one, IBV_QPS_ERR);
	expect_state(other, IBV_QPS_ERR);
	expect_blank(in->bytes, size);
}
FOR_EACH_SIZE(keys_are_checked_here_too, 1);

/* Nobody else can empty whatever lies between the two QPs. */
PEER_TEST(a_long_queue_does_not_deadlock, 1)
{
	enum {
		COUNT = 4000
	};
	struct endpoint *one = new_endpoint(RC(.depth = COUNT));
	struct endpoint *other = new_endpoint(RC(.depth = COUNT));
	struct buffer *out = new_pattern_buffer(COUNT * MEDIUM, 0),
		      *in = new_buffer(COUNT * MEDIUM);

	connect_locally(one, other);
	for (size_t i = 0; i < COUNT; i++)
		post_receive(other, i, slice(in, i * MEDIUM, MEDIUM));
	for (size_t i = 0; i < COUNT; i++)
		post(one, IBV_WR_SEND, .id = i, .local = slice(out, i * MEDIUM, MEDIUM));
	for (size_t i = 0; i < COUNT; i++) {
		expect_done(one, i);
		expect_received(other, i, MEDIUM);
	}
	expect_pattern(in->bytes, in->size, 0);
}
