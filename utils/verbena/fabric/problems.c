#include "utils/verbena/fabric/problems.h"

#include <stdlib.h>

#include "utils/tool/memory.h"
#include "utils/tool/tool.h"

/* "leaf01[3]" */
#define PORT "%s[%u]"
#define OF(port) (port)->node->name, (port)->number

const char *problem_kind_name(enum problem_kind kind)
{
	static const char *const names[PROBLEM_KINDS] = { "manager",   "duplicate", "silent",
							  "unreached", "inactive",  "slow",
							  "errors" };

	return names[kind];
}

static struct problem *add(struct problems *problems, enum problem_kind kind,
			   const struct port *port, char *text)
{
	struct problem *problem = tool_push(problems->list, problems->count);

	*problem = (struct problem){ kind, port ? port->node : NULL, port, text };
	return problem;
}

static bool is_master(const struct port *port)
{
	return port->manager_outcome == ANSWERED && port->manager.state == MANAGER_MASTER;
}

/* Returns whether there is a master. */
static bool check_managers(struct problems *problems, const struct subnet *subnet)
{
	const struct port *master = NULL;
	bool any = false;

	subnet_each_port(subnet, port) {
		any |= port->manager_outcome != UNASKED;
		if (outcome_failed(port->manager_outcome))
			add(problems, PROBLEM_MANAGER, port,
			    tool_format("the subnet manager on " PORT " does not tell its state",
					OF(port)));
		else if (is_master(port) && master)
			add(problems, PROBLEM_MANAGER, port,
			    tool_format(PORT " and " PORT " are both master", OF(master),
					OF(port)));
		else if (is_master(port))
			master = port;
	}
	if (!master)
		add(problems, PROBLEM_MANAGER, NULL,
		    tool_format("%s",
				any ? "no subnet manager is known to be master"
				    : "no subnet manager is running; start one, such as opensm"));
	return master;
}

/* A node's GUID or a port's. One node may use the same for itself and for one port. */
struct claim {
	uint64_t guid;
	const struct port *port;
	bool of_port;
};

static int compare_claims(const void *first, const void *second)
{
	const struct claim *a = first, *b = second;
	size_t here = a->port->node->index, there = b->port->node->index;

	if (a->guid != b->guid)
		return a->guid < b->guid ? -1 : 1;
	if (here != there)
		return here < there ? -1 : 1;
	return a->of_port - b->of_port ?: a->port->number - b->port->number;
}

static const struct port *entry_of(const struct subnet *subnet, const struct node *node)
{
	return node->via ? node->via->peer : subnet->origin;
}

/* Its name is no help in finding it, but its neighbour's is. */
static char *whereabouts(const struct port *port)
{
	const char *name = *port->node->description ? port->node->description : "a node";

	if (!port->peer)
		return tool_format("%s (here)", name);
	return tool_format("%s (on " PORT ")", name, OF(port->peer));
}

static bool is_same_node_pair(const struct claim *a, const struct claim *b)
{
	return a->port->node != b->port->node &&
	       a->port->node->info.guid == b->port->node->info.guid;
}

static void check_guids(struct problems *problems, const struct subnet *subnet)
{
	const struct claim *first = NULL;
	struct claim *claims;
	size_t count = 0;

	subnet_each_port(subnet, port)
		count += !port->number || port->guid;
	claims = tool_allocate(count + subnet->count, sizeof(*claims));
	count = 0;
	subnet_each_port(subnet, port) {
		if (!port->number)
			claims[count++] = (struct claim){ port->node->info.guid,
							  entry_of(subnet, port->node), false };
		if (port->guid)
			claims[count++] = (struct claim){
				port->guid, port->number ? port : entry_of(subnet, port->node), true
			};
	}
	qsort(claims, count, sizeof(*claims), compare_claims);
	for (const struct claim *claim = claims; claim < claims + count; claim++) {
		char *one, *other;

		if (!first || first->guid != claim->guid) {
			first = claim;
			continue;
		}
		/* Twins' ports are twins too, which is no news. */
		if (claim->of_port &&
		    (is_same_node_pair(first, claim) ||
		     (claim[-1].port->node == claim->port->node && !claim[-1].of_port)))
			continue;
		one = whereabouts(first->port);
		other = whereabouts(claim->port);
		add(problems, PROBLEM_DUPLICATE, NULL,
		    tool_format("%s and %s both have the GUID " GUID_FORMAT, one, other,
				claim->guid))
			->node = claim->port->node;
		free(one);
		free(other);
	}
	free(claims);
}

