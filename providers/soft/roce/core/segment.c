/* Turns requests into packets, for every service. */
#include <inttypes.h>

#include "providers/soft/roce/core/core.h"
#include "providers/soft/roce/core/operation.h"

/* A longer read is asked for in parts, so that the window can pace its responses. */
#define READ_PART (128U * 1024)
/* IBA 10.2.5: such a Q_Key in a request stands for the QP's own. */
#define CONTROLLED_QKEY 0x80000000U

uint32_t roce_read_part(const struct roce_transport *transport)
{
	uint32_t part = vb_min(READ_PART, 1U << (30 - __builtin_clz(transport->port->window)));

	/* Packets of a small MTU take more of the window than their bytes. */
	return part >> (roce_window_shift(transport) - transport->mtu_shift);
}

uint32_t roce_read_part_end(const struct roce_transport *transport, const struct soft_send *send,
			    uint32_t offset)
{
	return vb_min((offset | (roce_read_part(transport) - 1)) + 1, send->length);
}

VB_INLINE void move(struct roce_position *position, uint32_t packets, uint32_t bytes, bool last)
{
	position->psn += packets;
	position->request += last;
	position->offset = last ? 0 : position->offset + bytes;
}

/* Takes `length` bytes off the front of the parts from `part` on. */
VB_INLINE struct iovec *gather(uint8_t *to, struct iovec *part, uint32_t length)
{
	while (length) {
		size_t piece = vb_min(part->iov_len, (size_t)length);

		vb_copy(to, part->iov_base, piece);
		to += piece;
		length -= (uint32_t)piece;
		part->iov_base = (char *)part->iov_base + piece;
		part->iov_len -= piece;
		part += !part->iov_len;
	}
	return part;
}

static enum ibv_wc_status segment_message(struct roce_transport *transport, struct soft_send *send,
					  struct roce_position *position, struct roce_burst *burst)
{
	struct soft_qp *qp = transport->qp;
	struct roce_port *port = transport->port;
	const struct ibv_ah_attr *address = &qp->attr.ah_attr;
	const union ibv_gid *source = &transport->source;
	uint32_t left = send->length - position->offset;
	bool first = !position->offset, last = left <= roce_mtu(transport);
	uint32_t most = vb_min(burst->packets, ROCE_MAX_RUN);
	uint32_t count = first || last ? 1 : vb_min(most, (left - 1) >> transport->mtu_shift);
	struct roce_packet packet = {
		.opcode = transport->service | roce_message_operation(send->actions, first, last),
		.length = last ? left : roce_mtu(transport),
		.qp_num = qp->attr.dest_qp_num,
		.psn = position->psn,
		.solicited = last && (send->flags & IBV_SEND_SOLICITED) &&
			     (send->actions & SOFT_TAKES_RECEIVE),
		.immediate = send->immediate,
	};
	uint32_t size = roce_packet_size(packet.opcode, packet.length);
	struct soft_buffers buffers;
	struct iovec *part = buffers.parts;
	enum ibv_wc_status status =
		soft_requester_map(qp, send, position->offset, count * packet.length, &buffers);
	uint8_t *at;

	if (vb_unlikely(status))
		return status;
	if (transport->service == ROCE_UD) {
		address = &send->datagram.address;
		source = roce_source_of(transport, address);
		packet.qp_num = send->datagram.qp_num;
		packet.qkey = (send->datagram.qkey & CONTROLLED_QKEY) ? qp->attr.qkey
								      : send->datagram.qkey;
		packet.source_qp = qp->ibv.qp_num;
	} else if (send->actions & SOFT_WRITES) {
		packet.address = send->remote.address;
		packet.key = send->remote.key;
		packet.dma_length = send->length;
	}

