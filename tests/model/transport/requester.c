/* The send queue: a request's checks, its bursts and retries, and its completion (IBA 9.7). */
#include <string.h>

#include "transport.h"

#define MAX_MESSAGE (1ULL << 31)
#define PORT_MTU IBV_MTU_4096
/* The interface's MTU, and a header with a tag. */
#define MAX_FRAME (9000 + 18)
#define RNR_FOR_EVER 7
#define NEVER UINT64_MAX

static enum ibv_wc_opcode completion_opcode(enum ibv_wr_opcode opcode)
{
	switch (opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return IBV_WC_RDMA_WRITE;
	case IBV_WR_RDMA_READ:
		return IBV_WC_RDMA_READ;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return IBV_WC_COMP_SWAP;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return IBV_WC_FETCH_ADD;
	case IBV_WR_BIND_MW:
		return IBV_WC_BIND_MW;
	case IBV_WR_LOCAL_INV:
		return IBV_WC_LOCAL_INV;
	default:
		return IBV_WC_SEND;
	}
}

static void finish(struct qp *qp, enum ibv_wc_status status)
{
	struct flow *flow = flow_of(qp);
	const struct request *request = &flow->request;
	struct completion completion = {
		.qp = qp,
		.cookie = request->cookie,
		.cause = request->opcode,
		.wc = { .status = status,
			.opcode = completion_opcode(request->opcode),
			.byte_len = status == IBV_WC_SUCCESS ? flow->length : 0 },
	};

	flow->busy = false;
	if (status != IBV_WC_SUCCESS || qp->signal_all || (request->flags & IBV_SEND_SIGNALED))
		qp_complete(qp->send_cq, &completion);
	else if (device->retire)
		device->retire(qp, request->cookie);
}

static void fail(struct qp *qp, enum ibv_wc_status status)
{
	if (is_reliable(qp) || qp->type == IBV_QPT_RAW_PACKET) {
		qp_fail(qp);
	} else if (qp->attr.qp_state != IBV_QPS_ERR) {
		qp->attr.qp_state = IBV_QPS_SQE;
		qp->attr.sq_draining = false;
	}
	finish(qp, status);
}

static struct buffers buffers_of(const struct qp *qp)
{
	const struct request *request = &flow_of(qp)->request;

	return (struct buffers){ qp->pd, request->list, request->count };
}

static uint32_t destination(const struct qp *qp)
{
	return is_addressed(qp) ? flow_of(qp)->request.remote_qp : qp->attr.dest_qp_num;
}

static bool take_request(struct qp *qp)
{
	struct flow *flow = flow_of(qp);
	struct request *request = &flow->request;

	/* So that a device need set only what its descriptor has. */
	memset(request, 0, sizeof(*request));
	if (qp->type == IBV_QPT_XRC_RECV || !device->next_request(qp, request))
		return false;
	flow->busy = true;
	flow->length = request->inline_length + buffers_length(buffers_of(qp));
	flow->sent = flow->resume_ns = 0;
	flow->timeouts = flow->refusals = 0;
	flow->unanswered = false;
	return true;
}

static bool is_local(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_BIND_MW || opcode == IBV_WR_LOCAL_INV || opcode == MODEL_WR_NOTHING;
}

static bool is_allowed(const struct qp *qp, const struct request *request)
{
	enum ibv_wr_opcode opcode = request->opcode;

	if (opcode == MODEL_WR_NOTHING)
		return true;
	if (qp->type == IBV_QPT_RAW_PACKET)
		return opcode == IBV_WR_SEND;
	if (qp->type == IBV_QPT_UD)
		return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
	if (fetches(opcode))
		return is_reliable(qp) && !(request->flags & IBV_SEND_INLINE);
	return is_send(opcode) || is_write(opcode) || is_local(opcode);
}

static uint64_t longest_message(const struct qp *qp)
{
	if (qp->type == IBV_QPT_RAW_PACKET)
		return MAX_FRAME;
	return qp->type == IBV_QPT_UD ? mtu_bytes(PORT_MTU) : MAX_MESSAGE;
}

static enum ibv_wc_status check_request(const struct qp *qp)
{
	const struct flow *flow = flow_of(qp);

	if (!is_allowed(qp, &flow->request))
		return IBV_WC_LOC_QP_OP_ERR;
	if (flow->length > longest_message(qp))
		return IBV_WC_LOC_LEN_ERR;
	if (is_atomic(flow->request.opcode) && flow->length < sizeof(uint64_t))
		return IBV_WC_LOC_LEN_ERR;
	return IBV_WC_SUCCESS;
}

static void perform_locally(struct qp *qp)
{
	const struct request *request = &flow_of(qp)->request;

	if (request->opcode == MODEL_WR_NOTHING ||
	    (request->opcode == IBV_WR_BIND_MW
		     ? window_bind(qp, request)
		     : window_invalidate(qp->pd, request->key_to_invalidate)))
		finish(qp, IBV_WC_SUCCESS);
	else
		fail(qp, IBV_WC_MW_BIND_ERR);
}

