/*
 * A stray pointer in one program may hit the memory that it shares with another. The connection may
 * then fail or carry wrong data, but the other program does not crash or hang in a call, nothing
 * outside its registered memory changes, and it can start afresh.
 */
#include <sys/mman.h>

#include "process.h"

#define CULPRITS 6
/* A culprit for each 32-bit field of a cache line. */
#define COLUMNS 16
#define DEPTH 8
#define MAX_MAPPINGS 16

enum damage {
	FLIP_BITS,
	RANDOM_WORDS,
	ALL_RANDOM,
	ALL_ONES,
	ALL_ZEROS,
	/* The same field of every cache line, whose other fields stay plausible. */
	ONE_COLUMN
};

struct views {
	struct mapped each[MAX_MAPPINGS];
	size_t count;
};

static void add_view(const struct mapped *mapped, void *argument)
{
	struct views *views = argument;

	assert_true(views->count < MAX_MAPPINGS);
	if (mapped->writable)
		views->each[views->count++] = *mapped;
}

static void damage_column(uint8_t *page, struct random *random)
{
	size_t column = peer_rank() % COLUMNS;

	for (uint8_t *word = page + column / 2 * 8; word < page + page_size(); word += 4 * COLUMNS)
		store_word(word, load_word(word) ^ (random_next(random) >> 32) << column % 2 * 32);
}

static void damage_page(uint8_t *page, enum damage damage, struct random *random)
{
	if (damage == ONE_COLUMN) {
		damage_column(page, random);
		return;
	}
	for (uint8_t *word = page; word < page + page_size(); word += 8) {
		/* A few words of each page, and mostly ones that hold something. */
		bool hit = !random_below(random, load_word(word) ? 16 : 256);

		if (damage == FLIP_BITS && hit)
			store_word(word, load_word(word) ^ 1ULL << random_below(random, 64));
		else if (damage == ALL_RANDOM || (damage == RANDOM_WORDS && hit))
			store_word(word, random_next(random));
		else if (damage == ALL_ONES || damage == ALL_ZEROS)
			store_word(word, damage == ALL_ONES ? UINT64_MAX : 0);
	}
}

static void damage_shared_memory(enum damage damage, struct random *random)
{
	struct views views = { .count = 0 };

	each_mapping(SHARED_MEMORY, add_view, &views);
	assert_int_not_equal(views.count, 0);
	/* Second views, since the library may unmap its own as soon as it notices. */
	for (struct mapped *view = views.each; view < views.each + views.count; view++) {
		view->start = mremap(view->start, 0, view->size, MREMAP_MAYMOVE);
		assert_ptr_not_equal(view->start, MAP_FAILED);
	}
	for (struct mapped *view = views.each; view < views.each + views.count; view++) {
		uint8_t *resident = new_memory(view->size / page_size());

		/* Only pages in use are worth damaging. */
		assert_return_code(mincore(view->start, view->size, resident), errno);
		for (size_t i = 0; i < view->size / page_size(); i++) {
			if (resident[i] & 1)
				damage_page(view->start + i * page_size(), damage, random);
		}
	}
}

struct side {
	struct endpoint *endpoint;
	struct buffer *buffer;
	struct remote remote;
	struct random random;
	uint64_t posted, completed, receives;
};

/* Polls, and says whether a request has failed. Any status is allowed, but not any completion. */
static bool collect(struct side *side)
{
	struct ibv_wc wc;

	if (poll_one(side->endpoint->recv_cq, &wc)) {
		side->receives--;
		assert_true(wc.status != IBV_WC_SUCCESS || wc.opcode == IBV_WC_RECV_RDMA_WITH_IMM ||
			    wc.byte_len <= side->buffer->size);
	}
	for (; side->receives < DEPTH; side->receives++)
		post_receive(side->endpoint, 0, whole(side->buffer));
	if (!poll_one(side->endpoint->send_cq, &wc))
		return false;
	assert_int_equal(wc.wr_id, side->completed++);
	return wc.status != IBV_WC_SUCCESS;
}

