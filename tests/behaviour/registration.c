/* What may be registered, and that registering leaves memory as it was. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/hosts.h"
#include "support/traffic.h"

#define SPAN LARGE

static uint8_t static_bytes[SPAN];

PEER_TEST(remote_changes_need_local_write, 1)
{
	uint8_t *page = new_pages(page_size());

	expect_not_created(ibv_reg_mr(device()->pd, page, 8, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	expect_not_created(ibv_reg_mr(device()->pd, page, 8, IBV_ACCESS_REMOTE_ATOMIC), EINVAL);
	expect_not_created(ibv_reg_mr(device()->pd, page, 8, 1 << 15), EINVAL);
	/* An optional flag is a hint, which a device may ignore but not refuse. */
	new_mr(device()->pd, page, 8, FULL_ACCESS | IBV_ACCESS_RELAXED_ORDERING);
}

PEER_TEST(the_region_describes_itself, 1)
{
	uint8_t *page = new_pages(page_size());
	struct ibv_mr *mr = new_mr(device()->pd, page + 3, 100, FULL_ACCESS);

	assert_ptr_equal(mr->addr, page + 3);
	assert_int_equal(mr->length, 100);
	assert_ptr_equal(mr->pd, device()->pd);
	assert_ptr_equal(mr->context, device()->context);
}

PEER_TEST(a_range_with_a_hole_faults, 1)
{
	struct ibv_pd *pd = device()->pd;
	size_t page = page_size();
	uint8_t *pages = new_pages(3 * page);

	new_mr(pd, pages, 3 * page, FULL_ACCESS);
	assert_return_code(munmap(pages + page, page), errno);
	expect_not_created(ibv_reg_mr(pd, pages + page, page, 0), EFAULT);
	expect_not_created(ibv_reg_mr(pd, pages, page + 1, FULL_ACCESS), EFAULT);
	expect_not_created(ibv_reg_mr(pd, pages + 2 * page - 1, 2, FULL_ACCESS), EFAULT);
	expect_not_created(ibv_reg_mr(pd, pages, 3 * page, 0), EFAULT);
	expect_not_created(ibv_reg_mr(pd, NULL, page, 0), EFAULT);
	new_mr(pd, pages, page, FULL_ACCESS);
	new_mr(pd, pages + 2 * page, page, FULL_ACCESS);
	assert_null(ibv_reg_mr(pd, pages, SIZE_MAX, 0));
	assert_null(ibv_reg_mr(pd, pages + 16, SIZE_MAX - 8, 0));
}

PEER_TEST(a_wrongly_protected_range_faults, 1)
{
	struct ibv_pd *pd = device()->pd;
	size_t page = page_size();
	uint8_t *pages = new_pages(3 * page);

	assert_return_code(mprotect(pages + page, page, PROT_READ), errno);
	assert_return_code(mprotect(pages + 2 * page, page, PROT_NONE), errno);
	expect_not_created(ibv_reg_mr(pd, pages, page + 1, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	expect_not_created(ibv_reg_mr(pd, pages, 2 * page + 1, 0), EFAULT);
	new_mr(pd, pages, 2 * page, IBV_ACCESS_REMOTE_READ);
}

/* Both peers: the memory keeps its contents, and serves at both ends of every kind of copy. */
static void use_memory(uint8_t *bytes)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *other = new_buffer(SPAN);
	struct ibv_mr *mr;
	struct remote remote;

	fill_pattern(bytes, SPAN, PATTERN(1));
	mr = new_mr(device()->pd, bytes, SPAN, FULL_ACCESS);
	expect_pattern(bytes, SPAN, PATTERN(1));
	remote = trade_remote(peer_rank() ^ 1, remote_of(mr));
	perform(endpoint, IBV_WR_RDMA_READ, .local = whole(other), .remote = remote);
	expect_pattern(other->bytes, SPAN, PATTERN(1));
	peer_barrier();

	fill_pattern(other->bytes, SPAN, PATTERN(2));
	perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(other), .remote = remote);
	peer_barrier();
	expect_pattern(bytes, SPAN, PATTERN(2));

	fill_pattern(bytes, SPAN, PATTERN(3));
	post_receive(endpoint, 1, whole(other));
	peer_barrier();
	perform(endpoint, IBV_WR_SEND, .local = mr_slice(mr, 0, SPAN));
	expect_received(endpoint, 1, SPAN);
	expect_pattern(other->bytes, SPAN, PATTERN(3));

	fill_blank(bytes, SPAN);
	post_receive(endpoint, 2, mr_slice(mr, 0, SPAN));
	peer_barrier();
	perform(endpoint, IBV_WR_SEND, .local = whole(other));
	expect_received(endpoint, 2, SPAN);
	destroy(mr);
	expect_pattern(bytes, SPAN, PATTERN(3));
}

