/*
 * The sending half of an RC requester, and its timer. After a NAK, packets go again from the oldest
 * on. After a silence that follows the measured round trip, only a probe does. Neither uses up
 * retry_cnt: the QP fails when it has made no progress for as long as its attributes allow.
 */
#include "providers/soft/roce/core/core.h"

#define FIRST_RETRY (2 * VB_MILLISECOND)
#define SOONEST_RETRY (250 * VB_MICROSECOND)
#define LATEST_RETRY (250 * VB_MILLISECOND)
#define MOST_BACKOFF 10
/* What being scheduled out can cost a process. No QP gives up sooner. */
#define SCHEDULING_DELAY (10 * VB_MILLISECOND)
#define SHORTEST_LATE_LAP (2 * SCHEDULING_DELAY)
/* Long messages ask for an ACK this often in a window. */
#define ASKS_PER_WINDOW 3

VB_INLINE bool awaits(const struct roce_transport *transport)
{
	return transport->requester.oldest.psn != transport->qp->attr.sq_psn;
}

VB_INLINE uint64_t retry_interval(const struct roce_transport *transport)
{
	const struct roce_requester *requester = &transport->requester;
	uint8_t timeout = transport->qp->attr.timeout;
	uint64_t interval = FIRST_RETRY;
	uint64_t longest = timeout ? vb_min(4096ULL << timeout, LATEST_RETRY) : LATEST_RETRY;

	if (requester->round_trip)
		interval =
			vb_max(requester->round_trip + 4ULL * requester->deviation, SOONEST_RETRY);
	return vb_min(interval << requester->backoff, vb_max(longest, SOONEST_RETRY));
}

static uint64_t give_up_at(const struct roce_transport *transport)
{
	const struct roce_requester *requester = &transport->requester;
	uint64_t patience = soft_requester_patience(transport->qp);

	if (patience == VB_NEVER)
		return VB_NEVER;
	patience = vb_max(patience, SCHEDULING_DELAY);
	return vb_max(requester->stalled_at + patience, requester->excused_until);
}

/* A timer that is early finds nothing to do and starts again, so most calls change nothing. */
void roce_requester_arm(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;
	uint64_t deadline = requester->paused ? requester->rnr_until
					      : vb_min(requester->retry_at, give_up_at(transport));

	if (!soft_timer_running(&requester->timer) || deadline < requester->timer.deadline)
		transport->port->ops->start_timer(transport->port, &requester->timer, deadline);
}

void roce_requester_wait_afresh(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;

	requester->paused = false;
	requester->excused_until = 0;
	requester->stalled_at = transport->port->now;
	requester->retry_at = requester->stalled_at + retry_interval(transport);
}

/* Before a packet goes again. */
static void stand_back(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;

	/* An answer could now be to either copy. */
	requester->timing = false;
	requester->retry_at = transport->port->now + retry_interval(transport);
	roce_window_charge(transport);
	roce_window_share(transport->peer);
}

void roce_requester_rewind(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;

	requester->next = requester->oldest;
	requester->fetches = 0;
	requester->unasked = 0;
	stand_back(transport);
	roce_make_ready(transport);
}

/* RFC 6298. */
static void time_round_trip(struct roce_requester *requester, uint64_t now)
{
	int64_t sample = (int64_t)vb_min(now - requester->timed_at + 1, LATEST_RETRY);
	int64_t error = sample - requester->round_trip;

	if (requester->round_trip) {
		requester->round_trip += error / 8;
		requester->deviation += ((error < 0 ? -error : error) - requester->deviation) / 4;
	} else {
		requester->round_trip = (uint32_t)sample;
		requester->deviation = (uint32_t)sample / 2;
	}
	requester->timing = false;
}

VB_INLINE void begin_lap(struct roce_transport *transport, uint32_t psn)
{
	transport->requester.lap_psn = psn;
	transport->requester.lap_at = transport->port->now;
}

/*
 * A slow link with a long queue loses nothing, but holds up the ACKs of the other direction until
 * its QP gives up. So a lap that outlasts the QP's timeout counts as a loss, as on an adapter.
 */
VB_INLINE void adapt_window(struct roce_transport *transport, uint32_t packets)
{
	struct roce_requester *requester = &transport->requester;
	const struct ibv_qp_attr *attr = &transport->qp->attr;
	uint64_t lap = transport->port->now - requester->lap_at;
	bool late = lap > SHORTEST_LATE_LAP && attr->timeout && lap > 4096ULL << attr->timeout;

	if (vb_likely(!late))
		roce_window_grow(transport, packets);
	if ((int32_t)(requester->oldest.psn - requester->lap_psn) < 0)
		return;
	if (vb_unlikely(late))
		roce_window_shrink(transport);
	begin_lap(transport, attr->sq_psn);
}

