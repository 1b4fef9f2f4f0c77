/*
 * Checked traffic between the two parties.
 *
 * A buffer is the program's again at its completion, whatever the status. It is then filled, and
 * must stay so; and no SPENT byte may ever reach the peer.
 */
#ifndef VB_TESTS_DEATHS_FLOW_H
#define VB_TESTS_DEATHS_FLOW_H

#include "party.h"

#define FLOW_READS 16
#define FLOW_RETRIES 7
#define FLOW_RNR_FOR_EVER 7
#define FLOW_RIGHTS (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define FLOW_QKEY 0x1234

struct flow {
	const struct party *party;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_buf *buf;
	struct ibv_mr *mr;
	struct ibv_mw *window;
	uint32_t window_key;
	/*
	 * The caller's to make, from flow_qp_attr(), and to destroy; on XRC, the next two as well.
	 */
	struct ibv_qp *qp;
	struct ibv_qp *target;
	struct ibv_srq *srq;
	/* On UD, the caller's to make. */
	struct ibv_ah *ah;
	uint8_t *arena;

	/* Counts of requests; the first not to post; the first posted after the peer's death. */
	uint64_t posted, completed, limit, doomed;
	uint64_t receives_needed, atomics_posted, atomics_completed;
	/* Of receives. The next is for the peer's request `awaited`, or a later one. */
	uint64_t received, flushed, awaited;
	/* How much of each slot of the outbox is SPENT. */
	uint32_t spent[PLAN_DEEPEST];
	bool failed;
	/* All of the arena is SPENT. */
	bool wiped;
};

void flow_open(struct flow *flow, const struct party *party, struct ibv_context *context);
struct ibv_qp_init_attr flow_qp_attr(const struct flow *flow);
/* Posts the receives. */
void flow_start(struct flow *flow, struct ibv_qp *qp);

/* The round's traffic. */
void flow_run(struct flow *flow);
/* For a lasting connection: so many requests, or receiving for ever. */
void flow_request(struct flow *flow, unsigned count);
_Noreturn void flow_serve(struct flow *flow);

/* Checks some completions, and gives how many. */
int flow_poll(struct flow *flow);
/* Has everything completed that a flush completes? */
bool flow_is_drained(const struct flow *flow);

/* Takes the memory back as planned, sees that it is left alone, and undoes flow_open(). */
void flow_close(struct flow *flow, int (*destroy_qp)(void *), void *owner);

#endif
