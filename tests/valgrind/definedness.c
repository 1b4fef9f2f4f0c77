/* Memcheck must take what a peer has stored for initialised, though the program never wrote it. */
#include <stdlib.h>

#include "tests/behaviour/support/traffic.h"

static void into_fresh_memory(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(), opcode, size);
	uint8_t *fresh = transfer->is_destination ? expect_created(malloc(size)) : NULL;
	struct ibv_mr *mr = fresh ? new_mr(device()->pd, fresh, size, FULL_ACCESS) : NULL;

	/* A QP's first request always takes the ring. */
	transfer_rehearse(transfer);
	transfer_use(transfer, fresh, mr);
	transfer_post_receive(transfer);
	transfer_start(transfer);
	transfer_await(transfer, size);
	peer_barrier();
	expect_pattern(transfer->buffer->bytes, size, PATTERN(1));
	if (fresh)
		destroy(mr);
	free(fresh);
}

PEER_TEST(what_arrives_is_initialised, 2)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ };

	for (size_t i = 0; i < sizeof(opcodes) / sizeof(opcodes[0]); i++) {
		for (unsigned index = 0; nth_size(opcodes[i], index); index++)
			into_fresh_memory(opcodes[i], nth_size(opcodes[i], index));
	}
}
