/* The ibv_wr_* calls. invalidation.c has those for windows. */
#include <endian.h>
#include <pthread.h>

#include "tests/behaviour/support/batch.h"
#include "tests/behaviour/support/traffic.h"

#define PIECES 3
#define GAP ((size_t)16)
#define MAX_INLINE 96

enum setter {
	SGE,
	SGE_LIST,
	INLINE_DATA,
	INLINE_LIST
};

static void *address_of(const struct ibv_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

/* Pieces lie apart, and in reverse. Returns their number. */
static int cut(const struct buffer *buffer, size_t size, enum setter setter, struct ibv_sge *list)
{
	int count = setter == SGE_LIST || setter == INLINE_LIST ? (size ? PIECES : 0) : 1;
	size_t end = buffer->size;

	for (int i = 0; i < count; i++) {
		size_t length = i + 1 < count ? size / 3 : size;

		end -= GAP + length;
		size -= length;
		list[i] = slice(buffer, end, length);
	}
	return count;
}

static void set_data(struct ibv_qp_ex *qp, enum setter setter, struct ibv_sge *list, int count)
{
	struct ibv_data_buf pieces[PIECES] = { 0 };

	for (int i = 0; i < count; i++)
		pieces[i] = (struct ibv_data_buf){ address_of(&list[i]), list[i].length };
	if (setter == SGE)
		ibv_wr_set_sge(qp, list->lkey, list->addr, list->length);
	else if (setter == SGE_LIST)
		ibv_wr_set_sge_list(qp, count, list);
	else if (setter == INLINE_DATA)
		ibv_wr_set_inline_data(qp, pieces->addr, pieces->length);
	else
		ibv_wr_set_inline_data_list(qp, count, pieces);
}

static void request(const struct endpoint *endpoint, const struct work *work, enum setter setter,
		    size_t size)
{
	struct buffer *buffer = new_buffer(size + (PIECES + 1) * GAP);
	struct ibv_sge list[PIECES] = { 0 };
	int count = cut(buffer, size, setter, list);
	struct ibv_qp_ex *qp = start_batch(endpoint);
	uint64_t origin = 0;

	for (int i = 0; i < count && !fetches(work->opcode); origin += list[i++].length)
		fill_pattern(address_of(&list[i]), list[i].length, origin);
	build_header(endpoint, work);
	set_data(qp, setter, list, count);
	/* The setter has made its copy. */
	if (setter >= INLINE_DATA)
		fill_blank(buffer->bytes, buffer->size);
	expect_ok(ibv_wr_complete(qp));
	assert_int_equal(expect_done(endpoint, work->id).opcode, completion_opcode(work->opcode));
	if (!fetches(work->opcode))
		return;
	for (int i = 0; i < count; origin += list[i++].length) {
		expect_pattern(address_of(&list[i]), list[i].length, origin);
		fill_blank(address_of(&list[i]), list[i].length);
	}
	expect_blank(buffer->bytes, buffer->size);
}

static void carry(const struct endpoint *endpoint, enum ibv_wr_opcode opcode, enum setter setter,
		  size_t size)
{
	size_t header = header_bytes(endpoint);
	struct buffer *target = new_buffer(header + size + GAP);
	struct work work = { opcode, .id = 0x123456789abcdef0, .immediate = 0x01020304 + size };

	peer_note("opcode %d, setter %d, %zu bytes", opcode, setter, size);
	if (fetches(opcode))
		fill_pattern(target->bytes, size, 0);
	/* After a plain write, an empty send marks its arrival. */
	if (!is_requester())
		post_receive(endpoint, 1, is_send(opcode) ? whole(target) : NO_DATA);
	work.remote = swap_buffers(target);
	if (is_requester()) {
		request(endpoint, &work, setter, size);
		if (!consumes_receive(opcode))
			perform(endpoint, IBV_WR_SEND);
		return;
	}
	struct ibv_wc wc = expect_received(endpoint, 1, consumes_receive(opcode) ? size : 0);

	assert_int_equal(!!(wc.wc_flags & IBV_WC_WITH_IMM), has_immediate(opcode));
	if (has_immediate(opcode))
		assert_int_equal(be32toh(wc.imm_data), work.immediate);
	expect_pattern(target->bytes + header, size, 0);
	expect_blank(target->bytes + header + size, GAP);
}

static void every_builder_with_every_setter(enum ibv_qp_type type)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
						      IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
						      IBV_WR_RDMA_READ };
	struct endpoint *endpoint =
		connect_pair(BUILT(type, .sges = PIECES, .max_inline = MAX_INLINE));
	int count = type == IBV_QPT_UD ? 2 : type == IBV_QPT_UC ? 4 : 5;

	for (int i = 0; i < count; i++) {
		if (opcodes[i] == IBV_WR_SEND_WITH_IMM && device_differs(NO_SEND_WITH_IMMEDIATE))
			continue;
		for (enum setter setter = SGE;
		     setter <= (fetches(opcodes[i]) ? SGE_LIST : INLINE_LIST); setter++) {
			size_t most = type == IBV_QPT_UD ? device()->mtu : LARGE;

			carry(endpoint, opcodes[i], setter, 0);
			carry(endpoint, opcodes[i], setter, 13);
			carry(endpoint, opcodes[i], setter,
			      setter >= INLINE_DATA ? endpoint->cap.max_inline_data : most);
		}
	}
}
FOR_ALL_TYPES(every_builder_with_every_setter, 2);

