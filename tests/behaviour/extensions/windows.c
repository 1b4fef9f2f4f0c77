/* What memory windows of both types let through, and what may be bound. */
#include "tests/behaviour/support/window.h"

static void it_opens_its_range_and_no_more(enum ibv_mw_type type)
{
	for (int shift = -1; shift <= 1; shift += 2) {
		struct scene scene = new_scene(type, connect_pair(RC()));
		struct remote remote = open_windows(&scene);

		expect_write(&scene, remote, IBV_WC_SUCCESS);
		expect_write(&scene, remote_at(remote, shift), IBV_WC_REM_ACCESS_ERR);
	}
}
FOR_BOTH_TYPES(it_opens_its_range_and_no_more, 2);

/* Both: the responder reads the requester's window. */
static void expect_read(const struct scene *scene, struct remote remote, enum ibv_wc_status status)
{
	if (!is_requester()) {
		struct buffer *copy = new_buffer(scene->range.length);

		post(scene->endpoint, IBV_WR_RDMA_READ, .local = whole(copy), .remote = remote);
		expect_send_status(scene->endpoint, 0, status);
		if (status == IBV_WC_SUCCESS)
			expect_pattern(copy->bytes, copy->size, MARGIN);
		else
			expect_blank(copy->bytes, copy->size);
	}
	peer_barrier();
}

static void it_gives_only_its_own_rights(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));
	struct remote remote;

	/* The region's rights are not the window's. */
	scene.range.mr = new_mr(device()->pd, scene.buffer->bytes, scene.buffer->size,
				FULL_ACCESS | IBV_ACCESS_MW_BIND);
	scene.range.mw_access_flags = IBV_ACCESS_REMOTE_READ;
	remote = open_windows(&scene);
	expect_read(&scene, remote, IBV_WC_SUCCESS);
	expect_write(&scene, remote, IBV_WC_REM_ACCESS_ERR);
	destroy(scene.window);

	scene = new_scene(type, connect_pair(RC()));
	scene.range.mw_access_flags = IBV_ACCESS_REMOTE_WRITE;
	remote = open_windows(&scene);
	expect_write(&scene, remote, IBV_WC_SUCCESS);
	expect_read(&scene, remote, IBV_WC_REM_ACCESS_ERR);
}
FOR_BOTH_TYPES(it_gives_only_its_own_rights, 2);

static void its_region_gains_no_rights(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));

	expect_write(&scene, open_windows(&scene), IBV_WC_SUCCESS);
	expect_write(&scene, remote_at(swap_buffers(scene.buffer), MARGIN), IBV_WC_REM_ACCESS_ERR);
}
FOR_BOTH_TYPES(its_region_gains_no_rights, 2);

/* Several times, since a device may take a shorter way once it knows a key. */
static void it_carries_long_transfers(enum ibv_mw_type type)
{
	struct scene scene = new_scene_of(type, connect_pair(RC()), LARGE);
	struct remote remote = open_windows(&scene);

	for (int round = 0; round < 3; round++) {
		expect_write(&scene, remote, IBV_WC_SUCCESS);
		expect_read(&scene, remote, IBV_WC_SUCCESS);
	}
	expect_write(&scene, remote_at(remote, 1), IBV_WC_REM_ACCESS_ERR);
}
FOR_BOTH_TYPES(it_carries_long_transfers, 2);

static void it_carries_atomics(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));
	struct buffer *result = new_buffer(8);
	uint8_t *word = scene.buffer->bytes + MARGIN + LENGTH - 8;
	struct work add = { IBV_WR_ATOMIC_FETCH_AND_ADD, .local = whole(result), .compare_add = 5 };

	require_atomics();
	fill_blank(scene.buffer->bytes, scene.buffer->size);
	store_word(word, 100);
	scene.range.mw_access_flags = IBV_ACCESS_REMOTE_ATOMIC;
	add.remote = remote_at(open_windows(&scene), LENGTH - 8);
	perform_work(scene.endpoint, &add);
	assert_int_equal(load_word(result->bytes), 100);
	perform(scene.endpoint, IBV_WR_ATOMIC_CMP_AND_SWP, .local = add.local, .remote = add.remote,
		.compare_add = 105, .swap = 77);
	assert_int_equal(load_word(result->bytes), 105);
	peer_barrier();

	close_window(&scene);
	scene.range.mw_access_flags = WINDOW_RIGHTS;
	add.remote = remote_at(open_windows(&scene), LENGTH - 8);
	if (is_requester()) {
		expect_ok(try_post(scene.endpoint, &add));
		expect_send_status(scene.endpoint, 0, IBV_WC_REM_ACCESS_ERR);
	}
	peer_barrier();
	assert_int_equal(load_word(word), 77);
	fill_blank(word, 8);
	expect_blank(scene.buffer->bytes, scene.buffer->size);
}
FOR_BOTH_TYPES(it_carries_atomics, 2);

