/*
 * subnet_sim shapes|faults                  runs those tests
 * subnet_sim text|json|dot DESCRIPTION...   reports on hosts so described, each with errors
 * subnet_sim tangle SEED                    draws a random subnet
 */
#include <stdlib.h>
#include <string.h>

#include "tests/fabric/simulation/rig.h"

static void describe_hosts(struct rig *rig, char **descriptions, int count)
{
	rig_fat_tree(rig, 1, 0, count);
	for (int id = 0; id < count; id++) {
		struct model_node *host = &rig->model.nodes[id];

		memset(host->description, 0, sizeof(host->description));
		memcpy(host->description, descriptions[id],
		       strnlen(descriptions[id], sizeof(host->description)));
		host->ports[1].counters[5] = 1;
	}
}

int main(int argc, char **argv)
{
	struct fabric_report report = {
		.device = "model", .port = 1, .nodes = true, .links = true
	};
	struct rig *rig;

	if (argc == 2)
		return strcmp(argv[1], "shapes") ? run_faults() : run_shapes();
	if (argc < 3)
		return 2;
	rig = rig_reset(strtoul(argv[2], NULL, 10));
	if (!strcmp(argv[1], "tangle"))
		rig_tangle(rig);
	else
		describe_hosts(rig, argv + 2, argc - 2);
	rig_run(rig);
	report.discovery = rig->discovery;
	report.subnet = rig->subnet;
	report.problems = &rig->problems;
	if (!strcmp(argv[1], "text"))
		fabric_print_text(&report);
	else if (!strcmp(argv[1], "json"))
		fabric_print_json(&report);
	else
		fabric_print_dot(&report);
	return 0;
}
