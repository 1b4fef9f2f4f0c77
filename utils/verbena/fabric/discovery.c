#include "utils/verbena/fabric/discovery.h"

#include <stdlib.h>

#include "utils/tool/memory.h"

struct discovery *discovery_start(const struct query_settings *settings, bool with_counters)
{
	struct discovery *discovery = tool_allocate(1, sizeof(*discovery));

	discovery->queries.settings = *settings;
	discovery->queries.owner = discovery;
	discovery->with_counters = with_counters;
	walk_start(discovery);
	return discovery;
}

/* An adapter answers for a port only to a MAD that came in by it. */
const struct port *discovery_route_to(const struct discovery *discovery, const struct port *port)
{
	if (node_is_switch(port->node))
		return port->node->via;
	return port == discovery->subnet.origin ? NULL : port->peer;
}

static void advance(struct discovery *discovery)
{
	if (!discovery->subnet.origin) {
		discovery->stage = DISCOVERY_DONE;
	} else if (discovery->stage == DISCOVERY_INSPECTING) {
		inspect_count(discovery);
		discovery->stage = DISCOVERY_COUNTING;
	} else if (discovery->stage == DISCOVERY_COUNTING) {
		subnet_arrange(&discovery->subnet);
		discovery->stage = DISCOVERY_DONE;
	} else {
		walk_continue(discovery);
		if (queries_idle(&discovery->queries)) {
			inspect_start(discovery);
			discovery->stage = DISCOVERY_INSPECTING;
		}
	}
}

bool discovery_next(struct discovery *discovery, uint64_t now, struct mad *mad)
{
	while (!queries_next(&discovery->queries, now, mad)) {
		if (discovery->stage == DISCOVERY_DONE || !queries_idle(&discovery->queries))
			return false;
		advance(discovery);
	}
	return true;
}

void discovery_free(struct discovery *discovery)
{
	queries_free(&discovery->queries);
	subnet_free(&discovery->subnet);
	free(discovery);
}
