/* The kernel's devices as sysfs shows them. An entry that cannot be read is passed over. */
#include <dirent.h>
#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/line_file.h"
#include "libibverbs/undeclared.h"
#include "libibverbs/uverbs/scan.h"

#define DEVICES "infiniband"
#define NODES "infiniband_verbs"

static int make_path(char *path, const char *class, const char *entry)
{
	int length = snprintf(path, PATH_MAX, "%s/class/%s/%s", ibv_get_sysfs_path(), class, entry);

	return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

static int read_line(const char *class, const char *entry, const char *file, char *line,
		     size_t size)
{
	return vb_read_line(line, size, "%s/class/%s/%s/%s", ibv_get_sysfs_path(), class, entry,
			    file);
}

/* Reads `count` numbers that colons divide; what follows the last does not matter. */
static int read_numbers(const char *class, const char *entry, const char *file, int base,
			uint32_t *numbers, int count)
{
	char line[64], *next = line, *end;
	int error = read_line(class, entry, file, line, sizeof(line));

	for (int i = 0; !error && i < count; i++, next = end + 1) {
		unsigned long long number = strtoull(next, &end, base);

		if (end == next || number > UINT32_MAX || (*end != ':' && (*end || i < count - 1)))
			return EINVAL;
		numbers[i] = number;
	}
	return error;
}

/* `verbena run` lists it among the kernel's, one of which may have the same name. */
static bool is_soft0(const char *class, const char *entry)
{
	char path[PATH_MAX];

	return !strcmp(entry, "soft0") && !make_path(path, class, entry) &&
	       !vb_kernel_has_folder(path);
}

static int for_each_entry(const char *class, int (*visit)(struct vb_scan *, const char *),
			  struct vb_scan *scan)
{
	char path[PATH_MAX];
	struct dirent *entry;
	int error = 0;
	DIR *folder;

	if (make_path(path, class, ""))
		return 0;
	folder = opendir(path);
	if (!folder)
		return vb_is_shortage(errno) ? errno : 0;
	while (!vb_is_shortage(error)) {
		errno = 0;
		entry = readdir(folder);
		if (!entry) {
			error = errno;
			break;
		}
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
		    strlen(entry->d_name) >= IBV_SYSFS_NAME_MAX || is_soft0(class, entry->d_name))
			continue;
		error = visit(scan, entry->d_name);
		errno = error;
		if (error)
			vb_log(VB_LOG_INFO, "cannot read %s in sysfs: %m", entry->d_name);
	}
	closedir(folder);
	return vb_is_shortage(error) ? error : 0;
}

/* A device works without a known type or GUID. */
static int visit_device(struct vb_scan *scan, const char *name)
{
	struct vb_sighting device = { .index = -1 };
	uint32_t parts[4] = { 0 };
	uint64_t guid = 0;
	int error = read_numbers(DEVICES, name, "node_type", 10, &device.node_type, 1);

	if (!vb_is_shortage(error))
		error = read_numbers(DEVICES, name, "node_guid", 16, parts, 4);
	if (vb_is_shortage(error))
		return error;
	for (size_t i = 0; !error && i < VB_ARRAY_SIZE(parts); i++)
		guid = guid << 16 | (uint16_t)parts[i];
	device.guid = htobe64(guid);
	snprintf(device.name, sizeof(device.name), "%s", name);
	return vb_scan_add(scan, &device);
}

static int read_node(struct vb_sighting *device, const char *name)
{
	uint32_t numbers[2] = { 0 };
	char path[PATH_MAX];
	struct stat status;
	int error = read_numbers(NODES, name, "dev", 10, numbers, 2);

	error = error ?: read_numbers(NODES, name, "abi_version", 10, &device->abi_version, 1);
	error = error ?: make_path(path, NODES, name);
	if (error)
		return error;
	if (stat(path, &status))
		return errno;
	device->inode = status.st_ino;
	device->node = makedev(numbers[0], numbers[1]);
	snprintf(device->node_name, sizeof(device->node_name), "%s", name);
	return 0;
}

static int visit_node(struct vb_scan *scan, const char *name)
{
	char owner[IBV_SYSFS_NAME_MAX];
	int error;

	if (!strcmp(name, "abi_version"))
		return read_numbers(NODES, ".", name, 10, &scan->uverbs_abi, 1);
	error = read_line(NODES, name, "ibdev", owner, sizeof(owner));
	for (size_t i = 0; !error && i < scan->count; i++) {
		if (!*scan->devices[i].node_name && !strcmp(scan->devices[i].name, owner))
			return read_node(&scan->devices[i], name);
	}
	return error;
}

int vb_sysfs_scan_devices(struct vb_scan *scan)
{
	return for_each_entry(DEVICES, visit_device, scan);
}

int vb_sysfs_scan_nodes(struct vb_scan *scan)
{
	return for_each_entry(NODES, visit_node, scan);
}

int vb_sysfs_scan_modaliases(struct vb_scan *scan)
{
	for (size_t i = 0; i < scan->count; i++) {
		struct vb_sighting *device = &scan->devices[i];
		int error = device->driver_id != RDMA_DRIVER_UNKNOWN
				    ? 0
				    : read_line(DEVICES, device->name, "device/modalias",
						device->modalias, sizeof(device->modalias));

		if (vb_is_shortage(error))
			return error;
		if (error)
			*device->modalias = '\0';
	}
	return 0;
}
