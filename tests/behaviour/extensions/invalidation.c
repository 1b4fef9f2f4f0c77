/* The ways to close a memory window, and their order among a QP's other requests. */
#include <unistd.h>

#include "tests/behaviour/support/window.h"

static void binding_again_retires_the_old_key(enum ibv_mw_type type)
{
	for (int large = 0; large < 2; large++) {
		struct scene scene = new_scene_of(type, connect_pair(RC()), large ? LARGE : LENGTH);
		struct remote old = open_windows(&scene);

		expect_write(&scene, old, IBV_WC_SUCCESS);
		if (type == IBV_MW_TYPE_2)
			close_window(&scene);
		expect_write(&scene, open_windows(&scene), IBV_WC_SUCCESS);
		expect_write(&scene, old, IBV_WC_REM_ACCESS_ERR);
	}
}
FOR_BOTH_TYPES(binding_again_retires_the_old_key, 2);

/* Neither the key that it had, nor the one that an empty bind gives it, is any good. */
static void its_owner_closes_it(enum ibv_mw_type type)
{
	for (int round = 0; round < 2; round++) {
		struct scene scene = new_scene(type, connect_pair(RC()));
		struct remote remote = open_windows(&scene);

		expect_write(&scene, remote, IBV_WC_SUCCESS);
		close_window(&scene);
		if (round)
			remote.rkey = peer_swap_value(scene.key);
		expect_write(&scene, remote, IBV_WC_REM_ACCESS_ERR);
	}
}
FOR_BOTH_TYPES(its_owner_closes_it, 2);

static void nothing_lands_after(enum ibv_mw_type type, bool deallocation)
{
	static const size_t sizes[] = { SMALL, MEDIUM, LARGE, 2 * MIB };
	struct random random = random_stream(type);

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
		struct scene scene = new_scene_of(type, connect_pair(RC()), sizes[i]);
		struct work write = { IBV_WR_RDMA_WRITE, .local = slice(scene.buffer, 0, sizes[i]),
				      .remote = open_windows(&scene) };
		struct ibv_wc wc;

		if (is_requester()) {
			assert_int_equal(
				stream_until_failure(scene.endpoint, write, 8, wake_responder),
				IBV_WC_REM_ACCESS_ERR);
			peer_barrier();
			continue;
		}
		peer_wait(REQUESTER);
		usleep(random_below(&random, 500));
		if (deallocation) {
			destroy(scene.window);
		} else {
			scene.range.length = 0;
			expect_ok(type == IBV_MW_TYPE_1
					  ? try_bind(&scene)
					  : try_post(scene.endpoint,
						     WORK(IBV_WR_LOCAL_INV, .key = scene.key)));
			/*
			 * The refusal of the next write may flush it, once it has had its effect.
			 */
			wc = next_completion(scene.endpoint->send_cq);
			if (wc.status != IBV_WC_WR_FLUSH_ERR)
				expect_status(&wc, IBV_WC_SUCCESS);
		}
		fill_blank(scene.buffer->bytes, scene.buffer->size);
		peer_barrier();
		expect_blank(scene.buffer->bytes, scene.buffer->size);
	}
}
PEER_CASE(nothing_lands_after, an_empty_bind, 2, IBV_MW_TYPE_1, false);
PEER_CASE(nothing_lands_after, invalidation, 2, IBV_MW_TYPE_2, false);
PEER_CASE(nothing_lands_after, deallocation_of_type_1, 2, IBV_MW_TYPE_1, true);
PEER_CASE(nothing_lands_after, deallocation_of_type_2, 2, IBV_MW_TYPE_2, true);

static void expect_invalidation(const struct scene *scene, size_t length)
{
	struct ibv_wc wc = expect_received(scene->endpoint, 1, length);
	unsigned stale = device_differs(AN_INVALIDATION_KEEPS_OLD_FLAGS) ? IBV_WC_WITH_IMM : 0;

	assert_int_equal(wc.opcode, IBV_WC_RECV);
	assert_int_equal(wc.wc_flags & (IBV_WC_WITH_INV | IBV_WC_WITH_IMM),
			 IBV_WC_WITH_INV | stale);
	assert_int_equal(wc.invalidated_rkey, scene->key);
}

static void a_send_closes_it(enum ibv_qp_type type, size_t size)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(SETTINGS(type)));
	struct buffer *out = new_pattern_buffer(size + 1, PATTERN(1)), *in = new_buffer(size + 1);
	struct remote remote = open_windows(&scene);

	if (type == IBV_QPT_RC)
		expect_write(&scene, remote, IBV_WC_SUCCESS);
	post_receive(scene.endpoint, 1, whole(in));
	peer_barrier();
	perform(scene.endpoint, IBV_WR_SEND_WITH_INV, .local = slice(out, 0, size),
		.key = remote.rkey);
	expect_invalidation(&scene, size);
	expect_pattern(in->bytes, size, PATTERN(1));
	expect_blank(in->bytes + size, 1);
	if (type == IBV_QPT_RC)
		expect_write(&scene, remote, IBV_WC_REM_ACCESS_ERR);
	destroy(scene.buffer->mr);
}
PEER_CASE(a_send_closes_it, rc_empty, 2, IBV_QPT_RC, 0);
FOR_SIZES(a_send_closes_it, rc, 2, IBV_QPT_RC);
FOR_SIZES(a_send_closes_it, uc, 2, IBV_QPT_UC);

