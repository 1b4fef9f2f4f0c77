/* The wire carries only a code, so a cause lists what the code can mean for the request. */
#include <inttypes.h>

#include "common/ip_address.h"
#include "providers/soft/roce/core/core.h"

#define DROPS_LOGGED 8

/* Puts the peer before the engine's cause. */
static void blame_peer(struct soft_qp *qp)
{
	struct vb_ip_name host = vb_ip_name(&qp->attr.ah_attr.grh.dgid);

	soft_because(qp->engine, "QP 0x%x at %s %s", qp->attr.dest_qp_num, host.text,
		     qp->engine->cause);
}

const char *roce_obstacle(int error)
{
	switch (error) {
	case ECONNREFUSED:
		return "no process there has UDP port 4791, or a firewall rejects it (ICMP port "
		       "unreachable)";
	case EPERM:
		return "this host's firewall drops what goes to UDP port 4791 (not permitted)";
	case EACCES:
		return "a firewall or a route prohibits UDP port 4791";
	case EMSGSIZE:
		return "the packet is too large for the route; lower path_mtu";
	case ROCE_OUT_OF_HOPS:
		return "grh.hop_limit is too low for the routers on the way, or they form a loop";
	case EADDRNOTAVAIL:
		return "the address at grh.sgid_index has gone";
	default:
		return strerror(error);
	}
}

/* False unless a change to this host's interface explains the silence. */
static bool because_of_interface(const struct roce_transport *transport)
{
	const struct soft_qp *qp = transport->qp;
	const struct soft_port *port = &qp->device->port;
	struct vb_ip_name source = vb_ip_name(&transport->source);

	if (!port->active)
		soft_because(qp->engine, "cannot be reached: %s is down, or has gone",
			     port->interface);
	else if (soft_port_find_gid(port, &transport->source) < 0)
		soft_because(qp->engine, "cannot be reached: %s no longer has the QP's address, %s",
			     port->interface, source.text);
	else if (qp->attr.path_mtu > port->mtu)
		soft_because(
			qp->engine,
			"cannot be reached: path_mtu is %u bytes, but the MTU of %s now leaves "
			"room for only %u",
			roce_mtu(transport), port->interface, soft_mtu_bytes(port->mtu));
	else
		return false;
	return true;
}

/* A switch drops what is too large without a word; but then no such packet has ever passed. */
static bool needs_jumbo_frames(const struct roce_transport *transport)
{
	const struct roce_requester *requester = &transport->requester;
	const struct soft_send *send = soft_send_at(&transport->qp->sq, requester->oldest.request);

	return !transport->peer->carries_jumbo_frames && roce_is_jumbo(transport, send);
}

void roce_because_silent(struct roce_transport *transport)
{
	const struct roce_requester *requester = &transport->requester;
	const struct roce_peer *peer = transport->peer;
	struct soft_qp *qp = transport->qp;
	struct soft_engine *engine = qp->engine;
	uint64_t since = requester->stalled_at;
	uint64_t waited = (transport->port->now - since) / VB_MILLISECOND;
	bool puzzled = requester->puzzled_at > since ||
		       (requester->puzzled_at == since && requester->puzzling_syndrome);

	if (because_of_interface(transport))
		return blame_peer(qp);
	if (puzzled && requester->puzzling_syndrome != ROCE_NAK_SEQUENCE)
		soft_because(engine, "refused a later request and failed, and its response to this "
				     "one was lost");
	else if (peer->error && peer->error_at >= since)
		soft_because(engine, "cannot be reached: %s", roce_obstacle(peer->error));
	else if (puzzled)
		soft_because(engine,
			     "expects PSN 0x%x, not 0x%x: rq_psn must equal the sender's sq_psn",
			     requester->puzzling_psn & ROCE_24_BITS,
			     requester->oldest.psn & ROCE_24_BITS);
	else if (requester->heard_at > since + (transport->port->now - since) / 2)
		soft_because(engine,
			     "answers, but for %" PRIu64 " ms one packet has never got through: "
			     "path_mtu may be too large for the network",
			     waited);
	else if (needs_jumbo_frames(transport))
		soft_because(engine,
			     "did not answer in %" PRIu64 " ms: it has gone or is not connected to "
			     "this QP, a firewall drops UDP port %u, or a link on the way lacks "
			     "the jumbo frames that a path_mtu of %u needs",
			     waited, ROCE_UDP_PORT, roce_mtu(transport));
	else if (requester->heard_at || qp->contacted)
		soft_because(engine,
			     "answered before, but not for %" PRIu64 " ms: it has failed or gone, "
			     "its process has ended or stopped, or the network is down",
			     waited);
	else if (peer->heard_at)
		soft_because(engine,
			     "never answered in %" PRIu64 " ms, though its host has: it does not "
			     "exist, is not in RTR, or has another dest_qp_num, dgid or rq_psn",
			     waited);
	else
		soft_because(
			engine,
			"never answered in %" PRIu64 " ms: a firewall drops UDP port %u, or "
			"the QP does not exist, is not in RTR, or has another dest_qp_num, dgid "
			"or rq_psn",
			waited, ROCE_UDP_PORT);
	blame_peer(qp);
}

