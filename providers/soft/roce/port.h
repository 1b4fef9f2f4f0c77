/*
 * A RoCE device in this process: the shell of sockets around the transports in core/. It joins the
 * interface's port at its first QP or connection, so a program that only lists devices binds
 * nothing. Everything here needs the engine's lock.
 */
#ifndef VB_SOFT_ROCE_PORT_H
#define VB_SOFT_ROCE_PORT_H

#include "providers/soft/local/numbers.h"
#include "providers/soft/net/netdev.h"
#include "providers/soft/roce/core/transport.h"
#include "providers/soft/roce/outbox.h"
#include "providers/soft/roce/share.h"

struct roce_device {
	struct net_device net;
	/* Both are NULL until the process has joined. */
	struct roce_outbox *outbox;
	struct roce_inbox *inbox;
	/* Its QPs that may use the local link. */
	uint32_t near_qps;
	/* Polls in a row that the local link alone has satisfied. */
	uint32_t near_polls;
	/* The program is polling, so its reply may follow at once. */
	bool polled;
	struct net_deferred work;
	struct roce_port core;
	struct roce_share share;
	struct net_source own, common, door;
	struct local_series numbers;
	/* For the log: how many there have been without a pause, and when the latest was. */
	uint64_t complaints;
	uint64_t complained_at;
};

static inline struct roce_device *roce_device_of(const struct soft_device *device)
{
	return vb_container_of(device, struct roce_device, net.soft);
}

/* Does nothing unless it has joined. A forked child sends nothing. */
void roce_port_quit(struct roce_device *device, bool forked);

/* Sends what is due. */
void roce_port_serve(struct roce_device *device);

void roce_port_receive_mad(struct roce_device *device, const struct soft_route *route,
			   const struct roce_packet *packet);

/* A packet from `host` goes no further, for the reason `why`. */
void roce_port_drop(struct roce_device *device, const union ibv_gid *host, const char *why) VB_COLD;
/* This host would not send to `host`; or it did, and ICMP came back. */
void roce_port_refused(struct roce_device *device, const union ibv_gid *host, int error) VB_COLD;
void roce_port_unreachable(struct roce_device *device, const union ibv_gid *host,
			   int error) VB_COLD;

#endif
