/* XRC domains. The same domain has the same id in every process of the device. */
#ifndef VB_SOFT_XRCD_H
#define VB_SOFT_XRCD_H

#include "providers/soft/context.h"

struct soft_xrcd {
	struct ibv_xrcd ibv;
	/* Never 0. */
	uint64_t id;
	/* Keeps the file's inode number from passing to another file; or -1. */
	int pin;
	/* False in a forked child, until it uses the domain. */
	bool joined;
	struct soft_object object;
};

static inline struct soft_xrcd *soft_xrcd_of(struct ibv_xrcd *xrcd)
{
	return vb_container_of(xrcd, struct soft_xrcd, ibv);
}

int soft_xrcd_open(struct ibv_context *ibv, int fd, int oflags, struct ibv_xrcd **opened);
int soft_xrcd_close(struct ibv_xrcd *ibv);

/* Before an object is made in the domain. Needs the lock. */
int soft_xrcd_prepare(struct soft_xrcd *xrcd, const char *call);

/* In a forked child: the context's domains, XRC SRQs and XRC_RECV QPs are the parent's. */
void soft_xrcds_forked(struct soft_context *context);

#endif
