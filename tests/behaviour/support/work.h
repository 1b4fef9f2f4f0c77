/* Posting work, and holding completions against what it should give. */
#ifndef VB_TESTS_WORK_H
#define VB_TESTS_WORK_H

#include "endpoint.h"

/* How long a test watches for something that must not happen. */
#define QUIET_MS 15

/* Sizes that a device is likely to carry in different ways. */
#define SMALL ((size_t)8)
#define MEDIUM ((size_t)3000)
#define LARGE (300 * KIB + 5)

struct work {
	enum ibv_wr_opcode opcode;
	uint64_t id;
	/* One SGE, or none if its length is 0; or else a list. */
	struct ibv_sge local;
	struct ibv_sge *list;
	int list_length;
	struct remote remote;
	unsigned flags;
	bool unsignalled;
	/* In host order. */
	uint32_t immediate;
	uint64_t compare_add;
	uint64_t swap;
	/* The key to invalidate, or the one that a bind gives. */
	uint32_t key;
	struct ibv_mw *window;
	struct ibv_mw_bind_info range;
	/* On UD, 0 stands for QKEY. */
	uint32_t qkey;
	/* On XRC. */
	uint32_t srq_num;
};

#define WORK(...) (&(struct work){ .opcode = __VA_ARGS__ })

/*
 * A send with immediate data, or where there is none, such a write: alike if they carry no bytes.
 */
enum ibv_wr_opcode immediate_opcode(void);
/* A send, with immediate data if the device has that; and the check of its receive. */
enum ibv_wr_opcode fullest_send(void);
void expect_fullest_send(const struct ibv_wc *wc, uint32_t immediate);
#define expect_fullest_send(...) PEER_HERE(expect_fullest_send(__VA_ARGS__))

/* The request points into `work`. A UD request goes to the endpoint's peer. */
struct ibv_send_wr request_for(const struct endpoint *endpoint, struct work *work);
/* These return the call's error, having checked that bad_wr then names the request. */
int try_post_request(const struct endpoint *endpoint, struct ibv_send_wr *request);
int try_post(const struct endpoint *endpoint, struct work *work);
/* To the endpoint's SRQ, if it has one. */
int try_post_receive_list(const struct endpoint *endpoint, uint64_t id, struct ibv_sge *list,
			  int length);
int try_post_receive(const struct endpoint *endpoint, uint64_t id, struct ibv_sge sge);
/* All in one call. */
void post_chain(const struct endpoint *endpoint, struct work *works, size_t count);

/* post(endpoint, IBV_WR_SEND, .id = 1, .local = whole(buffer)) */
#define post(endpoint, ...) expect_ok(try_post(endpoint, WORK(__VA_ARGS__)))
#define post_receive(...) expect_ok(try_post_receive(__VA_ARGS__))
#define NO_DATA ((struct ibv_sge){ 0, 0, 0 })

bool is_atomic(enum ibv_wr_opcode opcode);
bool is_send(enum ibv_wr_opcode opcode);
bool has_immediate(enum ibv_wr_opcode opcode);
bool consumes_receive(enum ibv_wr_opcode opcode);
/* Whether data comes back to the requester. */
bool fetches(enum ibv_wr_opcode opcode);
/* The remote right that a write, a read or an atomic needs. */
int right_for(enum ibv_wr_opcode opcode);
enum ibv_wc_opcode completion_opcode(enum ibv_wr_opcode opcode);
void require_atomics(void);
/* Skips the test if the device lacks the operation. */
void require_opcode(enum ibv_wr_opcode opcode);

/* Polls once. */
bool poll_one(struct ibv_cq *cq, struct ibv_wc *wc);
struct ibv_wc next_completion(struct ibv_cq *cq);
void expect_status(const struct ibv_wc *wc, enum ibv_wc_status status);
struct ibv_wc expect_completion(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status);
/*
 * The next completion of the send queue, or of the receive queue. On iWARP, a send or write that
 * the peer refuses may succeed instead, and then the QP must fail with the matching event.
 */
struct ibv_wc expect_send_status(const struct endpoint *endpoint, uint64_t id,
				 enum ibv_wc_status status);
struct ibv_wc expect_receive_status(const struct endpoint *endpoint, uint64_t id,
				    enum ibv_wc_status status);
