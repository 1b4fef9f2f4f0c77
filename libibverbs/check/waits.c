/*
 * Waits that nothing will end. Another thread may be about to end one, so it is reported only when
 * it has lasted a while. The wait then goes on, as it would have.
 */
#include <fcntl.h>
#include <poll.h>

#include "common/sleep.h"
#include "libibverbs/check/check.h"
#include "libibverbs/check/hooks.h"

#define GRACE_MS 2000
#define STEP_MS 5

static int req_notify_cq(struct ibv_cq *ibv, int solicited_only)
{
	struct check_cq *cq = check_shadow_of(ibv);

	cq->armings++;
	return check_below(ibv->context)->data.req_notify_cq(ibv, solicited_only);
}

/* Whether the channel has CQs, and none of them can be armed. */
static bool is_unarmed(struct ibv_comp_channel *channel, uint32_t *handle)
{
	struct check_context *context = check_context_of(channel->context);
	const struct check_cq *cq;
	bool has_cq = false, is_armed = false;

	vb_spin_lock(&context->lock);
	vb_list_for_each(cq, &context->cqs, in_context) {
		if (cq->channel != channel)
			continue;
		has_cq = true;
		*handle = cq->handle;
		is_armed = cq->armings > 0;
		if (is_armed)
			break;
	}
	vb_spin_unlock(&context->lock);
	return has_cq && !is_armed;
}

/* Gives ETIMEDOUT if no event comes. Signals act as they would on the provider's read(). */
static int await_event(int fd)
{
	uint64_t now, deadline = vb_now() + GRACE_MS * VB_MILLISECOND;
	struct pollfd event = { .fd = fd, .events = POLLIN };

	while ((now = vb_now()) < deadline) {
		int error = vb_sleep_on(fd, deadline - now);

		if (error || poll(&event, 1, 0) > 0)
			return error;
	}
	return ETIMEDOUT;
}

static int watch_channel(struct ibv_comp_channel *channel)
{
	uint32_t handle = 0;
	int error;

	if (!is_unarmed(channel, &handle) || (fcntl(channel->fd, F_GETFL) & O_NONBLOCK))
		return 0;
	error = await_event(channel->fd);
	if (error == ETIMEDOUT && is_unarmed(channel, &handle))
		check_report(
			CHECK_UNARMED, vb_site_by_unwinding(), NULL,
			"ibv_get_cq_event(fd %d): asleep for %d s, and no completion can wake it: "
			"CQ 0x%x is not armed%s",
			channel->fd, GRACE_MS / 1000, handle,
			channel->refcnt > 1 ? ", nor is any other of the channel" : "");
	return error == EINTR ? EINTR : 0;
}

static int get_event(struct ibv_comp_channel *channel, struct ibv_cq **cq)
{
	int error = watch_channel(channel);

	error = error ?: check_below(channel->context)->channel.get_event(channel, cq);
	if (!error)
		((struct check_cq *)check_shadow_of(*cq))->armings--;
	return error;
}

void vb_check_await_acks(const char *call, const char *object, uint32_t number,
			 const char *ack_call, const uint32_t *acknowledged, uint32_t events)
{
	int32_t owed = 0;
	int cancel_state;

	if (!check_was_wanted())
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	for (int waited = 1000; waited < GRACE_MS; waited += STEP_MS) {
		poll(NULL, 0, STEP_MS);
		owed = (int32_t)(events - __atomic_load_n(acknowledged, __ATOMIC_ACQUIRE));
		if (owed <= 0)
			break;
	}
	pthread_setcancelstate(cancel_state, NULL);
	if (owed > 0)
		check_report(CHECK_UNACKNOWLEDGED, vb_site_by_unwinding(), NULL,
			     "%s(%s 0x%x): blocked for %d s, until %s acknowledges %d event%s",
			     call, object, number, GRACE_MS / 1000, ack_call, owed,
			     check_plural((uint64_t)owed));
}

void check_offer_waits(struct vb_layer *layer)
{
	layer->ops.data.req_notify_cq = req_notify_cq;
	layer->ops.channel.get_event = get_event;
}
