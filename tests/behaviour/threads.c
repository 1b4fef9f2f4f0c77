/* Every verb may be called from any thread at any time. */
#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support/traffic.h"

#define THREADS 4

struct thread {
	pthread_t id;
	pthread_barrier_t *start;
	void (*function)(int index, void *shared);
	void *shared;
	int index;
};

static void *run_thread(void *argument)
{
	struct thread *thread = argument;

	pthread_barrier_wait(thread->start);
	thread->function(thread->index, thread->shared);
	return NULL;
}

static void in_threads(void (*function)(int index, void *shared), void *shared)
{
	struct thread threads[THREADS];
	pthread_barrier_t start;

	expect_ok(pthread_barrier_init(&start, NULL, THREADS));
	for (int i = 0; i < THREADS; i++) {
		threads[i] = (struct thread){ 0, &start, function, shared, i };
		expect_ok(pthread_create(&threads[i].id, NULL, run_thread, &threads[i]));
	}
	for (int i = 0; i < THREADS; i++)
		expect_ok(pthread_join(threads[i].id, NULL));
	expect_ok(pthread_barrier_destroy(&start));
}

enum {
	EACH = 500,
	TOTAL = THREADS * EACH,
	SLOT = 600
};

struct crowd {
	struct endpoint *endpoint;
	struct buffer *out, *in;
	struct remote remote;
	/* Where a send cannot wait long for its receive. */
	bool receives_first;
	atomic_int sent[TOTAL], received[TOTAL], arrived[TOTAL];
	atomic_int completions;
};

static size_t size_of(uint32_t message)
{
	return message * 37 % SLOT;
}

static void take_completions(struct crowd *crowd)
{
	struct ibv_wc wcs[3];
	int count = ibv_poll_cq(crowd->endpoint->send_cq, 3, wcs);

	assert_in_range(count, 0, 3);
	for (struct ibv_wc *wc = wcs; wc < wcs + count; wc++) {
		uint32_t message = be32toh(wc->imm_data);

		expect_status(wc, IBV_WC_SUCCESS);
		assert_in_range(wc->wr_id, 0, TOTAL - 1);
		if (!(wc->opcode & IBV_WC_RECV)) {
			assert_int_equal(crowd->sent[wc->wr_id]++, 0);
			continue;
		}
		assert_in_range(message, 0, TOTAL - 1);
		assert_int_equal(crowd->received[wc->wr_id]++, 0);
		assert_int_equal(crowd->arrived[message]++, 0);
		assert_int_equal(wc->byte_len, size_of(message));
		expect_pattern(crowd->in->bytes +
				       (wc->opcode == IBV_WC_RECV ? wc->wr_id : message) * SLOT,
			       wc->byte_len, message);
	}
	crowd->completions += count;
}

static void post_slot(const struct crowd *crowd, int id)
{
	post_receive(crowd->endpoint, id, slice(crowd->in, id * SLOT, SLOT));
}

static void post_and_poll(int index, void *shared)
{
	struct crowd *crowd = shared;
	struct peer_patience patience = { 0, 0 };

	for (int id = index * EACH; id < (index + 1) * EACH; id++) {
		if (!crowd->receives_first)
			post_slot(crowd, id);
		post(crowd->endpoint, immediate_opcode(), .id = id, .immediate = id,
		     .local = slice(crowd->out, id, size_of(id)),
		     .remote = remote_at(crowd->remote, id * SLOT));
		take_completions(crowd);
	}
	while (crowd->completions < 2 * TOTAL) {
		take_completions(crowd);
		peer_be_patient(&patience, "every completion");
	}
}

