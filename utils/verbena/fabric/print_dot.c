/*
 * For Graphviz's dot. Levels are ranks. What is sound is quiet: parallel links share a line, and in
 * a large subnet a switch's adapters share a box. Whatever has a problem is drawn alone, in colour.
 */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/escape.h"
#include "utils/tool/tool.h"
#include "utils/verbena/fabric/levels.h"
#include "utils/verbena/fabric/report.h"

/* With more adapters than these, they share boxes; with more in a rank, ranks are columns. */
#define MOST_SINGLE 32
#define MOST_IN_ROW 14

#define RED "\"#d11a2a\""
#define AMBER "\"#c76a00\""
#define ALARM "color=" RED ", fillcolor=\"#fde3e3\", penwidth=2"

struct figure {
	/* A bit for each kind of problem: the node's own, and each port's. */
	uint8_t problems, port_problems[256];
	/* It is in its switch's box. */
	bool boxed;
};

struct picture {
	const struct fabric_report *report;
	const struct subnet *subnet;
	struct figure *figures;
	unsigned int *levels, top;
	struct rate usual;
	bool sideways;
};

/* Inside quotes. Graphviz expands backslashes and HTML's entities there. */
static void print_quoted(const char *text)
{
	char line[4 * ATTRIBUTE_SIZE + 32];

	vb_escape_line(line, sizeof(line), text, SIZE_MAX);
	for (const char *next = line; *next; next++) {
		if (*next == '"' || *next == '\\')
			putchar('\\');
		putchar(*next);
		if (*next == '&')
			fputs("amp;", stdout);
	}
}

static unsigned int port_problems(const struct picture *picture, const struct port *port)
{
	return picture->figures[port->node->index].port_problems[port->number];
}

static unsigned int link_problems(const struct picture *picture, const struct port *port)
{
	return (port_problems(picture, port) | port_problems(picture, port->peer)) &
	       ~(1U << PROBLEM_MANAGER);
}

static bool is_usual(const struct picture *picture, struct rate rate)
{
	return rate.width == picture->usual.width && rate.speed == picture->usual.speed;
}

static bool is_plain(const struct picture *picture, const struct port *port)
{
	return !link_problems(picture, port) && is_usual(picture, link_rate(port));
}

/* An adapter with nothing to say, and one plain link to a switch. */
static bool fits_box(const struct picture *picture, struct node *node)
{
	unsigned int links = 0;

	if (node->info.type != NODE_ADAPTER || !node->via || !node_is_switch(node->via->node) ||
	    picture->figures[node->index].problems)
		return false;
	node_each_port(node, port) {
		if (port->peer &&
		    (links++ || port->manager_outcome != UNASKED || !is_plain(picture, port)))
			return false;
	}
	return true;
}

static bool faces_box(const struct picture *picture, const struct port *port)
{
	return port->peer && picture->figures[port->peer->node->index].boxed;
}

static void plan(struct picture *picture)
{
	const struct subnet *subnet = picture->subnet;
	const struct problems *problems = picture->report->problems;
	size_t adapters = 0, *ranks = subnet_allocate(subnet->count + 1, sizeof(*ranks));

	for (const struct problem *p = problems->list; p < problems->list + problems->count; p++) {
		if (p->port)
			picture->figures[p->node->index].port_problems[p->port->number] |=
				1 << p->kind;
		if (p->node && (!p->port || p->kind == PROBLEM_MANAGER))
			picture->figures[p->node->index].problems |= 1 << p->kind;
	}
	for (size_t at = 0; at < subnet->count; at++)
		adapters += !node_is_switch(subnet->nodes[at]);
	for (size_t at = 0; at < subnet->count; at++) {
		picture->figures[at].boxed = adapters > MOST_SINGLE && !picture->report->nodes &&
					     fits_box(picture, subnet->nodes[at]);
		picture->top = vb_max(picture->top, picture->levels[at]);
		ranks[picture->levels[at]] += !picture->figures[at].boxed;
		picture->sideways |= ranks[picture->levels[at]] > MOST_IN_ROW;
	}
	free(ranks);
}

static void print_counters(const struct picture *picture, const struct port *port)
{
	for (unsigned int i = 0; i < COUNTERS; i++) {
		if (!problems_counter_counts(picture->report->problems, port, i))
			continue;
		fputs("\\n", stdout);
		print_quoted(port->node->name);
		printf("[%u]: %s %u%s", port->number, counter_name(i), port->counters[i],
		       port->counters[i] == counter_limit(i) ? "+" : "");
	}
}

