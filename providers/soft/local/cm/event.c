#include "providers/soft/local/cm/event.h"

#include <errno.h>

#include "libibverbs/explain.h"

int soft_cm_deliver(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event)
{
	int error = endpoint->deliver(endpoint, event);

	if (error == ENOMEM)
		vb_log(VB_LOG_WARN, "no memory for rdma_cm event %d", event->type);
	return error;
}

int soft_cm_announce(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event,
		     struct vb_cm_text *why)
{
	int error = soft_cm_deliver(endpoint, event);

	return error ? vb_cm_fail(why, error, "cannot queue the event: %s", strerror(error)) : 0;
}
