/* Memory from ibv_alloc_buf(), which peers map. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"

#define SIZE (2 * MIB + 4096)

struct shared {
	struct ibv_buf *buf;
	uint8_t *bytes;
	struct ibv_mr *mr;
};

static struct shared new_shared(size_t size)
{
	struct shared shared;

	/* Some tests count pages. */
	expect_ok(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	shared.bytes = ibv_alloc_buf(device()->pd, size, &shared.buf);
	assert_non_null(shared.bytes);
	shared.mr = ibv_reg_mr(device()->pd, shared.bytes, size, FULL_ACCESS);
	assert_non_null(shared.mr);
	return shared;
}

static void destroy_shared(const struct shared *shared)
{
	expect_ok(ibv_dereg_mr(shared->mr));
	ibv_free_buf(shared->buf);
}

/* With VERBENA_COPY=ring, only a mapping could do this. */
PEER_TEST(a_stopped_owner_is_written_and_read, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct shared first = new_shared(1), shared = new_shared(SIZE);
	struct buffer *data = new_pattern_buffer(SIZE, PATTERN(1)), *copy = new_buffer(SIZE);
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(shared.mr));

	fill_blank(shared.bytes, SIZE);
	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	peer_barrier();
	if (is_requester()) {
		/* It must have said that it has taken the send. */
		perform(endpoint, IBV_WR_RDMA_READ, .remote = remote);
		peer_stop(RESPONDER);
		for (size_t at = 1, size = 1; size < SIZE - at; at += size, size = 3 * size + 1) {
			perform(endpoint, IBV_WR_RDMA_WRITE, .local = slice(data, at, size),
				.remote = remote_at(remote, (int64_t)at));
			perform(endpoint, IBV_WR_RDMA_READ, .local = slice(copy, at, size + 1),
				.remote = remote_at(remote, (int64_t)at));
			expect_pattern(copy->bytes + at, size, PATTERN(1) + at);
			expect_blank(copy->bytes + at + size, 1);
		}
		peer_continue(RESPONDER);
	}
	peer_barrier();
	if (!is_requester()) {
		expect_blank(shared.bytes, 1);
		expect_pattern(shared.bytes + 1, MIB, PATTERN(1) + 1);
	}
	destroy_shared(&shared);
	destroy_shared(&first);
}

PEER_TEST(a_buffer_that_is_freed_too_early_is_not_reached_in_its_successor, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct shared shared = new_shared(4096), next = { 0 };
	struct buffer *data = new_pattern_buffer(8, PATTERN(1));
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(shared.mr));
	uint8_t *old = shared.bytes;

	perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(data), .remote = remote);
	perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(data), .remote = remote);
	peer_barrier();
	ibv_free_buf(shared.buf);
	assert_ptr_equal(mmap(old, 4096, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
			 old);
	next = new_shared(4096);
	peer_barrier();
	if (is_requester()) {
		post(endpoint, IBV_WR_RDMA_WRITE, .id = 1, .local = whole(data), .remote = remote);
		expect_send_status(endpoint, 1, IBV_WC_REM_ACCESS_ERR);
	}
	peer_barrier();
	assert_int_equal(load_word(next.bytes), 0);
	expect_ok(ibv_dereg_mr(shared.mr));
	destroy_shared(&next);
}

static uint8_t *trap;

/* Holds the requester in mid-copy. */
static void wait_at_trap(int signal)
{
	(void)signal;
	peer_wake(RESPONDER);
	peer_wait(RESPONDER);
	mprotect(trap, page_size(), PROT_READ);
}

static _Atomic pid_t deregistrar;
static _Atomic bool freed;

static void *deregister(void *shared)
{
	deregistrar = gettid();
	expect_ok(ibv_dereg_mr(((struct shared *)shared)->mr));
	return NULL;
}

static void *reregister(void *shared)
{
	deregistrar = gettid();
	expect_ok(ibv_rereg_mr(((struct shared *)shared)->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL,
			       NULL, 0, IBV_ACCESS_LOCAL_WRITE));
	return NULL;
}

static void *free_buffer(void *shared)
{
	ibv_free_buf(((struct shared *)shared)->buf);
	freed = true;
	return NULL;
}

static bool has_paused(pid_t thread)
{
	return thread && thread_status(thread, "voluntary_ctxt_switches:", 10) > 8;
}

