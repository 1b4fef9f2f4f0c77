/* ibv_advise_mr(). Where the manual allows several errors, these are the mlx5 driver's. */
#include <sys/mman.h>

#include "tests/behaviour/support/paging.h"

#define PAGES ((size_t)16)
#define WAIT IBV_ADVISE_MR_FLAG_FLUSH

#define FOR_FETCHING_ADVICE(function, count)                                                       \
	PEER_CASE(function, read, count, IBV_ADVISE_MR_ADVICE_PREFETCH);                           \
	PEER_CASE(function, write, count, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE)
#define FOR_EACH_ADVICE(function, count)                                                           \
	FOR_FETCHING_ADVICE(function, count);                                                      \
	PEER_CASE(function, no_fault, count, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)

static struct ibv_mr *new_untouched_region(int access)
{
	uint8_t *bytes = new_pages(PAGES * page_size());

	/* A huge page would bring in the neighbours. The kernel may have none to refuse. */
	madvise(bytes, PAGES * page_size(), MADV_NOHUGEPAGE);
	return new_paged_mr(device()->pd, bytes, PAGES * page_size(), access);
}

static int advise(enum ibv_advise_mr_advice advice, struct ibv_sge range)
{
	return ibv_advise_mr(device()->pd, advice, WAIT, &range, 1);
}

static void it_brings_in_what_it_names(enum ibv_advise_mr_advice advice)
{
	struct ibv_mr *mr = new_untouched_region(FULL_ACCESS);
	size_t page = page_size(), fetched = advice != IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT;
	struct ibv_sge list[] = { mr_slice(mr, page - 1, 2), mr_slice(mr, 8 * page, 3 * page) };
	uint8_t *bytes = mr->addr;

	expect_ok(ibv_advise_mr(mr->pd, advice, WAIT, list, 2));
	assert_int_equal(resident_pages(bytes, 2 * page), 2 * fetched);
	assert_int_equal(resident_pages(bytes + 8 * page, 3 * page), 3 * fetched);
	assert_int_equal(resident_pages(bytes, mr->length), 5 * fetched);
}
FOR_EACH_ADVICE(it_brings_in_what_it_names, 1);

static void it_changes_no_byte(enum ibv_advise_mr_advice advice)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, LARGE);
	uint8_t *bytes = transfer->buffer->bytes;

	for (int implicit = 0; implicit < 2; implicit++) {
		transfer_use(transfer, bytes,
			     implicit ? new_implicit_mr(FULL_ACCESS)
				      : new_paged_mr(device()->pd, bytes, LARGE, FULL_ACCESS));
		expect_ok(advise(advice, transfer->work.local));
		expect_ok(ibv_advise_mr(device()->pd, advice, 0, &transfer->work.local, 1));
		transfer_expect_untouched(transfer);
		transfer_rehearse(transfer);
	}
}
FOR_EACH_ADVICE(it_changes_no_byte, 2);

static void its_keys_and_ranges_are_checked(enum ibv_advise_mr_advice advice)
{
	struct ibv_mr *mr = new_untouched_region(FULL_ACCESS);
	struct ibv_sge all = mr_slice(mr, 0, mr->length), list[] = { all, all };

	expect_error(advise(advice, mr_slice(mr, 1, mr->length)), EFAULT);
	expect_error(advise(advice, mr_slice(mr, -1, 2)), EFAULT);
	expect_error(ibv_advise_mr(new_pd(), advice, WAIT, &all, 1), EPERM);
	expect_error(ibv_advise_mr(mr->pd, advice, 1 << 5, &all, 1), EINVAL);
	expect_error(advise(advice, whole(new_buffer(KIB))), ENOENT);
	list[1].lkey ^= 0x800000;
	expect_error(ibv_advise_mr(mr->pd, advice, WAIT, list, 2), ENOENT);
	expect_error(ibv_advise_mr(mr->pd, advice, 0, list, 2), ENOENT);
	expect_ok(advise(advice, all));
	destroy(mr);
	expect_error(advise(advice, all), ENOENT);
}
FOR_EACH_ADVICE(its_keys_and_ranges_are_checked, 1);

static void its_pages_must_be_mapped(enum ibv_advise_mr_advice advice)
{
	struct ibv_mr *mr = new_untouched_region(FULL_ACCESS);
	uint8_t *page = (uint8_t *)mr->addr + page_size();
	struct ibv_sge all = mr_slice(mr, 0, mr->length);

	assert_return_code(mprotect(page, page_size(), PROT_READ), errno);
	expect_error(advise(advice, all), advice == IBV_ADVISE_MR_ADVICE_PREFETCH ? 0 : EFAULT);
	assert_return_code(munmap(page, page_size()), errno);
	expect_error(advise(advice, all), EFAULT);
	expect_ok(advise(advice, mr_slice(mr, 0, page_size())));
	expect_error(advise(advice, (struct ibv_sge){ 8, 8, new_implicit_mr(FULL_ACCESS)->lkey }),
		     EFAULT);
}
FOR_FETCHING_ADVICE(its_pages_must_be_mapped, 1);

PEER_TEST(writing_needs_the_right, 1)
{
	struct ibv_sge range = mr_slice(new_untouched_region(0), 0, 1);

	expect_error(advise(IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, range), EPERM);
	expect_ok(advise(IBV_ADVISE_MR_ADVICE_PREFETCH, range));
}
