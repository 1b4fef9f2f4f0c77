/* Completion counters. */
#include "tests/behaviour/extensions/newer.h"
#include "tests/behaviour/support/traffic.h"

#define ibv_create_comp_cntr NEWER(ibv_create_comp_cntr)
#define ibv_destroy_comp_cntr NEWER(ibv_destroy_comp_cntr)
#define ibv_set_comp_cntr NEWER(ibv_set_comp_cntr)
#define ibv_set_err_comp_cntr NEWER(ibv_set_err_comp_cntr)
#define ibv_inc_comp_cntr NEWER(ibv_inc_comp_cntr)
#define ibv_inc_err_comp_cntr NEWER(ibv_inc_err_comp_cntr)
#define ibv_read_comp_cntr NEWER(ibv_read_comp_cntr)
#define ibv_read_err_comp_cntr NEWER(ibv_read_err_comp_cntr)
#define ibv_qp_attach_comp_cntr NEWER(ibv_qp_attach_comp_cntr)

#define OP(name) IBV_QP_ATTACH_COMP_CNTR_OP_##name
#define REQUESTS IBV_COMP_CNTR_TYPE_WRS
#define BYTES IBV_COMP_CNTR_TYPE_BYTES
#define OPERATIONS 6

static struct ibv_comp_cntr_caps require_counters(uint32_t operations)
{
	struct ibv_comp_cntr_caps caps;
	int error = NEWER(_ibv_query_comp_cntr_caps)(device()->context, &caps, sizeof(caps));

	if (error == EOPNOTSUPP || (!error && (operations & ~caps.supported_qp_attach_ops)))
		peer_skip("the device has no completion counters for this");
	expect_ok(error);
	return caps;
}

static int destroy_counter(void *counter)
{
	return ibv_destroy_comp_cntr(counter);
}

static struct ibv_comp_cntr *new_counter(enum ibv_comp_cntr_type type)
{
	struct ibv_comp_cntr_init_attr attr = { .type = type };
	struct ibv_comp_cntr *counter = ibv_create_comp_cntr(device()->context, &attr);

	if (!counter && errno == EOPNOTSUPP)
		peer_skip("the device has no completion counters of type %d", type);
	return own(expect_created(counter), destroy_counter);
}

static int attach(const struct endpoint *endpoint, struct ibv_comp_cntr *counter,
		  uint32_t operations)
{
	require_counters(operations);
	return ibv_qp_attach_comp_cntr(
		endpoint->qp, counter,
		&(struct ibv_qp_attach_comp_cntr_attr){ .op_mask = operations });
}

static uint64_t successes(struct ibv_comp_cntr *counter)
{
	uint64_t value;

	expect_ok(ibv_read_comp_cntr(counter, &value));
	return value;
}

static uint64_t errors(struct ibv_comp_cntr *counter)
{
	uint64_t value;

	expect_ok(ibv_read_err_comp_cntr(counter, &value));
	return value;
}

static void connect_to_partner(struct endpoint *endpoint)
{
	meet(endpoint, peer_rank() ^ 1);
	bring_up(endpoint, IBV_QPS_RTS);
	peer_barrier();
}

/* Each of the six has a counter of its own at both ends, and only two of the twelve may move. */
static void it_counts(enum ibv_comp_cntr_type type, enum ibv_wr_opcode opcode, size_t size)
{
	static const uint32_t counted[][2] = {
		[IBV_WR_SEND] = { OP(SEND), OP(RECV) },
		[IBV_WR_RDMA_WRITE] = { OP(RDMA_WRITE), OP(REMOTE_RDMA_WRITE) },
		[IBV_WR_RDMA_READ] = { OP(RDMA_READ), OP(REMOTE_RDMA_READ) },
	};
	const uint64_t count = 5, total = type == BYTES ? count * size : count;
	uint32_t mine = counted[opcode][peer_rank()];
	bool is_source = is_requester() != fetches(opcode);
	struct buffer *buffer = is_source ? new_pattern_buffer(size, 0) : new_buffer(size);
	struct ibv_comp_cntr *counters[OPERATIONS];
	struct endpoint *endpoint;
	struct remote remote;

	for (int i = 0; i < OPERATIONS; i++)
		counters[i] = new_counter(type);
	endpoint = new_endpoint(RC());
	for (int i = 0; i < OPERATIONS; i++)
		expect_ok(attach(endpoint, counters[i], 1U << i));
	connect_to_partner(endpoint);
	for (uint64_t i = 0; mine == OP(RECV) && i < count; i++)
		post_receive(endpoint, i, whole(buffer));
	remote = swap_buffers(buffer);
	for (uint64_t i = 0; is_requester() && i < count; i++)
		post(endpoint, opcode, .local = whole(buffer), .remote = remote,
		     .unsignalled = i % 2);

	peer_await(successes(counters[__builtin_ctz(mine)]) >= total);
	expect_pattern(buffer->bytes, size, 0);
	peer_barrier();
	for (int i = 0; i < OPERATIONS; i++) {
		assert_int_equal(successes(counters[i]), 1U << i == mine ? total : 0);
		assert_int_equal(errors(counters[i]), 0);
	}
}
FOR_SIZES(it_counts, sends, 2, REQUESTS, IBV_WR_SEND);
FOR_SIZES(it_counts, writes, 2, REQUESTS, IBV_WR_RDMA_WRITE);
FOR_SIZES(it_counts, reads, 2, REQUESTS, IBV_WR_RDMA_READ);
FOR_SIZES(it_counts, bytes_sent, 2, BYTES, IBV_WR_SEND);
FOR_SIZES(it_counts, bytes_written, 2, BYTES, IBV_WR_RDMA_WRITE);
FOR_SIZES(it_counts, bytes_read, 2, BYTES, IBV_WR_RDMA_READ);

