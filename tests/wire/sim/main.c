/* roce_simulation SCENARIO FIRST_SEED COUNT */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "scenarios.h"

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "fair", run_fair },
	{ "storm", run_storm },
	{ "terse", run_terse },
	{ "damage", run_damage },
	{ "partition", run_partition },
	{ "neighbours", run_dead_neighbours },
	{ "uc", run_unreliable_connection },
	{ "ud", run_datagrams },
	{ "refusals", run_refusals },
	{ "rnr", run_not_ready },
	{ "forgery", run_forgery },
	{ "bandwidth", run_bandwidth },
	{ "losses", run_every_loss },
	{ "pingpong", run_ping_pong },
	{ "stalls", run_stalls },
	{ "overrun", run_overrun },
	{ "slow", run_slow_link },
};

static struct {
	char name[48];
	uint64_t sum;
} tallies[64];

static uint64_t seed;

void rig_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "seed %" PRIu64 ": %s:%d: does not hold: %s\n", seed, file, line,
		condition);
	exit(EXIT_FAILURE);
}

void tally(const char *name, uint64_t amount)
{
	size_t i = 0;

	while (tallies[i].name[0] && strcmp(tallies[i].name, name) != 0)
		CHECK(++i < VB_ARRAY_SIZE(tallies) - 1);
	snprintf(tallies[i].name, sizeof(tallies[i].name), "%s", name);
	tallies[i].sum += amount;
}

static void repeat(void (*run)(void), uint64_t first, uint64_t count)
{
	for (size_t i = 0; i < FLOW_POOL; i++)
		flow_pool[i] = (uint8_t)draw(256);
	for (seed = first; seed < first + count; seed++) {
		seed_random(seed);
		run();
		tally("runs", 1);
	}
	for (size_t i = 0; tallies[i].name[0]; i++)
		printf("%s: %" PRIu64 "\n", tallies[i].name, tallies[i].sum);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 4 && i < VB_ARRAY_SIZE(scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			repeat(scenarios[i].run, strtoull(argv[2], NULL, 0),
			       strtoull(argv[3], NULL, 0));
			return EXIT_SUCCESS;
		}
	}
	fprintf(stderr, "usage: %s SCENARIO FIRST_SEED COUNT\n", argv[0]);
	return 2;
}