/* Ports that share a GUID are given one LID, which is no news. */
static void check_lid(struct problems *problems, const struct port *port)
{
	const struct port *first = port->same_lid, *second = port;

	if (!first || first->guid == port->guid)
		return;
	if (first->node->index > port->node->index) {
		second = first;
		first = port;
	}
	add(problems, PROBLEM_DUPLICATE, NULL,
	    tool_format(PORT " and " PORT " both have the LID %u, so their counters are not read",
			OF(first), OF(second), port->info.lid))
		->node = second->node;
}

static const char *failure_text(enum outcome outcome)
{
	return outcome == UNANSWERED ? "does not answer"
	       : outcome == REFUSED  ? "refuses to answer"
				     : "gives a malformed answer";
}

static enum outcome info_outcome(const struct port *port)
{
	return port->info_outcome;
}

static enum outcome counters_outcome(const struct port *port)
{
	return port->counters_outcome;
}

/* One problem for all the node's ports. */
static void check_answers(struct problems *problems, struct node *node, const char *attribute,
			  enum outcome (*outcome_of)(const struct port *port))
{
	const struct port *first = NULL;
	struct problem *problem;
	unsigned int count = 0;

	node_each_port(node, port) {
		if (outcome_failed(outcome_of(port)) && !count++)
			first = port;
	}
	if (!first)
		return;
	problem = add(problems, PROBLEM_SILENT, NULL,
		      tool_format("%s %s when asked for %s of port %u", node->name,
				  failure_text(outcome_of(first)), attribute, first->number));
	problem->node = node;
	if (count > 1)
		tool_append(&problem->text, " and %u more", count - 1);
}

static void check_silence(struct problems *problems, struct node *node)
{
	if (outcome_failed(node->description_outcome))
		add(problems, PROBLEM_SILENT, NULL,
		    tool_format("%s %s when asked for its description", node->name,
				failure_text(node->description_outcome)))
			->node = node;
	check_answers(problems, node, "the state", info_outcome);
	check_answers(problems, node, "the counters", counters_outcome);
	node_each_port(node, port) {
		if (!port->peer && outcome_failed(port->beyond_outcome) &&
		    port->beyond_outcome < TOO_FAR)
			add(problems, PROBLEM_SILENT, port,
			    tool_format(PORT " is up, but the node beyond it %s", OF(port),
					failure_text(port->beyond_outcome)));
	}
}

static void check_reach(struct problems *problems, const struct port *port)
{
	if (!port->peer && port->beyond_outcome == TOO_FAR)
		add(problems, PROBLEM_UNREACHED, port,
		    tool_format(PORT " leads past the %u hops of a directed route", OF(port),
				SUBNET_MOST_HOPS));
	if (!port->peer && port->beyond_outcome == TOO_MANY)
		add(problems, PROBLEM_UNREACHED, port,
		    tool_format(PORT " was not followed: too many nodes, or duplicate GUIDs",
				OF(port)));
}

static void check_state(struct problems *problems, const struct port *port)
{
	if (link_state(port) && link_state(port) != PORT_ACTIVE)
		add(problems, PROBLEM_INACTIVE, port,
		    tool_format(PORT " - " PORT " carries no data: its state is %s", OF(port),
				OF(port->peer), port_state_name(link_state(port))));
}

