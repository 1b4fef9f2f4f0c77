/* Draws one side's steps, and runs them through the model for the results that they must fetch. */
#include <string.h>

#include "script.h"

#define ORIGINS (64 * KIB)

/* All data is cut from this. */
static uint8_t *pool;

/* The state of drawing one flow. */
struct draft {
	struct script *script;
	struct random *random;
	int side;
	struct flow *flow;
	/* This side's, and the one on the flow's target. */
	struct window *own_window, *window;
	unsigned size_bits;
	/* If not negative, three steps of four have this opcode. */
	int favourite;
	size_t moved, answered;
	unsigned unsignalled;
	/* The latest step with a fence. */
	unsigned fenced;
};

void flows_prepare(void)
{
	pool = new_pages(TARGET_BYTES + ORIGINS);
	fill_pattern(pool, TARGET_BYTES + ORIGINS, 0);
}

static unsigned index_of(const struct draft *draft, const struct step *step)
{
	return step - draft->flow->steps;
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

static bool type_has(enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	return type == IBV_QPT_UD ? is_send(opcode) : type != IBV_QPT_UC || !fetches(opcode);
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

/* Only a message shows that what came before it on UC has landed, so each flow ends with one. */
static bool is_final_message(const struct draft *draft, unsigned index)
{
	return !is_reliable(draft->script) && index + 1 == draft->flow->count;
}

/* Where a message cannot wait for long, all receives are posted beforehand. */
static unsigned most_messages(const struct draft *draft)
{
	const struct terms *theirs = &draft->script->terms[!draft->side];

	if (theirs->shares_receives)
		return SHARED_MESSAGES;
	return draft->script->iwarp || !is_reliable(draft->script) ? theirs->depth : MAX_STEPS;
}

/* One receive is kept for the mistake, and one for the final message. */
static bool has_room_for_message(const struct draft *draft, enum trouble mistake)
{
	return draft->flow->message_count + !mistake + !is_reliable(draft->script) <
	       most_messages(draft);
}

/* A step waits for the peer's bind. Its own side's comes first, so that they never both wait. */
static bool may_name_window(const struct draft *draft, unsigned index)
{
	return draft->window->type &&
	       (!draft->own_window->type || index > draft->own_window->bound_at);
}

static bool may_invalidate(const struct draft *draft, unsigned index)
{
	return may_name_window(draft, index) && draft->window->type == IBV_MW_TYPE_2 &&
	       draft->window->invalidated_at == NO_STEP && draft->script->type == IBV_QPT_RC &&
	       !revokes_target(trouble_of(draft->script, !draft->side));
}

static enum ibv_wr_opcode draw_opcode(const struct draft *draft, unsigned index,
				      enum trouble mistake)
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

	if (is_final_message(draft, index))
		return ONE_IN(2) ? IBV_WR_SEND : IBV_WR_SEND_WITH_IMM;
	do {
		bool favoured = draft->favourite >= 0 && !ONE_IN(4);

		opcode = opcodes[favoured ? (uint64_t)draft->favourite : random_below(random, 9)];
		if (opcode == IBV_WR_SEND_WITH_IMM && draft->script->iwarp)
			opcode = IBV_WR_SEND;
	} while (!type_has(draft->script->type, opcode) || !suits(mistake, opcode) ||
		 (consumes_receive(opcode) && !has_room_for_message(draft, mistake)));
	if (is_send(opcode) && !mistake && may_invalidate(draft, index) &&
	    random_below(random, draft->flow->count - index) < 4)
		return IBV_WR_SEND_WITH_INV;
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
	/* Each receive of a leaky flow has room for its longest message. */
	if (is_send(opcode) && !is_reliable(draft->script) && room > BUDGET / draft->flow->count)
		room = BUDGET / draft->flow->count;
	if (draft->script->type == IBV_QPT_UD && room > device()->mtu)
		room = device()->mtu;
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

static bool takes_window(const struct draft *draft, const struct step *step, enum trouble mistake)
{
	struct random *random = draft->random;
	bool open = draft->window->invalidated_at == NO_STEP;
	bool grants = draft->window->rights & right_for(step->opcode);

	if (is_send(step->opcode))
		return step->opcode == IBV_WR_SEND_WITH_INV;
	if (!may_name_window(draft, index_of(draft, step)) || mistake == FOREIGN_RKEY)
		return false;
	if (mistake == STALE_RKEY)
		return grants;
	if (mistake == POWERLESS_RKEY)
		return open && !grants;
	return open && grants &&
	       (mistake || trouble_of(draft->script, !draft->side) == CLOSE_WINDOW || ONE_IN(2));
}

/* On XRC every process has the target's memory, so any of their SRQs leads to it. */
static void draw_way(const struct draft *draft, struct step *step, enum trouble mistake)
{
	struct random *random = draft->random;
	bool may_detour = !consumes_receive(step->opcode) && (!mistake || mistake == STALE_RKEY) &&
			  !revokes_target(trouble_of(draft->script, !draft->side));

	step->windowed = takes_window(draft, step, mistake);
	if (step->opcode == IBV_WR_SEND_WITH_INV)
		draft->window->invalidated_at = index_of(draft, step);
	if (is_xrc(draft->script) && !step->windowed && (may_detour || mistake == STALE_SRQ))
		step->detour = random_below(random, RANKS);
}

static enum fate fate_of(const struct draft *draft, const struct step *step, enum trouble mistake)
{
	const struct script *script = draft->script;
	unsigned index = index_of(draft, step);

	if (is_reliable(script) || is_receive_mistake(mistake))
		return ARRIVES;
	if (mistake == SHORT_LKEY)
		return BREAKS_OFF;
	if (mistake || (is_local_mistake(trouble_of(script, draft->side)) &&
			index > script->moment && index < script->resumption))
		return IS_LOST;
	if (script->lossy ||
	    (revokes_target(trouble_of(script, !draft->side)) && is_write(step->opcode)))
		return MAY_BE_LOST;
	return ARRIVES;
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

/*
 * On RoCE a read may be asked for again. The requester holds back what would overwrite it, but
 * cannot tell that two keys lead to the same bytes.
 */
static bool could_spoil_repeated_read(const struct draft *draft, const struct step *step)
{
	if (!draft->script->lossy || step->opcode == IBV_WR_RDMA_READ)
		return false;
	for (const struct step *earlier = &draft->flow->steps[draft->fenced]; earlier < step;
	     earlier++) {
		if (earlier->opcode == IBV_WR_RDMA_READ && earlier->windowed != step->windowed &&
		    overlap(earlier, step))
			return true;
	}
	return false;
}

static void draw_flags(struct draft *draft, struct step *step, enum trouble mistake)
{
	const struct terms *terms = &draft->script->terms[draft->side];
	unsigned index = index_of(draft, step);
	struct random *random = draft->random;
	/* Between hosts, an earlier read may be answered late, or asked for again. */
	bool cuts_off_read = step->opcode == IBV_WR_SEND_WITH_INV &&
			     (draft->script->iwarp || draft->script->lossy);

	if (ONE_IN(2) || ++draft->unsignalled == terms->depth || index + 1 == draft->flow->count ||
	    is_local(step->opcode)) {
		step->flags |= IBV_SEND_SIGNALED;
		draft->unsignalled = 0;
	}
	if (step->borrows || ONE_IN(16) || cuts_off_read || could_overtake(draft, step) ||
	    could_spoil_repeated_read(draft, step)) {
		step->flags |= IBV_SEND_FENCE;
		draft->fenced = index;
	}
	if (consumes_receive(step->opcode) && ONE_IN(4))
		step->flags |= IBV_SEND_SOLICITED;
	if (!fetches(step->opcode) && !is_local(step->opcode) && step->size <= MAX_INLINE &&
	    !step->borrows && !is_local_mistake(mistake) &&
	    (step->local.count == 1 || !terms->builds) &&
	    trouble_of(draft->script, draft->side) != DEREGISTER_LOCAL && ONE_IN(2))
		step->flags |= IBV_SEND_INLINE;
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

/* A window of type 1 is closed by a bind of no bytes. */
static void draw_local_step(struct draft *draft, unsigned index)
{
	struct step *step = &draft->flow->steps[index];
	bool binds =
		index == draft->own_window->bound_at || draft->own_window->type == IBV_MW_TYPE_1;

	*step = (struct step){ .opcode = binds ? IBV_WR_BIND_MW : IBV_WR_LOCAL_INV, .data = pool };
	draw_flags(draft, step, NO_TROUBLE);
}

static void draw_step(struct draft *draft, unsigned index)
{
	enum trouble mistake = mistake_at(draft->script, draft->side, index);
	struct step *step = &draft->flow->steps[index];
	uint8_t *target = draft->script->scratch, *answer = NULL;
	struct random *random = draft->random;

	*step = (struct step){ .opcode = draw_opcode(draft, index, mistake) };
	draw_data(draft, step, mistake);
	step->at = draw_offset(draft, step, mistake);
	step->immediate = random_next(random);
	step->swap = random_next(random);
	step->compare_add = random_next(random);
	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && !ONE_IN(4))
		step->compare_add = load_word(target + step->at);
	draw_way(draft, step, mistake);
	draw_flags(draft, step, mistake);
	step->fate = fate_of(draft, step, mistake);
	draft->flow->leaky |= step->fate != ARRIVES;
	if (consumes_receive(step->opcode))
		draft->flow->messages[draft->flow->message_count++] = index;

	if (fetches(step->opcode)) {
		step->data = answer = draft->flow->answers + draft->answered;
		draft->answered += step->size;
	}
	draft->moved += step->size;
	script_apply(step, target, answer);
}

static uint32_t payload_of(const struct step *step)
{
	return is_send(step->opcode) ? step->size : 0;
}

static void draw_receives(const struct draft *draft)
{
	struct random *random = draft->random;
	struct flow *flow = draft->flow;
	uint32_t longest = 0;

	for (unsigned index = 0; index < flow->count; index++) {
		if (longest < payload_of(&flow->steps[index]))
			longest = payload_of(&flow->steps[index]);
	}
	for (unsigned i = 0; i < flow->message_count; i++) {
		enum trouble mistake = mistake_at(draft->script, draft->side, flow->messages[i]);
		struct step *step = &flow->steps[flow->messages[i]];
		uint32_t size =
			header_of(draft->script) + (flow->leaky ? longest : payload_of(step));

		if (mistake == SHORT_RECEIVE)
			size = ONE_IN(2) ? size - 1 : random_below(random, size);
		else if (ONE_IN(2))
			size += random_below(random, 256);
		step->receive = draw_place(draft, !draft->side, size, false);
		step->receive.own_key |= mistake == STALE_RECEIVE;
	}
}

static void find_lasting_writes(struct flow *flow)
{
	for (struct step *step = flow->steps; step < flow->steps + flow->count; step++) {
		step->lasts = is_write(step->opcode);
		for (struct step *later = step + 1; later < flow->steps + flow->count; later++)
			step->lasts &= later->opcode == IBV_WR_RDMA_READ || !overlap(step, later);
	}
}

static void draw_style(struct draft *draft)
{
	static const unsigned size_bits[] = { 4, 6, 6, 8, 10, 13, 15, 17, 17, 19, 21 };
	const struct script *script = draft->script;
	struct random *random = draft->random;
	/* A datagram is short, and a long UC message seldom gets through a socket. */
	unsigned choices = script->type == IBV_QPT_UD			 ? 6
			   : script->type == IBV_QPT_UC && script->lossy ? 8
									 : 11;

	draft->size_bits = size_bits[random_below(random, choices)];
	draft->favourite = ONE_IN(2) ? (int)random_below(random, 3) : -1;
	/* Trouble does most harm while memory is lent for a long copy. */
	if (script->trouble && !is_mistake(trouble_of(script, draft->side)) &&
	    script->type != IBV_QPT_UD && ONE_IN(2)) {
		draft->size_bits = 17;
		draft->favourite = random_below(random, 3);
	}
}

/* Places the mistake and the window's steps. Gives how many steps there are, but for a last. */
static unsigned draw_outline(const struct draft *draft)
{
	struct script *script = draft->script;
	enum trouble trouble = trouble_of(script, draft->side);
	struct window *window = draft->own_window;
	struct random *random = draft->random;
	unsigned most = script->type == IBV_QPT_UD ? most_messages(draft) - 2
			: draft->size_bits > 15	   ? 16
						   : MAX_STEPS - 3;
	unsigned count = !is_mistake(trouble) && ONE_IN(6) ? 0 : random_below(random, most) + 1;

	if (window->type) {
		count++;
		/* Nothing may go past a window that is to be closed. */
		window->bound_at = trouble_of(script, !draft->side) == CLOSE_WINDOW
					   ? 0
					   : random_below(random, count / 2 + 1);
	}
	if (trouble == CLOSE_WINDOW) {
		window->closed_at =
			window->bound_at + 1 + random_below(random, count - window->bound_at);
		count++;
	}
	if (!is_mistake(trouble))
		return count;
	do
		script->moment = random_below(random, count);
	while (script->moment == window->bound_at);
	if (is_local_mistake(trouble) && !is_reliable(script))
		script->resumption =
			script->moment + 1 + random_size(random, 7) % (count - script->moment);
	return count;
}

void flow_draw(struct script *script, struct random *random, int side)
{
	struct flow *flow = &script->flows[side];
	struct draft draft = { .script = script,
			       .random = random,
			       .side = side,
			       .flow = flow,
			       .own_window = &script->windows[side],
			       .window = &script->windows[!side] };
	unsigned drawn;

	draw_style(&draft);
	drawn = draw_outline(&draft);
	flow->count = drawn + (drawn && (script->iwarp || !is_reliable(script)));
	flow->message_count = 0;
	flow->leaky = false;
	flow->span = draft.size_bits == 21
			     ? LONGEST
			     : (1U << draft.size_bits) + random_size(random, draft.size_bits);
	flow->initial = pool + random_below(random, ORIGINS);
	memcpy(script->scratch, flow->initial, flow->span);

	for (unsigned index = 0; index < flow->count; index++) {
		if (index == draft.own_window->bound_at || index == draft.own_window->closed_at)
			draw_local_step(&draft, index);
		else if (index < drawn || !script->iwarp)
			draw_step(&draft, index);
		else /* On iWARP only an answer shows that what came before has landed. */
			flow->steps[index] = (struct step){ .opcode = IBV_WR_RDMA_READ,
							    .flags = IBV_SEND_SIGNALED,
							    .data = pool };
	}
	if (!script->terms[!side].shares_receives)
		draw_receives(&draft);
	find_lasting_writes(flow);
}
