/*
 * Both ends of an iWARP connection run a random plan at once, over pipes that are short and are
 * read and written in random pieces. Every byte of memory is compared with what the plan implies.
 *
 * Usage: ddp_simulation MISHAP FIRST_SEED COUNT
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "rig.h"

#define REQUESTS 24
#define LONGEST 200000U
#define PIPE_BYTES (1U << 20)
#define AREA_BYTES ((size_t)(REQUESTS * 2 * (LONGEST + 64) + 0xffff) & ~(size_t)0xffff)
/* Sources never hold this byte or 0, so the one shows a stale read and the other no write. */
#define POISON 0xff
#define BAD_KEY 0x7777700

enum mishap {
	NONE,
	DAMAGE,
	CUT,
	DEREGISTER,
	PROTECT,
	STOP,
	MISTAKE,
	MISHAPS
};
static const char *const mishaps[] = { "none",	  "damage", "cut",    "deregister",
				       "protect", "stop",   "mistake" };

/* What is read from; what the peer writes to; receives, and the sinks of reads and atomics. */
enum {
	SOURCE,
	TARGET,
	SINK,
	AREAS
};

struct area {
	uint8_t *bytes, *expected;
	size_t used;
	struct ibv_mr *mr;
	uint32_t key;
};

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge list[RIG_SGE], receive[RIG_SGE];
	int receive_parts;
	uint32_t length;
	bool spoiled;
	/* The span in which its data lands. */
	struct area *area;
	size_t at, span;
};

struct side {
	struct rig_end end;
	struct area areas[AREAS];
	struct request plan[REQUESTS];
	/* Of its own plan, and of the peer's. */
	int posted, completed, receives_posted, received;
	/* The peer's writes before this one have been seen to land. */
	int landed;
	bool failed;
	uint64_t counter;
	/* What it has written and the peer has not read. */
	uint8_t pipe[PIPE_BYTES];
	size_t head, tail, total;
};

static struct side sides[2];
static uint8_t pattern[2 * LONGEST];
static uint64_t state;
static unsigned long seed;
static uint32_t longest, piece, capacity;

void rig_fail(const char *file, int line, const char *condition)
{
	printf("seed %lu: %s:%d: %s\ncauses: \"%s\", \"%s\"\n", seed, file, line, condition,
	       sides[0].end.rdmap.cause, sides[1].end.rdmap.cause);
	exit(1);
}

static uint32_t below(size_t bound)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)((state >> 33) % bound);
}

static struct side *peer_of(const struct side *side)
{
	return &sides[side == sides];
}

