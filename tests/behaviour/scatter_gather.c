/* A list of SGEs means their concatenation, however either side cuts the message. */
#include "support/traffic.h"

#define MAX_PIECES 16
#define MAX_MESSAGE_BITS 19
#define ROUNDS 60

/* Each piece has a region of its own, so that the keys differ. */
struct pieces {
	struct buffer *buffers[MAX_PIECES];
	struct ibv_sge list[MAX_PIECES];
	int limit;
	int count;
};

static int sge_limit(enum ibv_wr_opcode opcode)
{
	int limit = fetches(opcode) ? device()->attr.max_sge_rd : device()->attr.max_sge;

	if (limit < 2)
		peer_skip("the device takes only %d SGE for this operation", limit);
	return limit < MAX_PIECES ? limit : MAX_PIECES;
}

/* Some pieces come out empty, which is legal. */
static void cut(struct pieces *pieces, size_t size, struct random *random)
{
	pieces->count = random_below(random, 3) ? 1 + (int)random_below(random, pieces->limit)
						: pieces->limit;
	for (int i = 0; i < pieces->count; i++) {
		size_t share = size / (pieces->count - i);
		size_t length = i + 1 == pieces->count ? size : random_below(random, 2 * share + 1);

		pieces->list[i] = slice(pieces->buffers[i], 8 + random_below(random, 64), length);
		size -= length;
	}
}

static uint8_t *bytes_of(const struct ibv_sge *sge)
{
	return (uint8_t *)(uintptr_t)sge->addr;
}

static void fill_pieces(const struct pieces *pieces, uint64_t origin)
{
	for (int i = 0; i < pieces->count; origin += pieces->list[i++].length)
		fill_pattern(bytes_of(&pieces->list[i]), pieces->list[i].length, origin);
}

/* Checks `size` bytes after the first `header`, and blanks just those, to leave any stray byte. */
static void consume_pieces(const struct pieces *pieces, size_t header, size_t size, uint64_t origin)
{
	for (int i = 0; i < pieces->count; i++) {
		uint8_t *bytes = bytes_of(&pieces->list[i]);
		size_t length = pieces->list[i].length;
		size_t skipped = header < length ? header : length;
		size_t used = size < length - skipped ? size : length - skipped;

		expect_pattern(bytes + skipped, used, origin);
		fill_blank(bytes, skipped + used);
		expect_blank(bytes - 8, length + 16);
		header -= skipped;
		size -= used;
		origin += used;
	}
}

static void request(const struct endpoint *endpoint, enum ibv_wr_opcode opcode,
		    struct pieces *pieces, size_t size, uint64_t origin, struct remote remote)
{
	struct ibv_wc wc;

	if (!fetches(opcode))
		fill_pieces(pieces, origin);
	peer_wait(RESPONDER);
	wc = perform(endpoint, opcode, .list = pieces->list, .list_length = pieces->count,
		     .remote = remote);
	if (fetches(opcode))
		assert_int_equal(wc.byte_len, size);
	consume_pieces(pieces, 0, size, origin);
	peer_wake(RESPONDER);
}

static void respond(const struct endpoint *endpoint, enum ibv_wr_opcode opcode,
		    struct pieces *pieces, size_t size, uint64_t origin, const struct buffer *flat)
{
	if (fetches(opcode))
		fill_pattern(flat->bytes, size, origin);
	else
		expect_ok(try_post_receive_list(endpoint, 1, pieces->list, pieces->count));
	peer_wake(REQUESTER);
	if (!fetches(opcode))
		expect_received(endpoint, 1, size);
	peer_wait(REQUESTER);
	if (is_send(opcode)) {
		consume_pieces(pieces, header_bytes(endpoint), size, origin);
	} else {
		expect_pattern(flat->bytes, size, origin);
		fill_blank(flat->bytes, size);
	}
}

static void random_cuts(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	const size_t room = ((size_t)1 << MAX_MESSAGE_BITS) + KIB;
	struct pieces pieces = { .limit = sge_limit(opcode) };
	struct endpoint *endpoint = connect_pair(SETTINGS(type, .sges = pieces.limit));
	struct random sizes = random_stream(0), cuts = random_stream(1 + peer_rank());
	struct buffer *flat = new_buffer(room);
	struct remote remote = swap_buffers(flat);

	for (int i = 0; i < pieces.limit; i++)
		pieces.buffers[i] = new_buffer(room);
	for (int round = 0; round < (int)scaled(ROUNDS); round++) {
		size_t size = random_size(&sizes, MAX_MESSAGE_BITS);
		size_t slack = header_bytes(endpoint) + round % 2 * random_below(&cuts, 100);

		if (type == IBV_QPT_UD)
			size %= device()->mtu + 1;
		cut(&pieces, size + (is_requester() ? 0 : slack), &cuts);
		peer_note("round %d: %zu bytes, %d SGEs", round, size, pieces.count);
		if (is_requester())
			request(endpoint, opcode, &pieces, size, PATTERN(round), remote);
		else
			respond(endpoint, opcode, &pieces, size, PATTERN(round), flat);
	}
	for (int i = 0; i < pieces.limit; i++)
		expect_blank(pieces.buffers[i]->bytes, room);
	expect_blank(flat->bytes, room);
}
PEER_CASE(random_cuts, rc_send, 2, IBV_QPT_RC, IBV_WR_SEND);
PEER_CASE(random_cuts, rc_write_imm, 2, IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM);
PEER_CASE(random_cuts, rc_read, 2, IBV_QPT_RC, IBV_WR_RDMA_READ);
PEER_CASE(random_cuts, uc_send, 2, IBV_QPT_UC, IBV_WR_SEND);
PEER_CASE(random_cuts, uc_write_imm, 2, IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM);
PEER_CASE(random_cuts, ud_send, 2, IBV_QPT_UD, IBV_WR_SEND);

static void write_gathers_unequal_pieces(size_t size)
{
	struct endpoint *endpoint = connect_pair(RC(.sges = 3));
	struct buffer *out = new_pattern_buffer(size + 100, 0), *in = new_buffer(size);
	struct ibv_sge list[] = { slice(out, 50, 1), slice(out, 100, size - 3), slice(out, 7, 2) };

	perform(endpoint, IBV_WR_RDMA_WRITE, .list = list, .list_length = 3,
		.remote = swap_buffers(in));
	peer_barrier();
	expect_pattern(in->bytes, 1, 50);
	expect_pattern(in->bytes + 1, size - 3, 100);
	expect_pattern(in->bytes + size - 2, 2, 7);
}
FOR_EACH_SIZE(write_gathers_unequal_pieces, 2);

PEER_TEST(lists_may_be_reused_after_the_post, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.sges = 2));
	struct buffer *out = new_pattern_buffer(MEDIUM, 0), *in = new_buffer(MEDIUM);
	struct ibv_sge list[] = { slice(out, 0, 100), slice(out, 100, MEDIUM - 100) };

	/* No receive is posted yet, so the send must outlive its list. */
	post(endpoint, IBV_WR_SEND, .id = 1, .list = list, .list_length = 2);
	list[0] = slice(in, 0, 7);
	list[1] = slice(in, 7, MEDIUM - 7);
	peer_barrier();
	expect_ok(try_post_receive_list(endpoint, 2, list, 2));
	fill_blank(list, sizeof(list));
	agree_on_receives(endpoint);
	expect_done(endpoint, 1);
	expect_received(endpoint, 2, MEDIUM);
	expect_pattern(in->bytes, MEDIUM, 0);
}
