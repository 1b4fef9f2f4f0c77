/*
 * Every operation at once, in a seeded order, held against a model of the target's memory. Receives
 * come late, the sender drains now and then, and the target's region keeps being registered anew.
 * Over XRC two processes serve the same pages, so any lapse of order between them shows.
 */
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/behaviour/support/paging.h"
#include "tests/behaviour/support/random.h"
#include "tests/behaviour/support/window.h"
#include "tests/behaviour/support/xrc.h"

#define ROUNDS 100
#define ROUND 32
#define STEPS (ROUNDS * ROUND)
#define LONGEST (128 * KIB)
#define SPAN (LONGEST + 4 * KIB)
#define INLINE_MAX 64
#define AHEAD 4

#define RIGHTS (REMOTE_ACCESS | IBV_ACCESS_FLUSH_GLOBAL)
#define OPS                                                                                        \
	(usual_send_ops(IBV_QPT_RC) | WINDOW_OPS | IBV_QP_EX_WITH_FLUSH |                          \
	 IBV_QP_EX_WITH_ATOMIC_WRITE)
#define MIXED(type, ...)                                                                           \
	SETTINGS(type, .send_ops = OPS, .access = RIGHTS, .sges = 3, .max_inline = INLINE_MAX,     \
		 __VA_ARGS__)

enum way {
	PLAIN,
	PAGED,
	/* At the target a window; at the sender, inline if it can be. */
	THIRD,
	WAYS
};

struct step {
	enum ibv_wr_opcode opcode;
	int rank;
	uint32_t size, offset, cut;
	enum way here, there;
};

/* What the sender needs to know of a receiver. */
struct entrance {
	uint64_t address;
	uint32_t keys[WAYS];
	uint32_t spare_window;
	uint32_t srq_num;
};

static struct step step_of(unsigned index)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_SEND_WITH_INV,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_WRITE,
		IBV_WR_FLUSH,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_LOCAL_INV,
	};
	struct random random = random_stream(index);
	struct step step;

	step.opcode = opcodes[random_below(&random, sizeof(opcodes) / sizeof(opcodes[0]))];
	step.rank = 1 + (int)random_below(&random, peer_count() - 1);
	step.size = random_size(&random, 17);
	step.offset = random_size(&random, 12);
	if (step.opcode == IBV_WR_ATOMIC_WRITE || is_atomic(step.opcode)) {
		step.size = sizeof(uint64_t);
		step.offset &= ~7U;
	}
	step.cut = random_below(&random, step.size + 1);
	step.here = random_below(&random, WAYS);
	step.there = random_below(&random, WAYS);
	return step;
}

static uint8_t *map_span(int file)
{
	char path[32];
	uint8_t *span;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	fd = open(path, O_RDWR);
	assert_int_equal(ftruncate(fd, SPAN), 0);
	span = new_mapping(SPAN, PROT_READ | PROT_WRITE, MAP_SHARED, fd);
	close(fd);
	return span;
}

struct sender {
	struct endpoint *end;
	struct entrance entrances[3];
	/* A place for each request of a round, and what that must hold afterwards. */
	struct buffer *places;
	uint8_t *expected;
	struct ibv_mr *paged;
	struct ibv_mw *window;
	uint8_t *model;
};

static void predict(struct sender *sender, unsigned index, const struct step *step)
{
	uint8_t *expected = sender->expected + index % ROUND * LONGEST;
	uint8_t *there = sender->model + step->offset;

	fill_pattern(sender->places->bytes + index % ROUND * LONGEST, step->size, PATTERN(index));
	if (fetches(step->opcode))
		memcpy(expected, there, step->size);
	else
		fill_pattern(expected, step->size, PATTERN(index));

	if (is_atomic(step->opcode))
		store_word(there, load_word(there) + index);
	else if (step->opcode == IBV_WR_RDMA_WRITE || step->opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
		 step->opcode == IBV_WR_ATOMIC_WRITE)
		memcpy(there, expected, step->size);
}

