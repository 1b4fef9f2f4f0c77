/* For programs. verbena-fabric(1) describes the keys, which are only ever added to. */
#include <stdio.h>

#include "utils/tool/json.h"
#include "utils/verbena/fabric/report.h"

/* A string, since many readers keep only 53 bits of a number. */
static void put_guid(struct json *json, const char *key, uint64_t guid)
{
	char text[24];

	snprintf(text, sizeof(text), GUID_FORMAT, guid);
	json_string(json, key, text);
}

static void put_optional(struct json *json, const char *key, bool known, uint64_t number)
{
	if (known)
		json_number(json, key, number);
	else
		json_null(json, key);
}

static void put_place(struct json *json, const struct port *port)
{
	json_number(json, "node", port->node->index);
	json_number(json, "port", port->number);
}

static void put_end(struct json *json, const char *key, const struct port *port)
{
	json_open(json, key, '{');
	put_place(json, port);
	json_close(json, '}');
}

static void put_rate(struct json *json, const char *key, struct rate rate)
{
	if (!rate_known(rate)) {
		json_null(json, key);
		return;
	}
	json_open(json, key, '{');
	json_number(json, "width", rate_lanes(rate));
	json_string(json, "speed", rate_speed_name(rate));
	json_number(json, "bits_per_second", rate_bits_per_second(rate));
	json_close(json, '}');
}

static void put_errors(struct json *json, const struct port *port)
{
	if (port->counters_outcome != ANSWERED) {
		json_null(json, "errors");
		return;
	}
	json_open(json, "errors", '{');
	for (unsigned int i = 0; i < COUNTERS; i++) {
		if (port->counters[i])
			json_number(json, counter_name(i), port->counters[i]);
	}
	json_close(json, '}');
}

static void put_port(struct json *json, const struct port *port)
{
	json_open(json, NULL, '{');
	json_number(json, "port", port->number);
	json_string(json, "state", port_state_name(port->info.state));
	if (port == port_addressed(port)) {
		put_guid(json, "guid", port->guid);
		put_optional(json, "lid", port->info.lid, port->info.lid);
	}
	if (port->number)
		put_errors(json, port);
	json_close(json, '}');
}

static void put_route(struct json *json, const struct node *node)
{
	uint8_t path[SUBNET_MOST_HOPS + 1];
	unsigned int hops = subnet_route(node->via, path);
	char text[sizeof(",254") * sizeof(path)] = "0";

	for (unsigned int hop = 1, used = 1; hop <= hops; hop++)
		used += snprintf(text + used, sizeof(text) - used, ",%u", path[hop]);
	json_string(json, "route", text);
}

static void put_node(struct json *json, struct node *node)
{
	json_open(json, NULL, '{');
	put_guid(json, "guid", node->info.guid);
	json_string(json, "type", node_type_name(node));
	json_string(json, "description",
		    node->description_outcome == ANSWERED ? node->description : NULL);
	put_guid(json, "system_guid", node->info.system_guid);
	json_number(json, "vendor", node->info.vendor);
	json_number(json, "device", node->info.device);
	put_route(json, node);
	json_number(json, "port_count", node->info.ports);
	json_open(json, "ports", '[');
	node_each_port(node, port) {
		if (port->info_outcome != UNASKED)
			put_port(json, port);
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void put_link(struct json *json, const struct port *port)
{
	json_open(json, NULL, '{');
	put_end(json, "from", port);
	put_end(json, "to", port->peer);
	json_string(json, "state", port_state_name(link_state(port)));
	put_rate(json, "rate", link_rate(port));
	put_rate(json, "capability", link_capability(port));
	json_close(json, '}');
}

static void put_manager(struct json *json, const struct port *port)
{
	json_open(json, NULL, '{');
	put_place(json, port);
	json_string(json, "state", port_manager_state(port));
	put_optional(json, "priority", port_manager_state(port), port->manager.priority);
	json_close(json, '}');
}

static void put_problem(struct json *json, const struct problem *problem)
{
	json_open(json, NULL, '{');
	json_string(json, "kind", problem_kind_name(problem->kind));
	put_optional(json, "node", problem->node, problem->node ? problem->node->index : 0);
	put_optional(json, "port", problem->port, problem->port ? problem->port->number : 0);
	json_string(json, "text", problem->text);
	json_close(json, '}');
}

void fabric_print_json(const struct fabric_report *report)
{
	const struct subnet *subnet = report->subnet;
	struct json writer = { 0 }, *json = &writer;

	json_open(json, NULL, '{');
	json_number(json, "version", 1);
	json_string(json, "device", report->device);
	put_end(json, "origin", subnet->origin);
	json_number(json, "mads", report->discovery->queries.sent);
	json_number(json, "retries", report->discovery->queries.resent);
	json_string(json, "counters_unread", fabric_why_uncounted(report));

	json_open(json, "problems", '[');
	for (size_t i = 0; i < report->problems->count; i++)
		put_problem(json, &report->problems->list[i]);
	json_close(json, ']');

	json_open(json, "managers", '[');
	subnet_each_port(subnet, port) {
		if (port->manager_outcome != UNASKED)
			put_manager(json, port);
	}
	json_close(json, ']');

	json_open(json, "nodes", '[');
	for (size_t at = 0; at < subnet->count; at++)
		put_node(json, subnet->nodes[at]);
	json_close(json, ']');

	json_open(json, "links", '[');
	subnet_each_port(subnet, port) {
		if (port_leads_link(port))
			put_link(json, port);
	}
	json_close(json, ']');
	json_close(json, '}');
}