PEER_TEST(atomics_in_one_batch, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC));
	struct buffer *word = new_buffer(8), *results = new_buffer(24);
	struct ibv_sge last = slice(results, 16, 8);
	struct work works[] = {
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 0, slice(results, 0, 8), .compare_add = 1ULL << 40 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 1, slice(results, 8, 8), .compare_add = 5, .swap = 6 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 2, .list = &last, .list_length = 1,
		  .compare_add = (1ULL << 40) + 5, .swap = 7ULL << 50 },
	};

	require_atomics();
	store_word(word->bytes, 5);
	works[0].remote = works[1].remote = works[2].remote = swap_buffers(word);
	expect_ok(try_batch(endpoint, works, 3));
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(expect_done(endpoint, i).opcode,
				 completion_opcode(works[i].opcode));
		assert_int_equal(load_word(results->bytes + 8 * i), i ? (1ULL << 40) + 5 : 5);
	}
	peer_barrier();
	assert_int_equal(load_word(word->bytes), 7ULL << 50);
}

PEER_TEST(each_datagram_has_its_own_address, 2)
{
	struct endpoint *ends[] = { connect_pair(BUILT(IBV_QPT_UD)), connect_pair(UD()) };
	struct buffer *out = new_pattern_buffer(200, 0);
	struct buffer *in[] = { new_buffer(GRH_BYTES + 100), new_buffer(GRH_BYTES + 100) };
	struct ibv_qp_ex *qp;

	for (int i = 0; i < 2; i++)
		post_receive(ends[i], 1, whole(in[i]));
	peer_barrier();
	qp = start_batch(ends[0]);
	build(ends[0], WORK(IBV_WR_SEND, .id = 1, .local = slice(out, 0, 100)));
	/* The setters may come in either order. */
	qp->wr_id = 2;
	ibv_wr_send(qp);
	ibv_wr_set_sge(qp, out->mr->lkey, (uintptr_t)out->bytes + 100, 100);
	ibv_wr_set_ud_addr(qp, ends[1]->ah, ends[1]->peer.qp_num, QKEY);
	expect_ok(ibv_wr_complete(qp));
	for (size_t i = 0; i < 2; i++) {
		expect_done(ends[0], i + 1);
		assert_int_equal(expect_received(ends[i], 1, 100).src_qp, ends[0]->peer.qp_num);
		expect_pattern(in[i]->bytes + GRH_BYTES, 100, 100 * i);
	}
}