static bool takes_receive(const struct request *request)
{
	return request->wr.opcode == IBV_WR_SEND ||
	       request->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static bool writes(const struct request *request)
{
	return request->wr.opcode == IBV_WR_RDMA_WRITE ||
	       request->wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* Cuts `length` bytes from `at` into a list, with `gap` between entries. Some are empty. */
static int split(struct ibv_sge *list, const struct area *area, size_t at, uint32_t length,
		 uint32_t gap, uint32_t most)
{
	int count = 1 + (int)below(most);

	for (int i = 0; i < count; i++) {
		uint32_t size = i + 1 == count ? length : below(length + 1);

		list[i] = (struct ibv_sge){ (uintptr_t)(area->bytes + at), size, area->key };
		at += size + gap;
		length -= size;
	}
	return count;
}

/* Finds room in an area for a request's data, and notes that it must end up there. */
static int reserve(struct request *request, struct ibv_sge *list, struct area *area,
		   const void *data, uint32_t most)
{
	int count;

	request->area = area;
	request->at = area->used + 1 + below(8);
	count = split(list, area, request->at, request->length, 3, most);
	request->span = request->length + 3 * (size_t)(count - 1);
	area->used = request->at + request->span;
	for (int i = 0; i < count; i++) {
		memcpy(area->expected + (list[i].addr - (uintptr_t)area->bytes), data,
		       list[i].length);
		data = (const char *)data + list[i].length;
	}
	return count;
}

static void plan_atomic(struct side *side, struct request *request)
{
	struct area *target = &peer_of(side)->areas[TARGET];
	bool hit = below(2);

	request->length = sizeof(side->counter);
	request->wr.num_sge =
		reserve(request, request->list, &side->areas[SINK], &side->counter, 1);
	request->wr.wr.atomic.remote_addr = (uintptr_t)target->bytes;
	request->wr.wr.atomic.rkey = target->key;
	if (request->wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request->wr.wr.atomic.compare_add = state;
		side->counter += state;
	} else {
		request->wr.wr.atomic.compare_add = side->counter + !hit;
		request->wr.wr.atomic.swap = state;
		side->counter = hit ? state : side->counter;
	}
}

/* With `fetches`, it is one of the first four kinds, which take nothing from the source. */
static void plan_request(struct side *side, struct request *request, bool fetches)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_READ,	   IBV_WR_RDMA_READ,  IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_SEND,	      IBV_WR_SEND,
		IBV_WR_RDMA_WRITE,	   IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
	};
	struct side *peer = peer_of(side);
	struct ibv_send_wr *wr = &request->wr;
	uint32_t from = below(longest);
	struct ibv_sge remote;

	*request = (struct request){
		.length = below(3) ? below(longest + 1) : below(12),
	};
	wr->wr_id = (uint64_t)(request - side->plan);
	wr->sg_list = request->list;
	wr->opcode = opcodes[below(fetches ? 4 : 9)];
	wr->send_flags = (below(6) ? 0 : IBV_SEND_FENCE) | (below(2) ? 0 : IBV_SEND_SOLICITED);
	wr->imm_data = below(UINT32_MAX);
	if (wr->opcode == IBV_WR_RDMA_READ) {
		wr->num_sge = reserve(request, request->list, &side->areas[SINK], pattern + from,
				      RIG_SGE);
		wr->wr.rdma.remote_addr = (uintptr_t)(peer->areas[SOURCE].bytes + from);
		wr->wr.rdma.rkey = peer->areas[SOURCE].key;
		return;
	}
	if (wr->opcode != IBV_WR_SEND && !writes(request)) {
		plan_atomic(side, request);
		return;
	}
	wr->num_sge = split(request->list, &side->areas[SOURCE], from, request->length, 0, RIG_SGE);
	if (request->length <= 256 && below(2))
		wr->send_flags |= IBV_SEND_INLINE;
	if (wr->opcode == IBV_WR_SEND) {
		request->receive_parts = reserve(request, request->receive, &peer->areas[SINK],
						 pattern + from, RIG_SGE);
		return;
	}
	reserve(request, &remote, &peer->areas[TARGET], pattern + from, 1);
	wr->wr.rdma.remote_addr = remote.addr;
	wr->wr.rdma.rkey = remote.lkey;
}

static bool has_landed(const struct request *request)
{
	return !memcmp(request->area->bytes + request->at, request->area->expected + request->at,
		       request->span);
}

static void post_one(struct side *side)
{
	struct ibv_send_wr *bad;

	if (side->posted < REQUESTS)
		CHECK(!ibv_post_send(side->end.qp, &side->plan[side->posted++].wr, &bad));
}

/* The peer's next request from `*index` that takes a receive, or NULL. */
static struct request *next_taker(const struct side *side, int *index)
{
	while (*index < REQUESTS) {
		struct request *request = &peer_of(side)->plan[(*index)++];

		if (takes_receive(request))
			return request;
	}
	return NULL;
}

static void post_receive(struct side *side)
{
	struct request *request = next_taker(side, &side->receives_posted);
	struct ibv_recv_wr wr = { 0 }, *bad;

	if (!request)
		return;
	wr.wr_id = REQUESTS + request->wr.wr_id;
	wr.sg_list = request->receive;
	wr.num_sge = request->receive_parts;
	CHECK(side->end.srq ? !ibv_post_srq_recv(side->end.srq, &wr, &bad)
			    : !ibv_post_recv(side->end.qp, &wr, &bad));
}