PEER_TEST(heap, 2)
{
	use_memory((uint8_t *)new_memory(SPAN + 1) + 1);
}

PEER_TEST(stack, 2)
{
	uint8_t bytes[SPAN];

	use_memory(bytes);
}

PEER_TEST(static_data, 2)
{
	use_memory(static_bytes);
}

PEER_TEST(shared_anonymous_memory, 2)
{
	use_memory(new_mapping(SPAN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1));
}

PEER_TEST(several_mappings_in_a_row, 2)
{
	uint8_t *bytes = new_pages(SPAN), *middle = bytes + page_size();

	assert_ptr_equal(mmap(middle, page_size(), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 middle);
	use_memory(bytes);
}

static void use_file(int fd, int sharing)
{
	uint8_t *view;

	assert_return_code(ftruncate(fd, SPAN), errno);
	view = new_mapping(SPAN, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	fill_blank(view, SPAN);
	use_memory(new_mapping(SPAN, PROT_READ | PROT_WRITE, sharing, fd));
	if (sharing == MAP_SHARED)
		expect_pattern(view, SPAN, PATTERN(3));
	else
		expect_blank(view, SPAN);
}

static void memfd(int sharing)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	use_file(fd, sharing);
	close(fd);
}
PEER_CASE(memfd, shared, 2, MAP_SHARED);
PEER_CASE(memfd, private, 2, MAP_PRIVATE);

static void file(int sharing)
{
	FILE *stream = expect_created(tmpfile());

	if (sharing == MAP_SHARED)
		require_software_device("a file on disk may be registered for writing");
	use_file(fileno(stream), sharing);
	fclose(stream);
}
PEER_CASE(file, shared, 2, MAP_SHARED);
PEER_CASE(file, private, 2, MAP_PRIVATE);

static void read_only_memory_is_a_source(enum ibv_wr_opcode opcode)
{
	struct transfer *transfer = new_transfer(RC(), opcode, SPAN);
	struct ibv_mr *mr = transfer->buffer->mr;

	if (!transfer->is_destination) {
		uint8_t *bytes = new_pages(SPAN);

		fill_pattern(bytes, SPAN, PATTERN(1));
		assert_return_code(mprotect(bytes, SPAN, PROT_READ), errno);
		mr = new_mr(device()->pd, bytes, SPAN, IBV_ACCESS_REMOTE_READ);
	}
	transfer->work.local = mr_slice(mr, 0, SPAN);
	transfer->work.remote = trade_remote(peer_rank() ^ 1, remote_of(mr));
	transfer_rehearse(transfer);
}
PEER_CASE(read_only_memory_is_a_source, send, 2, IBV_WR_SEND);
PEER_CASE(read_only_memory_is_a_source, read, 2, IBV_WR_RDMA_READ);

PEER_TEST(overlapping_regions_are_independent, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, SPAN);
	struct buffer *buffer = transfer->buffer;

	destroy(new_mr(device()->pd, buffer->bytes, SPAN, 0));
	destroy(new_mr(device()->pd, buffer->bytes + 100, 5000, FULL_ACCESS));
	transfer_rehearse(transfer);
}

