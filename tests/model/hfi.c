/* What our provider adds to rdmavt: lists of any length, reasons, inline data and late flushes. */
#include <pthread.h>
#include <string.h>

#include "tests/model/programs.h"

/* Request i copies byte i. The one at `bad` has a wrong lkey, which only the kernel can tell. */
static void a_list_is_posted_up_to_a_bad_key(uint32_t count, uint32_t bad)
{
	struct endpoint *endpoint = new_loop(RC(.depth = count));
	struct buffer *out = new_buffer(count), *in = new_buffer(count);
	struct ibv_send_wr *list = new_memory(count * sizeof(*list)), *refused = NULL;
	struct work *works = new_memory(count * sizeof(*works));

	fill_pattern(out->bytes, count, 1);
	for (uint32_t i = 0; i < count; i++) {
		works[i] = *WORK(IBV_WR_RDMA_WRITE, .id = i, .local = slice(out, i, 1),
				 .remote = remote_at(remote_of(in->mr), i));
		works[i].local.lkey ^= i == bad;
		list[i] = request_for(endpoint, &works[i]);
		list[i].next = i + 1 < count ? &list[i + 1] : NULL;
	}
	expect_error(ibv_post_send(endpoint->qp, list, &refused), bad < count ? EINVAL : 0);
	assert_ptr_equal(refused, bad < count ? &list[bad] : NULL);
	if (refused)
		expect_reason("region of its lkey");
	for (uint32_t i = 0; i < bad; i++)
		expect_done(endpoint, i);
	expect_quiet(endpoint);
	expect_pattern(in->bytes, bad, 1);
	expect_blank(in->bytes + bad, count - bad);
}
PEER_CASE(a_list_is_posted_up_to_a_bad_key, first, 1, 5, 0);
PEER_CASE(a_list_is_posted_up_to_a_bad_key, on_the_stack, 1, 100, 57);
PEER_CASE(a_list_is_posted_up_to_a_bad_key, on_the_heap, 1, 500, 499);
PEER_CASE(a_list_is_posted_up_to_a_bad_key, in_parts, 1, 2500, 2000);
PEER_CASE(a_list_is_posted_up_to_a_bad_key, none, 1, 2500, 2500);

static void expect_invalid(const struct endpoint *endpoint, struct work *work, const char *reason)
{
	expect_error(try_post(endpoint, work), EINVAL);
	expect_reason(reason);
}

PEER_TEST(refusals_say_why, 1)
{
	struct endpoint *endpoint = new_loop(RC(.max_rd_atomic = 0));
	struct buffer *buffer = new_buffer(2 * device()->mtu);

	expect_invalid(new_endpoint(RC()), WORK(IBV_WR_SEND), "in RESET");
	expect_invalid(endpoint, WORK(IBV_WR_RDMA_READ), "max_rd_atomic is 0");
	expect_invalid(endpoint, WORK(IBV_WR_ATOMIC_FETCH_AND_ADD, .local = slice(buffer, 1, 8)),
		       "aligned to 8");
	expect_invalid(endpoint, WORK(IBV_WR_SEND, .local = { 0, 8, 0 }, .flags = IBV_SEND_INLINE),
		       "the address 0");
	expect_invalid(new_loop(UD()), WORK(IBV_WR_SEND, .local = whole(buffer)), "MTU");
	perform(endpoint, IBV_WR_RDMA_WRITE, .flags = IBV_SEND_INLINE);
}

/* The kernel has flushed the ring already when these come, and nothing has told the provider. */
static void late_receives_are_flushed(bool by_polling)
{
	struct endpoint *endpoint = new_loop(RC(.depth = 3));
	struct buffer *buffer = new_buffer(8);
	struct remote wrong = remote_at(remote_of(buffer->mr), 1);

	post_receive(endpoint, 0, NO_DATA);
	post(endpoint, IBV_WR_RDMA_WRITE, .local = whole(buffer), .remote = wrong);
	await_state(endpoint, IBV_QPS_ERR);
	for (uint64_t id = 1; id <= 3; id++)
		post_receive(endpoint, id, NO_DATA);
	if (!by_polling)
		move_to(endpoint, IBV_QPS_ERR);
	for (uint64_t id = 0; id <= 3; id++)
		expect_receive_status(endpoint, id, IBV_WC_WR_FLUSH_ERR);
	expect_empty(endpoint->recv_cq);
}
PEER_CASE(late_receives_are_flushed, at_a_poll, 1, true);
PEER_CASE(late_receives_are_flushed, at_a_modify, 1, false);

