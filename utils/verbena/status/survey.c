#include "utils/verbena/status/survey.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/soft_requests.h"
#include "libibverbs/provider.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"

void survey_format_address(char *text, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 2)
		text += sprintf(text, "%s%02x%02x", i ? ":" : "", bytes[i], bytes[i + 1]);
}

struct survey_qp *survey_add_qp(struct survey_process *process, uint32_t number, uint32_t peer,
				uint8_t type, uint8_t state)
{
	static const char *const management[] = { "SMI", "GSI" };
	struct survey_qp *qp = tool_push(process->qps, process->qp_count);

	qp->number = number;
	qp->peer = peer;
	qp->type = type < VB_ARRAY_SIZE(management) ? management[type] : vb_qp_type_name(type);
	qp->state = vb_qp_state_name(state);
	return qp;
}

bool survey_entry(const struct survey *survey, size_t index, struct survey_entry *entry)
{
	if (!survey->soft_not_installed && !index--) {
		*entry = (struct survey_entry){
			.device = &survey->soft, .use = &survey->use, .kind = "local", .soft = true
		};
	} else if (index < survey->network_count) {
		const struct survey_network *network = &survey->network[index];

		*entry = (struct survey_entry){ .device = &network->device,
						.use = &network->use,
						.kind = vb_soft_kind_name(network->roce),
						.interface = network->interface,
						.soft = true,
						.roce = network->roce };
	} else if (index - survey->network_count < survey->kernel_count) {
		const struct survey_device *device = &survey->kernel[index - survey->network_count];

		*entry = (struct survey_entry){ .device = device,
						.use = &device->owners,
						.kind = "kernel" };
	} else {
		return false;
	}
	return true;
}

bool survey_choose_fabric(const char *fabric)
{
	if (fabric && !*fabric)
		return tool_complain("--fabric takes a directory, not ''");
	return !fabric || !setenv("VERBENA_FABRIC", fabric, 1) || tool_complain("out of memory");
}

bool survey_complain(const struct survey *survey)
{
	return !survey->problem || tool_complain("%s", survey->problem);
}

static void free_use(struct survey_use *use)
{
	for (size_t i = 0; i < use->process_count; i++)
		free(use->processes[i].qps);
	free(use->processes);
}

static void free_device(struct survey_device *device)
{
	free_use(&device->owners);
	for (size_t i = 0; i < device->port_count; i++) {
		free(device->ports[i].counters.all);
		free(device->ports[i].hw_counters.all);
	}
	free(device->ports);
}

void survey_free(struct survey *survey)
{
	for (size_t i = 0; i < survey->kernel_count; i++)
		free_device(&survey->kernel[i]);
	free(survey->kernel);
	for (size_t i = 0; i < survey->network_count; i++) {
		free_device(&survey->network[i].device);
		free_use(&survey->network[i].use);
	}
	free(survey->network);
	free_use(&survey->use);
	free(survey->problem);
	free(survey->fabric);
	free_device(&survey->soft);
}
