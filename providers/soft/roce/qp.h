/*
 * A RoCE device's QP. One that is connected to its own address takes the local link, as soft0's do,
 * and a datagram does if it is addressed so. All else goes through the transports in core/.
 */
#ifndef VB_SOFT_ROCE_QP_H
#define VB_SOFT_ROCE_QP_H

#include "providers/soft/local/qp.h"
#include "providers/soft/roce/core/transport.h"

struct roce_device;

struct roce_qp {
	struct local_qp local;
	/* It is connected over the local link, and the transport is idle. */
	bool near;
	struct roce_transport transport;
};

/* Link ops. */
int roce_qp_create(struct soft_qp *soft);
void roce_qp_destroy(struct soft_qp *soft);
int roce_qp_connect(struct soft_qp *soft, const struct ibv_qp_attr *attr);
void roce_qp_changed(struct soft_qp *soft, int mask);
void roce_qp_transmit(struct soft_qp *soft);
void roce_qp_receives_posted(struct soft_qp *soft);
void roce_qp_resume(struct soft_qp *soft);

/* See struct roce_port_ops. */
bool roce_qp_divert(struct roce_transport *transport);

/* Packets that name one QP, which may not exist. */
void roce_qp_receive(struct roce_device *device, const struct soft_route *route,
		     const struct roce_packet *packets, uint32_t count);

#endif
