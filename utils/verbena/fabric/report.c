#include "utils/verbena/fabric/report.h"

#include <stdio.h>
#include <stdlib.h>

#include "utils/tool/tool.h"

char *fabric_count_nodes(const struct subnet *subnet)
{
	size_t counts[NODE_ROUTER + 1] = { 0 };
	char routers[32] = "";

	for (size_t at = 0; at < subnet->count; at++)
		counts[subnet->nodes[at]->info.type]++;
	if (counts[NODE_ROUTER])
		snprintf(routers, sizeof(routers), ", %zu router%s", counts[NODE_ROUTER],
			 plural(counts[NODE_ROUTER]));
	return tool_format("%zu node%s: %zu switch%s, %zu adapter%s%s", subnet->count,
			   plural(subnet->count), counts[NODE_SWITCH],
			   counts[NODE_SWITCH] == 1 ? "" : "es", counts[NODE_ADAPTER],
			   plural(counts[NODE_ADAPTER]), routers);
}

static int compare_counts(const void *first, const void *second)
{
	const struct rate_count *a = first, *b = second;

	if (a->links != b->links)
		return a->links > b->links ? -1 : 1;
	return (int)b->rate.speed - (int)a->rate.speed ?: (int)b->rate.width - (int)a->rate.width;
}

void fabric_count_links(const struct subnet *subnet, struct census *census)
{
	*census = (struct census){ 0 };
	subnet_each_port(subnet, port) {
		struct rate rate = { 0 };
		struct rate_count *count;

		if (!port_leads_link(port))
			continue;
		if (rate_known(link_rate(port)))
			rate = link_rate(port);
		count = &census->rates[rate.width * SPEEDS + rate.speed];
		count->rate = rate;
		census->kinds += !count->links++;
		census->links++;
	}
	qsort(census->rates, VB_ARRAY_SIZE(census->rates), sizeof(census->rates[0]),
	      compare_counts);
}

const char *fabric_why_uncounted(const struct fabric_report *report)
{
	bool asked = false;

	subnet_each_port(report->subnet, port) {
		if (port->counters_outcome == ANSWERED)
			return NULL;
		asked |= port->counters_outcome != UNASKED;
	}
	if (!report->discovery->with_counters)
		return "left out by --no-counters";
	if (asked)
		return "no port answered";
	if (!report->subnet->origin->info.lid)
		return "they are reached by LID, and no subnet manager has given this port one yet";
	return "they are reached by LID, and this port is not active";
}
