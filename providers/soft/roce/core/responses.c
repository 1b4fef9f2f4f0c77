/* What an RC requester does with ACKs, NAKs and the responses to reads and atomics (IBA 9.7.6). */
#include "providers/soft/roce/core/core.h"

/* Without progress, NAKs send it back only so often. After that, the timer sets the pace. */
#define MOST_REWINDS 3
#define ENDLESS_RNR_RETRY 7

/*
 * Takes packets before `psn` as acknowledged, as far as the first request that needs a response of
 * its own. False if that stopped it, or if the QP failed meanwhile.
 */
static bool acknowledge(struct roce_transport *transport, uint32_t psn)
{
	struct roce_position *oldest = &transport->requester.oldest;
	uint32_t from = oldest->psn;

	while (oldest->psn != psn) {
		struct soft_send *send = soft_send_at(&transport->qp->sq, oldest->request);
		uint32_t left = roce_packets(transport, send->length - oldest->offset);
		uint32_t covered = psn - oldest->psn;

		if (send->actions & ROCE_ANSWERED)
			break;
		transport->peer->carries_jumbo_frames |= roce_is_jumbo(transport, send);
		if (covered < left) {
			oldest->offset += covered << transport->mtu_shift;
			oldest->psn = psn;
		} else {
			send->done = true;
			*oldest = (struct roce_position){ oldest->request + 1, 0,
							  oldest->psn + left };
		}
	}
	if (oldest->psn != from)
		roce_requester_progress(transport, oldest->psn - from);
	return oldest->psn == psn && transport->qp->state != IBV_QPS_ERR;
}

static VB_NOINLINE void go_back(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;

	if (requester->paused || requester->rewinds >= MOST_REWINDS)
		return;
	requester->rewinds++;
	transport->qp->traffic->packets.naks++;
	roce_window_shrink(transport);
	roce_requester_rewind(transport);
	roce_requester_arm(transport);
}

/* A response has overtaken an earlier one, which must be lost. Those behind it say nothing new. */
static VB_NOINLINE void imply_nak(struct roce_transport *transport, uint32_t psn)
{
	struct roce_requester *requester = &transport->requester;
	bool another_round = (int32_t)(psn - requester->stray_psn) < 0;

	if (transport->qp->state == IBV_QPS_ERR)
		return;
	requester->stray_psn = psn;
	if (!requester->rewinds || another_round)
		go_back(transport);
}

static VB_COLD void take_rnr_nak(struct roce_transport *transport, uint8_t syndrome)
{
	struct roce_requester *requester = &transport->requester;
	struct soft_qp *qp = transport->qp;
	uint64_t now = transport->port->now;

	if (requester->paused)
		return;
	/* A try that the responder invited ahead of its time is not counted. */
	if (now >= requester->rnr_until) {
		if (qp->attr.rnr_retry != ENDLESS_RNR_RETRY &&
		    requester->rnr_naks++ >= qp->attr.rnr_retry) {
			roce_because_refused(transport, syndrome);
			return soft_requester_fail(qp, IBV_WC_RNR_RETRY_EXC_ERR);
		}
		requester->rnr_until = now + soft_rnr_delay(syndrome);
	}
	requester->paused = true;
	requester->probing = true;
	requester->backoff = 0;
	roce_requester_rewind(transport);
	roce_requester_arm(transport);
}

static VB_COLD void take_nak(struct roce_transport *transport, uint8_t syndrome)
{
	if ((syndrome & ROCE_SYNDROME_KIND) == ROCE_RNR_NAK)
		return take_rnr_nak(transport, syndrome);
	if (syndrome == ROCE_NAK_SEQUENCE)
		return go_back(transport);
	roce_because_refused(transport, syndrome);
	soft_requester_fail(transport->qp, syndrome == ROCE_NAK_INVALID_REQUEST
						   ? IBV_WC_REM_INV_REQ_ERR
					   : syndrome == ROCE_NAK_ACCESS    ? IBV_WC_REM_ACCESS_ERR
					   : syndrome == ROCE_NAK_OPERATION ? IBV_WC_REM_OP_ERR
									    : IBV_WC_BAD_RESP_ERR);
}

static VB_COLD void bad_response(struct roce_transport *transport, const struct roce_packet *packet)
{
	struct soft_qp *qp = transport->qp;

	soft_because(qp->engine,
		     "QP 0x%x answered with opcode 0x%02x and %u bytes, which does not fit the "
		     "request; path_mtu is %u here, and must be the same there",
		     qp->attr.dest_qp_num, packet->opcode, packet->length, roce_mtu(transport));
	soft_requester_fail(qp, IBV_WC_BAD_RESP_ERR);
}

