#include "providers/soft/local/deliver.h"

#include <endian.h>

#define UDP_HEADER_BYTES 8U

/* The transport headers, the padded payload and the ICRC. */
static uint16_t packet_length(const struct local_request *request)
{
	return ((request->actions & SOFT_IMMEDIATE) ? 28 : 24) + VB_ALIGN_UP(request->length, 4U);
}

/* The header that it would have had on the wire. */
static VB_NOINLINE uint8_t build_route(struct ibv_grh *grh, const struct local_slot *slot,
				       const struct local_request *request)
{
	const struct soft_route route = {
		.source = slot->body.datagram.group.gid,
		.destination = slot->body.datagram.group.gid,
		.length = UDP_HEADER_BYTES + packet_length(request),
		.traffic_class = slot->body.datagram.traffic_class,
		.hop_limit = slot->body.datagram.hop_limit,
		.flow_label = slot->body.datagram.flow_label,
	};

	return soft_grh_of_route(grh, &route);
}

/* IBA 8.3. */
static void build_grh(struct ibv_grh *grh, const struct local_slot *slot,
		      const struct local_request *request, const union ibv_gid *destination)
{
	grh->version_tclass_flow =
		htobe32(6U << 28 | (uint32_t)slot->body.datagram.traffic_class << 20 |
			(slot->body.datagram.flow_label & 0xfffff));
	grh->paylen = htobe16(packet_length(request));
	grh->next_hdr = 0x1b;
	grh->hop_limit = slot->body.datagram.hop_limit;
	grh->sgid = local_node.device.port.gids[0];
	grh->dgid = *destination;
}

VB_INLINE uint8_t deliver(struct local_peer *peer, const struct local_slot *slot,
			  struct local_call *call, const union ibv_gid *destination)
{
	const struct local_request *request = &call->request;
	struct soft_qp *qp = &call->qp->soft;
	struct soft_part part = local_describe(request);
	bool in_slot = request->flags & LOCAL_INLINE;
	struct ibv_grh grh;

	if (vb_unlikely(!part.last ||
			part.length > (in_slot ? LOCAL_INLINE_DATAGRAM : qp->max_message)))
		return local_damaged(peer);
	if (vb_unlikely(request->qkey != qp->attr.qkey))
		return local_refuse(call, LOCAL_WRONG_QKEY, qp->attr.qkey);
	part.data = in_slot ? slot->body.datagram.bytes : &peer->in.ring->arena[request->data_at];
	if (request->flags & LOCAL_GLOBAL) {
		if (request->flags & LOCAL_ROUTED)
			part.service_level = build_route(&grh, slot, request);
		else
			build_grh(&grh, slot, request, destination);
		part.grh = &grh;
	}
	return soft_responder_receive(qp, &part);
}

uint8_t local_deliver_datagram(struct local_peer *peer, const struct local_slot *slot,
			       struct local_call *call)
{
	const struct soft_qp *qp = &call->qp->soft;
	bool routed = call->request.flags & LOCAL_ROUTED;

	/* A number is the fabric's, but a QP is reached only through its own device. */
	if (vb_unlikely(routed == (qp->device == &local_node.device)))
		return LOCAL_NO_QP;
	/* Another interface's MTU may be larger. */
	if (vb_unlikely(routed && call->request.length > qp->max_message))
		return LOCAL_NO_QP;
	return deliver(peer, slot, call, &local_node.device.port.gids[0]);
}

uint8_t local_deliver_copy(struct local_peer *peer, const struct local_slot *slot,
			   struct local_call *call, const union ibv_gid *group)
{
	enum ibv_qp_state state = call->qp->soft.state;

	if (call->qp->soft.hearing < IBV_QPS_RTR || state == IBV_QPS_ERR)
		return local_refuse(call, LOCAL_WRONG_STATE, state);
	return deliver(peer, slot, call, group);
}
