/* Events on their way from a queue to the program. Taking one acts on its id. */
#include <stdlib.h>

#include "librdmacm/id.h"

const char *rdma_event_str(enum rdma_cm_event_type event)
{
#define NAME(type) [RDMA_CM_EVENT_##type] = "RDMA_CM_EVENT_" #type
	static const char *const names[] = {
		NAME(ADDR_RESOLVED),  NAME(ADDR_ERROR),	       NAME(ROUTE_RESOLVED),
		NAME(ROUTE_ERROR),    NAME(CONNECT_REQUEST),   NAME(CONNECT_RESPONSE),
		NAME(CONNECT_ERROR),  NAME(UNREACHABLE),       NAME(REJECTED),
		NAME(ESTABLISHED),    NAME(DISCONNECTED),      NAME(DEVICE_REMOVAL),
		NAME(MULTICAST_JOIN), NAME(MULTICAST_ERROR),   NAME(ADDR_CHANGE),
		NAME(TIMEWAIT_EXIT),  NAME(ADDRINFO_RESOLVED), NAME(ADDRINFO_ERROR),
		NAME(USER),	      NAME(INTERNAL),
	};
#undef NAME

	return (unsigned)event < VB_ARRAY_SIZE(names) ? names[event] : "UNKNOWN EVENT";
}

static struct cm_event *event_of(struct rdma_cm_event *event)
{
	return vb_container_of(event, struct cm_event, rdma);
}

/* A request whose device is unusable is rejected, and is no reason for the server to stop. */
static int claim_request(const char *call, struct rdma_event_channel *channel,
			 struct cm_event *event, bool *wanted)
{
	struct cm_id *listener = cm_id_of(event->rdma.listen_id), *id = cm_id_of(event->rdma.id);
	bool synchronous, usable;
	int error;

	cm_lock(listener, call);
	synchronous = listener->synchronous;
	/* The endpoint that took it is gone if rdma_listen() then failed in another back end. */
	for (unsigned i = 0; listener->state == CM_LISTENING && i < listener->endpoint_count; i++) {
		struct vb_cm_endpoint *endpoint = listener->endpoints[i];

		if (endpoint == event->endpoint && endpoint->ops->request_taken)
			endpoint->ops->request_taken(endpoint);
	}
	id->rdma.context = listener->rdma.context;
	id->options.tos = listener->options.tos;
	cm_unlock(listener);

	cm_lock(id, call);
	usable = !cm_update_route(id);
	cm_unlock(id);
	error = usable ? cm_id_set_channel(call, id, synchronous ? NULL : channel) : 0;
	*wanted = usable && !error;
	if (!*wanted)
		cm_id_destroy(call, id);
	return error;
}

void cm_event_turn_into(struct cm_event *event, enum rdma_cm_event_type type, int error)
{
	event->rdma.event = type;
	event->rdma.status = -error;
}

static void take_address(struct cm_id *id, struct cm_event *event)
{
	int error = id->endpoint_count ? cm_update_route(id) : 0;

	if (error)
		cm_event_turn_into(event, RDMA_CM_EVENT_ADDR_ERROR, error);
	if (event->rdma.event == RDMA_CM_EVENT_ADDR_RESOLVED)
		id->state = CM_HAS_ADDRESS;
	else
		id->state = id->endpoint_count ? CM_BOUND : CM_NEW;
}

static void take_route(struct cm_id *id, struct cm_event *event)
{
	int error;

	/* RDMA_OPTION_IB_PATH has done it all already. */
	event->unasked = id->state != CM_RESOLVING_ROUTE;
	if (event->unasked)
		return;
	error = cm_update_route(id);
	if (error)
		cm_event_turn_into(event, RDMA_CM_EVENT_ROUTE_ERROR, error);
	id->state =
		event->rdma.event == RDMA_CM_EVENT_ROUTE_RESOLVED ? CM_HAS_ROUTE : CM_HAS_ADDRESS;
}

/* False if the connection has ended meanwhile, which a later event tells. */
static bool take_response(struct cm_id *id, struct cm_event *event)
{
	struct vb_cm_endpoint *endpoint = id->endpoints[0];
	struct vb_cm_text ignored;
	int error;

	if (id->state != CM_CONNECTING)
		return false;
	id->peer_ece = event->ece;
	if (!id->rdma.qp) {
		id->state = CM_RESPONDED;
		return true;
	}
	error = cm_qp_connect(id, NULL);
	if (!error) {
		error = cm_op(id, establish);
		if (error == ECONNRESET)
			return false;
	}
	if (!error) {
		id->state = CM_CONNECTED;
		event->rdma.event = RDMA_CM_EVENT_ESTABLISHED;
		return true;
	}
	endpoint->ops->reject(endpoint, VB_CM_REJECT_CONSUMER, NULL, 0, &ignored);
	cm_qp_stop(id);
	id->state = CM_ENDED;
	id->gave_up = true;
	cm_event_turn_into(event, RDMA_CM_EVENT_CONNECT_ERROR, error);
	return true;
}