static void add_step(struct sender *sender, unsigned index)
{
	const struct step step = step_of(index);
	const struct entrance *entrance = &sender->entrances[step.rank];
	struct ibv_qp_ex *builder = sender->end->builder;
	uint8_t *place = sender->places->bytes + index % ROUND * LONGEST;
	uint32_t plain = sender->places->mr->lkey;
	const struct ibv_sge list[] = {
		{ (uintptr_t)place, step.cut, step.here == PAGED ? sender->paged->lkey : plain },
		{ 0, 0, 0 },
		{ (uintptr_t)place + step.cut, step.size - step.cut, plain },
	};
	const struct work work = {
		step.opcode,
		.id = index,
		.remote = { entrance->address + step.offset, entrance->keys[step.there] },
		.unsignalled = index % ROUND != ROUND - 1,
		.immediate = index,
		.compare_add = index,
		.key = step.opcode == IBV_WR_LOCAL_INV ? sender->window->rkey
						       : entrance->spare_window,
		.srq_num = entrance->srq_num,
	};

	predict(sender, index, &step);
	builder->wr_id = index;
	builder->wr_flags = work.unsignalled ? 0 : IBV_SEND_SIGNALED;
	if (step.opcode == IBV_WR_ATOMIC_WRITE)
		ibv_wr_atomic_write(builder, work.remote.rkey, work.remote.address, place);
	else if (step.opcode == IBV_WR_FLUSH)
		ibv_wr_flush(builder, work.remote.rkey, work.remote.address, step.size,
			     IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	else
		build_header(sender->end, &work);
	if (entrance->srq_num &&
	    (step.opcode == IBV_WR_ATOMIC_WRITE || step.opcode == IBV_WR_FLUSH))
		ibv_wr_set_xrc_srqn(builder, entrance->srq_num);

	if (step.opcode == IBV_WR_ATOMIC_WRITE || step.opcode == IBV_WR_FLUSH ||
	    step.opcode == IBV_WR_LOCAL_INV)
		return;
	if (step.here == THIRD && step.size <= INLINE_MAX && !fetches(step.opcode))
		ibv_wr_set_inline_data(builder, place, step.size);
	else
		ibv_wr_set_sge_list(builder, 3, list);
}

static void drain(const struct endpoint *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };

	expect_ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
	peer_await(!query(end, IBV_QP_STATE).sq_draining);
	attr.qp_state = IBV_QPS_RTS;
	expect_ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
}

static void send_all(struct endpoint *end, const uint8_t *span)
{
	struct random random = random_stream(STEPS);
	struct sender sender = {
		.end = end,
		.places = new_buffer(ROUND * LONGEST),
		.expected = new_memory(ROUND * LONGEST),
		.paged = new_implicit_mr(IBV_ACCESS_LOCAL_WRITE),
		.window = new_window(device()->pd, IBV_MW_TYPE_2),
		.model = new_memory(SPAN),
	};

	for (int rank = 1; rank < peer_count(); rank++)
		peer_receive(rank, &sender.entrances[rank], sizeof(struct entrance));
	for (unsigned first = 0; first < STEPS; first += ROUND) {
		for (unsigned index = first; index < first + ROUND;) {
			start_batch(end);
			do
				add_step(&sender, index++);
			while (index % ROUND && random_below(&random, 4));
			expect_ok(ibv_wr_complete(end->builder));
			if (!random_below(&random, 8))
				drain(end);
		}
		expect_done(end, first + ROUND - 1);
		for (unsigned i = 0; i < ROUND; i++) {
			peer_note("step %u", first + i);
			expect_same(sender.places->bytes + i * LONGEST,
				    sender.expected + i * LONGEST, step_of(first + i).size);
		}
		expect_same(span, sender.model, SPAN);
	}
}

struct receiver {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	/* One of these. */
	const struct queue *queue;
	const struct endpoint *end;
};