void roce_requester_progress(struct roce_transport *transport, uint32_t packets)
{
	struct roce_requester *requester = &transport->requester;
	struct soft_qp *qp = transport->qp;

	if ((int32_t)(requester->oldest.psn - requester->next.psn) >= 0) {
		requester->next = requester->oldest;
		requester->fetches = 0;
	}
	if (requester->timing && (int32_t)(requester->oldest.psn - requester->timed_psn) > 0)
		time_round_trip(requester, transport->port->now);
	/* After a probe alone, the path may just be slower than the estimate. */
	if (!requester->probing)
		requester->backoff = 0;
	requester->probing = false;
	requester->rewinds = 0;
	requester->rnr_naks = 0;
	requester->rnr_until = 0;
	roce_requester_wait_afresh(transport);
	if (awaits(transport))
		roce_requester_arm(transport);

	roce_window_charge(transport);
	adapt_window(transport, packets);
	roce_window_share(transport->peer);
	if (requester->next.request != qp->sq.posted)
		roce_make_ready(transport);
	if (requester->oldest.request != qp->sq.completed)
		soft_requester_retire(qp);
}

/* A read may have to be made again, and should then not find what a later request wrote. */
static bool overwrites_read(const struct roce_requester *requester, const struct soft_send *send)
{
	return (send->actions & (SOFT_WRITES | SOFT_ATOMIC | SOFT_STORES)) &&
	       send->remote.address < requester->read_to &&
	       send->remote.address + send->length > requester->read_from;
}

VB_INLINE bool held_back(const struct roce_transport *transport, const struct soft_send *send)
{
	const struct roce_requester *requester = &transport->requester;

	if (vb_likely(!requester->fetches))
		return false;
	if ((send->actions & ROCE_ANSWERED) &&
	    requester->fetches >= transport->qp->attr.max_rd_atomic)
		return true;
	return !requester->next.offset &&
	       ((send->flags & IBV_SEND_FENCE) || overwrites_read(requester, send));
}

static void count_fetch(struct roce_requester *requester, const struct soft_send *send)
{
	if (!requester->fetches++) {
		requester->read_from = UINT64_MAX;
		requester->read_to = 0;
	}
	if (send->actions & SOFT_READS) {
		requester->read_from = vb_min(requester->read_from, send->remote.address);
		requester->read_to =
			vb_max(requester->read_to, send->remote.address + send->length);
	}
}

/* A local error completes in its turn, so it is met again when its request is the oldest. */
static VB_COLD bool fail_locally(struct roce_transport *transport, enum ibv_wc_status status)
{
	if (transport->requester.next.request == transport->qp->sq.completed)
		soft_requester_fail(transport->qp, status);
	return false;
}

/* A bind or an invalidation, which waits for all before it to complete. */
static VB_NOINLINE bool step_local(struct roce_transport *transport, struct soft_send *send)
{
	struct roce_requester *requester = &transport->requester;
	struct soft_qp *qp = transport->qp;
	enum ibv_wc_status status;

	if (qp->sq.completed != qp->sq.sent)
		return false;
	status = soft_requester_do_local(qp, send);
	if (status)
		return fail_locally(transport, status);
	send->done = true;
	requester->oldest.request = requester->next.request = ++qp->sq.sent;
	soft_requester_retire(qp);
	return true;
}

/* Packets up to `next` have gone for the first time. */
VB_INLINE void note_fresh(struct roce_transport *transport, struct soft_send *send, bool asked)
{
	struct roce_requester *requester = &transport->requester;
	struct soft_qp *qp = transport->qp;

	if (!awaits(transport)) {
		begin_lap(transport, requester->next.psn);
		roce_requester_wait_afresh(transport);
		roce_requester_arm(transport);
	}
	if (asked && !requester->timing) {
		requester->timing = true;
		requester->timed_psn = requester->next.psn - 1;
		requester->timed_at = transport->port->now;
	}
	send->done = false;
	qp->sq.sent = requester->next.request;
	qp->sq.offset = requester->next.offset;
	qp->attr.sq_psn = requester->next.psn;
}

/* Sends one burst. False if the QP must wait; `*queued` if that is for the window. */
VB_INLINE bool step(struct roce_transport *transport, bool *queued)
{
	struct roce_requester *requester = &transport->requester;
	struct soft_qp *qp = transport->qp;
	struct soft_send *send = soft_send_at(&qp->sq, requester->next.request);
	uint32_t shift = roce_window_shift(transport);
	uint32_t spacing = (transport->peer->window / ASKS_PER_WINDOW) >> shift;
	uint32_t again = qp->attr.sq_psn - requester->next.psn;
	struct roce_burst burst = { .packets = 1 };
	enum ibv_wc_status status;

	if (vb_unlikely(send->actions & SOFT_LOCAL))
		return step_local(transport, send);
	if (held_back(transport, send))
		return false;
	if (vb_likely(!requester->probing))
		burst.packets = roce_window_room(transport);
	else if (requester->paused || requester->next.psn != requester->oldest.psn)
		return false;
	*queued = !burst.packets;
	if (*queued)
		return false;

	burst.ask_after = spacing - vb_min(spacing, requester->unasked);
	burst.ask_after = vb_min(burst.packets, burst.ask_after);
	status = roce_segment(transport, &requester->next, &burst);
	if (vb_unlikely(status))
		return fail_locally(transport, status);
	if (vb_unlikely(!burst.packets)) {
		roce_make_ready(transport);
		return false;
	}

	requester->unasked = burst.asked ? 0 : requester->unasked + burst.packets;
	if (send->actions & ROCE_ANSWERED)
		count_fetch(requester, send);
	transport->qp->traffic->packets.resent += vb_min(again, burst.packets);
	if (vb_likely(burst.packets > again))
		note_fresh(transport, send, burst.asked);
	roce_window_charge(transport);
	return true;
}

