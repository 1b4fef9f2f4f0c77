/* A trial's work: two RC QPs of one port send, write and read, and every byte is compared. */
#ifndef VB_UTILS_VERBENA_DOCTOR_LOOPBACK_H
#define VB_UTILS_VERBENA_DOCTOR_LOOPBACK_H

#include "utils/verbena/doctor/machine.h"

/* More than the largest MTU, and all four buffers fit in the least usual memlock limit. */
#define LOOPBACK_BYTES 6000

struct loopback {
	const char *libraries;
	const struct device *device;
	const struct port *port;
	/* For iWARP, which connects only through rdma_cm. */
	struct in6_addr address;
	/* Set, and nothing is tried, if rdma_cm gives that address to another device. */
	char rival[IBV_SYSFS_NAME_MAX];
};

bool loopback_run(void *data);

/* What the transfer shares with the two ways to connect. Exiting frees it. */
struct loopback_pair {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qps[2];
};

bool loopback_connect_by_hand(const struct loopback *loopback, struct loopback_pair *pair);
bool loopback_connect_by_cm(struct loopback *loopback, struct loopback_pair *pair);

#endif