static bool work_on(struct side *side)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };
	enum ibv_wr_opcode opcode = opcodes[random_below(&side->random, 4)];
	size_t size = is_atomic(opcode) ? 8 : random_size(&side->random, 17);

	if (side->posted < side->completed + DEPTH)
		post(side->endpoint, opcode, .id = side->posted++,
		     .local = slice(side->buffer, 0, size), .remote = side->remote);
	return collect(side);
}

static struct side start_side(int rank)
{
	struct side side = { .endpoint = connect_to(rank, RC(IMPATIENT)),
			     .buffer = new_buffer(128 * KIB),
			     .random = random_stream(peer_rank() + 100 * rank) };
	struct peer_patience patience = { 0, 0 };

	side.remote = trade_remote(rank, remote_of(side.buffer->mr));
	/* Neither side may stop, or do damage, until both have seen the connection work. */
	while (side.completed < 30) {
		assert_false(work_on(&side));
		peer_be_patient(&patience, "the first requests");
	}
	peer_wake(rank);
	peer_await((work_on(&side), peer_has_sent(rank)));
	peer_wait(rank);
	return side;
}

/* It damages the memory as it works, then lingers so that its death is not what cures things. */
static _Noreturn void do_damage(enum damage damage)
{
	struct side side = start_side(0);
	bool stops = damage == ONE_COLUMN || peer_rank() % 2;

	/* With the survivor stopped, the damage meets requests that it has yet to read. */
	if (stops) {
		peer_await((collect(&side), side.completed == side.posted));
		peer_stop(0);
		post(side.endpoint, IBV_WR_SEND, .id = side.posted++,
		     .local = slice(side.buffer, 0, KIB));
		for (int i = 0; i < DEPTH; i++)
			work_on(&side);
	}
	damage_shared_memory(damage, &side.random);
	if (stops)
		peer_continue(0);
	for (int i = 0; i < 300; i++)
		work_on(&side);
	peer_wake(0);
	peer_await_kill();
}

static void survive(int rank)
{
	struct peer_patience patience = { 0, 0 };
	struct side side = start_side(rank);

	peer_note("culprit %d", rank);
	while (!peer_has_sent(rank)) {
		work_on(&side);
		peer_be_patient(&patience, "the culprit to finish");
	}
	peer_wait(rank);
	for (int i = 0; i < 300; i++)
		work_on(&side);

	/* Damage can swallow a request without a trace, but a flush accounts for every one. */
	peer_kill(rank);
	move_to(side.endpoint, IBV_QPS_ERR);
	while (side.completed < side.posted)
		assert_int_equal(next_completion(side.endpoint->send_cq).wr_id, side.completed++);
	device_close();
}

/* Rank 0 meets each culprit in turn, and at last the highest rank, which is honest. */
static void it_is_survived(enum damage damage)
{
	int honest = peer_count() - 1;

	if (peer_rank() == honest) {
		trade_everything(connect_to(0, RC()), 0);
	} else if (peer_rank() != 0) {
		do_damage(damage);
	} else {
		for (int rank = 1; rank < honest; rank++)
			survive(rank);
		trade_everything(connect_to(honest, RC()), honest);
	}
}
PEER_CASE(it_is_survived, flipped_bits, CULPRITS + 2, FLIP_BITS);
PEER_CASE(it_is_survived, random_words, CULPRITS + 2, RANDOM_WORDS);
PEER_CASE(it_is_survived, all_random, CULPRITS + 2, ALL_RANDOM);
PEER_CASE(it_is_survived, all_ones, CULPRITS + 2, ALL_ONES);
PEER_CASE(it_is_survived, all_zeros, CULPRITS + 2, ALL_ZEROS);
PEER_CASE(it_is_survived, each_column, COLUMNS + 2, ONE_COLUMN);

/* Wholesale damage must not pass for a peer that is merely slow. */
PEER_TEST(garbage_gives_an_error_completion, 2)
{
	struct side side = start_side(peer_rank() ^ 1);

	if (is_requester()) {
		peer_wait(RESPONDER);
		peer_await(work_on(&side));
		return;
	}
	damage_shared_memory(ALL_RANDOM, &side.random);
	peer_wake(REQUESTER);
	peer_await_kill();
}
