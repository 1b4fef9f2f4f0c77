#include "utils/verbena/fabric/levels.h"

#include <stdlib.h>

#include "common/compiler.h"

/* A spine with a management host or two on it is still no leaf. */
#define LEAF_SHARE 4

static unsigned int adapters_on(struct node *node)
{
	unsigned int count = 0;

	node_each_port(node, port)
		count += node_is_switch(node) && port->peer && !node_is_switch(port->peer->node);
	return count;
}

static void level_switches(const struct subnet *subnet, unsigned int *levels)
{
	struct node **queue = subnet_allocate(subnet->count, sizeof(*queue));
	unsigned int most = 0;
	size_t length = 0;

	for (size_t at = 0; at < subnet->count; at++)
		most = vb_max(most, adapters_on(subnet->nodes[at]));
	for (size_t at = 0; at < subnet->count; at++) {
		struct node *node = subnet->nodes[at];

		if (node_is_switch(node) && (!most || adapters_on(node) * LEAF_SHARE > most)) {
			levels[at] = 1;
			queue[length++] = node;
		}
	}
	for (size_t next = 0; next < length; next++) {
		node_each_port(queue[next], port) {
			struct node *node = port->peer ? port->peer->node : NULL;

			if (node && node_is_switch(node) && !levels[node->index]) {
				levels[node->index] = levels[port->node->index] + 1;
				queue[length++] = node;
			}
		}
	}
	free(queue);
}

static unsigned int level_adapter(struct node *node, const unsigned int *levels)
{
	unsigned int lowest = 0;

	node_each_port(node, port) {
		if (port->peer && node_is_switch(port->peer->node))
			lowest = vb_min(lowest ?: UINT32_MAX, levels[port->peer->node->index]);
	}
	return lowest ? lowest - 1 : 0;
}

unsigned int *levels_assign(const struct subnet *subnet)
{
	unsigned int *levels = subnet_allocate(subnet->count, sizeof(*levels));

	level_switches(subnet, levels);
	for (size_t at = 0; at < subnet->count; at++) {
		if (!node_is_switch(subnet->nodes[at]))
			levels[at] = level_adapter(subnet->nodes[at], levels);
	}
	return levels;
}
