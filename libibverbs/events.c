/*
 * Completion events, asynchronous events, and their acknowledgement.
 *
 * An acknowledgement is one atomic addition to a counter in the public structure, and a destroy
 * sleeps on that counter as a futex. So there is no lock that a fork could leave held.
 */
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "libibverbs/check/hooks.h"
#include "libibverbs/core.h"

/* Not in the object, which may be freed as soon as its counter has changed. */
static atomic_uint waiting_destroys;

static void acknowledge(uint32_t *counter, uint32_t events)
{
	/* Against await_acks(), both in sequential order: one side sees the other's addition. */
	__atomic_add_fetch(counter, events, __ATOMIC_SEQ_CST);
	if (vb_unlikely(atomic_load(&waiting_destroys)))
		syscall(SYS_futex, counter, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

struct event_kind {
	const char *name;
	const char *ack_call;
};

static const struct event_kind completion = { "completion", "ibv_ack_cq_events" };
static const struct event_kind asynchronous = { "asynchronous", "ibv_ack_async_event" };

/* The counters wrap. */
static int32_t owed_of(uint32_t events, uint32_t acked)
{
	return (int32_t)(events - acked);
}

/* Returns how many acknowledgements are still owed at `deadline`. */
static int32_t sleep_until_paid(uint32_t *counter, uint32_t events, uint64_t deadline)
{
	const struct timespec until = vb_timespec(deadline);
	uint32_t acked;

	atomic_fetch_add(&waiting_destroys, 1);
	for (;;) {
		acked = __atomic_load_n(counter, __ATOMIC_SEQ_CST);
		if (owed_of(events, acked) <= 0 || vb_now() >= deadline)
			break;
		syscall(SYS_futex, counter, FUTEX_WAIT_BITSET_PRIVATE, acked,
			deadline == VB_NEVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
	}
	atomic_fetch_sub(&waiting_destroys, 1);
	return owed_of(events, acked);
}

/* The warnings start with `call`(`object` `number`). */
static void await_acks(const char *call, const char *object, uint32_t number,
		       const struct event_kind *kind, uint32_t *counter, uint32_t events)
{
	uint32_t acked = __atomic_load_n(counter, __ATOMIC_SEQ_CST);
	int32_t owed = owed_of(events, acked);
	int saved_errno = errno;

	if (owed < 0)
		vb_log(VB_LOG_WARN, "%s(%s 0x%x): %s acknowledged %u %s events, but %u were read",
		       call, object, number, kind->ack_call, acked, kind->name, events);
	/* A short wait is another thread finishing with its event. A long one is worth a word. */
	if (owed > 0)
		owed = sleep_until_paid(counter, events, vb_now() + VB_SECOND);
	if (owed > 0) {
		vb_log(VB_LOG_WARN, "%s(%s 0x%x): waiting for %s to acknowledge %d %s event%s",
		       call, object, number, kind->ack_call, owed, kind->name,
		       owed == 1 ? "" : "s");
		vb_check_await_acks(call, object, number, kind->ack_call, counter, events);
		sleep_until_paid(counter, events, VB_NEVER);
	}
	errno = saved_errno;
}

void vb_cq_await_acks(struct ibv_cq *cq, uint32_t completion_events, uint32_t async_events)
{
	await_acks("ibv_destroy_cq", "CQ", cq->handle, &completion, &cq->comp_events_completed,
		   completion_events);
	await_acks("ibv_destroy_cq", "CQ", cq->handle, &asynchronous, &cq->async_events_completed,
		   async_events);
}

void vb_qp_await_acks(struct ibv_qp *qp, uint32_t async_events)
{
	await_acks("ibv_destroy_qp", "QP", qp->qp_num, &asynchronous, &qp->events_completed,
		   async_events);
}

void vb_srq_await_acks(struct ibv_srq *srq, uint32_t async_events)
{
	await_acks("ibv_destroy_srq", "SRQ", srq->handle, &asynchronous, &srq->events_completed,
		   async_events);
}

void vb_wq_await_acks(struct ibv_wq *wq, uint32_t async_events)
{
	await_acks("ibv_destroy_wq", "WQ", wq->wq_num, &asynchronous, &wq->events_completed,
		   async_events);
}

void vb_explain_no_event(const char *call, int error)
{
	if (error == EAGAIN)
		vb_explain_quietly("%s: no event is queued, and the descriptor is non-blocking",
				   call);
	else if (error == EINTR)
		vb_explain_quietly("%s: interrupted by a signal", call);
}

static int finish_wait(const char *call, int error)
{
	vb_explain_no_event(call, error);
	return vb_as_minus_one(error);
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct ibv_cq *ready = NULL;
	int error = vb_require(__func__, channel) ?: vb_require(__func__, cq);

	error = error ?: vb_require(__func__, cq_context);
	error = error ?: vb_invoke(__func__, channel->context, channel.get_event, channel, &ready);
	if (!error) {
		*cq = ready;
		*cq_context = ready->cq_context;
	}
	return finish_wait(__func__, error);
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
	if (!vb_require(__func__, cq))
		acknowledge(&cq->comp_events_completed, nevents);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	int error = vb_require(__func__, context) ?: vb_require(__func__, event);

	error = error ?: vb_invoke(__func__, context, device.get_async_event, context, event);
	return finish_wait(__func__, error);
}

enum vb_event_subject vb_event_subject(enum ibv_event_type type)
{
	switch (type) {
	case IBV_EVENT_CQ_ERR:
		return VB_ABOUT_CQ;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		return VB_ABOUT_QP;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		return VB_ABOUT_SRQ;
	case IBV_EVENT_WQ_FATAL:
		return VB_ABOUT_WQ;
	default:
		return VB_ABOUT_PORT;
	}
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
	if (vb_require(__func__, event))
		return;
	switch (vb_event_subject(event->event_type)) {
	case VB_ABOUT_CQ:
		acknowledge(&event->element.cq->async_events_completed, 1);
		break;
	case VB_ABOUT_QP:
		acknowledge(&event->element.qp->events_completed, 1);
		break;
	case VB_ABOUT_SRQ:
		acknowledge(&event->element.srq->events_completed, 1);
		break;
	case VB_ABOUT_WQ:
		acknowledge(&event->element.wq->events_completed, 1);
		break;
	case VB_ABOUT_PORT:
		/* Nothing waits for the events of a port or a device. */
		break;
	}
}
