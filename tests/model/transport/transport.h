/*
 * A QP carries out one request at a time, as a series of bursts. A burst stands for consecutive
 * packets of one message: the requester hands it to the responder, and has its answer at once.
 * Sequence numbers and states live in qp->attr, where a query finds them.
 */
#ifndef VB_TESTS_MODEL_TRANSPORT_H
#define VB_TESTS_MODEL_TRANSPORT_H

#include "tests/model/model.h"

/* A multiple of every MTU. */
#define BURST_BYTES (64 * 1024)
#define PSN_MASK 0xffffff

/* What a QP is in the middle of. RESET clears it. */
struct flow {
	/* As a requester */
	bool busy;
	struct request request;
	uint64_t length, sent;
	unsigned timeouts, refusals;
	/* Nothing is sent before this time. If `unanswered`, it is then a time-out. */
	uint64_t resume_ns;
	bool unanswered;
	bool announce_drain;

	/* As a responder */
	bool established;
	uint64_t received;
	/* A receive is taken at a message's start, and outlasts one that is dropped. */
	bool holds_receive;
	struct receive receive;
	/* By number, since nothing keeps an XRC SRQ from being destroyed meanwhile. */
	uint32_t receive_srq;
	/* The last atomic, to answer its duplicate. */
	bool has_atomic;
	uint32_t atomic_psn;
	uint64_t atomic_result;
	bool announce_last_receive;
	/* The number of the initiator that a DC target heard last. */
	uint32_t initiator;
};

struct burst {
	const struct qp *sender;
	const struct request *request;
	const struct ibv_ah_attr *path;
	uint32_t psn, packets;
	/* Its place in a message of `total` bytes. */
	uint64_t offset, total;
	uint32_t length;
	/* What it carries, or the room for what it fetches. */
	uint8_t *bytes;
};

enum answer {
	SILENCE,
	ACK,
	/* From a DC target in the middle of another's message. It costs no retry. */
	OCCUPIED,
	NAK_NOT_READY,
	NAK_INVALID_REQUEST,
	NAK_ACCESS,
	NAK_OPERATION
};

/* A list of a program's buffers, with the domain that their keys must belong to. */
struct buffers {
	const struct pd *pd;
	const struct ibv_sge *list;
	uint32_t count;
};

enum outcome {
	COPIED,
	TOO_SHORT,
	FORBIDDEN,
	VANISHED
};

static inline struct flow *flow_of(const struct qp *qp)
{
	return qp->flow;
}

static inline bool is_reliable(const struct qp *qp)
{
	return qp->type != IBV_QPT_UC && qp->type != IBV_QPT_UD && qp->type != IBV_QPT_RAW_PACKET;
}

static inline bool is_listening(const struct qp *qp)
{
	enum ibv_qp_state state = qp->attr.qp_state;

	return state != IBV_QPS_RESET && state != IBV_QPS_INIT && state != IBV_QPS_ERR;
}

/* Whether each request says where it goes. */
static inline bool is_addressed(const struct qp *qp)
{
	return qp->type == IBV_QPT_UD || qp->type == MODEL_QPT_DCI;
}

static inline bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
	       opcode == IBV_WR_SEND_WITH_INV;
}

static inline bool is_write(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

static inline bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool is_last(const struct burst *burst)
{
	return burst->offset + burst->length == burst->total;
}

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

/* keys.c */

/* The program's address for a range that a key opens with these rights. */
bool local_address(const struct pd *pd, const struct ibv_sge *sge, unsigned rights,
		   uint64_t *address);
bool remote_address(const struct qp *qp, const struct pd *pd, const struct burst *burst,
		    unsigned rights, uint64_t *address);
bool window_bind(struct qp *qp, const struct request *request);
bool window_invalidate(const struct pd *pd, uint32_t value);
void windows_forget_qp(const struct qp *qp);

/* buffers.c */

uint64_t buffers_length(struct buffers buffers);
/* What a scatter would give, short of touching memory. */
enum outcome buffers_check(struct buffers buffers, uint64_t offset, uint32_t length);
enum outcome buffers_gather(struct buffers buffers, uint64_t offset, void *to, uint32_t length);
enum outcome buffers_scatter(struct buffers buffers, uint64_t offset, const void *from,
			     uint32_t length);

/* qp.c */

/* Its queues are flushed from its next turn on. */
void qp_fail(struct qp *qp);
void qp_complete(struct cq *cq, struct completion *completion);

/* requester.c: both tell whether anything happened. */

bool requester_step(struct qp *qp);
bool requester_flush_one(struct qp *qp);

/* responder.c */

/* Takes a burst to the QP of that number, and brings back what the sender hears. */
enum answer deliver(uint32_t number, const struct burst *burst);

/* receives.c */

/* `srq` is NULL for the QP's own queue. */
enum answer receive_send(struct qp *qp, struct srq *srq, const struct burst *burst);
bool receive_take(struct qp *qp, struct srq *srq);
void receive_complete_write(struct qp *qp, struct srq *srq, const struct burst *burst);
bool receive_flush_one(struct qp *qp);

/* datagram.c */

enum route_header route_header_of(const struct ibv_ah_attr *path);
void datagram_receive(struct qp *qp, const struct burst *burst);

/* frames.c */

void frame_deliver(const struct burst *burst);

#endif
