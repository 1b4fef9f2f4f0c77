/* The kernel's devices come from sysfs, so that those for which we have no provider show too. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/line_file.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/status/survey.h"
#include "utils/verbena/sysfs.h"

typedef void visitor(void *argument, const char *path, const char *name);

/* In natural order, so that mlx5_2 precedes mlx5_10. A missing folder is an empty one. */
static void each_entry(const char *parent, const char *folder, visitor *visit, void *argument)
{
	char *directory = tool_format("%s/%s", parent, folder);
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char *path = tool_format("%s/%s", directory, name);

		if (strcmp(name, ".") && strcmp(name, ".."))
			visit(argument, path, name);
		free(path);
		free(entries[i]);
	}
	free(entries);
	free(directory);
}

static void read_word(char word[SURVEY_WORD], const char *folder, const char *file)
{
	if (vb_read_line(word, SURVEY_WORD, "%s/%s", folder, file))
		word[0] = '\0';
}

/* As in "4: ACTIVE". */
static void read_state(char word[SURVEY_WORD], const char *folder, const char *file)
{
	char text[SURVEY_WORD];

	read_word(text, folder, file);
	snprintf(word, SURVEY_WORD, "%s", text + strspn(text, "0123456789: "));
}

/* As in "2.5 Gb/sec (1X SDR)". */
static uint64_t parse_rate(const char *text)
{
	char *end;
	double gigabits = strtod(text, &end);

	return !strncmp(end, " Gb/s", 5) && gigabits > 0 && gigabits < 1e9
		       ? (uint64_t)(gigabits * 1e9)
		       : 0;
}

static bool parse(const char *text, int base, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, base);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

/* One that the driver lacks cannot be read, or says "N/A". `lifespan` is a setting. */
static void add_counter(void *argument, const char *path, const char *name)
{
	struct survey_counters *counters = argument;
	struct survey_counter *counter;
	char text[SURVEY_WORD];
	uint64_t value;

	if (!strcmp(name, "lifespan") || vb_read_line(text, sizeof(text), "%s", path) ||
	    !parse(text, 10, &value))
		return;
	counter = tool_push(counters->all, counters->count);
	snprintf(counter->name, sizeof(counter->name), "%s", name);
	counter->value = value;
}

static void add_port(void *argument, const char *path, const char *name)
{
	struct survey_device *device = argument;
	struct survey_port *port;
	char text[SURVEY_WORD];
	uint64_t value;

	if (!parse(name, 10, &value))
		return;
	port = tool_push(device->ports, device->port_count);
	port->number = (uint32_t)value;
	read_state(port->state, path, "state");
	read_state(port->physical_state, path, "phys_state");
	read_word(port->rate, path, "rate");
	port->bits_per_second = parse_rate(port->rate);
	read_word(text, path, "lid");
	port->lid = parse(text, 16, &value) ? (uint32_t)value : 0;
	read_word(port->link_layer, path, "link_layer");
	read_word(port->gid, path, "gids/0");
	each_entry(path, "counters", add_counter, &port->counters);
	each_entry(path, "hw_counters", add_counter, &port->hw_counters);
}

static void add_device(void *argument, const char *path, const char *name)
{
	struct survey *survey = argument;
	struct survey_device *device;

	/* `verbena run` shows the software devices there. */
	if (!strcmp(name, SURVEY_SOFT_NAME))
		return;
	for (size_t i = 0; i < survey->network_count; i++) {
		if (!strcmp(name, survey->network[i].device.name))
			return;
	}
	device = tool_push(survey->kernel, survey->kernel_count);
	snprintf(device->name, sizeof(device->name), "%s", name);
	read_word(device->guid, path, "node_guid");
	each_entry(path, "ports", add_port, device);
}

void survey_kernel(struct survey *survey)
{
	const char *root = sysfs_root();

	each_entry(root, "class/infiniband", add_device, survey);
	for (size_t i = 0; i < survey->kernel_count; i++) {
		/* Another tree's devices are not this kernel's. */
		if (strcmp(root, "/sys") != 0)
			survey->kernel[i].owners_error = ENODEV;
		else
			survey_owners(&survey->kernel[i]);
	}
}
