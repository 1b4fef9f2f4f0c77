#include "utils/verbena/fabric/subnet.h"

#include <stdlib.h>
#include <string.h>

#include "common/random.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"

static size_t bucket_of(uint64_t guid)
{
	return vb_mix(guid) % SUBNET_BUCKETS;
}

struct node *subnet_add(struct subnet *subnet, const struct node_info *info, struct port *via)
{
	struct node **bucket = &subnet->buckets[bucket_of(info->guid)];
	struct node *node =
		tool_allocate(1, sizeof(*node) + (info->ports + 1) * sizeof(struct port));

	node->info = *info;
	node->index = subnet->count;
	node->via = via;
	node->hops = via ? via->node->hops + 1 : 0;
	node_each_port(node, port) {
		port->node = node;
		port->number = port - node->ports;
	}
	node->next_in_bucket = *bucket;
	*bucket = node;
	*tool_push(subnet->nodes, subnet->count) = node;
	return node;
}

struct node *subnet_find(const struct subnet *subnet, uint64_t guid, const struct node *previous)
{
	struct node *node = previous ? previous->next_in_bucket : subnet->buckets[bucket_of(guid)];

	while (node && node->info.guid != guid)
		node = node->next_in_bucket;
	return node;
}

/* Only switches pass a MAD on. A link that lost one is no way to go. */
static bool carries_routes(const struct subnet *subnet, const struct port *port)
{
	return port->peer && (node_is_switch(port->node) || port == subnet->origin) &&
	       (!outcome_failed(port->beyond_outcome) || port->beyond_outcome == TOO_FAR);
}

void subnet_shorten_routes(struct subnet *subnet)
{
	struct node **queue = tool_allocate(subnet->count, sizeof(*queue));
	bool *seen = tool_allocate(subnet->count, sizeof(*seen));
	size_t length = 1;

	queue[0] = subnet->origin->node;
	seen[queue[0]->index] = true;
	for (size_t next = 0; next < length; next++) {
		node_each_port(queue[next], port) {
			struct node *node = carries_routes(subnet, port) ? port->peer->node : NULL;

			if (!node || seen[node->index])
				continue;
			seen[node->index] = true;
			node->via = port;
			node->hops = port->node->hops + 1;
			queue[length++] = node;
		}
	}
	free(seen);
	free(queue);
}

unsigned int subnet_route(const struct port *last, uint8_t path[SUBNET_MOST_HOPS + 1])
{
	unsigned int hops = last ? last->node->hops + 1 : 0;

	for (const struct port *port = last; port; port = port->node->via)
		path[port->node->hops + 1] = port->number;
	return hops;
}

static int compare_routes(const struct node *a, const struct node *b)
{
	uint8_t first[SUBNET_MOST_HOPS + 1] = { 0 }, second[SUBNET_MOST_HOPS + 1] = { 0 };

	subnet_route(a->via, first);
	subnet_route(b->via, second);
	return memcmp(first, second, sizeof(first));
}

static int compare_descriptions(const void *first, const void *second)
{
	const struct node *a = *(struct node *const *)first, *b = *(struct node *const *)second;

	return strverscmp(a->description, b->description)
		       ?: (a->info.guid > b->info.guid) - (a->info.guid < b->info.guid)
		       ?: compare_routes(a, b);
}

static bool shares_description(const struct subnet *subnet, size_t at)
{
	const char *own = subnet->nodes[at]->description;

	return (at > 0 && !strcmp(own, subnet->nodes[at - 1]->description)) ||
	       (at + 1 < subnet->count && !strcmp(own, subnet->nodes[at + 1]->description));
}

void subnet_arrange(struct subnet *subnet)
{
	qsort(subnet->nodes, subnet->count, sizeof(*subnet->nodes), compare_descriptions);
	for (size_t at = 0; at < subnet->count; at++) {
		struct node *node = subnet->nodes[at];

		node->index = at;
		if (!*node->description)
			node->name = tool_format(GUID_FORMAT, node->info.guid);
		else if (shares_description(subnet, at))
			node->name =
				tool_format("%s " GUID_FORMAT, node->description, node->info.guid);
		else
			node->name = tool_format("%s", node->description);
	}
}

void subnet_free(struct subnet *subnet)
{
	for (size_t at = 0; at < subnet->count; at++) {
		free(subnet->nodes[at]->name);
		free(subnet->nodes[at]);
	}
	free(subnet->nodes);
}

const char *node_type_name(const struct node *node)
{
	static const char *const names[] = {
		[NODE_ADAPTER] = "adapter", [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router"
	};

	return names[node->info.type];
}

const struct port *port_addressed(const struct port *port)
{
	return node_is_switch(port->node) ? port->node->ports : port;
}

bool port_is_up(const struct port *port)
{
	return port->info.state > PORT_DOWN;
}

/* Nothing, if it is not known which of the fields mean something. */
static struct rates valid_rates(const struct port *port, struct rates set)
{
	set.speeds &= port_addressed(port)->info.valid_speeds;
	return set;
}

struct rate port_rate(const struct port *port)
{
	return rate_best(valid_rates(port, port->info.active));
}

const char *port_manager_state(const struct port *port)
{
	static const char *const names[] = { "inactive", "discovering", "standby", "master" };

	return port->manager_outcome == ANSWERED ? names[port->manager.state] : NULL;
}

/* A switch before an adapter, and then in the order of the list. */
bool port_leads_link(const struct port *port)
{
	const struct port *peer = port->peer;

	if (!peer)
		return false;
	if (node_is_switch(port->node) != node_is_switch(peer->node))
		return node_is_switch(port->node);
	if (port->node != peer->node)
		return port->node->index < peer->node->index;
	return port->number <= peer->number;
}

/* Only one end may have told of FDR10. */
struct rate link_rate(const struct port *port)
{
	struct rate near = port_rate(port), far = port_rate(port->peer);

	return !rate_known(near) || (rate_known(far) && far.speed == SPEED_FDR10) ? far : near;
}

/* 8x and 12x take another kind of cable, or several ports, so they count only where enabled. */
static struct rates capabilities(const struct port *port)
{
	struct rates set = valid_rates(port, port->info.supported);

	set.widths &= port->info.enabled.widths | ((2 << WIDTH_4X) - 1);
	return set;
}

struct rate link_capability(const struct port *port)
{
	return rate_best(rate_common(capabilities(port), capabilities(port->peer)));
}

enum port_state link_state(const struct port *port)
{
	unsigned int near = port->info.state, far = port->peer->info.state;

	return vb_min(near ?: far, far ?: near);
}

const char *port_state_name(enum port_state state)
{
	static const char *const names[] = { NULL, "down", "init", "armed", "active" };

	return names[state];
}
