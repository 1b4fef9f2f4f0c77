/* For people. Counters that are zero are mostly left out. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/escape.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/status/measures.h"
#include "utils/verbena/status/report.h"

/* Prints nothing for an empty name. */
static void print_name(const char *before, const char *name)
{
	if (*name)
		fputs(before, stdout);
	vb_escape_terminal(stdout, name);
}

/* Those that are part of `measure`, or with MEASURES those that are no sign of trouble. */
static void print_counters(const struct survey_counters *counters, enum measure measure)
{
	for (size_t i = 0; i < counters->count; i++) {
		const struct survey_counter *counter = &counters->all[i];
		enum measure own = measure_of_counter(counter->name);
		char name[4 * sizeof(counter->name)];
		size_t width;

		if (!counter->value || (own < MEASURE_ERRORS ? MEASURES : own) != measure)
			continue;
		width = vb_escape_line(name, sizeof(name), counter->name, SIZE_MAX);
		printf("      %s%*s %" PRIu64 "\n", name, 32 - (int)vb_min(width, (size_t)32), "",
		       counter->value);
	}
}

static bool has_other_counters(const struct survey_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++) {
		enum measure own = measure_of_counter(counters->all[i].name);

		if (counters->all[i].value && (own < MEASURE_ERRORS || own == MEASURES))
			return true;
	}
	return false;
}

static void print_measures(const struct survey_port *port)
{
	struct measures measures = measures_of_port(port);

	for (int i = 0; i < MEASURES; i++) {
		if (!measures.known[i])
			continue;
		printf("    %-34s %" PRIu64 "\n", measure_names[i], measures.values[i]);
		print_counters(&port->counters, i);
		print_counters(&port->hw_counters, i);
	}
	if (has_other_counters(&port->counters) || has_other_counters(&port->hw_counters))
		puts("    other counters:");
	print_counters(&port->counters, MEASURES);
	print_counters(&port->hw_counters, MEASURES);
}

static void print_port(const struct survey_port *port)
{
	printf("  port %u", port->number);
	print_name(": ", *port->state ? port->state : "unknown");
	if (strcmp(port->state, "ACTIVE") != 0)
		print_name(", physical state ", port->physical_state);
	print_name(", ", port->link_layer);
	print_name(", ", port->rate);
	if (port->lid)
		printf(", LID %u", port->lid);
	print_name(*port->rate ? "\n    GID " : ", GID ", port->gid);
	putchar('\n');
	print_measures(port);
}

static void print_device(const struct survey_device *device, const char *kind)
{
	print_name("", device->name);
	printf(": %s device", kind);
	print_name(", GUID ", device->guid);
	putchar('\n');
	for (size_t i = 0; i < device->port_count; i++)
		print_port(&device->ports[i]);
}

static void print_amount(const char *name, struct soft_amount amount, bool always)
{
	if (name && (amount.operations || always))
		printf("    %-14s %14" PRIu64 " %18" PRIu64 "\n", name, amount.operations,
		       amount.bytes);
}

static void print_traffic(const struct soft_traffic *traffic)
{
	printf("  %-16s %14s %18s\n", "traffic:", "operations", "bytes");
	for (size_t i = 0; i < SOFT_REQUEST_KINDS; i++)
		print_amount(report_request_names[i], traffic->requests[i], i <= IBV_WC_RDMA_READ);
	print_amount("receive", traffic->receives, true);
	printf("    %-14s %14" PRIu64 "\n", "errors", traffic->errors);
	printf("    %-14s %14" PRIu64 "\n", "flushed", traffic->flushed);
	printf("    %-14s %14" PRIu64 "\n", "dropped", traffic->dropped);
	for (size_t i = 0; i < REPORT_PACKET_COUNTS; i++) {
		struct report_count count = report_packet_count(traffic, i);

		if (count.value)
			printf("    %-16s %12" PRIu64 "\n", count.name, count.value);
	}
}

static void print_process(const struct survey_process *process)
{
	if (!process->counted) {
		puts("    one whose traffic is not counted");
		return;
	}
	printf("    %u ", process->pid);
	print_name("", process->name);
	printf(": %" PRIu64 " requests, %" PRIu64 " receives, %" PRIu64 " errors\n",
	       report_requests(&process->traffic).operations, process->traffic.receives.operations,
	       process->traffic.errors);
}

static void print_use(const struct survey_use *use)
{
	print_traffic(&use->traffic);
	printf("  processes: %zu\n", use->process_count);
	for (size_t i = 0; i < use->process_count; i++)
		print_process(&use->processes[i]);
}

static void print_owners(const struct survey_device *device)
{
	if (device->owners_error) {
		printf("  processes: not known to RDMA netlink (%s)\n",
		       strerror(device->owners_error));
		return;
	}
	printf("  processes: %zu\n", device->owners.process_count);
	for (size_t i = 0; i < device->owners.process_count; i++) {
		const struct survey_process *process = &device->owners.processes[i];

		fputs("   ", stdout);
		if (process->pid)
			printf(" %u", process->pid);
		print_name(" ", *process->name ? process->name : "unknown");
		printf(": %zu QP%s\n", process->qp_count, process->qp_count == 1 ? "" : "s");
	}
}

static void print_soft(const struct survey *survey)
{
	print_device(&survey->soft, "software");
	fputs("  fabric: ", stdout);
	print_name("", survey->fabric);
	puts(survey->fabric_exists || survey->problem ? "" : " (not created yet)");
	print_use(&survey->use);
}

static void print_network(const struct survey_network *network)
{
	putchar('\n');
	print_device(&network->device, network->roce ? "software RoCE" : "software iWARP");
	fputs("  interface: ", stdout);
	print_name("", network->interface);
	puts(network->device.port_count ? "" : " (not in this network namespace)");
	print_use(&network->use);
}

void report_text(const struct survey *survey)
{
	if (survey->soft_not_installed)
		puts(SURVEY_SOFT_NAME ": " LIBRARIES_NO_SOFT0);
	else
		print_soft(survey);
	for (size_t i = 0; i < survey->network_count; i++)
		print_network(&survey->network[i]);
	for (size_t i = 0; i < survey->kernel_count; i++) {
		putchar('\n');
		print_device(&survey->kernel[i], "kernel");
		print_owners(&survey->kernel[i]);
	}
}
