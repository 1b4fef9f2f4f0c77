#include "boot/device.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "boot/say.h"
#include "common/line_file.h"

const char *const boot_protocol_names[BOOT_PROTOCOLS] = {
	[BOOT_INFINIBAND] = "infiniband", [BOOT_ROCE] = "roce",
	[BOOT_IWARP] = "iwarp",		  [BOOT_OPA] = "opa",
	[BOOT_OTHER] = "other",
};

bool boot_device_find(const char *name, struct vb_admin_device *device)
{
	int error = vb_admin_find(name, device);

	if (error == ENODEV)
		return boot_complain("%s: no such RDMA device", name);
	if (error == ELIBACC)
		return boot_complain("%s: cannot load libnl-route-3", name);
	return !error || boot_complain("%s: cannot ask the kernel: %s", name, strerror(error));
}

/* Netlink tells of the first port only, and a ConnectX-3 can have one port of each kind. */
static unsigned int port_protocols(const char *name)
{
	unsigned int protocols = 0;
	char layer[32];

	for (int port = 1;
	     !vb_read_line(layer, sizeof(layer), BOOT_CLASS "/%s/ports/%d/link_layer", name, port);
	     port++)
		protocols |= 1U << (strcmp(layer, "Ethernet") ? BOOT_INFINIBAND : BOOT_ROCE);
	return protocols;
}

unsigned int boot_device_protocols(const char *name)
{
	struct vb_admin_device device;

	if (!boot_device_find(name, &device))
		return 0;
	if (!strcmp(device.protocol, "ib"))
		return 1U << BOOT_INFINIBAND | port_protocols(name);
	if (!strcmp(device.protocol, "roce"))
		return 1U << BOOT_ROCE | port_protocols(name);
	if (!strcmp(device.protocol, "iw"))
		return 1U << BOOT_IWARP;
	return 1U << (strcmp(device.protocol, "opa") ? BOOT_OTHER : BOOT_OPA);
}

bool boot_device_each(bool (*visit)(const char *name, void *argument), void *argument)
{
	DIR *class = opendir(BOOT_CLASS);
	struct dirent *entry;
	bool good = true;

	if (!class)
		return errno == ENOENT || boot_complain("cannot read " BOOT_CLASS ": %m");
	while ((entry = readdir(class))) {
		if (entry->d_type != DT_DIR)
			good &= visit(entry->d_name, argument);
	}
	closedir(class);
	return good;
}
