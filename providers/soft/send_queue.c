#include "providers/soft/send_queue.h"

#include <stdlib.h>

#include "providers/soft/context.h"

static uint32_t opcodes_of(enum ibv_qp_type type)
{
	if (type == IBV_QPT_UD)
		return SOFT_UD_OPCODES;
	return type == IBV_QPT_UC ? SOFT_UC_OPCODES : SOFT_ALL_OPCODES;
}

uint64_t soft_send_ops(const struct soft_device *device, enum ibv_qp_type type)
{
	uint32_t opcodes = opcodes_of(type) & device->opcodes;

	/* The older flags are the bits of their opcodes. */
	return (opcodes & (SOFT_OPCODE(TSO) - 1)) |
	       ((opcodes & SOFT_OPCODE(FLUSH)) ? IBV_QP_EX_WITH_FLUSH : 0) |
	       ((opcodes & SOFT_OPCODE(ATOMIC_WRITE)) ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0);
}

const char *soft_opcode_name(uint32_t opcode)
{
	static const char *const names[] = {
#define NAME(opcode) [IBV_WR_##opcode] = "IBV_WR_" #opcode
		NAME(RDMA_WRITE),
		NAME(RDMA_WRITE_WITH_IMM),
		NAME(SEND),
		NAME(SEND_WITH_IMM),
		NAME(RDMA_READ),
		NAME(ATOMIC_CMP_AND_SWP),
		NAME(ATOMIC_FETCH_AND_ADD),
		NAME(LOCAL_INV),
		NAME(BIND_MW),
		NAME(SEND_WITH_INV),
		NAME(FLUSH),
		NAME(ATOMIC_WRITE),
#undef NAME
	};

	return names[opcode];
}

int soft_send_queue_init(struct soft_send_queue *queue, struct ibv_qp_cap *cap,
			 enum ibv_qp_type type, bool signal_all, const char *call)
{
	uint32_t room;
	size_t bytes;

	if (cap->max_send_wr)
		cap->max_send_wr = soft_power_of_two(cap->max_send_wr);
	cap->max_send_sge = vb_max(cap->max_send_sge, 1U);
	cap->max_inline_data = VB_ALIGN_UP(cap->max_inline_data, (uint32_t)sizeof(struct ibv_sge));
	room = vb_max(cap->max_send_sge * (uint32_t)sizeof(struct ibv_sge), cap->max_inline_data);
	/* Like an adapter's, the entry takes as much inline data as it has room for. */
	cap->max_inline_data = room;

	*queue = (struct soft_send_queue){
		.stride = sizeof(struct soft_send) + room,
		.mask = cap->max_send_wr ? cap->max_send_wr - 1 : 0,
		.depth = cap->max_send_wr,
		.max_sge = cap->max_send_sge,
		.max_inline = cap->max_inline_data,
		.opcodes = opcodes_of(type),
		.always = signal_all ? IBV_SEND_SIGNALED : 0,
	};
	if (!queue->depth)
		return 0;
	bytes = (size_t)queue->depth * queue->stride;
	queue->entries = malloc(bytes);
	return queue->entries ? 0 : soft_no_memory(call, bytes);
}

void soft_send_queue_clear(struct soft_send_queue *queue)
{
	queue->sent = queue->posted;
	queue->completed = queue->posted;
	queue->reported = queue->posted;
	queue->freed = queue->posted;
	queue->offset = 0;
}

void soft_send_queue_release(struct soft_send_queue *queue)
{
	free(queue->entries);
}
