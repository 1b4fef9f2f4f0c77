/* Conducts the rounds of two parties, and counts where the signals land. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "conductor.h"
#include "group.h"
#include "tests/behaviour/support/hosts.h"

static struct {
	unsigned stages[WAYS][STAGES];
	/* In the traffic of a QP. */
	unsigned services[SERVICES], windows;
	unsigned copies[COPIES];
	unsigned by_chance[COPIES];
	unsigned survivor_struck;
	unsigned ended_early;
	uint64_t checked;
} tally;

static void send_on_errand(void)
{
	board->errand_done = false;
	sem_post(&board->errand);
	AWAIT(board->errand_done, "the survivor's traffic with the third process");
}

static void count_strike(const struct plan *plan)
{
	const struct side *victim = &board->round.sides[plan->victim];

	tally.stages[plan->way][victim->stage]++;
	if (victim->stage == TRAFFIC && plan->way != BY_RSOCKET) {
		tally.services[plan->service]++;
		tally.windows += !!plan->window;
	}
	tally.copies[victim->copying]++;
	tally.by_chance[victim->copying] += !plan->aim;
	tally.survivor_struck += plan->victim == SURVIVOR;
	tally.ended_early += plan->ends_early;
}

static void sit_out_stop(struct round *round)
{
	const struct plan *plan = &round->plan;
	const struct side *other = &round->sides[!plan->victim];
	uint64_t beats = other->beats;

	AWAIT(other->beats > beats + 2 || other->may_wait || other->stage == OVER,
	      "a call to return while the peer is stopped");
	if (plan->ends_early && other->stage >= TRAFFIC) {
		AWAIT(other->ended || other->may_wait, "an ending while the peer is stopped");
		/* An ending that ought to wait gets time not to. */
		for (int i = 0; i < 20 && !other->ended; i++)
			usleep(200);
	}
	if (plan->victim == VISITOR)
		send_on_errand();
	usleep(plan->stop_us);
	round->resumed = true;
	kill(pids[plan->victim], SIGCONT);
}

static void conduct(struct plan plan)
{
	struct round *round = &board->round;

	start_round(plan, be_visitor);
	give_order(TAKE_PART);
	if (plan.signal) {
		AWAIT(victim_struck, "the victim to reach its moment");
		count_strike(&plan);
		round->struck = true;
	}
	if (plan.signal == SIGSTOP)
		sit_out_stop(round);
	else
		send_on_errand();
	AWAIT(board->obeyed && !pids[VISITOR], "the end of the round");
	tally.checked += round->sides[SURVIVOR].checked + round->sides[VISITOR].checked;
}

static void print_tally(void)
{
	for (int stage = 0; stage < STAGES; stage++) {
		printf("struck in %s:", stage_names[stage]);
		for (int way = 0; way < WAYS; way++)
			printf(" %u %s", tally.stages[way][stage], way_names[way]);
		putchar('\n');
	}
	printf("struck in verbs:");
	for (int service = 0; service < SERVICES; service++)
		printf(" %u %s", tally.services[service], service_names[service]);
	printf(" %u windows\n", tally.windows);
	for (int copy = OWN_COPY; copy < COPIES; copy++)
		printf("struck in %s: %u, of which %u by chance\n", copy_names[copy],
		       tally.copies[copy], tally.by_chance[copy]);
	printf("survivor struck: %u\nended early: %u\ntransfers checked: %ju\n",
	       tally.survivor_struck, tally.ended_early, tally.checked);
}

static void set_up(void)
{
	cpu_set_t processors;

	run.link = strstr(run.device, "roce") ? ROCE : strstr(run.device, "iwarp") ? IWARP : LOCAL;
	run.two_processors = !sched_getaffinity(0, sizeof(processors), &processors) &&
			     CPU_COUNT(&processors) > 1;
	run.xrc_file = memfd_create("domain", MFD_CLOEXEC);
	if (run.xrc_file < 0)
		peer_fail("memfd_create: %m");
	pattern_make();
	board = map_shared(sizeof(*board));
	board->with_bystander.plan = plan_of_bystander();
	for (int rank = 0; rank < 2; rank++) {
		board->round.arenas[rank] = map_shared(ARENA_BYTES);
		board->with_bystander.arenas[rank] = map_shared(ARENA_BYTES);
	}
	sem_init(&board->ordered, true, 0);
	sem_init(&board->errand, true, 0);
}

static void conduct_pairs(unsigned first, unsigned rounds)
{
	struct census before;

	start(BYSTANDER, be_bystander);
	start(SURVIVOR, be_survivor);
	AWAIT(board->obeyed, "the survivor to meet the third process");
	for (unsigned number = 0; number < PLAN_REHEARSALS; number++)
		conduct(plan_rehearsal(number));
	before = settled_census();
	for (unsigned number = first; number < first + rounds; number++)
		conduct(plan_draw(number));
	print_tally();
	/* A killed process leaves its socket, for the next one to take over. */
	conduct(plan_rehearsal(0));
	expect_no_leak(&before);
}

static int usage(void)
{
	fputs("usage: stress_deaths [-d DEVICE] [-g GID_INDEX] [-H NETNS,FABRIC,ADDRESS]...\n"
	      "                     [-s SEED] [-f FIRST_ROUND] [-n ROUNDS] [-m] kill|stop\n",
	      stderr);
	return 2;
}

int main(int argc, char **argv)
{
	unsigned first = 0, rounds = 100;
	bool in_group = false;

	for (int option; (option = getopt(argc, argv, "d:g:H:s:f:n:m")) != -1;) {
		if (option == 'd')
			run.device = optarg;
		else if (option == 'g')
			run.gid_index = (int)strtol(optarg, NULL, 0);
		else if (option == 's')
			run.seed = strtoull(optarg, NULL, 0);
		else if (option == 'f')
			first = strtoul(optarg, NULL, 0);
		else if (option == 'n')
			rounds = strtoul(optarg, NULL, 0);
		else if (option == 'm')
			in_group = true;
		else if (option != 'H' || !hosts_add(optarg))
			return usage();
	}
	if (optind != argc - 1 ||
	    (strcmp(argv[optind], "kill") != 0 && strcmp(argv[optind], "stop") != 0))
		return usage();
	run.signal = strcmp(argv[optind], "kill") ? SIGSTOP : SIGKILL;

	set_up();
	if (in_group)
		conduct_group(first, rounds);
	else
		conduct_pairs(first, rounds);
	return 0;
}
