/*
 * A QP's send queue. Its counters run freely, in this order: freed, completed, sent, posted. The
 * engine posts and completes. The link advances `sent` and `offset`, moves them back to send again,
 * and marks requests done.
 */
#ifndef VB_SOFT_SEND_QUEUE_H
#define VB_SOFT_SEND_QUEUE_H

#include "providers/soft/buffers.h"

/* What a request does. An opcode is a set of these. */
enum soft_action {
	SOFT_SENDS = 1 << 0,
	SOFT_WRITES = 1 << 1,
	SOFT_READS = 1 << 2,
	SOFT_ADDS = 1 << 3,
	SOFT_SWAPS = 1 << 4,
	SOFT_IMMEDIATE = 1 << 5,
	/* An atomic write. */
	SOFT_STORES = 1 << 6,
	SOFT_FLUSHES = 1 << 7,
	/* With SOFT_SENDS: the receiver closes a window. */
	SOFT_INVALIDATES = 1 << 8,
	SOFT_BINDS = 1 << 9,
	SOFT_UNBINDS = 1 << 10,

	SOFT_ATOMIC = SOFT_ADDS | SOFT_SWAPS,
	SOFT_FETCHES = SOFT_READS | SOFT_ATOMIC,
	SOFT_TAKES_RECEIVE = SOFT_SENDS | SOFT_IMMEDIATE,
	/* These never leave the requester. */
	SOFT_LOCAL = SOFT_BINDS | SOFT_UNBINDS,
};

struct soft_bind {
	uint64_t address;
	uint64_t length;
	uint32_t access;
	uint32_t region_key;
	/* The window's key to be. */
	uint32_t key;
};

struct soft_send {
	uint64_t wr_id;
	/* The sum of the lengths, or UINT32_MAX if that is larger. */
	uint32_t length;
	union {
		__be32 immediate;
		uint32_t invalidate_key;
	};
	/* How many earlier requests took a receive. */
	uint16_t ordinal;
	uint16_t actions;
	/* enum ibv_send_flags */
	uint8_t flags;
	uint8_t wc_opcode;
	/* Meaningful once `sent` has passed the request. */
	bool done;
	union {
		struct {
			uint64_t address;
			/* A flush uses these two as providers/builders.h says. */
			uint64_t compare_add;
			uint64_t swap;
			uint32_t key;
			/* XRC only, and for sends too. */
			uint32_t srq_num;
		} remote;
		struct soft_bind bind;
		struct {
			struct ibv_ah_attr address;
			uint32_t qp_num;
			uint32_t qkey;
		} datagram;
	};
	/* Or the inline data. */
	struct ibv_sge sge[];
};

struct soft_send_queue {
	char *entries;
	uint32_t stride;
	uint32_t mask;
	/* The counter of the first entry in memory. */
	uint32_t base;
	uint32_t posted;
	uint32_t sent;
	/* Bytes of request `sent` that have gone. */
	uint32_t offset;
	uint32_t completed;
	/* Requests up to here will be freed by completions that are in the CQ. */
	uint32_t reported;
	uint32_t freed;
	/* In SQD: the first request that had not started. In RTS: a gated QP's gate. */
	uint32_t drain_to;
	/* One past the latest request that the link took back, to send it again. */
	uint32_t retried;
	uint32_t depth;
	uint32_t max_sge;
	uint32_t max_inline;
	/* A bit for each enum ibv_wr_opcode that this type of QP has. */
	uint32_t opcodes;
	uint16_t ordinal;
	/* IBV_SEND_SIGNALED if every request is, or 0. */
	uint8_t always;
	/* The thread that is between ibv_wr_start() and its end, or 0. */
	uintptr_t builder;
};

/* That thread's, without the lock. */
struct soft_batch {
	/* The request that setters are for, or NULL. */
	struct soft_send *last;
	uint32_t count;
	uint32_t room;
	/* The first refusal, which spoils the batch. */
	int fault;
	uint16_t ordinal;
	uint8_t opcode;
};

/* `opcode` is one that some type of QP has. */
const char *soft_opcode_name(uint32_t opcode);
/* The bits of send_ops_flags that a QP of this type may have. */
uint64_t soft_send_ops(const struct soft_device *device, enum ibv_qp_type type);

/* Rounds the send capacities in `cap` up. */
int soft_send_queue_init(struct soft_send_queue *queue, struct ibv_qp_cap *cap,
			 enum ibv_qp_type type, bool signal_all, const char *call);
void soft_send_queue_clear(struct soft_send_queue *queue);
void soft_send_queue_release(struct soft_send_queue *queue);

VB_INLINE struct soft_send *soft_send_at(const struct soft_send_queue *queue, uint32_t counter)
{
	size_t index = (counter - queue->base) & queue->mask;

	return (struct soft_send *)(queue->entries + index * queue->stride);
}

#endif
