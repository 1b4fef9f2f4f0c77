/*
 * subnet_sim shapes|faults                  runs those tests
 * subnet_sim text|json|dot DESCRIPTION...   reports on hosts so described, each with errors
 * subnet_sim tangle SEED                    draws a random subnet
 * subnet_sim crowd SEED                     draws a fat tree that has faults all over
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

static void spoil_tree(struct rig *rig)
{
	rig_fat_tree(rig, 12, 6, 8);
	/* Two cables side by side. */
	model_join_any(&rig->model.nodes[96], &rig->model.nodes[102]);
	for (int id = 0; id < rig->model.count; id++) {
		struct model_node *node = &rig->model.nodes[id];

		for (int number = 1; number <= node->port_count; number++) {
			struct model_port *port = &node->ports[number];

			port->counters[5] = id == 96 || !rig_random(rig, 6);
			if (port->peer && !rig_random(rig, 8))
				port->active.widths = port->peer->active.widths = X1;
		}
	}
}

int main(int argc, char **argv)
{
	struct fabric_report report = { .device = "model", .port = 1, .links = true };
	struct rig *rig;

	if (argc == 2)
		return strcmp(argv[1], "shapes") ? run_faults() : run_shapes();
	if (argc < 3)
		return 2;
	rig = rig_reset(strtoul(argv[2], NULL, 10));
	if (!strcmp(argv[1], "tangle"))
		rig_tangle(rig);
	else if (!strcmp(argv[1], "crowd"))
		spoil_tree(rig);
	else
		describe_hosts(rig, argv + 2, argc - 2);
	rig_run(rig);
	report.nodes = strcmp(argv[1], "crowd");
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
