/*
 * A burst's arrival: whom it reaches, its sequence, and remote access (IBA 9.7.4 and 9.9.3).
 *
 * An adapter pins memory, so it finds none missing until the owner's QPs have gone too. Memory that
 * has vanished is therefore met with silence, which is what the requester of a dead peer hears.
 */
#include <string.h>

#include "transport.h"

/* A PSN up to this far behind is a duplicate. */
#define DUPLICATE_RANGE (1U << 23)

static bool listens_to(const struct qp *qp, const struct qp *sender)
{
	enum ibv_qp_type type = sender->type == IBV_QPT_XRC_SEND ? IBV_QPT_XRC_RECV
				: sender->type == MODEL_QPT_DCI	 ? MODEL_QPT_DCT
								 : sender->type;

	return qp->type == type && is_listening(qp);
}

/* UC drops the message and a DC target the connection, and both carry on. */
static enum answer reject(struct qp *qp, enum answer answer, enum ibv_event_type event)
{
	if (is_reliable(qp) && !is_dc(qp)) {
		qp_fail(qp);
		qp_event(qp, event);
	}
	return answer;
}

static unsigned right_for(enum ibv_wr_opcode opcode)
{
	if (is_atomic(opcode))
		return IBV_ACCESS_REMOTE_ATOMIC;
	return is_write(opcode) ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
}

static bool perform_atomic(struct qp *qp, const struct context *owner, uint64_t address,
			   const struct burst *burst)
{
	const struct request *request = burst->request;
	struct flow *flow = flow_of(qp);
	uint64_t old, new;

	if (!memory_read(owner, address, &old, sizeof(old)))
		return false;
	if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		new = old + request->compare_add;
	else
		new = old == request->compare_add ? request->swap : old;
	if (new != old && !memory_write(owner, address, &new, sizeof(new)))
		return false;
	memcpy(burst->bytes, &old, sizeof(old));
	flow->has_atomic = true;
	flow->atomic_psn = burst->psn;
	flow->atomic_result = old;
	return true;
}

static bool touch(struct qp *qp, const struct context *owner, uint64_t address,
		  const struct burst *burst)
{
	if (is_atomic(burst->request->opcode))
		return perform_atomic(qp, owner, address, burst);
	if (is_write(burst->request->opcode))
		return memory_write(owner, address, burst->bytes, burst->length);
	return memory_read(owner, address, burst->bytes, burst->length);
}

static enum answer access_memory(struct qp *qp, struct srq *srq, const struct burst *burst)
{
	const struct request *request = burst->request;
	const struct pd *pd = qp->type == IBV_QPT_XRC_RECV ? srq->pd : qp->pd;
	bool notifies = has_immediate(request->opcode) && is_last(burst);
	unsigned right = right_for(request->opcode);
	uint64_t address = 0;

	if (!(qp->attr.qp_access_flags & right))
		return reject(qp, NAK_INVALID_REQUEST, IBV_EVENT_QP_REQ_ERR);
	if ((fetches(request->opcode) && !qp->attr.max_dest_rd_atomic && !is_dc(qp)) ||
	    (is_atomic(request->opcode) && request->remote_address % sizeof(uint64_t)))
		return reject(qp, NAK_INVALID_REQUEST, IBV_EVENT_QP_ACCESS_ERR);
	if (burst->total && !remote_address(qp, pd, burst, right, &address))
		return reject(qp, NAK_ACCESS, IBV_EVENT_QP_ACCESS_ERR);
	if (notifies && !receive_take(qp, srq))
		return NAK_NOT_READY;
	if (burst->total && !touch(qp, pd->context, address, burst))
		return SILENCE;
	if (notifies)
		receive_complete_write(qp, srq, burst);
	return ACK;
}

/* Only a message that needs several packets at either MTU shows that they differ. */
static bool packets_fit(const struct qp *qp, const struct burst *burst)
{
	uint32_t ours = mtu_bytes(qp->attr.path_mtu);
	uint32_t theirs = mtu_bytes(burst->sender->attr.path_mtu);

	return ours == theirs || (burst->total <= ours && burst->total <= theirs);
}

