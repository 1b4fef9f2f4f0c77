/* Memory on the device. Adapters copy only whole words of 4 bytes, so these tests do too. */
#include "tests/behaviour/support/traffic.h"

#define MARGIN ((size_t)64)
#define DM_ACCESS (FULL_ACCESS | IBV_ACCESS_ZERO_BASED)

static size_t capacity(void)
{
	struct ibv_device_attr_ex attr;

	expect_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	if (!attr.max_dm_size)
		peer_skip("the device has no memory of its own");
	return attr.max_dm_size;
}

static int free_dm(void *dm)
{
	return ibv_free_dm(dm);
}

static struct ibv_dm *try_alloc(size_t size)
{
	struct ibv_alloc_dm_attr attr = { .length = size, .log_align_req = 3 };
	struct ibv_dm *dm;

	capacity();
	dm = ibv_alloc_dm(device()->context, &attr);
	return dm ? own(dm, free_dm) : NULL;
}

static struct ibv_dm *new_blank_dm(size_t size)
{
	struct ibv_dm *dm = expect_created(try_alloc(size));

	expect_ok(ibv_memcpy_to_dm(dm, 0, new_buffer(size)->bytes, size));
	return dm;
}

static struct ibv_mr *new_dm_mr(struct ibv_dm *dm, size_t offset, size_t size, unsigned access)
{
	return own(expect_created(ibv_reg_dm_mr(device()->pd, dm, offset, size, access)),
		   mr_destructor);
}

static uint8_t *contents(struct ibv_dm *dm, size_t size)
{
	uint8_t *copy = new_buffer(size)->bytes;

	expect_ok(ibv_memcpy_from_dm(copy, dm, 0, size));
	return copy;
}

PEER_TEST(copies_go_in_and_out, 1)
{
	const size_t size = 8 * KIB + 4;
	struct ibv_dm *dm = new_blank_dm(size), *neighbour = new_blank_dm(size);
	struct buffer *model = new_buffer(size), *out = new_buffer(size);
	struct random random = random_stream(1);

	for (unsigned round = 0; round < scaled(200); round++) {
		size_t length = 4 * (1 + random_size(&random, 11));
		size_t offset = 4 * random_below(&random, (size - length) / 4 + 1);

		fill_pattern(model->bytes + offset, length, PATTERN(round));
		expect_ok(ibv_memcpy_to_dm(dm, offset, model->bytes + offset, length));
		offset = 4 * random_below(&random, (size - length) / 4 + 1);
		expect_ok(ibv_memcpy_from_dm(out->bytes, dm, offset, length));
		expect_same(out->bytes, model->bytes + offset, length);
		fill_blank(out->bytes, length);
		expect_blank(out->bytes, size);
	}
	expect_same(contents(dm, size), model->bytes, size);
	expect_blank(contents(neighbour, size), size);
}

PEER_TEST(copies_and_regions_must_lie_within_it, 1)
{
	static const struct {
		uint64_t offset;
		size_t length;
	} ranges[] = { { 0, KIB + 4 }, { KIB - 4, 8 }, { KIB, 4 }, { UINT64_MAX - 3, 8 } };
	struct ibv_dm *dm = new_blank_dm(KIB);
	struct buffer *in = new_pattern_buffer(2 * KIB, 0);

	for (size_t i = 0; i < sizeof(ranges) / sizeof(ranges[0]); i++) {
		uint64_t offset = ranges[i].offset;
		size_t length = ranges[i].length;

		peer_note("%zu bytes at %ju", length, (uintmax_t)offset);
		/* A sum that wraps: only our providers are known to notice. */
		if (offset > KIB && !library_is_ours())
			continue;
		assert_int_not_equal(ibv_memcpy_to_dm(dm, offset, in->bytes, length), 0);
		assert_int_not_equal(ibv_memcpy_from_dm(in->bytes, dm, offset, length), 0);
		expect_not_created(ibv_reg_dm_mr(device()->pd, dm, offset, length, DM_ACCESS),
				   EINVAL);
	}
	expect_not_created(ibv_reg_dm_mr(device()->pd, dm, 0, KIB, FULL_ACCESS), EINVAL);
	expect_pattern(in->bytes, in->size, 0);
	expect_blank(contents(dm, KIB), KIB);
}

PEER_TEST(a_region_may_be_empty, 1)
{
	assert_int_equal(new_dm_mr(new_blank_dm(KIB), 0, 0, DM_ACCESS)->length, 0);
}

/* The region starts MARGIN bytes into the memory, and the data 8 bytes into the region. */
static struct ibv_dm *put_on_device(struct transfer *transfer, struct role role, unsigned access)
{
	size_t size = transfer->buffer->size;
	struct ibv_dm *dm = new_blank_dm(size + 8 + 2 * MARGIN);
	struct ibv_mr *mr = new_dm_mr(dm, MARGIN, size + 8, access);
	struct remote remote = trade_remote(peer_rank() ^ 1, (struct remote){ 8, mr->rkey });