static struct burst next_burst(const struct qp *qp)
{
	static uint8_t bytes[BURST_BYTES];
	const struct flow *flow = flow_of(qp);
	bool datagram = qp->type == IBV_QPT_UD;
	uint32_t mtu = mtu_bytes(datagram ? PORT_MTU : qp->attr.path_mtu);
	uint64_t left = flow->length - flow->sent;
	uint32_t length = left < sizeof(bytes) ? left : sizeof(bytes);

	return (struct burst){
		.sender = qp,
		.request = &flow->request,
		.path = is_addressed(qp) ? &flow->request.path : &qp->attr.ah_attr,
		.psn = qp->attr.sq_psn,
		.packets = length ? (length + mtu - 1) / mtu : 1,
		.offset = flow->sent,
		.total = flow->length,
		.length = length,
		.bytes = bytes,
	};
}

static bool load(const struct qp *qp, const struct burst *burst)
{
	/* A message with any inline bytes is one burst. */
	uint32_t head = burst->request->inline_length;

	if (fetches(burst->request->opcode))
		return true;
	memcpy(burst->bytes, burst->request->bytes, head);
	return buffers_gather(buffers_of(qp), burst->offset, burst->bytes + head,
			      burst->length - head) == COPIED;
}

static void advance(struct qp *qp, const struct burst *burst)
{
	struct flow *flow = flow_of(qp);

	if (fetches(burst->request->opcode) &&
	    buffers_scatter(buffers_of(qp), burst->offset, burst->bytes, burst->length) != COPIED) {
		fail(qp, IBV_WC_LOC_PROT_ERR);
		return;
	}
	qp->attr.sq_psn = (burst->psn + burst->packets) & PSN_MASK;
	flow->sent += burst->length;
	flow->timeouts = flow->refusals = 0;
	if (is_last(burst))
		finish(qp, IBV_WC_SUCCESS);
}

/* IBA 9.7.5.2.8: 10, 20, 30, 40, 60, 80, 120 us and so on, with 0 for the longest. */
static uint64_t rnr_delay_ns(unsigned code)
{
	code = code % 32 ?: 32;
	if (code == 1)
		return 10000;
	return (code % 2 ? 15000ULL : 10000ULL) << code / 2;
}

static void wait_for_receive(struct qp *qp)
{
	struct flow *flow = flow_of(qp);

	flow->timeouts = 0;
	if (qp->attr.rnr_retry != RNR_FOR_EVER && flow->refusals++ >= qp->attr.rnr_retry)
		fail(qp, IBV_WC_RNR_RETRY_EXC_ERR);
	else
		flow->resume_ns =
			now_ns() + rnr_delay_ns(qp_find(destination(qp))->attr.min_rnr_timer);
}

static void wait_for_timeout(struct qp *qp)
{
	struct flow *flow = flow_of(qp);

	flow->unanswered = true;
	flow->resume_ns = qp->attr.timeout ? now_ns() + (4096ULL << qp->attr.timeout % 32) : NEVER;
}

static void transmit(struct qp *qp)
{
	struct burst burst = next_burst(qp);
	enum answer answer;

	if (!load(qp, &burst)) {
		fail(qp, IBV_WC_LOC_PROT_ERR);
		return;
	}
	answer = deliver(destination(qp), &burst);
	switch (is_reliable(qp) ? answer : ACK) {
	case ACK:
		advance(qp, &burst);
		break;
	case OCCUPIED:
		break;
	case SILENCE:
		wait_for_timeout(qp);
		break;
	case NAK_NOT_READY:
		wait_for_receive(qp);
		break;
	case NAK_INVALID_REQUEST:
		fail(qp, IBV_WC_REM_INV_REQ_ERR);
		break;
	case NAK_ACCESS:
		fail(qp, IBV_WC_REM_ACCESS_ERR);
		break;
	case NAK_OPERATION:
		fail(qp, IBV_WC_REM_OP_ERR);
		break;
	}
}

static void start(struct qp *qp)
{
	struct flow *flow = flow_of(qp);
	enum ibv_wc_status status = check_request(qp);

	if (is_atomic(flow->request.opcode))
		flow->length = sizeof(uint64_t);
	if (status != IBV_WC_SUCCESS)
		fail(qp, status);
	else if (is_local(flow->request.opcode))
		perform_locally(qp);
	else
		transmit(qp);
}

/* A fence needs nothing, since no request starts before the one ahead has ended. */
bool requester_step(struct qp *qp)
{
	struct flow *flow = flow_of(qp);
	uint64_t sent = flow->sent;
	bool timed_out = flow->unanswered;

	if (!flow->busy) {
		if (!take_request(qp))
			return false;
		start(qp);
		return true;
	}
	if (now_ns() < flow->resume_ns)
		return false;
	flow->unanswered = false;
	if (timed_out && flow->timeouts++ >= qp->attr.retry_cnt)
		fail(qp, IBV_WC_RETRY_EXC_ERR);
	else
		transmit(qp);
	/* A retry in vain must not keep the model from resting. */
	return !flow->busy || flow->sent != sent;
}

bool requester_flush_one(struct qp *qp)
{
	if (!flow_of(qp)->busy && !take_request(qp))
		return false;
	finish(qp, IBV_WC_WR_FLUSH_ERR);
	return true;
}
