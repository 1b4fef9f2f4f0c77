#include "providers/soft/roce/port.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/ip_address.h"
#include "providers/soft/local/node.h"
#include "providers/soft/net/guard.h"
#include "providers/soft/roce/inbox.h"
#include "providers/soft/roce/qp.h"
#include "providers/soft/roce/sockets.h"

#define COMPLAINTS_LOGGED 8

static struct roce_device *device_of(struct roce_port *port)
{
	return vb_container_of(port, struct roce_device, core);
}

static uint8_t *room(struct roce_port *port, const union ibv_gid *source,
		     const struct ibv_ah_attr *address, uint32_t qp_num, uint32_t size,
		     uint32_t *count)
{
	const struct roce_path path = {
		.local = *source,
		.remote = address->grh.dgid,
		.flow_label = address->grh.flow_label,
		.traffic_class = address->grh.traffic_class,
		.hop_limit = address->grh.hop_limit,
	};

	return roce_outbox_room(device_of(port), &path, qp_num, size, count);
}

static void commit(struct roce_port *port, uint32_t count)
{
	roce_outbox_commit(device_of(port)->outbox, count);
}

static void flush(struct roce_port *port)
{
	roce_outbox_flush(device_of(port));
}

static uint64_t now(struct roce_port *port VB_UNUSED)
{
	return vb_now();
}

static void start_timer(struct roce_port *port VB_UNUSED, struct soft_timer *timer,
			uint64_t deadline)
{
	net_timer_start(timer, deadline);
}

/* A full socket calls roce_port_serve() when it has room. */
static void wake(struct roce_port *port)
{
	struct roce_device *device = device_of(port);

	if (device->outbox && !device->outbox->blocked)
		net_defer(&device->work);
}

static const struct roce_port_ops port_ops = {
	.room = room,
	.commit = commit,
	.flush = flush,
	.store = net_guard_store,
	.load = net_guard_load,
	.now = now,
	.start_timer = start_timer,
	.wake = wake,
	.divert = roce_qp_divert,
};

void roce_port_serve(struct roce_device *device)
{
	roce_port_work(&device->core, device->polled && !net_pump_in_helper());
	if (roce_port_busy(&device->core))
		wake(&device->core);
}

static void run_deferred(struct net_deferred *work)
{
	roce_port_serve(vb_container_of(work, struct roce_device, work));
}

static bool own_ready(struct net_source *source, uint32_t events VB_UNUSED)
{
	return roce_inbox_read(vb_container_of(source, struct roce_device, own), source->fd);
}

static bool common_ready(struct net_source *source, uint32_t events VB_UNUSED)
{
	return roce_inbox_read(vb_container_of(source, struct roce_device, common), source->fd);
}

static bool door_ready(struct net_source *source, uint32_t events VB_UNUSED)
{
	roce_share_admit(&vb_container_of(source, struct roce_device, door)->share);
	return true;
}

static void dismantle(struct roce_device *device)
{
	net_deferred_cancel(&device->work);
	net_source_remove(&device->own);
	net_source_remove(&device->common);
	net_source_remove(&device->door);
	if (device->outbox)
		roce_outbox_destroy(device->outbox);
	roce_share_leave(&device->share);
	free(device->inbox);
	device->outbox = NULL;
	device->inbox = NULL;
}

static int equip(struct roce_device *device)
{
	const struct roce_share *share = &device->share;
	int error;

	roce_port_init(&device->core, &port_ops, roce_socket_capacity(share->own));
	net_deferred_init(&device->work, run_deferred);
	device->own = (struct net_source){ .fd = share->own, .ready = own_ready, .direct = true };
	device->common = (struct net_source){ .fd = share->common, .ready = common_ready };
	device->door = (struct net_source){ .fd = share->door, .ready = door_ready };
	device->numbers = (struct local_series){ .stride = ROCE_SLOTS, .residue = share->slot };
	device->near_qps = 0;

	device->inbox = roce_inbox_create();
	device->outbox = roce_outbox_create();
	if (!device->inbox || !device->outbox)
		return ENOMEM;
	/* Every member wakes for these two: one that was chosen might be stopped before it acts. */
	error = net_source_watch(&device->common, EPOLLIN);
	/* By edge, or a process with no descriptor to spare would spin. Newcomers knock again. */
	if (!error)
		error = net_source_watch(&device->door, EPOLLIN | EPOLLET);
	return error ?: net_source_watch(&device->own, EPOLLIN);
}

