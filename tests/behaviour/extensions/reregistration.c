/* ibv_rereg_mr(). A device may change the keys, so each test reads them anew. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/behaviour/support/window.h"

#define MOVE IBV_REREG_MR_CHANGE_TRANSLATION
#define NEW_PD IBV_REREG_MR_CHANGE_PD
#define NEW_ACCESS IBV_REREG_MR_CHANGE_ACCESS

#define DEPTH 8

static void change(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *bytes, size_t size,
		   int access)
{
	int verdict = ibv_rereg_mr(mr, flags, pd, bytes, size, access);

	if (verdict && errno == EOPNOTSUPP)
		peer_skip("the device cannot change a region");
	if (verdict)
		peer_fail("ibv_rereg_mr gave %d, errno %d. %s", verdict, errno, last_explanation());
}

static void move(struct ibv_mr *mr, void *bytes, size_t size)
{
	change(mr, MOVE, NULL, bytes, size, 0);
	assert_ptr_equal(mr->addr, bytes);
	assert_int_equal(mr->length, size);
}

/* Memory with guards, for a region to move to. */
static uint8_t *new_place(size_t size)
{
	struct buffer *buffer = new_buffer(size);

	destroy(buffer->mr);
	return buffer->bytes;
}

static void it_moves(struct role role)
{
	for (unsigned i = 0; nth_size(role.opcode, i); i++) {
		size_t size = nth_size(role.opcode, i);
		uint8_t *place = new_place(size);
		struct transfer *transfer = new_transfer(RC(), role.opcode, size);
		struct buffer *old = transfer->buffer;
		bool owner = peer_rank() == role.owner;

		transfer_rehearse(transfer);
		if (owner) {
			move(old->mr, place, size);
			fill_blank(old->bytes, size);
		}
		transfer_use(transfer, owner ? place : NULL, old->mr);
		transfer_fill(transfer);
		transfer_rehearse(transfer);

		transfer_use(transfer, old->bytes, old->mr);
		transfer_post_receive(transfer);
		transfer_expect_denial(transfer, role);
		if (owner)
			expect_blank(old->bytes, size);
		else if (!is_atomic(role.opcode))
			transfer_expect_untouched(transfer);
	}
}
FOR_EACH_ROLE(it_moves);

static void it_shrinks_and_grows(struct role role)
{
	size_t size = is_atomic(role.opcode) ? 8 : LARGE;
	struct transfer *transfer = new_transfer(RC(), role.opcode, size);
	struct buffer *buffer = transfer->buffer;

	move(buffer->mr, buffer->bytes, 1);
	move(buffer->mr, buffer->bytes, size);
	transfer_use(transfer, NULL, NULL);
	transfer_rehearse(transfer);
	if (peer_rank() == role.owner)
		move(buffer->mr, buffer->bytes, size - 1);
	transfer_use(transfer, NULL, NULL);
	transfer_post_receive(transfer);
	transfer_expect_denial(transfer, role);
}
FOR_EACH_ROLE(it_shrinks_and_grows);

static void its_rights_come_and_go(struct role role)
{
	for (unsigned i = 0; nth_size(role.opcode, i); i++) {
		struct transfer *transfer =
			new_transfer(RC(), role.opcode, nth_size(role.opcode, i));
		struct buffer *buffer = transfer->buffer;
		struct ibv_mr *mr = new_mr(device()->pd, buffer->bytes, buffer->size, 0);

		change(mr, NEW_ACCESS, NULL, NULL, 0, FULL_ACCESS);
		transfer_use(transfer, buffer->bytes, mr);
		transfer_rehearse(transfer);
		if (peer_rank() == role.owner)
			change(mr, NEW_ACCESS, NULL, NULL, 0, 0);
		transfer_use(transfer, NULL, NULL);
		/* The owner may always read. */
		if (role.owner == REQUESTER && !fetches(role.opcode)) {
			transfer_rehearse(transfer);
			continue;
		}
		transfer_post_receive(transfer);
		transfer_expect_denial(transfer, role);
		if (!is_atomic(role.opcode) || role.owner == peer_rank())
			transfer_expect_untouched(transfer);
	}
}
FOR_EACH_ROLE(its_rights_come_and_go);

