/* Puts together the sends and writes that come to an RC or UC QP. */
#include "providers/soft/roce/core/core.h"

#define KIND (ROCE_IS_SEND | ROCE_IS_WRITE)

enum soft_verdict roce_invalid_request(struct roce_transport *transport)
{
	if (transport->service == ROCE_RC)
		soft_qp_abort(transport->qp, IBV_EVENT_QP_REQ_ERR);
	return SOFT_INVALID_REQUEST;
}

static VB_COLD enum soft_verdict wrong_length(struct roce_transport *transport,
					      const struct roce_packet *packet)
{
	struct soft_qp *qp = transport->qp;
	uint32_t length = packet->length;

	if (length > roce_mtu(transport) ||
	    (!(packet->traits & ROCE_ENDS) && length >= soft_mtu_bytes(IBV_MTU_256) &&
	     length != roce_mtu(transport) && !(length & (length - 1)))) {
		enum ibv_mtu theirs = IBV_MTU_256;

		while (soft_mtu_bytes(theirs) < length)
			theirs++;
		return soft_responder_wrong_mtu(qp, theirs);
	}
	soft_because(qp->engine,
		     "a packet with opcode 0x%02x has %u bytes, which fits neither path_mtu nor "
		     "the length of its message",
		     packet->opcode, length);
	if (transport->service == ROCE_RC)
		soft_qp_abort(qp, IBV_EVENT_QP_ACCESS_ERR);
	return SOFT_INVALID_REQUEST;
}

/* IBA 9.7.4.1.6: every packet but the last is full, and only a message's sole packet is empty. */
VB_INLINE bool fits_mtu(const struct roce_packet *packet, uint32_t mtu)
{
	if (!(packet->traits & ROCE_ENDS))
		return packet->length == mtu;
	return packet->length <= mtu && (packet->length || (packet->traits & ROCE_STARTS));
}

/* `left` is what its RETH promised that has not come. */
VB_INLINE bool fits_write(const struct roce_packet *packet, uint32_t mtu, uint32_t left)
{
	return fits_mtu(packet, mtu) &&
	       ((packet->traits & ROCE_ENDS) ? packet->length == left : packet->length < left);
}

struct soft_part roce_describe(const struct roce_transport *transport,
			       const struct roce_packet *packet, uint32_t offset)
{
	const struct ibv_qp_attr *attr = &transport->qp->attr;

	return (struct soft_part){
		.data = packet->payload,
		.offset = offset,
		.length = packet->length,
		.last = packet->traits & ROCE_ENDS,
		.solicited = packet->solicited,
		.actions = ((packet->traits & ROCE_IS_SEND) ? SOFT_SENDS : SOFT_WRITES) |
			   ((packet->traits & ROCE_HAS_IMMEDIATE) ? SOFT_IMMEDIATE : 0) |
			   ((packet->traits & ROCE_HAS_IETH) ? SOFT_INVALIDATES : 0),
		.immediate = packet->immediate,
		.source_qp = attr->dest_qp_num,
	};
}

static enum soft_verdict take_send(struct roce_transport *transport,
				   const struct roce_packet *packet)
{
	uint32_t offset = transport->responder.offset;
	struct soft_part part = roce_describe(transport, packet, offset);

	if (vb_unlikely(!fits_mtu(packet, roce_mtu(transport)) ||
			packet->length > SOFT_MAX_MESSAGE - offset))
		return wrong_length(transport, packet);
	return soft_responder_receive(transport->qp, &part);
}

/* How many packets can be placed at once. Immediate data may be refused, so it comes alone. */
VB_INLINE uint32_t gather_run(const struct roce_transport *transport,
			      const struct roce_packet *packets, uint32_t count,
			      struct iovec *parts, uint32_t *bytes)
{
	const struct roce_responder *responder = &transport->responder;
	uint8_t middle = transport->service | ROCE_WRITE_MIDDLE;
	uint8_t last = transport->service | ROCE_WRITE_LAST;
	uint32_t mtu = roce_mtu(transport);
	uint32_t left = responder->length - responder->offset, run = 0;