static void it_works_on_uc(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(UC()));
	struct remote remote = open_windows(&scene);
	uint8_t *bytes = scene.buffer->bytes;

	post_receive(scene.endpoint, 1, NO_DATA);
	peer_barrier();
	if (is_requester()) {
		struct ibv_sge data = slice(scene.buffer, 0, LENGTH);

		perform(scene.endpoint, IBV_WR_RDMA_WRITE, .local = data, .remote = remote);
		/* This one is dropped. */
		perform(scene.endpoint, IBV_WR_RDMA_WRITE, .local = data,
			.remote = remote_at(remote, 1));
		perform(scene.endpoint, IBV_WR_SEND);
		return;
	}
	expect_received(scene.endpoint, 1, 0);
	expect_blank(bytes, MARGIN);
	expect_pattern(bytes + MARGIN, LENGTH, 0);
	expect_blank(bytes + MARGIN + LENGTH, MARGIN);
}
FOR_BOTH_TYPES(it_works_on_uc, 2);

static void type_2_may_be_zero_based(size_t size)
{
	for (int round = 0; round < 2; round++) {
		struct scene scene = new_scene_of(IBV_MW_TYPE_2, connect_pair(RC()), size);
		struct remote remote;

		scene.range.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
		remote = open_windows(&scene);
		expect_write(&scene, remote, IBV_WC_SUCCESS);
		expect_read(&scene, remote, IBV_WC_SUCCESS);
		/* Neither past its end, nor by the address. */
		remote.address = round ? peer_swap_value(scene.range.addr) : 1;
		expect_write(&scene, remote, IBV_WC_REM_ACCESS_ERR);
	}
}
FOR_EACH_SIZE(type_2_may_be_zero_based, 2);

static void it_is_addressed_like_its_region(enum ibv_mw_type type)
{
	struct scene scene = new_scene_of(type, connect_pair(RC()), LARGE);
	const uint64_t iova = 0x7000000000;
	struct remote remote;

	scene.range.mr = new_mr_at(scene.buffer->bytes, scene.buffer->size, iova,
				   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	scene.range.addr = iova + MARGIN;
	remote = open_windows(&scene);
	expect_write(&scene, remote, IBV_WC_SUCCESS);
	expect_read(&scene, remote, IBV_WC_SUCCESS);
	destroy(scene.window);
}
FOR_BOTH_TYPES(it_is_addressed_like_its_region, 2);

static void windows_on_one_region_are_independent(enum ibv_mw_type type)
{
	struct scene first = new_scene(type, connect_pair(RC())), second = first;
	struct remote one = open_windows(&first), other;

	second.window = new_window(device()->pd, type);
	second.key = second.window->rkey;
	other = open_windows(&second);
	expect_write(&first, one, IBV_WC_SUCCESS);
	close_window(&first);
	assert_int_not_equal(try_destroy(first.buffer->mr), 0);
	expect_write(&second, other, IBV_WC_SUCCESS);
	expect_write(&first, one, IBV_WC_REM_ACCESS_ERR);
}
FOR_BOTH_TYPES(windows_on_one_region_are_independent, 2);

static void it_gives_nothing_until_bound(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));
	struct remote mine = { scene.range.addr, scene.key };

	expect_write(&scene, trade_remote(peer_rank() ^ 1, mine), IBV_WC_REM_ACCESS_ERR);
}
FOR_BOTH_TYPES(it_gives_nothing_until_bound, 2);

static void its_key_is_no_lkey(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));
	struct remote remote = open_windows(&scene);

	if (is_requester()) {
		post(scene.endpoint, IBV_WR_RDMA_WRITE, .remote = remote,
		     .local = { scene.range.addr, LENGTH, scene.key });
		expect_send_status(scene.endpoint, 0, bad_source_status());
	}
	peer_barrier();
	if (!is_requester())
		expect_blank(scene.buffer->bytes, scene.buffer->size);
}
FOR_BOTH_TYPES(its_key_is_no_lkey, 2);

