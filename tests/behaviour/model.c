/*
 * A seeded random mixture of operations and sizes on one RC QP, against a model that applies them
 * one after another. They overlap in the responder's memory, so any that overtakes another shows.
 * Both peers draw the same mixture.
 */
#include <endian.h>
#include <string.h>

#include "support/traffic.h"

#define ROUNDS 25
#define STEPS 48
#define SIZE_BITS 18
#define SLOT ((size_t)1 << SIZE_BITS)
#define REGION (SLOT + 4 * KIB)
#define INLINE_BYTES 64

struct step {
	enum ibv_wr_opcode opcode;
	size_t size;
	/* In the requester's source, and in the responder's region. */
	size_t from, at;
	bool signalled;
	uint64_t compare_add, swap;
};

struct world {
	struct endpoint *endpoint;
	/*
	 * On an adapter a read may see later writes unless they are fenced, and a receive buffer
	 * is filled only by the time of the poll. The software device promises more.
	 */
	bool strict;
	/* Whether a request, even a fenced one, can wait for its receive as long as it takes. */
	bool may_retry;
	bool inlines;
	struct buffer *source, *region;
	/* One for each step: the requester's results, or the responder's separate receives. */
	struct buffer *slots;
	struct remote remote;
	uint8_t *model_region, *model_slots;
	struct step steps[STEPS];
};

static bool uses_slot(const struct world *world, const struct step *step)
{
	return is_requester() ? fetches(step->opcode) : is_send(step->opcode) && !world->strict;
}

static struct step draw_step(const struct world *world, struct random *random)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
		IBV_WR_RDMA_READ,
		IBV_WR_SEND,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
		IBV_WR_ATOMIC_CMP_AND_SWP,
	};
	bool atomics = device()->attr.atomic_cap != IBV_ATOMIC_NONE;
	struct step step = { .opcode = opcodes[random_below(random, atomics ? 8 : 6)] };

	step.size = is_atomic(step.opcode) ? 8 : random_size(random, SIZE_BITS);
	step.from = random_below(random, 4 * KIB);
	/* Most start near the beginning, so that even the small ones collide. */
	step.at = random_below(random, random_below(random, 4) ? 64 : REGION - step.size);
	step.signalled = random_below(random, 2);
	step.compare_add = random_next(random);
	step.swap = random_next(random);
	if (is_atomic(step.opcode))
		step.at &= ~(size_t)7;
	if (step.opcode == IBV_WR_ATOMIC_CMP_AND_SWP && random_below(random, 4))
		step.compare_add = load_word(world->model_region + step.at);
	return step;
}

static void apply(const struct world *world, const struct step *step, uint8_t *slot)
{
	uint8_t *target = world->model_region + step->at;

	if (fetches(step->opcode))
		memcpy(slot, target, step->size);
	else
		fill_pattern(is_send(step->opcode) && !world->strict ? slot : target, step->size,
			     step->from);
	if (step->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		store_word(target, load_word(target) + step->compare_add);
	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && load_word(target) == step->compare_add)
		store_word(target, step->swap);
}

static struct work work_for(const struct world *world, size_t index)
{
	const struct step *step = &world->steps[index];
	struct work work = { .opcode = step->opcode,
			     .id = index,
			     .local = slice(world->source, step->from, step->size),
			     .remote = remote_at(world->remote, step->at),
			     .unsignalled = !step->signalled,
			     .immediate = index,
			     .compare_add = step->compare_add,
			     .swap = step->swap };

	if (fetches(step->opcode))
		work.local = slice(world->slots, index * SLOT, step->size);
	else if (world->inlines && step->size <= INLINE_BYTES && step->from % 2)
		work.flags |= IBV_SEND_INLINE;
	if (index && fetches(step[-1].opcode) &&
	    (!world->strict || device_differs(READS_MAY_SEE_LATER_WRITES)))
		work.flags |= IBV_SEND_FENCE;
	if (world->strict && is_send(step->opcode) && device_differs(READS_MAY_SEE_LATER_SENDS))
		work.flags |= IBV_SEND_FENCE;
	return work;
}

