#include "script.h"

#include <string.h>

#define ORIGINS (64 * KIB)
#define ONE_IN(n) (!random_below(random, n))

static const struct {
	const char *name;
	enum ibv_wc_status status, receive_status;
} troubles[TROUBLES] = {
	[NO_TROUBLE] = { "no trouble", 0, 0 },
	[STALE_LKEY] = { "a stale lkey", IBV_WC_LOC_PROT_ERR, 0 },
	[SHORT_LKEY] = { "an lkey a byte short", IBV_WC_LOC_PROT_ERR, 0 },
	[UNWRITABLE_LKEY] = { "an unwritable lkey", IBV_WC_LOC_PROT_ERR, 0 },
	[STALE_RKEY] = { "a stale rkey", IBV_WC_REM_ACCESS_ERR, 0 },
	[FOREIGN_RKEY] = { "another PD's rkey", IBV_WC_REM_ACCESS_ERR, 0 },
	[POWERLESS_RKEY] = { "an rkey without the right", IBV_WC_REM_ACCESS_ERR, 0 },
	[OVERRUN] = { "an overrun", IBV_WC_REM_ACCESS_ERR, 0 },
	[MISALIGNED] = { "a misaligned atomic", IBV_WC_REM_INV_REQ_ERR, 0 },
	[SHORT_RECEIVE] = { "a short receive", IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR },
	[STALE_RECEIVE] = { "a receive with a stale key", IBV_WC_REM_OP_ERR, IBV_WC_LOC_PROT_ERR },
	[MOVE_TO_ERR] = { "a move to ERR", 0, 0 },
	[MOVE_TO_RESET] = { "a move to RESET", 0, 0 },
	[DESTROY_QP] = { "a destroyed QP", 0, 0 },
	[DEREGISTER_TARGET] = { "a deregistered target", 0, 0 },
	[DEREGISTER_LOCAL] = { "deregistered buffers", 0, 0 },
};

/* All data is cut from this. */
static uint8_t *pool;

/* The state of drawing one flow. */
struct draft {
	struct script *script;
	struct random *random;
	int side;
	struct flow *flow;
	unsigned size_bits;
	/* If not negative, three steps of four have this opcode. */
	int favourite;
	size_t moved, answered;
	unsigned unsignalled;
	/* The latest step with a fence. */
	unsigned fenced;
};

const char *trouble_name(enum trouble trouble)
{
	return troubles[trouble].name;
}

enum ibv_wc_status trouble_status(enum trouble trouble)
{
	return troubles[trouble].status;
}

enum ibv_wc_status trouble_receive_status(enum trouble trouble)
{
	return troubles[trouble].receive_status;
}

void scripts_prepare(void)
{
	pool = new_pages(TARGET_BYTES + ORIGINS);
	fill_pattern(pool, TARGET_BYTES + ORIGINS, 0);
}

void script_init(struct script *script)
{
	script->iwarp = device_is_iwarp();
	script->scratch = new_pages(TARGET_BYTES);
	for (int side = 0; side < 2; side++) {
		script->flows[side].answers = new_pages(BUDGET + 4 * KIB);
		script->renews[side] = true;
	}
}

void script_apply(const struct step *step, uint8_t *target, uint8_t *answer)
{
	uint8_t *bytes = target + step->at;

	if (answer)
		memcpy(answer, bytes, step->size);
	if (is_write(step->opcode))
		memcpy(bytes, step->data, step->size);
	if (step->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		store_word(bytes, load_word(bytes) + step->compare_add);
	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && load_word(bytes) == step->compare_add)
		store_word(bytes, step->swap);
}

unsigned script_reach(const struct script *script, int side)
{
	enum trouble trouble = trouble_of(script, side);
	const struct flow *flow = &script->flows[side];

	/* A result's buffer may be judged only when the answer comes, after later steps have left.
	 */
	if (!is_mistake(trouble) ||
	    (is_local_mistake(trouble) && fetches(flow->steps[script->moment].opcode)))
		return flow->count;
	return script->moment;
}

static struct terms draw_terms(struct random *random)
{
	static const uint32_t depths[] = { 2, 4, 16, 64, MAX_STEPS };
	struct terms terms = { .depth = depths[random_below(random, 5)] };

