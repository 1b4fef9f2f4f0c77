#include "providers/soft/events.h"

#include <errno.h>
#include <stdlib.h>

#include "common/event_fd.h"

/* Most programs never read events, and an interface may change for ever. The oldest are lost. */
#define MOST_PORT_EVENTS 256

struct soft_event {
	struct vb_list node;
	/* NULL for the port's. */
	struct soft_object *object;
	struct ibv_async_event event;
	/* It is one of the reserve, and in use. */
	bool reserved;
};

/* For when memory has run out: a program may wait for an event before it frees anything. */
static struct soft_event reserve[256];

static struct soft_event *allocate(void)
{
	struct soft_event *queued = calloc(1, sizeof(*queued));

	for (size_t i = 0; !queued && i < VB_ARRAY_SIZE(reserve); i++) {
		if (!reserve[i].reserved) {
			queued = &reserve[i];
			queued->reserved = true;
		}
	}
	return queued;
}

static int descriptor(const struct soft_context *context)
{
	return context->core.verbs.context.async_fd;
}

static void dequeue(struct soft_event *queued)
{
	if (queued->object)
		queued->object->events_queued--;
	vb_list_remove(&queued->node);
	if (queued->reserved)
		queued->reserved = false;
	else
		free(queued);
}

static void enqueue(struct soft_context *context, struct soft_object *object,
		    struct ibv_async_event event)
{
	struct soft_event *queued = allocate();

	if (!queued) {
		vb_log(VB_LOG_WARN, "out of memory: lost the event \"%s\"",
		       ibv_event_type_str(event.event_type));
		return;
	}
	queued->object = object;
	queued->event = event;
	if (object)
		object->events_queued++;
	vb_list_append(&context->events, &queued->node);
	vb_event_fd_post(descriptor(context));
}

void soft_events_raise(struct soft_object *object, void *element, enum ibv_event_type type)
{
	/* The union's members for objects are all pointers. */
	enqueue(object->context, object,
		(struct ibv_async_event){ .element.qp = element, .event_type = type });
}

void soft_events_raise_for_port(struct soft_context *context, enum ibv_event_type type)
{
	struct soft_event *queued, *oldest = NULL;
	uint32_t count = 0;

	vb_list_for_each(queued, &context->events, node) {
		if (!queued->object && !count++)
			oldest = queued;
	}
	if (count >= MOST_PORT_EVENTS) {
		dequeue(oldest);
		vb_event_fd_retract(descriptor(context));
	}
	enqueue(context, NULL,
		(struct ibv_async_event){ .element.port_num = SOFT_PORT, .event_type = type });
}

void soft_events_withdraw(struct soft_object *object)
{
	struct soft_event *queued, *next;

	vb_list_for_each_safe(queued, next, &object->context->events, node) {
		if (!object->events_queued)
			break;
		if (queued->object != object)
			continue;
		dequeue(queued);
		vb_event_fd_retract(descriptor(object->context));
	}
}

void soft_events_discard(struct soft_context *context)
{
	struct soft_event *queued, *next;

	vb_list_for_each_safe(queued, next, &context->events, node)
		dequeue(queued);
}

void soft_events_forked(struct soft_context *context)
{
	vb_event_fd_renew(descriptor(context));
	soft_events_discard(context);
}

int soft_events_get(struct ibv_context *ibv, struct ibv_async_event *event)
{
	struct soft_context *context = soft_context_of(ibv);
	bool found = false;

	while (!found) {
		int error = vb_event_fd_wait(descriptor(context));

		if (error == EAGAIN || error == EINTR)
			return error;
		if (error)
			return vb_fail(error, "ibv_get_async_event: cannot read async_fd: %m");

		soft_lock(context->engine);
		found = !vb_list_empty(&context->events);
		if (found) {
			struct soft_event *queued =
				vb_list_first(&context->events, struct soft_event, node);

			*event = queued->event;
			if (queued->object)
				queued->object->events_read++;
			dequeue(queued);
		}
		soft_unlock(context->engine);
	}
	return 0;
}