static void qps_and_operations_add_up(enum ibv_qp_type type)
{
	struct ibv_comp_cntr *counter = new_counter(REQUESTS);

	for (uint64_t round = 1; round <= 2; round++) {
		struct endpoint *endpoint = new_endpoint(SETTINGS(type));

		move_to(endpoint, IBV_QPS_INIT);
		expect_ok(attach(endpoint, counter, OP(SEND) | OP(RECV)));
		connect_to_partner(endpoint);
		trade_messages(endpoint, peer_rank() ^ 1, SMALL);
		peer_await(successes(counter) == 2 * round);
	}
}
FOR_ALL_TYPES(qps_and_operations_add_up, 2);

PEER_TEST(failures_and_flushes_are_errors, 1)
{
	struct ibv_comp_cntr *requests = new_counter(BYTES), *receives = new_counter(REQUESTS);
	struct endpoint *one = new_endpoint(RC()), *other = new_endpoint(RC());
	struct buffer *buffer = new_buffer_in(device()->pd, SMALL, 0);
	/* Without acknowledgements, a write would succeed before it was refused. */
	bool reads = device_differs(NO_ACKNOWLEDGEMENTS);
	struct ibv_sge local = whole(new_buffer(SMALL));

	expect_ok(attach(one, requests, reads ? OP(RDMA_READ) : OP(RDMA_WRITE)));
	expect_ok(attach(one, receives, OP(RECV)));
	connect_locally(one, other);
	post_receive(one, 1, NO_DATA);
	for (int i = 0; i < 3; i++)
		post(one, reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, .id = i, .local = local,
		     .remote = remote_of(buffer->mr), .unsignalled = true);
	peer_await(errors(requests) == 3 && errors(receives) == 1);
	assert_int_equal(successes(requests), 0);
	assert_int_equal(successes(receives), 0);
	/* The CQ still says why. */
	expect_send_status(one, 0, IBV_WC_REM_ACCESS_ERR);
}

PEER_TEST(the_program_sets_and_adds_to_each_count, 1)
{
	uint64_t most = require_counters(0).max_value;
	struct ibv_comp_cntr *counter = new_counter(REQUESTS);

	assert_ptr_equal(counter->context, device()->context);
	expect_ok(ibv_set_comp_cntr(counter, 10));
	expect_ok(ibv_set_err_comp_cntr(counter, 20));
	expect_ok(ibv_inc_comp_cntr(counter, 3));
	expect_ok(ibv_inc_err_comp_cntr(counter, 4));
	peer_await(successes(counter) == 13 && errors(counter) == 24);
	expect_ok(ibv_set_comp_cntr(counter, most));
	peer_await(successes(counter) == most);
	expect_ok(ibv_inc_comp_cntr(counter, 1));
	peer_await(successes(counter) == 0);
}

PEER_TEST(attachments_have_rules, 1)
{
	struct ibv_comp_cntr *first = new_counter(REQUESTS), *second = new_counter(REQUESTS);
	struct endpoint *endpoint = new_endpoint(RC());

	expect_ok(attach(endpoint, first, OP(RECV)));
	expect_error(attach(endpoint, second, OP(SEND) | OP(RECV)), EBUSY);
	bring_up(endpoint, device_differs(NO_RTR) ? IBV_QPS_RTS : IBV_QPS_RTR);
	expect_error(attach(endpoint, second, OP(SEND)), EINVAL);
	/* Neither refusal attached it to anything. */
	destroy(second);
	move_to(endpoint, IBV_QPS_RESET);
	expect_error(try_destroy(first), EBUSY);
	destroy(endpoint->qp);
	destroy(first);
}

PEER_TEST(a_program_needs_no_cq, 2)
{
	struct ibv_comp_cntr *counter = new_counter(REQUESTS);
	struct ibv_cq_init_attr_ex unread = { .cqe = 1,
					      .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
					      .flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN };
	struct ibv_cq *cq;
	struct endpoint *endpoint;
	uint64_t total = 0;

	require_software_device("what a counter has counted leaves its queue");
	cq = expect_created(ibv_create_cq_ex(device()->context, &unread));
	endpoint = new_endpoint(RC(.depth = 4, .send_cq = cq, .recv_cq = cq));
	expect_ok(attach(endpoint, counter, OP(SEND) | OP(RECV)));
	connect_to_partner(endpoint);
	for (int round = 0; round < 10; round++) {
		for (int i = 0; !is_requester() && i < 4; i++)
			post_receive(endpoint, i, NO_DATA);
		agree_on_receives(endpoint);
		for (int i = 0; is_requester() && i < 4; i++)
			post(endpoint, IBV_WR_SEND, .unsignalled = round < 5);
		total += 4;
		peer_await(successes(counter) == total);
	}
	peer_barrier();
	destroy(endpoint->qp);
	expect_ok(ibv_destroy_cq(cq));
}
