/* What is asked once the walk is complete: managers' states, FDR10, and error counters. */
#include <stdlib.h>

#include "common/compiler.h"
#include "utils/tool/memory.h"
#include "utils/verbena/fabric/discovery.h"

static bool take_manager(VB_UNUSED void *owner, const struct query *query, const uint8_t *data)
{
	return attribute_manager_info(data, &query->port->manager);
}

static bool take_vendor_speeds(VB_UNUSED void *owner, const struct query *query,
			       const uint8_t *data)
{
	attribute_vendor_speeds(data, &query->port->info);
	return true;
}

static bool take_counters(VB_UNUSED void *owner, const struct query *query, const uint8_t *data)
{
	return attribute_counters(data, query->port->number, query->port->counters);
}

static const struct query_kind ask_manager = { UMAD_CLASS_SUBN_DIRECTED_ROUTE, UMAD_SM_ATTR_SM_INFO,
					       take_manager };
/* Older devices refuse this, which is no fault. */
static const struct query_kind ask_vendor_speeds = { UMAD_CLASS_SUBN_DIRECTED_ROUTE,
						     UMAD_SM_ATTR_MLNX_EXT_PORT_INFO,
						     take_vendor_speeds };
static const struct query_kind ask_counters = { UMAD_CLASS_PERF_MGMT, ATTRIBUTE_PORT_COUNTERS,
						take_counters };

/* Most switches have no errors at all, which one sum can show. */
static bool take_sum(VB_UNUSED void *owner, const struct query *query, const uint8_t *data)
{
	uint16_t sums[COUNTERS];

	if (!attribute_counters(data, ATTRIBUTE_ALL_PORTS, sums))
		return false;
	for (unsigned int i = 0; i < COUNTERS; i++) {
		if (sums[i])
			return true;
	}
	node_each_port(query->port->node, port)
		port->counters_outcome = port->number ? ANSWERED : UNASKED;
	return true;
}

static const struct query_kind ask_sum = { UMAD_CLASS_PERF_MGMT, ATTRIBUTE_PORT_COUNTERS,
					   take_sum };

static bool take_class(void *owner, const struct query *query, const uint8_t *data)
{
	struct discovery *discovery = owner;

	if (attribute_can_sum(data))
		queries_add(&discovery->queries,
			    (struct query){ .kind = &ask_sum, .port = query->port });
	return true;
}

static const struct query_kind ask_class = { UMAD_CLASS_PERF_MGMT, UMAD_ATTR_CLASS_PORT_INFO,
					     take_class };

static bool may_be_fdr10(const struct port *port)
{
	return port->peer && port->node->info.vendor == VENDOR_MELLANOX &&
	       port_rate(port).speed == SPEED_QDR;
}

/* Whether MADs that go by LID can get to the port's agent. */
static bool is_routable(const struct port *port)
{
	if (!port_addressed(port)->info.lid)
		return false;
	if (!node_is_switch(port->node))
		return port->info.state == PORT_ACTIVE;
	node_each_port(port->node, other) {
		if (other->number && other->info.state == PORT_ACTIVE)
			return true;
	}
	return false;
}

/* A port that is not active may still hold the LID that it had on another subnet. */
static void find_shared_lids(struct subnet *subnet)
{
	struct port **holders = tool_allocate(LAST_UNICAST_LID + 1, sizeof(*holders));

	subnet_each_port(subnet, port) {
		struct port **holder = &holders[port->info.lid];

		if (port != port_addressed(port) || !is_routable(port))
			continue;
		if (*holder) {
			port->same_lid = *holder;
			(*holder)->same_lid = *holder;
		} else {
			*holder = port;
		}
	}
	free(holders);
}

static bool is_counted(const struct discovery *discovery, const struct port *port)
{
	return discovery->with_counters && is_routable(discovery->subnet.origin) &&
	       is_routable(port) && !port_addressed(port)->same_lid;
}

void inspect_start(struct discovery *discovery)
{
	struct queries *queries = &discovery->queries;

	find_shared_lids(&discovery->subnet);
	subnet_each_port(&discovery->subnet, port) {
		const struct port *via = discovery_route_to(discovery, port);

		if (port->info.has_manager && port == port_addressed(port))
			queries_add(queries, (struct query){ &ask_manager, port, via, 0,
							     &port->manager_outcome });
		if (may_be_fdr10(port))
			queries_add(queries, (struct query){ &ask_vendor_speeds, port, via,
							     port->number, NULL });
		if (!port->number && is_counted(discovery, port))
			queries_add(queries, (struct query){ .kind = &ask_class, .port = port });
	}
}

/* A switch's dead ports too: their counters may say what killed them. */
void inspect_count(struct discovery *discovery)
{
	subnet_each_port(&discovery->subnet, port) {
		if (port->number && port->counters_outcome == UNASKED &&
		    is_counted(discovery, port))
			queries_add(&discovery->queries,
				    (struct query){ &ask_counters, port, NULL, 0,
						    &port->counters_outcome });
	}
}
