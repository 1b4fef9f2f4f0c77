/*
 * Gives a QP's requests to its link, in order, as their fates allow. Whatever ends a request or a
 * QP first waits for the earlier requests to complete, so the outcome never depends on a race.
 */
#include <inttypes.h>

#include "providers/soft/fault/state.h"
#include "providers/soft/local/node.h"
#include "providers/soft/requester.h"

/* Nothing tells of a link's progress, so a program that does not poll is looked after so often. */
#define GLANCE VB_MILLISECOND
/* A message that lags goes on alone if none follows within so many polls, or this long. */
#define LAG_POLLS 1000
#define LONGEST_LAG VB_SECOND

#define STRIKES (FAULT_BIT(VB_FAULT_QP_ERROR) | FAULT_BIT(VB_FAULT_PEER_LOSS) | FAULT_OF_DEVICE)

static uint32_t marks_of(struct fault_qp *qp, const struct soft_send *send)
{
	struct fault_device *device = qp->device;
	uint32_t marks = 0;

	for (int kind = 0; kind < VB_FAULT_KINDS; kind++) {
		uint32_t bit = FAULT_BIT(kind);
		uint32_t *assigned = (bit & FAULT_OF_DEVICE) ? &device->assigned : &qp->assigned;
		uint64_t before = (bit & FAULT_OF_DEVICE) ? device->requests : qp->requests;

		if (before < device->spec.faults[kind].after || (*assigned & bit) ||
		    (send->actions & SOFT_LOCAL) ||
		    (kind == VB_FAULT_RNR && !(send->actions & SOFT_TAKES_RECEIVE)))
			continue;
		*assigned |= bit;
		marks |= bit;
	}
	return marks;
}

static void issue_tickets(struct fault_qp *qp, uint64_t now)
{
	const struct soft_send_queue *queue = &qp->soft->sq;

	for (; qp->seen != queue->posted; qp->seen++) {
		*fault_ticket_at(qp, qp->seen) = (struct fault_ticket){
			.number = qp->requests,
			.posted_at = now,
			.marks = marks_of(qp, soft_send_at(queue, qp->seen)),
		};
		qp->requests++;
		qp->device->requests++;
	}
}

static void start_timer(struct fault_device *device, uint64_t deadline)
{
	if (deadline != VB_NEVER &&
	    (!soft_timer_running(&device->timer) || deadline < device->timer.deadline))
		local_timer_start(&device->timer, deadline);
}

/* These two return false, as a step that can go no further does. */
static bool wait_until(struct fault_qp *qp, uint64_t deadline, bool eager)
{
	qp->wake_at = deadline;
	qp->eager = eager;
	vb_list_remove(&qp->node);
	vb_list_append(&qp->device->waiting, &qp->node);
	start_timer(qp->device, deadline);
	return false;
}

static bool wait_for_link(struct fault_qp *qp, uint64_t now)
{
	return wait_until(qp, now + GLANCE, true);
}

static bool is_running(const struct soft_qp *soft)
{
	return soft->state == IBV_QPS_RTS || soft->state == IBV_QPS_SQD;
}

/* Lets the link have all before `limit`. */
static void open_to(struct fault_qp *qp, uint32_t limit)
{
	qp->soft->sq.drain_to = limit;
	qp->device->own_link->transmit(qp->soft);
}

static void move_on(struct fault_qp *qp, uint32_t count)
{
	qp->next += count;
	qp->judged = false;
	qp->soft->sq.drain_to = qp->next;
}

/* A program's own mistake is found before anything is sent, so no fault may hide it. */
static bool is_sound(const struct fault_qp *qp, uint32_t counter)
{
	struct soft_send *send = soft_send_at(&qp->soft->sq, counter);
	struct soft_buffers buffers;

	return !soft_requester_map(qp->soft, send, 0, send->length, &buffers);
}