/* Both ends name their memory by an address of their choice, locally as well as remotely. */
static void use_iova(enum ibv_wr_opcode opcode, size_t size, uint64_t iova)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);
	struct ibv_mr *mr = new_mr_at(transfer->buffer->bytes, size, iova, FULL_ACCESS);

	transfer->work.local = (struct ibv_sge){ iova, size, mr->lkey };
	transfer->work.remote = trade_remote(peer_rank() ^ 1, (struct remote){ iova, mr->rkey });
	transfer_rehearse(transfer);
	if (is_send(opcode))
		return;
	transfer->work.remote.address = peer_swap_value((uintptr_t)transfer->buffer->bytes);
	transfer_start(transfer);
	transfer_expect_failure(transfer, IBV_WC_REM_ACCESS_ERR);
}

static void iova(enum ibv_wr_opcode opcode, size_t size)
{
	if (is_send(opcode) && size == SMALL)
		skip_if_differs(SMALL_RECEIVES_IGNORE_THE_IOVA);
	use_iova(opcode, size, 0);
	use_iova(opcode, size, 0xabcd00000000);
}
FOR_ALL_OPERATIONS(iova, 2);

PEER_TEST(zero_based_regions_take_offsets, 2)
{
	struct endpoint *endpoint = connect_pair(RC());
	struct buffer *out = new_pattern_buffer(SMALL, 0), *in = new_buffer(MEDIUM);
	struct ibv_mr *mr;

	require_software_device("ordinary memory may be registered zero-based");
	mr = new_mr(device()->pd, in->bytes, MEDIUM, FULL_ACCESS | IBV_ACCESS_ZERO_BASED);
	perform(endpoint, IBV_WR_RDMA_WRITE, .local = whole(out),
		.remote = trade_remote(peer_rank() ^ 1, (struct remote){ 100, mr->rkey }));
	peer_barrier();
	expect_blank(in->bytes, 100);
	expect_pattern(in->bytes + 100, SMALL, 0);
}

static int compare_numbers(const void *one, const void *other)
{
	uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;

	return (a > b) - (a < b);
}

static void expect_distinct(uint32_t *numbers, size_t count)
{
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	for (size_t i = 1; i < count; i++)
		assert_int_not_equal(numbers[i], numbers[i - 1]);
}

PEER_TEST(keys_are_not_reused_soon, 1)
{
	enum {
		COUNT = 5000
	};
	uint8_t *page = new_pages(page_size());
	uint32_t keys[COUNT];

	require_software_device("keys are not reused soon");
	for (size_t i = 0; i < COUNT; i++) {
		struct ibv_mr *mr = new_mr(device()->pd, page, 8, FULL_ACCESS);

		keys[i] = mr->rkey;
		destroy(mr);
	}
	expect_distinct(keys, COUNT);
}

PEER_TEST(qp_numbers_are_unique_and_not_reused_soon, 3)
{
	enum {
		EACH = 1500
	};
	struct ibv_cq *cq = new_cq(4, NULL);
	uint32_t numbers[3][EACH];
	size_t first;

	require_software_device("QP numbers are not reused soon");
	peer_barrier();
	for (size_t i = 0; i < EACH; i++) {
		struct endpoint *endpoint =
			new_endpoint(RC(.depth = 1, .send_cq = cq, .recv_cq = cq));

		numbers[0][i] = endpoint->qp->qp_num;
		destroy(endpoint->qp);
	}
	if (peer_rank() != 0) {
		peer_send(0, numbers[0], sizeof(numbers[0]));
		return;
	}
	peer_receive(1, numbers[1], sizeof(numbers[1]));
	peer_receive(2, numbers[2], sizeof(numbers[2]));
	/* Each host has numbers of its own. */
	first = !on_one_host(0, 1);
	expect_distinct(numbers[0], EACH);
	expect_distinct((uint32_t *)numbers + first * EACH, (3 - first) * EACH);
}
