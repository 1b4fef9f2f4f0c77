/*
 * Asks who is beyond each port that is up. A new GUID is a new node. A known one may be a loop, or
 * a second node with that GUID; so such a link between switches waits until all is quiet, and is
 * believed if the far port has seen this one in turn. If that port was down, the link may have come
 * or gone between the two questions, so both are asked again.
 */
#include <string.h>

#include "common/compiler.h"
#include "utils/verbena/fabric/discovery.h"

#define MOST_DOUBTS 3

static const struct query_kind ask_beyond, ask_description, ask_port;

static void ask_about_port(struct discovery *discovery, struct port *port)
{
	queries_add(&discovery->queries,
		    (struct query){ &ask_port, port, discovery_route_to(discovery, port),
				    port->number, &port->info_outcome });
}

static void look_beyond(struct discovery *discovery, struct port *port)
{
	port->beyond_outcome = port->node->hops < SUBNET_MOST_HOPS ? UNASKED : TOO_FAR;
	if (port->beyond_outcome == UNASKED)
		queries_add(&discovery->queries,
			    (struct query){ &ask_beyond, port, port, 0, &port->beyond_outcome });
}

static void join(struct port *near, struct port *far)
{
	near->peer = far;
	far->peer = near;
}

static void enter_adapter(struct discovery *discovery, struct node *node,
			  const struct node_info *info)
{
	node->ports[info->entry].guid = info->port_guid;
	ask_about_port(discovery, &node->ports[info->entry]);
}

static void add_node(struct discovery *discovery, const struct node_info *info, struct port *via)
{
	struct subnet *subnet = &discovery->subnet;
	struct node *node = subnet_add(subnet, info, via);

	if (via)
		join(via, &node->ports[info->entry]);
	else
		subnet->origin = &node->ports[node_is_switch(node) ? 0 : info->entry];
	queries_add(&discovery->queries, (struct query){ &ask_description, node->ports, via, 0,
							 &node->description_outcome });
	if (!node_is_switch(node)) {
		enter_adapter(discovery, node, info);
		return;
	}
	node->ports[0].guid = info->port_guid;
	node_each_port(node, port)
		ask_about_port(discovery, port);
}

static bool has_room(const struct discovery *discovery)
{
	return discovery->subnet.count < SUBNET_MOST_NODES;
}

/* The next port without a peer that could be the one that gave this answer. */
static struct port *next_candidate(const struct discovery *discovery, const struct node_info *info,
				   const struct port *previous)
{
	struct node *node = previous ? previous->node : NULL;

	while ((node = subnet_find(&discovery->subnet, info->guid, node))) {
		if (node->info.type == info->type && node->info.ports == info->ports &&
		    !node->ports[info->entry].peer)
			return &node->ports[info->entry];
	}
	return NULL;
}

/* An adapter passes nothing on, so there is no second look to wait for. */
static bool join_adapter(struct discovery *discovery, struct port *port)
{
	struct port *far = next_candidate(discovery, &port->beyond, NULL);

	if (!far)
		return false;
	join(port, far);
	if (far != discovery->subnet.origin)
		enter_adapter(discovery, far->node, &port->beyond);
	return true;
}

static bool take_beyond(void *owner, const struct query *query, const uint8_t *data)
{
	struct discovery *discovery = owner;
	struct port *port = query->port;
	struct node_info info;

	if (!attribute_node_info(data, &info) || (port && !info.entry))
		return false;
	if (!port) {
		add_node(discovery, &info, NULL);
		return true;
	}
	port->beyond = info;
	if (info.type == NODE_SWITCH ? subnet_find(&discovery->subnet, info.guid, NULL) != NULL
				     : join_adapter(discovery, port))
		return true;
	if (has_room(discovery))
		add_node(discovery, &info, port);
	return true;
}

static bool take_description(VB_UNUSED void *owner, const struct query *query, const uint8_t *data)
{
	memcpy(query->port->node->description, data, ATTRIBUTE_SIZE);
	return true;
}

