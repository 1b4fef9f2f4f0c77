/* Prometheus's text format, version 0.0.4. Names and labels may be added, but none changes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/escape.h"
#include "utils/tool/tool.h"
#include "utils/verbena/status/measures.h"
#include "utils/verbena/status/report.h"

/* The format wants each metric's lines together, so the devices are walked once for each. */
struct metric {
	/* Without "verbena_". A counter's ends in "_total". */
	const char *name, *help;
	void (*write)(struct metric *metric, const struct survey_entry *entry);
	enum measure measure;
	bool begun;
};

static void label(const char *name, const char *value)
{
	printf(",%s=", name);
	vb_escape_prometheus(stdout, value);
}

static void begin(struct metric *metric, const struct survey_entry *entry)
{
	if (!metric->begun)
		printf("# HELP verbena_%s %s\n# TYPE verbena_%s %s\n", metric->name, metric->help,
		       metric->name, strstr(metric->name, "_total") ? "counter" : "gauge");
	metric->begun = true;
	printf("verbena_%s{device=", metric->name);
	vb_escape_prometheus(stdout, entry->device->name);
	/* Devices on different interfaces may have had the same name. */
	if (entry->interface)
		label("interface", entry->interface);
	label("kind", entry->kind);
}

static void begin_port(struct metric *metric, const struct survey_entry *entry, uint32_t port)
{
	begin(metric, entry);
	printf(",port=\"%u\"", port);
}

static void begin_process(struct metric *metric, const struct survey_entry *entry,
			  const struct survey_process *process)
{
	begin(metric, entry);
	printf(",pid=\"%u\"", process->pid);
	label("process", process->name);
	/* Processes in different PID namespaces may have the same pid. */
	if (entry->soft)
		printf(",slot=\"%" PRIu64 "\"", process->id % LOCAL_SOCKETS);
}

static void end(uint64_t value)
{
	printf("} %" PRIu64 "\n", value);
}

#define for_each_port(port, entry)                                                                 \
	for (const struct survey_port *(port) = (entry)->device->ports;                            \
	     (port) && (port) < (entry)->device->ports + (entry)->device->port_count; (port)++)

static void write_info(struct metric *metric, const struct survey_entry *entry)
{
	for_each_port(port, entry) {
		begin_port(metric, entry, port->number);
		label("guid", entry->device->guid);
		label("link_layer", port->link_layer);
		label("state", port->state);
		label("physical_state", port->physical_state);
		end(1);
	}
}

static void write_active(struct metric *metric, const struct survey_entry *entry)
{
	for_each_port(port, entry) {
		begin_port(metric, entry, port->number);
		end(!strcmp(port->state, "ACTIVE"));
	}
}

static void write_speed(struct metric *metric, const struct survey_entry *entry)
{
	for_each_port(port, entry) {
		if (!port->bits_per_second)
			continue;
		begin_port(metric, entry, port->number);
		end(port->bits_per_second / 8);
	}
}

static void write_total(struct metric *metric, const struct survey_entry *entry, uint32_t port,
			struct measures measures)
{
	if (!measures.known[metric->measure])
		return;
	begin_port(metric, entry, port);
	end(measures.values[metric->measure]);
}

static void write_port_measure(struct metric *metric, const struct survey_entry *entry)
{
	if (entry->soft)
		return write_total(metric, entry, 1,
				   measures_of_traffic(&entry->use->traffic, entry->roce));
	for_each_port(port, entry)
		write_total(metric, entry, port->number, measures_of_port(port));
}

static void write_process_measure(struct metric *metric, const struct survey_entry *entry)
{
	for (size_t i = 0; i < entry->use->process_count; i++) {
		const struct survey_process *process = &entry->use->processes[i];
		struct measures measures = measures_of_traffic(&process->traffic, entry->roce);

		if (!process->counted || !measures.known[metric->measure])
			continue;
		begin_process(metric, entry, process);
		end(measures.values[metric->measure]);
	}
}

