#include "plan.h"

#include <signal.h>

#include "tests/behaviour/support/random.h"

#define SENDS (1U << IBV_WR_SEND | 1U << IBV_WR_SEND_WITH_IMM)
#define WRITES (1U << IBV_WR_RDMA_WRITE | 1U << IBV_WR_RDMA_WRITE_WITH_IMM)
#define READS (1U << IBV_WR_RDMA_READ)
#define ATOMICS (1U << IBV_WR_ATOMIC_CMP_AND_SWP | 1U << IBV_WR_ATOMIC_FETCH_AND_ADD)
#define EVERYTHING (SENDS | WRITES | READS | ATOMICS)

#define PICK(random, choices) (choices)[random_below(random, sizeof(choices) / sizeof(*(choices)))]

struct run run = { .device = "soft0", .seed = 1, .signal = SIGKILL };

const char *const way_names[] = { "verbs", "rdma_cm", "rsockets" };
const char *const stage_names[] = { "opening", "connecting", "traffic", "parting", "over" };
const char *const copy_names[] = { "no copy", "own copy", "peer's half", "pulled send" };

static bool one_in(struct random *random, unsigned count)
{
	return !random_below(random, count);
}

static enum way possible(enum way way)
{
	return way == BY_HAND && run.link == IWARP ? BY_CM : way;
}

static void draw_traffic(struct plan *plan, struct random *random)
{
	static const uint32_t shapes[][2] = {
		{ 128, PLAN_DEEPEST }, { 128, PLAN_DEEPEST }, { 9000, 32 },
		{ 9000, 32 },	       { 70000, 8 },	      { 70000, 8 },
		{ 256 * 1024, 4 },     { PLAN_LARGEST, 2 },
	};
	static const unsigned mixes[] = {
		EVERYTHING, EVERYTHING, EVERYTHING, SENDS, WRITES, 1U << IBV_WR_RDMA_WRITE, READS,
	};
	const uint32_t *shape = PICK(random, shapes);
	unsigned requesters = 1 + random_below(random, 3);

	plan->largest = shape[0];
	plan->depth = shape[1];
	plan->opcodes = PICK(random, mixes);
	plan->ring = one_in(random, 4);
	for (int side = 0; side < 2; side++) {
		struct habits *habits = &plan->habits[side];

		habits->requests = requesters >> side & 1;
		habits->shareable = one_in(random, 3);
		habits->sleeps = one_in(random, 3);
		habits->ending = random_below(random, ENDINGS);
	}
}

static void draw_moment(struct plan *plan, struct random *random)
{
	static const enum stage stages[] = {
		OPENING, CONNECTING, CONNECTING, CONNECTING, TRAFFIC, TRAFFIC, TRAFFIC, PARTING,
	};

	plan->stage = PICK(random, stages);
	plan->step = random_below(random, plan->stage == TRAFFIC ? 24 : 5);
	plan->delay_ns = random_below(random, 8000U << random_below(random, 7));
	plan->ends_early = plan->stage == TRAFFIC && one_in(random, 3);
	/* Now and then for longer than any timer of the local link. */
	plan->stop_us = one_in(random, 150) ? 1200000 : random_size(random, 14);
}

/* Arranges traffic in which the victim makes that kind of copy. */
static void take_aim(struct plan *plan, struct random *random, enum copy aim)
{
	static const unsigned mixes[] = { SENDS, WRITES, READS, EVERYTHING };
	bool victim_requests;

	plan->aim = aim;
	plan->after_copy = one_in(random, 3);
	plan->stage = TRAFFIC;
	plan->step = random_below(random, 4);
	plan->ends_early = !one_in(random, 3);
	plan->way = random_below(random, 2) ? BY_CM : BY_HAND;
	plan->ring = false;
	if (plan->largest < 256 * 1024) {
		plan->largest = 256 * 1024;
		plan->depth = 4;
	}
	plan->opcodes = PICK(random, mixes);
	if (aim == PULLED_SEND)
		plan->opcodes |= SENDS;
	else if (aim == OWN_COPY && plan->opcodes == SENDS)
		plan->opcodes = EVERYTHING;
	/* The half of a pulled send is its sender's to take. */
	victim_requests = aim == OWN_COPY || (aim == PEERS_HALF && plan->opcodes == SENDS);
	plan->habits[victim_requests ? plan->victim : !plan->victim].requests = true;
	plan->habits[SURVIVOR].shareable = plan->habits[VISITOR].shareable = false;
	plan->habits[plan->victim].sleeps &= aim != PEERS_HALF;
}