/* A send with no data, told apart by its number. */
#define NUMBERED(number, ...)                                                                      \
	WORK(immediate_opcode(), .id = (number), .immediate = (number), __VA_ARGS__)

static void post_receives(const struct endpoint *endpoint, unsigned count)
{
	struct ibv_sge room = header_bytes(endpoint) ? whole(new_buffer(GRH_BYTES)) : NO_DATA;

	while (count--)
		post_receive(endpoint, 1, room);
	peer_barrier();
}

static uint32_t next_number(const struct endpoint *endpoint)
{
	return be32toh(expect_received(endpoint, 1, 0).imm_data);
}

/* Both: that send is the next to arrive, and the last. */
static void expect_only(const struct endpoint *endpoint, uint32_t number)
{
	expect_done(endpoint, number);
	assert_int_equal(next_number(endpoint), number);
	expect_quiet(endpoint);
}

static void nothing_happens_before_complete(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(BUILT(type));
	struct ibv_qp_ex *qp;

	post_receives(endpoint, 2);
	qp = start_batch(endpoint);
	build(endpoint, NUMBERED(1));
	build(endpoint, NUMBERED(2));
	peer_barrier();
	expect_quiet(endpoint);
	peer_barrier();
	expect_ok(ibv_wr_complete(qp));
	expect_done(endpoint, 1);
	assert_int_equal(next_number(endpoint), 1);
	expect_only(endpoint, 2);
}
FOR_ALL_TYPES(nothing_happens_before_complete, 2);

static void an_aborted_batch_leaves_no_trace(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(BUILT(type, .depth = 4));

	post_receives(endpoint, 4);
	for (uint32_t i = 0; i < 2 * endpoint->cap.max_send_wr; i++) {
		struct ibv_qp_ex *qp = start_batch(endpoint);

		build(endpoint, NUMBERED(1));
		build(endpoint, NUMBERED(2));
		ibv_wr_abort(qp);
	}
	expect_ok(try_batch(endpoint, NULL, 0));
	expect_ok(try_batch(endpoint, NUMBERED(3), 1));
	expect_only(endpoint, 3);
}
FOR_ALL_TYPES(an_aborted_batch_leaves_no_trace, 2);

static void a_failed_batch_posts_nothing(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(BUILT(type, .max_inline = 32));
	struct buffer *buffer = new_buffer(4 * KIB);
	struct ibv_sge list[300];
	const struct work *faults[] = {
		NUMBERED(2, .list = list, .list_length = 300),
		NUMBERED(2, .local = slice(buffer, 0, endpoint->cap.max_inline_data + 1),
			 .flags = IBV_SEND_INLINE),
	};

	for (int i = 0; i < 300; i++)
		list[i] = slice(buffer, i, 1);
	post_receives(endpoint, 8);
	for (int i = 0; i < 2; i++) {
		const struct work works[] = { *NUMBERED(1), *faults[i], *NUMBERED(3) };
		int error = try_batch(endpoint, works, 3);

		assert_true(error == EINVAL || error == ENOMEM);
	}
	expect_ok(try_batch(endpoint, NUMBERED(4), 1));
	expect_only(endpoint, 4);
}
FOR_ALL_TYPES(a_failed_batch_posts_nothing, 2);

