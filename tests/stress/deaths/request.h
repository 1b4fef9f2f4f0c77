/* Each side's requests, which both know from the plan's seed. */
#ifndef VB_TESTS_DEATHS_REQUEST_H
#define VB_TESTS_DEATHS_REQUEST_H

#include "plan.h"

#define REQUEST_INLINE 64

struct request {
	enum ibv_wr_opcode opcode;
	uint32_t length;
	uint32_t skew;
	/* If not 0, where a second element starts. */
	uint32_t split;
	bool inlined;
	const uint8_t *data;
};

struct request request_of(const struct plan *plan, int rank, uint64_t number);
/* What that rank offers to reads. */
const uint8_t *exposed_data(const struct plan *plan, int rank);

static inline bool is_send(int opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static inline bool takes_receive(enum ibv_wr_opcode opcode)
{
	return is_send(opcode) || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool fetches(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || is_atomic(opcode);
}

#endif
