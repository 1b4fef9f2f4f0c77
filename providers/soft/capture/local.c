#include "providers/soft/capture/local.h"

#include "providers/soft/capture/frames.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/local/numbers.h"
#include "providers/soft/roce/core/operation.h"

/* IBA annex 16: a global route header and all that follows it, in an Ethernet frame. */
#define ETHERTYPE_INFINIBAND 0x8915
#define NEXT_HEADER_BTH 0x1b

/* One request of the ring, which is at most LOCAL_PIECE bytes of a message. */
struct piece {
	const struct local_request *request;
	const union local_body *body;
	struct soft_route route;
	uint32_t source, target;
	uint8_t service;
	uint32_t mtu;
	/* That of its first packet. */
	uint32_t psn;
	/* Where it lies in the message. */
	uint32_t offset;
	const uint8_t *data;
};

void capture_local_packet(const struct soft_route *route, uint32_t source_qp,
			  const struct roce_packet *packet)
{
	uint32_t size = roce_packet_size(packet->opcode, packet->length);
	const struct ibv_grh grh = {
		.version_tclass_flow = htobe32(6U << 28 | (uint32_t)route->traffic_class << 20 |
					       (route->flow_label & ROCE_FLOW_LABEL_MASK)),
		.paylen = htobe16((uint16_t)size),
		.next_hdr = NEXT_HEADER_BTH,
		.hop_limit = route->hop_limit,
		.sgid = route->source,
		.dgid = route->destination,
	};
	uint8_t *at =
		capture_frame(source_qp, packet->qp_num, ETHERTYPE_INFINIBAND, sizeof(grh) + size);
	uint8_t *payload;

	at = mempcpy(at, &grh, sizeof(grh));
	payload = roce_encode(at, packet);
	if (packet->length)
		memcpy(payload, packet->payload, packet->length);
	memset(at + size - ROCE_ICRC_BYTES, 0, ROCE_ICRC_BYTES);
}

static uint32_t packets_of(const struct piece *piece)
{
	uint32_t length = piece->request->length;

	return length ? (length - 1) / piece->mtu + 1 : 1;
}

static void take_payload(struct roce_packet *packet, const struct piece *piece, uint32_t index)
{
	packet->psn = piece->psn + index;
	packet->payload = piece->data + (size_t)index * piece->mtu;
	packet->length = vb_min(piece->request->length - index * piece->mtu, piece->mtu);
}

static void render_message(const struct piece *piece)
{
	const struct local_request *request = piece->request;
	uint32_t count = packets_of(piece);
	struct roce_packet packet = { .qp_num = piece->target,
				      .immediate = request->immediate,
				      .qkey = request->qkey,
				      .source_qp = piece->source,
				      .address = piece->body->transfer.address,
				      .key = piece->body->transfer.key,
				      .dma_length = piece->body->transfer.length };

	for (uint32_t i = 0; i < count; i++) {
		bool last = i == count - 1 && (request->flags & LOCAL_LAST);

		packet.opcode = piece->service | roce_message_operation(request->actions,
									!i && !piece->offset, last);
		packet.solicited = last && (request->flags & LOCAL_SOLICITED) &&
				   (request->actions & SOFT_TAKES_RECEIVE);
		packet.ack_request = last && piece->service == ROCE_RC;
		take_payload(&packet, piece, i);
		capture_local_packet(&piece->route, piece->source, &packet);
	}
}

/* A request that is one packet, whatever its answer is. */
static void render_demand(const struct piece *piece)
{
	const union local_body *body = piece->body;
	uint16_t actions = piece->request->actions;
	struct roce_packet packet = { .qp_num = piece->target,
				      .psn = piece->psn,
				      .ack_request = true,
				      .address = body->transfer.address + piece->offset,
				      .key = body->transfer.key };

	if (actions & SOFT_READS) {
		packet.opcode = ROCE_READ_REQUEST;
		packet.dma_length = piece->request->length;
	} else if (actions & SOFT_SWAPS) {
		packet.opcode = ROCE_COMPARE_SWAP;
		packet.compare = body->transfer.operand;
		packet.swap_add = body->transfer.swap;
	} else if (actions & SOFT_ADDS) {
		packet.opcode = ROCE_FETCH_ADD;
		packet.swap_add = body->transfer.operand;
	} else if (actions & SOFT_STORES) {
		packet.opcode = ROCE_ATOMIC_WRITE;
		packet.payload = (const uint8_t *)&body->transfer.operand;
		packet.length = packet.dma_length = sizeof(body->transfer.operand);
	} else {
		packet.opcode = ROCE_FLUSH;
		packet.feth = roce_feth_of(body->transfer.swap);
		packet.dma_length = (uint32_t)body->transfer.operand;
	}
	capture_local_packet(&piece->route, piece->source, &packet);
}

static void render_read_response(const struct piece *piece, struct roce_packet *packet)
{
	uint32_t count = packets_of(piece);

	for (uint32_t i = 0; i < count; i++) {
		packet->opcode = roce_read_response_operation(!i, i == count - 1);
		take_payload(packet, piece, i);
		capture_local_packet(&piece->route, piece->target, packet);
	}
}

