#include "providers/soft/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/event_fd.h"
#include "providers/soft/cq.h"

static void discard(struct soft_object *object)
{
	struct soft_channel *channel = vb_container_of(object, struct soft_channel, object);

	if (object->context->engine->sleeping_on == channel)
		object->context->engine->sleeping_on = NULL;
	soft_object_remove(object);
	close(channel->ibv.fd);
	free(channel);
}

int soft_channel_create(struct ibv_context *ibv, struct ibv_comp_channel **created)
{
	static const char call[] = "ibv_create_comp_channel";
	struct soft_context *context = soft_context_of(ibv);
	struct soft_channel *channel = calloc(1, sizeof(*channel));
	int error;

	if (!channel)
		return soft_no_memory(call, sizeof(*channel));
	vb_list_init(&channel->ready);

	soft_enter(context->engine);
	channel->ibv.fd = vb_event_fd_open();
	if (channel->ibv.fd < 0) {
		error = vb_fail(errno, "%s: no descriptor for the channel: %m", call);
	} else {
		error = soft_object_add(&channel->object, context, SOFT_CHANNEL, discard, call);
		if (error)
			close(channel->ibv.fd);
	}
	soft_leave(context->engine);

	if (error)
		free(channel);
	else
		*created = &channel->ibv;
	return error;
}

int soft_channel_destroy(struct ibv_comp_channel *ibv)
{
	return soft_object_destroy(&soft_channel_of(ibv)->object, "ibv_destroy_comp_channel");
}

void soft_channel_notify(struct soft_cq *cq)
{
	cq->armed = SOFT_ANNOUNCED;
	if (!cq->notices_queued++)
		vb_list_append(&cq->channel->ready, &cq->ready);
	if (cq->channel->has_taker) {
		cq->channel->has_taker = false;
		return;
	}
	vb_event_fd_post(cq->channel->ibv.fd);
	if (cq->engine->sleeping_on == cq->channel)
		cq->link->wake();
}

void soft_channel_withdraw(struct soft_cq *cq)
{
	for (; cq->notices_queued; cq->notices_queued--)
		vb_event_fd_retract(cq->channel->ibv.fd);
	vb_list_remove(&cq->ready);
}

void soft_channel_forked(struct soft_channel *channel)
{
	vb_event_fd_renew(channel->ibv.fd);
	while (!vb_list_empty(&channel->ready)) {
		struct soft_cq *cq = vb_list_first(&channel->ready, struct soft_cq, ready);

		cq->notices_queued = 0;
		vb_list_remove(&cq->ready);
	}
}

static struct soft_cq *take_notice(struct soft_channel *channel)
{
	struct soft_cq *cq;

	if (vb_list_empty(&channel->ready))
		return NULL;
	cq = vb_list_first(&channel->ready, struct soft_cq, ready);
	vb_list_remove(&cq->ready);
	if (--cq->notices_queued)
		vb_list_append(&channel->ready, &cq->ready);
	cq->notices_read++;
	return cq;
}

int soft_channel_get_event(struct ibv_comp_channel *ibv, struct ibv_cq **found)
{
	struct soft_channel *channel = soft_channel_of(ibv);
	struct soft_device *device = channel->object.context->device;
	struct soft_engine *engine = device->engine;
	struct soft_cq *cq = NULL;
	bool mine = false;
	int error = 0;

	soft_lock(engine);
	if (vb_list_empty(&channel->ready))
		device->link->expect_sleep(device);
	if (device->link->sleep && vb_list_empty(&channel->ready))
		error = device->link->sleep(channel, &mine);
	if (mine)
		cq = take_notice(channel);
	soft_unlock(engine);
	if (error)
		return error;

	while (!cq) {
		error = vb_event_fd_wait(ibv->fd);
		if (error == EAGAIN || error == EINTR)
			return error;
		if (error)
			return vb_fail(error, "ibv_get_cq_event: cannot read the channel's fd: %m");
		soft_lock(engine);
		cq = take_notice(channel);
		soft_unlock(engine);
	}
	*found = &cq->ibv;
	return 0;
}
