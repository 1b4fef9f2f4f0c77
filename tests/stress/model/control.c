/* Control verbs in the midst of an end's traffic, and the asynchronous events that it is due. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "delays.h"
#include "end.h"

/* A QP that has refused a request repeats no earlier answer, so losing one costs a time-out. */
#define REFUSAL_WAIT_MS 200

/* Makes getting an event and counting it one step, since the workers share a context. */
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;

/* How many events of that type the end has had since the last call. */
static unsigned take_events(struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event;
	unsigned count;

	pthread_mutex_lock(&events_lock);
	while (!ibv_get_async_event(device()->context, &event)) {
		enum ibv_event_type got = event.event_type;

		if ((got < IBV_EVENT_QP_FATAL || got > IBV_EVENT_SQ_DRAINED) &&
		    got != IBV_EVENT_QP_LAST_WQE_REACHED)
			end_fail(end, "the event \"%s\" came", ibv_event_type_str(got));
		((struct end *)event.element.qp->qp_context)->events[got]++;
		ibv_ack_async_event(&event);
	}
	assert_int_equal(errno, EAGAIN);
	count = end->events[type];
	end->events[type] = 0;
	pthread_mutex_unlock(&events_lock);
	return count;
}

static void expect_events(struct end *end, enum ibv_event_type type, unsigned least, unsigned most)
{
	unsigned count = take_events(end, type);

	if (count < least || count > most)
		end_fail(end, "the event \"%s\" came %u times", ibv_event_type_str(type), count);
}

void control_check_events(struct end *end)
{
	bool reliable = is_reliable(&end->script), misaddressed = peer_trouble(end) == STALE_SRQ;
	bool drains =
		end->script.disconnects && terms_of(end)->shares_receives && !is_xrc(&end->script);
	bool mistaken = reliable && is_target_mistake(peer_trouble(end));
	bool may_refuse = mistaken || (reliable && revokes_target(own_trouble(end)));
	enum ibv_wc_status told = end->theirs->first_error;
	/* On RoCE, a read that is asked for again is refused with no harm to the responder. */
	bool refused = may_refuse && told == IBV_WC_REM_ACCESS_ERR && !end->script.lossy;
	/* On iWARP, an event also reports the fate of a request that had completed. */
	bool open = end->script.trouble && end->script.iwarp;

	refused |= mistaken && !end->theirs->impatient;
	expect_events(end, IBV_EVENT_QP_ACCESS_ERR, refused, may_refuse || open);
	expect_events(end, IBV_EVENT_QP_REQ_ERR, misaddressed, misaddressed || open);
	expect_events(end, IBV_EVENT_QP_FATAL, 0, open);
	expect_events(end, IBV_EVENT_QP_LAST_WQE_REACHED, drains, drains);
	expect_events(end, IBV_EVENT_SQ_DRAINED, 0, 0);
	expect_events(end, IBV_EVENT_COMM_EST, 0, 0);
}

static void have_stopped(struct end *end)
{
	zone_seal(&end->target);
	end->now.stopped = true;
	end->mine->gone = true;
}

void control_stop(struct end *end)
{
	if (end->now.stopped)
		return;
	qps_move_to(end, IBV_QPS_ERR);
	have_stopped(end);
}

/* An XRC end stops its other half too, and so fails as an RC end does. */
void control_note_failure(struct end *end)
{
	if (is_xrc(&end->script))
		control_stop(end);
	end->mine->gone = true;
}

static void abandon(struct end *end)
{
	zone_seal(&end->local);
	have_stopped(end);
	requests_abandon(end);
	if (!terms_of(end)->shares_receives)
		receives_abandon(end);
}

static void interrupt(struct end *end)
{
	const struct zone *zone = own_trouble(end) == DEREGISTER_LOCAL ? &end->local : &end->target;

	if (whim(end, 4))
		delays_ambush(zone->bytes, zone->used);
	else
		usleep(whim(end, 200));
	end->now.interrupted = true;
	switch (own_trouble(end)) {
	case MOVE_TO_RESET:
		qps_move_to(end, IBV_QPS_RESET);
		abandon(end);
		break;
	case DESTROY_QP:
		qps_destroy(end);
		abandon(end);
		break;
	case DEREGISTER_TARGET:
		target_revoke(end);
		zone_seal(&end->target);
		break;
	case CLOSE_WINDOW:
		/* The step that does so is no longer held. */
		break;
	case DEREGISTER_LOCAL:
		release_key(&end->now.local_mr);
		zone_seal(&end->local);
		break;
	default:
		control_stop(end);
	}
}

