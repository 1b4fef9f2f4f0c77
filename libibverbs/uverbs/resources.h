/* What `verbena status` asks of RDMA netlink. It is no part of the library. */
#ifndef VB_LIBIBVERBS_UVERBS_RESOURCES_H
#define VB_LIBIBVERBS_UVERBS_RESOURCES_H

#include <stdint.h>

struct vb_resource_qp {
	uint32_t number;
	/* 0 unless it is connected. */
	uint32_t peer;
	/* As in verbs, where the kernel's own SMI and GSI would be the types 0 and 1. */
	uint8_t type;
	uint8_t state;
	/* The thread that made it; 0 if that is the kernel's, or outside this PID namespace. */
	uint32_t thread;
	/* The kernel's module that made it, or "". */
	char module[56];
};

typedef void vb_resource_visitor(void *argument, const struct vb_resource_qp *qp);

/* Returns 0 or an errno: ENODEV for no such device. */
int vb_resources_each_qp(const char *device, vb_resource_visitor *visit, void *argument);

#endif