static void print_node(const struct picture *picture, struct node *node)
{
	unsigned int problems = picture->figures[node->index].problems;
	bool managing = false, faulty = problems;

	printf("\t\tn%zu [label=\"", node->index);
	print_quoted(node->name);
	if (node->info.type == NODE_ROUTER)
		fputs("\\nrouter", stdout);
	node_each_port(node, port) {
		if (port->manager_outcome != UNASKED) {
			printf("\\n%s SM", port_manager_state(port) ?: "silent");
			managing = true;
		}
		if (!port->peer && port_problems(picture, port) & 1 << PROBLEM_ERRORS) {
			print_counters(picture, port);
			faulty = true;
		}
	}
	if (problems & 1 << PROBLEM_DUPLICATE)
		fputs("\\nduplicate GUID", stdout);
	if (problems & 1 << PROBLEM_SILENT)
		fputs("\\nanswers only in part", stdout);
	printf("\", tooltip=\"" GUID_FORMAT "\"", node->info.guid);
	if (node_is_switch(node))
		fputs(", style=filled, fillcolor=\"#dbe7f6\", color=\"#3f6595\"", stdout);
	if (faulty)
		fputs(", " ALARM, stdout);
	else if (managing)
		fputs(", fillcolor=\"#dcf2dc\", color=\"#2e7d32\"", stdout);
	puts("];");
}

/* The box of a switch's plain adapters, and the line to it. */
static void print_box(const struct picture *picture, struct node *node)
{
	const struct node *first = NULL, *last = NULL;
	unsigned int count = 0;

	node_each_port(node, port) {
		if (!faces_box(picture, port))
			continue;
		if (!count++ || port->peer->node->index < first->index)
			first = port->peer->node;
		if (!last || port->peer->node->index > last->index)
			last = port->peer->node;
	}
	if (!count)
		return;
	printf("\tbox%zu [label=\"", node->index);
	if (count > 1) {
		printf("%u adapters: ", count);
		print_quoted(first->name);
		fputs(" … ", stdout);
	}
	print_quoted(last->name);
	printf("\"];\n\tn%zu -- box%zu [penwidth=%d, weight=8];\n", node->index, node->index,
	       count > 1 ? 3 : 1);
}

/* One mark for all its ports that lead to nobody known. */
static void print_unknown(const struct picture *picture, struct node *node, enum problem_kind kind,
			  const char *title)
{
	unsigned int count = 0;

	node_each_port(node, port) {
		if (!(port_problems(picture, port) & 1 << kind))
			continue;
		if (!count++)
			printf("\t%s%zu [label=\"%s\\nport %u", problem_kind_name(kind),
			       node->index, title, port->number);
		else
			printf(",%s%u", count % 8 == 1 ? "\\n" : " ", port->number);
	}
	if (count)
		printf("\", style=\"filled,rounded,dashed\", " ALARM "];\n"
		       "\tn%zu -- %s%zu [color=" RED ", penwidth=2, style=dashed];\n",
		       node->index, problem_kind_name(kind), node->index);
}

static bool runs_beside(const struct picture *picture, const struct port *a, const struct port *b)
{
	struct rate rate = link_rate(a);

	return port_leads_link(b) && a->peer->node == b->peer->node && !link_problems(picture, b) &&
	       rate.width == link_rate(b).width && rate.speed == link_rate(b).speed;
}

static void begin_edge(const struct picture *picture, const struct port *port)
{
	size_t near = port->node->index, far = port->peer->node->index;
	bool rising = picture->levels[near] < picture->levels[far];

	printf("\tn%zu -- n%zu [", rising ? far : near, rising ? near : far);
	if (picture->levels[near] == picture->levels[far])
		fputs("constraint=false, tailport=c, headport=c, ", stdout);
}

static void print_bundle(const struct picture *picture, const struct port *port)
{
	unsigned int count = 0;

	node_each_port(port->node, other) {
		if (!runs_beside(picture, port, other))
			continue;
		if (other < port)
			return;
		count++;
	}
	begin_edge(picture, port);
	printf("penwidth=%.1f, tooltip=\"%u link%s\"", 0.5 + 0.4 * vb_min(count, 8U), count,
	       plural(count));
	if (!is_usual(picture, link_rate(port)))
		printf(", label=\"%s\"", rate_brief(link_rate(port)).text);
	puts("];");
}