static void a_buffer_is_not_reused_during(void *(*revoke)(void *))
{
	struct endpoint *endpoint = connect_pair(RC());
	struct shared shared = new_shared(4 * page_size());
	struct buffer *data = new_pattern_buffer(4 * page_size(), PATTERN(1));
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(shared.mr));
	pthread_t threads[2];

	require_plain_build();
	if (is_requester()) {
		perform(endpoint, IBV_WR_RDMA_READ, .remote = remote);
		trap = data->bytes + page_size();
		expect_ok(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = wait_at_trap },
				    NULL));
		expect_ok(mprotect(trap, page_size(), PROT_NONE));
		perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(data), .remote = remote);
		peer_barrier();
		destroy_shared(&shared);
		return;
	}
	peer_wait(REQUESTER);
	expect_ok(pthread_create(&threads[0], NULL, revoke, &shared));
	peer_await(has_paused(deregistrar));
	expect_ok(pthread_create(&threads[1], NULL, free_buffer, &shared));
	peer_sleep_ms(QUIET_MS);
	assert_false(freed);
	peer_wake(REQUESTER);
	expect_ok(pthread_join(threads[0], NULL) ?: pthread_join(threads[1], NULL));
	if (revoke == reregister)
		expect_ok(ibv_dereg_mr(shared.mr));
	shared = new_shared(4 * page_size());
	peer_barrier();
	assert_int_equal(load_word(shared.bytes + 2 * page_size()), 0);
	destroy_shared(&shared);
}
PEER_CASE(a_buffer_is_not_reused_during, its_deregistration, 2, deregister);
PEER_CASE(a_buffer_is_not_reused_during, its_reregistration, 2, reregister);

static void look_as_child(void *argument)
{
	const struct shared *shared = argument;
	struct endpoint *endpoint = new_endpoint(RC());
	struct buffer *data = new_pattern_buffer(SMALL, PATTERN(3));

	peer_await(load_byte(shared + 1) == 1);
	expect_pattern(shared->bytes + MIB, 4096, PATTERN(1));
	assert_int_equal(load_word(shared->bytes), 0);
	connect_to_itself(endpoint);
	for (int i = 0; i < 3; i++)
		perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(data),
			.remote = remote_at(remote_of(shared->mr), 8));
	expect_pattern(shared->bytes + 8, SMALL, PATTERN(3));
	destroy_shared(shared);
}

PEER_TEST(a_child_has_a_private_copy, 1)
{
	struct shared *shared = (struct shared *)new_mapping(4096, PROT_READ | PROT_WRITE,
							     MAP_SHARED | MAP_ANONYMOUS, -1);
	pid_t child;

	connect_to_itself(new_endpoint(RC()));
	*shared = new_shared(SIZE);
	fill_pattern(shared->bytes + MIB, 4096, PATTERN(1));
	child = peer_fork(look_as_child, shared);
	fill_pattern(shared->bytes, 8, PATTERN(2));
	fill_pattern(shared->bytes + MIB, 4096, PATTERN(2));
	store_word(shared + 1, 0x0101010101010101);
	peer_join(child);
	assert_int_equal(load_word(shared->bytes + 8), 0);
	expect_pattern(shared->bytes + MIB, 4096, PATTERN(2));
	destroy_shared(shared);
}

PEER_TEST(a_file_size_limit_leaves_ordinary_memory, 2)
{
	const struct rlimit limit = { 1 << 30, 1 << 30 };
	struct endpoint *endpoint;
	struct shared shared;
	struct buffer *data;

	if (!is_requester())
		expect_ok(setrlimit(RLIMIT_FSIZE, &limit));
	endpoint = connect_pair(RC());
	shared = new_shared(LARGE);
	data = new_pattern_buffer(LARGE, PATTERN(1));
	perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(data),
		.remote = trade_remote(peer_rank() ^ 1, remote_of(shared.mr)));
	peer_barrier();
	expect_pattern(shared.bytes, LARGE, PATTERN(1));
	destroy_shared(&shared);
}

static size_t heap_bytes;

/* The heap is the one file that is far larger than any memory. */
static void weigh_heap(int fd)
{
	struct stat status;

	expect_ok(fstat(fd, &status));
	if (status.st_size >= 1 << 30)
		heap_bytes = (size_t)status.st_blocks * 512;
}