static void write_qps(struct metric *metric, const struct survey_entry *entry)
{
	for (size_t i = 0; i < entry->use->process_count; i++) {
		const struct survey_process *process = &entry->use->processes[i];

		if (entry->soft && !process->counted)
			continue;
		begin_process(metric, entry, process);
		end(process->qp_count);
	}
}

static void write_counter(struct metric *metric, const struct survey_entry *entry, uint32_t port,
			  const char *group, const char *name, uint64_t value)
{
	begin_port(metric, entry, port);
	label("group", group);
	label("counter", name);
	end(value);
}

static void write_folder(struct metric *metric, const struct survey_entry *entry, uint32_t port,
			 const char *folder, const struct survey_counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		write_counter(metric, entry, port, folder, counters->all[i].name,
			      counters->all[i].value);
}

static void write_counters(struct metric *metric, const struct survey_entry *entry)
{
	const struct soft_traffic *traffic = &entry->use->traffic;

	for_each_port(port, entry) {
		write_folder(metric, entry, port->number, "counters", &port->counters);
		write_folder(metric, entry, port->number, "hw_counters", &port->hw_counters);
	}
	if (!entry->soft)
		return;
	for (size_t i = 0; i <= SOFT_REQUEST_KINDS; i++) {
		bool request = i < SOFT_REQUEST_KINDS;
		const char *name = request ? report_request_names[i] : "receive";
		struct soft_amount amount = request ? traffic->requests[i] : traffic->receives;

		if (!name)
			continue;
		write_counter(metric, entry, 1, "operations", name, amount.operations);
		write_counter(metric, entry, 1, "bytes", name, amount.bytes);
	}
	write_counter(metric, entry, 1, "operations", "flushed", traffic->flushed);
	for (size_t i = 0; entry->roce && i < REPORT_PACKET_COUNTS; i++) {
		struct report_count count = report_packet_count(traffic, i);

		write_counter(metric, entry, 1, "packets", count.name, count.value);
	}
}

static void write_metric(const struct survey *survey, struct metric metric)
{
	struct survey_entry entry;

	for (size_t i = 0; survey_entry(survey, i, &entry); i++)
		metric.write(&metric, &entry);
}

static void write_measure(const struct survey *survey, enum measure measure, bool of_process)
{
	static const char *const helps[MEASURES] = {
		[MEASURE_SENT] = "Bytes sent.",
		[MEASURE_RECEIVED] = "Bytes received.",
		[MEASURE_OPERATIONS] = "Requests and receives that succeeded.",
		[MEASURE_PACKETS] = "Packets sent and received.",
		[MEASURE_ERRORS] = "Failed requests and receives, and faults of the link.",
		[MEASURE_RETRIES] = "Retransmissions.",
		[MEASURE_DROPS] = "Messages and packets that were dropped.",
	};
	char *name =
		tool_format("%s_%s_total", of_process ? "process" : "port", measure_names[measure]);

	write_metric(survey,
		     (struct metric){
			     .name = name,
			     .help = helps[measure],
			     .write = of_process ? write_process_measure : write_port_measure,
			     .measure = measure,
		     });
	free(name);
}

void report_prometheus(const struct survey *survey)
{
	static const struct metric metrics[] = {
		{ .name = "port_info",
		  .help = "The port's identity and state.",
		  .write = write_info },
		{ .name = "port_active",
		  .help = "1 if the port is active.",
		  .write = write_active },
		{ .name = "port_speed_bytes_per_second",
		  .help = "The link's speed.",
		  .write = write_speed },
		{ .name = "port_raw_total",
		  .help = "The device's own counters, by its names and in its units.",
		  .write = write_counters },
		{ .name = "process_qps", .help = "Queue pairs.", .write = write_qps },
	};

	printf("# HELP verbena_complete 0 if the software devices' counters could not all be "
	       "read.\n"
	       "# TYPE verbena_complete gauge\nverbena_complete %d\n",
	       !survey->problem);
	for (size_t i = 0; i < VB_ARRAY_SIZE(metrics); i++)
		write_metric(survey, metrics[i]);
	for (int of_process = 0; of_process < 2; of_process++) {
		for (int i = 0; i < MEASURES; i++)
			write_measure(survey, i, of_process);
	}
}