/*
 * The response that `oldest` waits for. Responders differ on the opcode with which they start a
 * repeated read, and the first and the repeated responses may interleave, so only the end is
 * checked.
 */
static void take_data(struct roce_transport *transport, const struct roce_packet *packet)
{
	struct roce_requester *requester = &transport->requester;
	struct roce_position *oldest = &requester->oldest;
	struct soft_qp *qp = transport->qp;
	struct soft_send *send = soft_send_at(&qp->sq, oldest->request);
	bool atomic = packet->opcode == ROCE_ATOMIC_ACKNOWLEDGE;
	bool reads = send->actions & SOFT_READS;
	uint32_t end = reads ? roce_read_part_end(transport, send, oldest->offset) : 0;
	uint32_t expected = reads ? vb_min(end - oldest->offset, roce_mtu(transport)) : 0;
	bool ends = !reads || oldest->offset + expected == end;
	uint32_t length = atomic ? (uint32_t)sizeof(packet->original) : expected;

	if (vb_unlikely(!(send->actions & ROCE_ANSWERED) || packet->length != expected ||
			atomic != !!(send->actions & SOFT_ATOMIC) ||
			ends != !!(packet->traits & ROCE_ENDS) ||
			(packet->syndrome & ROCE_SYNDROME_KIND) != ROCE_ACK))
		return bad_response(transport, packet);
	if (length) {
		struct soft_buffers buffers;
		enum ibv_wc_status status =
			soft_requester_map(qp, send, oldest->offset, length, &buffers);

		if (vb_unlikely(status))
			return soft_requester_fail(qp, status);
		soft_buffers_scatter(&buffers,
				     atomic ? (const void *)&packet->original : packet->payload);
	}

	transport->peer->carries_jumbo_frames |= roce_is_jumbo(transport, send);
	requester->fetches -= ends && requester->fetches;
	oldest->psn++;
	oldest->offset += expected;
	if (!reads || oldest->offset == send->length) {
		send->done = true;
		oldest->request++;
		oldest->offset = 0;
	}
	roce_requester_progress(transport, 1);
}

/* Old news, or about a packet that never went. */
static VB_NOINLINE void take_untimely(struct roce_transport *transport,
				      const struct roce_packet *packet, int32_t ahead)
{
	struct roce_requester *requester = &transport->requester;

	if (packet->opcode != ROCE_ACKNOWLEDGE)
		return;
	if (ahead < 0 && packet->syndrome == ROCE_ACK_MOST_CREDITS && requester->paused) {
		roce_requester_wait_afresh(transport);
		roce_requester_arm(transport);
		roce_make_ready(transport);
	} else if (ahead >= 0 || packet->syndrome == ROCE_NAK_SEQUENCE) {
		requester->puzzled_at = transport->port->now;
		requester->puzzling_psn = packet->psn + (packet->syndrome < ROCE_RNR_NAK);
		requester->puzzling_syndrome = ROCE_NAK_SEQUENCE;
	}
}

void roce_take_response(struct roce_transport *transport, const struct roce_packet *packet)
{
	struct roce_requester *requester = &transport->requester;
	struct soft_qp *qp = transport->qp;
	int32_t ahead = roce_psn_ahead(packet->psn, requester->oldest.psn);
	uint32_t psn = requester->oldest.psn + (uint32_t)ahead;
	uint8_t kind = packet->syndrome & ROCE_SYNDROME_KIND;
	bool bare = packet->opcode == ROCE_ACKNOWLEDGE;

	if (vb_unlikely(qp->state != IBV_QPS_RTS && qp->state != IBV_QPS_SQD))
		return;
	if (vb_unlikely(bare && (packet->length || (kind > ROCE_RNR_NAK && kind != ROCE_NAK))))
		return;
	requester->heard_at = transport->port->now;
	if ((uint32_t)ahead >= qp->attr.sq_psn - requester->oldest.psn)
		return take_untimely(transport, packet, ahead);

	if (vb_unlikely(!acknowledge(transport, psn + (bare && kind == ROCE_ACK)))) {
		if (packet->syndrome > ROCE_NAK_SEQUENCE) {
			requester->puzzled_at = transport->port->now;
			requester->puzzling_syndrome = packet->syndrome;
		}
		imply_nak(transport, psn);
	} else if (!bare) {
		take_data(transport, packet);
	} else if (vb_unlikely(kind != ROCE_ACK)) {
		take_nak(transport, packet->syndrome);
	}
}
