/* Which provider serves a kernel device. */
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "common/system_package.h"
#include "libibverbs/sentence.h"
#include "libibverbs/uverbs/scan.h"

struct clues {
	const struct vb_sighting *device;
	const char *module, *modalias;
};

typedef bool matcher(const struct vb_driver *driver, const struct clues *clues);

static bool by_id(const struct vb_driver *driver, const struct clues *clues)
{
	return driver->id == clues->device->driver_id;
}

static bool by_modalias(const struct vb_driver *driver, const struct clues *clues)
{
	for (const char *const *pattern = driver->modaliases; pattern && *pattern; pattern++) {
		if (*clues->modalias && !fnmatch(*pattern, clues->modalias, 0))
			return true;
	}
	return false;
}

static bool by_name(const struct vb_driver *driver, const struct clues *clues)
{
	return !strncmp(clues->device->name, driver->name, strlen(driver->name));
}

/* As in hfi1, ib_qib and mlx5_ib. */
static bool by_module(const struct vb_driver *driver, const struct clues *clues)
{
	char words[80], word[80];

	snprintf(words, sizeof(words), "_%s_", clues->module);
	snprintf(word, sizeof(word), "_%s_", driver->name);
	return strstr(words, word);
}

static const struct vb_driver *find(const struct vb_providers *providers, matcher *matches,
				    const struct clues *clues)
{
	for (size_t i = 0; i < providers->count; i++) {
		const struct vb_driver *driver = providers->loaded[i]->drivers;

		for (; driver && driver->name; driver++) {
			if (matches(driver, clues))
				return driver;
		}
	}
	return NULL;
}

static void explain_no_driver(const struct vb_providers *providers, const struct clues *clues,
			      char *reason)
{
	const struct vb_sighting *device = clues->device;
	char known[VB_SENTENCE_MAX] = "";

	for (size_t i = 0; i < providers->count; i++) {
		const struct vb_driver *driver = providers->loaded[i]->drivers;

		for (; driver && driver->name; driver++)
			vb_sentence_list(known, ", ", driver->name);
	}
	if (device->driver_id != RDMA_DRIVER_UNKNOWN)
		vb_sentence_format(reason, "driver id %u", device->driver_id);
	else if (*clues->modalias)
		vb_sentence_format(reason, "%.80s", clues->modalias);
	else
		vb_sentence_format(reason, "driver unknown");
	vb_sentence_format(reason, "%s (%s) has no provider; there are providers for: %s",
			   device->name, reason, *known ? known : "no driver");
	if (*providers->trouble)
		vb_sentence_list(reason, "; ", providers->trouble);
	else if (vb_system_package_is_installed())
		vb_sentence_list(reason, "; ", "verbena-system hides rdma-core's");
}

const struct vb_driver *vb_match_driver(const struct vb_providers *providers,
					const struct vb_sighting *device, char *reason)
{
	struct clues clues = { .device = device, .modalias = device->modalias };
	const struct vb_driver *driver;

	/* An id is final: anyone can name a device, and two drivers can serve one PCI function. */
	if (device->driver_id != RDMA_DRIVER_UNKNOWN)
		driver = find(providers, by_id, &clues);
	else
		driver = find(providers, by_modalias, &clues) ?: find(providers, by_name, &clues);
	if (!driver) {
		explain_no_driver(providers, &clues, reason);
		return NULL;
	}
	/* The version comes with the node. */
	if (*device->node_name &&
	    (device->abi_version < driver->least_abi || device->abi_version > driver->most_abi)) {
		vb_sentence_format(reason,
				   "%s has driver ABI %u; the provider for %s takes %u to %u",
				   device->name, device->abi_version, driver->name,
				   driver->least_abi, driver->most_abi);
		return NULL;
	}
	return driver;
}

const struct vb_driver *vb_match_module(const struct vb_providers *providers, const char *module,
					const char *modalias)
{
	struct clues clues = { .module = module, .modalias = modalias };

	return find(providers, module ? by_module : by_modalias, &clues);
}
