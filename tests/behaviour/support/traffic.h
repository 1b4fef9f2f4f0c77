/* Ready-made traffic, for tests whose subject is what happens around it. */
#ifndef VB_TESTS_TRAFFIC_H
#define VB_TESTS_TRAFFIC_H

#include "events.h"
#include "random.h"

/* Both ends call these. Every byte is checked, and both queues are empty afterwards. */
/* One send each way, on any type of QP. */
void trade_messages(const struct endpoint *endpoint, int rank, size_t size);
/* Sends, writes and reads of several sizes, and an atomic, each way on an RC QP. */
void trade_everything(const struct endpoint *endpoint, int rank);

/*
 * One operation between two peers. Its source holds PATTERN(1) and its destination is blank; an
 * atomic adds 1 to the source, which is the responder's buffer.
 */
struct transfer {
	struct endpoint *endpoint;
	struct buffer *buffer;
	/* Which a test may alter before it starts the transfer. */
	struct work work;
	bool is_destination;
	/* Its remote range lies one byte beyond the region's. */
	bool overruns;
};

/* Both peers call this. It posts no receive. */
struct transfer *new_transfer(const struct settings *settings, enum ibv_wr_opcode opcode,
			      size_t size);
/* Both: has the transfer use these bytes, as they are, or with NULL the ones that it has. */
void transfer_use(struct transfer *transfer, uint8_t *bytes, struct ibv_mr *mr);
/* Gives its memory the first contents. */
void transfer_fill(const struct transfer *transfer);
/* The responder's step, if the operation needs a receive. */
void transfer_post_receive(const struct transfer *transfer);
/* Both: the same once both are here, for a request that has started and is waiting for it. */
void transfer_post_late_receive(const struct transfer *transfer);
/* The requester's step. */
void transfer_start(struct transfer *transfer);
/* Both: waits until `size` bytes have been delivered, and looks at none of them. */
void transfer_await(const struct transfer *transfer, size_t size);
/* Both: waits for success, and checks the data. */
void transfer_finish(const struct transfer *transfer);
/* Both: all of the above, then back to the first contents. It leaves caches and credits warm. */
void transfer_rehearse(struct transfer *transfer);
/* Both: the requester's completion has `status`, and then no memory has changed. */
void transfer_expect_failure(const struct transfer *transfer, enum ibv_wc_status status);
/* Both: the requester's post gives EINVAL, and nothing else comes of it. */
void transfer_expect_refusal(struct transfer *transfer);
/* The requester, whose peer has gone: starts the transfer, which must fail. */
void transfer_expect_no_peer(struct transfer *transfer);
void transfer_expect_untouched(const struct transfer *transfer);

/*
 * Keeps `depth` copies of a request posted until one fails, and returns its status. Requires them
 * to complete in order, and all those after the failure to be flushed. It calls started() once, at
 * the first completion, unless that is NULL.
 */
enum ibv_wc_status stream_until_failure(const struct endpoint *endpoint, struct work work,
					unsigned depth, void (*started)(void));
void wake_responder(void);

/* The uses of registered memory: in which operation, and at which end. */
struct role {
	enum ibv_wr_opcode opcode;
	int owner;
};

/* Declares a test for each, which calls function(role). */
#define ROLE_CASE(function, variant, ...)                                                          \
	PEER_CASE(function, variant, 2, (struct role){ __VA_ARGS__ })
#define FOR_EACH_ROLE(function)                                                                    \
	ROLE_CASE(function, send_source, IBV_WR_SEND, REQUESTER);                                  \
	ROLE_CASE(function, receive, IBV_WR_SEND, RESPONDER);                                      \
	ROLE_CASE(function, write_source, IBV_WR_RDMA_WRITE, REQUESTER);                           \
	ROLE_CASE(function, write_target, IBV_WR_RDMA_WRITE, RESPONDER);                           \
	ROLE_CASE(function, read_source, IBV_WR_RDMA_READ, RESPONDER);                             \
	ROLE_CASE(function, read_target, IBV_WR_RDMA_READ, REQUESTER);                             \
	ROLE_CASE(function, atomic_result, IBV_WR_ATOMIC_FETCH_AND_ADD, REQUESTER);                \
	ROLE_CASE(function, atomic_target, IBV_WR_ATOMIC_FETCH_AND_ADD, RESPONDER)

/* SMALL, MEDIUM and LARGE, as far as the operation has them, and 0 after that. */
size_t nth_size(enum ibv_wr_opcode opcode, unsigned index);
/* What the requester gets on RC when the memory in that role may not be used. */
enum ibv_wc_status denial_status(struct role role);
/* Both: starts the transfer, which must fail in that way. */
void transfer_expect_denial(struct transfer *transfer, struct role role);

#define transfer_expect_denial(...) PEER_HERE(transfer_expect_denial(__VA_ARGS__))
#define trade_messages(...) PEER_HERE(trade_messages(__VA_ARGS__))
#define trade_everything(...) PEER_HERE(trade_everything(__VA_ARGS__))
#define new_transfer(...) PEER_HERE(new_transfer(__VA_ARGS__))
#define transfer_start(transfer) PEER_HERE(transfer_start(transfer))
#define transfer_post_late_receive(transfer) PEER_HERE(transfer_post_late_receive(transfer))
#define transfer_await(...) PEER_HERE(transfer_await(__VA_ARGS__))
#define transfer_finish(transfer) PEER_HERE(transfer_finish(transfer))
#define transfer_rehearse(transfer) PEER_HERE(transfer_rehearse(transfer))
#define transfer_expect_failure(...) PEER_HERE(transfer_expect_failure(__VA_ARGS__))
#define transfer_expect_no_peer(transfer) PEER_HERE(transfer_expect_no_peer(transfer))
#define transfer_expect_refusal(transfer) PEER_HERE(transfer_expect_refusal(transfer))
#define transfer_expect_untouched(transfer) PEER_HERE(transfer_expect_untouched(transfer))
#define stream_until_failure(...) PEER_HERE(stream_until_failure(__VA_ARGS__))

#endif
