/*
 * Faults happen at the requester, to whole requests. A QP is `gated`: its link sees only the
 * requests before sq.drain_to, and gate.c moves that on as each one's fate allows. So nothing that
 * a link has begun is ever disturbed, and one model serves all links.
 *
 * Everything here needs the engine's lock unless it says otherwise.
 */
#ifndef VB_SOFT_FAULT_STATE_H
#define VB_SOFT_FAULT_STATE_H

#include <stdatomic.h>

#include "common/fault_spec.h"
#include "libibverbs/provider_cm.h"
#include "providers/soft/qp.h"

#define FAULT_BIT(kind) (1U << (kind))
/* These count the device's requests; the others, their QP's. */
#define FAULT_OF_DEVICE (FAULT_BIT(VB_FAULT_PORT_DOWN) | FAULT_BIT(VB_FAULT_REMOVE))

struct fault_device {
	struct soft_device *soft;
	struct vb_fault_spec spec;
	/* The tables that the device has now, and its own. */
	struct soft_link_ops link;
	struct vb_ops ops;
	struct vb_cm_ops cm;
	const struct soft_link_ops *own_link;
	const struct vb_ops *own_ops;
	const struct vb_cm_ops *own_cm;

	uint64_t qps_made, requests;
	/* The bits of FAULT_OF_DEVICE that some request bears, or that have struck. */
	uint32_t assigned;
	/* The QPs that hold a request back, and a timer that is due no later than the first. */
	struct vb_list waiting;
	struct soft_timer timer;
	/* Runs while the port is down for a time. */
	struct soft_timer outage;

	/* Read without the lock. */
	_Atomic bool down, removed;
	_Atomic uint64_t allocations;
};

/* What is known of a request as it is posted. */
struct fault_ticket {
	/* How many the QP had before it. */
	uint64_t number;
	uint64_t posted_at;
	/* FAULT_BIT()s of the counted faults that fall on it. */
	uint32_t marks;
};

enum fault_outcome {
	FAULT_PASSES,
	/* UC and UD: it completes and goes nowhere; it goes after the next. */
	FAULT_VANISHES,
	FAULT_LAGS,
	/* RC: the retries run out. */
	FAULT_FAILS,
};

struct fault_fate {
	enum fault_outcome outcome;
	/* The fault that is to blame. */
	enum vb_fault_kind kind;
	/* Not before this time, which may be VB_NEVER. */
	uint64_t due;
	/* An RC message that is on its way for longer than its QP waits. */
	bool too_slow;
};

enum fault_overtaking {
	FAULT_IN_ORDER,
	/* The link has the request after `next`; it has `next` itself. */
	FAULT_LATER_GOES,
	FAULT_EARLIER_GOES,
};

/* Follows the link's own QP. */
struct fault_qp {
	struct soft_qp *soft;
	struct fault_device *device;
	/* How many QPs the device had before it. */
	uint64_t ordinal;
	uint64_t requests;
	/* The counted faults that have fallen on some request. */
	uint32_t assigned;
	/* A ring beside the send queue, filled up to `seen`. */
	struct fault_ticket *tickets;
	uint32_t seen;
	/* The first request that the link has not been given, and its fate if `judged`. */
	uint32_t next;
	struct fault_fate fate;
	bool judged;

	/* Until RESET. */
	bool peer_lost;
	/* In SQE, where requests are flushed without coming here. */
	bool halted;
	/* A link may call its own transmit op. */
	bool busy;
	enum fault_overtaking overtaking;
	/* How many more polls a request that lags waits for one to overtake it. */
	uint32_t polls_left;

	struct vb_list node;
	/* When to look again, and whether each poll does so too. */
	uint64_t wake_at;
	bool eager;
};

static inline size_t fault_qp_offset(const struct fault_device *device)
{
	return VB_ALIGN_UP(device->own_link->qp_size, _Alignof(struct fault_qp));
}

static inline struct fault_qp *fault_qp_of(struct soft_qp *soft)
{
	return (struct fault_qp *)((char *)soft + fault_qp_offset(soft->device->fault));
}

static inline struct fault_ticket *fault_ticket_at(const struct fault_qp *qp, uint32_t counter)
{
	return &qp->tickets[counter & qp->soft->sq.mask];
}

static inline struct fault_device *fault_device_of(struct ibv_context *context)
{
	return soft_device_of(context)->fault;
}

/* fate.c: what becomes of a request. */

/* Does the fault come by chance? A function of its arguments alone. Needs no lock. */
bool fault_by_chance(const struct vb_fault_spec *spec, enum vb_fault_kind kind, uint64_t stream,
		     uint64_t number, uint32_t attempt);
/* Changes nothing. The faults that strike a QP or a device are not its business. */
struct fault_fate fault_judge(const struct fault_qp *qp, uint32_t counter, uint64_t now);
/* Sets the engine's cause: the fault was injected, and then the sentence. */
void fault_because(const struct fault_device *device, const char *name, const char *format, ...)
	VB_PRINTF(3, 4);
/* The same for request `next`, which vanishes or fails. */
void fault_explain(const struct fault_qp *qp);

/* gate.c: holding requests back. */
void fault_gate_transmit(struct fault_qp *qp);
void fault_gate_changed(struct fault_qp *qp);
/* Looks at the QPs that wait. */
void fault_gates_poll(struct fault_device *device);
void fault_gates_expect_sleep(struct fault_device *device);
void fault_gates_expire(struct soft_timer *timer);

/* outage.c: what befalls the whole device. */
/* Makes the QP deaf, or not, as its port and its peer now are. */
void fault_update_hearing(struct fault_qp *qp);
void fault_port_down(struct fault_device *device, uint64_t now);
void fault_port_up(struct soft_timer *outage);
void fault_remove(struct fault_device *device);

/* link.c, verbs.c and cm.c: each fills in one of the device's tables. */
void fault_wrap_link(struct fault_device *device);
void fault_wrap_verbs(struct fault_device *device);
void fault_wrap_cm(struct fault_device *device);

#endif