	terms.shares_receives = ONE_IN(3);
	terms.signals_all = ONE_IN(4);
	terms.builds = ONE_IN(3);
	terms.send_cq = random_below(random, 2);
	terms.recv_cq = random_below(random, 2);
	terms.local_from_device = ONE_IN(3);
	terms.target_from_device = ONE_IN(3);
	return terms;
}

/* The pieces lie in either order, with guard bytes between them. */
static struct place draw_place(const struct draft *draft, int side, uint32_t size, bool whole)
{
	struct random *random = draft->random;
	unsigned most = whole || !ONE_IN(3) ? 1 : 1 + random_below(random, MAX_PIECES);
	struct place place = { .size = size, .count = size < most ? size : most };
	uint32_t *extent = &draft->script->extent[side], left = size;
	bool backwards = ONE_IN(2);

	for (unsigned i = 0; i < place.count; i++) {
		unsigned later = place.count - 1 - i, index = backwards ? later : i;
		uint32_t length = later ? 1 + random_size(random, 22) % (left - later) : left;

		*extent += 1 + random_below(random, 64);
		if (!i)
			place.start = *extent;
		place.pieces[index].at = *extent;
		place.pieces[index].length = length;
		*extent += length;
		left -= length;
	}
	place.end = size ? *extent : 0;
	place.own_key = size && ONE_IN(8) && trouble_of(draft->script, side) != DEREGISTER_LOCAL;
	return place;
}

static bool suits(enum trouble mistake, enum ibv_wr_opcode opcode)
{
	if (mistake == UNWRITABLE_LKEY)
		return fetches(opcode);
	if (mistake == MISALIGNED)
		return is_atomic(opcode);
	if (mistake == OVERRUN)
		return !is_send(opcode) && !is_atomic(opcode);
	if (is_target_mistake(mistake))
		return !is_send(opcode);
	return !is_receive_mistake(mistake) || is_send(opcode);
}

/* On iWARP all receives are posted beforehand. One is kept for the mistake. */
static bool has_room_for_message(const struct draft *draft, enum trouble mistake)
{
	const struct terms *theirs = &draft->script->terms[!draft->side];
	unsigned most = theirs->shares_receives ? SHARED_MESSAGES
			: draft->script->iwarp	? theirs->depth
						: MAX_STEPS;

	return draft->flow->message_count + !mistake < most;
}

static enum ibv_wr_opcode draw_opcode(const struct draft *draft, enum trouble mistake)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE,	    IBV_WR_SEND,
		IBV_WR_RDMA_READ,	    IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,	    IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	struct random *random = draft->random;
	enum ibv_wr_opcode opcode;

	do {
		bool favoured = draft->favourite >= 0 && !ONE_IN(4);

		opcode = opcodes[favoured ? (uint64_t)draft->favourite : random_below(random, 9)];
		if (opcode == IBV_WR_SEND_WITH_IMM && draft->script->iwarp)
			opcode = IBV_WR_SEND;
	} while (!suits(mistake, opcode) ||
		 (consumes_receive(opcode) && !has_room_for_message(draft, mistake)));
	return opcode;
}

/* The most that a step with this opcode may move now. */
static uint32_t room_for(const struct draft *draft, enum ibv_wr_opcode opcode)
{
	size_t room = draft->moved < BUDGET ? BUDGET - draft->moved : 0;

	if (room > draft->flow->span)
		room = draft->flow->span;
	if (is_send(opcode) && draft->script->terms[!draft->side].shares_receives &&
	    room > SHARED_LONGEST)
		room = SHARED_LONGEST;
	return room;
}

/* Often just beside 2^n or 3 * 2^n, where a link changes its way. */
static uint32_t draw_size(const struct draft *draft, uint32_t room)
{
	struct random *random = draft->random;
	size_t size = random_size(random, draft->size_bits);

	if (ONE_IN(4)) {
		size = (size_t)(2 + random_below(random, 2))
		       << random_below(random, draft->size_bits);
		size += random_below(random, 3) - 1;
	} else if (ONE_IN(draft->size_bits == 17 ? 2 : 4)) {
		size = room - random_below(random, room / 2 + 1);
	}
	return size < room ? size : room;
}