/* Posts in lists of random length, and sometimes lets the queue run empty between them. */
static void request(const struct world *world, struct random *pace)
{
	struct work works[STEPS];
	size_t posted = 0, checked = 0;

	for (size_t i = 0; i < STEPS; i++)
		works[i] = work_for(world, i);
	while (posted < STEPS) {
		size_t count = 1 + random_size(pace, 3) % (STEPS - posted);

		post_chain(world->endpoint, works + posted, count);
		posted += count;
		if (posted < STEPS && random_below(pace, 3))
			continue;
		for (; checked < posted; checked++) {
			if (world->steps[checked].signalled)
				assert_int_equal(expect_done(world->endpoint, checked).opcode,
						 completion_opcode(works[checked].opcode));
		}
	}
	await_delivery(world->endpoint);
	peer_wake(RESPONDER);
}

static void post_receive_for(const struct world *world, size_t index)
{
	const struct step *step = &world->steps[index];

	post_receive(world->endpoint, index,
		     world->strict ? slice(world->region, step->at, step->size)
				   : slice(world->slots, index * SLOT, step->size));
}

static void post_receives(const struct world *world)
{
	for (size_t i = 0; i < STEPS; i++) {
		if (consumes_receive(world->steps[i].opcode))
			post_receive_for(world, i);
	}
}

/* In turn: asleep, polling, and polling with each receive posted only when it is missed. */
static void respond(const struct world *world, int round)
{
	bool asleep = round % 3 == 0, late = round % 3 == 2 && world->may_retry;

	if (!late && world->may_retry)
		post_receives(world);
	if (asleep)
		peer_wait(REQUESTER);
	for (size_t i = 0; i < STEPS; i++) {
		const struct step *step = &world->steps[i];
		struct ibv_wc wc;

		if (!consumes_receive(step->opcode))
			continue;
		if (late)
			post_receive_for(world, i);
		wc = expect_received(world->endpoint, i, step->size);
		if (has_immediate(step->opcode))
			assert_int_equal(be32toh(wc.imm_data), i);
	}
	if (!asleep)
		poll_until_woken(world->endpoint->recv_cq, REQUESTER);
}

static void compare(const struct world *world, int round)
{
	for (size_t i = 0; i < STEPS; i++) {
		const struct step *step = &world->steps[i];

		peer_note("round %d, step %zu: opcode %d, %zu bytes at %zu", round, i, step->opcode,
			  step->size, step->at);
		if (uses_slot(world, step))
			expect_same(world->slots->bytes + i * SLOT, world->model_slots + i * SLOT,
				    step->size);
	}
	peer_note("round %d, the region", round);
	if (!is_requester())
		expect_same(world->region->bytes, world->model_region, REGION);
}

static void mixture_matches(bool strict, uint64_t stream)
{
	struct random mixture = random_stream(stream), pace = random_stream(stream + 100);
	struct world world = { .strict = strict,
			       .may_retry = !device_differs(A_RETRIED_FENCE_HANGS) &&
					    !device_differs(NO_RETRIES),
			       .inlines = !device_differs(NO_INLINE_DATA) };

	if (strict)
		require_software_device("unfenced operations take effect in order");
	world.endpoint =
		connect_pair(RC(.max_inline = world.inlines ? INLINE_BYTES : 0, .min_rnr_timer = 1,
				.timeout = world.may_retry ? RC()->timeout : 0));
	world.source = new_pattern_buffer(REGION, 0);
	world.region = new_buffer(REGION);
	world.slots = new_buffer(STEPS * SLOT);
	world.model_region = new_pages(REGION);
	world.model_slots = new_pages(STEPS * SLOT);
	fill_blank(world.model_region, REGION);
	world.remote = swap_buffers(world.region);

	for (int round = 0; round < (int)scaled(ROUNDS); round++) {
		for (size_t i = 0; i < STEPS; i++) {
			world.steps[i] = draw_step(&world, &mixture);
			apply(&world, &world.steps[i], world.model_slots + i * SLOT);
		}
		world.steps[STEPS - 1].signalled = true;
		if (!is_requester() && !world.may_retry)
			post_receives(&world);
		peer_barrier();
		if (is_requester())
			request(&world, &pace);
		else
			respond(&world, round);
		/* A completed send may not have been placed yet, until the responder has polled. */
		peer_barrier();
		compare(&world, round);
	}
}

PEER_CASE(mixture_matches, fenced_1, 2, false, 1);
PEER_CASE(mixture_matches, fenced_2, 2, false, 2);
PEER_CASE(mixture_matches, unfenced_1, 2, true, 3);
PEER_CASE(mixture_matches, unfenced_2, 2, true, 4);
