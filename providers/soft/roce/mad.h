/*
 * What a RoCE device offers its connection manager: a place among the processes that share the
 * interface's UDP port, and QP 1. Everything here needs the engine's lock, and every callback runs
 * under it, in whichever thread serves the sockets.
 */
#ifndef VB_SOFT_ROCE_MAD_H
#define VB_SOFT_ROCE_MAD_H

#include <infiniband/verbs.h>

#include "providers/soft/roce/core/packet.h"

struct net_device;
struct soft_device;
struct vb_cm_event;

#define ROCE_MAD_BYTES 256U

/* A process has a slot from 1 up. A later process may get the slot of one that has ended. */
#define ROCE_SLOT_BITS 8
#define ROCE_SLOTS (1U << ROCE_SLOT_BITS)

/* One end's view of a path, whichever way the packet goes. IPv4 addresses are mapped. */
struct roce_path {
	union ibv_gid local;
	union ibv_gid remote;
	uint32_t flow_label;
	uint8_t traffic_class;
	/* 0 leaves it to the kernel. */
	uint8_t hop_limit;
};

static inline struct roce_packet roce_mad_packet(const void *mad, uint32_t psn)
{
	return (struct roce_packet){ .opcode = ROCE_UD | ROCE_SEND_ONLY,
				     .qp_num = ROCE_GSI_QP,
				     .psn = psn,
				     .qkey = ROCE_GSI_QKEY,
				     .source_qp = ROCE_GSI_QP,
				     .payload = mad,
				     .length = ROCE_MAD_BYTES };
}

/*
 * Joins the fabric and the port unless this process has already. It stays until the device's last
 * context closes, and needs an open one. A failure is explained in the name of `call`.
 */
int roce_port_join(struct soft_device *device, const char *call);

/* The rest are for after joining. */
uint32_t roce_port_slot(const struct soft_device *device);
/* The id, for local mail, of the living process that has `slot`, this one included; or 0. */
uint64_t roce_port_node(const struct soft_device *device, uint32_t slot);
/* The same for all who share this port, and for no other interface or network namespace. */
uint64_t roce_port_identity(const struct soft_device *device);

/*
 * Sends a MAD from QP 1 to QP 1, at once and with no callback. Returns 0 or an errno, unexplained:
 * EPERM if this host's firewall dropped it, ENETUNREACH, EAGAIN and so on. One for an address of
 * this host goes through the kernel's loopback, so use local mail where remote equals local.
 */
int roce_mad_send(struct soft_device *device, const struct roce_path *path, const void *mad);

/* The connection manager's side. */

/* The last step of joining, so that the process answers for its slot. */
void roce_cm_joined(struct soft_device *device);
/* An RC QP has used up retry_cnt. */
void roce_cm_qp_failed(struct soft_device *device, uint32_t qp_num);
/* Any one of the port's processes gets a MAD: it came to one of its GIDs, with a good ICRC. */
void roce_cm_receive(struct soft_device *device, const struct roce_path *path, const void *mad);
/*
 * ICMP has answered a packet that this process sent to `remote`, from any QP. ECONNREFUSED says
 * that nothing there has the port; EHOSTUNREACH and the like prove nothing.
 */
void roce_cm_unreachable(struct soft_device *device, const union ibv_gid *remote, int error);
/* See struct net_kind. */
void roce_cm_removed(struct net_device *device, const struct vb_cm_event *event);
/* This process leaves the port, or is a forked child: drop what is the device's, send nothing. */
void roce_cm_forget(struct soft_device *device);

extern const struct vb_cm_ops roce_cm_ops;

#endif