static void render_answer(const struct piece *piece, const struct local_slot *slot, uint8_t verdict,
			  uint32_t msn)
{
	uint16_t actions = piece->request->actions;
	struct roce_packet packet = {
		.opcode = ROCE_ACKNOWLEDGE, .qp_num = piece->source, .psn = piece->psn, .msn = msn
	};

	/* The other verdicts stand for silence. */
	if (verdict > SOFT_OPERATION_ERROR)
		return;
	packet.syndrome = roce_syndrome_of(verdict, (uint8_t)slot->request.found);
	if (verdict)
		return capture_local_packet(&piece->route, piece->target, &packet);
	if (actions & SOFT_READS)
		return render_read_response(piece, &packet);
	if (actions & SOFT_ATOMIC) {
		packet.opcode = ROCE_ATOMIC_ACKNOWLEDGE;
		packet.original = slot->body.transfer.operand;
	} else if (actions & (SOFT_STORES | SOFT_FLUSHES)) {
		packet.opcode = ROCE_READ_RESPONSE_ONLY;
	} else if (piece->request->flags & LOCAL_LAST) {
		packet.psn += packets_of(piece) - 1;
	} else {
		return;
	}
	capture_local_packet(&piece->route, piece->target, &packet);
}

/* False if it claims more data than a slot holds. */
static bool find_data(struct piece *piece, const struct local_peer *peer)
{
	const struct local_request *request = piece->request;
	const union local_body *body = piece->body;

	if (!(request->flags & LOCAL_INLINE)) {
		piece->data = &peer->in.ring->arena[request->data_at];
		piece->offset = piece->service == ROCE_UD ? 0 : body->transfer.offset;
		return true;
	}
	piece->data = (request->actions & SOFT_SENDS) ? body->bytes : body->transfer.bytes;
	return piece->data + request->length <= (const uint8_t *)(body + 1);
}

static void render_datagram(struct piece *piece)
{
	const struct local_request *request = piece->request;
	const union local_body *body = piece->body;

	if (request->kind == LOCAL_MULTICAST || (request->flags & LOCAL_ROUTED))
		piece->route.destination = body->datagram.group.gid;
	if (request->flags & LOCAL_ROUTED)
		piece->route.source = body->datagram.group.gid;
	piece->route.traffic_class = body->datagram.traffic_class;
	piece->route.hop_limit = body->datagram.hop_limit;
	piece->route.flow_label = body->datagram.flow_label;
	piece->mtu = ROCE_MAX_PAYLOAD;
	render_message(piece);
}

/*
 * The link counts one PSN for a piece, and the capture one for a packet. An XRC target's QP lasts
 * for one request, so there the difference cannot be kept.
 */
static void render_connected(struct piece *piece, const struct local_slot *slot)
{
	const struct local_request *request = piece->request;
	struct local_qp *qp = local_numbers_find(piece->target);
	struct local_rendering unkept = { 0 }, *counts = qp ? &qp->rendering : &unkept;
	enum ibv_mtu mtu = request->target >> 24;
	uint8_t verdict = slot->request.verdict;

	if (qp && qp->soft.device != &local_node.device)
		piece->route.source = piece->route.destination = qp->soft.attr.ah_attr.grh.dgid;
	piece->mtu =
		mtu >= IBV_MTU_256 && mtu < IBV_MTU_4096 ? soft_mtu_bytes(mtu) : ROCE_MAX_PAYLOAD;
	piece->psn = request->psn + counts->extra_packets;
	if (request->actions & (SOFT_SENDS | SOFT_WRITES))
		render_message(piece);
	else
		render_demand(piece);
	if (!verdict) {
		counts->extra_packets += packets_of(piece) - 1;
		counts->messages +=
			(request->flags & LOCAL_LAST) || (request->actions & SOFT_READS);
	}
	if (piece->service == ROCE_RC)
		render_answer(piece, slot, verdict, counts->messages);
}

void capture_local_before(const struct local_peer *peer, const struct local_slot *slot,
			  const struct local_request *request, struct capture_request *kept)
{
	struct local_qp *qp = local_numbers_find(request->target & SOFT_24_BITS);

	kept->request = *request;
	kept->body = slot->body;
	if (qp && !qp->soft.contacted)
		qp->rendering = (struct local_rendering){ 0 };
	/* Mail is never held back, and its answer may be on its way before it has been served. */
	if (request->kind == LOCAL_MAIL && request->length <= LOCAL_MAIL_MAX &&
	    request->data_at <= LOCAL_ARENA - request->length) {
		capture_open(peer->capture_fd);
		capture_mail(peer->id, &peer->in.ring->arena[request->data_at], request->length);
		capture_close();
	}
}

void capture_local_after(const struct local_peer *peer, const struct local_slot *slot,
			 const struct capture_request *kept)
{
	const struct local_request *request = &kept->request;
	const union ibv_gid *port = local_node.device.port.gids;
	struct piece piece = { .request = request,
			       .body = &kept->body,
			       .route = { .source = *port, .destination = *port },
			       .source = request->source & SOFT_24_BITS,
			       .target = request->target & SOFT_24_BITS };

	if (request->kind == LOCAL_UD || request->kind == LOCAL_MULTICAST)
		piece.service = ROCE_UD;
	else if (request->kind == LOCAL_UC)
		piece.service = ROCE_UC;
	else if (request->kind != LOCAL_RC && request->kind != LOCAL_XRC)
		return;
	/* Asking for terms is the link's own business. */
	if (!request->actions || !find_data(&piece, peer))
		return;
	capture_open(peer->capture_fd);
	if (piece.service == ROCE_UD)
		render_datagram(&piece);
	else
		render_connected(&piece, slot);
	capture_close();
}