static uint32_t draw_offset(const struct draft *draft, const struct step *step,
			    enum trouble mistake)
{
	struct random *random = draft->random;
	uint32_t last = draft->flow->span - step->size;
	/* Many crowd at either end, so that even the small ones collide. */
	uint32_t at = random_below(random, ONE_IN(2) || last < 64 ? last + 1 : 64);

	if (mistake == OVERRUN)
		return last + 1;
	if (mistake == MISALIGNED)
		return 1 + random_below(random, 7);
	if (ONE_IN(4))
		at = last - at;
	return is_atomic(step->opcode) ? at & ~7U : at;
}

static bool overlap(const struct step *one, const struct step *other)
{
	return !is_send(one->opcode) && !is_send(other->opcode) &&
	       one->at < other->at + other->size && other->at < one->at + one->size;
}

/* On iWARP a read, and an atomic behind it, may be carried out after a later write or send. */
static bool could_overtake(const struct draft *draft, const struct step *step)
{
	bool reading = false;

	if (!draft->script->iwarp || fetches(step->opcode))
		return false;
	for (const struct step *earlier = &draft->flow->steps[draft->fenced]; earlier < step;
	     earlier++) {
		if (fetches(earlier->opcode) &&
		    (overlap(earlier, step) || (reading && is_atomic(earlier->opcode))))
			return true;
		reading |= fetches(earlier->opcode);
	}
	return false;
}

static void draw_flags(struct draft *draft, struct step *step, enum trouble mistake)
{
	const struct terms *terms = &draft->script->terms[draft->side];
	unsigned index = step - draft->flow->steps;
	struct random *random = draft->random;

	if (ONE_IN(2) || ++draft->unsignalled == terms->depth || index + 1 == draft->flow->count) {
		step->flags |= IBV_SEND_SIGNALED;
		draft->unsignalled = 0;
	}
	if (step->borrows || ONE_IN(16) || could_overtake(draft, step)) {
		step->flags |= IBV_SEND_FENCE;
		draft->fenced = index;
	}
	if (consumes_receive(step->opcode) && ONE_IN(4))
		step->flags |= IBV_SEND_SOLICITED;
	if (!fetches(step->opcode) && step->size <= MAX_INLINE && !step->borrows &&
	    !is_local_mistake(mistake) && (step->local.count == 1 || !terms->builds) &&
	    trouble_of(draft->script, draft->side) != DEREGISTER_LOCAL && ONE_IN(2))
		step->flags |= IBV_SEND_INLINE;
}

static void draw_receive(const struct draft *draft, struct step *step, enum trouble mistake)
{
	struct random *random = draft->random;
	uint32_t size = is_send(step->opcode) ? step->size : 0;

	draft->flow->messages[draft->flow->message_count++] = step - draft->flow->steps;
	if (draft->script->terms[!draft->side].shares_receives)
		return;
	if (mistake == SHORT_RECEIVE)
		size = ONE_IN(2) ? step->size - 1 : random_below(random, step->size);
	else if (ONE_IN(2))
		size += random_below(random, 256);
	step->receive = draw_place(draft, !draft->side, size, false);
	step->receive.own_key |= mistake == STALE_RECEIVE;
}

static void draw_data(struct draft *draft, struct step *step, enum trouble mistake)
{
	struct random *random = draft->random;
	uint32_t room = room_for(draft, step->opcode);

	if (step != draft->flow->steps && step[-1].opcode == IBV_WR_RDMA_READ && !mistake &&
	    !fetches(step->opcode) && step[-1].size <= room && ONE_IN(3)) {
		step[-1].lends = step->borrows = true;
		step->size = step[-1].size;
		step->data = step[-1].data;
		step->local = step[-1].local;
		return;
	}
	step->size = is_atomic(step->opcode) ? 8 : draw_size(draft, room);
	if (mistake && step->size < 2)
		step->size = 2;
	step->data = pool + random_below(random, ORIGINS);
	step->local = draw_place(draft, draft->side, step->size, is_atomic(step->opcode));
	step->local.own_key |= is_local_mistake(mistake);
}

