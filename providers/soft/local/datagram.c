#include "providers/soft/local/datagram.h"

#include <errno.h>

#include "providers/soft/groups.h"
#include "providers/soft/local/roster.h"
#include "providers/soft/requester.h"

static void finish(struct soft_qp *soft)
{
	soft_send_at(&soft->sq, soft->sq.sent++)->done = true;
	soft_requester_retire(soft);
}

static VB_COLD void drop(struct soft_qp *soft)
{
	local_log_loss(soft, soft->ibv.qp_num,
		       soft_send_at(&soft->sq, soft->sq.sent)->datagram.qp_num);
	finish(soft);
}

/* NULL, with the engine's cause set, if the datagram can go nowhere. */
VB_INLINE struct local_peer *find_peer(struct soft_qp *soft, const struct soft_send *send)
{
	struct local_peer *peer = local_peer_of_qp(send->datagram.qp_num);

	if (vb_likely(peer && !peer->doom))
		return peer;
	if (peer || errno == ESRCH)
		soft_because(soft->engine, "no process in this fabric has that QP");
	else
		soft_because(soft->engine, "cannot connect to its process: %m");
	return NULL;
}

static struct local_peer *route(struct soft_qp *soft, const struct soft_send *send)
{
	if (vb_likely(local_address_reaches(&send->datagram.address)))
		return find_peer(soft, send);
	local_because_unreachable(&send->datagram.address);
	return NULL;
}

/* `group` is NULL for a datagram to one QP, unless that is `routed`. False if the ring is full. */
VB_INLINE bool put(struct local_peer *peer, const struct soft_qp *soft,
		   const struct soft_send *send, const struct soft_buffers *buffers,
		   const struct soft_group_name *group, bool routed)
{
	const struct ibv_ah_attr *address = &send->datagram.address;
	bool in_slot = !group && send->length <= LOCAL_INLINE_DATAGRAM;
	uint32_t bytes = in_slot ? 0 : send->length;
	uint32_t data_at;
	struct local_slot *slot = local_outbox_claim(&peer->out, bytes, &data_at);

	if (vb_unlikely(!slot)) {
		local_peer_reclaim(peer);
		slot = local_outbox_claim(&peer->out, bytes, &data_at);
		if (!slot)
			return false;
	}
	soft_buffers_gather(buffers,
			    in_slot ? slot->body.datagram.bytes : &peer->out.ring->arena[data_at]);
	if (group)
		slot->body.datagram.group = *group;
	slot->request.kind = group && !routed ? LOCAL_MULTICAST : LOCAL_UD;
	slot->request.actions = send->actions;
	slot->request.target = send->datagram.qp_num;
	slot->request.source = soft->ibv.qp_num | (uint32_t)address->sl << 24;
	/* IBA 10.2.5: the high bit asks for the QP's own Q_Key. */
	slot->request.qkey = send->datagram.qkey >> 31 ? soft->attr.qkey : send->datagram.qkey;
	slot->request.immediate = send->immediate;
	slot->request.length = send->length;
	slot->request.data_at = data_at;
	slot->body.datagram.flow_label = address->grh.flow_label;
	slot->body.datagram.traffic_class = address->grh.traffic_class;
	slot->body.datagram.hop_limit = address->grh.hop_limit;
	local_outbox_commit(&peer->out, slot,
			    LOCAL_FIRST | LOCAL_LAST | (in_slot ? LOCAL_INLINE : 0) |
				    (address->is_global ? LOCAL_GLOBAL : 0) |
				    (routed ? LOCAL_ROUTED : 0) |
				    ((send->flags & IBV_SEND_SOLICITED) ? LOCAL_SOLICITED : 0));
	local_peer_wake(peer);
	local_peer_make_room(peer);
	return true;
}

static VB_COLD void miss(struct soft_qp *soft, const struct local_peer *peer, int error)
{
	struct soft_engine *engine = soft->engine;

	if (peer)
		soft_because(engine, "a process of the group %s", peer->doom);
	else if (error == EBADMSG)
		soft_because(engine, "%s/groups has been overwritten", local_node.fabric.path);
	else
		soft_because(engine, "cannot connect to a process of the group: %s",
			     strerror(error));
	local_log_loss(soft, soft->ibv.qp_num, SOFT_MULTICAST_QP);
}