/* A successful receive of `length` bytes, not counting a UD header. */
struct ibv_wc expect_received(const struct endpoint *endpoint, uint64_t id, size_t length);
/* Returns once the peer has carried out the completed requests, which must be all there are. */
void await_delivery(const struct endpoint *endpoint);
/* The status of a request that is posted after this call, to a peer that has gone. */
enum ibv_wc_status status_without_peer(const struct endpoint *endpoint);
/* As expect_quiet(), for sends that wait for receives. On iWARP they complete nonetheless. */
void expect_no_delivery(const struct endpoint *endpoint);
/* Posts, and waits for success, and for a write to land. */
struct ibv_wc perform_work(const struct endpoint *endpoint, struct work *work);
/* Polls once; and polls both of an endpoint's CQs for QUIET_MS. */
void expect_empty(struct ibv_cq *cq);
void expect_quiet(const struct endpoint *endpoint);
/* Keeps polling an empty CQ, as a busy program would, until that rank calls peer_wake(). */
void poll_until_woken(struct ibv_cq *cq, int rank);

/*
 * On iWARP a send waits only a second for its receive, which a busy machine can miss. So a receiver
 * announces what it has posted, and the sender awaits that: before it sends or, if its sends are
 * meant to wait, before it polls. On other devices, these do nothing.
 */
void announce_receives(const struct endpoint *endpoint, int rank);
void await_receives(int rank);
/* Both of those, with the partner. */
void agree_on_receives(const struct endpoint *endpoint);
/* Part of announcing: skips the test if the second has passed, and the connection has ended. */
void skip_if_receives_came_late(const struct endpoint *endpoint);

#define perform(endpoint, ...) PEER_HERE(perform_work(endpoint, WORK(__VA_ARGS__)))
#define expect_done(endpoint, id) expect_send_status(endpoint, id, IBV_WC_SUCCESS)

#define post_chain(...) PEER_HERE(post_chain(__VA_ARGS__))
#define next_completion(cq) PEER_HERE(next_completion(cq))
#define expect_status(...) PEER_HERE(expect_status(__VA_ARGS__))
#define expect_completion(...) PEER_HERE(expect_completion(__VA_ARGS__))
#define expect_send_status(...) PEER_HERE(expect_send_status(__VA_ARGS__))
#define expect_receive_status(...) PEER_HERE(expect_receive_status(__VA_ARGS__))
#define expect_received(...) PEER_HERE(expect_received(__VA_ARGS__))
#define await_delivery(endpoint) PEER_HERE(await_delivery(endpoint))
#define expect_no_delivery(endpoint) PEER_HERE(expect_no_delivery(endpoint))
#define expect_empty(cq) PEER_HERE(expect_empty(cq))
#define expect_quiet(endpoint) PEER_HERE(expect_quiet(endpoint))
#define poll_until_woken(...) PEER_HERE(poll_until_woken(__VA_ARGS__))
#define await_receives(rank) PEER_HERE(await_receives(rank))
#define agree_on_receives(endpoint) PEER_HERE(agree_on_receives(endpoint))

/* Declares a test for each size, which calls function(..., size). */
#define FOR_SIZES(function, variant, count, ...)                                                   \
	PEER_CASE(function, variant##_small, count, __VA_ARGS__, SMALL);                           \
	PEER_CASE(function, variant##_medium, count, __VA_ARGS__, MEDIUM);                         \
	PEER_CASE(function, variant##_large, count, __VA_ARGS__, LARGE)
#define FOR_EACH_SIZE(function, count)                                                             \
	PEER_CASE(function, small, count, SMALL);                                                  \
	PEER_CASE(function, medium, count, MEDIUM);                                                \
	PEER_CASE(function, large, count, LARGE)

/* Declares a test for each kind of operation and size, which calls function(opcode, size). */
#define FOR_ONE_SIDED_OPERATIONS(function, count)                                                  \
	FOR_SIZES(function, write, count, IBV_WR_RDMA_WRITE);                                      \
	FOR_SIZES(function, read, count, IBV_WR_RDMA_READ);                                        \
	PEER_CASE(function, atomic, count, IBV_WR_ATOMIC_FETCH_AND_ADD, 8)
#define FOR_ALL_OPERATIONS(function, count)                                                        \
	FOR_SIZES(function, send, count, IBV_WR_SEND);                                             \
	FOR_ONE_SIDED_OPERATIONS(function, count)

#endif