/* With no receives, nothing leaves the queue. */
PEER_TEST(a_batch_fits_whole_or_not_at_all, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC, .depth = 8, .min_rnr_timer = 1));
	uint32_t depth = endpoint->cap.max_send_wr;
	struct ibv_qp_ex *qp = start_batch(endpoint);

	for (uint32_t i = 1; i < depth; i++)
		build(endpoint, NUMBERED(i));
	expect_ok(ibv_wr_complete(qp));
	qp = start_batch(endpoint);
	for (uint32_t i = 0; i < 2; i++)
		build(endpoint, NUMBERED(1000));
	expect_error(ibv_wr_complete(qp), ENOMEM);
	expect_ok(try_batch(endpoint, NUMBERED(depth), 1));
	/* Nor may what overflows a full queue overwrite it. */
	if (!device_differs(A_BATCH_OVERWRITES_A_FULL_QUEUE)) {
		qp = start_batch(endpoint);
		for (uint32_t i = 0; i < 2 * depth; i++)
			build(endpoint, NUMBERED(1001));
		expect_error(ibv_wr_complete(qp), ENOMEM);
	}
	peer_barrier();
	for (uint32_t i = 1; i <= depth; i++) {
		post_receive(endpoint, 1, NO_DATA);
		agree_on_receives(endpoint);
		assert_int_equal(next_number(endpoint), i);
		expect_done(endpoint, i);
	}
	post_receives(endpoint, 2);
	expect_ok(try_batch(endpoint, NUMBERED(1002), 1));
	expect_only(endpoint, 1002);
}

PEER_TEST(the_builder_takes_the_id_and_flags, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC));
	struct ibv_qp_ex *qp;

	post_receives(endpoint, 2);
	qp = start_batch(endpoint);
	build_header(endpoint, NUMBERED(1, .unsignalled = true));
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_set_sge_list(qp, 0, NULL);
	build_header(endpoint, NUMBERED(2));
	qp->wr_id = 3;
	qp->wr_flags = 0;
	ibv_wr_set_sge_list(qp, 0, NULL);
	expect_ok(ibv_wr_complete(qp));
	assert_int_equal(next_number(endpoint), 1);
	expect_only(endpoint, 2);
}

PEER_TEST(the_solicited_flag, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC, .channel = channel));

	expect_ok(ibv_req_notify_cq(endpoint->recv_cq, 1));
	post_receives(endpoint, 2);
	expect_ok(try_batch(endpoint, NUMBERED(1), 1));
	assert_int_equal(next_number(endpoint), 1);
	expect_no_cq_event(channel);
	peer_barrier();
	expect_ok(try_batch(endpoint, NUMBERED(2, .flags = IBV_SEND_SOLICITED), 1));
	assert_ptr_equal(next_cq_event(channel), endpoint->recv_cq);
}

static void the_fence_flag(size_t size)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC));
	struct buffer *source = new_pattern_buffer(size, 0);
	struct buffer *between = new_buffer(size), *copy = new_buffer(size);
	struct work works[] = {
		{ IBV_WR_RDMA_READ, 1, whole(between), .unsignalled = true },
		{ IBV_WR_RDMA_WRITE, 2, whole(between), .flags = IBV_SEND_FENCE },
	};

	works[0].remote = swap_buffers(source);
	works[1].remote = swap_buffers(copy);
	expect_ok(try_batch(endpoint, works, 2));
	expect_done(endpoint, 2);
	await_delivery(endpoint);
	peer_barrier();
	expect_pattern(copy->bytes, size, 0);
}
FOR_EACH_SIZE(the_fence_flag, 2);

PEER_TEST(batches_and_lists_keep_one_order, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC, .depth = 16, .max_inline = 64));
	struct buffer *out = new_pattern_buffer(8 * KIB, 0), *in = new_buffer(16 * 4 * KIB);
	struct random random = random_stream(1);

	for (unsigned round = 0; round < scaled(100); round++) {
		struct work works[16];

		for (size_t i = 0; i < 16; i++) {
			size_t size = random_size(&random, 12);

			works[i] = (struct work){ IBV_WR_SEND, i,
						  .local = slice(out, round + i, size) };
			if (size <= 64 && random_below(&random, 2))
				works[i].flags = IBV_SEND_INLINE;
			post_receive(endpoint, i, slice(in, i * 4 * KIB, 4 * KIB));
		}
		peer_barrier();
		for (size_t i = 0, count; i < 16; i += count) {
			count = 1 + random_below(&random, 16 - i) / 3;
			if (random_below(&random, 2))
				post_chain(endpoint, works + i, count);
			else
				expect_ok(try_batch(endpoint, works + i, count));
		}
		for (size_t i = 0; i < 16; i++) {
			expect_done(endpoint, i);
			expect_received(endpoint, i, works[i].local.length);
			expect_pattern(in->bytes + i * 4 * KIB, works[i].local.length, round + i);
			fill_blank(in->bytes + i * 4 * KIB, works[i].local.length);
		}
		expect_blank(in->bytes, in->size);
	}
}

