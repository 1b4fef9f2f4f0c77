/* The calls that a shell makes. */
#include "providers/soft/roce/core/core.h"

/* How long an ACK waits for a reply to leave with. */
#define ACK_HOLD (20 * VB_MICROSECOND)
/* After it has waited in vain, so many prompt replies earn another wait. */
#define PROMPT_REPLIES 16

void roce_port_init(struct roce_port *port, const struct roce_port_ops *ops, uint32_t window)
{
	*port = (struct roce_port){ .ops = ops, .window = vb_max(window, 2 * ROCE_MAX_PAYLOAD) };
	vb_list_init(&port->ready);
	vb_list_init(&port->owing);
	for (size_t i = 0; i < VB_ARRAY_SIZE(port->peers); i++)
		vb_list_init(&port->peers[i]);
}

void roce_port_leave(struct roce_port *port)
{
	port->ops->flush(port);
	if (!vb_list_empty(&port->ready))
		port->ops->wake(port);
}

static void send_requests(struct roce_transport *transport)
{
	if (transport->service == ROCE_RC)
		roce_requester_send(transport);
	else
		roce_unreliable_send(transport);
}

static bool keeps_holding(struct roce_responder *responder, uint64_t now)
{
	if (responder->urgent || responder->promptness <= 0)
		return false;
	if (now - responder->asked_at < ACK_HOLD)
		return true;
	responder->promptness = -PROMPT_REPLIES;
	return false;
}

void roce_port_work(struct roce_port *port, bool hold)
{
	struct vb_list turn = VB_LIST_INIT(turn);
	struct roce_transport *transport;

	if (!roce_port_busy(port))
		return;
	port->now = port->ops->now(port);
	vb_list_splice(&turn, &port->ready);
	while (!vb_list_empty(&turn)) {
		transport = vb_list_first(&turn, struct roce_transport, ready);
		vb_list_remove(&transport->ready);
		send_requests(transport);
		roce_reply(transport);
	}

	vb_list_splice(&turn, &port->owing);
	while (!vb_list_empty(&turn)) {
		transport = vb_list_first(&turn, struct roce_transport, responder.owing);
		vb_list_remove(&transport->responder.owing);
		vb_list_append(&port->owing, &transport->responder.owing);
		if (!transport->responder.pending &&
		    !(hold && keeps_holding(&transport->responder, port->now)))
			roce_reply(transport);
	}
	port->ops->flush(port);
}

void roce_transport_init(struct roce_transport *transport, struct roce_port *port,
			 struct soft_qp *qp)
{
	transport->qp = qp;
	transport->port = port;
	transport->service = qp->type == IBV_QPT_UD   ? ROCE_UD
			     : qp->type == IBV_QPT_UC ? ROCE_UC
						      : ROCE_RC;
	/* UD has no path MTU, and the engine limits its messages to one packet. */
	transport->mtu_shift = (uint8_t)__builtin_ctz(ROCE_MAX_PAYLOAD);
	vb_list_init(&transport->ready);
	vb_list_init(&transport->responder.owing);
	roce_requester_init(transport);
}

int roce_transport_connect(struct roce_transport *transport, const struct ibv_ah_attr *address)
{
	struct roce_peer *peer = NULL;

	if (transport->service == ROCE_RC) {
		peer = roce_peer_get(transport->port, &address->grh.dgid);
		if (!peer)
			return ENOMEM;
	}
	transport->source = *roce_source_of(transport, address);
	if (transport->peer) {
		roce_requester_stop(transport);
		roce_peer_put(transport->peer);
	}
	transport->peer = peer;
	return 0;
}

static void stop(struct roce_transport *transport)
{
	struct roce_responder *responder = &transport->responder;

	/* What the program may have seen arrive must not look lost to its sender. */
	if (responder->pending)
		roce_drop_responses(responder);
	else
		roce_reply(transport);
	vb_list_remove(&responder->owing);
	vb_list_remove(&transport->ready);
	if (transport->peer)
		roce_requester_stop(transport);
	roce_port_leave(transport->port);
}

static void reset(struct roce_transport *transport)
{
	struct roce_port *port = transport->port;
	struct soft_qp *qp = transport->qp;

	if (transport->peer) {
		roce_requester_stop(transport);
		roce_peer_put(transport->peer);
	}
	vb_list_remove(&transport->responder.owing);
	vb_list_remove(&transport->ready);
	memset(transport, 0, sizeof(*transport));
	roce_transport_init(transport, port, qp);
}