static enum answer execute(struct qp *qp, const struct burst *burst)
{
	struct srq *srq = qp->srq;

	if (qp->type == IBV_QPT_XRC_RECV) {
		srq = srq_find(burst->request->remote_srq);
		if (!srq || srq->type != IBV_SRQT_XRC || srq->xrcd != qp->xrcd)
			return reject(qp, NAK_INVALID_REQUEST, IBV_EVENT_QP_REQ_ERR);
	}
	if (!packets_fit(qp, burst))
		return reject(qp, NAK_INVALID_REQUEST, IBV_EVENT_QP_ACCESS_ERR);
	return is_send(burst->request->opcode) ? receive_send(qp, srq, burst)
					       : access_memory(qp, srq, burst);
}

/* Only a read is carried out again. */
static enum answer answer_duplicate(struct qp *qp, const struct burst *burst)
{
	const struct flow *flow = flow_of(qp);

	if (burst->request->opcode == IBV_WR_RDMA_READ)
		return execute(qp, burst);
	if (!is_atomic(burst->request->opcode))
		return ACK;
	if (!flow->has_atomic || flow->atomic_psn != burst->psn)
		return SILENCE;
	memcpy(burst->bytes, &flow->atomic_result, sizeof(flow->atomic_result));
	return ACK;
}

static enum answer respond(struct qp *qp, const struct burst *burst)
{
	struct flow *flow = flow_of(qp);
	enum answer answer;
	uint32_t behind;

	if (qp->attr.qp_state == IBV_QPS_RTR && !flow->established)
		qp_event(qp, IBV_EVENT_COMM_EST);
	flow->established = true;

	/* UC follows whatever PSN begins a message. */
	if (!is_reliable(qp) && !burst->offset) {
		qp->attr.rq_psn = burst->psn;
		flow->received = 0;
	}
	behind = (qp->attr.rq_psn - burst->psn) & PSN_MASK;
	if (behind)
		return is_reliable(qp) && behind <= DUPLICATE_RANGE ? answer_duplicate(qp, burst)
								    : SILENCE;
	if (burst->offset != flow->received)
		return reject(qp, NAK_INVALID_REQUEST, IBV_EVENT_QP_REQ_ERR);

	answer = execute(qp, burst);
	if (answer == ACK) {
		qp->attr.rq_psn = (burst->psn + burst->packets) & PSN_MASK;
		flow->received = is_last(burst) ? 0 : burst->offset + burst->length;
	}
	return answer;
}

static bool is_amid_message(const struct qp *initiator, const struct qp *target)
{
	const struct flow *flow = flow_of(initiator);

	return flow->busy && flow->sent && flow->request.remote_qp == target->number;
}

/*
 * A DC connection lasts for one message, and takes its PSN from the initiator. Hardware holds many
 * at once, and the model one. A packet with the wrong key is dropped.
 */
static enum answer respond_as_target(struct qp *qp, const struct burst *burst)
{
	struct flow *flow = flow_of(qp);
	const struct qp *last = qp_find(flow->initiator);

	if (burst->request->dc_key != qp->dc_key)
		return SILENCE;
	if (last && last != burst->sender && is_amid_message(last, qp))
		return OCCUPIED;
	flow->initiator = burst->sender->number;
	return execute(qp, burst);
}

enum answer deliver(uint32_t number, const struct burst *burst)
{
	struct qp *qp = qp_find(number);
	enum answer answer;

	if (burst->sender->type == IBV_QPT_RAW_PACKET) {
		frame_deliver(burst);
		return SILENCE;
	}
	if (!qp || !path_reaches_port(burst->path) || !listens_to(qp, burst->sender))
		return SILENCE;
	if (qp->type == IBV_QPT_UD) {
		datagram_receive(qp, burst);
		return SILENCE;
	}
	if (qp->type == MODEL_QPT_DCT)
		return respond_as_target(qp, burst);
	/* A packet does not name its sender, so the answer goes to the responder's peer. */
	answer = respond(qp, burst);
	if (qp->attr.dest_qp_num != burst->sender->number || !path_reaches_port(&qp->attr.ah_attr))
		return SILENCE;
	return answer;
}