static void a_send_closes_it_in_its_turn(size_t size)
{
	struct scene scene = new_scene_of(IBV_MW_TYPE_2, connect_pair(RC()), size);
	struct remote remote = open_windows(&scene);
	struct work works[] = {
		{ IBV_WR_RDMA_WRITE, 1, slice(scene.buffer, 0, size), .remote = remote },
		{ IBV_WR_SEND_WITH_INV, 2, .key = remote.rkey },
		{ IBV_WR_RDMA_WRITE, 3, slice(scene.buffer, 1, size), .remote = remote },
	};

	post_receive(scene.endpoint, 1, NO_DATA);
	peer_barrier();
	if (is_requester()) {
		post_chain(scene.endpoint, works, 3);
		expect_done(scene.endpoint, 1);
		expect_done(scene.endpoint, 2);
		expect_send_status(scene.endpoint, 3, IBV_WC_REM_ACCESS_ERR);
	}
	peer_barrier();
	if (!is_requester()) {
		expect_invalidation(&scene, 0);
		expect_pattern(scene.buffer->bytes + MARGIN, size, 0);
	}
}
FOR_EACH_SIZE(a_send_closes_it_in_its_turn, 2);

/* Were a refused try to close the window, the next would find its key invalid. */
static void a_send_closes_it_only_when_received(size_t size)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(RC(.min_rnr_timer = 1)));
	struct buffer *data = new_buffer(size);
	struct remote remote = open_windows(&scene);

	if (is_requester()) {
		fill_pattern(data->bytes, size, PATTERN(1));
		post(scene.endpoint, IBV_WR_SEND_WITH_INV, .local = whole(data),
		     .key = remote.rkey);
		peer_wake(RESPONDER);
		await_receives(RESPONDER);
		expect_done(scene.endpoint, 0);
		return;
	}
	peer_wait(REQUESTER);
	expect_quiet(scene.endpoint);
	assert_int_not_equal(try_destroy(scene.buffer->mr), 0);
	post_receive(scene.endpoint, 1, whole(data));
	announce_receives(scene.endpoint, REQUESTER);
	expect_invalidation(&scene, size);
	expect_pattern(data->bytes, size, PATTERN(1));
	destroy(scene.buffer->mr);
}
FOR_EACH_SIZE(a_send_closes_it_only_when_received, 2);

/* Each would fail if it were done twice. */
PEER_TEST(a_retry_repeats_no_bind_or_invalidation, 2)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(RC(.min_rnr_timer = 1)));

	if (!is_requester()) {
		struct work works[5] = { { IBV_WR_SEND, .id = 1 }, bind_work(&scene) };

		works[2] = (struct work){ IBV_WR_LOCAL_INV, INVALIDATE_ID, .key = scene.key };
		works[3] = bind_work(&scene);
		works[4] = (struct work){ IBV_WR_SEND, .id = 2 };
		post_chain(scene.endpoint, works, 5);
		peer_wake(REQUESTER);
		for (int id = 1; id <= 2; id++)
			await_receives(REQUESTER);
		for (int i = 0; i < 5; i++)
			assert_int_equal(expect_done(scene.endpoint, works[i].id).opcode,
					 completion_opcode(works[i].opcode));
	} else {
		peer_wait(RESPONDER);
		for (int id = 1; id <= 2; id++) {
			expect_quiet(scene.endpoint);
			post_receive(scene.endpoint, id, NO_DATA);
			announce_receives(scene.endpoint, RESPONDER);
			expect_received(scene.endpoint, id, 0);
		}
	}
	expect_write(&scene,
		     trade_remote(peer_rank() ^ 1, (struct remote){ scene.range.addr, scene.key }),
		     IBV_WC_SUCCESS);
}

static void lend(struct scene *scene, struct buffer *note, unsigned round)
{
	struct work works[] = { bind_work(scene), { IBV_WR_SEND, 2, .local = whole(note) } };
	uint8_t *bytes = scene->buffer->bytes;

	works[0].unsignalled = true;
	store_word(note->bytes, scene->range.addr);
	store_word(note->bytes + 8, scene->key);
	post_receive(scene->endpoint, 1, NO_DATA);
	if (scene->endpoint->builder)
		expect_ok(try_batch(scene->endpoint, works, 2));
	else
		post_chain(scene->endpoint, works, 2);
	expect_done(scene->endpoint, 2);
	expect_invalidation(scene, 0);
	expect_pattern(bytes + MARGIN, LENGTH, round % MARGIN);
	fill_blank(bytes + MARGIN, LENGTH);
	expect_blank(bytes, scene->buffer->size);
}

