#include "request.h"

#include "arena.h"
#include "tests/behaviour/support/random.h"

const uint8_t *exposed_data(const struct plan *plan, int rank)
{
	return pattern_at(plan->seed + rank);
}

struct request request_of(const struct plan *plan, int rank, uint64_t number)
{
	struct random random = { scramble(plan->seed + rank) + (number << 16) };
	struct request request = { .data = pattern_at(random_next(&random)) };

	do
		request.opcode = random_below(&random, IBV_WR_ATOMIC_FETCH_AND_ADD + 1);
	while (!(plan->opcodes >> request.opcode & 1));
	if (run.link == IWARP && request.opcode == IBV_WR_SEND_WITH_IMM)
		request.opcode = IBV_WR_SEND;
	/* Without acknowledgements, only a write's target knows when it lands. */
	if ((run.link == IWARP || plan->service == UC) && request.opcode == IBV_WR_RDMA_WRITE)
		request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	if (is_atomic(request.opcode)) {
		request.length = sizeof(uint64_t);
		return request;
	}

	request.length = random_below(&random, 2)
				 ? random_size(&random, 22) % (plan->largest + 1)
				 : plan->largest - random_below(&random, plan->largest / 2);
	request.skew = random_below(&random, SLACK / 2);
	if (request.length && !random_below(&random, 5))
		request.split = random_below(&random, request.length);
	request.inlined = !fetches(request.opcode) && request.length <= REQUEST_INLINE &&
			  random_below(&random, 2);
	if (request.opcode == IBV_WR_RDMA_READ) {
		request.split = 0;
		request.data = exposed_data(plan, !rank);
	}
	return request;
}
