/* Devices come from the library's list, and from sysfs, which has those that it leaves out. */
#include "utils/verbena/doctor/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/soft_requests.h"
#include "common/words.h"
#include "utils/tool/memory.h"
#include "utils/verbena/calls.h"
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

	machine->container = !access("/.dockerenv", F_OK) || !access("/run/.containerenv", F_OK) ||
			     getenv("container") || getenv("KUBERNETES_SERVICE_HOST");
	machine->asked = vb_word_of_variable("VERBENA_DEVICES").length;
	if (!machine->asked && !libraries_lack_soft0())
		environment_set("VERBENA_DEVICES", "local");
	add_listed(machine);

	sysfs_glob(&found, "class/infiniband/*");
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
