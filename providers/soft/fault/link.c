/* The link of a device that has faults: its own, behind a gate for each QP. */
#include <stdlib.h>

#include "providers/soft/fault/state.h"

static int create_qp(struct soft_qp *soft)
{
	struct fault_device *device = soft->device->fault;
	struct fault_qp *qp = fault_qp_of(soft);
	size_t bytes = (soft->sq.mask + 1) * sizeof(*qp->tickets);
	int error;

	qp->tickets = malloc(bytes);
	if (!qp->tickets)
		return soft_no_memory("ibv_create_qp", bytes);
	error = device->own_link->qp_create(soft);
	if (error) {
		free(qp->tickets);
		return error;
	}
	qp->soft = soft;
	qp->device = device;
	qp->ordinal = device->qps_made++;
	vb_list_init(&qp->node);
	soft->gated = true;
	soft->deaf = device->down;
	return 0;
}

static void destroy_qp(struct soft_qp *soft)
{
	soft->device->fault->own_link->qp_destroy(soft);
	free(fault_qp_of(soft)->tickets);
}

/* An XRC target's QP sends nothing, and has no gate. */
static void qp_changed(struct soft_qp *soft, int mask)
{
	if (soft->gated)
		fault_gate_changed(fault_qp_of(soft));
	soft->device->fault->own_link->qp_changed(soft, mask);
}

static void transmit(struct soft_qp *soft)
{
	if (soft->gated)
		fault_gate_transmit(fault_qp_of(soft));
}

static void poll_link(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted)
{
	struct fault_device *device = cq->device->fault;

	fault_gates_poll(device);
	device->own_link->poll(engine, cq, wanted);
}

static void expect_sleep(struct soft_device *soft)
{
	fault_gates_expect_sleep(soft->fault);
	soft->fault->own_link->expect_sleep(soft);
}

/* The thread that runs them is about to go, so an outage that was to end ends now. */
static void stop_timers(struct fault_device *device)
{
	if (soft_timer_running(&device->outage))
		device->down = false;
	soft_timer_cancel(&device->outage);
	soft_timer_cancel(&device->timer);
}

static void close_link(struct soft_device *soft)
{
	soft_enter(soft->engine);
	stop_timers(soft->fault);
	soft_leave(soft->engine);
	if (soft->fault->own_link->close)
		soft->fault->own_link->close(soft);
}

static void forked(struct soft_device *soft)
{
	stop_timers(soft->fault);
	if (soft->fault->own_link->forked)
		soft->fault->own_link->forked(soft);
}

void fault_wrap_link(struct fault_device *device)
{
	struct soft_link_ops *link = &device->link;

	device->own_link = device->soft->link;
	*link = *device->own_link;
	link->close = close_link;
	link->forked = forked;
	link->poll = poll_link;
	link->expect_sleep = expect_sleep;
	link->qp_size = fault_qp_offset(device) + sizeof(struct fault_qp);
	link->qp_create = create_qp;
	link->qp_destroy = destroy_qp;
	link->qp_changed = qp_changed;
	link->transmit = transmit;
	device->soft->link = link;
}
