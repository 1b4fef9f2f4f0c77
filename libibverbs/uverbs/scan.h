/* What the kernel says about its devices at one moment, by RDMA netlink or by sysfs. */
#ifndef VB_LIBIBVERBS_UVERBS_SCAN_H
#define VB_LIBIBVERBS_UVERBS_SCAN_H

#include <errno.h>

#include "common/shortage.h"
#include "libibverbs/loader.h"
#include "libibverbs/uverbs/uverbs.h"

struct vb_sighting {
	char name[IBV_SYSFS_NAME_MAX];
	/* -1 from sysfs. */
	int index;
	__be64 guid;
	uint32_t node_type;
	/* Only for want of a driver_id, and "" if there is none. */
	char modalias[512];

	/* The rest is of its uverbs node. The name is "" if it has none. */
	char node_name[IBV_SYSFS_NAME_MAX];
	dev_t node;
	uint32_t abi_version;
	/* RDMA_DRIVER_UNKNOWN if the kernel does not tell. */
	enum rdma_driver_id driver_id;
	/* Of its sysfs folder. Without an index, it tells a device from its successor. */
	ino_t inode;
};

struct vb_scan {
	struct vb_sighting *devices;
	size_t count;
	/* Of the commands that all drivers share. */
	uint32_t uverbs_abi;
};

/* scan.c: whether the kernel's RDMA core is loaded. It never causes it to be. */
bool vb_kernel_has_rdma(void);
/* The same as 0 or ENOENT, or else the shortage that makes the above say yes in doubt. */
int vb_kernel_find_rdma(void);
/* False for those that `verbena run` shows for soft0. */
bool vb_kernel_has_folder(const char *path);

/* scan.c: the devices, in the kernel's order or else by name. The caller frees scan->devices. */
int vb_scan_kernel(const char *call, struct vb_scan *scan);

/* Each of these returns 0 or an errno that it has not explained. */
int vb_scan_add(struct vb_scan *scan, const struct vb_sighting *device);
int vb_netlink_scan(struct vb_scan *scan);
int vb_netlink_copies_on_fork(bool *copies);
int vb_sysfs_scan_devices(struct vb_scan *scan);
/* Finds the nodes that are still missing. */
int vb_sysfs_scan_nodes(struct vb_scan *scan);
int vb_sysfs_scan_modaliases(struct vb_scan *scan);

/* match.c: the driver that serves the device; or NULL, with a sentence in `reason`. */
const struct vb_driver *vb_match_driver(const struct vb_providers *providers,
					const struct vb_sighting *device, char *reason);
/* match.c: the same for hardware, by the kernel's module for it, or else by its modalias. */
const struct vb_driver *vb_match_module(const struct vb_providers *providers, const char *module,
					const char *modalias);

#endif
