/* Extended CQs: the cursor, its readers, timestamps and the creation flags. */
#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "tests/behaviour/support/traffic.h"

#define RAW_CLOCK IBV_WC_EX_WITH_COMPLETION_TIMESTAMP
#define WALL_CLOCK IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK

static struct ibv_poll_cq_attr plain;

static struct ibv_cq_ex *new_cq_ex(struct ibv_cq_init_attr_ex attr)
{
	struct ibv_cq_ex *cq;

	attr.cqe = attr.cqe ?: 256;
	attr.comp_mask = attr.flags ? IBV_CQ_INIT_ATTR_MASK_FLAGS : 0;
	cq = ibv_create_cq_ex(device()->context, &attr);
	if (!cq && errno == EOPNOTSUPP)
		peer_skip("the device has no %s",
			  (attr.wc_flags & WALL_CLOCK) ? "wall clock" : "such extended CQ");
	return own(expect_created(cq), cq_destructor);
}
#define new_cq_ex(...) new_cq_ex((struct ibv_cq_init_attr_ex){ __VA_ARGS__ })

static void await_start(struct ibv_cq_ex *cq, uint64_t id, enum ibv_wc_status status)
{
	int error;

	peer_await((error = ibv_start_poll(cq, &plain)) != ENOENT);
	expect_ok(error);
	assert_int_equal(cq->wr_id, id);
	assert_int_equal(cq->status, status);
}

static void expect_next(struct ibv_cq_ex *cq, uint64_t id)
{
	expect_ok(ibv_next_poll(cq));
	assert_int_equal(cq->wr_id, id);
}

/* An RC QP that is connected to itself. */
static struct endpoint *new_loop(struct ibv_cq_ex *send_cq)
{
	struct endpoint *endpoint = new_endpoint(RC(.send_cq = ibv_cq_ex_to_cq(send_cq)));

	connect_to_itself(endpoint);
	return endpoint;
}

/* Leaves a completion in the send CQ. Two round trips show that it is there, without polling it. */
static void complete(const struct endpoint *loop, uint64_t id)
{
	post(loop, IBV_WR_RDMA_WRITE, .id = id);
	for (int i = 0; i < 2; i++) {
		post_receive(loop, 0, NO_DATA);
		post(loop, IBV_WR_RDMA_WRITE_WITH_IMM, .unsignalled = true);
		expect_received(loop, 0, 0);
	}
}

static void readers_describe_a_message(enum ibv_qp_type type)
{
	struct ibv_cq_ex *cq = new_cq_ex(.wc_flags = IBV_WC_STANDARD_FLAGS);
	struct ibv_cq *both = ibv_cq_ex_to_cq(cq);
	struct endpoint *endpoint = connect_pair(SETTINGS(type, .send_cq = both, .recv_cq = both));
	size_t header = header_bytes(endpoint);
	struct buffer *buffer = is_requester() ? new_pattern_buffer(100, 0) : new_buffer(KIB);

	assert_int_equal(ibv_start_poll(cq, &plain), ENOENT);
	if (!is_requester())
		post_receive(endpoint, 1, whole(buffer));
	peer_barrier();
	if (is_requester())
		post(endpoint, fullest_send(), .id = 1, .local = whole(buffer),
		     .immediate = 0x01020304);

	await_start(cq, 1, IBV_WC_SUCCESS);
	assert_int_equal(ibv_wc_read_opcode(cq), is_requester() ? IBV_WC_SEND : IBV_WC_RECV);
	assert_int_equal(ibv_wc_read_qp_num(cq), endpoint->qp->qp_num);
	if (!is_requester()) {
		assert_int_equal(ibv_wc_read_byte_len(cq), header + 100);
		expect_fullest_send(&(struct ibv_wc){ .wc_flags = ibv_wc_read_wc_flags(cq),
						      .imm_data = ibv_wc_read_imm_data(cq) },
				    0x01020304);
		expect_pattern(buffer->bytes + header, 100, 0);
	}
	if (!is_requester() && type == IBV_QPT_UD) {
		assert_int_equal(ibv_wc_read_src_qp(cq), endpoint->peer.qp_num);
		if (device()->port.link_layer == IBV_LINK_LAYER_INFINIBAND) {
			assert_int_equal(ibv_wc_read_slid(cq), endpoint->peer.lid);
			assert_int_equal(ibv_wc_read_sl(cq), 0);
			assert_int_equal(ibv_wc_read_dlid_path_bits(cq), 0);
		}
	}
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
	assert_int_equal(ibv_start_poll(cq, &plain), ENOENT);
}
FOR_ALL_TYPES(readers_describe_a_message, 2);

