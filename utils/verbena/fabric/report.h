/* A discovered subnet and its problems, on stdout. Descriptions stay text in each form. */
#ifndef VB_UTILS_VERBENA_FABRIC_REPORT_H
#define VB_UTILS_VERBENA_FABRIC_REPORT_H

#include "utils/verbena/fabric/discovery.h"
#include "utils/verbena/fabric/problems.h"

struct fabric_report {
	const struct discovery *discovery;
	const struct subnet *subnet;
	const struct problems *problems;
	/* Where it was seen from. */
	const char *device;
	unsigned int port;
	/* Whether to show every one. JSON always does. */
	bool nodes, links;
};

void fabric_print_text(const struct fabric_report *report);
void fabric_print_json(const struct fabric_report *report);
void fabric_print_dot(const struct fabric_report *report);

/* "531 nodes: 27 switches, 504 adapters". The caller frees it. */
char *fabric_count_nodes(const struct subnet *subnet);

/* How many links have each rate. */
struct census {
	size_t links, kinds;
	/* The commonest first. */
	struct rate_count {
		struct rate rate;
		size_t links;
	} rates[WIDTHS * SPEEDS];
};

void fabric_count_links(const struct subnet *subnet, struct census *census);

/* Why no counters were read, or NULL if some were. */
const char *fabric_why_uncounted(const struct fabric_report *report);

static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

#endif
