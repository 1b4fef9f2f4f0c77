/*
 * A software device: a port, what it can do, and the link behind it. A process's devices share one
 * engine. A context, and every object made in it, belongs to one device.
 */
#ifndef VB_SOFT_DEVICE_H
#define VB_SOFT_DEVICE_H

#include <net/if.h>

#include "common/ip_address.h"
#include "providers/soft/engine.h"
#include "providers/soft/ledger.h"

#define SOFT_OPCODE(name) (1U << IBV_WR_##name)
#define SOFT_UD_OPCODES (SOFT_OPCODE(SEND) | SOFT_OPCODE(SEND_WITH_IMM))
#define SOFT_UC_OPCODES                                                                            \
	(SOFT_UD_OPCODES | SOFT_OPCODE(RDMA_WRITE) | SOFT_OPCODE(RDMA_WRITE_WITH_IMM) |            \
	 SOFT_OPCODE(LOCAL_INV) | SOFT_OPCODE(BIND_MW) | SOFT_OPCODE(SEND_WITH_INV))
#define SOFT_ALL_OPCODES                                                                           \
	(SOFT_UC_OPCODES | SOFT_OPCODE(RDMA_READ) | SOFT_OPCODE(ATOMIC_CMP_AND_SWP) |              \
	 SOFT_OPCODE(ATOMIC_FETCH_AND_ADD) | SOFT_OPCODE(FLUSH) | SOFT_OPCODE(ATOMIC_WRITE))

enum soft_protocol {
	SOFT_INFINIBAND,
	SOFT_ROCE,
	SOFT_IWARP
};

/* Set by the link, under the lock. Only a network device's changes while a context is open. */
struct soft_port {
	uint16_t lid;
	bool active;
	enum ibv_mtu mtu;
	/* The network interface, or 0 and "". */
	uint32_t ifindex;
	char interface[IF_NAMESIZE];
	/* A gap is all zeros. Only RoCE has more than the first. */
	union ibv_gid gids[SOFT_MAX_GIDS];
};

struct soft_device {
	struct soft_engine *engine;
	const struct soft_link_ops *link;
	/* `own_traffic`, unless the counters are kept where others can see them. */
	struct soft_traffic *traffic;
	enum soft_protocol protocol;
	/* SOFT_OPCODE() bits. What is advertised and what may be posted both follow from them. */
	uint32_t opcodes;
	struct soft_port port;
	/* See soft_device_refresh(). NULL if the port never changes. */
	void (*refresh)(struct soft_device *device);
	/* How many are open. Changes under both the lifecycle mutex and the lock. */
	uint32_t contexts;
	/* On the engine's list, while any is. */
	struct vb_list node;
	struct soft_traffic own_traffic;
	/* A place for the counters has been sought. */
	bool accounted;
	struct soft_ledger ledger;
	struct vb_device core;
	/* NULL unless it has injected faults: see fault/fault.h. */
	struct fault_device *fault;
};

/* Once, on zeroed memory. The caller then sets the port, and core.guid and core.cm. */
void soft_device_init(struct soft_device *device, struct soft_engine *engine,
		      const struct soft_link_ops *link, enum soft_protocol protocol,
		      const char *name);

/* Needs the lock. Gives every context of the device an event of its port. */
void soft_device_raise(struct soft_device *device, enum ibv_event_type event);

static inline struct soft_device *soft_device_of(struct ibv_context *context)
{
	return vb_container_of(vb_device_of(context->device), struct soft_device, core);
}

static inline const char *soft_device_name(const struct soft_device *device)
{
	return device->core.ibv.name;
}

/* The reads and atomics that a QP may have outstanding, in either direction. */
static inline uint8_t soft_max_rd_atomic(const struct soft_device *device)
{
	return device->protocol == SOFT_ROCE ? SOFT_ROCE_RD_ATOMIC : SOFT_MAX_RD_ATOMIC;
}

/* After soft_enter(): the port takes in every change that its interface has had by now. */
static inline void soft_device_refresh(struct soft_device *device)
{
	if (device->refresh)
		device->refresh(device);
}

/* Needs the lock. See the link op. */
VB_INLINE void soft_catch_up(struct soft_device *device, bool wholly)
{
	device->link->catch_up(device, wholly);
}

/* NULL for a gap, or past the end. */
static inline const union ibv_gid *soft_port_gid(const struct soft_port *port, uint32_t index)
{
	const union ibv_gid *gid = &port->gids[index % SOFT_MAX_GIDS];

	if (index >= SOFT_MAX_GIDS || !(gid->global.subnet_prefix | gid->global.interface_id))
		return NULL;
	return gid;
}

/* The index of an address, or -1. */
int soft_port_find_gid(const struct soft_port *port, const union ibv_gid *gid);

/* ::ffff:a.b.c.d */
static inline bool soft_gid_is_ipv4(const union ibv_gid *gid)
{
	return vb_ip_is_ipv4(gid);
}

/* The network header that a RoCE datagram came with. */
struct soft_route {
	union ibv_gid source, destination;
	/* Of the UDP header and all that follows it. */
	uint16_t length;
	uint8_t traffic_class;
	uint8_t hop_limit;
	uint32_t flow_label;
};

/*
 * The 40 bytes that lead a RoCE UD receive: an IPv6 header, or 20 zeros and an IPv4 header.
 * Returns which, in the form that takes the service level's place in the completion.
 */
uint8_t soft_grh_of_route(struct ibv_grh *grh, const struct soft_route *route);

#endif