	expect_ok(ibv_memcpy_to_dm(dm, MARGIN + 8, transfer->buffer->bytes, size));
	if (peer_rank() == role.owner)
		transfer->work.local = (struct ibv_sge){ 8, size, mr->lkey };
	if (role.owner == RESPONDER)
		transfer->work.remote = remote;
	transfer_post_receive(transfer);
	peer_barrier();
	return dm;
}

static const uint8_t *data_of(struct ibv_dm *dm, size_t size)
{
	const uint8_t *bytes = contents(dm, size + 8 + 2 * MARGIN);

	expect_blank(bytes, MARGIN + 8);
	expect_blank(bytes + MARGIN + 8 + size, MARGIN);
	return bytes + MARGIN + 8;
}

static void a_region_is_zero_based(struct role role)
{
	for (unsigned i = 0; nth_size(role.opcode, i); i++) {
		size_t most = capacity() / 4, wanted = nth_size(role.opcode, i);
		size_t size = (wanted < most ? wanted : most) / 4 * 4;
		struct transfer *transfer = new_transfer(RC(), role.opcode, size);
		struct ibv_dm *dm = put_on_device(transfer, role, DM_ACCESS);
		const uint8_t *data = transfer->buffer->bytes;

		transfer_start(transfer);
		transfer_await(transfer, size);
		peer_barrier();
		if (peer_rank() == role.owner)
			data = data_of(dm, size);
		if (is_atomic(role.opcode) && !is_requester())
			assert_int_equal(load_word(data), pattern_value(PATTERN(1)) + 1);
		else
			expect_pattern(data, size, PATTERN(1));
	}
}
FOR_EACH_ROLE(a_region_is_zero_based);

/* The memory goes on after it. */
static void a_region_ends_at_its_length(struct role role)
{
	struct transfer *transfer = new_transfer(RC(), role.opcode, 8);
	struct ibv_dm *dm = new_blank_dm(KIB);
	struct ibv_mr *mr = new_dm_mr(dm, MARGIN, 16, DM_ACCESS);
	struct remote remote = trade_remote(peer_rank() ^ 1, (struct remote){ 16, mr->rkey });

	if (peer_rank() == role.owner)
		transfer->work.local = (struct ibv_sge){ 16, 8, mr->lkey };
	if (role.owner == RESPONDER)
		transfer->work.remote = remote;
	transfer_post_receive(transfer);
	transfer_expect_denial(transfer, role);
	expect_blank(contents(dm, KIB), KIB);
}
FOR_EACH_ROLE(a_region_ends_at_its_length);

PEER_TEST(a_region_has_only_its_rights, 2)
{
	const struct role role = { IBV_WR_RDMA_WRITE, RESPONDER };
	struct transfer *transfer = new_transfer(RC(), role.opcode, KIB);
	struct ibv_dm *dm = put_on_device(transfer, role, DM_ACCESS & ~IBV_ACCESS_REMOTE_WRITE);

	transfer_expect_denial(transfer, role);
	if (!is_requester())
		expect_blank(data_of(dm, KIB), KIB);
}

PEER_TEST(atomics_from_several_peers_add_up, 3)
{
	const unsigned rounds = scaled(300);
	struct ibv_dm *dm = new_blank_dm(64);
	struct remote mine = { 0, new_dm_mr(dm, 8, 8, DM_ACCESS)->rkey };
	uint64_t before = load_word(contents(dm, 8));

	require_atomics();
	if (peer_rank()) {
		struct endpoint *endpoint = connect_to(0, RC());
		struct remote remote = trade_remote(0, mine);
		struct ibv_sge result = whole(new_buffer(8));

		for (unsigned round = 0; round < rounds; round++)
			perform(endpoint, IBV_WR_ATOMIC_FETCH_AND_ADD, .local = result,
				.remote = remote, .compare_add = 1);
	} else {
		connect_to(1, RC());
		connect_to(2, RC());
		trade_remote(1, mine);
		trade_remote(2, mine);
	}
	peer_barrier();
	if (!peer_rank())
		assert_int_equal(load_word(contents(dm, 16) + 8), before + 2 * (uint64_t)rounds);
}

PEER_TEST(its_regions_hold_it, 1)
{
	struct ibv_dm *dm = new_blank_dm(KIB);
	struct ibv_mr *one = new_dm_mr(dm, 0, KIB, DM_ACCESS);
	struct ibv_mr *other = new_dm_mr(dm, 64, 64, IBV_ACCESS_ZERO_BASED);

	expect_error(try_destroy(dm), EBUSY);
	destroy(one);
	expect_error(try_destroy(dm), EBUSY);
	expect_blank(contents(dm, KIB), KIB);
	destroy(other);
	destroy(dm);
}

PEER_TEST(it_runs_out_and_comes_back, 1)
{
	size_t half = capacity() / 2;

	assert_null(try_alloc(capacity() + 1));
	for (int round = 0; round < 3; round++) {
		struct ibv_dm *one = expect_created(try_alloc(half));
		struct ibv_dm *other = expect_created(try_alloc(half));

		expect_not_created(try_alloc(64), ENOMEM);
		destroy(one);
		destroy(other);
		destroy(expect_created(try_alloc(capacity())));
	}
}