VB_INLINE bool has_work(const struct roce_transport *transport)
{
	const struct soft_qp *qp = transport->qp;

	if (vb_unlikely(transport->requester.next.psn != qp->attr.sq_psn))
		return qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_SQD;
	return soft_requester_has_work(qp);
}

void roce_requester_send(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;
	struct roce_peer *peer = transport->peer;
	uint32_t from = requester->next.psn;
	bool queued = false;

	if (vb_unlikely(!peer))
		return;
	while (has_work(transport) && step(transport, &queued))
		;
	if (vb_list_empty(&requester->waiting) || (queued && requester->next.psn == from))
		return;
	/* It has had its turn at the window. */
	vb_list_remove(&requester->waiting);
	if (queued)
		vb_list_append(&peer->waiting, &requester->waiting);
	roce_window_share(peer);
}

void roce_requester_stop(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;

	soft_timer_cancel(&requester->timer);
	vb_list_remove(&requester->waiting);
	transport->peer->in_flight -= requester->charged;
	requester->charged = 0;
	roce_window_share(transport->peer);
}

/*
 * The packet before `next`. For a read that is the request for a whole part: once rxe has answered
 * a request for the end of one, it ignores any for what comes before.
 */
static struct roce_position newest(const struct roce_transport *transport)
{
	struct roce_position position = transport->requester.next;
	const struct soft_send *send;
	uint32_t back;

	position.request -= !position.offset;
	send = soft_send_at(&transport->qp->sq, position.request);
	if (!position.offset) {
		bool segmented = send->actions & (SOFT_SENDS | SOFT_WRITES | SOFT_READS);

		position.offset = roce_packets(transport, segmented ? send->length : 0)
				  << transport->mtu_shift;
	}
	back = roce_mtu(transport);
	if (send->actions & SOFT_READS)
		back = ((position.offset - 1) & (roce_read_part(transport) - 1)) + 1;
	position.offset -= back;
	position.psn -= back >> transport->mtu_shift;
	return position;
}

static enum ibv_wc_status repeat(struct roce_transport *transport, struct roce_position *position)
{
	struct roce_burst burst = { .packets = 1 };
	enum ibv_wc_status status = roce_segment(transport, position, &burst);

	transport->qp->traffic->packets.resent += status ? 0 : burst.packets;
	return status;
}

/*
 * Silence mostly means that the peer is not running, so only the oldest and the newest packet go
 * again. The oldest moves any responder on; the newest then draws an ACK of all, or a NAK of a gap.
 */
static void probe(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;
	struct roce_position position = requester->oldest;
	enum ibv_wc_status status;

	transport->qp->traffic->packets.timeouts++;
	requester->backoff += requester->backoff < MOST_BACKOFF;
	requester->probing = true;
	stand_back(transport);
	/* With nothing on its way, step() sends the probe. */
	if (position.psn == requester->next.psn)
		return;
	status = repeat(transport, &position);
	if (status)
		return soft_requester_fail(transport->qp, status);
	if (position.psn != requester->next.psn) {
		position = newest(transport);
		/* A local error is met again in its turn. */
		repeat(transport, &position);
	}
}

static void time_out(struct roce_transport *transport)
{
	struct roce_requester *requester = &transport->requester;
	uint64_t now = transport->port->now;

	/* This process was not running: the answer may be unread, or the peer not asked again. */
	if (now - requester->timer.deadline > SCHEDULING_DELAY && !requester->excused_until)
		requester->excused_until = now + SCHEDULING_DELAY;

	if (requester->paused) {
		if (now >= requester->rnr_until)
			roce_requester_wait_afresh(transport);
	} else if (now >= give_up_at(transport)) {
		roce_because_silent(transport);
		return soft_requester_fail(transport->qp, IBV_WC_RETRY_EXC_ERR);
	} else if (now >= requester->retry_at) {
		probe(transport);
		if (transport->qp->state == IBV_QPS_ERR)
			return;
	}
	roce_requester_arm(transport);
	roce_requester_send(transport);
}

static void timer_expired(struct soft_timer *timer)
{
	struct roce_transport *transport =
		vb_container_of(timer, struct roce_transport, requester.timer);
	struct roce_port *port = transport->port;

	if (!awaits(transport))
		return;
	port->now = vb_max(port->ops->now(port), timer->deadline);
	time_out(transport);
	roce_port_leave(port);
}

void roce_requester_init(struct roce_transport *transport)
{
	soft_timer_init(&transport->requester.timer, timer_expired);
	vb_list_init(&transport->requester.waiting);
}
