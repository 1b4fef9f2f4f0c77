/*
 * The congestion window of a host. It counts requests and the read responses that they ask for, so
 * that neither end's socket buffer overflows however many QPs there are.
 */
#include <stdlib.h>

#include "providers/soft/roce/core/core.h"

#define FIRST_WINDOW (128U * 1024)
/* Below this, system calls cost more than the packets that a loss sends again. */
#define LEAST_WINDOW (48U * 1024)
/* What a round trip without loss adds, once there has been one. */
#define WINDOW_STEP (8U * 1024)

static struct vb_list *bucket_of(struct roce_port *port, const union ibv_gid *gid)
{
	return &port->peers[(gid->raw[15] + 31U * gid->raw[14]) % ROCE_PEER_BUCKETS];
}

static struct roce_peer *find(struct roce_port *port, const union ibv_gid *gid)
{
	struct vb_list *bucket = bucket_of(port, gid);
	struct roce_peer *peer;

	vb_list_for_each(peer, bucket, node)
		if (!memcmp(&peer->gid, gid, sizeof(*gid)))
			return peer;
	return NULL;
}

struct roce_peer *roce_peer_get(struct roce_port *port, const union ibv_gid *gid)
{
	struct roce_peer *peer = find(port, gid);

	if (!peer) {
		peer = calloc(1, sizeof(*peer));
		if (!peer)
			return NULL;
		peer->gid = *gid;
		peer->window = vb_min(port->window, FIRST_WINDOW);
		vb_list_init(&peer->waiting);
		vb_list_append(bucket_of(port, gid), &peer->node);
	}
	peer->users++;
	return peer;
}

void roce_peer_put(struct roce_peer *peer)
{
	if (--peer->users)
		return;
	vb_list_remove(&peer->node);
	free(peer);
}

void roce_port_note(struct roce_port *port, const union ibv_gid *host, int error)
{
	struct roce_peer *peer = find(port, host);

	if (!peer)
		return;
	peer->error = error;
	peer->error_at = port->ops->now(port);
}

uint32_t roce_window_room(struct roce_transport *transport)
{
	struct vb_list *place = &transport->requester.waiting;
	struct roce_peer *peer = transport->peer;

	if (vb_likely(peer->in_flight < peer->window) &&
	    (vb_list_empty(&peer->waiting) || peer->waiting.next == place))
		return ((peer->window - peer->in_flight - 1) >> roce_window_shift(transport)) + 1;
	if (vb_list_empty(place))
		vb_list_append(&peer->waiting, place);
	return 0;
}

void roce_window_charge(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;
	/* Probes are free, or QPs whose peers have gone would fill the window. */
	uint32_t packets = requester->probing ? 0 : requester->next.psn - requester->oldest.psn;
	uint32_t charge = packets << roce_window_shift(transport);

	transport->peer->in_flight += charge - requester->charged;
	requester->charged = charge;
}

void roce_window_share(struct roce_peer *peer)
{
	if (!vb_list_empty(&peer->waiting) && peer->in_flight < peer->window)
		roce_make_ready(
			vb_list_first(&peer->waiting, struct roce_transport, requester.waiting));
}

void roce_window_grow(struct roce_transport *transport, uint32_t packets)
{
	struct roce_peer *peer = transport->peer;
	uint64_t gain = (uint64_t)packets << roce_window_shift(transport);

	if (peer->window == transport->port->window)
		return;
	if (peer->congested)
		gain = gain * WINDOW_STEP / peer->window + 1;
	peer->window = (uint32_t)vb_min(peer->window + gain, (uint64_t)transport->port->window);
}

void roce_window_shrink(struct roce_transport *transport)
{
	struct roce_peer *peer = transport->peer;

	/* The window had no part in this loss. */
	if (peer->in_flight < vb_min(peer->window / 2, FIRST_WINDOW))
		return;
	/* It grows while messages are too short to fill it, so most of it may be untried. */
	peer->window = (uint32_t)vb_min((uint64_t)peer->window, (uint64_t)2 * peer->in_flight + 1);
	peer->congested = true;
	peer->window = vb_max(peer->window - peer->window / 3,
			      vb_min(transport->port->window, LEAST_WINDOW));
}

void roce_window_notify(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;
	uint32_t sq_psn = transport->qp->attr.sq_psn;

	/* Once a round trip. */
	if (requester->recovery_psn - requester->oldest.psn - 1 < sq_psn - requester->oldest.psn)
		return;
	requester->recovery_psn = sq_psn;
	roce_window_shrink(transport);
}
