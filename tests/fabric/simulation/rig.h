/* Runs discovery against the model, over a seeded bad network and on a simulated clock. */
#ifndef TESTS_FABRIC_SIMULATION_RIG_H
#define TESTS_FABRIC_SIMULATION_RIG_H

#include "common/compiler.h"
#include "tests/fabric/simulation/model.h"
#include "utils/verbena/fabric/report.h"

/* Each is a percentage of the MADs. */
struct weather {
	/* Half of the losses are reported, as the kernel does. */
	int lost;
	int doubled, late, busy;
	/* Also answered, first, by a copy with a spoilt header and random contents. */
	int junk;
	/* Answered with random bytes among the contents, which nothing can tell from the truth. */
	int lies;
	/* If not 0, a node drops what arrives while it has this many MADs in hand. */
	int buffers;
};

struct rig {
	struct model model;
	struct weather weather;
	struct query_settings settings;
	struct problems problems;
	uint64_t random;
	/* If not NULL, it is called before each MAD is carried. */
	void (*meddle)(struct rig *rig);

	/* Of the last run. */
	struct discovery *discovery;
	struct subnet *subnet;
	uint64_t elapsed;
	unsigned int most_in_flight;
};

/* There is one. This empties it. */
struct rig *rig_reset(uint64_t seed);
unsigned int rig_random(struct rig *rig, unsigned int below);
void rig_run(struct rig *rig);

/* What discovery made of a node. Fails unless it was found exactly once. */
struct node *rig_found(const struct rig *rig, const struct model_node *node);
/* Every node and link was found, and no other. */
void rig_expect_whole(const struct rig *rig);
/* The problems are these, as "kind: text", and no others. */
void rig_expect_problems(const struct rig *rig, const char *const *lines);
#define expect_problems(rig, ...) rig_expect_problems(rig, (const char *[]){ __VA_ARGS__, NULL })
#define expect_no_problems(rig) expect_problems(rig, NULL)

/* Nodes: the hosts, then the spines, then the leaves, whose first ports have the hosts. */
void rig_fat_tree(struct rig *rig, int leaves, int spines, int hosts_per_leaf);
/* A host, and that many switches in a row, joined from port 2 to port 1. Returns the last. */
struct model_node *rig_chain(struct rig *rig, int switches);
/* With loops, trunks, cables from a switch to itself, plugs and adapters of several ports. */
void rig_tangle(struct rig *rig);

#define TEST(name) static void name(VB_UNUSED void **state)

int run_shapes(void);
int run_faults(void);

#endif
