/* Scripts rely on this: keys may be added, but none is removed or changes its meaning. */
#include "common/soft_requests.h"
#include "utils/verbena/status/json.h"
#include "utils/verbena/status/report.h"

#define FORMAT_VERSION 1

static void write_word(struct json *json, const char *key, const char *word)
{
	json_string(json, key, *word ? word : NULL);
}

static void write_amount(struct json *json, const char *key, struct soft_amount amount)
{
	json_open(json, key, '{');
	json_number(json, "operations", amount.operations);
	json_number(json, "bytes", amount.bytes);
	json_close(json, '}');
}

static void write_traffic(struct json *json, const struct soft_traffic *traffic)
{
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

static void write_port(struct json *json, const struct survey_port *port)
{
	json_open(json, NULL, '{');
	json_number(json, "number", port->number);
	write_word(json, "state", port->state);
	write_word(json, "link_layer", port->link_layer);
	json_number(json, "lid", port->lid);
	write_word(json, "gid", port->gid);
	write_counters(json, "counters", &port->counters);
	write_counters(json, "hw_counters", &port->hw_counters);
	json_close(json, '}');
}

static void write_device(struct json *json, const struct survey_device *device, const char *kind)
{
	json_string(json, "name", device->name);
	json_string(json, "kind", kind);
	write_word(json, "guid", device->guid);
	json_open(json, "ports", '[');
	for (size_t i = 0; i < device->port_count; i++)
		write_port(json, &device->ports[i]);
	json_close(json, ']');
}

static void write_process(struct json *json, const struct survey_process *process)
{
	json_open(json, NULL, '{');
	if (process->counted) {
		json_number(json, "pid", process->pid);
		json_string(json, "name", process->name);
		write_traffic(json, &process->traffic);
	} else {
		json_null(json, "pid");
		json_null(json, "name");
		json_null(json, "traffic");
	}
	json_close(json, '}');
}

static void write_use(struct json *json, const struct survey_use *use)
{
	write_traffic(json, &use->traffic);
	json_open(json, "processes", '[');
	for (size_t i = 0; i < use->process_count; i++)
		write_process(json, &use->processes[i]);
	json_close(json, ']');
}

static void write_soft(struct json *json, const struct survey *survey)
{
	json_open(json, NULL, '{');
	write_device(json, &survey->soft, "local");
	json_string(json, "fabric", survey->fabric);
	json_bool(json, "fabric_exists", survey->fabric_exists);
	json_string(json, "problem", survey->problem);
	write_use(json, &survey->use);
	json_close(json, '}');
}

static void write_network(struct json *json, const struct survey_network *network)
{
	json_open(json, NULL, '{');
	write_device(json, &network->device, vb_soft_kind_name(network->roce));
	json_string(json, "interface", network->interface);
	write_use(json, &network->use);
	json_close(json, '}');
}

void report_json(const struct survey *survey)
{
	struct json json = { 0 };

	json_open(&json, NULL, '{');
	json_number(&json, "version", FORMAT_VERSION);
	json_open(&json, "devices", '[');
	if (!survey->soft_not_installed)
		write_soft(&json, survey);
	for (size_t i = 0; i < survey->network_count; i++)
		write_network(&json, &survey->network[i]);
	for (size_t i = 0; i < survey->kernel_count; i++) {
		json_open(&json, NULL, '{');
		write_device(&json, &survey->kernel[i], "kernel");
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}
