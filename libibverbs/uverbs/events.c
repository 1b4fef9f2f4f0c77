/* Completion channels and asynchronous events: descriptors that the kernel makes and fills. */
#include "common/descriptor.h"
#include "libibverbs/uverbs/diagnose.h"

static int read_event(const char *call, struct ibv_context *context, int fd, void *event,
		      size_t size)
{
	ssize_t length = read(fd, event, size);
	int error = length < 0 ? errno : EIO;

	if (length == (ssize_t)size)
		return 0;
	return error == EAGAIN || error == EINTR ? error : vb_explained(call, context, error, NULL);
}

static int create_channel(struct ibv_context *context, struct ibv_comp_channel **created)
{
	const char *call = "ibv_create_comp_channel";
	const struct ib_uverbs_create_comp_channel request = { 0 };
	struct ib_uverbs_create_comp_channel_resp response = { 0 };
	struct ibv_comp_channel *channel;
	int error = vb_allocate(call, channel);

	if (error)
		return error;
	error = vb_run(context, VB_ASK(CREATE_COMP_CHANNEL, request, response));
	channel->fd = error ? -1 : vb_fd_keep(response.fd);
	if (channel->fd < 0)
		error = vb_explained(call, context, error ?: errno, NULL);
	return vb_hand_over(error, channel, created);
}

static int destroy_channel(struct ibv_comp_channel *channel)
{
	vb_fd_close(&channel->fd);
	free(channel);
	return 0;
}

static int get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **ready)
{
	struct ib_uverbs_comp_event_desc event;
	struct vb_uverbs_cq *cq;
	int error = read_event("ibv_get_cq_event", channel->context, channel->fd, &event,
			       sizeof(event));

	if (error)
		return error;
	cq = (struct vb_uverbs_cq *)(uintptr_t)event.cq_handle;
	cq->completion_events++;
	*ready = &cq->ibv;
	return 0;
}

static void log_event(struct ibv_context *context, enum ibv_event_type type, const char *object,
		      uint32_t number)
{
	bool bad = type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_QP_FATAL ||
		   type == IBV_EVENT_QP_REQ_ERR || type == IBV_EVENT_QP_ACCESS_ERR ||
		   type == IBV_EVENT_PATH_MIG_ERR || type == IBV_EVENT_DEVICE_FATAL ||
		   type == IBV_EVENT_PORT_ERR || type == IBV_EVENT_SRQ_ERR ||
		   type == IBV_EVENT_WQ_FATAL;

	if (type == IBV_EVENT_DEVICE_FATAL)
		vb_log(VB_LOG_WARN, "%s has been removed or has failed", context->device->name);
	else if (type == IBV_EVENT_CQ_ERR)
		vb_log(VB_LOG_WARN,
		       "%s, CQ 0x%x: CQ error, which nearly always means that it overran; create "
		       "it larger or poll it sooner",
		       context->device->name, number);
	else
		vb_log(bad ? VB_LOG_WARN : VB_LOG_DEBUG, "%s, %s 0x%x: %s", context->device->name,
		       object, number, ibv_event_type_str(type));
}

static int get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct ib_uverbs_async_event_desc raw;
	void *object;
	int error =
		read_event("ibv_get_async_event", context, context->async_fd, &raw, sizeof(raw));

	if (error)
		return error;
	object = (void *)(uintptr_t)raw.element;
	*event = (struct ibv_async_event){ .event_type = raw.event_type };
	switch (vb_event_subject(event->event_type)) {
	case VB_ABOUT_CQ:
		event->element.cq = object;
		((struct vb_uverbs_cq *)object)->async_events++;
		log_event(context, event->event_type, "CQ", event->element.cq->handle);
		break;
	case VB_ABOUT_QP:
		event->element.qp = object;
		((struct vb_uverbs_qp *)object)->async_events++;
		log_event(context, event->event_type, "QP", event->element.qp->qp_num);
		break;
	case VB_ABOUT_SRQ:
		event->element.srq = object;
		((struct vb_uverbs_srq *)object)->async_events++;
		log_event(context, event->event_type, "SRQ", event->element.srq->handle);
		break;
	case VB_ABOUT_WQ:
		event->element.wq = object;
		((struct vb_uverbs_wq *)object)->async_events++;
		log_event(context, event->event_type, "WQ", event->element.wq->wq_num);
		break;
	case VB_ABOUT_PORT:
		event->element.port_num = raw.element;
		log_event(context, event->event_type, "port", event->element.port_num);
		break;
	}
	return 0;
}

const struct vb_ops vb_plain_event_ops = {
	.device.get_async_event = get_async_event,
	.channel = { .create = create_channel,
		     .destroy = destroy_channel,
		     .get_event = get_cq_event },
};
