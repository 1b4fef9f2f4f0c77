/* A QP with its CQs, and the steps that connect it. */
#ifndef VB_TESTS_ENDPOINT_H
#define VB_TESTS_ENDPOINT_H

#include "differences.h"
#include "memory.h"

/* SETTINGS() gives defaults, which its arguments then override. */
#pragma GCC diagnostic ignored "-Woverride-init"

/* In a test of two peers, by convention. */
enum {
	REQUESTER,
	RESPONDER
};

#define QKEY 0x11223344
#define RNR_FOR_EVER 7
/* The space for a global route header at the start of every UD receive. */
#define GRH_BYTES 40

struct settings {
	enum ibv_qp_type type;
	uint32_t depth;
	uint32_t sges;
	uint32_t max_inline;
	bool signal_all;
	/* If not 0, the send_ops_flags of a QP that posts through ibv_wr_*. */
	uint64_t send_ops;
	/* Left NULL: the device's PD, new CQs, no SRQ, and no channel for the new CQs. */
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
	struct ibv_comp_channel *channel;
	unsigned access;
	uint8_t timeout;
	uint8_t retry_cnt;
	uint8_t rnr_retry;
	uint8_t min_rnr_timer;
	/* Negative for the device's limit. */
	int max_rd_atomic;
	int max_dest_rd_atomic;
	/* Zero for the port's. */
	enum ibv_mtu mtu;
};

#define SETTINGS(qp_type, ...)                                                                     \
	(&(struct settings){ .type = (qp_type),                                                    \
			     .depth = 64,                                                          \
			     .sges = 1,                                                            \
			     .access = REMOTE_ACCESS,                                              \
			     .timeout = 17,                                                        \
			     .retry_cnt = 7,                                                       \
			     .rnr_retry = RNR_FOR_EVER,                                            \
			     .min_rnr_timer = 12,                                                  \
			     .max_rd_atomic = -1,                                                  \
			     .max_dest_rd_atomic = -1,                                             \
			     __VA_ARGS__ })
#define RC(...) SETTINGS(IBV_QPT_RC, __VA_ARGS__)
#define UC(...) SETTINGS(IBV_QPT_UC, __VA_ARGS__)
#define UD(...) SETTINGS(IBV_QPT_UD, __VA_ARGS__)

/*
 * For tests that wait for the retries to run out: three short tries. On some devices a living peer
 * can miss them all, so what must succeed first needs transfer_rehearse() or set_patience().
 */
#define IMPATIENT .timeout = short_timeout(), .retry_cnt = 2
/*
 * For a request that goes unanswered while the test does other things. Only the software device
 * gets 17 s for its usual 4: the others would also wait that much longer for their first retry.
 */
#define PATIENT .timeout = (device_is_software() ? 19 : 17)

struct address {
	union ibv_gid gid;
	uint32_t qp_num;
	uint32_t psn;
	uint64_t lid;
};

struct endpoint {
	struct settings settings;
	struct ibv_qp *qp;
	/* NULL without send_ops. */
	struct ibv_qp_ex *builder;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	/* As written back by the device. */
	struct ibv_qp_cap cap;
	struct address self;
	struct address peer;
	/* A UD endpoint's way to `peer`, once in RTS. */
	struct ibv_ah *ah;
	/* The rest is for iWARP. The rank that it has met and is yet to connect to, or -1. */
	int met;
	/* Of its latest connection. */
	struct rdma_cm_id *id;
	/* After connect_to_itself(), the endpoint that receives in its place. */
	struct endpoint *twin;
	/* Its peer refused a request that had completed, and so may those behind that have. */
	bool refused_late;
	uint64_t created_ms;
};

static inline bool is_requester(void)
{
	return peer_rank() == REQUESTER;
}

/* In RESET, and its own peer until told otherwise. */
struct endpoint *new_endpoint(const struct settings *settings);
/* Trades addresses with that rank's endpoint. */
void meet(struct endpoint *endpoint, int rank);
/*
 * Takes a QP from RESET, INIT or RTR through each state up to `state`. On iWARP, RTS waits for the
 * peer that it has met to ask for it too; having met nobody, it gets a silent peer in this process.
 */
void bring_up(struct endpoint *endpoint, enum ibv_qp_state state);
/* One transition, with its required attributes. */
void move_to(struct endpoint *endpoint, enum ibv_qp_state state);

/* Each returns once both ends are in RTS. */
struct endpoint *connect_to(int rank, const struct settings *settings);
struct endpoint *connect_pair(const struct settings *settings);
void connect_locally(struct endpoint *one, struct endpoint *other);
/* On iWARP, which cannot, a twin takes its receives. destroy_loop() destroys both QPs. */
void connect_to_itself(struct endpoint *endpoint);
void destroy_loop(struct endpoint *endpoint);
/* Each to the partner's of the same index. */
void connect_all(struct endpoint *const *endpoints, size_t count);
/* Through RESET, to the same QP of the partner's, which does the same. */
void reconnect(struct endpoint *endpoint);
/* Where a slow peer can miss its retries, gives an idle RC QP those of `settings`. */
void set_patience(const struct endpoint *endpoint, const struct settings *settings);

/* A valid value for every attribute. */
struct ibv_qp_attr attributes_for(const struct endpoint *endpoint, enum ibv_qp_state state);
/* What the specification requires for INIT, RTR or RTS, coming from the state before. */
int required_mask(enum ibv_qp_type type, enum ibv_qp_state state);
struct ibv_ah_attr path_to(const struct address *address, bool global);

struct ibv_qp_attr query(const struct endpoint *endpoint, int mask);
enum ibv_qp_state state_of(const struct endpoint *endpoint);
/* A device may report a failure just before it enters ERR or SQE. The software device may not. */
void expect_state(const struct endpoint *endpoint, enum ibv_qp_state state);
/* Where the payload starts in a receive buffer. */
size_t header_bytes(const struct endpoint *endpoint);

#define new_endpoint(...) PEER_HERE(new_endpoint(__VA_ARGS__))
#define meet(...) PEER_HERE(meet(__VA_ARGS__))
#define bring_up(...) PEER_HERE(bring_up(__VA_ARGS__))
#define move_to(...) PEER_HERE(move_to(__VA_ARGS__))
#define connect_to(...) PEER_HERE(connect_to(__VA_ARGS__))
#define connect_pair(...) PEER_HERE(connect_pair(__VA_ARGS__))
#define reconnect(endpoint) PEER_HERE(reconnect(endpoint))
#define expect_state(endpoint, state) PEER_HERE(expect_state(endpoint, state))
#define await_state(endpoint, state) peer_await(state_of(endpoint) == (state))

/* Declares a test for each type of QP, which calls function(type). */
#define FOR_CONNECTED_TYPES(function, count)                                                       \
	PEER_CASE(function, rc, count, IBV_QPT_RC);                                                \
	PEER_CASE(function, uc, count, IBV_QPT_UC)
#define FOR_ALL_TYPES(function, count)                                                             \
	FOR_CONNECTED_TYPES(function, count);                                                      \
	PEER_CASE(function, ud, count, IBV_QPT_UD)

#endif