static bool is_time_to_interrupt(const struct end *end)
{
	unsigned posted = end->theirs->posted, bound_at = window_of(end)->bound_at;

	/* The bind needs the window and its region. */
	if (own_trouble(end) == DEREGISTER_TARGET && bound_at != NO_STEP &&
	    end->now.sends.retired <= bound_at)
		return false;
	return posted + (own_trouble(end) == CLOSE_WINDOW ? 0 : end->mine->posted) >=
	       end->script.moment;
}

static void resume(struct end *end)
{
	expect_state(end->sender, IBV_QPS_SQE);
	move_to(end->sender, IBV_QPS_RTS);
	end->now.sends.failed = false;
	end->now.resumed = true;
	end->worker->tally[RESUMPTIONS]++;
}

/* An end whose peer has gone does not wait out its retries, unless it is owed a refusal. */
static bool should_stop(struct end *end)
{
	bool owed = is_refused(own_trouble(end)) || revokes_target(peer_trouble(end));

	if (end->script.iwarp || !is_reliable(&end->script))
		return false;
	if (!owed || end->now.sends.failed)
		return end->theirs->gone && !whim(end, 8);
	if (!end->script.lossy || !(end->theirs->gone || end->theirs->done))
		return false;
	end->now.waiting_since = end->now.waiting_since ?: peer_now_ms();
	if (peer_now_ms() - end->now.waiting_since < REFUSAL_WAIT_MS)
		return false;
	end->mine->impatient = true;
	return true;
}

bool control_step(struct end *end, bool idle)
{
	if (end->now.paused && take_events(end, IBV_EVENT_SQ_DRAINED)) {
		move_to(end->sender, IBV_QPS_RTS);
		end->now.paused = false;
		return true;
	}
	if (own_trouble(end) && end->now.sends.retired == end->script.resumption &&
	    !end->now.resumed) {
		resume(end);
		return true;
	}
	if (is_interruption(own_trouble(end)) && !end->now.interrupted) {
		if (!is_time_to_interrupt(end))
			return false;
		interrupt(end);
		return true;
	}
	if (!idle || !end->script.trouble || end->now.stopped || end->mine->done)
		return false;
	/* With an SRQ and no request outstanding, no completion tells of a failure. */
	if (terms_of(end)->shares_receives && !end->mine->gone &&
	    state_of(end->receiver) == IBV_QPS_ERR) {
		control_note_failure(end);
		return true;
	}
	if (!should_stop(end))
		return false;
	control_stop(end);
	return true;
}

void control_meddle(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD,
				    .en_sqd_async_notify = 1,
				    .qkey = QKEY,
				    .qp_access_flags = REMOTE_ACCESS };
	bool sound = !end->script.trouble && !end->now.paused && !end->mine->done;
	struct endpoint *bystander;
	struct ibv_mr *twin;

	switch (whim(end, 6)) {
	case 0:
		end->now.paused |= sound && !end->script.iwarp;
		if (sound && end->now.paused)
			expect_ok(ibv_modify_qp(end->sender->qp, &attr,
						IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
		break;
	case 1:
		if (sound)
			expect_ok(ibv_modify_qp(end->receiver->qp, &attr,
						end->script.type == IBV_QPT_UD
							? IBV_QP_QKEY
							: IBV_QP_ACCESS_FLAGS));
		break;
	case 2:
		if (sound)
			expect_state(end->sender, IBV_QPS_RTS);
		break;
	case 3:
		expect_ok(
			ibv_resize_cq(end->worker->cqs[whim(end, 2)], CQ_ENTRIES << whim(end, 2)));
		break;
	case 4:
		twin = expect_created(
			ibv_reg_mr(device()->pd, end->target.bytes, end->target.used, FULL_ACCESS));
		release_key(&twin);
		break;
	default:
		bystander = new_endpoint(
			RC(.send_cq = end->worker->cqs[0], .recv_cq = end->worker->cqs[1]));
		bring_up(bystander, IBV_QPS_INIT);
		destroy(bystander->qp);
		destroy(bystander);
	}
}
