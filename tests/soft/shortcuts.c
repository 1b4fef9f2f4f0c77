/* The local link's quicker ways: bursts, runs, pulled sends, and a sleeper as the helper. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process.h"

#define WRITES 40
#define HOLE 25

PEER_TEST(a_burst_stops_at_a_missing_page, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	size_t page = page_size();
	uint8_t *pages = new_pages(2 * page);
	struct ibv_mr *mr = ibv_reg_mr(device()->pd, pages, 2 * page, FULL_ACCESS);
	struct buffer *data = new_pattern_buffer(page, PATTERN(1));
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(mr));
	struct work works[WRITES];

	fill_blank(pages, page);
	expect_ok(mprotect(pages + page, page, PROT_NONE));
	peer_barrier();
	if (is_requester()) {
		/* An empty read takes the ring, so those behind it do too. They pile up there. */
		peer_stop(RESPONDER);
		post(endpoint, IBV_WR_RDMA_READ, .remote = remote, .unsignalled = true);
		for (size_t i = 0; i < WRITES; i++)
			works[i] = *WORK(
				IBV_WR_RDMA_WRITE, .id = i, .local = slice(data, 64 * i, i + 1),
				.remote = remote_at(remote, (int64_t)(i == HOLE ? page : 64 * i)));
		post_chain(endpoint, works, WRITES);
		peer_continue(RESPONDER);
		for (size_t i = 0; i < WRITES; i++)
			expect_send_status(endpoint, i,
					   i < HOLE    ? IBV_WC_SUCCESS
					   : i == HOLE ? IBV_WC_REM_ACCESS_ERR
						       : IBV_WC_WR_FLUSH_ERR);
	}
	peer_barrier();
	for (size_t i = 0; !is_requester() && i < WRITES; i++) {
		size_t size = i < HOLE ? i + 1 : 0;

		expect_pattern(pages + 64 * i, size, PATTERN(1) + 64 * i);
		expect_blank(pages + 64 * i + size, 64 - size);
	}
	expect_ok(ibv_dereg_mr(mr));
}

#define RUN 24
#define MISFIT 17

/* A send's length, and whether it has immediate data: stretches of like ones, and changes. */
static struct work send_of_run(const struct buffer *data, size_t i)
{
	return *WORK(i / 3 == 2 ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND, .id = i,
		     .local = slice(data, 64 * i, i / 4 == 3 ? 40 + i : i + 1),
		     .immediate = (uint32_t)i);
}

/* On an SRQ nothing has checked the receives before. All have one key, and one overhangs it. */
PEER_TEST(a_run_of_sends_stops_at_a_receive_outside_its_region, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.srq = new_srq(device()->pd, 64, 1)));
	struct buffer *data = new_pattern_buffer(64 * RUN, PATTERN(1));
	struct buffer *inbox = new_buffer(64 * RUN);

	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	for (size_t i = 0; i < RUN; i++) {
		struct ibv_sge sge = slice(inbox, 64 * i, 64);

		sge.length += i == MISFIT ? 64 * RUN : 0;
		post_receive(endpoint, i, sge);
	}
	peer_barrier();
	if (is_requester()) {
		struct work works[RUN];

		for (size_t i = 0; i < RUN; i++)
			works[i] = send_of_run(data, i);
		peer_stop(RESPONDER);
		post_chain(endpoint, works, RUN);
		peer_continue(RESPONDER);
		for (size_t i = 0; i <= MISFIT; i++)
			expect_send_status(endpoint, i,
					   i < MISFIT ? IBV_WC_SUCCESS : IBV_WC_REM_OP_ERR);
	}
	peer_barrier();
	if (is_requester())
		return;
	for (size_t i = 0; i < MISFIT; i++) {
		const struct work sent = send_of_run(data, i);
		struct ibv_wc wc = expect_received(endpoint, i, sent.local.length);

		assert_int_equal(wc.wc_flags, has_immediate(sent.opcode) ? IBV_WC_WITH_IMM : 0);
		assert_int_equal(be32toh(wc.imm_data), has_immediate(sent.opcode) ? i : 0);
		expect_pattern(inbox->bytes + 64 * i, wc.byte_len, PATTERN(1) + 64 * i);
		expect_blank(inbox->bytes + 64 * i + wc.byte_len, 64 - wc.byte_len);
	}
	expect_receive_status(endpoint, MISFIT, IBV_WC_LOC_PROT_ERR);
	expect_blank(inbox->bytes + 64 * MISFIT, 64 * (RUN - MISFIT));
}

/* Long enough for the ring to become a huge page under it. */
PEER_TEST(a_long_stream_stays_whole, 2)
{
	enum {
		DEPTH = 8,
		SIZE = 96 * KIB + 24,
		ROUNDS = 40
	};
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *data = new_pattern_buffer(DEPTH * SIZE + ROUNDS, PATTERN(1));
	struct buffer *copy = new_buffer(DEPTH * SIZE);
	struct remote remote = swap_buffers(copy);

	for (size_t round = 0; is_requester() && round < ROUNDS; round++) {
		for (size_t at = 0; at < copy->size; at += SIZE)
			post(endpoint, IBV_WR_RDMA_WRITE, .local = slice(data, at + round, SIZE),
			     .remote = remote_at(remote, (int64_t)at), .unsignalled = true);
		perform(endpoint, IBV_WR_RDMA_READ, .local = whole(copy), .remote = remote);
		expect_same(copy->bytes, data->bytes + round, copy->size);
	}
	peer_barrier();
	expect_pattern(copy->bytes, copy->size, PATTERN(1) + ROUNDS - 1);
}