static bool take_port(void *owner, const struct query *query, const uint8_t *data)
{
	struct discovery *discovery = owner;
	struct port *port = query->port;

	if (!attribute_port_info(data, &port->info))
		return false;
	if (port->number && port_is_up(port) && !port->peer &&
	    (node_is_switch(port->node) || port == discovery->subnet.origin))
		look_beyond(discovery, port);
	return true;
}

static const struct query_kind ask_beyond = { UMAD_CLASS_SUBN_DIRECTED_ROUTE,
					      UMAD_SM_ATTR_NODE_INFO, take_beyond };
static const struct query_kind ask_description = { UMAD_CLASS_SUBN_DIRECTED_ROUTE,
						   UMAD_SM_ATTR_NODE_DESC, take_description };
static const struct query_kind ask_port = { UMAD_CLASS_SUBN_DIRECTED_ROUTE, UMAD_SM_ATTR_PORT_INFO,
					    take_port };

void walk_start(struct discovery *discovery)
{
	queries_add(&discovery->queries, (struct query){ .kind = &ask_beyond });
}

static bool is_unmatched(const struct port *port)
{
	return port->beyond_outcome == ANSWERED && !port->peer;
}

static bool has_seen(const struct port *far, const struct port *near)
{
	return far->beyond_outcome == ANSWERED && far->beyond.guid == near->node->info.guid &&
	       far->beyond.entry == near->number;
}

static bool could_not_look(const struct port *far, VB_UNUSED const struct port *near)
{
	return outcome_failed(far->info_outcome) || outcome_failed(far->beyond_outcome);
}

static void match_switches(struct discovery *discovery,
			   bool (*agrees)(const struct port *far, const struct port *near))
{
	subnet_each_port(&discovery->subnet, port) {
		struct port *far = NULL;

		while (is_unmatched(port) && port->beyond.type == NODE_SWITCH &&
		       (far = next_candidate(discovery, &port->beyond, far))) {
			if (agrees(far, port))
				join(port, far);
		}
	}
}

static void ask_again(struct discovery *discovery, struct port *port)
{
	if (port->info_outcome == UNASKED)
		return;
	port->info_outcome = port->beyond_outcome = UNASKED;
	ask_about_port(discovery, port);
}

static void doubt_changed_links(struct discovery *discovery)
{
	subnet_each_port(&discovery->subnet, port) {
		struct port *far = NULL;

		if (!is_unmatched(port) || port->beyond.type != NODE_SWITCH ||
		    port->doubts == MOST_DOUBTS)
			continue;
		port->doubts++;
		while ((far = next_candidate(discovery, &port->beyond, far))) {
			if (port_is_up(far))
				continue;
			ask_again(discovery, port);
			ask_again(discovery, far);
		}
	}
}

/* One at a time, since the other unmatched ports may face the same switch. */
static void add_twin(struct discovery *discovery)
{
	subnet_each_port(&discovery->subnet, port) {
		if (!is_unmatched(port))
			continue;
		if (has_room(discovery) && discovery->twins < DISCOVERY_MOST_TWINS) {
			discovery->twins++;
			add_node(discovery, &port->beyond, port);
			return;
		}
		port->beyond_outcome = TOO_MANY;
	}
}

void walk_continue(struct discovery *discovery)
{
	match_switches(discovery, has_seen);
	match_switches(discovery, could_not_look);

	/* A node has the route that answered first, which need not be the shortest. */
	subnet_shorten_routes(&discovery->subnet);
	subnet_each_port(&discovery->subnet, port) {
		if (port->beyond_outcome == TOO_FAR && !port->peer)
			look_beyond(discovery, port);
	}
	if (queries_idle(&discovery->queries))
		doubt_changed_links(discovery);
	if (queries_idle(&discovery->queries))
		add_twin(discovery);
}
