/* What is asked once the walk is complete: managers' states, FDR10, and error counters. */
#include "common/compiler.h"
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

void inspect_start(struct discovery *discovery)
{
	struct queries *queries = &discovery->queries;
	bool counting = discovery->with_counters && is_routable(discovery->subnet.origin);

	subnet_each_port(&discovery->subnet, port) {
		const struct port *via = discovery_route_to(discovery, port);

		if (port->info.has_manager && port == port_addressed(port))
			queries_add(queries, (struct query){ &ask_manager, port, via, 0,
							     &port->manager_outcome });
		if (may_be_fdr10(port))
			queries_add(queries, (struct query){ &ask_vendor_speeds, port, via,
							     port->number, NULL });
		/* A switch's dead ports too: their counters may say what killed them. */
		if (counting && port->number && is_routable(port))
			queries_add(queries, (struct query){ &ask_counters, port, NULL, 0,
							     &port->counters_outcome });
	}
}
