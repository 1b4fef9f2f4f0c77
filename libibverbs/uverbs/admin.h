/* What the boot helper and the tools ask of RDMA netlink. It is no part of the library. */
#ifndef VB_LIBIBVERBS_UVERBS_ADMIN_H
#define VB_LIBIBVERBS_UVERBS_ADMIN_H

#include <stdint.h>

struct vb_admin_device {
	uint32_t index;
	/* In host order. A virtual function may have none yet, and then it is 0. */
	uint64_t guid;
	/* The first port's, in the kernel's words: ib, roce, iw, opa or usnic. Empty if unknown. */
	char protocol[16];
};

/* Both return 0 or an errno: ENODEV for no such device, EEXIST for a name that is taken. */
int vb_admin_find(const char *name, struct vb_admin_device *device);
int vb_admin_rename(const struct vb_admin_device *device, const char *name);

#endif