#define THREADS 4
#define BATCHES 80
#define IN_A_BATCH 3
#define FROM_ALL (THREADS * BATCHES * IN_A_BATCH)

struct poster {
	pthread_t thread;
	const struct endpoint *endpoint;
	uint32_t index;
};

static void *post_batches(void *argument)
{
	const struct poster *poster = argument;
	const struct endpoint *endpoint = poster->endpoint;

	for (uint32_t batch = 0; batch < BATCHES; batch++) {
		uint32_t first = (poster->index * BATCHES + batch) * IN_A_BATCH;
		struct work works[] = { *NUMBERED(first), *NUMBERED(first + 1),
					*NUMBERED(first + 2) };

		if (!poster->index) {
			post_chain(endpoint, works, IN_A_BATCH);
			continue;
		}
		start_batch(endpoint);
		for (int i = 0; i < IN_A_BATCH; i++) {
			build(endpoint, &works[i]);
			/* Gives the others their chance to intrude. */
			if (batch % 8 == 0)
				sched_yield();
		}
		expect_ok(ibv_wr_complete(endpoint->builder));
	}
	return NULL;
}

PEER_TEST(a_batch_excludes_other_threads, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC, .depth = FROM_ALL));
	struct poster posters[THREADS];
	uint32_t batches[THREADS] = { 0 }, number = 0;

	post_receives(endpoint, FROM_ALL);
	for (uint32_t i = 0; i < THREADS && is_requester(); i++) {
		posters[i] = (struct poster){ .endpoint = endpoint, .index = i };
		expect_ok(pthread_create(&posters[i].thread, NULL, post_batches, &posters[i]));
	}
	for (int i = 0; i < FROM_ALL; i++) {
		uint32_t due = number + 1, thread;

		if (is_requester()) {
			struct ibv_wc wc = next_completion(endpoint->send_cq);

			expect_status(&wc, IBV_WC_SUCCESS);
			number = wc.wr_id;
		} else {
			number = next_number(endpoint);
		}
		thread = number / (BATCHES * IN_A_BATCH);
		assert_in_range(thread, 0, THREADS - 1);
		if (i % IN_A_BATCH == 0)
			due = (thread * BATCHES + batches[thread]++) * IN_A_BATCH;
		assert_int_equal(number, due);
	}
	for (int i = 0; i < THREADS && is_requester(); i++)
		expect_ok(pthread_join(posters[i].thread, NULL));
}

PEER_TEST(traffic_goes_on_inside_a_batch, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC, PATIENT, .min_rnr_timer = 1));
	struct endpoint *other = connect_pair(BUILT(IBV_QPT_RC));
	struct buffer *out = new_pattern_buffer(4 * MIB, 0), *in = new_buffer(4 * MIB);
	struct ibv_qp_ex *qp;

	post(endpoint, IBV_WR_SEND, .id = 1, .local = whole(out));
	qp = start_batch(endpoint);
	build(endpoint, NUMBERED(2));
	peer_barrier();
	post_receive(endpoint, 1, whole(in));
	agree_on_receives(endpoint);
	expect_done(endpoint, 1);
	expect_received(endpoint, 1, in->size);
	expect_pattern(in->bytes, in->size, 0);
	trade_everything(other, peer_rank() ^ 1);
	post_receives(endpoint, 1);
	expect_ok(ibv_wr_complete(qp));
	expect_only(endpoint, 2);
}

