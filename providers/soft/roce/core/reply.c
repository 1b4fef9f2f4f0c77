/* What an RC responder sends: responses in the order of their PSNs, and then an ACK or a NAK. */
#include "providers/soft/roce/core/core.h"
#include "providers/soft/roce/core/operation.h"

void roce_owe(struct roce_transport *transport, uint8_t syndrome)
{
	struct roce_responder *responder = &transport->responder;

	responder->syndrome = syndrome;
	responder->urgent = syndrome != ROCE_ACK_NO_CREDITS;
	responder->asked_at = transport->port->now;
	if (vb_list_empty(&responder->owing))
		vb_list_append(&transport->port->owing, &responder->owing);
}

static bool send_bare(struct roce_transport *transport, struct roce_packet *packet)
{
	uint32_t count = 1;
	uint8_t *at = roce_room(transport, roce_packet_size(packet->opcode, 0), &count);

	if (vb_unlikely(!at))
		return false;
	packet->qp_num = transport->qp->attr.dest_qp_num;
	roce_encode(at, packet);
	transport->port->ops->commit(transport->port, 1);
	return true;
}

bool roce_send_ack(struct roce_transport *transport, uint8_t syndrome, uint32_t psn)
{
	struct roce_packet packet = {
		.opcode = ROCE_ACKNOWLEDGE,
		.psn = psn,
		.syndrome = syndrome,
		.msn = transport->responder.msn,
	};

	return send_bare(transport, &packet);
}

void roce_refuse(struct roce_transport *transport, enum soft_verdict verdict)
{
	struct roce_responder *responder = &transport->responder;

	responder->refusal = roce_syndrome_of(verdict, transport->qp->attr.min_rnr_timer);
	roce_owe(transport, responder->refusal);
	/* At once: the program may see the error and destroy the QP before the next turn. */
	if (!responder->pending)
		roce_reply(transport);
}

void roce_drop_responses(struct roce_responder *responder)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(responder->resources); i++)
		responder->resources[i].pending = false;
	responder->pending = 0;
}

static void finish(struct roce_transport *transport, struct roce_resource *resource)
{
	struct roce_responder *responder = &transport->responder;

	if (vb_unlikely(transport->qp->tallied) && resource->opcode == ROCE_READ_REQUEST &&
	    !resource->repeated) {
		responder->read_so_far += resource->length;
		if (!resource->partial) {
			soft_responder_tally(transport->qp, false, SOFT_ACCEPTED,
					     responder->read_so_far);
			responder->read_so_far = 0;
		}
	}
	resource->pending = false;
	resource->repeated = true;
	responder->pending--;
}

/* The memory of the rest of a read, if the peer still has a right to it. */
static const char *still_readable(struct soft_qp *qp, const struct roce_resource *resource)
{
	uint64_t iova = resource->address + resource->at;
	const struct soft_key *key =
		soft_keys_check(&qp->engine->keys, resource->key, qp->pd_number, iova,
				resource->end - resource->at, IBV_ACCESS_REMOTE_READ);

	if (!key || (key->tied_to && key->tied_to != qp->ibv.qp_num) ||
	    !(qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_READ))
		return NULL;
	return soft_region_at(&key->region, iova);
}

/* `address` is NULL if the right to read has gone, and not the memory. */
static VB_COLD void fail_read(struct roce_transport *transport, struct roce_resource *resource,
			      const char *address, uint32_t length)
{
	uint32_t psn = resource->psn + (resource->at >> transport->mtu_shift);
	struct soft_qp *qp = transport->qp;

	/* The request may be a stale copy of one that succeeded, so only its sender can judge. */
	if (resource->repeated) {
		roce_send_ack(transport, ROCE_NAK_ACCESS, psn);
		return finish(transport, resource);
	}
	if (address) {
		soft_responder_fault(qp, resource->key, address, length);
	} else {
		soft_because(qp->engine, "the right to read with rkey 0x%x was taken away mid-read",
			     resource->key);
		soft_qp_abort(qp, IBV_EVENT_QP_ACCESS_ERR);
	}
	if (qp->tallied)
		soft_responder_tally(qp, false, SOFT_ACCESS_ERROR, 0);
	qp->attr.rq_psn = psn;
	roce_refuse(transport, SOFT_ACCESS_ERROR);
}