static void print_fault(const struct picture *picture, const struct port *port)
{
	unsigned int problems = link_problems(picture, port);
	const char *colour = problems == 1 << PROBLEM_SLOW ? AMBER : RED;

	begin_edge(picture, port);
	printf("color=%s, fontcolor=%s, penwidth=3, label=\"", colour, colour);
	print_quoted(port->node->name);
	printf("[%u] - ", port->number);
	print_quoted(port->peer->node->name);
	printf("[%u]", port->peer->number);
	if (problems & 1 << PROBLEM_INACTIVE)
		fputs("\\nnot active", stdout);
	if (problems & 1 << PROBLEM_SLOW)
		printf("\\n%s, not %s", rate_brief(link_rate(port)).text,
		       rate_brief(link_capability(port)).text);
	print_counters(picture, port);
	if (port->peer != port)
		print_counters(picture, port->peer);
	puts("\"];");
}

static void print_heading(const struct picture *picture, size_t links)
{
	const struct problems *problems = picture->report->problems;
	const char *uncounted = fabric_why_uncounted(picture->report);
	char *nodes = fabric_count_nodes(picture->subnet);

	printf("graph subnet {\n\tlabel=\"%s. %zu link%s", nodes, links, plural(links));
	free(nodes);
	if (links)
		printf(", at %s unless marked", rate_brief(picture->usual).text);
	printf(".\\n%zu problem%s", problems->count, plural(problems->count));
	for (size_t i = 0; i < problems->count; i++) {
		if (!problems->list[i].node)
			printf(": %s", problems->list[i].text);
	}
	printf(".%s\\n \";\n", uncounted ? " Counters were not read." : "");
	printf("\tgraph [labelloc=t, fontname=Helvetica, fontsize=14, rankdir=%s, ranksep=%s, "
	       "nodesep=0.14, pad=0.25, outputorder=edgesfirst];\n",
	       picture->sideways ? "LR" : "TB", picture->sideways ? "1.6" : "0.9");
	puts("\tnode [shape=box, style=\"filled,rounded\", fillcolor=\"#f6f6f6\", "
	     "color=\"#8c8c8c\", fontname=Helvetica, fontsize=11, height=0.3];");
	printf("\tedge [color=\"#8493a690\", fontname=Helvetica, fontsize=10, tailport=%s, "
	       "headport=%s];\n",
	       picture->sideways ? "e" : "s", picture->sideways ? "w" : "n");
}

static void print_ranks(const struct picture *picture)
{
	for (unsigned int level = picture->top + 1; level--;) {
		puts("\t{\n\t\trank=same;");
		for (size_t at = 0; at < picture->subnet->count; at++) {
			if (picture->levels[at] == level && !picture->figures[at].boxed)
				print_node(picture, picture->subnet->nodes[at]);
		}
		puts("\t}");
	}
}

void fabric_print_dot(const struct fabric_report *report)
{
	const struct subnet *subnet = report->subnet;
	struct picture picture = {
		.report = report,
		.subnet = subnet,
		.figures = subnet_allocate(subnet->count, sizeof(struct figure)),
		.levels = levels_assign(subnet),
	};
	struct census census;

	/* The file is UTF-8 whatever the terminal is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	fabric_count_links(subnet, &census);
	picture.usual = census.rates[0].rate;
	plan(&picture);
	print_heading(&picture, census.links);
	print_ranks(&picture);
	for (size_t at = 0; at < subnet->count; at++) {
		print_box(&picture, subnet->nodes[at]);
		print_unknown(&picture, subnet->nodes[at], PROBLEM_SILENT, "no answer");
		print_unknown(&picture, subnet->nodes[at], PROBLEM_UNREACHED, "not reached");
	}
	subnet_each_port(subnet, port) {
		if (port_leads_link(port) && !link_problems(&picture, port) &&
		    !faces_box(&picture, port))
			print_bundle(&picture, port);
	}
	/* Last, so that they lie on top. */
	subnet_each_port(subnet, port) {
		if (port_leads_link(port) && link_problems(&picture, port))
			print_fault(&picture, port);
	}
	puts("}");
	free(picture.levels);
	free(picture.figures);
}