static void check_rate(struct problems *problems, const struct port *port)
{
	struct rate rate = link_rate(port), best = link_capability(port);
	uint64_t enough = problems->tolerance.fast_enough * 1000000000ULL;
	bool near, far;
	struct problem *problem;

	if (!rate_known(rate) || !rate_known(best) ||
	    (rate.width >= best.width && rate.speed >= best.speed) ||
	    (enough && rate_bits_per_second(rate) >= enough))
		return;
	problem = add(problems, PROBLEM_SLOW, port,
		      tool_format(PORT " - " PORT " runs at %s of a possible %s", OF(port),
				  OF(port->peer), rate_full(rate).text, rate_full(best).text));
	/* That tells a setting from a bad cable. */
	near = rate_in(port->info.enabled, best);
	far = rate_in(port->peer->info.enabled, best);
	if (!near && !far)
		tool_append(&problem->text, ", which neither end has enabled");
	else if (!near || !far)
		tool_append(&problem->text, ", which " PORT " has not enabled",
			    OF(near ? port->peer : port));
}

static int compare_slow_links(const void *first, const void *second)
{
	const struct port *a = ((const struct problem *)first)->port;
	const struct port *b = ((const struct problem *)second)->port;
	uint64_t here = rate_bits_per_second(link_rate(a));
	uint64_t there = rate_bits_per_second(link_rate(b));

	if (here != there)
		return here < there ? -1 : 1;
	if (a->node != b->node)
		return a->node->index < b->node->index ? -1 : 1;
	return a->number - b->number;
}

/* The slowest first, or one broken cable is lost among many of an older generation. */
static void check_rates(struct problems *problems, const struct subnet *subnet)
{
	size_t before = problems->count;

	subnet_each_port(subnet, port) {
		if (port_leads_link(port))
			check_rate(problems, port);
	}
	if (problems->count > before)
		qsort(problems->list + before, problems->count - before, sizeof(struct problem),
		      compare_slow_links);
}

static bool is_over_threshold(const struct problems *problems, const struct port *port,
			      unsigned int counter)
{
	return port->counters[counter] >=
	       vb_min(problems->tolerance.errors, counter_limit(counter));
}

static void check_counters(struct problems *problems, const struct port *port)
{
	struct problem *problem = NULL;

	for (unsigned int i = 0; i < COUNTERS; i++) {
		const char *joint = problem ? "," : ":";

		if (!is_over_threshold(problems, port, i))
			continue;
		if (!problem) {
			problem = add(problems, PROBLEM_ERRORS, port, tool_format(PORT, OF(port)));
			if (port->peer)
				tool_append(&problem->text, " (to " PORT ")", OF(port->peer));
			else if (port->info.state == PORT_DOWN)
				tool_append(&problem->text, " (down)");
		}
		tool_append(&problem->text, "%s %s %u%s", joint, counter_name(i), port->counters[i],
			    port->counters[i] == counter_limit(i) ? "+" : "");
	}
}

void problems_find(struct problems *problems, const struct subnet *subnet)
{
	bool managed = check_managers(problems, subnet);

	check_guids(problems, subnet);
	subnet_each_port(subnet, port)
		check_lid(problems, port);
	for (size_t at = 0; at < subnet->count; at++)
		check_silence(problems, subnet->nodes[at]);
	subnet_each_port(subnet, port)
		check_reach(problems, port);
	/* Without a master no link is active, which has been said. */
	subnet_each_port(subnet, port) {
		if (managed && port_leads_link(port))
			check_state(problems, port);
	}
	check_rates(problems, subnet);
	subnet_each_port(subnet, port)
		check_counters(problems, port);
}

void problems_free(struct problems *problems)
{
	for (size_t i = 0; i < problems->count; i++)
		free(problems->list[i].text);
	free(problems->list);
}