static uint32_t window_onto(struct ibv_pd *pd, uint8_t *span)
{
	struct endpoint *binder = new_endpoint(RC(.pd = pd));
	struct ibv_mr *mr = new_mr(pd, span, SPAN, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	struct ibv_mw *window = new_window(pd, IBV_MW_TYPE_1);
	struct ibv_mw_bind bind = { 0, IBV_SEND_SIGNALED, { mr, (uintptr_t)span, SPAN, RIGHTS } };

	bring_up(binder, IBV_QPS_RTS);
	expect_ok(ibv_bind_mw(binder->qp, window, &bind));
	expect_done(binder, 0);
	return window->rkey;
}

/* The first step from `index` on that takes a receive of this peer's, or STEPS. */
static unsigned next_arrival(unsigned index)
{
	for (; index < STEPS; index++) {
		const struct step step = step_of(index);

		if (step.rank == peer_rank() && consumes_receive(step.opcode))
			break;
	}
	return index;
}

static void check_arrival(const struct receiver *receiver, unsigned index, uint8_t *place,
			  uint32_t spare_window)
{
	const struct step step = step_of(index);
	struct ibv_wc wc = expect_completion(receiver->cq, index, IBV_WC_SUCCESS);
	size_t stored = is_send(step.opcode) ? step.size : 0;

	assert_int_equal(wc.byte_len, step.size);
	if (has_immediate(step.opcode))
		assert_int_equal(be32toh(wc.imm_data), index);
	if (step.opcode == IBV_WR_SEND_WITH_INV)
		assert_int_equal(wc.invalidated_rkey, spare_window);
	expect_pattern(place, stored, PATTERN(index));
	expect_blank(place + stored, 64);
	fill_blank(place, stored);
}

static void receive_all(struct receiver receiver, uint8_t *span)
{
	const int access = IBV_ACCESS_LOCAL_WRITE | RIGHTS;
	struct random random = random_stream(STEPS + peer_rank());
	struct buffer *places = new_buffer_in(receiver.pd, AHEAD * SPAN, IBV_ACCESS_LOCAL_WRITE);
	struct ibv_mr *plain = new_mr(receiver.pd, span, SPAN, access);
	const struct entrance entrance = {
		(uintptr_t)span,
		{ plain->rkey, new_paged_mr(receiver.pd, span, SPAN, access)->rkey,
		  window_onto(receiver.pd, span) },
		new_window(receiver.pd, IBV_MW_TYPE_2)->rkey,
		receiver.queue ? receiver.queue->number : 0,
	};
	unsigned posted = 0, taken = 0, to_post = next_arrival(0);

	peer_send(SENDER, &entrance, sizeof(entrance));
	for (unsigned index = to_post; index < STEPS; index = next_arrival(index + 1)) {
		unsigned ahead = 1 + random_below(&random, AHEAD);

		for (; posted - taken < ahead && to_post < STEPS;
		     to_post = next_arrival(to_post + 1)) {
			struct ibv_sge sge = slice(places, posted++ % AHEAD * SPAN, LONGEST);

			if (receiver.queue)
				offer_part(receiver.queue, to_post, sge);
			else
				post_receive(receiver.end, to_post, sge);
		}
		if (!random_below(&random, 8))
			expect_ok(ibv_rereg_mr(random_below(&random, 2) ? plain : places->mr,
					       IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, access));
		check_arrival(&receiver, index, places->bytes + taken++ % AHEAD * SPAN,
			      entrance.spare_window);
	}
}

static void over_rc(bool shared)
{
	uint8_t *span = map_span(new_shared_file());
	struct ibv_srq *srq = shared ? new_srq(device()->pd, AHEAD, 1) : NULL;
	struct endpoint *end = connect_pair(MIXED(IBV_QPT_RC, .srq = srq));

	if (is_requester())
		send_all(end, span);
	else
		receive_all((struct receiver){ device()->pd, end->recv_cq, .end = end }, span);
}
PEER_CASE(over_rc, own_receives, 2, false);
PEER_CASE(over_rc, srq, 2, true);

PEER_TEST(over_xrc, 3)
{
	uint8_t *span = map_span(new_shared_file());
	struct party party = new_party(MIXED(IBV_QPT_XRC_SEND));
	const struct queue *queue = &party.queue;

	if (peer_rank() == SENDER)
		send_all(party.end, span);
	else
		receive_all((struct receiver){ queue->srq->pd, queue->cq, .queue = queue }, span);
}
