/* ibv_wr_flush(). No test can see that data would survive a loss of power. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/behaviour/support/batch.h"
#include "tests/behaviour/support/traffic.h"

#define FLUSH_ACCESS (IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT)
#define FLUSHER(...)                                                                               \
	RC(.send_ops = usual_send_ops(IBV_QPT_RC) | IBV_QP_EX_WITH_FLUSH,                          \
	   .access = REMOTE_ACCESS | FLUSH_ACCESS, __VA_ARGS__)

#define FOR_BOTH_PLACEMENTS(function)                                                              \
	PEER_CASE(function, global, 2, IBV_FLUSH_GLOBAL);                                          \
	PEER_CASE(function, persistent, 2, IBV_FLUSH_PERSISTENT)

struct flush {
	struct remote remote;
	size_t length;
	enum ibv_placement_type placement;
	enum ibv_selectivity_level selectivity;
};

static int right_to_flush(enum ibv_placement_type placement)
{
	return placement == IBV_FLUSH_GLOBAL ? IBV_ACCESS_FLUSH_GLOBAL
					     : IBV_ACCESS_FLUSH_PERSISTENT;
}

/* On a file, since that is what a persistent flush is for. It is blank. */
static struct ibv_mr *new_region(size_t size, int access)
{
	int fd = memfd_create("flushed", MFD_CLOEXEC);
	uint8_t *bytes;

	if (access & IBV_ACCESS_FLUSH_PERSISTENT)
		require_software_device("any memory takes a persistent flush");
	assert_return_code(ftruncate(fd, size), errno);
	bytes = new_mapping(size, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	close(fd);
	fill_blank(bytes, size);
	return new_mr(device()->pd, bytes, size, access);
}

static struct remote swap_regions(const struct ibv_mr *mr)
{
	return trade_remote(peer_rank() ^ 1, remote_of(mr));
}

/* Ends the open batch with it. */
static void finish_with(const struct endpoint *endpoint, struct flush flush,
			enum ibv_wc_status status)
{
	struct ibv_qp_ex *qp = endpoint->builder;
	struct ibv_wc wc;

	qp->wr_id = 1;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_flush(qp, flush.remote.rkey, flush.remote.address, flush.length, flush.placement,
		     flush.selectivity);
	expect_ok(ibv_wr_complete(qp));
	wc = expect_send_status(endpoint, 1, status);
	if (status == IBV_WC_SUCCESS)
		assert_int_equal(wc.opcode, IBV_WC_FLUSH);
}
#define finish_with(...) PEER_HERE(finish_with(__VA_ARGS__))

static void it_follows_earlier_writes(enum ibv_placement_type placement)
{
	struct endpoint *endpoint = connect_pair(FLUSHER());

	post_receive(endpoint, 2, NO_DATA);
	for (unsigned i = 0; i < 6; i++) {
		size_t size = nth_size(IBV_WR_RDMA_WRITE, i / 2);
		struct ibv_mr *mr = new_region(size + 2, FULL_ACCESS | right_to_flush(placement));
		struct flush flush = { remote_at(swap_regions(mr), 1), size, placement,
				       i % 2 ? IBV_FLUSH_MR : IBV_FLUSH_RANGE };
		struct ibv_sge data = whole(new_pattern_buffer(size, 0));
		const uint8_t *bytes = mr->addr;

		start_batch(endpoint);
		build(endpoint, WORK(IBV_WR_RDMA_WRITE, .local = data, .remote = flush.remote,
				     .unsignalled = true));
		finish_with(endpoint, flush, IBV_WC_SUCCESS);
		peer_barrier();
		expect_blank(bytes, 1);
		expect_pattern(bytes + 1, size, 0);
		expect_blank(bytes + 1 + size, 1);
	}
	expect_quiet(endpoint);
}
FOR_BOTH_PLACEMENTS(it_follows_earlier_writes);

/* Both: the requester flushes a region of 1 KiB. `flush` has an offset for its address. */
static void try_flush(unsigned qp_access, int region_access, struct flush flush,
		      enum ibv_wc_status status)
{
	struct endpoint *endpoint = connect_pair(FLUSHER(.access = qp_access));
	struct ibv_mr *mr = new_region(KIB, region_access);
	struct remote remote = swap_regions(mr);

	flush.remote.address += remote.address;
	flush.remote.rkey ^= remote.rkey;
	if (is_requester()) {
		start_batch(endpoint);
		finish_with(endpoint, flush, status);
	}
	peer_barrier();
	expect_blank(mr->addr, KIB);
	expect_state(endpoint, status == IBV_WC_SUCCESS ? IBV_QPS_RTS : IBV_QPS_ERR);
}
#define try_flush(...) PEER_HERE(try_flush(__VA_ARGS__))

static void it_needs_its_own_right(enum ibv_placement_type placement)
{
	const struct flush flush = { { 0, 0 }, KIB, placement, IBV_FLUSH_RANGE };
	int right = right_to_flush(placement),
	    other = device_is_software() ? FLUSH_ACCESS & ~right : 0;

	try_flush(right, right, flush, IBV_WC_SUCCESS);
	try_flush(right, FULL_ACCESS | other, flush, IBV_WC_REM_ACCESS_ERR);
	try_flush(REMOTE_ACCESS | other, right, flush, IBV_WC_REM_INV_REQ_ERR);
}
FOR_BOTH_PLACEMENTS(it_needs_its_own_right);

PEER_TEST(both_placements_need_both_rights, 2)
{
	const struct flush flush = { .length = KIB,
				     .placement = IBV_FLUSH_GLOBAL | IBV_FLUSH_PERSISTENT };

	try_flush(FLUSH_ACCESS, FLUSH_ACCESS, flush, IBV_WC_SUCCESS);
	try_flush(FLUSH_ACCESS, IBV_ACCESS_FLUSH_GLOBAL, flush, IBV_WC_REM_ACCESS_ERR);
	try_flush(FLUSH_ACCESS, IBV_ACCESS_FLUSH_PERSISTENT, flush, IBV_WC_REM_ACCESS_ERR);
}

static void only_a_range_has_bounds(enum ibv_placement_type placement)
{
	int right = right_to_flush(placement);

	try_flush(right, right, (struct flush){ { 1, 0 }, KIB, placement, IBV_FLUSH_RANGE },
		  IBV_WC_REM_ACCESS_ERR);
	try_flush(right, right, (struct flush){ { -1, 0 }, 2, placement, IBV_FLUSH_RANGE },
		  IBV_WC_REM_ACCESS_ERR);
	try_flush(right, right, (struct flush){ { MIB, 0 }, MIB, placement, IBV_FLUSH_MR },
		  IBV_WC_SUCCESS);
	try_flush(right, right, (struct flush){ { MIB, 0 }, 0, placement, IBV_FLUSH_MR },
		  IBV_WC_SUCCESS);
}
FOR_BOTH_PLACEMENTS(only_a_range_has_bounds);

/* Unlike an empty write, even an empty flush names a region. */
static void its_key_is_checked(enum ibv_placement_type placement)
{
	int right = right_to_flush(placement);

	for (unsigned i = 0; i < 4; i++)
		try_flush(right, right,
			  (struct flush){ { 0, 0x800000 },
					  i / 2 * KIB,
					  placement,
					  i % 2 ? IBV_FLUSH_MR : IBV_FLUSH_RANGE },
			  IBV_WC_REM_ACCESS_ERR);
}
FOR_BOTH_PLACEMENTS(its_key_is_checked);
