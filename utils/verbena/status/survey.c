#include "utils/verbena/status/survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "utils/tool/tool.h"

void *survey_grow(void *array, size_t count, size_t size)
{
	char *grown = reallocarray(array, count + 1, size);

	if (!grown) {
		tool_complain("out of memory");
		exit(EXIT_FAILURE);
	}
	memset(grown + count * size, 0, size);
	return grown;
}

void survey_format_address(char *text, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 2)
		text += sprintf(text, "%s%02x%02x", i ? ":" : "", bytes[i], bytes[i + 1]);
}

static void free_device(struct survey_device *device)
{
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
		free(survey->network[i].use.processes);
	}
	free(survey->network);
	free(survey->use.processes);
	free(survey->problem);
	free(survey->fabric);
	free_device(&survey->soft);
}