static void one_qp_and_one_cq_for_all(bool shared_queue)
{
	struct crowd *crowd = new_memory(sizeof(*crowd));
	struct ibv_cq *cq = new_cq(2 * TOTAL, NULL);
	struct ibv_srq *srq = shared_queue ? new_srq(device()->pd, TOTAL, 1) : NULL;

	crowd->out = new_pattern_buffer(TOTAL + SLOT, 0);
	crowd->in = new_buffer(TOTAL * SLOT);
	crowd->endpoint =
		connect_pair(RC(.depth = TOTAL, .send_cq = cq, .recv_cq = cq, .srq = srq));
	crowd->receives_first = device_differs(NO_RETRIES);
	for (int id = 0; crowd->receives_first && id < TOTAL; id++)
		post_slot(crowd, id);
	crowd->remote = swap_buffers(crowd->in);
	in_threads(post_and_poll, crowd);
	expect_empty(cq);
}
PEER_CASE(one_qp_and_one_cq_for_all, own_queue, 2, false);
PEER_CASE(one_qp_and_one_cq_for_all, srq, 2, true);

struct lane {
	struct endpoint *endpoint;
	struct buffer *out, *in[2], *back, *window;
	struct remote remote;
	/* Whether each receive is posted a round early, so that no send waits for one. */
	bool ahead;
};

static void offer_receive(const struct lane *lane, uint64_t round)
{
	post_receive(lane->endpoint, round, whole(lane->in[round % 2]));
}

static void open_lane(struct lane *lane, struct ibv_comp_channel *channel)
{
	lane->out = new_pattern_buffer(2 * LARGE, 0);
	lane->in[0] = new_buffer(LARGE);
	lane->in[1] = new_buffer(LARGE);
	lane->back = new_buffer(LARGE);
	lane->window = new_buffer(LARGE);
	lane->endpoint = connect_pair(RC(.channel = channel));
	lane->ahead = device_differs(A_WAITING_SEND_HOLDS_UP_ANSWERS);
	if (lane->ahead)
		offer_receive(lane, 0);
	lane->remote = swap_buffers(lane->window);
}

static void use_lane(const struct lane *lane, uint64_t round, size_t size)
{
	struct endpoint *endpoint = lane->endpoint;

	perform(endpoint, IBV_WR_RDMA_WRITE, .local = slice(lane->out, round, size),
		.remote = lane->remote);
	perform(endpoint, IBV_WR_RDMA_READ, .local = slice(lane->back, 0, size),
		.remote = lane->remote);
	expect_pattern(lane->back->bytes, size, round);

	/* A message can precede this only on the software device, where arming catches up. */
	if (endpoint->settings.channel)
		arm(endpoint->recv_cq);
	offer_receive(lane, round + lane->ahead);
	post(endpoint, IBV_WR_SEND, .id = round, .local = slice(lane->out, round + 1, size));
	if (endpoint->settings.channel)
		assert_ptr_equal(next_cq_event(endpoint->settings.channel), endpoint->recv_cq);
	expect_received(endpoint, round, size);
	expect_done(endpoint, round);
	expect_pattern(lane->in[round % 2]->bytes, size, round + 1);
}

static void drive_lane(int index, void *lanes)
{
	struct random sizes = random_stream(index);

	for (uint64_t round = 0; round < scaled(100); round++)
		use_lane((struct lane *)lanes + index, round, random_size(&sizes, 18));
}

PEER_TEST(some_poll_while_others_sleep, 2)
{
	struct lane lanes[THREADS];

	for (int i = 0; i < THREADS; i++)
		open_lane(&lanes[i], i % 2 ? new_channel() : NULL);
	in_threads(drive_lane, lanes);
}

static void churn(void)
{
	struct endpoint *endpoint = new_endpoint(RC(.depth = 4));
	struct buffer *buffer = new_pattern_buffer(2 * MEDIUM, 0);

	connect_to_itself(endpoint);
	perform(endpoint, IBV_WR_RDMA_WRITE, .local = slice(buffer, 0, MEDIUM),
		.remote = remote_at(remote_of(buffer->mr), MEDIUM));
	expect_pattern(buffer->bytes + MEDIUM, MEDIUM, 0);
	expect_ok(ibv_resize_cq(endpoint->send_cq, 100));
	destroy_loop(endpoint);
	destroy(endpoint->send_cq);
	destroy(endpoint->recv_cq);
	destroy(buffer->mr);
}

static void drive_or_churn(int index, void *lanes)
{
	if (index < 2)
		drive_lane(index, lanes);
	for (unsigned round = 0; index >= 2 && round < scaled(100); round++)
		churn();
}