static const char *right_needed(uint16_t actions)
{
	return (actions & SOFT_READS)	  ? "IBV_ACCESS_REMOTE_READ"
	       : (actions & SOFT_ATOMIC)  ? "IBV_ACCESS_REMOTE_ATOMIC"
	       : (actions & SOFT_FLUSHES) ? "the right to flush"
					  : "IBV_ACCESS_REMOTE_WRITE";
}

static void because_invalid(struct soft_engine *engine, const struct soft_send *send)
{
	if (send->actions & SOFT_SENDS)
		soft_because(engine,
			     "refused a message of %u bytes: its receive is shorter, or its "
			     "path_mtu differs",
			     send->length);
	else if ((send->actions & (SOFT_ATOMIC | SOFT_STORES)) &&
		 send->remote.address % sizeof(uint64_t))
		soft_because(engine,
			     "refused it: the atomic's target 0x%" PRIx64
			     " is not aligned to 8 bytes",
			     send->remote.address);
	else
		soft_because(engine, "refused it: its qp_access_flags lacks %s, or %s",
			     right_needed(send->actions),
			     (send->actions & ROCE_ANSWERED) ? "its max_dest_rd_atomic is too low"
							     : "its path_mtu differs");
}

static void because_forbidden(struct soft_engine *engine, const struct soft_send *send)
{
	if (send->actions & SOFT_INVALIDATES)
		soft_because(engine, "could not invalidate rkey 0x%x", send->invalidate_key);
	else if (send->actions & SOFT_SENDS)
		soft_because(engine, "refused the message with an access error");
	else
		soft_because(engine,
			     "refused rkey 0x%x for %" PRIu64 " bytes at 0x%" PRIx64
			     ": the key is wrong or stale, the range is outside its region or not "
			     "mapped, or it lacks %s",
			     send->remote.key,
			     (send->actions & SOFT_FLUSHES) ? send->remote.compare_add
							    : send->length,
			     send->remote.address, right_needed(send->actions));
}

void roce_because_refused(struct roce_transport *transport, uint8_t syndrome)
{
	struct soft_qp *qp = transport->qp;
	struct soft_engine *engine = qp->engine;
	const struct soft_send *send = soft_send_at(&qp->sq, qp->sq.completed);

	if ((syndrome & ROCE_SYNDROME_KIND) == ROCE_RNR_NAK)
		soft_because(engine, "had no receive posted, and rnr_retry is %u",
			     qp->attr.rnr_retry);
	else if (syndrome == ROCE_NAK_INVALID_REQUEST)
		because_invalid(engine, send);
	else if (syndrome == ROCE_NAK_ACCESS)
		because_forbidden(engine, send);
	else if (syndrome == ROCE_NAK_OPERATION)
		soft_because(engine, "failed through a fault of its own, such as a receive with a "
				     "bad lkey or a full CQ");
	else
		soft_because(engine, "answered with the unknown NAK 0x%02x", syndrome);
	blame_peer(qp);
}

void roce_because_stranger(struct roce_transport *transport, const struct soft_route *route)
{
	struct soft_qp *qp = transport->qp;
	const union ibv_gid *peer = &qp->attr.ah_attr.grh.dgid;
	bool from_peer = !memcmp(&route->source, peer, sizeof(*peer));
	struct vb_ip_name found = vb_ip_name(from_peer ? &route->destination : &route->source);
	struct vb_ip_name wanted = vb_ip_name(from_peer ? &transport->source : peer);

	soft_because(qp->engine,
		     from_peer ? "it was sent to %s, but the QP's grh.sgid_index chose %s"
			       : "it came from %s, but the QP's grh.dgid is %s",
		     found.text, wanted.text);
}

void roce_log_drop(struct roce_transport *transport, uint64_t *count)
{
	const struct soft_qp *qp = transport->qp;

	++*count;
	if (*count <= DROPS_LOGGED || !(*count & (*count - 1)))
		vb_log(VB_LOG_WARN, "dropped a message to QP 0x%x (%" PRIu64 " so far): %s",
		       qp->ibv.qp_num, *count, qp->engine->cause);
}

void roce_discard(struct roce_transport *transport)
{
	transport->qp->traffic->packets.discarded++;
	roce_log_drop(transport, &transport->port->counts.strangers);
}
