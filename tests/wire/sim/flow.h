/* Random requests of every kind from one RC QP to another, checked against a model of memory. */
#pragma once

#include "network.h"

/* More than one part of a read. */
#define FLOW_LONGEST (160U * 1024)
#define FLOW_TARGET (192U * 1024)
#define FLOW_POOL (2 * FLOW_LONGEST)

struct request {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	/* Where in the pool its data is. */
	uint32_t source;
	/* Immediate data, or the key to invalidate. */
	uint32_t word;
	/* How many of the flow's requests up to this one take a receive. */
	uint32_t receives;
};

struct flow {
	int side;
	struct ibv_qp *from, *to;
	/* The flow from `to` to `from`, which binds the window that this one may invalidate. */
	struct flow *reverse;
	struct ibv_mw *window;
	enum {
		UNBOUND,
		CHANGING,
		BOUND
	} window_state;
	uint32_t window_key;
	uint32_t total, posted, completed;
	/* Requests that take a receive; receives that were posted; and those that completed. */
	uint32_t messages, offered, received;
	/* The first completion that was not a success, and when it came. */
	enum ibv_wc_status status;
	uint64_t failed_at;
	struct request requests[RIG_DEPTH];
	struct request arrivals[2 * RIG_DEPTH];
	struct flow_memory *memory;
};

/* What senders send from. */
extern uint8_t flow_pool[FLOW_POOL];
struct ibv_mr *flow_pool_mr(int side);

/* Makes the two flows of a pair of QPs. `number` is below RIG_QPS, and picks their memory. */
void flow_start(struct flow flows[2], struct ibv_qp *qps[2], uint32_t number, uint32_t total);
/* A turn for the program at `from`: it polls, and posts requests and the reverse's receives. */
void flow_turn(struct flow *flow);
/* Everything has happened once, and memory is as the model has it. */
void flow_check_whole(const struct flow *flow);
void flow_end(struct flow flows[2]);