static void check_receive(struct side *side, const struct ibv_wc *wc)
{
	const struct request *request = next_taker(side, &side->received);

	CHECK(request && wc->wr_id == REQUESTS + request->wr.wr_id);
	if (wc->status)
		return;
	CHECK(wc->byte_len == request->length && has_landed(request));
	if (writes(request))
		CHECK(wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM && wc->wc_flags == IBV_WC_WITH_IMM &&
		      wc->imm_data == request->wr.imm_data);
	else
		CHECK(wc->opcode == IBV_WC_RECV && !wc->wc_flags);
	for (const struct request *earlier = peer_of(side)->plan; earlier < request; earlier++)
		CHECK(!writes(earlier) || has_landed(earlier));
}

static void reap(struct side *side)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(side->end.cq, 1, &wc) == 1) {
		const struct request *request = &side->plan[wc.wr_id % REQUESTS];

		if (wc.wr_id >= REQUESTS) {
			check_receive(side, &wc);
			continue;
		}
		CHECK(wc.wr_id == (uint64_t)side->completed++);
		CHECK(wc.status || (!side->failed && !request->spoiled));
		side->failed |= wc.status != IBV_WC_SUCCESS;
		if (!wc.status && request->area == &side->areas[SINK])
			CHECK(has_landed(request));
	}
}

static bool write_piece(struct side *side)
{
	size_t room = vb_min((size_t)1 + below(piece), capacity - (side->tail - side->head)), moved;
	const struct soft_send_queue *queue = &soft_qp_of(side->end.qp)->sq;
	uint32_t before = queue->completed, fetches = 0;

	if (side->tail + room > PIPE_BYTES) {
		memmove(side->pipe, side->pipe + side->head, side->tail - side->head);
		side->tail -= side->head;
		side->head = 0;
	}
	moved = rig_write(&side->end, side->pipe + side->tail, room);
	side->tail += moved;
	side->total += moved;

	for (uint32_t at = queue->completed; at != queue->sent; at++) {
		const struct soft_send *send = soft_send_at(queue, at);

		CHECK(!fetches || !(send->flags & IBV_SEND_FENCE));
		fetches += (send->actions & SOFT_FETCHES) && !send->done;
	}
	CHECK(fetches <= side->end.rdmap.terms.ord);
	return moved || queue->completed != before;
}

/* The peer's next write whose last byte has newly appeared, or NULL. */
static const struct request *next_landing(struct side *side)
{
	const struct side *peer = peer_of(side);

	for (int i = side->landed; !side->end.careful && i < peer->posted; i++) {
		const struct request *request = &peer->plan[i];

		if (writes(request) && request->length &&
		    request->area->bytes[request->at + request->length - 1]) {
			side->landed = i + 1;
			return request;
		}
	}
	return NULL;
}

static void check_landings(struct side *side)
{
	for (const struct request *request; (request = next_landing(side));)
		CHECK(has_landed(request));
}

/* A socket's copy has no order, so it must never be the one to store a write's last byte. */
static void check_copy(struct rig_end *end)
{
	CHECK(!next_landing(vb_container_of(end, struct side, end)));
}

static bool read_piece(struct side *side)
{
	const struct rdmap_in *in = &side->end.rdmap.in;
	struct side *peer = peer_of(side);
	size_t size = vb_min((size_t)1 + below(piece), peer->tail - peer->head), moved;

	/* Posting a receive may have let some land. */
	check_landings(side);
	moved = size ? rig_read(&side->end, peer->pipe + peer->head, size) : 0;
	peer->head += moved;
	check_landings(side);
	/* Messages are not interleaved. */
	CHECK(!in->fetched || (!in->written && !in->received));
	return moved;
}

static void step(void)
{
	struct side *side = &sides[below(2)];
	uint32_t choice = below(16);

	if (choice < 2)
		post_one(side);
	else if (choice < 3)
		post_receive(side);
	else if (choice < 9)
		write_piece(side);
	else if (choice < 15)
		read_piece(side);
	else if (!side->end.careful)
		reap(side);
}

/* Posts all that is left, and runs until nothing moves. */
static void run_out(void)
{
	for (int i = 0; i < 2 * REQUESTS; i++) {
		post_one(&sides[i % 2]);
		post_receive(&sides[i % 2]);
	}
	for (int idle = 0; idle < 4; idle++) {
		struct side *side = &sides[idle % 2];

		for (; write_piece(side) + read_piece(peer_of(side)); side = &sides[below(2)])
			idle = -1;
	}
}