	burst->packets = 0;
	at = port->ops->room(port, source, address, packet.qp_num, size, &count);
	if (vb_unlikely(!at))
		return IBV_WC_SUCCESS;
	burst->packets = count;
	burst->asked = transport->service == ROCE_RC && (last || count >= burst->ask_after);
	for (uint32_t i = 1; i <= count; i++, at += size, packet.psn++) {
		packet.ack_request = burst->asked && i == count;
		part = gather(roce_encode(at, &packet), part, packet.length);
	}
	if (!last && buffers.count == 1)
		port->to_read = (struct roce_ahead){ buffers.parts->iov_base,
						     left - count * packet.length };
	port->ops->commit(port, count);
	move(position, count, count * packet.length, last);
	return IBV_WC_SUCCESS;
}

static enum ibv_wc_status describe_flush(struct soft_qp *qp, const struct soft_send *send,
					 struct roce_packet *packet)
{
	uint32_t level = (uint8_t)(send->remote.swap >> 8);

	if (level != IBV_FLUSH_MR && send->remote.compare_add > UINT32_MAX) {
		soft_because(qp->engine,
			     "the range to flush has %" PRIu64 " bytes, but a packet can name "
			     "only %u; use IBV_FLUSH_MR",
			     send->remote.compare_add, UINT32_MAX);
		return IBV_WC_LOC_LEN_ERR;
	}
	packet->opcode = ROCE_FLUSH;
	packet->feth = roce_feth_of(send->remote.swap);
	packet->dma_length = level == IBV_FLUSH_MR ? 0 : (uint32_t)send->remote.compare_add;
	return IBV_WC_SUCCESS;
}

static enum ibv_wc_status segment_answered(struct roce_transport *transport, struct soft_send *send,
					   struct roce_position *position, struct roce_burst *burst)
{
	struct soft_qp *qp = transport->qp;
	struct roce_packet packet = {
		.qp_num = qp->attr.dest_qp_num,
		.psn = position->psn,
		.ack_request = true,
		.address = send->remote.address + position->offset,
		.key = send->remote.key,
	};
	enum ibv_wc_status status = IBV_WC_SUCCESS;
	struct soft_buffers buffers;
	uint32_t count = 1, span = 1;
	uint8_t *at;

	if (send->actions & SOFT_READS) {
		uint32_t end = roce_read_part_end(transport, send, position->offset);

		packet.opcode = ROCE_READ_REQUEST;
		packet.dma_length = end - position->offset;
		/* A read is answered anyway, so the bit is free to mark its last part. */
		packet.ack_request = end == send->length;
		span = roce_packets(transport, packet.dma_length);
		status =
			soft_requester_map(qp, send, position->offset, packet.dma_length, &buffers);
	} else if (send->actions & SOFT_ATOMIC) {
		bool swaps = send->actions & SOFT_SWAPS;

		packet.opcode = swaps ? ROCE_COMPARE_SWAP : ROCE_FETCH_ADD;
		packet.swap_add = swaps ? send->remote.swap : send->remote.compare_add;
		packet.compare = swaps ? send->remote.compare_add : 0;
		status = soft_requester_map(qp, send, 0, sizeof(uint64_t), &buffers);
	} else if (send->actions & SOFT_STORES) {
		packet.opcode = ROCE_ATOMIC_WRITE;
		packet.length = packet.dma_length = sizeof(uint64_t);
	} else {
		status = describe_flush(qp, send, &packet);
	}
	if (vb_unlikely(status))
		return status;

	burst->packets = 0;
	at = roce_room(transport, roce_packet_size(packet.opcode, packet.length), &count);
	if (vb_unlikely(!at))
		return IBV_WC_SUCCESS;
	memcpy(roce_encode(at, &packet), &send->remote.compare_add, packet.length);
	transport->port->ops->commit(transport->port, 1);
	burst->packets = span;
	burst->asked = true;
	move(position, span, packet.dma_length, packet.ack_request);
	return IBV_WC_SUCCESS;
}

enum ibv_wc_status roce_segment(struct roce_transport *transport, struct roce_position *position,
				struct roce_burst *burst)
{
	struct soft_send *send = soft_send_at(&transport->qp->sq, position->request);

	if (send->actions & ROCE_ANSWERED)
		return segment_answered(transport, send, position, burst);
	return segment_message(transport, send, position, burst);
}
