/* What the core's files share. */
#ifndef VB_SOFT_ROCE_CORE_H
#define VB_SOFT_ROCE_CORE_H

#include "providers/soft/requester.h"
#include "providers/soft/responder.h"
#include "providers/soft/roce/core/transport.h"

/* The most bytes that a QP sends in one turn where no window limits it. */
#define ROCE_TURN (256U * 1024)

/* The most payload that an Ethernet frame of 1,500 bytes surely has room for. */
#define ROCE_USUAL_PAYLOAD 1400U

/* Requests that take a responder resource, and that only their own response completes. */
#define ROCE_ANSWERED (SOFT_FETCHES | SOFT_FLUSHES | SOFT_STORES)

/* How far a PSN from the wire is ahead of one of ours. IBA 9.7.1: half the space is behind. */
VB_INLINE int32_t roce_psn_ahead(uint32_t psn, uint32_t of)
{
	return (int32_t)((psn - of) << 8) >> 8;
}

VB_INLINE uint32_t roce_mtu(const struct roce_transport *transport)
{
	return 1U << transport->mtu_shift;
}

/* An empty message takes one too. */
VB_INLINE uint32_t roce_packets(const struct roce_transport *transport, uint32_t bytes)
{
	return bytes ? ((bytes - 1) >> transport->mtu_shift) + 1 : 1;
}

VB_INLINE bool roce_is_jumbo(const struct roce_transport *transport, const struct soft_send *send)
{
	return vb_min(send->length, roce_mtu(transport)) > ROCE_USUAL_PAYLOAD;
}

VB_INLINE void roce_make_ready(struct roce_transport *transport)
{
	if (vb_list_empty(&transport->ready))
		vb_list_append(&transport->port->ready, &transport->ready);
}

/* Room for packets to a connected QP's peer. */
VB_INLINE uint8_t *roce_room(struct roce_transport *transport, uint32_t size, uint32_t *count)
{
	const struct ibv_qp_attr *attr = &transport->qp->attr;

	return transport->port->ops->room(transport->port, &transport->source, &attr->ah_attr,
					  attr->dest_qp_num, size, count);
}

/* All zeros if the index is a gap. */
VB_INLINE const union ibv_gid *roce_source_of(const struct roce_transport *transport,
					      const struct ibv_ah_attr *address)
{
	return &transport->qp->device->port.gids[address->grh.sgid_index % SOFT_MAX_GIDS];
}

/* port.c: ends a call from the shell or from a timer. */
void roce_port_leave(struct roce_port *port);

/* peer.c */
struct roce_peer *roce_peer_get(struct roce_port *port, const union ibv_gid *gid);
void roce_peer_put(struct roce_peer *peer);
/* How many packets the QP may send now. With none, it has joined the queue for the window. */
uint32_t roce_window_room(struct roce_transport *transport);
/* After `oldest` or `next` has moved. */
void roce_window_charge(struct roce_transport *transport);
/* Gives the room that there is to QPs that wait for it. */
void roce_window_share(struct roce_peer *peer);
void roce_window_grow(struct roce_transport *transport, uint32_t packets);
/* For a loss, and for a congestion notification. */
void roce_window_shrink(struct roce_transport *transport);
void roce_window_notify(struct roce_transport *transport);

/* What a packet takes of the window. A socket buffer charges much the same for a small one. */
VB_INLINE uint32_t roce_window_shift(const struct roce_transport *transport)
{
	return vb_max(transport->mtu_shift, 10);
}

/* segment.c */
struct roce_burst {
	/* The most packets to send; then how many PSNs were used, or 0 if the socket is full. */
	uint32_t packets;
	/* An RC packet asks for an ACK if it ends a message, or a burst of at least so many. */
	uint32_t ask_after;
	bool asked;
};

/* Sends equal packets of the request at `position`, which moves. A failure sets the cause. */
enum ibv_wc_status roce_segment(struct roce_transport *transport, struct roce_position *position,
				struct roce_burst *burst);
/* The bytes that one read request asks for at most; a power of two. */
uint32_t roce_read_part(const struct roce_transport *transport);
/* Where the part of a read that has `offset` in it ends. Each part is a request on the wire. */
uint32_t roce_read_part_end(const struct roce_transport *transport, const struct soft_send *send,
			    uint32_t offset);

/* requester.c */
void roce_requester_init(struct roce_transport *transport);
void roce_requester_send(struct roce_transport *transport);
void roce_requester_stop(struct roce_transport *transport);
/* Packets from `oldest` on will go again. */
void roce_requester_rewind(struct roce_transport *transport);
/* `oldest` has moved on by so many packets. */
void roce_requester_progress(struct roce_transport *transport, uint32_t packets);
/* Ends any RNR delay, and starts the time that the peer has to answer. */
void roce_requester_wait_afresh(struct roce_transport *transport);
void roce_requester_arm(struct roce_transport *transport);

/* responses.c */
void roce_take_response(struct roce_transport *transport, const struct roce_packet *packet);

/* message.c */
/* Takes a send or write packet that is in sequence, and any that go with it. Returns how many. */
uint32_t roce_take_message(struct roce_transport *transport, const struct roce_packet *packets,
			   uint32_t count, enum soft_verdict *verdict);
enum soft_verdict roce_check_sequence(struct roce_transport *transport,
				      const struct roce_packet *packet);
struct soft_part roce_describe(const struct roce_transport *transport,
			       const struct roce_packet *packet, uint32_t offset);
/* A request breaks the protocol, for the engine's cause. */
enum soft_verdict roce_invalid_request(struct roce_transport *transport) VB_COLD;

/* responder.c. Returns how many packets it took, at least 1. */
uint32_t roce_take_reliable(struct roce_transport *transport, const struct roce_packet *packets,
			    uint32_t count);

VB_INLINE struct roce_resource *roce_resource_at(struct roce_responder *responder, uint64_t index)
{
	return &responder->resources[index % SOFT_ROCE_RD_ATOMIC];
}

/* reply.c */
void roce_owe(struct roce_transport *transport, uint8_t syndrome);
/* Sends pending responses, for one turn; or if there are none, what is owed. */
void roce_reply(struct roce_transport *transport);
void roce_send_responses(struct roce_transport *transport);
bool roce_send_ack(struct roce_transport *transport, uint8_t syndrome, uint32_t psn);
/* Sends the NAK of rq_psn that stands for the verdict. */
void roce_refuse(struct roce_transport *transport, enum soft_verdict verdict) VB_COLD;
void roce_drop_responses(struct roce_responder *responder);

/* unreliable.c */
void roce_unreliable_send(struct roce_transport *transport);
uint32_t roce_take_unreliable(struct roce_transport *transport, const struct roce_packet *packets,
			      uint32_t count);
void roce_take_datagram(struct roce_transport *transport, const struct soft_route *route,
			const struct roce_packet *packet);

/* causes.c. The first three set the engine's cause. */
void roce_because_silent(struct roce_transport *transport) VB_COLD;
void roce_because_refused(struct roce_transport *transport, uint8_t syndrome) VB_COLD;
void roce_because_stranger(struct roce_transport *transport,
			   const struct soft_route *route) VB_COLD;
/* Counts a packet that was dropped for the engine's cause, and logs a few. */
void roce_log_drop(struct roce_transport *transport, uint64_t *count) VB_COLD;
/* The same for a packet that is not the QP's to take, which is counted too. */
void roce_discard(struct roce_transport *transport) VB_COLD;

#endif