static void strike(struct fault_qp *qp, struct fault_ticket *ticket, uint64_t now)
{
	uint32_t marks = ticket->marks;

	ticket->marks &= ~STRIKES;
	qp->peer_lost |= !!(marks & FAULT_BIT(VB_FAULT_PEER_LOSS));
	fault_update_hearing(qp);
	if (marks & FAULT_BIT(VB_FAULT_PORT_DOWN))
		fault_port_down(qp->device, now);
	if (marks & FAULT_BIT(VB_FAULT_QP_ERROR)) {
		fault_because(qp->device, vb_fault_name(VB_FAULT_QP_ERROR),
			      "the QP failed after %" PRIu64 " requests", ticket->number);
		soft_qp_abort(qp->soft, IBV_EVENT_QP_FATAL);
	}
	if (marks & FAULT_BIT(VB_FAULT_REMOVE))
		fault_remove(qp->device);
}

static void vanish(struct fault_qp *qp)
{
	struct soft_qp *soft = qp->soft;

	fault_explain(qp);
	vb_log(VB_LOG_WARN, "QP 0x%x drops a message: %s", soft->ibv.qp_num, soft->engine->cause);
	soft->traffic->dropped++;
	soft_send_at(&soft->sq, soft->sq.sent++)->done = true;
	move_on(qp, 1);
	soft_requester_retire(soft);
}

/*
 * The link is shown the later request, and then the earlier. Neither completes until the earlier
 * is done, so completions keep their order and no buffer is given back too soon.
 */
static bool overtake(struct fault_qp *qp, uint64_t now)
{
	struct soft_qp *soft = qp->soft;
	struct soft_send_queue *queue = &soft->sq;
	uint32_t earlier = qp->next;

	if (qp->overtaking == FAULT_LATER_GOES) {
		if (queue->sent != earlier + 2 && !is_sound(qp, earlier + 1)) {
			/* Its memory has gone meanwhile, and an error must come in its turn. */
			qp->overtaking = FAULT_IN_ORDER;
			queue->sent = earlier;
			queue->offset = 0;
			move_on(qp, 1);
			return true;
		}
		open_to(qp, earlier + 2);
		if (!is_running(soft))
			return false;
		if (queue->sent != earlier + 2)
			return wait_for_link(qp, now);
		qp->overtaking = FAULT_EARLIER_GOES;
		/* A link that loses its peer takes everything again from the oldest. */
		queue->sent = queue->completed;
	}
	if (queue->completed == earlier)
		open_to(qp, earlier + 1);
	if (!is_running(soft))
		return false;
	if (queue->completed == earlier)
		return wait_for_link(qp, now);
	qp->overtaking = FAULT_IN_ORDER;
	move_on(qp, 2);
	queue->sent = qp->next;
	soft_requester_retire(soft);
	return true;
}

/* Finds a request that lags one to overtake it, or else lets it pass. */
static bool lag(struct fault_qp *qp, uint64_t now)
{
	struct soft_send_queue *queue = &qp->soft->sq;
	uint32_t later = qp->next + 1;
	struct fault_fate fate;

	if (later == qp->seen && qp->polls_left && now < qp->fate.due + LONGEST_LAG &&
	    queue->posted - queue->completed < queue->depth)
		return wait_until(qp, qp->fate.due + LONGEST_LAG, true);
	if (later == qp->seen || (fault_ticket_at(qp, later)->marks & STRIKES) ||
	    (soft_send_at(queue, later)->actions & SOFT_LOCAL) || !is_sound(qp, later)) {
		qp->fate.outcome = FAULT_PASSES;
		return true;
	}
	fate = fault_judge(qp, later, now);
	if (fate.outcome == FAULT_VANISHES) {
		qp->fate.outcome = FAULT_PASSES;
		return true;
	}
	if (now < fate.due)
		return wait_until(qp, fate.due, false);
	soft_send_at(queue, qp->next)->done = false;
	queue->sent = later;
	qp->overtaking = FAULT_LATER_GOES;
	return true;
}

/* Have all before `next` completed? */
static bool has_caught_up(struct fault_qp *qp)
{
	if (soft_requester_has_work(qp->soft))
		open_to(qp, qp->next);
	return qp->soft->state == IBV_QPS_RTS && qp->soft->sq.completed == qp->next;
}

