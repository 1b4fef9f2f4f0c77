/* Scripts rely on this: keys may be added, but none is removed or changes its meaning. */
#include "utils/tool/json.h"
#include "utils/verbena/status/measures.h"
#include "utils/verbena/status/report.h"

#define FORMAT_VERSION 1

static void write_word(struct json *json, const char *key, const char *word)
{
	json_string(json, key, *word ? word : NULL);
}

static void write_unless_zero(struct json *json, const char *key, uint64_t number)
{
	if (number)
		json_number(json, key, number);
	else
		json_null(json, key);
}

static void write_amount(struct json *json, const char *key, struct soft_amount amount)
{
	json_open(json, key, '{');
	json_number(json, "operations", amount.operations);
	json_number(json, "bytes", amount.bytes);
	json_close(json, '}');
}

static void write_traffic(struct json *json, const struct survey_entry *entry,
			  const struct soft_traffic *traffic)
{
	if (!entry->soft)
		return;
	json_open(json, "traffic", '{');
	write_amount(json, "requests", report_requests(traffic));
	for (size_t i = 0; i < SOFT_REQUEST_KINDS; i++) {
		if (report_request_names[i])
			write_amount(json, report_request_names[i], traffic->requests[i]);
	}
	write_amount(json, "receive", traffic->receives);
	json_number(json, "errors", traffic->errors);
	json_number(json, "flushed", traffic->flushed);
	json_number(json, "dropped", traffic->dropped);
	if (entry->roce) {
		json_open(json, "packets", '{');
		for (size_t i = 0; i < REPORT_PACKET_COUNTS; i++) {
			struct report_count count = report_packet_count(traffic, i);

			json_number(json, count.name, count.value);
		}
		json_close(json, '}');
	}
	json_close(json, '}');
}

static void write_counters(struct json *json, const char *key,
			   const struct survey_counters *counters)
{
	json_open(json, key, '{');
	for (size_t i = 0; i < counters->count; i++)
		json_number(json, counters->all[i].name, counters->all[i].value);
	json_close(json, '}');
}

static void write_link(struct json *json, const struct survey_port *port)
{
	struct measures measures = measures_of_port(port);

	write_word(json, "physical_state", port->physical_state);
	write_word(json, "rate", port->rate);
	write_unless_zero(json, "bits_per_second", port->bits_per_second);
	json_open(json, "totals", '{');
	for (int i = 0; i < MEASURES; i++) {
		if (measures.known[i])
			json_number(json, measure_names[i], measures.values[i]);
	}
	json_close(json, '}');
}

static void write_port(struct json *json, const struct survey_port *port, bool soft)
{
	json_open(json, NULL, '{');
	json_number(json, "number", port->number);
	write_word(json, "state", port->state);
	write_word(json, "link_layer", port->link_layer);
	json_number(json, "lid", port->lid);
	write_word(json, "gid", port->gid);
	if (!soft)
		write_link(json, port);
	write_counters(json, "counters", &port->counters);
	write_counters(json, "hw_counters", &port->hw_counters);
	json_close(json, '}');
}

static void write_qp(struct json *json, const struct survey_entry *entry,
		     const struct survey_qp *qp)
{
	json_open(json, NULL, '{');
	json_number(json, "number", qp->number);
	json_string(json, "type", qp->type);
	json_string(json, "state", qp->state);
	write_unless_zero(json, "peer", qp->peer);
	write_traffic(json, entry, &qp->traffic);
	json_close(json, '}');
}

static void write_process(struct json *json, const struct survey_entry *entry,
			  const struct survey_process *process)
{
	json_open(json, NULL, '{');
	if (process->counted || !entry->soft) {
		write_unless_zero(json, "pid", process->pid);
		write_word(json, "name", process->name);
		write_traffic(json, entry, &process->traffic);
		json_open(json, "qps", '[');
		for (size_t i = 0; i < process->qp_count; i++)
			write_qp(json, entry, &process->qps[i]);
		json_close(json, ']');
	} else {
		json_null(json, "pid");
		json_null(json, "name");
		json_null(json, "traffic");
	}
	json_close(json, '}');
}

static void write_processes(struct json *json, const struct survey_entry *entry)
{
	if (entry->device->owners_error)
		return json_null(json, "processes");
	json_open(json, "processes", '[');
	for (size_t i = 0; i < entry->use->process_count; i++)
		write_process(json, entry, &entry->use->processes[i]);
	json_close(json, ']');
}

static void write_device(struct json *json, const struct survey *survey,
			 const struct survey_entry *entry)
{
	const struct survey_device *device = entry->device;

	json_open(json, NULL, '{');
	json_string(json, "name", device->name);
	json_string(json, "kind", entry->kind);
	write_word(json, "guid", device->guid);
	json_open(json, "ports", '[');
	for (size_t i = 0; i < device->port_count; i++)
		write_port(json, &device->ports[i], entry->soft);
	json_close(json, ']');
	if (device == &survey->soft) {
		json_string(json, "fabric", survey->fabric);
		json_bool(json, "fabric_exists", survey->fabric_exists);
		json_string(json, "problem", survey->problem);
	}
	if (entry->interface)
		json_string(json, "interface", entry->interface);
	write_traffic(json, entry, &entry->use->traffic);
	write_processes(json, entry);
	json_close(json, '}');
}

void report_json(const struct survey *survey)
{
	struct json json = { 0 };
	struct survey_entry entry;

	json_open(&json, NULL, '{');
	json_number(&json, "version", FORMAT_VERSION);
	json_open(&json, "devices", '[');
	for (size_t i = 0; survey_entry(survey, i, &entry); i++)
		write_device(&json, survey, &entry);
	json_close(&json, ']');
	json_close(&json, '}');
}