/* Sends equal packets of a read's response. Returns what they take of a turn; 0 for no room. */
static uint32_t send_data(struct roce_transport *transport, struct roce_resource *resource)
{
	struct roce_port *port = transport->port;
	uint32_t left = resource->end - resource->at;
	bool first = resource->at == resource->start, last = left <= roce_mtu(transport);
	uint32_t count =
		first || last ? 1 : vb_min((left - 1) >> transport->mtu_shift, ROCE_MAX_RUN);
	struct roce_packet packet = {
		.opcode = roce_read_response_operation(first, last),
		.length = last ? left : roce_mtu(transport),
		.qp_num = transport->qp->attr.dest_qp_num,
		.psn = resource->psn + (resource->at >> transport->mtu_shift),
		.syndrome = ROCE_ACK_NO_CREDITS,
		.msn = resource->msn,
	};
	uint32_t size = roce_packet_size(packet.opcode, packet.length);
	const char *address = still_readable(transport->qp, resource);
	struct iovec parts[ROCE_MAX_RUN];
	bool loaded = false;

	if (vb_likely(address)) {
		uint8_t *at = roce_room(transport, size, &count);

		if (vb_unlikely(!at))
			return 0;
		for (uint32_t i = 0; i < count; i++, at += size, packet.psn++)
			parts[i] = (struct iovec){ roce_encode(at, &packet), packet.length };
		loaded = port->ops->load(parts, (int)count, address);
		port->ops->commit(port, loaded ? count : 0);
	}
	if (vb_unlikely(!loaded)) {
		fail_read(transport, resource, address, count * packet.length);
	} else {
		resource->at += count * packet.length;
		if (last)
			finish(transport, resource);
	}
	return count << roce_window_shift(transport);
}

/* The response to anything but a read of some bytes. Returns as send_data(). */
static uint32_t send_result(struct roce_transport *transport, struct roce_resource *resource)
{
	bool atomic = resource->opcode == ROCE_COMPARE_SWAP || resource->opcode == ROCE_FETCH_ADD;
	struct roce_packet packet = {
		.opcode = atomic ? ROCE_ATOMIC_ACKNOWLEDGE : ROCE_READ_RESPONSE_ONLY,
		.psn = resource->psn + (resource->at >> transport->mtu_shift),
		.syndrome = ROCE_ACK_NO_CREDITS,
		.msn = resource->msn,
		.original = resource->address,
	};

	if (!send_bare(transport, &packet))
		return 0;
	finish(transport, resource);
	return 1;
}

void roce_send_responses(struct roce_transport *transport)
{
	struct roce_responder *responder = &transport->responder;
	uint32_t spent = 0;

	while (responder->pending) {
		struct roce_resource *resource = roce_resource_at(responder, responder->answering);
		uint32_t cost;

		if (!resource->pending) {
			responder->answering++;
			continue;
		}
		if (spent >= ROCE_TURN)
			return roce_make_ready(transport);
		cost = resource->at < resource->end ? send_data(transport, resource)
						    : send_result(transport, resource);
		spent += cost ?: ROCE_TURN;
	}
}

void roce_reply(struct roce_transport *transport)
{
	struct roce_responder *responder = &transport->responder;
	/* An ACK never names a read or an atomic: rxe would complete it without its response. */
	uint32_t psn = responder->syndrome == ROCE_ACK_NO_CREDITS ? responder->ack_psn
								  : transport->qp->attr.rq_psn;

	if (responder->pending) {
		roce_send_responses(transport);
	} else if (!vb_list_empty(&responder->owing)) {
		if (roce_send_ack(transport, responder->syndrome, psn))
			vb_list_remove(&responder->owing);
		else
			roce_make_ready(transport);
	}
}