static struct ibv_wc next_by_cursor(struct ibv_cq_ex *cq)
{
	struct ibv_wc wc;

	peer_await(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }));
	wc = (struct ibv_wc){ .status = cq->status,
			      .byte_len = ibv_wc_read_byte_len(cq),
			      .wc_flags = ibv_wc_read_wc_flags(cq),
			      .invalidated_rkey = ibv_wc_read_invalidated_rkey(cq) };
	ibv_end_poll(cq);
	return wc;
}

/* hfi1 invalidates a region, and takes a wrong key for a plain send. qib lacks the opcode. */
static void a_send_invalidates(bool by_cursor, bool right_key)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 4, .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct ibv_cq_ex *cq =
		own(expect_created(ibv_create_cq_ex(device()->context, &attr)), end_cq);
	struct endpoint *endpoint = new_loop(RC(.recv_cq = ibv_cq_ex_to_cq(cq)));
	struct buffer *out = new_pattern_buffer(SMALL, 1), *in = new_buffer(SMALL);
	struct buffer *target = new_buffer(SMALL);
	struct work *send = WORK(IBV_WR_SEND_WITH_INV, .local = whole(out));
	struct ibv_send_wr request = request_for(endpoint, send);
	struct ibv_wc wc;

	request.invalidate_rkey = target->mr->rkey ^ !right_key;
	if (!(device()->attr.device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS)) {
		expect_error(try_post_request(endpoint, &request), EOPNOTSUPP);
		expect_quiet(endpoint);
		return;
	}
	post_receive(endpoint, 0, whole(in));
	expect_ok(try_post_request(endpoint, &request));
	expect_done(endpoint, 0);
	wc = by_cursor ? next_by_cursor(cq) : next_completion(endpoint->recv_cq);
	expect_status(&wc, IBV_WC_SUCCESS);
	assert_int_equal(wc.byte_len, SMALL);
	assert_int_equal(wc.wc_flags, right_key ? IBV_WC_WITH_INV : 0);
	if (right_key)
		assert_int_equal(wc.invalidated_rkey, target->mr->rkey);
	expect_pattern(in->bytes, SMALL, 1);

	post(endpoint, IBV_WR_RDMA_WRITE, .local = whole(out), .remote = remote_of(target->mr));
	expect_send_status(endpoint, 0, right_key ? IBV_WC_REM_ACCESS_ERR : IBV_WC_SUCCESS);
}
PEER_CASE(a_send_invalidates, polled, 1, false, true);
PEER_CASE(a_send_invalidates, by_cursor, 1, true, true);
PEER_CASE(a_send_invalidates, nothing_with_a_wrong_key, 1, false, false);

static void post_twice(void *endpoint)
{
	post(endpoint, IBV_WR_RDMA_WRITE, .id = 1);
	expect_invalid(endpoint, WORK(IBV_WR_RDMA_READ), "max_rd_atomic is 0");
}

/* The kernel refuses its write(). */
PEER_TEST(a_forked_child_may_post, 1)
{
	struct endpoint *endpoint = new_loop(RC(.max_rd_atomic = 0));

	peer_join(peer_fork(post_twice, endpoint));
	expect_done(endpoint, 1);
}

#define ROOM 256

/* From memory with no key, which is spoilt straight afterwards. */
static int try_inline(const struct endpoint *endpoint, uint64_t id, size_t size)
{
	uint8_t bytes[2 * KIB];
	struct ibv_sge list[] = { { (uintptr_t)bytes, 1, 0xbad },
				  { (uintptr_t)(bytes + 1), size - 1, 0xbad } };
	int error;

	fill_pattern(bytes, size, PATTERN(id));
	error = try_post(endpoint, WORK(IBV_WR_SEND, .id = id, .list = list, .list_length = 2,
					.flags = IBV_SEND_INLINE));
	fill_blank(bytes, sizeof(bytes));
	return error;
}

static void expect_inline(const struct endpoint *endpoint, uint64_t id, size_t size)
{
	struct buffer *in = new_buffer(size);

	post_receive(endpoint, id, whole(in));
	expect_received(endpoint, id, size);
	expect_done(endpoint, id);
	expect_pattern(in->bytes, size, PATTERN(id));
}

/* With no receive posted, each waits in the kernel while later ones are copied, and refused. */
PEER_TEST(inline_data_is_copied, 1)
{
	struct endpoint *endpoint = new_loop(RC(.depth = 3, .sges = 2));

	assert_int_equal(endpoint->cap.max_inline_data, 0);
	for (uint64_t id = 0; id < 3; id++)
		expect_ok(try_inline(endpoint, id, ROOM - id));
	for (uint64_t id = 0; id < 9; id++) {
		expect_error(try_inline(endpoint, 100, ROOM), ENOMEM);
		expect_error(try_inline(endpoint, 101, ROOM), ENOMEM);
		expect_inline(endpoint, id, ROOM - id);
		expect_ok(try_inline(endpoint, id + 3, ROOM - id - 3));
	}
}