/* NULL, with the engine's cause set, if the datagram can go nowhere. */
static const struct local_roster *route_to_group(struct soft_qp *soft, const struct soft_send *send,
						 struct soft_group_name *group)
{
	const struct local_roster *roster;

	if (!soft_group_addressed(soft->engine, send, group))
		return NULL;
	roster = local_roster_of(group);
	if (!roster)
		soft_because(soft->engine, "cannot use %s/groups: %m", local_node.fabric.path);
	else if (!roster->count && !soft->sq.offset)
		soft_group_because_empty(soft->engine, group);
	else
		return roster;
	return NULL;
}

/*
 * One copy goes to each process. False if it must wait for one. The queue's `offset` is then that
 * one's seat, from which it goes on whoever has joined or left by then.
 */
static VB_NOINLINE bool multicast(struct local_qp *qp, const struct soft_send *send,
				  const struct soft_buffers *buffers)
{
	struct soft_qp *soft = &qp->soft;
	struct soft_group_name group;
	const struct local_roster *roster = route_to_group(soft, send, &group);

	if (!roster)
		local_log_loss(soft, soft->ibv.qp_num, send->datagram.qp_num);
	for (uint32_t i = 0; roster && i < roster->count; i++) {
		const struct local_member *member = &roster->members[i];
		struct local_peer *peer = member->peer;

		if (member->seat < soft->sq.offset)
			continue;
		if (!peer || peer->doom) {
			miss(soft, peer, member->error);
		} else if (!peer->segment || !put(peer, soft, send, buffers, &group, false)) {
			soft->sq.offset = member->seat;
			local_qp_wait(qp, peer);
			return false;
		}
	}
	soft->sq.offset = 0;
	finish(soft);
	return true;
}

VB_INLINE bool is_multicast(const struct soft_send *send)
{
	return soft_is_multicast_lid(send->datagram.address.dlid);
}

void local_datagram_transmit(struct local_qp *qp)
{
	struct soft_qp *soft = &qp->soft;

	if (vb_unlikely(!vb_list_empty(&qp->waiting)))
		vb_list_remove(&qp->waiting);
	while (soft_requester_has_work(soft)) {
		struct soft_send *send = soft_send_at(&soft->sq, soft->sq.sent);
		struct soft_buffers buffers;
		enum ibv_wc_status status =
			soft_requester_map(soft, send, 0, send->length, &buffers);
		struct local_peer *peer;

		if (vb_unlikely(status)) {
			soft_requester_fail(soft, status);
			return;
		}
		if (vb_unlikely(is_multicast(send))) {
			if (!multicast(qp, send, &buffers))
				return;
			continue;
		}
		peer = route(soft, send);
		if (vb_unlikely(!peer)) {
			drop(soft);
		} else if (vb_likely(peer->segment &&
				     put(peer, soft, send, &buffers, NULL, false))) {
			finish(soft);
		} else {
			local_qp_wait(qp, peer);
			return;
		}
	}
}

void local_datagram_send_routed(struct local_qp *qp)
{
	struct soft_qp *soft = &qp->soft;
	struct soft_send *send = soft_send_at(&soft->sq, soft->sq.sent);
	const struct soft_group_name address = { .gid = send->datagram.address.grh.dgid };
	struct soft_buffers buffers;
	enum ibv_wc_status status = soft_requester_map(soft, send, 0, send->length, &buffers);
	struct local_peer *peer;

	vb_list_remove(&qp->waiting);
	if (vb_unlikely(status))
		return soft_requester_fail(soft, status);
	peer = find_peer(soft, send);
	if (vb_unlikely(!peer))
		drop(soft);
	else if (vb_likely(peer->segment && put(peer, soft, send, &buffers, &address, true)))
		finish(soft);
	else
		local_qp_wait(qp, peer);
}

void local_datagram_give_up(struct local_qp *qp, const char *why)
{
	struct soft_qp *soft = &qp->soft;

	vb_list_remove(&qp->waiting);
	if (!soft_requester_has_work(soft))
		return;
	soft_because(soft->engine, "its process %s", why);
	if (soft->device == &local_node.device &&
	    is_multicast(soft_send_at(&soft->sq, soft->sq.sent))) {
		local_log_loss(soft, soft->ibv.qp_num, SOFT_MULTICAST_QP);
		soft->sq.offset++;
	} else {
		drop(soft);
	}
	soft->link->transmit(soft);
}