PEER_TEST(a_flushed_send_does_not_arrive_with_its_buffers_next_contents, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *buffer =
		is_requester() ? new_pattern_buffer(LARGE, PATTERN(1)) : new_buffer(LARGE);

	trade_messages(endpoint, peer_rank() ^ 1, LARGE);
	if (!is_requester())
		post_receive(endpoint, 1, whole(buffer));
	peer_barrier();
	if (is_requester()) {
		peer_stop(RESPONDER);
		post(endpoint, IBV_WR_SEND, .id = 1, .local = whole(buffer));
		move_to(endpoint, IBV_QPS_ERR);
		expect_send_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
		fill_pattern(buffer->bytes, LARGE, PATTERN(2));
		peer_continue(RESPONDER);
	}
	peer_barrier();
	if (!is_requester()) {
		move_to(endpoint, IBV_QPS_ERR);
		expect_pattern_or_blank(buffer->bytes, LARGE, PATTERN(1));
	}
}

static void add_sleeps(pid_t thread, void *sum)
{
	*(uint64_t *)sum += thread_status(thread, "voluntary_ctxt_switches:", 10);
}

static uint64_t helper_sleeps(void)
{
	uint64_t sum = 0;

	each_other_thread(add_sleeps, &sum);
	return sum;
}

static bool is_asleep(pid_t thread)
{
	char path[64], state;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", thread);
	file = fopen(path, "r");
	assert_non_null(file);
	assert_int_equal(fscanf(file, "%*d %*s %c", &state), 1);
	fclose(file);
	return state == 'S';
}

PEER_TEST(a_sleeping_thread_is_woken_without_the_helper, 2)
{
	enum {
		ROUNDS = 40
	};
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(RC(.channel = channel));
	struct buffer *buffer = new_buffer(SMALL);
	uint64_t before;

	require_plain_build();
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	peer_sleep_ms(20);
	before = helper_sleeps();
	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct ibv_cq *cq;
		void *unused;

		if (is_requester()) {
			peer_wait(RESPONDER);
			peer_await(is_asleep(peer_pid(RESPONDER)));
			perform(endpoint, IBV_WR_SEND, .local = whole(buffer));
			continue;
		}
		post_receive(endpoint, round, whole(buffer));
		arm(endpoint->recv_cq);
		peer_wake(REQUESTER);
		expect_ok(ibv_get_cq_event(channel, &cq, &unused));
		ibv_ack_cq_events(cq, 1);
		expect_received(endpoint, round, SMALL);
	}
	if (!is_requester())
		assert_in_range(helper_sleeps() - before, 0, ROUNDS / 2);
}

struct waiter {
	struct ibv_comp_channel *channel;
	pthread_t thread;
	_Atomic pid_t id;
	_Atomic bool has_event;
};

static void *await_event(void *argument)
{
	struct waiter *waiter = argument;
	struct ibv_cq *cq;
	void *unused;

	waiter->id = gettid();
	if (!ibv_get_cq_event(waiter->channel, &cq, &unused)) {
		ibv_ack_cq_events(cq, 1);
		waiter->has_event = true;
	}
	return NULL;
}

static void start_waiter(struct waiter *waiter)
{
	expect_ok(pthread_create(&waiter->thread, NULL, await_event, waiter));
	peer_await(waiter->id && is_asleep(waiter->id));
	/* The helper has then gone to sleep too. */
	peer_sleep_ms(20);
	peer_await(is_asleep(waiter->id));
}

/* As at the end of many a program. On an adapter, the thread then waits until it is cancelled. */
static void strand(struct waiter *waiter)
{
	waiter->channel = ibv_create_comp_channel(device()->context);
	assert_non_null(waiter->channel);
	start_waiter(waiter);
	expect_ok(ibv_destroy_comp_channel(waiter->channel));
}

static void expect_still_waiting(struct waiter *waiter)
{
	void *result;

	expect_ok(pthread_cancel(waiter->thread));
	expect_ok(pthread_join(waiter->thread, &result));
	assert_ptr_equal(result, PTHREAD_CANCELED);
}

PEER_TEST(a_sleeper_without_a_channel_loses_no_request, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *word = new_buffer(sizeof(uint64_t));
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(word->mr));
	struct waiter stranded = { 0 };

	require_plain_build();
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	if (!is_requester())
		strand(&stranded);
	peer_barrier();
	if (is_requester())
		perform(endpoint, IBV_WR_ATOMIC_FETCH_AND_ADD, .local = whole(word),
			.remote = remote);
	peer_barrier();
	if (!is_requester())
		expect_still_waiting(&stranded);
}

PEER_TEST(a_sleeper_without_a_channel_takes_no_wake_up_from_the_next, 1)
{
	struct waiter stranded = { 0 }, next = { .channel = new_channel() };
	struct endpoint *endpoint = new_endpoint(RC(.channel = next.channel));

	require_plain_build();
	connect_to_itself(endpoint);
	post_receive(endpoint, 1, whole(new_buffer(SMALL)));
	arm(endpoint->recv_cq);
	strand(&stranded);
	start_waiter(&next);
	move_to(endpoint, IBV_QPS_ERR);
	peer_await(next.has_event);
	expect_ok(pthread_join(next.thread, NULL));
	expect_still_waiting(&stranded);
}