/* Beyond `room` the kernel is given the keys, which are wrong. */
static void inline_room_follows_the_request(enum ibv_qp_type type, uint32_t asked, size_t room)
{
	struct endpoint *endpoint = new_endpoint(SETTINGS(type));
	struct ibv_qp_init_attr attr = { .send_cq = endpoint->send_cq,
					 .recv_cq = endpoint->recv_cq,
					 .cap = { 4, 4, 2, 1, asked },
					 .qp_type = type };

	endpoint->qp = new_qp(device()->pd, &attr);
	endpoint->self.qp_num = endpoint->peer.qp_num = endpoint->qp->qp_num;
	bring_up(endpoint, IBV_QPS_RTS);
	for (uint64_t id = 0; id < 6; id++) {
		struct buffer *in = new_buffer(room + header_bytes(endpoint));

		post_receive(endpoint, id, whole(in));
		expect_ok(try_inline(endpoint, id, room));
		expect_received(endpoint, id, room);
		expect_done(endpoint, id);
		expect_pattern(in->bytes + header_bytes(endpoint), room, PATTERN(id));
	}
	expect_error(try_inline(endpoint, 9, room + 1), EINVAL);
}
PEER_CASE(inline_room_follows_the_request, little, 1, IBV_QPT_UD, 16, ROOM);
PEER_CASE(inline_room_follows_the_request, odd, 1, IBV_QPT_UC, 301, 301);
PEER_CASE(inline_room_follows_the_request, most, 1, IBV_QPT_RC, UINT32_MAX, KIB);

#define EACH_THREAD 16

static void *post_inline_as_thread(void *endpoint)
{
	static _Atomic uint64_t next;

	for (int i = 0; i < EACH_THREAD; i++)
		expect_ok(try_inline(endpoint, next++, ROOM));
	return NULL;
}

PEER_TEST(inline_data_of_threads_is_kept_apart, 1)
{
	struct endpoint *endpoint = new_loop(RC(.depth = 4 * EACH_THREAD, .sges = 2));
	struct buffer *in = new_buffer(ROOM);
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		expect_ok(pthread_create(&threads[i], NULL, post_inline_as_thread, endpoint));
	for (int i = 0; i < 4; i++)
		expect_ok(pthread_join(threads[i], NULL));
	for (int i = 0; i < 4 * EACH_THREAD; i++) {
		post_receive(endpoint, i, whole(in));
		expect_received(endpoint, i, ROOM);
		expect_pattern(in->bytes, ROOM, PATTERN(next_completion(endpoint->send_cq).wr_id));
	}
}

/* Each of these works with rdma-core, which ignores the flag. */
PEER_TEST(inline_flag_is_never_refused, 1)
{
	static const size_t sizes[] = { 8, 2 * KIB, ROOM, ROOM + 1, 8, 8 };
	struct endpoint *endpoint = new_loop(RC());
	struct buffer *out = new_pattern_buffer(8 * KIB, 1), *in = new_buffer(8 * KIB);
	struct work works[6];
	size_t at = 0;

	for (size_t i = 0; i < 6; at += sizes[i++]) {
		bool reads = i == 4;

		works[i] = *WORK(reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, .id = i,
				 .local = slice(reads ? in : out, at, sizes[i]),
				 .remote = remote_at(remote_of((reads ? out : in)->mr), at),
				 .flags = i ? IBV_SEND_INLINE : 0);
	}
	post_chain(endpoint, works, 6);
	for (size_t i = 0; i < 6; i++)
		expect_done(endpoint, i);
	expect_pattern(in->bytes, at, 1);
	expect_blank(in->bytes + at, in->size - at);
}

static void post_inline_as_child(void *endpoint)
{
	expect_ok(try_inline(endpoint, 2, 20));
}

PEER_TEST(inline_data_of_a_forked_child_is_copied, 1)
{
	struct endpoint *endpoint = new_loop(RC(.sges = 2));

	expect_ok(try_inline(endpoint, 1, 10));
	peer_join(peer_fork(post_inline_as_child, endpoint));
	expect_ok(try_inline(endpoint, 3, 30));
	for (uint64_t id = 1; id <= 3; id++)
		expect_inline(endpoint, id, 10 * id);
}
