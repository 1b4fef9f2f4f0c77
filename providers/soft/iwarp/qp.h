/*
 * An iWARP QP. It has no address of its own: the connection manager gives it a socket, and only
 * that takes it to RTS. All under the engine's lock.
 */
#ifndef VB_SOFT_IWARP_QP_H
#define VB_SOFT_IWARP_QP_H

#include "providers/soft/iwarp/stream.h"

/* 69 s in all. */
#define IWARP_DEFAULT_TIMEOUT 21
#define IWARP_DEFAULT_RETRIES 7
#define IWARP_ALL_RIGHTS                                                                           \
	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

struct iwarp_qp {
	struct soft_qp soft;
	/* The endpoint's, while the QP is in RTS. */
	struct iwarp_stream *stream;
	/* From rdma_connect() or rdma_accept() until either lets go. */
	struct iwarp_endpoint *endpoint;
	/* In the table of numbers. */
	struct iwarp_qp *next;
};

/* NULL unless this process has made such a QP on the device. */
struct iwarp_qp *iwarp_qp_find(const struct soft_device *device, uint32_t number);

/* Link ops. */
int iwarp_qp_create(struct soft_qp *soft);
void iwarp_qp_destroy(struct soft_qp *soft);
int iwarp_qp_modify(struct soft_qp *soft, const struct ibv_qp_attr *attr, int mask);
void iwarp_qp_changed(struct soft_qp *soft, int mask);
void iwarp_qp_transmit(struct soft_qp *soft);
void iwarp_qp_resume(struct soft_qp *soft);

#endif
