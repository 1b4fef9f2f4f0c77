/* One RC connection from host 0 to host 1, for requests that a scenario spells out. */
#pragma once

#include "scenarios.h"

#define PAIR_BYTES (1U << 20)

struct pair {
	struct ibv_qp *qps[2];
	/* PAIR_BYTES on each host. */
	struct ibv_mr *mrs[2];
};

/* After network_start(). */
struct pair pair_connect(struct ibv_qp_attr attr);
void pair_end(const struct pair *pair);
/* From the start of one side's memory to the start of the other's. */
void pair_post(const struct pair *pair, int side, enum ibv_wr_opcode opcode, uint32_t length);
void pair_post_receive(const struct pair *pair, int side, uint32_t length);