static void borrow(struct scene *scene, struct buffer *note, unsigned round)
{
	struct remote remote;

	expect_received(scene->endpoint, 1, note->size);
	remote = (struct remote){ load_word(note->bytes), load_word(note->bytes + 8) };
	post_receive(scene->endpoint, 1, whole(note));
	post(scene->endpoint, IBV_WR_RDMA_WRITE, .unsignalled = true, .remote = remote,
	     .local = slice(scene->buffer, round % MARGIN, LENGTH));
	perform(scene->endpoint, IBV_WR_SEND_WITH_INV, .key = remote.rkey);
}

/* As storage protocols do, and for long enough that the key's low byte wraps. */
static void a_key_may_follow_its_bind(bool built)
{
	uint64_t ops = built ? usual_send_ops(IBV_QPT_RC) | WINDOW_OPS : 0;
	struct scene scene = new_scene(IBV_MW_TYPE_2, connect_pair(RC(.send_ops = ops)));
	struct buffer *note = new_buffer(16);

	if (is_requester())
		post_receive(scene.endpoint, 1, whole(note));
	peer_barrier();
	for (unsigned round = 0; round < scaled(300); round++) {
		peer_note("round %u", round);
		(is_requester() ? borrow : lend)(&scene, note, round);
	}
	peer_barrier();
	struct remote remote = open_windows(&scene);

	close_window(&scene);
	expect_write(&scene, remote, IBV_WC_REM_ACCESS_ERR);
}
PEER_CASE(a_key_may_follow_its_bind, posted, 2, false);
PEER_CASE(a_key_may_follow_its_bind, built, 2, true);

enum bad_key {
	UNKNOWN,
	STALE,
	OF_TYPE_1,
	OF_A_REGION,
	OF_ANOTHER_QP
};

/* The window stays bound, on an endpoint that need not be the scene's. */
static uint32_t bad_key(struct scene *scene, enum bad_key kind)
{
	*scene = new_scene(kind == OF_TYPE_1 ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2, connect_pair(RC()));
	bind_window(scene, IBV_WC_SUCCESS);
	if (kind == OF_ANOTHER_QP)
		scene->endpoint = connect_pair(RC());
	switch (kind) {
	case UNKNOWN:
		return 0x7654321f;
	case STALE:
		return scene->key ^ 0x80;
	case OF_A_REGION:
		return scene->buffer->mr->rkey;
	default:
		return scene->key;
	}
}

/* Devices give different statuses here, and the sender's may be success. */
static void a_send_cannot_close(enum bad_key kind)
{
	if (kind == OF_ANOTHER_QP)
		require_software_device(
			"a send closes only the windows of the QP that receives it");
	for (int large = 0; large < 2; large++) {
		struct scene scene;
		uint32_t key = peer_swap_value(bad_key(&scene, kind));
		struct buffer *data = new_buffer(large ? LARGE : SMALL);

		post_receive(scene.endpoint, 1, whole(data));
		peer_barrier();
		if (is_requester()) {
			post(scene.endpoint, IBV_WR_SEND_WITH_INV, .local = whole(data),
			     .key = key);
			if (device_is_software())
				expect_send_status(scene.endpoint, 0, IBV_WC_REM_ACCESS_ERR);
			else
				next_completion(scene.endpoint->send_cq);
		} else {
			assert_int_not_equal(next_completion(scene.endpoint->recv_cq).status,
					     IBV_WC_SUCCESS);
			expect_state(scene.endpoint, IBV_QPS_ERR);
			assert_int_not_equal(try_destroy(scene.buffer->mr), 0);
		}
		peer_barrier();
	}
}
PEER_CASE(a_send_cannot_close, an_unknown_key, 2, UNKNOWN);
PEER_CASE(a_send_cannot_close, a_stale_key, 2, STALE);
PEER_CASE(a_send_cannot_close, type_1, 2, OF_TYPE_1);
PEER_CASE(a_send_cannot_close, a_region, 2, OF_A_REGION);
PEER_CASE(a_send_cannot_close, the_window_of_another_qp, 2, OF_ANOTHER_QP);

static void its_owner_cannot_invalidate(enum bad_key kind)
{
	struct scene scene;
	uint32_t key = bad_key(&scene, kind);

	if (device_differs(ENDS_FAIL_TOGETHER)) {
		peer_barrier();
		if (!is_requester())
			return;
	}
	post(scene.endpoint, IBV_WR_LOCAL_INV, .key = key);
	assert_int_not_equal(next_completion(scene.endpoint->send_cq).status, IBV_WC_SUCCESS);
	expect_state(scene.endpoint, IBV_QPS_ERR);
	assert_int_not_equal(try_destroy(scene.buffer->mr), 0);
}
PEER_CASE(its_owner_cannot_invalidate, an_unknown_key, 2, UNKNOWN);
PEER_CASE(its_owner_cannot_invalidate, a_stale_key, 2, STALE);
PEER_CASE(its_owner_cannot_invalidate, type_1, 2, OF_TYPE_1);
PEER_CASE(its_owner_cannot_invalidate, a_region, 2, OF_A_REGION);
