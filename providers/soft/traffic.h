/* What the engine counts, under its lock: all of a process's traffic, and a program's tallies. */
#ifndef VB_SOFT_TRAFFIC_H
#define VB_SOFT_TRAFFIC_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <string.h>

#include "common/compiler.h"

#define SOFT_REQUEST_KINDS (IBV_WC_ATOMIC_WRITE + 1)

struct soft_amount {
	uint64_t operations;
	uint64_t bytes;
};

/* RoCE's troubles, in packets unless said otherwise. */
struct soft_packets {
	uint64_t resent;
	/* Times that a requester went back: told to by its peer, and after hearing nothing. */
	uint64_t naks;
	uint64_t timeouts;
	/* Requests that came again, and ahead of their turn. */
	uint64_t duplicates;
	uint64_t out_of_sequence;
	/* Malformed, or for no QP that would take them. */
	uint64_t discarded;
};

/* Another process may read these at any time. A read or write counts only at its requester. */
struct soft_traffic {
	/* Receives that succeeded. One that a write with immediate data took has no bytes. */
	struct soft_amount receives;
	/* Requests that succeeded, signalled or not, by enum ibv_wc_opcode. */
	struct soft_amount requests[SOFT_REQUEST_KINDS];
	/* Requests and receives that failed, and those that were only flushed. */
	uint64_t errors;
	uint64_t flushed;
	/* UC and UD messages that went nowhere. */
	uint64_t dropped;
	struct soft_packets packets;
};

/* One QP after another counts here, and `total` never goes back: see ledger.h. */
struct soft_qp_account {
	struct soft_traffic total;
	/* What `total` was when the present QP was made. */
	struct soft_traffic before;
	/* 0 while no QP has it. */
	uint32_t number;
	uint32_t peer;
	/* enum ibv_qp_type and ibv_qp_state */
	uint8_t type;
	uint8_t state;
};

/* In the order of the bits of enum ibv_qp_attach_comp_cntr_op. */
enum soft_tallied {
	SOFT_TALLY_SEND,
	SOFT_TALLY_RECEIVE,
	SOFT_TALLY_READ,
	SOFT_TALLY_REMOTE_READ,
	SOFT_TALLY_WRITE,
	SOFT_TALLY_REMOTE_WRITE,
	SOFT_TALLIES
};

/* The values of a completion counter. */
struct soft_tally {
	uint64_t done;
	uint64_t failed;
	/* `done` counts bytes, not requests. */
	bool in_bytes;
};

VB_INLINE void soft_amount_add(struct soft_amount *amount, uint32_t bytes)
{
	amount->operations++;
	amount->bytes += bytes;
}

static inline void soft_traffic_fail(struct soft_traffic *traffic, enum ibv_wc_status status)
{
	if (status == IBV_WC_WR_FLUSH_ERR)
		traffic->flushed++;
	else
		traffic->errors++;
}

/* `sign` is 1 or -1. A count stops at zero, since a reader may get two copies of different ages. */
static inline void soft_traffic_add(struct soft_traffic *sum, const struct soft_traffic *part,
				    int sign)
{
	uint64_t sums[sizeof(*sum) / sizeof(uint64_t)], parts[VB_ARRAY_SIZE(sums)];

	memcpy(sums, sum, sizeof(sums));
	memcpy(parts, part, sizeof(parts));
	for (size_t i = 0; i < VB_ARRAY_SIZE(sums); i++)
		sums[i] = sign > 0 ? sums[i] + parts[i] : sums[i] - vb_min(sums[i], parts[i]);
	memcpy(sum, sums, sizeof(sums));
}

/* `tally` may be NULL. */
static inline void soft_tally_add(struct soft_tally *tally, bool succeeded, uint32_t bytes)
{
	if (!tally)
		return;
	if (succeeded)
		tally->done += tally->in_bytes ? bytes : 1;
	else
		tally->failed++;
}

#endif
