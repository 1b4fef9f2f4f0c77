#include "group.h"

#include <signal.h>
#include <sys/wait.h>

#include "conductor.h"
#include "tests/behaviour/support/random.h"

#define REHEARSALS 3
/* So many more of each resident's messages must get through after a round. */
#define PROOF 8

struct group *group;

static struct {
	unsigned stages[STAGES], ways[WAYS];
	unsigned held_up, survivor_struck;
} tally;

/* The visitor is stopped until the residents' rings to it are full. Under `kill`, it then dies. */
static bool fills_rings(unsigned number)
{
	return number % 4 == 0;
}

static struct plan draw(unsigned number)
{
	static const enum stage stages[] = { OPENING, CONNECTING, CONNECTING, TRAFFIC, PARTING };
	struct random random = { scramble(scramble(run.seed) + run.signal) +
				 ((uint64_t)number << 32) };
	struct plan plan = { .number = number,
			     .seed = random_next(&random),
			     .signal = fills_rings(number) ? SIGSTOP : run.signal,
			     .way = random_below(&random, 2) ? BY_CM : BY_HAND,
			     .service = UD,
			     .victim = VISITOR };

	plan.stage = fills_rings(number) ? TRAFFIC : stages[number % 5];
	plan.step = random_below(&random, plan.stage == TRAFFIC ? 24 : 3);
	plan.delay_ns = random_below(&random, 4000U << random_below(&random, 7));
	plan.stop_us = random_below(&random, 100) ? random_size(&random, 13) : 1200000;
	if (run.signal == SIGSTOP && number % 8 == 3)
		plan.victim = SURVIVOR;
	return plan;
}

static bool is_at_a_standstill(const struct stream *stream)
{
	return stream->passes_held > 2 || stream->out_of_reach;
}

static void sit_out_stop(const struct plan *plan)
{
	const struct stream *other = &group->streams[1];
	const struct side *visitor = &board->round.sides[VISITOR];
	uint64_t passes = other->passes, beats = visitor->beats;

	AWAIT(other->passes > passes + 2, "a resident's calls to return while a member is stopped");
	if (plan->victim == SURVIVOR)
		AWAIT(visitor->beats > beats + 2, "the visitor's calls to return meanwhile");
	if (fills_rings(plan->number)) {
		AWAIT(is_at_a_standstill(&group->streams[0]) && is_at_a_standstill(other),
		      "the senders to come to a standstill");
		tally.held_up += other->passes_held > 2;
	}
	usleep(plan->stop_us);
}

static void strike(const struct plan *plan)
{
	struct round *round = &board->round;

	if (plan->victim == SURVIVOR) {
		AWAIT(round->sides[VISITOR].stage >= plan->stage ||
			      round->sides[VISITOR].stage == TRAFFIC,
		      "the visitor to reach its stage");
		round->lit = true;
		kill(pids[SURVIVOR], SIGSTOP);
	}
	AWAIT(victim_struck, "the victim to reach its moment");
	tally.stages[round->sides[VISITOR].stage]++;
	tally.ways[plan->way]++;
	tally.survivor_struck += plan->victim == SURVIVOR;
	if (plan->signal == SIGKILL)
		return;
	sit_out_stop(plan);
	round->resumed = true;
	kill(pids[plan->victim], run.signal == SIGKILL ? SIGKILL : SIGCONT);
	if (run.signal == SIGKILL && waitpid(pids[VISITOR], NULL, 0) > 0)
		pids[VISITOR] = 0;
}

static void await_hearing(const struct stream *stream, uint64_t count, const char *what)
{
	AWAIT(stream->heard[0] >= count && stream->heard[1] >= count, what);
}

static void begin(struct plan plan)
{
	group->visitors_stream++;
	start_round(plan, be_member);
}

static void finish(void)
{
	const struct stream *visitors = &group->streams[group->visitors_stream];

	AWAIT(!pids[VISITOR], "the visitor to leave");
	for (int i = 0; i < RESIDENTS; i++)
		group->streams[i].heard_by_visitor = NOT_LISTENING;
	await_hearing(visitors, visitors->succeeded, "a message that succeeded to arrive");
	for (int i = 0; i < RESIDENTS; i++)
		await_hearing(&group->streams[i], group->streams[i].posted + PROOF,
			      "the residents to hear each other again");
}

static struct plan rehearsal(enum way way)
{
	return (struct plan){ .way = way, .service = UD, .victim = VISITOR, .stage = OVER };
}

/* Copies go out in the order of the members' seats. This leaves the visitors the middle one. */
static void seat_members(void)
{
	start(SURVIVOR, be_first_resident);
	AWAIT(group->joined[0], "the survivor to join");
	begin(rehearsal(BY_HAND));
	AWAIT(board->round.sides[VISITOR].stage == TRAFFIC, "the first visitor to join");
	start(BYSTANDER, be_second_resident);
	AWAIT(group->joined[1], "the bystander to join");
	group->open = true;
	finish();
}

static void print_tally(void)
{
	uint64_t checked = 0;

	for (unsigned i = 0; i < group->stream_count; i++)
		checked += group->streams[i].heard[0] + group->streams[i].heard[1];
	for (int stage = 0; stage < STAGES; stage++)
		printf("struck in %s: %u\n", stage_names[stage], tally.stages[stage]);
	printf("struck in ways: %u %s %u %s\n", tally.ways[BY_HAND], way_names[BY_HAND],
	       tally.ways[BY_CM], way_names[BY_CM]);
	printf("survivor struck: %u\nsenders held up: %u\ntransfers checked: %ju\n",
	       tally.survivor_struck, tally.held_up, checked);
}

void conduct_group(unsigned first, unsigned rounds)
{
	unsigned streams = RESIDENTS + REHEARSALS + rounds;
	struct census before;

	group = map_shared(sizeof(*group) + streams * sizeof(group->streams[0]));
	group->stream_count = streams;
	group->visitors_stream = RESIDENTS - 1;
	for (int i = 0; i < RESIDENTS; i++)
		group->streams[i].heard_by_visitor = NOT_LISTENING;
	seat_members();
	begin(rehearsal(BY_CM));
	finish();
	before = settled_census();
	for (unsigned number = first; number < first + rounds; number++) {
		begin(draw(number));
		strike(&board->round.plan);
		finish();
	}
	print_tally();
	/* A killed process leaves its socket, for the next one to take over. */
	begin(rehearsal(BY_HAND));
	finish();
	expect_no_leak(&before);
}
