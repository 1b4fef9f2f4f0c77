#include "boot/name.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "boot/device.h"
#include "boot/pci.h"
#include "boot/rdma_core.h"
#include "boot/say.h"
#include "utils/tool/tool.h"

/* The caller frees it. NULL: keep the name. */
static char *find_place(const struct boot_config *config, const char *name, uint64_t guid)
{
	char *place = NULL;

	for (int i = 0; !place && i < config->scheme_count; i++) {
		if (config->schemes[i] == BOOT_BY_KERNEL)
			break;
		if (config->schemes[i] == BOOT_BY_ONBOARD)
			place = boot_onboard_place(name);
		else if (config->schemes[i] != BOOT_BY_GUID)
			place = boot_pci_place(name, config->schemes[i] == BOOT_BY_SLOT);
		else if (guid)
			place = tool_format("x%016" PRIx64, guid);
	}
	return place;
}

static bool rename_device(const struct vb_admin_device *device, const char *name,
			  const char *wanted)
{
	int error = vb_admin_rename(device, wanted);

	if (error == EEXIST)
		return boot_complain("%s keeps its name: another device is called %s", name,
				     wanted);
	if (error)
		return boot_complain("%s keeps its name: cannot rename it to %s: %s", name, wanted,
				     strerror(error));
	return boot_say("%s is now %s", name, wanted);
}

bool boot_name(const struct boot_config *config, const char *name, bool dry_run)
{
	struct vb_admin_device device;
	char *place, *wanted;
	bool good;

	if (!boot_device_find(name, &device))
		return false;
	if (boot_rdma_core_names(config->names_chosen))
		return boot_say("%s is left to rdma-core; to name it here, set 'names' and mask %s",
				name, BOOT_THEIR_NAMING);
	if (config->schemes[0] == BOOT_BY_KERNEL)
		return boot_say("%s keeps its name: 'names' is kernel", name);
	place = find_place(config, name, device.guid);
	if (!place)
		return boot_say("%s keeps its name: no scheme in 'names' applies to it", name);
	wanted = tool_format("%s%s", *device.protocol ? device.protocol : "rdma", place);
	if (!strcmp(wanted, name))
		good = boot_say("%s has its name already", name);
	else if (dry_run)
		good = boot_say("%s would become %s", name, wanted);
	else
		good = rename_device(&device, name, wanted);
	free(wanted);
	free(place);
	return good;
}
