/* Events on their way into an id's queue, from a back end, from librdmacm or from the program. */
#include <stdatomic.h>
#include <stdlib.h>

#include "librdmacm/id.h"

/* `event` is zeroed, and has room for the private data. */
static void fill_event(struct cm_event *event, struct cm_id *id, const struct vb_cm_event *from)
{
	struct rdma_conn_param conn = from->offer.conn;
	size_t length = conn.private_data_len;

	conn.private_data = length ? memcpy(event->bytes, conn.private_data, length) : NULL;
	event->ece = from->offer.ece;
	event->group = from->group;
	event->rdma.id = &id->rdma;
	event->rdma.event = from->type;
	event->rdma.status = from->status;
	if (cm_is_datagram(id))
		event->rdma.param.ud = (struct rdma_ud_param){ .private_data = conn.private_data,
							       .private_data_len = length,
							       .ah_attr = from->ah_attr,
							       .qp_num = conn.qp_num,
							       .qkey = from->qkey };
	else
		event->rdma.param.conn = conn;
}

static struct cm_event *copy_event(struct cm_id *id, const struct vb_cm_event *from)
{
	size_t length = from->offer.conn.private_data_len;
	size_t cause_size = from->cause ? strlen(from->cause) + 1 : 0;
	struct cm_event *event = calloc(1, sizeof(*event) + length + cause_size);

	if (!event)
		return NULL;
	fill_event(event, id, from);
	if (from->cause)
		event->cause = memcpy(event->bytes + length, from->cause, cause_size);
	return event;
}

int cm_reserve_events(struct cm_id *id)
{
	for (int i = 0; i < CM_RESERVED_EVENTS; i++) {
		struct cm_event *blank;

		if (id->reserve[i])
			continue;
		blank = calloc(1, sizeof(*blank) + UINT8_MAX);
		if (!blank)
			return cm_fail(id, ENOMEM, "out of memory");
		id->reserve[i] = blank;
	}
	return 0;
}

static struct cm_event *copy_to_reserve(struct cm_id *id, const struct vb_cm_event *from)
{
	struct cm_event *event = NULL;

	for (int i = 0; !event && i < CM_RESERVED_EVENTS; i++)
		event = atomic_exchange(&id->reserve[i], NULL);
	if (!event)
		return NULL;
	fill_event(event, id, from);
	if (from->cause)
		event->cause = "there was no memory to keep the cause";
	return event;
}

static int put(struct cm_id *id, struct cm_event *event)
{
	if (!event)
		return ENOMEM;
	if (cm_inbox_put(&id->inbox, event))
		return 0;
	free(event);
	return ESHUTDOWN;
}

int cm_post(struct cm_id *id, const struct vb_cm_event *event)
{
	return put(id, copy_event(id, event) ?: copy_to_reserve(id, event));
}

/* The new id gets its channel when the program takes the event: the listener may yet migrate. */
static int deliver_request(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *from)
{
	struct cm_id *listener = endpoint->owner;
	struct cm_id *id = cm_id_alloc(listener->rdma.ps, listener->rdma.qp_type);
	struct cm_event *event;
	int error;

	if (!id)
		return ENOMEM;
	id->state = CM_REQUESTED;
	id->peer_ece = from->offer.ece;
	id->responder_resources = from->offer.conn.responder_resources;
	id->initiator_depth = from->offer.conn.initiator_depth;
	cm_add_endpoint(id, from->request);
	event = copy_event(id, from);
	if (event) {
		event->rdma.listen_id = &listener->rdma;
		event->endpoint = endpoint;
	}
	error = put(listener, event);
	if (error)
		free(id);
	return error; /* NOLINT(clang-analyzer-unix.Malloc): the queued event owns the id */
}

int cm_deliver(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event)
{
	if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST)
		return deliver_request(endpoint, event);
	return cm_post(endpoint->owner, event);
}

static int write_event(struct cm_id *id, enum rdma_cm_event_type type, int status, uint64_t arg)
{
	struct cm_event *event;
	int error;

	if (type != RDMA_CM_EVENT_USER)
		return cm_fail(id, EINVAL, "event is %s; only RDMA_CM_EVENT_USER can be written",
			       rdma_event_str(type));
	event = copy_event(id, &(struct vb_cm_event){ .type = type, .status = status });
	if (event)
		event->rdma.param.arg = arg;
	error = put(id, event);
	return error ? cm_fail(id, error, "cannot queue the event: %s", strerror(error)) : 0;
}

int rdma_write_cm_event(struct rdma_cm_id *id, enum rdma_cm_event_type event, int status,
			uint64_t arg)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, write_event(held, event, status, arg)) : -1;
}
