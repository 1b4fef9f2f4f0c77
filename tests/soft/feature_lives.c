/*
 * Windows, batches and the rarer regions at their limits, across fork, and when a context closes.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "process.h"
#include "tests/behaviour/support/paging.h"
#include "tests/behaviour/support/window.h"

#define DM_BYTES (256 * KIB)
#define DM_ACCESS (FULL_ACCESS | IBV_ACCESS_ZERO_BASED)

static struct ibv_dm *alloc_dm(struct ibv_context *context, size_t length)
{
	return ibv_alloc_dm(context, &(struct ibv_alloc_dm_attr){ .length = length });
}

/* The bits are the kernel's, which verbs.h does not name. */
PEER_TEST(flush_and_atomic_write_are_advertised, 1)
{
	struct ibv_device_attr_ex attr;

	expect_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	assert_int_equal(attr.device_cap_flags_ex >> 38 & 7, 7);
}

PEER_TEST(every_window_can_be_had_and_no_more, 2)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(RC()));
	struct ibv_pd *pd = device()->pd;

	/* The scene has a window and a region, which share the limit. */
	for (int i = 2; i < device()->attr.max_mw && !is_requester(); i++)
		scene.window = new_window(pd, IBV_MW_TYPE_2);
	scene.key = scene.window->rkey;
	if (!is_requester()) {
		expect_not_created(ibv_alloc_mw(pd, IBV_MW_TYPE_1), ENOMEM);
		expect_not_created(ibv_alloc_null_mr(pd), ENOMEM);
	}
	expect_write(&scene, open_windows(&scene), IBV_WC_SUCCESS);
	destroy(scene.window);
	new_window(pd, IBV_MW_TYPE_1);
}

/* The program chose the low byte, so no later key may agree with the rest. */
PEER_TEST(a_windows_keys_stay_invalid, 1)
{
	struct ibv_mw *window = new_window(device()->pd, IBV_MW_TYPE_2);
	uint32_t stem = window->rkey >> 8;
	uint8_t *page = new_pages(page_size());

	destroy(window);
	for (int i = 0; i < 50000; i++) {
		struct ibv_mr *mr = new_paged_mr(device()->pd, page, 1, 0);

		assert_int_not_equal(mr->rkey >> 8, stem);
		destroy(mr);
	}
}

/* Nor may a window, under any low byte, bring a region's key back. */
PEER_TEST(a_regions_key_is_no_later_windows, 1)
{
	uint8_t *page = new_pages(page_size());
	struct ibv_mr *mr = new_paged_mr(device()->pd, page, 1, 0);
	uint32_t stem = mr->rkey >> 8;

	destroy(mr);
	for (int i = 0; i < 10000; i++) {
		struct ibv_mw *window = new_window(device()->pd, IBV_MW_TYPE_2);

		assert_int_not_equal(window->rkey >> 8, stem);
		destroy(window);
	}
}

/* A send to a peer that has left takes the time-out to fail, but these need no peer. */
PEER_TEST(a_window_is_closed_at_once_after_the_peer_has_left, 2)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(RC()));
	size_t descriptors;
	struct ibv_wc wc;

	expect_write(&scene, open_windows(&scene), IBV_WC_SUCCESS);
	descriptors = count_entries("/proc/self/fd");
	peer_barrier();
	if (is_requester())
		peer_exit();
	peer_await(count_entries("/proc/self/fd") < descriptors);
	post(scene.endpoint, IBV_WR_LOCAL_INV, .key = scene.key);
	assert_true(poll_one(scene.endpoint->send_cq, &wc));
	expect_status(&wc, IBV_WC_SUCCESS);
}

PEER_TEST(the_null_region_carries_the_longest_message, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct ibv_mr *null = expect_created(ibv_alloc_null_mr(device()->pd));
	struct ibv_sge list[] = { { 0, 1U << 31, null->lkey } };
	size_t before = committed_bytes();

	if (is_requester()) {
		perform(endpoint, IBV_WR_SEND, .local = *list);
		list->length++;
		post(endpoint, IBV_WR_SEND, .local = *list);
		expect_send_status(endpoint, 0, IBV_WC_LOC_LEN_ERR);
	} else {
		post_receive(endpoint, 1, *list);
		expect_received(endpoint, 1, 1U << 31);
	}
	assert_true(committed_bytes() < before + 16 * MIB);
	expect_ok(ibv_dereg_mr(null));
}