int roce_port_join(struct soft_device *soft, const char *call)
{
	struct roce_device *device = roce_device_of(soft);
	int error;

	/* The sockets cannot be bound again, and another slot would void every QP's number. */
	if (device->outbox && device->share.ifindex != soft->port.ifindex)
		return vb_fail(ENODEV,
			       "%s: %s was deleted and made again while %s was in use; close every "
			       "context of the device first",
			       call, soft->port.interface, soft_device_name(soft));
	if (device->outbox)
		return 0;
	error = local_node_join(call);
	if (error)
		return error;
	device->share = (struct roce_share){ .interface = soft->port.interface,
					     .ifindex = soft->port.ifindex,
					     .fabric = local_node.fabric.identity,
					     .node = local_node.id };
	error = roce_share_join(&device->share, call);
	if (error)
		return error;
	error = equip(device);
	if (error) {
		dismantle(device);
		return vb_fail(error, "%s: cannot serve the sockets of %s: %s", call,
			       soft_device_name(soft), strerror(error));
	}
	vb_log(VB_LOG_INFO, "%s: has slot %u of UDP port %u on %s, with a window of %u KiB",
	       soft_device_name(soft), device->share.slot, ROCE_UDP_PORT, soft->port.interface,
	       roce_socket_capacity(device->share.own) / 1024);
	roce_cm_joined(soft);
	return 0;
}

void roce_port_quit(struct roce_device *device, bool forked)
{
	if (!device->outbox)
		return;
	if (!forked) {
		roce_outbox_drain(device);
		local_series_end(&device->numbers);
	}
	roce_cm_forget(&device->net.soft);
	dismantle(device);
}

uint32_t roce_port_slot(const struct soft_device *device)
{
	return roce_device_of(device)->share.slot;
}

uint64_t roce_port_node(const struct soft_device *device, uint32_t slot)
{
	return roce_share_node(&roce_device_of(device)->share, slot);
}

uint64_t roce_port_identity(const struct soft_device *device)
{
	return roce_device_of(device)->share.identity;
}

int roce_mad_send(struct soft_device *soft, const struct roce_path *path, const void *mad)
{
	static uint32_t psn;
	struct roce_device *device = roce_device_of(soft);
	const struct roce_packet packet = roce_mad_packet(mad, psn++);
	uint8_t bytes[ROCE_MAD_BYTES + ROCE_MAX_OVERHEAD];

	if (!device->outbox)
		return ENOTCONN;
	memcpy(roce_encode(bytes, &packet), mad, ROCE_MAD_BYTES);
	return roce_outbox_send_now(device, path, ROCE_GSI_QP, bytes,
				    roce_packet_size(packet.opcode, ROCE_MAD_BYTES));
}

void roce_port_receive_mad(struct roce_device *device, const struct soft_route *route,
			   const struct roce_packet *packet)
{
	const struct roce_path path = { .local = route->destination,
					.remote = route->source,
					.flow_label = route->flow_label,
					.traffic_class = route->traffic_class };

	if (packet->opcode != (ROCE_UD | ROCE_SEND_ONLY) || packet->qkey != ROCE_GSI_QKEY ||
	    packet->length != ROCE_MAD_BYTES)
		return roce_port_drop(device, &route->source, "it is for QP 1, but is not a MAD");
	roce_cm_receive(&device->net.soft, &path, packet->payload);
}

/* Anyone on the network can cause these, so a flood of them is logged ever more rarely. */
static void complain(struct roce_device *device, const char *what, const union ibv_gid *host,
		     const char *why)
{
	uint64_t at = vb_now();

	device->complaints = at - device->complained_at < VB_SECOND ? device->complaints + 1 : 1;
	device->complained_at = at;
	if (device->complaints > COMPLAINTS_LOGGED &&
	    (device->complaints & (device->complaints - 1)))
		return;
	vb_log(VB_LOG_WARN, "%s: %s %s: %s", soft_device_name(&device->net.soft), what,
	       vb_ip_name(host).text, why);
}

void roce_port_drop(struct roce_device *device, const union ibv_gid *host, const char *why)
{
	device->net.soft.traffic->packets.discarded++;
	complain(device, "dropped a packet from", host, why);
}

void roce_port_refused(struct roce_device *device, const union ibv_gid *host, int error)
{
	/* A full queue is congestion, which the transports deal with. */
	if (error == ENOBUFS)
		return;
	roce_port_note(&device->core, host, error);
	complain(device, "cannot send to", host, roce_obstacle(error));
}

void roce_port_unreachable(struct roce_device *device, const union ibv_gid *host, int error)
{
	roce_port_note(&device->core, host, error);
	complain(device, "ICMP refuses packets for", host, roce_obstacle(error));
	roce_cm_unreachable(&device->net.soft, host,
			    error == ROCE_OUT_OF_HOPS ? EHOSTUNREACH : error);
}
