/* Memory from ibv_alloc_buf(), which peers map. */
#include <sys/mman.h>
#include <sys/resource.h>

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

PEER_TEST(freed_pages_are_given_back, 1)
{
	struct shared kept = new_shared(1);

	for (int round = 0; round < 3; round++) {
		struct shared shared = new_shared(SIZE);

		for (size_t at = 0; at < SIZE; at += 4096)
			assert_int_equal(load_word(shared.bytes + at), 0);
		fill_blank(shared.bytes, SIZE);
		destroy_shared(&shared);
	}
	destroy_shared(&kept);
}