void roce_transport_changed(struct roce_transport *transport, int mask)
{
	struct roce_requester *requester = &transport->requester;
	const struct soft_qp *qp = transport->qp;

	if (qp->state == IBV_QPS_RESET)
		return reset(transport);
	if (qp->state == IBV_QPS_ERR)
		return stop(transport);

	if (mask & IBV_QP_PATH_MTU)
		transport->mtu_shift = (uint8_t)__builtin_ctz(soft_mtu_bytes(qp->attr.path_mtu));
	if (mask & IBV_QP_RQ_PSN)
		transport->responder.ack_psn = qp->attr.rq_psn - 1;
	if (mask & IBV_QP_SQ_PSN) {
		requester->next = (struct roce_position){ qp->sq.sent, 0, qp->attr.sq_psn };
		requester->oldest = requester->next;
		requester->recovery_psn = qp->attr.sq_psn;
	}
}

void roce_transmit(struct roce_transport *transport)
{
	struct roce_responder *responder = &transport->responder;
	struct roce_port *port = transport->port;

	port->now = port->ops->now(port);
	send_requests(transport);
	if (port->now - responder->asked_at < ACK_HOLD) {
		responder->promptness += responder->promptness <= 0;
		responder->asked_at = 0;
	}
	/* As the last and shortest packet, the ACK can join the requests' train. */
	if (!vb_list_empty(&responder->owing) && !responder->pending)
		roce_reply(transport);
	roce_port_leave(port);
}

/* An unsolicited ACK with credits, as in IBA 9.7.7.2. It spares our requester the RNR delay. */
void roce_resume(struct roce_transport *transport)
{
	const struct roce_responder *responder = &transport->responder;

	if ((responder->refusal & ROCE_SYNDROME_KIND) != ROCE_RNR_NAK || responder->pending ||
	    transport->qp->state == IBV_QPS_ERR)
		return;
	/* After enough reads, the latest send's PSN would pass for one that is to come. */
	if (transport->qp->attr.rq_psn - responder->ack_psn > ROCE_24_BITS / 2)
		return;
	roce_send_ack(transport, ROCE_ACK_MOST_CREDITS, responder->ack_psn);
	roce_port_leave(transport->port);
}

static VB_COLD void take_foreign(struct roce_transport *transport, const struct roce_packet *packet)
{
	struct soft_qp *qp = transport->qp;

	if (packet->opcode == ROCE_CNP) {
		if (transport->peer)
			roce_window_notify(transport);
		return;
	}
	soft_because(qp->engine, "its opcode 0x%02x is not one that a %s QP takes", packet->opcode,
		     vb_qp_type_name(qp->type));
	roce_discard(transport);
}

VB_INLINE uint32_t take(struct roce_transport *transport, const struct soft_route *route,
			const struct roce_packet *packets, uint32_t count)
{
	if (vb_unlikely((packets->opcode & ROCE_SERVICE_MASK) != transport->service))
		take_foreign(transport, packets);
	else if (packets->traits & ROCE_IS_RESPONSE)
		roce_take_response(transport, packets);
	else if (transport->service == ROCE_RC)
		return roce_take_reliable(transport, packets, count);
	else if (transport->qp->state == IBV_QPS_ERR)
		return count;
	else if (vb_unlikely(!packets->traits))
		take_foreign(transport, packets);
	else if (transport->service == ROCE_UC)
		return roce_take_unreliable(transport, packets, count);
	else
		roce_take_datagram(transport, route, packets);
	return 1;
}

/* A request to another of our addresses would be carried out, and its sender refuse the answer. */
VB_INLINE bool takes_route(const struct roce_transport *transport, const struct soft_route *route)
{
	const union ibv_gid *peer = &transport->qp->attr.ah_attr.grh.dgid;

	return !memcmp(&route->source, peer, sizeof(*peer)) &&
	       !memcmp(&route->destination, &transport->source, sizeof(transport->source));
}

void roce_receive(struct roce_transport *transport, const struct soft_route *route,
		  const struct roce_packet *packets, uint32_t count)
{
	struct roce_port *port = transport->port;
	const struct soft_qp *qp = transport->qp;

	if (vb_unlikely(qp->hearing < IBV_QPS_RTR))
		return;
	if (transport->service != ROCE_UD && vb_unlikely(!takes_route(transport, route))) {
		roce_because_stranger(transport, route);
		return roce_discard(transport);
	}
	if (transport->service == ROCE_RC) {
		if (vb_unlikely(!transport->peer))
			return;
		port->now = port->ops->now(port);
		transport->peer->heard_at = port->now;
	}
	for (uint32_t done = 0; done < count;)
		done += take(transport, route, packets + done, count - done);
	port->ops->flush(port);
}