	count = vb_min(count, ROCE_MAX_RUN);
	do {
		parts[run] = (struct iovec){ (void *)packets[run].payload, packets[run].length };
		left -= packets[run++].length;
	} while (left && run < count &&
		 (packets[run].opcode == middle || packets[run].opcode == last) &&
		 packets[run].psn == ((packets->psn + run) & ROCE_24_BITS) &&
		 fits_write(&packets[run], mtu, left));
	*bytes = responder->length - responder->offset - left;
	return run;
}

static enum soft_verdict take_write(struct roce_transport *transport,
				    const struct roce_packet *packets, uint32_t *count,
				    uint32_t *bytes)
{
	struct roce_responder *responder = &transport->responder;
	struct soft_qp *qp = transport->qp;
	struct iovec parts[ROCE_MAX_RUN];
	enum soft_verdict verdict;
	struct soft_part part;
	char *address;

	if (packets->traits & ROCE_STARTS) {
		responder->address = packets->address;
		responder->key = packets->key;
		responder->length = packets->dma_length;
	}
	if (vb_unlikely(responder->length > SOFT_MAX_MESSAGE ||
			!fits_write(packets, roce_mtu(transport),
				    responder->length - responder->offset)))
		return wrong_length(transport, packets);
	/* For each run, since the key may go at any time. */
	verdict = soft_responder_resolve(qp, IBV_ACCESS_REMOTE_WRITE, responder->key,
					 responder->address, responder->length, &address);
	if (vb_unlikely(verdict))
		return verdict;

	*count = gather_run(transport, packets, *count, parts, bytes);
	/* An empty write has no address. */
	if (*bytes) {
		address += responder->offset;
		if (vb_unlikely(!transport->port->ops->store(
			    address, parts, (int)*count, packets[*count - 1].traits & ROCE_ENDS)))
			return soft_responder_fault(qp, responder->key, address, *bytes);
		transport->port->to_write =
			(struct roce_ahead){ address + *bytes,
					     responder->length - responder->offset - *bytes };
	}
	if (!(packets->traits & ROCE_HAS_IMMEDIATE))
		return SOFT_ACCEPTED;
	part = roce_describe(transport, packets, responder->offset);
	return soft_responder_announce(qp, &part);
}

enum soft_verdict roce_check_sequence(struct roce_transport *transport,
				      const struct roce_packet *packet)
{
	uint16_t message = transport->responder.message;

	if (vb_likely(message == ((packet->traits & ROCE_STARTS) ? 0 : packet->traits & KIND)))
		return SOFT_ACCEPTED;
	soft_because(transport->qp->engine, "a packet with opcode 0x%02x came %s", packet->opcode,
		     !message		       ? "without the beginning of its message"
		     : message == ROCE_IS_SEND ? "in the middle of a send"
					       : "in the middle of a write");
	return roce_invalid_request(transport);
}

uint32_t roce_take_message(struct roce_transport *transport, const struct roce_packet *packets,
			   uint32_t count, enum soft_verdict *verdict)
{
	struct roce_responder *responder = &transport->responder;
	struct soft_qp *qp = transport->qp;
	bool write = packets->traits & ROCE_IS_WRITE, ends;
	uint32_t bytes = packets->length;

	*verdict = roce_check_sequence(transport, packets);
	if (vb_unlikely(*verdict))
		return 1;
	if (packets->traits & ROCE_STARTS)
		responder->offset = 0;
	*verdict = write ? take_write(transport, packets, &count, &bytes)
			 : take_send(transport, packets);
	if (!write || *verdict)
		count = 1;

	ends = packets[count - 1].traits & ROCE_ENDS;
	if (vb_unlikely(qp->tallied) && write && (ends || *verdict))
		soft_responder_tally(qp, true, *verdict, responder->length);
	if (vb_likely(!*verdict)) {
		qp->attr.rq_psn += count;
		responder->offset += bytes;
		responder->message = ends ? 0 : packets->traits & KIND;
		responder->msn += ends;
	}
	return count;
}