PEER_TEST(closing_a_context_takes_everything_with_it, 2)
{
	struct ibv_context *context;
	struct remote remote;
	struct scene scene;

	device_open_another();
	context = device()->context;
	scene = new_scene(
		IBV_MW_TYPE_2,
		connect_pair(RC(.send_ops = usual_send_ops(IBV_QPT_RC) | WINDOW_OPS, IMPATIENT)));
	remote = open_windows(&scene);
	expect_write(&scene, remote, IBV_WC_SUCCESS);
	if (is_requester()) {
		expect_write(&scene, remote, IBV_WC_RETRY_EXC_ERR);
		return;
	}
	struct ibv_dm *dm = expect_created(alloc_dm(context, DM_BYTES));
	struct ibv_context *other = expect_created(device_open());

	expect_created(ibv_reg_dm_mr(device()->pd, dm, 0, 8, DM_ACCESS));
	expect_created(ibv_alloc_null_mr(device()->pd));
	new_implicit_mr(FULL_ACCESS);
	new_window(device()->pd, IBV_MW_TYPE_1);
	start_batch(scene.endpoint);
	build(scene.endpoint, WORK(IBV_WR_SEND));
	expect_not_created(alloc_dm(other, 1), ENOMEM);

	device_forget();
	expect_ok(ibv_close_device(context));
	expect_write(&scene, remote, IBV_WC_RETRY_EXC_ERR);
	expect_created(alloc_dm(other, DM_BYTES));
	expect_ok(ibv_close_device(other));
}

struct inheritance {
	struct scene scene;
	struct ibv_dm *dm;
};

static void use_inheritance(void *argument)
{
	struct inheritance *inherited = argument;
	struct scene *scene = &inherited->scene;
	uint64_t word = 0;

	expect_ok(ibv_memcpy_from_dm(&word, inherited->dm, 0, 8));
	assert_int_equal(word, 1);
	word = 2;
	expect_ok(ibv_memcpy_to_dm(inherited->dm, 0, &word, 8));
	expect_error(try_destroy(scene->buffer->mr), EBUSY);

	/* The window is still bound, for the child's own QPs and memory. */
	scene->endpoint = new_endpoint(RC());
	bring_up(scene->endpoint, IBV_QPS_RTS);
	fill_blank(scene->buffer->bytes, scene->buffer->size);
	perform(scene->endpoint, IBV_WR_RDMA_WRITE, .local = whole(new_pattern_buffer(LENGTH, 5)),
		.remote = { scene->range.addr, scene->key });
	expect_pattern(scene->buffer->bytes + MARGIN, LENGTH, 5);
	close_window(scene);
	destroy(scene->buffer->mr);
}

PEER_TEST(a_child_has_its_own_windows_and_device_memory, 2)
{
	struct inheritance mine = { new_scene(IBV_MW_TYPE_1, connect_pair(RC())),
				    expect_created(alloc_dm(device()->context, 8)) };
	struct remote remote = open_windows(&mine.scene);
	uint64_t word = 1;

	expect_ok(ibv_memcpy_to_dm(mine.dm, 0, &word, 8));
	peer_join(peer_fork(use_inheritance, &mine));
	expect_ok(ibv_memcpy_from_dm(&word, mine.dm, 0, 8));
	assert_int_equal(word, 1);
	expect_write(&mine.scene, remote, IBV_WC_SUCCESS);
	expect_ok(ibv_free_dm(mine.dm));
}

struct open_batch {
	struct endpoint *endpoint;
	atomic_bool started;
	atomic_bool may_end;
};

static void *hold_a_batch(void *argument)
{
	struct open_batch *batch = argument;

	start_batch(batch->endpoint);
	build(batch->endpoint, WORK(IBV_WR_RDMA_WRITE, .id = 1));
	batch->started = true;
	peer_await(batch->may_end);
	expect_ok(ibv_wr_complete(batch->endpoint->builder));
	return NULL;
}

static void post_in_the_child(void *endpoint)
{
	post(endpoint, IBV_WR_RDMA_WRITE, .id = 2);
	expect_send_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
	expect_quiet(endpoint);
}

PEER_TEST(a_child_does_not_wait_for_another_threads_batch, 2)
{
	struct open_batch batch = { .endpoint = connect_pair(BUILT(IBV_QPT_RC)) };
	pthread_t thread;

	expect_ok(pthread_create(&thread, NULL, hold_a_batch, &batch));
	peer_await(batch.started);
	peer_join(peer_fork(post_in_the_child, batch.endpoint));
	batch.may_end = true;
	expect_ok(pthread_join(thread, NULL));
	expect_done(batch.endpoint, 1);
}

PEER_TEST(a_batch_takes_places_that_are_freed_meanwhile, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC, .depth = 4));

	for (uint64_t id = 0; id < 4; id++)
		post(endpoint, IBV_WR_RDMA_WRITE, .id = id);
	start_batch(endpoint);
	for (uint64_t id = 0; id < 4; id++) {
		expect_done(endpoint, id);
		build(endpoint, WORK(IBV_WR_RDMA_WRITE, .id = id + 4));
	}
	expect_ok(ibv_wr_complete(endpoint->builder));
	for (uint64_t id = 4; id < 8; id++)
		expect_done(endpoint, id);
}

PEER_TEST(a_batch_may_span_a_reset, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC));
	struct buffer *out = new_pattern_buffer(MEDIUM, 0), *in = new_buffer(MEDIUM);

	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	start_batch(endpoint);
	build(endpoint, WORK(IBV_WR_SEND, .id = 1, .local = whole(out)));
	reconnect(endpoint);
	post_receive(endpoint, 2, whole(in));
	expect_ok(ibv_wr_complete(endpoint->builder));
	expect_done(endpoint, 1);
	expect_received(endpoint, 2, MEDIUM);
	expect_pattern(in->bytes, MEDIUM, 0);
}
