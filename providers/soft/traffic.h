/* What the engine counts, under its lock: all of a process's traffic, and a program's own tallies.
 */
#ifndef VB_SOFT_TRAFFIC_H
#define VB_SOFT_TRAFFIC_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "common/compiler.h"

#define SOFT_REQUEST_KINDS (IBV_WC_ATOMIC_WRITE + 1)

struct soft_amount {
	uint64_t operations;
	uint64_t bytes;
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
