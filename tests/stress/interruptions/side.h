/*
 * One end of an rdma_cm connection, step by step. No step blocks in the library or has a
 * cancellation point of its own, so a signal or a cancellation that ends one is the library's
 * fault.
 */
#ifndef VB_TESTS_SIDE_H
#define VB_TESTS_SIDE_H

#include <pthread.h>
#include <rdma/rdma_verbs.h>

#include "tests/behaviour/support/traffic.h"

#define SIDE_BYTES (2 * MIB + 4099)

struct side {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener;
	struct rdma_cm_id *id;
	/* SIDE_BYTES, which are from ibv_alloc_buf() if there is a `buf`. */
	uint8_t *bytes;
	struct ibv_buf *buf;
	struct ibv_mr *mr;
};

/* For calls that give -1 and errno. */
#define expect_zero(call) PEER_HERE(check_error((call) ? errno : 0, 0, #call))

void nap_uncancelled(struct peer_patience *patience, const char *what);
#define await_uncancelled(condition)                                                               \
	for (struct peer_patience patience = { 0, 0 }; !PEER_HERE((condition));)                   \
	nap_uncancelled(&patience, #condition)

/* The port is in network order. */
struct sockaddr_in address_of(int rank, in_port_t port);

/* With a channel that does not block. Any port for 0; returns the port. */
in_port_t side_listen(struct side *side, in_port_t port);
/* The same. Leaves the id with a route. */
void side_resolve(struct side *side, int rank, in_port_t port);
void side_take_request(struct side *side);
/* With the id's own CQs and channels, and memory. */
void side_add_qp(struct side *side, bool shareable);
/* The caller acknowledges it. */
struct rdma_cm_event *side_next_event(const struct side *side);
void side_expect(const struct side *side, enum rdma_cm_event_type type);
/* Destroys whatever it has. */
void side_close(struct side *side);

/* Both in this process. */
void sides_connect(struct side *server, struct side *client);

/* From or to the start of the side's memory. */
void side_post(const struct side *side, enum ibv_wr_opcode opcode, size_t size,
	       struct remote remote);
void side_post_receive(const struct side *side);
/* Polls for a success. */
struct ibv_wc await_success(struct ibv_cq *cq);

#endif
