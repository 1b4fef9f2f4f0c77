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
const char *const service_names[] = { "RC", "UC", "UD", "XRC" };
const char *const stage_names[] = { "opening", "connecting", "traffic", "parting", "over" };
const char *const copy_names[] = { "no copy", "own copy", "peer's half", "pulled send",
				   "XRC copy" };

static bool one_in(struct random *random, unsigned count)
{
	return !random_below(random, count);
}

static enum way possible(enum way way)
{
	return way == BY_HAND && run.link == IWARP ? BY_CM : way;
}

static enum service offered(enum service service)
{
	return run.link == IWARP || (run.link == ROCE && service == XRC) ? RC : service;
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
	if (plan->way != BY_RSOCKET && one_in(random, 3))
		plan->window = one_in(random, 2) ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2;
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

	/* So that even a short run strikes the traffic of each service. */
	plan->stage = plan->service != RC && plan->number % 2 == 0 ? TRAFFIC : PICK(random, stages);
	/* XRC takes more calls to set up and to undo. */
	plan->step = random_below(random, plan->stage == TRAFFIC ? 24
					  : plan->service == XRC ? 10
								 : 5);
	plan->delay_ns = random_below(random, 8000U << random_below(random, 7));
	/* And the connecting in each way, which a longer delay may miss. */
	if (plan->number % 12 == 1) {
		plan->stage = CONNECTING;
		plan->step %= 2;
		plan->delay_ns %= 4000;
	}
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
	plan->service = aim == XRC_COPY ? XRC : aim == OWN_COPY && one_in(random, 3) ? UC : RC;
	plan->way = plan->service == RC && one_in(random, 2) ? BY_CM : BY_HAND;
	/* What goes through a window takes the ring. */
	if (aim != XRC_COPY)
		plan->window = 0;
	plan->ring = false;
	if (plan->largest < 256 * 1024) {
		plan->largest = 256 * 1024;
		plan->depth = 4;
	}
	plan->opcodes = PICK(random, mixes);
	if (aim == PULLED_SEND)
		plan->opcodes |= SENDS;
	else if (aim != PEERS_HALF && plan->opcodes == SENDS)
		plan->opcodes = EVERYTHING;
	/* The half of a pulled send is its sender's to take. */
	victim_requests = aim == OWN_COPY || (aim == PEERS_HALF && plan->opcodes == SENDS);
	plan->habits[victim_requests ? plan->victim : !plan->victim].requests = true;
	plan->habits[SURVIVOR].shareable = plan->habits[VISITOR].shareable = false;
	plan->habits[plan->victim].sleeps &= aim != PEERS_HALF;
}

/* Leaves out what the service lacks, or what could not be checked on it. */
static void fit_service(struct plan *plan)
{
	uint32_t most = plan->service == UD   ? (run.link == LOCAL ? 4096 : 1024)
			: plan_may_lose(plan) ? 9000
					      : PLAN_LARGEST;

	if (plan->largest > most)
		plan->largest = most;
	if (plan_may_lose(plan))
		plan->opcodes = 1U << IBV_WR_SEND_WITH_IMM;
	else if (plan->service == UD)
		plan->opcodes = SENDS;
	else if (plan->service == UC)
		plan->opcodes = (plan->opcodes & (SENDS | WRITES)) ?: WRITES;
	if (plan->service == UD)
		plan->window = 0;
	if (plan->service == XRC && plan->window)
		plan->window = IBV_MW_TYPE_1;
}

struct plan plan_draw(unsigned number)
{
	static const enum way ways[] = { BY_HAND, BY_CM, BY_HAND, BY_CM, BY_RSOCKET };
	/* By number, so that even a short run has each. */
	static const enum copy aims[12] = {
		PEERS_HALF, [3] = PULLED_SEND, [6] = PEERS_HALF, [9] = OWN_COPY, [11] = XRC_COPY
	};
	static const enum service services[] = { UC, RC, UD, XRC, UD, UC, XRC };
	struct random random = { scramble(scramble(run.seed) + run.signal) +
				 ((uint64_t)number << 32) };
	struct plan plan = { .number = number, .seed = random_next(&random), .signal = run.signal };
	enum copy aim = run.link == LOCAL ? aims[number % 12] : NO_COPY;

	plan.way = possible(ways[number % 5]);
	plan.service = plan.way == BY_HAND ? offered(services[number % 7]) : RC;
	plan.server = random_below(&random, 2);
	plan.victim = run.signal == SIGSTOP && one_in(&random, 3) ? SURVIVOR : VISITOR;
	draw_traffic(&plan, &random);
	draw_moment(&plan, &random);
	if (aim && (aim != PEERS_HALF || run.two_processors))
		take_aim(&plan, &random, aim);
	fit_service(&plan);
	/* One that is stopped in a target stops the others that hold it. */
	plan.shares_targets = plan.service == XRC && run.signal == SIGKILL && !one_in(&random, 3);
	plan.ends_early &= plan.way != BY_RSOCKET;
	/* A sleeper would not see the moment, and its peer's end only after a time-out. */
	if (plan.ends_early)
		plan.habits[SURVIVOR].sleeps = plan.habits[VISITOR].sleeps = false;
	return plan;
}

struct plan plan_rehearsal(unsigned number)
{
	const struct habits habits = { .requests = true, .shareable = true, .sleeps = true };
	bool plain = number < 2 * WAYS;
	struct plan plan = {
		.number = number,
		.seed = number,
		.way = possible(plain ? number / 2 : BY_HAND),
		.service = plain ? RC : offered(UC + number - 2 * WAYS),
		.window = plain ? 0 : IBV_MW_TYPE_2,
		.server = number % 2,
		.victim = VISITOR,
		.largest = 70000,
		.depth = 8,
		.opcodes = EVERYTHING,
		.habits = { habits, habits },
		.stage = OVER,
	};

	fit_service(&plan);
	return plan;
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

/* Short where a death takes that long to show, and long where a stop must not end a connection. */
uint8_t plan_ack_timeout(const struct plan *plan)
{
	if (run.link == LOCAL)
		return 10;
	if (run.link == ROCE)
		return plan->signal == SIGKILL ? 11 : 19;
	return 20;
}

void plan_print(FILE *to, const struct plan *plan)
{
	static const char *const sides[] = { "survivor", "visitor" };
	static const char *const endings[] = { "flushes", "deregisters", "destroys" };

	fprintf(to,
		"round %u: %s, %s%s%s, window type %d, opcodes 0x%x, up to %u bytes, depth %u\n",
		plan->number, way_names[plan->way], service_names[plan->service],
		plan->shares_targets ? " with shared targets" : "", plan->ring ? ", ring only" : "",
		plan->window, plan->opcodes, plan->largest, plan->depth);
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