PEER_TEST(objects_come_and_go_beside_traffic, 2)
{
	struct lane lanes[2];

	open_lane(&lanes[0], NULL);
	open_lane(&lanes[1], new_channel());
	in_threads(drive_or_churn, lanes);
}

/* With nothing of the test's own held open, so that the process's first and last contexts race. */
static void open_use_and_close(int index, void *unused)
{
	(void)unused;
	for (int round = 0; round < 10 + index; round++) {
		struct ibv_context *context = expect_created(device_open());
		struct ibv_pd *pd = expect_created(ibv_alloc_pd(context));
		struct ibv_cq *cq = expect_created(ibv_create_cq(context, 2, NULL, NULL, 0));
		struct ibv_qp_init_attr attr = { .send_cq = cq,
						 .recv_cq = cq,
						 .cap = { 1, 1, 1, 1, 0 },
						 .qp_type = IBV_QPT_RC };
		struct ibv_qp *qp = expect_created(ibv_create_qp(pd, &attr));

		expect_empty(cq);
		expect_ok(ibv_destroy_qp(qp));
		expect_ok(ibv_destroy_cq(cq));
		expect_ok(ibv_dealloc_pd(pd));
		expect_ok(ibv_close_device(context));
	}
}

PEER_TEST(first_and_last_calls_race, 2)
{
	in_threads(open_use_and_close, NULL);
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}

static void fail_in_turn(int index, void *shared)
{
	struct endpoint *endpoint = shared;

	for (int i = 0; i < EACH; i++) {
		if (index == 0 && i == EACH / 2)
			expect_ok(ibv_modify_qp(endpoint->qp,
						&(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
						IBV_QP_STATE));
		post(endpoint, IBV_WR_RDMA_WRITE, .id = index * EACH + i);
	}
}

PEER_TEST(posts_race_with_the_move_to_error, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.depth = TOTAL));
	enum ibv_wc_status due = IBV_WC_SUCCESS;
	uint64_t next[THREADS] = { 0 };

	if (!is_requester())
		return;
	in_threads(fail_in_turn, endpoint);
	for (int i = 0; i < TOTAL; i++) {
		struct ibv_wc wc = next_completion(endpoint->send_cq);

		if (wc.status != IBV_WC_SUCCESS)
			due = IBV_WC_WR_FLUSH_ERR;
		expect_status(&wc, due);
		assert_in_range(wc.wr_id, 0, TOTAL - 1);
		assert_int_equal(wc.wr_id % EACH, next[wc.wr_id / EACH]++);
	}
	assert_int_equal(due, IBV_WC_WR_FLUSH_ERR);
}

static void *wait_for_cq_event(void *channel)
{
	struct ibv_cq *cq;
	void *context;

	ibv_get_cq_event(channel, &cq, &context);
	peer_fail("ibv_get_cq_event() returned with no event due");
}

static void *wait_for_async_event(void *context)
{
	struct ibv_async_event event;

	ibv_get_async_event(context, &event);
	peer_fail("ibv_get_async_event() returned with no event due");
}

/* rping and many others end their event threads this way. */
static void a_waiting_thread_may_be_cancelled(bool for_completions)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(RC(.channel = channel));

	for (unsigned delay = 0; delay < 3; delay++) {
		pthread_t thread;
		void *result;

		if (for_completions)
			expect_ok(pthread_create(&thread, NULL, wait_for_cq_event, channel));
		else
			expect_ok(pthread_create(&thread, NULL, wait_for_async_event,
						 device()->context));
		peer_sleep_ms(delay);
		expect_ok(pthread_cancel(thread));
		expect_ok(pthread_join(thread, &result));
		assert_ptr_equal(result, PTHREAD_CANCELED);
	}
	arm(endpoint->recv_cq);
	trade_everything(endpoint, peer_rank() ^ 1);
	assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
}
PEER_CASE(a_waiting_thread_may_be_cancelled, for_completions, 2, true);
PEER_CASE(a_waiting_thread_may_be_cancelled, for_async_events, 2, false);
