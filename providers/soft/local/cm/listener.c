/*
 * InfiniBand drops a request that finds the backlog full, and the sender repeats it, so a small
 * backlog delays clients and refuses none. Here such a request is held until there is room.
 */
#include <errno.h>

#include "providers/soft/local/cm/endpoint.h"

static void refuse(struct cm_endpoint *request, uint8_t reason)
{
	request->exchange->reject(request, reason, NULL, 0);
	cm_endpoint_free(request);
}

static void announce_request(struct cm_endpoint *listener, struct cm_endpoint *request)
{
	uint8_t length = cm_request_room(request);
	const struct vb_cm_event event = {
		.type = RDMA_CM_EVENT_CONNECT_REQUEST,
		.offer = cm_peer_offer(request, request->request_data, length),
		.request = &request->base,
	};
	int error = soft_cm_deliver(&listener->base, &event);

	if (error) {
		refuse(request,
		       error == ENOMEM ? VB_CM_REJECT_NO_RESOURCES : VB_CM_REJECT_NO_LISTENER);
		return;
	}
	vb_list_remove(&request->queue);
	request->state = ENDPOINT_REQUESTED;
	listener->room--;
}

static void deliver_held(struct cm_endpoint *listener)
{
	struct cm_endpoint *request, *spare;

	vb_list_for_each_safe(request, spare, &listener->held, queue) {
		if (!listener->room)
			return;
		announce_request(listener, request);
	}
}

void cm_listener_admit(struct cm_endpoint *listener, struct cm_endpoint *request)
{
	request->state = ENDPOINT_HELD;
	vb_list_append(&listener->held, &request->queue);
	deliver_held(listener);
}

void cm_listener_request_taken(struct cm_endpoint *listener)
{
	listener->room++;
	deliver_held(listener);
}

void cm_listener_refuse_held(struct cm_endpoint *listener)
{
	struct cm_endpoint *request, *spare;

	vb_list_for_each_safe(request, spare, &listener->held, queue)
		refuse(request, VB_CM_REJECT_NO_LISTENER);
}