PEER_TEST(errors_come_through_the_cursor, 1)
{
	struct ibv_cq_ex *cq = new_cq_ex(.wc_flags = IBV_WC_EX_WITH_QP_NUM);
	struct endpoint *endpoint = new_endpoint(RC(.send_cq = ibv_cq_ex_to_cq(cq)));

	connect_locally(endpoint, new_endpoint(RC()));
	/* Without acknowledgements, a write would succeed before it was refused. */
	post(endpoint, device_differs(NO_ACKNOWLEDGEMENTS) ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
	     .id = 1, .local = whole(new_buffer(SMALL)),
	     .remote = remote_of(new_buffer_in(device()->pd, SMALL, 0)->mr));
	await_start(cq, 1, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(ibv_wc_read_qp_num(cq), endpoint->qp->qp_num);
	ibv_end_poll(cq);
}

static void a_batch_takes_only_what_it_visits(uint32_t flags)
{
	struct ibv_cq_ex *cq = new_cq_ex(.flags = flags);
	struct endpoint *loop = new_loop(cq);

	for (int id = 1; id <= 4; id++)
		complete(loop, id);
	await_start(cq, 1, IBV_WC_SUCCESS);
	expect_next(cq, 2);
	ibv_end_poll(cq);
	expect_done(loop, 3);
	await_start(cq, 4, IBV_WC_SUCCESS);
	ibv_end_poll(cq);
	expect_empty(loop->send_cq);
}
PEER_CASE(a_batch_takes_only_what_it_visits, shared, 1, 0);
PEER_CASE(a_batch_takes_only_what_it_visits, single_threaded, 1,
	  IBV_CREATE_CQ_ATTR_SINGLE_THREADED);

/* Several times round the send queue, whose entries the cursor must therefore free. */
PEER_TEST(a_batch_may_post_and_poll_another_cq, 1)
{
	struct ibv_cq_ex *cq = new_cq_ex(0);
	struct endpoint *loop = new_loop(cq);

	post_receive(loop, 0, NO_DATA);
	post(loop, IBV_WR_SEND, .id = 0);
	for (uint64_t id = 0; id < 3 * loop->cap.max_send_wr; id++) {
		await_start(cq, id, IBV_WC_SUCCESS);
		expect_received(loop, id, 0);
		post_receive(loop, id + 1, NO_DATA);
		post(loop, IBV_WR_SEND, .id = id + 1);
		assert_int_equal(cq->wr_id, id);
		ibv_end_poll(cq);
	}
}

PEER_TEST(it_raises_completion_events, 1)
{
	struct ibv_comp_channel *channel = new_channel();
	struct ibv_cq_ex *cq = new_cq_ex(.channel = channel, .cq_context = channel);
	struct endpoint *loop = new_loop(cq);
	struct ibv_cq *notified;
	void *context;

	arm(loop->send_cq);
	post(loop, IBV_WR_RDMA_WRITE, .id = 1);
	assert_true(is_readable(channel->fd, PEER_WAIT_MS));
	expect_ok(ibv_get_cq_event(channel, &notified, &context));
	ibv_ack_cq_events(notified, 1);
	assert_ptr_equal(notified, cq);
	assert_ptr_equal(context, channel);
	await_start(cq, 1, IBV_WC_SUCCESS);
	ibv_end_poll(cq);
}

struct crowd {
	struct ibv_cq_ex *cq;
	atomic_uint inside, taken;
	unsigned total;
};

static void *take_in_turn(void *argument)
{
	struct crowd *crowd = argument;

	while (crowd->taken < crowd->total) {
		if (ibv_start_poll(crowd->cq, &plain) == ENOENT) {
			sched_yield();
			continue;
		}
		assert_int_equal(crowd->inside++, 0);
		sched_yield();
		assert_int_equal(crowd->cq->wr_id, crowd->taken++);
		crowd->inside--;
		ibv_end_poll(crowd->cq);
	}
	return NULL;
}

PEER_TEST(threads_take_turns_at_the_cursor, 1)
{
	struct crowd crowd = { .cq = new_cq_ex(0), .total = 60 };
	struct endpoint *loop = new_loop(crowd.cq);
	pthread_t threads[3];

	for (unsigned id = 0; id < crowd.total; id++)
		post(loop, IBV_WR_RDMA_WRITE, .id = id);
	for (int i = 0; i < 3; i++)
		expect_ok(pthread_create(&threads[i], NULL, take_in_turn, &crowd));
	for (int i = 0; i < 3; i++)
		expect_ok(pthread_join(threads[i], NULL));
	expect_empty(loop->send_cq);
}

static uint64_t raw_clock(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	int error = ibv_query_rt_values_ex(device()->context, &values);

	if (error == EOPNOTSUPP)
		peer_skip("the device's clock cannot be read");
	expect_ok(error);
	return (uint64_t)values.raw_clock.tv_sec * 1000000000 +
	       (unsigned long)values.raw_clock.tv_nsec;
}

static uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct ibv_device_attr_ex require_clock(void)
{
	struct ibv_device_attr_ex attr;

	expect_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	if (!attr.completion_timestamp_mask || !attr.hca_core_clock)
		peer_skip("the device has no timestamps");
	return attr;
}

PEER_TEST(a_timestamp_is_of_the_completion_not_of_the_poll, 1)
{
	/* tv_nsec may hold fewer bits than the clock. */
	uint64_t mask = require_clock().completion_timestamp_mask & ~0UL;
	struct ibv_cq_ex *cq = new_cq_ex(.wc_flags = RAW_CLOCK);
	struct endpoint *loop = new_loop(cq);
	uint64_t bounds[4] = { raw_clock() };

	for (int id = 0; id < 3; id++) {
		complete(loop, id);
		bounds[id + 1] = raw_clock();
	}
	for (int id = 0; id < 3; id++) {
		await_start(cq, id, IBV_WC_SUCCESS);
		assert_in_range((ibv_wc_read_completion_ts(cq) - bounds[id]) & mask, 0,
				(bounds[id + 1] - bounds[id]) & mask);
		ibv_end_poll(cq);
	}
}

PEER_TEST(a_receive_has_a_wall_clock_time, 1)
{
	/* An adapter's idea of the time is only as good as whatever steers it. */
	uint64_t slack = device_is_software() ? 0 : 60 * 1000000000ULL;
	struct ibv_cq_ex *cq = new_cq_ex(.wc_flags = WALL_CLOCK);
	struct endpoint *loop = new_endpoint(RC(.recv_cq = ibv_cq_ex_to_cq(cq)));
	uint64_t before = wall_clock();

	connect_to_itself(loop);
	post_receive(loop, 1, NO_DATA);
	perform(loop, IBV_WR_SEND);
	await_start(cq, 1, IBV_WC_SUCCESS);
	assert_in_range(ibv_wc_read_completion_wallclock_ns(cq), before - slack,
			wall_clock() + slack);
	ibv_end_poll(cq);
}

PEER_TEST(the_clock_runs_at_its_advertised_rate, 1)
{
	struct ibv_device_attr_ex attr = require_clock();
	uint64_t start = peer_now_ms(), first = raw_clock(), cycles;

	require_software_device("its clock can be timed over 20 ms");
	peer_sleep_ms(20);
	cycles = (raw_clock() - first) & attr.completion_timestamp_mask & ~0UL;
	assert_in_range(cycles / attr.hca_core_clock, 19, peer_now_ms() - start + 1);
}