static void start(enum mishap mishap, const struct area *doomed)
{
	static const uint32_t sizes[][2] = {
		{ 16, 100 }, { 61, 500 }, { 1000, 9000 }, { FPDU_MAX_PAYLOAD, 6000 },
		{ 16, 100 }, { 61, 500 }, { 1000, 9000 }, { FPDU_MAX_PAYLOAD, LONGEST },
	};
	const uint32_t *size = sizes[below(8)];
	struct iwarp_terms terms = { .crc = mishap == DAMAGE || below(2), .rtr = below(4) };
	uint16_t depths[2] = { (uint16_t)(1 + below(4)), (uint16_t)(1 + below(16)) };

	longest = size[1];
	piece = (longest / 100 + 1) << below(10);
	capacity = vb_min((longest / 20 + 1) << below(12), PIPE_BYTES / 2);
	for (int i = 0; i < 2; i++) {
		struct side *side = &sides[i];

		terms.initiator = !i;
		terms.ord = depths[i];
		terms.ird = depths[!i];
		rig_connect(&side->end, &terms, size[0], !below(4));
		side->posted = side->completed = side->receives_posted = side->received = 0;
		side->head = side->tail = side->total = side->counter = 0;
		side->landed = 0;
		side->failed = false;
		for (struct area *area = side->areas; area < side->areas + AREAS; area++) {
			memset(area->bytes, 0, area->used);
			memset(area->expected, 0, area->used);
			area->used = sizeof(side->counter);
			area->mr = area->mr
					   ?: ibv_reg_mr(side->end.pd, area->bytes, AREA_BYTES,
							 RIG_RIGHTS);
			CHECK(area->mr);
			area->key = area->mr->lkey;
		}
		side->areas[SOURCE].used = 2 * (size_t)longest;
		memcpy(side->areas[SOURCE].bytes, pattern, 2 * (size_t)longest);
		memcpy(side->areas[SOURCE].expected, pattern, 2 * (size_t)longest);
	}
	for (int i = 0; i < 2 * REQUESTS; i++)
		plan_request(&sides[i % 2], &sides[i % 2].plan[i / 2],
			     mishap == PROTECT && doomed == &sides[i % 2].areas[SOURCE]);
}

/* Each byte is right, or unless `whole` is still 0. The first word is the atomics'. */
static void check_memory(const struct side *side, bool whole)
{
	for (const struct area *area = &side->areas[TARGET]; area < side->areas + AREAS; area++) {
		size_t end = area->used + 64;

		if (!memcmp(area->bytes + 8, area->expected + 8, end - 8))
			continue;
		CHECK(!whole);
		for (size_t at = 8; at < end; at++)
			CHECK(!area->bytes[at] || area->bytes[at] == area->expected[at]);
	}
}

/* The program takes an area back. Returns a copy of it, which must stay true. */
static uint8_t *take_back(struct side *side, struct area *area)
{
	uint8_t *copy = malloc(area->used);

	CHECK(copy);
	/* Inline data is read when it is posted, whatever its key. */
	for (int i = 0; area == &side->areas[SOURCE] && i < REQUESTS; i++)
		post_one(side);
	if (area == &side->areas[SOURCE])
		memset(area->bytes, POISON, area->used);
	return memcpy(copy, area->bytes, area->used);
}

/* Gives one of the side's requests a bad key, at either end. */
static void spoil(struct side *side)
{
	struct request *request = &side->plan[below(REQUESTS)];
	struct ibv_send_wr *wr = &request->wr;
	struct ibv_sge *sge = &request->list[below((size_t)wr->num_sge)];

	wr->send_flags &= ~(unsigned int)IBV_SEND_INLINE;
	if (wr->opcode == IBV_WR_RDMA_READ && request->length && below(2)) {
		wr->wr.rdma.rkey = BAD_KEY;
	} else {
		sge->lkey = BAD_KEY;
		/* An empty entry's key is not looked at. */
		if (!sge->length) {
			if (wr->opcode == IBV_WR_RDMA_READ)
				wr->opcode = IBV_WR_RDMA_WRITE;
			wr->sg_list = sge;
			wr->num_sge = 1;
			sge->length = 1;
		}
	}
	request->spoiled = true;
}

