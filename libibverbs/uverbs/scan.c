/* Chooses between netlink and sysfs. */
#include "libibverbs/uverbs/scan.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/descriptor.h"
#include "common/soft_files.h"
#include "libibverbs/undeclared.h"

static bool sysfs_is_chosen(void)
{
	return *(secure_getenv("SYSFS_PATH") ?: "");
}

/* Each of these gives 0, ENOENT, or the shortage that keeps it from knowing. */

static int find_outside_skeleton(const char *path)
{
	int fd = open(path, O_PATH | O_CLOEXEC);
	char link[32], target[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = fd < 0 ? -1 : readlink(link, target, sizeof(target));
	vb_fd_close(&fd);
	if (length < 0)
		return vb_is_shortage(errno) ? errno : 0;
	return memmem(target, length, VB_FILES_SKELETON "/", sizeof(VB_FILES_SKELETON)) ? ENOENT
											: 0;
}

/* Through the C library first, where a simulator's preload may stand in for the kernel. */
static int find_folder(const char *path)
{
	if (access(path, F_OK))
		return vb_is_shortage(errno) ? errno : ENOENT;
	return syscall(SYS_faccessat, AT_FDCWD, path, F_OK) ? find_outside_skeleton(path) : 0;
}

/* A netlink socket would make the kernel run modprobe. A container may hide either folder. */
int vb_kernel_find_rdma(void)
{
	char path[PATH_MAX];
	int error;

	snprintf(path, sizeof(path), "%s/class/infiniband", ibv_get_sysfs_path());
	error = find_folder(path);
	return error == ENOENT && !sysfs_is_chosen() ? find_folder("/dev/infiniband") : error;
}

bool vb_kernel_has_folder(const char *path)
{
	return find_folder(path) != ENOENT;
}

bool vb_kernel_has_rdma(void)
{
	return vb_kernel_find_rdma() != ENOENT;
}

int vb_scan_add(struct vb_scan *scan, const struct vb_sighting *device)
{
	struct vb_sighting *grown = reallocarray(scan->devices, scan->count + 1, sizeof(*grown));

	if (!grown)
		return ENOMEM;
	grown[scan->count++] = *device;
	scan->devices = grown;
	return 0;
}

static int scan_devices(struct vb_scan *scan)
{
	int error;

	if (sysfs_is_chosen())
		return vb_sysfs_scan_devices(scan);
	error = vb_netlink_scan(scan);
	if (!error || vb_is_shortage(error))
		return error;
	errno = error;
	vb_log(VB_LOG_DEBUG, "RDMA netlink: %m; reading sysfs instead");
	scan->count = 0;
	return vb_sysfs_scan_devices(scan);
}

static bool lacks_nodes(const struct vb_scan *scan)
{
	for (size_t i = 0; i < scan->count; i++) {
		if (!*scan->devices[i].node_name)
			return true;
	}
	return false;
}

/* Programs take the first device, so the order is rdma-core's. Sysfs tells no index. */
static int by_index_then_name(const void *a, const void *b)
{
	const struct vb_sighting *first = a, *second = b;

	if (first->index != second->index)
		return first->index < second->index ? -1 : 1;
	return strverscmp(first->name, second->name);
}

int vb_scan_kernel(const char *call, struct vb_scan *scan)
{
	int error;

	*scan = (struct vb_scan){ .uverbs_abi = IB_USER_VERBS_ABI_VERSION };
	error = scan_devices(scan);
	/* Before Linux 5.3, netlink knows the devices but not their nodes. */
	if (!error && lacks_nodes(scan))
		error = vb_sysfs_scan_nodes(scan);
	error = error ?: vb_sysfs_scan_modaliases(scan);
	if (error) {
		errno = error;
		return vb_fail(error, "%s: cannot list the kernel's devices: %m", call);
	}
	if (scan->count)
		qsort(scan->devices, scan->count, sizeof(*scan->devices), by_index_then_name);
	return 0;
}