static void only_type_2_is_tied_to_its_qp(enum ibv_mw_type type)
{
	for (int large = 0; large < 2; large++) {
		struct scene scene = new_scene_of(type, connect_pair(RC()), large ? LARGE : LENGTH);
		struct remote remote = open_windows(&scene);

		expect_write(&scene, remote, IBV_WC_SUCCESS);
		scene.endpoint = connect_pair(RC());
		expect_write(&scene, remote,
			     type == IBV_MW_TYPE_1 ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
	}
}
FOR_BOTH_TYPES(only_type_2_is_tied_to_its_qp, 2);

PEER_TEST(type_1_is_tied_to_its_pd, 2)
{
	struct scene scene = new_scene(IBV_MW_TYPE_1, connect_pair(RC()));
	struct remote remote = open_windows(&scene);

	scene.endpoint = connect_pair(RC(.pd = is_requester() ? NULL : new_pd()));
	expect_write(&scene, remote, IBV_WC_REM_ACCESS_ERR);
}

static void it_outlives_its_qp(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));
	struct remote remote = open_windows(&scene);

	/* A QP with a window of type 2A cannot be destroyed. */
	if (!(device()->attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B))
		peer_skip("the device has no windows of type 2B");
	destroy(scene.endpoint->qp);
	scene.endpoint = connect_pair(RC());
	expect_write(&scene, remote,
		     type == IBV_MW_TYPE_1 ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
}
FOR_BOTH_TYPES(it_outlives_its_qp, 2);

static void it_holds_its_region_while_bound(enum ibv_mw_type type)
{
	for (int round = 0; round < 2; round++) {
		struct scene scene = new_scene(type, connect_pair(RC()));
		struct remote remote = open_windows(&scene);

		assert_int_not_equal(try_destroy(scene.buffer->mr), 0);
		expect_write(&scene, remote, IBV_WC_SUCCESS);
		if (round)
			close_window(&scene);
		else
			destroy(scene.window);
		destroy(scene.buffer->mr);
	}
}
FOR_BOTH_TYPES(it_holds_its_region_while_bound, 2);

PEER_TEST(type_1_lets_go_of_a_region_for_another, 2)
{
	struct scene scene = new_scene(IBV_MW_TYPE_1, connect_pair(RC()));
	struct ibv_mr *first = new_mr(device()->pd, scene.buffer->bytes, scene.buffer->size,
				      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	struct remote remote;

	scene.range.mr = first;
	bind_window(&scene, IBV_WC_SUCCESS);
	scene.range.mr = scene.buffer->mr;
	remote = open_windows(&scene);
	destroy(first);
	expect_write(&scene, remote, IBV_WC_SUCCESS);
}

static void it_holds_its_pd(enum ibv_mw_type type)
{
	struct ibv_pd *pd = new_pd();
	struct ibv_mw *window = new_window(pd, type);

	expect_error(try_destroy(pd), EBUSY);
	destroy(window);
	destroy(pd);
}
FOR_BOTH_TYPES(it_holds_its_pd, 1);

static void it_must_lie_in_its_region(enum ibv_mw_type type)
{
	for (int round = 0; round < 2; round++) {
		struct scene scene = new_scene(type, connect_pair(RC()));

		if (round)
			scene.range.addr -= MARGIN + 1;
		else
			scene.range.length += MARGIN + 1;
		bind_window(&scene, IBV_WC_MW_BIND_ERR);
		expect_state(scene.endpoint, IBV_QPS_ERR);
		destroy(scene.buffer->mr);
	}
}
FOR_BOTH_TYPES(it_must_lie_in_its_region, 2);

static void expect_bind_error(enum ibv_mw_type type, int region_access)
{
	struct scene scene = new_scene(type, connect_pair(RC()));

	scene.range.mr =
		new_mr(device()->pd, scene.buffer->bytes, scene.buffer->size, region_access);
	bind_window(&scene, IBV_WC_MW_BIND_ERR);
}

static void its_region_must_allow_binding(enum ibv_mw_type type)
{
	expect_bind_error(type, FULL_ACCESS);
}
FOR_BOTH_TYPES(its_region_must_allow_binding, 2);

static void its_region_must_allow_writing(enum ibv_mw_type type)
{
	expect_bind_error(type, IBV_ACCESS_MW_BIND);
}
FOR_BOTH_TYPES(its_region_must_allow_writing, 2);

static void its_qp_must_share_its_pd(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC(.pd = new_pd())));

	bind_window(&scene, IBV_WC_MW_BIND_ERR);
}
FOR_BOTH_TYPES(its_qp_must_share_its_pd, 2);

PEER_TEST(type_2_must_be_free_to_be_bound, 2)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(RC()));

	bind_window(&scene, IBV_WC_SUCCESS);
	bind_window(&scene, IBV_WC_MW_BIND_ERR);
}

static void a_flushed_bind_has_no_effect(enum ibv_mw_type type)
{
	struct scene scene = new_scene(type, connect_pair(RC()));

	move_to(scene.endpoint, IBV_QPS_ERR);
	bind_window(&scene, IBV_WC_WR_FLUSH_ERR);
	destroy(scene.buffer->mr);
}
FOR_BOTH_TYPES(a_flushed_bind_has_no_effect, 2);
