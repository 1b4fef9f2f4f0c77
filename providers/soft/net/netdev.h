/*
 * A software device on a network interface. Its port follows the interface: state, MTU and
 * addresses. On RoCE the addresses are the GID table, where each keeps its index for as long as it
 * lasts; 0 is link-local, and 1 is the first IPv4 address.
 */
#ifndef VB_SOFT_NET_NETDEV_H
#define VB_SOFT_NET_NETDEV_H

#include "common/interface.h"
#include "libibverbs/provider_cm.h"
#include "providers/soft/net/pump.h"

struct net_device;

struct net_kind {
	/* As in VERBENA_DEVICES. Its devices are softNAME0 and so on. */
	const char *name;
	enum soft_protocol protocol;
	/* The size of the link's device, which starts with struct net_device and is zeroed. */
	size_t size;
	const struct soft_link_ops *link;
	const struct vb_cm_ops *cm;
	/* See struct soft_device. */
	uint32_t opcodes;
	/*
	 * The interface has been deleted, and no socket can move to another: every rdma_cm id that
	 * has an address gets `event`. Under the lock, perhaps inside a call, so it frees nothing.
	 */
	void (*removed)(struct net_device *device, const struct vb_cm_event *event);
};

/* All under the lock. soft.port has the interface's name, index and state. */
struct net_device {
	struct soft_device soft;
	const struct net_kind *kind;
	/* The addresses that can be sent from, with gaps of zeros. IPv4 is mapped. */
	union ibv_gid addresses[SOFT_MAX_GIDS];

	/* The rest is netdev.c's. */
	struct vb_interface interface;
	/* The name by which it was first asked for. */
	char *asked;
	/* The interface has been deleted; it could not be read when it last changed. */
	bool gone, stale;
	struct soft_timer retry;
	struct net_source changes;
	struct net_device *next;
};

static inline struct net_device *net_device_of(struct soft_device *device)
{
	return vb_container_of(device, struct net_device, soft);
}

/* The whole of a vb_device_kind's request. */
int net_device_request(const struct net_kind *kind, const char *interface,
		       struct vb_device **device);

/*
 * The link's ops of these names call them: open and forked first, and close last, once its sources
 * are removed.
 */
int net_device_open(struct soft_device *device);
void net_device_close(struct soft_device *device);
void net_device_forked(struct soft_device *device);

/* The rest need the lock. They return 0, or an errno with the reason in `why`. */

/* ENETDOWN, or ENODEV if the interface has gone. */
int net_device_check_up(const struct net_device *device, struct vb_cm_text *why);

/* EADDRNOTAVAIL unless it is an IP wildcard, or one of the interface's addresses. */
int net_device_check_source(struct net_device *device, const union vb_cm_address *address,
			    struct vb_cm_text *why);

/* The same for an id's own port; but ENODEV for a wildcard while the interface is deleted. */
int net_device_check_bind(struct net_device *device, const union vb_cm_address *address,
			  struct vb_cm_text *why);

/*
 * Is `destination` reached through this interface, or one of its own addresses? If so, and `source`
 * is a wildcard or AF_UNSPEC, it gets the address to send from, and keeps its port. Otherwise
 * EHOSTUNREACH or EADDRNOTAVAIL. A wildcard destination becomes an address of this host.
 */
int net_device_route(struct net_device *device, union vb_cm_address *destination,
		     union vb_cm_address *source, struct vb_cm_text *why);

#endif