/* False if the program is not to see the event. */
static bool act_on(struct cm_id *id, struct cm_event *event)
{
	if (id->state == CM_SHUT)
		return false;
	switch (event->rdma.event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ADDR_ERROR:
		take_address(id, event);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		take_route(id, event);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		return take_response(id, event);
	case RDMA_CM_EVENT_ESTABLISHED:
		if (id->state == CM_CONNECTING || id->state == CM_ACCEPTED)
			id->state = CM_CONNECTED;
		break;
	case RDMA_CM_EVENT_REJECTED:
		cm_qp_stop(id);
		id->state = CM_ENDED;
		return !id->gave_up;
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_DISCONNECTED:
		id->state = CM_ENDED;
		return !id->gave_up;
	case RDMA_CM_EVENT_MULTICAST_JOIN:
	case RDMA_CM_EVENT_MULTICAST_ERROR:
		return cm_group_take_event(id, event);
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		/* A wildcard goes on while it has another device. */
		if (++id->removals < id->endpoint_count)
			return false;
		id->state = CM_REMOVED;
		break;
	default:
		event->unasked = event->rdma.event == RDMA_CM_EVENT_USER ||
				 event->rdma.event == RDMA_CM_EVENT_TIMEWAIT_EXIT ||
				 event->rdma.event == RDMA_CM_EVENT_ADDR_CHANGE;
		break;
	}
	return true;
}

static void explain_event(struct cm_id *id, const struct cm_event *event)
{
	const union vb_cm_address *peer = &id->route.destination;
	bool has_peer = peer->any.sa_family && !vb_cm_is_wildcard(peer);

	vb_explain("%s(id %p%s%s): %s, status %d: %s", id->call, (void *)id, has_peer ? " to " : "",
		   has_peer ? vb_cm_name(peer).text : "", rdma_event_str(event->rdma.event),
		   event->rdma.status, event->cause);
}

static bool hand_over(const char *call, struct cm_event *event)
{
	struct cm_id *id = cm_id_of(event->rdma.id);
	bool wanted;

	cm_lock(id, call);
	wanted = act_on(id, event);
	if (wanted && event->cause)
		explain_event(id, event);
	cm_unlock(id);
	return wanted;
}

static void free_event(struct cm_event *event)
{
	cm_event_release(event);
	free(event);
}

static int take(const char *call, struct rdma_event_channel *channel, struct rdma_cm_event **taken)
{
	for (;;) {
		struct cm_event *event;
		int error = cm_channel_take(call, channel, &event);
		bool wanted;

		if (error)
			return error;
		if (event->rdma.event == RDMA_CM_EVENT_CONNECT_REQUEST)
			error = claim_request(call, channel, event, &wanted);
		else
			wanted = hand_over(call, event);
		if (wanted) {
			*taken = &event->rdma;
			return 0;
		}
		free_event(event);
		if (error)
			return error;
	}
}

int cm_take_to_keep(const char *call, struct cm_id *id, struct rdma_cm_event **event)
{
	for (;;) {
		int error = take(call, id->rdma.channel, event);

		if (error)
			return error;
		cm_event_release(event_of(*event));
		if (!event_of(*event)->unasked)
			return 0;
		free_event(event_of(*event));
	}
}

void cm_keep_event(struct cm_id *id, struct rdma_cm_event *event)
{
	if (id->rdma.event)
		free_event(event_of(id->rdma.event));
	id->rdma.event = event;
}

static int error_of(const struct rdma_cm_event *event)
{
	/* A positive status is the transport's own code for a refusal. */
	if (event->event == RDMA_CM_EVENT_REJECTED || event->status > 0)
		return ECONNREFUSED;
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		return ENODEV;
	if (event->event == RDMA_CM_EVENT_MULTICAST_ERROR && !event->status)
		return EADDRNOTAVAIL;
	return -event->status;
}

int cm_leave_and_wait(struct cm_id *id, int error)
{
	struct rdma_cm_event *event = NULL;
	const char *call = id->call;

	if (error || !id->synchronous)
		return cm_leave(id, error);
	cm_keep_event(id, NULL);
	cm_unlock(id);
	error = cm_take_to_keep(call, id, &event);
	if (error == EAGAIN || error == EINTR)
		vb_explain("%s(id %p): %s; the operation is still under way, and "
			   "rdma_get_cm_event() on id->channel gives its result",
			   call, (void *)id,
			   error == EINTR ? "interrupted by a signal"
					  : "the id's channel is non-blocking");
	if (error)
		return rdma_seterrno(error);
	cm_lock(id, call);
	cm_keep_event(id, event);
	return cm_leave(id, error_of(event));
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	if (!channel || !event)
		return rdma_seterrno(vb_fail(EINVAL, "rdma_get_cm_event: %s is NULL",
					     channel ? "event" : "channel"));
	return rdma_seterrno(take(__func__, channel, event));
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	if (!event)
		return rdma_seterrno(vb_fail(EINVAL, "rdma_ack_cm_event: event is NULL"));
	free_event(event_of(event));
	return 0;
}