PEER_TEST(a_qp_may_fail_inside_a_batch, 2)
{
	struct endpoint *endpoint = connect_pair(BUILT(IBV_QPT_RC));
	struct buffer *buffer = new_buffer(8);
	struct remote remote = swap_buffers(buffer);
	struct ibv_qp_ex *qp;

	post_receives(endpoint, 1);
	if (!is_requester())
		return;
	post(endpoint, IBV_WR_RDMA_WRITE, .id = 1, .local = whole(buffer),
	     .remote = remote_at(remote, 1));
	qp = start_batch(endpoint);
	build(endpoint, NUMBERED(2));
	expect_send_status(endpoint, 1, IBV_WC_REM_ACCESS_ERR);
	build(endpoint, NUMBERED(3, .unsignalled = true));
	expect_ok(ibv_wr_complete(qp));
	expect_send_status(endpoint, 2, IBV_WC_WR_FLUSH_ERR);
	expect_send_status(endpoint, 3, IBV_WC_WR_FLUSH_ERR);
	expect_empty(endpoint->send_cq);
}

static void a_bad_lkey_fails_in_its_completion(enum ibv_qp_type type)
{
	struct endpoint *endpoint = connect_pair(BUILT(type));
	struct ibv_sge source = whole(new_buffer(MEDIUM / 4));

	if (!is_requester() && device_differs(ENDS_FAIL_TOGETHER))
		return;
	source.lkey ^= 0x800000;
	post(endpoint, IBV_WR_SEND, .id = 1, .local = source);
	expect_send_status(endpoint, 1, bad_source_status());
}
FOR_ALL_TYPES(a_bad_lkey_fails_in_its_completion, 2);

PEER_TEST(a_qp_must_be_ready, 2)
{
	struct endpoint *endpoint = new_endpoint(BUILT(IBV_QPT_RC));

	skip_if_differs(SENDS_IGNORE_THE_STATE);
	meet(endpoint, peer_rank() ^ 1);
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= IBV_QPS_RTS; next++) {
		if (next == IBV_QPS_RTR && device_differs(NO_RTR))
			continue;
		expect_error(try_batch(endpoint, NUMBERED(1), 1), EINVAL);
		bring_up(endpoint, next);
	}
	post_receives(endpoint, 2);
	expect_ok(try_batch(endpoint, NUMBERED(2), 1));
	expect_only(endpoint, 2);
}

PEER_TEST(a_type_must_have_what_is_asked, 1)
{
	static const struct {
		enum ibv_qp_type type;
		uint64_t lacked;
	} cases[] = {
		{ IBV_QPT_UD, IBV_QP_EX_WITH_RDMA_WRITE },
		{ IBV_QPT_UD, IBV_QP_EX_WITH_RDMA_READ },
		{ IBV_QPT_UD, IBV_QP_EX_WITH_BIND_MW },
		{ IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_READ },
		{ IBV_QPT_UC, IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD },
		{ IBV_QPT_RC, IBV_QP_EX_WITH_TSO },
	};
	struct endpoint *model = new_endpoint(BUILT(IBV_QPT_RC));

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct ibv_qp_init_attr_ex attr = {
			.send_cq = model->send_cq,
			.recv_cq = model->recv_cq,
			.cap = { 1, 1, 1, 1, 0 },
			.qp_type = cases[i].type,
			.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
			.pd = device()->pd,
			.send_ops_flags = IBV_QP_EX_WITH_SEND | cases[i].lacked,
		};

		peer_note("case %zu", i);
		expect_not_created(ibv_create_qp_ex(device()->context, &attr), EOPNOTSUPP);
	}
	assert_null(ibv_qp_to_qp_ex(new_endpoint(RC())->qp));
}
