#include "providers/soft/local/deliver.h"

#include <endian.h>

/* IBA 8.3. The length covers the transport headers, the padded payload and the ICRC. */
static void build_grh(struct ibv_grh *grh, const struct local_slot *slot,
		      const struct local_request *request, const union ibv_gid *destination)
{
	uint32_t overhead = (request->actions & SOFT_IMMEDIATE) ? 28 : 24;

	grh->version_tclass_flow =
		htobe32(6U << 28 | (uint32_t)slot->body.datagram.traffic_class << 20 |
			(slot->body.datagram.flow_label & 0xfffff));
	grh->paylen = htobe16(overhead + VB_ALIGN_UP(request->length, 4U));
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
		build_grh(&grh, slot, request, destination);
		part.grh = &grh;
	}
	return soft_responder_receive(qp, &part);
}

uint8_t local_deliver_datagram(struct local_peer *peer, const struct local_slot *slot,
			       struct local_call *call)
{
	return deliver(peer, slot, call, &local_node.device.port.gids[0]);
}

uint8_t local_deliver_copy(struct local_peer *peer, const struct local_slot *slot,
			   struct local_call *call, const union ibv_gid *group)
{
	enum ibv_qp_state state = call->qp->soft.state;

	if (state < IBV_QPS_RTR || state == IBV_QPS_ERR)
		return local_refuse(call, LOCAL_WRONG_STATE, state);
	return deliver(peer, slot, call, group);
}
