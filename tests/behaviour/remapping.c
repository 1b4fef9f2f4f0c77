/*
 * The software device pins nothing, so a key follows the address, and calls that change a mapping
 * mean what they always do. An adapter keeps the old pages instead, and skips these tests.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/traffic.h"

/* A transfer whose responder has memory of the test's choice, holding PATTERN(1). */
static struct transfer *transfer_with(enum ibv_wr_opcode opcode, size_t size, uint8_t *bytes)
{
	struct transfer *transfer;

	require_software_device("a key follows the address, not the pages");
	transfer = new_transfer(RC(), opcode, size);
	fill_pattern(bytes, size, PATTERN(1));
	transfer->work.remote = trade_remote(
		peer_rank() ^ 1, remote_of(new_mr(device()->pd, bytes, size, FULL_ACCESS)));
	transfer_start(transfer);
	transfer_await(transfer, size);
	peer_barrier();
	return transfer;
}

static void expect_access_error(struct transfer *transfer)
{
	peer_barrier();
	transfer_start(transfer);
	if (is_requester())
		expect_send_status(transfer->endpoint, 1, IBV_WC_REM_ACCESS_ERR);
	else
		expect_async_event(IBV_EVENT_QP_ACCESS_ERR, transfer->endpoint->qp);
	await_state(transfer->endpoint, IBV_QPS_ERR);
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}

/* The neighbours keep the hole to one page, too small for a later mapping to fill. */
static void unmapped_since(enum ibv_wr_opcode opcode, size_t size)
{
	uint8_t *bytes = new_pages(size + 2 * page_size()) + page_size();
	struct transfer *transfer = transfer_with(opcode, size, bytes);

	assert_return_code(munmap(last_page(bytes, size), page_size()), errno);
	expect_access_error(transfer);
}
FOR_ONE_SIDED_OPERATIONS(unmapped_since, 2);

static void protected_since(enum ibv_wr_opcode opcode, size_t size)
{
	uint8_t *bytes = new_pages(size);
	struct transfer *transfer = transfer_with(opcode, size, bytes);

	assert_return_code(
		mprotect(bytes, page_size(), opcode == IBV_WR_RDMA_READ ? PROT_NONE : PROT_READ),
		errno);
	expect_access_error(transfer);
}
FOR_ONE_SIDED_OPERATIONS(protected_since, 2);

static void truncated_since(enum ibv_wr_opcode opcode, size_t size)
{
	int fd = memfd_create("test", MFD_CLOEXEC);
	struct transfer *transfer;

	assert_return_code(ftruncate(fd, size), errno);
	transfer = transfer_with(opcode, size,
				 new_mapping(size, PROT_READ | PROT_WRITE, MAP_SHARED, fd));
	assert_return_code(ftruncate(fd, 0), errno);
	expect_access_error(transfer);
	close(fd);
}
FOR_ONE_SIDED_OPERATIONS(truncated_since, 2);

static void new_pages_take_over_the_key(size_t size)
{
	uint8_t *bytes = new_pages(size);
	struct transfer *transfer = transfer_with(IBV_WR_RDMA_WRITE, size, bytes);

	assert_ptr_equal(mmap(bytes, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 bytes);
	peer_barrier();
	transfer_start(transfer);
	transfer_await(transfer, size);
	peer_barrier();
	if (!is_requester())
		expect_pattern(bytes, size, PATTERN(1));
}
FOR_EACH_SIZE(new_pages_take_over_the_key, 2);

static void discarded_pages_read_as_zero(size_t size)
{
	uint8_t *bytes = new_pages(size), *zeros = new_memory(size);
	struct transfer *transfer = transfer_with(IBV_WR_RDMA_READ, size, bytes);

	assert_return_code(madvise(bytes, size, MADV_DONTNEED), errno);
	expect_same(bytes, zeros, size);
	peer_barrier();
	transfer_start(transfer);
	if (is_requester()) {
		expect_done(transfer->endpoint, 1);
		expect_same(transfer->buffer->bytes, zeros, size);
	}
}
FOR_EACH_SIZE(discarded_pages_read_as_zero, 2);

/* Large enough that realloc() uses mremap(). */
PEER_TEST(realloc_keeps_the_contents, 2)
{
	uint8_t *bytes = expect_created(malloc(MIB));

	transfer_with(IBV_WR_RDMA_WRITE, MIB, bytes);
	bytes = expect_created(realloc(bytes, 8 * MIB));
	expect_pattern(bytes, MIB, PATTERN(1));
	fill_blank(bytes, 8 * MIB);
	free(bytes);
}
