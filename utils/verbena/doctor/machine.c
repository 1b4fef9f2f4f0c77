/* Devices come from the library's list, and from sysfs, which has those that it leaves out. */
#include "utils/verbena/doctor/machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/line_file.h"
#include "common/soft_requests.h"
#include "common/words.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/doctor/calls.h"
#include "utils/verbena/environment.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/sysfs.h"

#define MOST_LISTED 1024

struct listing {
	const char *libraries;
	unsigned int count;
	struct {
		char name[IBV_SYSFS_NAME_MAX];
		bool iwarp;
	} devices[MOST_LISTED];
};

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void machine_glob(const struct machine *machine, glob_t *found, const char *pattern)
{
	char *whole = tool_format("%s/%s", machine->sysfs, pattern);

	*found = (glob_t){ 0 };
	if (!glob(whole, GLOB_NOSORT | GLOB_BRACE, NULL, found))
		qsort(found->gl_pathv, found->gl_pathc, sizeof(char *), by_version);
	free(whole);
}

bool machine_exists(const struct machine *machine, const char *format, ...)
{
	char relative[PATH_MAX], *path;
	va_list args;
	bool exists;

	va_start(args, format);
	vsnprintf(relative, sizeof(relative), format, args);
	va_end(args);
	path = tool_format("%s/%s", machine->sysfs, relative);
	exists = !access(path, F_OK);
	free(path);
	return exists;
}

double machine_number(const char *folder, const char *file)
{
	char line[64], *end;
	double number;

	if (vb_read_line(line, sizeof(line), "%s/%s", folder, file))
		return -1;
	number = strtod(line, &end);
	return end != line && number >= 0 && number <= INT_MAX ? number : -1;
}

bool machine_has(const struct machine *machine, enum device_kind kind)
{
	for (const struct device *device = machine->devices; device; device = device->next) {
		if (device->kind == kind)
			return true;
	}
	return false;
}

/* The log names the providers, and says why a device is left out. */
static bool list_devices(void *data)
{
	struct listing *listing = data;
	struct ibv_device **list;

	environment_set("VERBENA_LOG", "debug");
	calls_load(listing->libraries, LIBRARIES_CORE);
	list = CALL(ibv_get_device_list, NULL);
	if (!list)
		return calls_fail();
	for (listing->count = 0; *list && listing->count < MOST_LISTED; list++, listing->count++) {
		memcpy(listing->devices[listing->count].name, (*list)->name, IBV_SYSFS_NAME_MAX);
		listing->devices[listing->count].iwarp =
			(*list)->transport_type == IBV_TRANSPORT_IWARP;
	}
	return true;
}

static void classify(struct device *device)
{
	struct vb_soft_request request;
	char name[IBV_SYSFS_NAME_MAX];

	if (vb_soft_local_requested() && !strcmp(device->name, "soft0"))
		device->kind = DEVICE_LOCAL;
	for (unsigned int index = 0; vb_soft_network_request(index, &request); index++) {
		snprintf(name, sizeof(name), "soft%s%u", vb_soft_kind_name(request.roce),
			 request.number);
		if (!strcmp(name, device->name)) {
			device->kind = request.roce ? DEVICE_ROCE : DEVICE_IWARP;
			memcpy(device->requested, request.interface, sizeof(device->requested));
		}
	}
}

/* Gives NULL if it is known already, or not wanted. */
static struct device *add_device(struct machine *machine, const char *name)
{
	struct device **end = &machine->devices;

	if (machine->only && strcasecmp(name, machine->only))
		return NULL;
	for (; *end; end = &(*end)->next) {
		if (!strcmp((*end)->name, name))
			return NULL;
	}
	*end = tool_allocate(1, sizeof(**end));
	snprintf((*end)->name, sizeof((*end)->name), "%s", name);
	return *end;
}

static void add_listed(struct machine *machine)
{
	struct listing listing = { .libraries = machine->libraries };

	if (!trial_run(&machine->listing, list_devices, &listing, sizeof(listing)) &&
	    machine->listing.end == TRIAL_FAILED) {
		machine->refusal = machine->listing;
		environment_set("VERBENA_DEVICES", "none");
		machine->refused =
			trial_run(&machine->listing, list_devices, &listing, sizeof(listing));
	}
	for (unsigned int i = 0; i < listing.count; i++) {
		struct device *device = add_device(machine, listing.devices[i].name);

		if (device) {
			device->listed = true;
			device->iwarp = listing.devices[i].iwarp;
			classify(device);
		}
	}
}

void machine_survey(struct machine *machine)
{
	glob_t found;

	machine->sysfs = sysfs_root();
	machine->container = !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK) ||
			     getenv("container") || getenv("KUBERNETES_SERVICE_HOST");
	machine->asked = vb_word_of_variable("VERBENA_DEVICES").length;
	if (!machine->asked && !libraries_lack_soft0())
		environment_set("VERBENA_DEVICES", "local");
	add_listed(machine);

	machine_glob(machine, &found, "class/infiniband/*");
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_device(machine, basename(found.gl_pathv[i]));
	machine->kernel_count = found.gl_pathc ?: machine_has(machine, DEVICE_KERNEL);
	globfree(&found);
	for (struct device *device = machine->devices; device; device = device->next)
		ports_survey(machine, device);
}

void machine_free(struct machine *machine)
{
	for (struct device *device; (device = machine->devices); free(device))
		machine->devices = device->next;
	free(machine->libraries);
}