static void it_changes_its_pd(struct role role)
{
	struct ibv_pd *pd = new_pd();
	size_t size = is_atomic(role.opcode) ? 8 : LARGE;
	struct transfer *transfer = new_transfer(RC(), role.opcode, size);
	bool owner = peer_rank() == role.owner;

	transfer_rehearse(transfer);
	if (owner)
		change(transfer->buffer->mr, NEW_PD, pd, NULL, 0, 0);
	transfer_use(transfer, NULL, NULL);
	transfer_post_receive(transfer);
	transfer_expect_denial(transfer, role);

	transfer_fill(transfer);
	transfer->endpoint = connect_pair(RC(.pd = owner ? pd : NULL));
	transfer_rehearse(transfer);
}
FOR_EACH_ROLE(it_changes_its_pd);

PEER_TEST(it_holds_only_its_new_pd, 1)
{
	struct ibv_pd *new = new_pd(), *old = new_pd();
	struct ibv_mr *mr = new_buffer_in(old, KIB, FULL_ACCESS)->mr;

	change(mr, NEW_PD, new, NULL, 0, 0);
	assert_ptr_equal(mr->pd, new);
	destroy(old);
	expect_error(try_destroy(new), EBUSY);
	destroy(mr);
	destroy(new);
}

/* What a flag does not name is kept: here that is what a write needs. */
PEER_TEST(changes_combine, 2)
{
	struct ibv_pd *elsewhere = new_pd();
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, MEDIUM);
	struct buffer *right = transfer->buffer;
	uint8_t *wrong = new_place(KIB);

	for (int flags = 1; flags <= (MOVE | NEW_PD | NEW_ACCESS); flags++) {
		struct ibv_mr *mr =
			new_mr(flags & NEW_PD ? elsewhere : device()->pd,
			       flags & MOVE ? wrong : right->bytes, flags & MOVE ? KIB : MEDIUM,
			       flags & NEW_ACCESS ? 0 : FULL_ACCESS);

		peer_note("flags 0x%x", flags);
		change(mr, flags, flags & NEW_PD ? device()->pd : NULL,
		       flags & MOVE ? right->bytes : NULL, flags & MOVE ? MEDIUM : 0,
		       flags & NEW_ACCESS ? FULL_ACCESS : 0);
		assert_ptr_equal(mr->pd, device()->pd);
		assert_ptr_equal(mr->addr, right->bytes);
		assert_int_equal(mr->length, MEDIUM);
		transfer_use(transfer, right->bytes, mr);
		transfer_rehearse(transfer);
	}
	expect_blank(wrong, KIB);
}

PEER_TEST(new_rights_keep_the_iova, 2)
{
	const uint64_t iova = 0x7000000000;
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, MEDIUM);
	struct ibv_mr *mr = new_mr_at(transfer->buffer->bytes, MEDIUM, iova, 0);

	change(mr, NEW_ACCESS, NULL, NULL, 0, FULL_ACCESS);
	transfer->work.local = (struct ibv_sge){ iova, MEDIUM, mr->lkey };
	transfer->work.remote = trade_remote(peer_rank() ^ 1, (struct remote){ iova, mr->rkey });
	transfer_rehearse(transfer);

	/* The call has no iova, so a new range is known by its address. */
	move(mr, transfer->buffer->bytes, MEDIUM);
	transfer_use(transfer, transfer->buffer->bytes, mr);
	transfer_rehearse(transfer);
}

static void expect_refusal(struct transfer *transfer, int flags, void *bytes, size_t size,
			   int access, int error)
{
	struct ibv_mr *mr = transfer->buffer->mr, before = *mr;
	int verdict = ibv_rereg_mr(mr, flags, new_pd(), bytes, size, access);

	check_error(errno, error, "ibv_rereg_mr");
	assert_true(verdict == IBV_REREG_MR_ERR_INPUT || verdict == IBV_REREG_MR_ERR_CMD);
	assert_ptr_equal(mr->pd, before.pd);
	assert_ptr_equal(mr->addr, before.addr);
	assert_int_equal(mr->length, before.length);
	/* An adapter may lose the region if the command reached it. */
	if (verdict == IBV_REREG_MR_ERR_INPUT || device_is_software())
		transfer_rehearse(transfer);
}
#define expect_refusal(...) PEER_HERE(expect_refusal(__VA_ARGS__))