struct plan plan_draw(unsigned number)
{
	static const enum way ways[] = { BY_HAND, BY_CM, BY_HAND, BY_CM, BY_RSOCKET };
	/* By number, so that even a short run has each. */
	static const enum copy aims[12] = {
		PEERS_HALF, [3] = PULLED_SEND, [6] = PEERS_HALF, [9] = OWN_COPY
	};
	struct random random = { scramble(scramble(run.seed) + run.signal) +
				 ((uint64_t)number << 32) };
	struct plan plan = { .number = number, .seed = random_next(&random), .signal = run.signal };
	enum copy aim = run.link == LOCAL ? aims[number % 12] : NO_COPY;

	plan.way = possible(ways[number % 5]);
	plan.server = random_below(&random, 2);
	plan.victim = run.signal == SIGSTOP && one_in(&random, 3) ? SURVIVOR : VISITOR;
	draw_traffic(&plan, &random);
	draw_moment(&plan, &random);
	if (aim && (aim != PEERS_HALF || run.two_processors))
		take_aim(&plan, &random, aim);
	plan.ends_early &= plan.way != BY_RSOCKET;
	/* A sleeper would not see the moment, and its peer's end only after a time-out. */
	if (plan.ends_early)
		plan.habits[SURVIVOR].sleeps = plan.habits[VISITOR].sleeps = false;
	return plan;
}

struct plan plan_rehearsal(unsigned number)
{
	const struct habits habits = { .requests = true, .shareable = true, .sleeps = true };

	return (struct plan){
		.number = number,
		.seed = number,
		.way = possible(number / 2 % WAYS),
		.server = number % 2,
		.victim = VISITOR,
		.largest = 70000,
		.depth = 8,
		.opcodes = EVERYTHING,
		.habits = { habits, habits },
		.stage = OVER,
	};
}

struct plan plan_of_bystander(void)
{
	return (struct plan){
		.way = BY_CM,
		.server = VISITOR,
		.largest = 70000,
		.depth = 4,
		.opcodes = EVERYTHING,
		.habits[SURVIVOR].requests = true,
		.habits[VISITOR].sleeps = true,
		.stage = OVER,
	};
}

void plan_print(FILE *to, const struct plan *plan)
{
	static const char *const sides[] = { "survivor", "visitor" };
	static const char *const endings[] = { "flushes", "deregisters", "destroys" };

	fprintf(to, "round %u: %s%s, opcodes 0x%x, up to %u bytes, depth %u\n", plan->number,
		way_names[plan->way], plan->ring ? ", ring only" : "", plan->opcodes, plan->largest,
		plan->depth);
	for (int side = 0; side < 2; side++) {
		const struct habits *habits = &plan->habits[side];

		fprintf(to, "  the %s %s, %s%s%s%s%s\n", sides[side],
			plan->server == side ? "listens" : "calls",
			habits->requests ? "requests, " : "",
			habits->shareable ? "has shareable memory, " : "",
			habits->sleeps ? "sleeps, " : "", endings[habits->ending],
			plan->ends_early && side != plan->victim ? " early" : "");
	}
	if (!plan->signal)
		return;
	fprintf(to, "  the %s is %s ", sides[plan->victim],
		plan->signal == SIGKILL ? "killed" : "stopped");
	if (plan->aim)
		fprintf(to, "%s %s %u\n", plan->after_copy ? "after" : "before",
			copy_names[plan->aim], plan->step);
	else
		fprintf(to, "%u ns after step %u of %s\n", plan->delay_ns, plan->step,
			stage_names[plan->stage]);
}
