/* For people. Counters that are zero are mostly left out. */
#include <inttypes.h>
#include <stdio.h>

#include "utils/verbena/libraries.h"
#include "utils/verbena/status/report.h"

/* Names are anyone's, and must not steer the terminal. */
static void print_name(const char *name)
{
	for (const unsigned char *next = (const unsigned char *)name; *next; next++) {
		if (*next < ' ' || *next == 0x7f)
			printf("\\x%02x", *next);
		else
			putchar(*next);
	}
}

static void print_counters(const struct survey_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++) {
		if (counters->all[i].value)
			printf("    %-32s %" PRIu64 "\n", counters->all[i].name,
			       counters->all[i].value);
	}
}

static void print_device(const struct survey_device *device, const char *kind)
{
	print_name(device->name);
	printf(": %s device%s%s\n", kind, *device->guid ? ", GUID " : "", device->guid);
	for (size_t i = 0; i < device->port_count; i++) {
		const struct survey_port *port = &device->ports[i];

		printf("  port %u: %s", port->number, *port->state ? port->state : "unknown");
		if (*port->link_layer)
			printf(", %s", port->link_layer);
		if (port->lid)
			printf(", LID %u", port->lid);
		printf("%s%s\n", *port->gid ? ", GID " : "", port->gid);
		print_counters(&port->counters);
		print_counters(&port->hw_counters);
	}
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
}

static void print_process(const struct survey_process *process)
{
	if (!process->counted) {
		puts("    one whose traffic is not counted");
		return;
	}
	printf("    %u ", process->pid);
	print_name(process->name);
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

static void print_soft(const struct survey *survey)
{
	print_device(&survey->soft, "software");
	fputs("  fabric: ", stdout);
	print_name(survey->fabric);
	puts(survey->fabric_exists || survey->problem ? "" : " (not created yet)");
	print_use(&survey->use);
}

static void print_network(const struct survey_network *network)
{
	putchar('\n');
	print_device(&network->device, network->roce ? "software RoCE" : "software iWARP");
	fputs("  interface: ", stdout);
	print_name(network->interface);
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
	}
}