static void draw_step(struct draft *draft, unsigned index)
{
	enum trouble mistake = mistake_at(draft->script, draft->side, index);
	struct step *step = &draft->flow->steps[index];
	uint8_t *target = draft->script->scratch, *answer = NULL;
	struct random *random = draft->random;

	*step = (struct step){ .opcode = draw_opcode(draft, mistake) };
	draw_data(draft, step, mistake);
	step->at = draw_offset(draft, step, mistake);
	step->immediate = random_next(random);
	step->swap = random_next(random);
	step->compare_add = random_next(random);
	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && !ONE_IN(4))
		step->compare_add = load_word(target + step->at);
	draw_flags(draft, step, mistake);
	if (consumes_receive(step->opcode))
		draw_receive(draft, step, mistake);

	if (fetches(step->opcode)) {
		step->data = answer = draft->flow->answers + draft->answered;
		draft->answered += step->size;
	}
	draft->moved += step->size;
	script_apply(step, target, answer);
}

static void find_lasting_writes(struct flow *flow)
{
	for (struct step *step = flow->steps; step < flow->steps + flow->count; step++) {
		step->lasts = is_write(step->opcode);
		for (struct step *later = step + 1; later < flow->steps + flow->count; later++)
			step->lasts &= later->opcode == IBV_WR_RDMA_READ || !overlap(step, later);
	}
}

static void draw_flow(struct script *script, struct random *random, int side)
{
	static const unsigned size_bits[] = { 4, 6, 6, 8, 10, 13, 15, 17, 17, 19, 21 };
	struct flow *flow = &script->flows[side];
	struct draft draft = { .script = script, .random = random, .side = side, .flow = flow };
	bool mistaken = is_mistake(trouble_of(script, side));
	unsigned drawn;

	draft.size_bits = size_bits[random_below(random, 11)];
	draft.favourite = ONE_IN(2) ? (int)random_below(random, 3) : -1;
	/* Trouble does most harm while memory is lent for a long copy. */
	if (script->trouble && !mistaken && ONE_IN(2)) {
		draft.size_bits = 17;
		draft.favourite = random_below(random, 3);
	}
	drawn = random_below(random, draft.size_bits > 15 ? 16 : MAX_STEPS - 1) + 1;
	if (!mistaken && ONE_IN(6))
		drawn = 0;
	if (mistaken)
		script->moment = random_below(random, drawn);
	flow->count = drawn + (drawn && script->iwarp);
	flow->message_count = 0;
	flow->span = draft.size_bits == 21
			     ? LONGEST
			     : (1U << draft.size_bits) + random_size(random, draft.size_bits);
	flow->initial = pool + random_below(random, ORIGINS);
	memcpy(script->scratch, flow->initial, flow->span);

	for (unsigned index = 0; index < drawn; index++)
		draw_step(&draft, index);
	/* On iWARP only an answer shows that what came before has landed. */
	if (flow->count > drawn)
		flow->steps[drawn] = (struct step){ .opcode = IBV_WR_RDMA_READ,
						    .flags = IBV_SEND_SIGNALED,
						    .data = pool };
	find_lasting_writes(flow);
}

/* An SRQ's buffers are all sound, and only ERR accounts for those that a QP has taken. */
static bool is_possible(const struct script *script)
{
	if (is_receive_mistake(script->trouble))
		return !script->terms[!script->culprit].shares_receives;
	return (script->trouble != MOVE_TO_RESET && script->trouble != DESTROY_QP) ||
	       !script->terms[script->culprit].shares_receives;
}

void script_draw(struct script *script, struct random *random)
{
	for (int side = 0; side < 2; side++) {
		if (script->renews[side])
			script->terms[side] = draw_terms(random);
		script->extent[side] = 0;
	}
	do {
		script->culprit = random_below(random, 2);
		script->trouble = NO_TROUBLE;
		if (ONE_IN(4))
			script->trouble = STALE_LKEY + random_below(random, STALE_RECEIVE);
		else if (ONE_IN(3))
			script->trouble =
				MOVE_TO_ERR + random_below(random, TROUBLES - MOVE_TO_ERR);
	} while (!is_possible(script));

	for (int side = 0; side < 2; side++) {
		draw_flow(script, random, side);
		script->renews[side] =
			trouble_of(script, side) == DESTROY_QP || (script->trouble && ONE_IN(2));
	}
	if (!is_mistake(script->trouble))
		script->moment =
			random_below(random, script->flows[0].count + script->flows[1].count + 1);
}
