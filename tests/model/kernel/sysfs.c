/* The sysfs tree through which a library finds the adapter. */
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "tests/model/kernel/kernel.h"

#define NODE "infiniband_verbs/uverbs0"

static char *root;

__attribute__((format(printf, 3, 4))) static void put(const char *folder, const char *name,
						      const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	FILE *file;

	snprintf(path, sizeof(path), "%s/class/%s/%s", root, folder, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, 0755) && errno != EEXIST)
			give_up(path);
		*slash = '/';
	}
	file = fopen(path, "we");
	if (!file)
		give_up(path);
	va_start(arguments, format);
	vfprintf(file, format, arguments);
	va_end(arguments);
	fputc('\n', file);
	fclose(file);
}

static int remove_entry(const char *path, const struct stat *status VB_UNUSED, int type VB_UNUSED,
			struct FTW *walk VB_UNUSED)
{
	return remove(path);
}

static void remove_tree(void)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static unsigned word(uint64_t value, int index)
{
	return (uint16_t)(value >> 16 * index);
}

static void put_gid(const char *adapter, unsigned index)
{
	struct gid gid = { 0 };
	bool present = port_gid(index, &gid);
	uint64_t high = be64toh(gid.value.global.subnet_prefix);
	uint64_t low = be64toh(gid.value.global.interface_id);
	char name[64];

	snprintf(name, sizeof(name), "ports/1/gids/%u", index);
	put(adapter, name, "%04x:%04x:%04x:%04x:%04x:%04x:%04x:%04x", word(high, 3), word(high, 2),
	    word(high, 1), word(high, 0), word(low, 3), word(low, 2), word(low, 1), word(low, 0));
	if (!present)
		return;
	snprintf(name, sizeof(name), "ports/1/gid_attrs/types/%u", index);
	put(adapter, name, gid.type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1");
	snprintf(name, sizeof(name), "ports/1/gid_attrs/ndevs/%u", index);
	if (port_is_ethernet())
		put(adapter, name, MODEL_INTERFACE);
}

const char *sysfs_create(void)
{
	uint64_t firmware = device_limits()->fw_ver;
	char adapter[64], guid[20];

	if (asprintf(&root, "%s/adapter-model-XXXXXX", getenv("TMPDIR") ?: "/tmp") < 0)
		give_up("asprintf");
	if (!mkdtemp(root) || chmod(root, 0755))
		give_up(root);
	atexit(remove_tree);
	snprintf(adapter, sizeof(adapter), "infiniband/%s", device->name);
	snprintf(guid, sizeof(guid), "%04x:%04x:%04x:%04x", word(MODEL_GUID, 3),
		 word(MODEL_GUID, 2), word(MODEL_GUID, 1), word(MODEL_GUID, 0));
	put("infiniband_verbs", "abi_version", "%d", IB_USER_VERBS_ABI_VERSION);
	put(NODE, "ibdev", "%s", device->name);
	put(NODE, "abi_version", "%u", device->abi_version);
	/* Those of /dev/null, which the shim shows in the node's place. */
	put(NODE, "dev", "1:3");
	put(NODE, "device/modalias", "%s", device->modalias);
	put(adapter, "device/modalias", "%s", device->modalias);
	/* A modalias is "pci:v0000VVVVd0000DDDD...". UCX reads these, once in the wrong place. */
	for (int i = 0; i < 2; i++) {
		put(i ? adapter : ".", i ? "device/vendor" : "vendor", "0x%.4s",
		    device->modalias + 9);
		put(i ? adapter : ".", i ? "device/device" : "device", "0x%.4s",
		    device->modalias + 18);
	}
	put(adapter, "node_type", "%d: CA", IBV_NODE_CA);
	put(adapter, "node_guid", "%s", guid);
	put(adapter, "sys_image_guid", "%s", guid);
	put(adapter, "fw_ver", "%u.%u.%u", word(firmware, 2), word(firmware, 1), word(firmware, 0));
	for (unsigned i = 0; i < port_table_size(); i++)
		put_gid(adapter, i);
	put(adapter, "ports/1/pkeys/0", "0xffff");
	return root;
}