/* Takes request `next` one step further. False if it must wait. */
static bool step(struct fault_qp *qp, uint64_t now)
{
	struct fault_ticket *ticket = fault_ticket_at(qp, qp->next);

	if (ticket->marks & STRIKES) {
		if (!has_caught_up(qp))
			return wait_for_link(qp, now);
		strike(qp, ticket, now);
		return true;
	}
	if (!qp->judged) {
		qp->fate = fault_judge(qp, qp->next, now);
		qp->judged = true;
		qp->polls_left = LAG_POLLS;
	}
	if (qp->fate.outcome != FAULT_PASSES) {
		if (!has_caught_up(qp))
			return wait_for_link(qp, now);
		if (!is_sound(qp, qp->next))
			qp->fate = (struct fault_fate){ .outcome = FAULT_PASSES };
	}
	if (now < qp->fate.due)
		return wait_until(qp, qp->fate.due, false);
	/* Its timer may be a moment late. */
	if (soft_timer_running(&qp->device->outage) && now >= qp->device->outage.deadline)
		fault_port_up(&qp->device->outage);

	switch (qp->fate.outcome) {
	case FAULT_PASSES:
		move_on(qp, 1);
		break;
	case FAULT_VANISHES:
		vanish(qp);
		break;
	case FAULT_LAGS:
		return lag(qp, now);
	case FAULT_FAILS:
		fault_explain(qp);
		soft_requester_fail(qp->soft, qp->fate.kind == VB_FAULT_RNR
						      ? IBV_WC_RNR_RETRY_EXC_ERR
						      : IBV_WC_RETRY_EXC_ERR);
		break;
	}
	return true;
}

static bool advance(struct fault_qp *qp, uint64_t now)
{
	if (qp->overtaking)
		return overtake(qp, now);
	return qp->soft->state == IBV_QPS_RTS && qp->next != qp->seen && step(qp, now);
}

void fault_gate_transmit(struct fault_qp *qp)
{
	struct soft_qp *soft = qp->soft;
	uint64_t now = vb_now();

	if (qp->busy)
		return qp->device->own_link->transmit(soft);
	if (!is_running(soft))
		return;
	qp->busy = true;
	vb_list_remove(&qp->node);
	issue_tickets(qp, now);
	while (advance(qp, now))
		continue;
	if (!is_running(soft))
		vb_list_remove(&qp->node);
	else if (!qp->overtaking && soft_requester_has_work(soft))
		qp->device->own_link->transmit(soft);
	qp->busy = false;
}

void fault_gate_changed(struct fault_qp *qp)
{
	struct soft_qp *soft = qp->soft;

	if (is_running(soft) && !qp->halted) {
		if (soft->state == IBV_QPS_RTS && !qp->overtaking)
			soft->sq.drain_to = qp->next;
		return;
	}
	/* A counted fault whose request is flushed falls on the next one instead. */
	for (; qp->next != qp->seen; qp->next++) {
		uint32_t strikes = fault_ticket_at(qp, qp->next)->marks & STRIKES;

		qp->assigned &= ~strikes;
		qp->device->assigned &= ~strikes;
	}
	qp->seen = qp->next = soft->sq.posted;
	move_on(qp, 0);
	qp->overtaking = FAULT_IN_ORDER;
	qp->halted = soft->state == IBV_QPS_SQE;
	if (soft->state == IBV_QPS_RESET) {
		qp->peer_lost = false;
		fault_update_hearing(qp);
	}
	vb_list_remove(&qp->node);
}

/* `polls` is how many the program has made since the last look. */
static void look(struct fault_device *device, uint32_t polls)
{
	struct vb_list turn = VB_LIST_INIT(turn);
	uint64_t now = vb_now();

	vb_list_splice(&turn, &device->waiting);
	while (!vb_list_empty(&turn)) {
		struct fault_qp *qp = vb_list_first(&turn, struct fault_qp, node);

		if (!qp->eager && now < qp->wake_at) {
			wait_until(qp, qp->wake_at, false);
			continue;
		}
		/* Only the program's own silence counts, and not the link's slowness. */
		if (qp->soft->sq.completed == qp->next)
			qp->polls_left -= vb_min(polls, qp->polls_left);
		vb_list_remove(&qp->node);
		fault_gate_transmit(qp);
	}
}

void fault_gates_poll(struct fault_device *device)
{
	if (!vb_list_empty(&device->waiting))
		look(device, 1);
}

void fault_gates_expect_sleep(struct fault_device *device)
{
	if (!vb_list_empty(&device->waiting))
		look(device, LAG_POLLS);
}

void fault_gates_expire(struct soft_timer *timer)
{
	look(vb_container_of(timer, struct fault_device, timer), 0);
}