static size_t committed_in_heap(void)
{
	heap_bytes = SIZE_MAX;
	each_descriptor(SHARED_MEMORY, weigh_heap);
	assert_int_not_equal(heap_bytes, SIZE_MAX);
	return heap_bytes;
}

static void freed_pages_are_given_back(bool locked)
{
	struct shared kept = new_shared(1);
	size_t before = committed_in_heap();

	for (int round = 0; round < 3; round++) {
		struct shared shared = new_shared(SIZE);

		for (size_t at = 0; at < SIZE; at += 4096)
			assert_int_equal(load_word(shared.bytes + at), 0);
		fill_blank(shared.bytes, SIZE);
		assert_true(committed_in_heap() >= SIZE);
		if (locked)
			expect_ok(mlock(shared.bytes, 4096));
		destroy_shared(&shared);
		assert_int_equal(committed_in_heap(), before);
	}
	destroy_shared(&kept);
}
PEER_CASE(freed_pages_are_given_back, plain, 1, false);
PEER_CASE(freed_pages_are_given_back, after_mlock, 1, true);

/* As mlockall() would, which the limit on locked memory forbids. A view starts as one page. */
static void lock_view(const struct mapped *mapping, void *count)
{
	if (mapping->size != page_size())
		return;
	expect_ok(mlock(mapping->start, mapping->size));
	++*(int *)count;
}

PEER_TEST(a_peer_that_locks_its_memory_commits_none_of_ours, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct shared shared = new_shared(SIZE);
	struct buffer *data = new_pattern_buffer(8, PATTERN(1));
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(shared.mr));

	trade_messages(endpoint, peer_rank() ^ 1, SMALL);
	if (is_requester()) {
		int views = 0;

		each_mapping(SHARED_MEMORY, lock_view, &views);
		assert_int_equal(views, 1);
		for (int i = 0; i < 3; i++)
			perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(data),
				.remote = remote_at(remote, MIB));
	}
	peer_barrier();
	if (!is_requester())
		assert_in_range(committed_in_heap(), 1, MIB / 2);
	destroy_shared(&shared);
}

static void write_to_each_other(struct endpoint *endpoint, struct ibv_mr *mr, uint64_t pattern)
{
	struct buffer *data = new_pattern_buffer(SMALL, pattern);
	struct remote remote = trade_remote(peer_rank() ^ 1, remote_of(mr));

	for (int i = 0; i < 3; i++)
		perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(data), .remote = remote);
	peer_barrier();
	expect_pattern(mr->addr, SMALL, pattern);
}

PEER_TEST(a_region_moves_to_ordinary_memory_and_back, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct shared shared = new_shared(4096);

	write_to_each_other(endpoint, shared.mr, PATTERN(1));
	expect_ok(ibv_rereg_mr(shared.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, new_pages(4096),
			       4096, 0));
	write_to_each_other(endpoint, shared.mr, PATTERN(2));
	expect_pattern(shared.bytes, SMALL, PATTERN(1));
	expect_ok(ibv_rereg_mr(shared.mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, shared.bytes, 4096,
			       0));
	write_to_each_other(endpoint, shared.mr, PATTERN(3));
	destroy_shared(&shared);
}

static void close_descriptor(int fd)
{
	expect_ok(close(fd));
}

PEER_TEST(a_buffer_outlives_its_context_and_its_descriptor, 2)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = ibv_open_device(list[0]);
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct shared shared;
	int fillers[64];

	/* So that nothing takes the heap's number afterwards. */
	for (size_t i = 0; i < 64; i++)
		fillers[i] = dup(STDERR_FILENO);
	shared.bytes = ibv_alloc_buf(pd, 4096, &shared.buf);
	assert_non_null(shared.bytes);
	expect_ok(ibv_dealloc_pd(pd));
	expect_ok(ibv_close_device(context));
	ibv_free_device_list(list);
	for (size_t i = 0; i < 64; i++)
		close_descriptor(fillers[i]);
	assert_int_equal(each_descriptor(SHARED_MEMORY, close_descriptor), 1);

	shared.mr = ibv_reg_mr(device()->pd, shared.bytes, 4096, FULL_ACCESS);
	assert_non_null(shared.mr);
	write_to_each_other(connect_pair(RC()), shared.mr, PATTERN(1));
	destroy_shared(&shared);
}
