/* For people. The problems come last, where they stay on the screen; each is one line, for grep. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "utils/tool/tool.h"
#include "utils/verbena/fabric/report.h"

#define LABEL_COLUMNS 11
/* Every byte of a description escaped, and a GUID. */
#define NAME_SIZE (4 * ATTRIBUTE_SIZE + 32)

#define BOLD "1"
#define RED "1;31"
#define GREEN "32"
#define YELLOW "1;33"

static void paint(const char *style, int columns, const char *text)
{
	if (tool_may_colour())
		printf("\033[%sm%-*s\033[0m", style, columns, text);
	else
		printf("%-*s", columns, text);
}

static int columns_of(const char *text)
{
	char line[NAME_SIZE];

	return vb_escape_line(line, sizeof(line), text, SIZE_MAX);
}

/* Returns the columns taken. */
static int print_port(const struct port *port)
{
	vb_escape_terminal(stdout, port->node->name);
	return columns_of(port->node->name) + printf("[%u]", port->number);
}

static void print_node(struct node *node)
{
	unsigned int up = 0, lids = 0;
	char ports[16], lid[16] = "-";

	node_each_port(node, port) {
		up += port->number && (port->peer || port_is_up(port));
		if (port == port_addressed(port) && port->info.lid && !lids++)
			snprintf(lid, sizeof(lid), "%u", port->info.lid);
	}
	if (lids > 1)
		snprintf(strchr(lid, 0), 5, ",...");
	snprintf(ports, sizeof(ports), "%u/%u", up, node->info.ports);
	printf(GUID_FORMAT "  %-7s  %9s  %8s  ", node->info.guid, node_type_name(node), lid, ports);
	vb_escape_terminal(stdout, node->description);
	putchar('\n');
}

static void print_nodes(const struct subnet *subnet)
{
	paint(BOLD, 0, "GUID                Type           LID  Ports up  Description");
	putchar('\n');
	for (int switches = 1; switches >= 0; switches--) {
		for (size_t at = 0; at < subnet->count; at++) {
			if (node_is_switch(subnet->nodes[at]) == switches)
				print_node(subnet->nodes[at]);
		}
	}
	putchar('\n');
}

static void print_links(const struct subnet *subnet)
{
	int columns = 0;

	for (size_t at = 0; at < subnet->count; at++)
		columns = vb_max(columns, columns_of(subnet->nodes[at]->name));
	columns += strlen("[254]  ");
	paint(BOLD, columns, "From");
	paint(BOLD, columns, "To");
	paint(BOLD, 0, "State   Rate");
	putchar('\n');
	subnet_each_port(subnet, port) {
		if (!port_leads_link(port))
			continue;
		printf("%*s", columns - print_port(port), "");
		printf("%*s", columns - print_port(port->peer), "");
		printf("%-8s%s\n", port_state_name(link_state(port)) ?: "?",
		       rate_full(link_rate(port)).text);
	}
	putchar('\n');
}

static void print_sizes(const struct fabric_report *report)
{
	char *nodes = fabric_count_nodes(report->subnet);
	struct census census;

	paint(BOLD, LABEL_COLUMNS, "From");
	vb_escape_terminal(stdout, report->device);
	printf(" port %u, which is ", report->port);
	print_port(report->subnet->origin);
	putchar('\n');
	paint(BOLD, LABEL_COLUMNS, "Subnet");
	puts(nodes);
	free(nodes);

	fabric_count_links(report->subnet, &census);
	paint(BOLD, LABEL_COLUMNS, "Links");
	if (!census.links)
		puts("none");
	for (size_t i = 0; i < census.kinds; i++)
		printf("%*s%zu at %s\n", i ? LABEL_COLUMNS : 0, "", census.rates[i].links,
		       rate_full(census.rates[i].rate).text);
}

static void print_managers(const struct subnet *subnet)
{
	bool any = false;

	paint(BOLD, LABEL_COLUMNS, "Manager");
	/* The master first, and last those that did not say. */
	for (int state = MANAGER_MASTER; state >= -1; state--) {
		subnet_each_port(subnet, port) {
			if (port->manager_outcome == UNASKED ||
			    state != (port_manager_state(port) ? port->manager.state : -1))
				continue;
			printf("%*s%s on ", any ? LABEL_COLUMNS : 0, "",
			       port_manager_state(port) ?: "unknown state");
			print_port(port);
			if (port->info.lid)
				printf(", LID %u", port->info.lid);
			if (port_manager_state(port))
				printf(", priority %u", port->manager.priority);
			putchar('\n');
			any = true;
		}
	}
	if (!any)
		puts("none");
}

static void print_counted(const struct fabric_report *report)
{
	const char *why = fabric_why_uncounted(report);
	size_t read = 0, unread = 0;

	subnet_each_port(report->subnet, port) {
		read += port->counters_outcome == ANSWERED;
		unread += port->peer && port->counters_outcome != ANSWERED;
	}
	paint(BOLD, LABEL_COLUMNS, "Counters");
	if (why)
		printf("not read: %s\n", why);
	else if (unread)
		printf("read on %zu port%s, but not on %zu more\n", read, plural(read), unread);
	else
		printf("read on %zu port%s\n", read, plural(read));
}

static void print_problems(const struct problems *problems)
{
	char *verdict = problems->count ? tool_format("%zu problem%s.", problems->count,
						      plural(problems->count))
					: tool_format("No problems.");

	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];

		paint(problem->kind >= PROBLEM_SLOW ? YELLOW : RED, LABEL_COLUMNS,
		      problem_kind_name(problem->kind));
		vb_escape_terminal(stdout, problem->text);
		fputs(i + 1 < problems->count ? "\n" : "\n\n", stdout);
	}
	paint(problems->count ? RED : GREEN, 0, verdict);
	putchar('\n');
	free(verdict);
}

void fabric_print_text(const struct fabric_report *report)
{
	const struct queries *queries = &report->discovery->queries;

	setlocale(LC_CTYPE, "");
	if (report->nodes)
		print_nodes(report->subnet);
	if (report->links)
		print_links(report->subnet);
	print_sizes(report);
	print_managers(report->subnet);
	print_counted(report);
	if (queries->resent) {
		paint(BOLD, LABEL_COLUMNS, "Retries");
		printf("%" PRIu64 " of %" PRIu64 " MADs\n", queries->resent, queries->sent);
	}
	putchar('\n');
	print_problems(report->problems);
}