static uint8_t *befall(enum mishap mishap, struct side *side, struct area *area)
{
	switch (mishap) {
	case DAMAGE:
		side->pipe[side->head + below(side->tail - side->head)] ^= 1U << below(8);
		return NULL;
	case CUT:
		rig_hang_up(&peer_of(side)->end);
		return NULL;
	case DEREGISTER:
		CHECK(!ibv_dereg_mr(area->mr));
		area->mr = NULL;
		return take_back(side, area);
	case PROTECT:
		side->end.careful = true;
		CHECK(!mprotect(area->bytes, AREA_BYTES, PROT_NONE));
		return NULL;
	case STOP:
		CHECK(!ibv_modify_qp(side->end.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				     IBV_QP_STATE));
		return take_back(side, area);
	default:
		return NULL;
	}
}

/* True if the connection broke. */
static bool run(enum mishap mishap)
{
	struct side *victim = &sides[below(2)];
	/* To protect a buffer that is posted is undefined. */
	struct area *area = &victim->areas[below(mishap == PROTECT ? SINK : AREAS)];
	uint8_t *copy;
	bool broke;

	start(mishap, area);
	if (mishap == MISTAKE) {
		spoil(victim);
		if (below(2))
			spoil(peer_of(victim));
	}
	/* A responder that has no RTR to wait for is let go, as the stream's timer would. */
	sides[1].end.rdmap.out.held = sides[1].end.rdmap.terms.rtr != IWARP_RTR_NONE;
	for (uint32_t left = below(mishap ? 300 : 3000); left; left--)
		step();
	while (mishap == DAMAGE && victim->head == victim->tail) {
		if (victim->completed == REQUESTS)
			mishap = NONE;
		step();
	}
	copy = befall(mishap, victim, area);
	run_out();
	broke = !sides[0].end.rdmap.qp || !sides[1].end.rdmap.qp;
	for (int i = 0; i < 2; i++) {
		/* A damaged length can leave an end waiting for bytes that never come. */
		broke |= mishap == DAMAGE &&
			 sides[i].end.rdmap.in.start != sides[i].end.rdmap.in.end;
	}
	CHECK(broke ? mishap != NONE : mishap == NONE || mishap == DEREGISTER || mishap == PROTECT);
	if (mishap == PROTECT)
		CHECK(!mprotect(area->bytes, AREA_BYTES, PROT_READ | PROT_WRITE));
	CHECK(!copy || !memcmp(copy, area->bytes, area->used));
	free(copy);

	for (struct side *side = sides; side < sides + 2; side++) {
		if (broke)
			rig_hang_up(&side->end);
		reap(side);
		CHECK(side->completed == REQUESTS);
		check_memory(side, !broke);
		if (!broke) {
			CHECK(!side->failed && !next_taker(side, &side->received));
			CHECK(!memcmp(peer_of(side)->areas[TARGET].bytes, &side->counter, 8));
			CHECK(bare_event(side->end.context) < 0);
		}
	}
	rig_disconnect(&sides[0].end);
	rig_disconnect(&sides[1].end);
	return broke;
}

static uint8_t *map(void)
{
	void *bytes =
		mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(bytes != MAP_FAILED);
	return bytes;
}

int main(int argc, char **argv)
{
	enum mishap mishap = NONE;
	unsigned long first, count, broken = 0;

	CHECK(argc == 4);
	while (strcmp(argv[1], mishaps[mishap]) != 0)
		CHECK(++mishap < MISHAPS);
	first = strtoul(argv[2], NULL, 0);
	count = strtoul(argv[3], NULL, 0);
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(1 + below(POISON - 1));
	for (struct side *side = sides; side < sides + 2; side++) {
		rig_open(&side->end);
		side->end.copied = check_copy;
		for (int i = 0; i < AREAS; i++)
			side->areas[i] = (struct area){ .bytes = map(), .expected = map() };
	}
	for (seed = first; seed < first + count; seed++) {
		state = seed * 0x9e3779b97f4a7c15ULL;
		broken += run(mishap);
	}
	printf("%lu runs, %lu broken\n", count, broken);
	return 0;
}