PEER_TEST(a_failure_changes_nothing, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, LARGE);
	size_t page = page_size();
	uint8_t *good = new_pages(page);
	uint8_t *closed = new_mapping(page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	uint8_t *read_only = new_mapping(page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	change(transfer->buffer->mr, NEW_ACCESS, NULL, NULL, 0, FULL_ACCESS);
	transfer_use(transfer, NULL, NULL);
	expect_refusal(transfer, 1 << 7, NULL, 0, 0, EINVAL);
	expect_refusal(transfer, MOVE, good, 0, 0, EINVAL);
	expect_refusal(transfer, MOVE | NEW_PD, NULL, page, 0, EINVAL);
	expect_refusal(transfer, MOVE | NEW_ACCESS, good, page, IBV_ACCESS_REMOTE_WRITE, EINVAL);
	expect_refusal(transfer, MOVE | NEW_PD, closed, page, 0, EFAULT);
	/* The rights that it keeps count too. */
	if (device_is_software())
		expect_refusal(transfer, MOVE, read_only, page, 0, EFAULT);
}

PEER_TEST(read_only_memory_gains_no_right_to_write, 1)
{
	uint8_t *page = new_mapping(page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	struct ibv_mr *mr = new_mr(device()->pd, page, page_size(), 0);

	change(mr, NEW_ACCESS, NULL, NULL, 0, IBV_ACCESS_REMOTE_READ);
	assert_int_not_equal(ibv_rereg_mr(mr, NEW_ACCESS, NULL, NULL, 0, FULL_ACCESS), 0);
	assert_int_equal(errno, EFAULT);
}

static void a_bound_window_prevents_it(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));
	uint8_t *place = new_pages(KIB);
	struct remote remote;

	move(scene.buffer->mr, scene.buffer->bytes, scene.buffer->size);
	remote = open_windows(&scene);
	assert_int_not_equal(ibv_rereg_mr(scene.buffer->mr, MOVE, NULL, place, KIB, 0), 0);
	expect_write(&scene, remote, IBV_WC_SUCCESS);
	close_window(&scene);
	move(scene.buffer->mr, place, KIB);
}
FOR_BOTH_TYPES(a_bound_window_prevents_it, 2);

/* The destination starts with the data, so that only a late read of the source can change it. */
static void the_old_range_is_left_alone(enum ibv_wr_opcode opcode, size_t size)
{
	struct random random = random_stream(size);

	for (int round = 0; round < 3; round++) {
		uint8_t *place = new_place(size);
		struct transfer *transfer = new_transfer(RC(), opcode, size);
		struct buffer *buffer = transfer->buffer;

		fill_pattern(buffer->bytes, size, PATTERN(1));
		peer_barrier();
		if (is_requester()) {
			assert_int_equal(stream_until_failure(transfer->endpoint, transfer->work,
							      round ? DEPTH : 1, wake_responder),
					 IBV_WC_REM_ACCESS_ERR);
		} else {
			peer_wait(REQUESTER);
			usleep(random_below(&random, 300));
			move(buffer->mr, place, size);
			fill_blank(buffer->bytes, size);
		}
		peer_barrier();
		expect_blank(place, size);
		if (!is_requester())
			expect_blank(buffer->bytes, size);
		else if (!is_atomic(opcode))
			expect_pattern(buffer->bytes, size, PATTERN(1));
	}
}
FOR_ONE_SIDED_OPERATIONS(the_old_range_is_left_alone, 2);
PEER_CASE(the_old_range_is_left_alone, write_4m, 2, IBV_WR_RDMA_WRITE, 4 * MIB);

static void a_posted_receive_loses_its_memory(size_t size)
{
	uint8_t *place = new_place(size);
	struct transfer *transfer = new_transfer(RC(), IBV_WR_SEND, size);

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	if (!is_requester())
		move(transfer->buffer->mr, place, size);
	transfer_expect_denial(transfer, (struct role){ IBV_WR_SEND, RESPONDER });
	transfer_expect_untouched(transfer);
	expect_blank(place, size);
}
FOR_EACH_SIZE(a_posted_receive_loses_its_memory, 2);

/* The send waits for a receive, and so is tried again after its source has moved. */
static void a_waiting_send_loses_its_memory(size_t size)
{
	uint8_t *place = new_place(size);
	struct transfer *transfer = new_transfer(RC(.min_rnr_timer = 1), IBV_WR_SEND, size);
	struct buffer *buffer = transfer->buffer;
	struct ibv_wc wc;

	transfer_start(transfer);
	if (is_requester()) {
		peer_sleep_ms(2);
		move(buffer->mr, place, size);
		fill_pattern(buffer->bytes, size, PATTERN(2));
	}
	transfer_post_late_receive(transfer);
	/* It succeeds if the device had a copy by then. */
	if (is_requester()) {
		wc = next_completion(transfer->endpoint->send_cq);
		if (wc.status != IBV_WC_SUCCESS)
			expect_status(&wc, bad_source_status());
	}
	peer_barrier();
	if (!is_requester())
		expect_pattern_or_blank(buffer->bytes, size, PATTERN(1));
}
FOR_EACH_SIZE(a_waiting_send_loses_its_memory, 2);
