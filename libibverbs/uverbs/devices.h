/* The kernel's devices, as the core sees them. */
#ifndef VB_LIBIBVERBS_UVERBS_DEVICES_H
#define VB_LIBIBVERBS_UVERBS_DEVICES_H

#include "libibverbs/uverbs/uverbs.h"

/* Where a device's node may be. udev's name by number serves where nodes have been renamed. */
struct vb_node_paths {
	char by_name[sizeof("/dev/infiniband/") + IBV_SYSFS_NAME_MAX], by_number[48];
};

/* context.c */
struct vb_node_paths vb_uverbs_node_paths(const char *name, dev_t node);

/* context.c: sets `driver`, `ops` and base.ops. */
void vb_uverbs_device_bind(struct vb_uverbs_device *device, const struct vb_driver *driver);

/* context.c: makes a context of another's command descriptor, which it owns if it succeeds. */
int vb_uverbs_import(int cmd_fd, struct vb_device **device, struct vb_context **context);

/* discover.c: finds the device that has this character device, and a provider. */
int vb_uverbs_find_device(const char *call, dev_t node, struct vb_uverbs_device **device);

/*
 * scan_netlink.c: has the kernel load the module behind a node such as "rdma_cm". Returns 0 or an
 * errno that it has not explained.
 */
int vb_netlink_load_client(const char *type);

#endif
