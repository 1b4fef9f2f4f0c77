/* The providers' own tables decide what is driven, and the kernel's what is an adapter. */
#include "utils/verbena/adapters/adapters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/line_file.h"
#include "libibverbs/uverbs/survey.h"
#include "utils/tool/memory.h"
#include "utils/tool/tool.h"
#include "utils/verbena/adapters/modules.h"
#include "utils/verbena/calls.h"
#include "utils/verbena/libraries.h"
#include "utils/verbena/sysfs.h"

struct search {
	/* First, so that it is what the caller frees. */
	struct adapters found;
	const char *libraries;
	bool overflowed;
	/* The real path in sysfs of each one's hardware, or NULL. */
	char *places[ADAPTERS_MOST];
};

static void read_driver(char *driver, size_t size, const char *folder)
{
	char *link = tool_format("%s/driver", folder), *target = realpath(link, NULL);

	snprintf(driver, size, "%s", target ? basename(target) : "none");
	free(target);
	free(link);
}

/* Takes `place`. */
static void add(struct search *search, const struct adapter *adapter, char *place)
{
	if (search->found.count == ADAPTERS_MOST) {
		search->overflowed = true;
		free(place);
		return;
	}
	search->places[search->found.count] = place;
	search->found.each[search->found.count++] = *adapter;
}

static void add_device(void *data, const char *device, const char *driver, const char *reason)
{
	struct search *search = data;
	char *folder = tool_format("%s/class/infiniband/%s/device", sysfs_root(), device);
	struct adapter adapter = { .driven = driver };

	snprintf(adapter.name, sizeof(adapter.name), "%s", device);
	snprintf(adapter.detail, sizeof(adapter.detail), "%s", driver ?: reason);
	read_driver(adapter.driver, sizeof(adapter.driver), folder);
	add(search, &adapter, realpath(folder, NULL));
	free(folder);
}

static bool is_known(const struct search *search, const char *place)
{
	for (unsigned int i = 0; i < search->found.count; i++) {
		if (search->places[i] && !strcmp(search->places[i], place))
			return true;
	}
	return false;
}

/* An auxiliary device is a part of its parent. Gives NULL if it has gone, or is counted already. */
static char *new_place(const struct search *search, const char *folder, const char *modalias)
{
	char *place = realpath(folder, NULL);

	if (place && !is_known(search, place) && strstr(modalias, "auxiliary:") == modalias)
		*strrchr(place, '/') = '\0';
	if (place && !is_known(search, place))
		return place;
	free(place);
	return NULL;
}

static bool add_if_dormant(struct search *search, const struct module_alias *aliases,
			   const char *folder)
{
	struct adapter adapter = { .dormant = true };
	const char *module, *driver;
	char modalias[512], *place;

	if (vb_read_line(modalias, sizeof(modalias), "%s/modalias", folder))
		return true;
	read_driver(adapter.driver, sizeof(adapter.driver), folder);
	module = modules_find(aliases, modalias, adapter.driver);
	/* What VFIO holds belongs to a guest or to a driver in user space. */
	if ((!module && !adapters_class_is_fabric(sysfs_number(folder, "class"))) ||
	    strstr(adapter.driver, "vfio"))
		return true;
	if (CALL(vb_uverbs_foresee, module, modalias, &driver))
		return calls_fail();
	place = new_place(search, folder, modalias);
	if (!place)
		return true;

	adapter.driven = driver;
	snprintf(adapter.name, sizeof(adapter.name), "%s", basename(place));
	if (module)
		snprintf(adapter.driver, sizeof(adapter.driver), "%s", module);
	if (driver)
		snprintf(adapter.detail, sizeof(adapter.detail), "%s", driver);
	else
		snprintf(adapter.detail, sizeof(adapter.detail), "%.300s has no provider",
			 module ?: modalias);
	add(search, &adapter, place);
	return true;
}

static bool add_dormant(struct search *search)
{
	struct module_alias *aliases = modules_read();
	bool sound = true;
	glob_t found;

	/* They come in this order, so a module is preferred to a guess from a PCI class. */
	sysfs_glob(&found, "bus/{auxiliary,pci,platform}/devices/*");
	for (size_t i = 0; sound && i < found.gl_pathc; i++)
		sound = add_if_dormant(search, aliases, found.gl_pathv[i]);
	globfree(&found);
	modules_free(aliases);
	return sound;
}

static bool look(void *data)
{
	struct search *search = data;
	bool sound;

	if (!sysfs_exists("class"))
		return trial_fail("sysfs is not mounted on %s", sysfs_root());
	calls_load(search->libraries, LIBRARIES_CORE);
	sound = CALL(vb_uverbs_survey, add_device, search) ? calls_fail() : add_dormant(search);
	for (unsigned int i = 0; i < search->found.count; i++)
		free(search->places[i]);
	return search->overflowed ? trial_fail("there are more than %d", ADAPTERS_MOST) : sound;
}

struct adapters *adapters_find(const char *libraries, struct trial *trial)
{
	struct search *search = tool_allocate(1, sizeof(*search));

	search->libraries = libraries;
	if (trial_run(trial, look, search, sizeof(*search)))
		return &search->found;
	free(search);
	return NULL;
}
