/* soft0's part of an rdma_cm id. Whatever can change is under the mail lock. */
#ifndef VB_SOFT_LOCAL_CM_ENDPOINT_H
#define VB_SOFT_LOCAL_CM_ENDPOINT_H

#include "common/list.h"
#include "providers/soft/local/cm/message.h"
#include "providers/soft/local/cm/ports.h"
#include "providers/soft/timer.h"

enum cm_endpoint_state {
	ENDPOINT_IDLE,
	ENDPOINT_LISTENING,
	/* Active: waits for a bound port to listen; has sent REQUEST; has got REPLY. */
	ENDPOINT_SEEKING,
	ENDPOINT_CONNECTING,
	ENDPOINT_REPLIED,
	/* Passive: waits behind the backlog; waits for the program's answer; has sent REPLY. */
	ENDPOINT_HELD,
	ENDPOINT_REQUESTED,
	ENDPOINT_ACCEPTED,
	ENDPOINT_ESTABLISHED,
	ENDPOINT_CLOSED,
	/* Belongs to the parent process, or to a fabric that this one has left. */
	ENDPOINT_FORGOTTEN,
};

struct cm_endpoint {
	struct vb_cm_endpoint base;
	struct ibv_context *context;
	/* The id's own, and the index of that which its requests name, as AF_IB may differ. */
	enum rdma_port_space port_space;
	uint8_t space;
	bool datagram;
	bool active;

	enum cm_endpoint_state state;
	struct vb_list everyone;
	struct vb_cm_options options;
	struct cm_claim claim;
	union vb_cm_address source, destination;
	bool has_path;

	/* A listener: how many more requests it may deliver, and those that wait. */
	unsigned room;
	struct vb_list held;

	/* A connection. It is in the index from REQUEST to CLOSE. */
	struct cm_entry entry;
	uint64_t node, serial;
	struct cm_terms own, peer;
	bool knows_peer;
	/* While the request waits to be sent, or to be delivered. */
	uint8_t request_data[CM_LOOKUP_REQUEST_DATA];
	struct soft_timer seek_timer;
	uint64_t seek_start;
	/* On its listener's `held`, or later in time-wait. */
	struct vb_list queue;
	uint64_t timewait_end;
	/* A datagram look-up: the way to any QP in the fabric. */
	struct ibv_ah_attr ah_attr;
};

static inline struct cm_endpoint *cm_endpoint_of(struct vb_cm_endpoint *base)
{
	return vb_container_of(base, struct cm_endpoint, base);
}

static inline uint8_t cm_request_room(const struct cm_endpoint *endpoint)
{
	return (endpoint->datagram ? CM_LOOKUP_REQUEST_DATA : CM_REQUEST_DATA) -
	       (endpoint->source.any.sa_family == AF_IB ? 0 : CM_IP_HEADER);
}

/* endpoint.c: life and death. */
extern struct vb_list cm_endpoints;
struct cm_endpoint *cm_endpoint_new(struct ibv_context *context, uint8_t space, bool datagram);
void cm_endpoint_free(struct cm_endpoint *endpoint);
/* Returns an errno if librdmacm does not take the event. */
int cm_endpoint_deliver(struct cm_endpoint *endpoint, const struct vb_cm_event *event);
/* Delivers TIMEWAIT_EXIT in a while. */
void cm_endpoint_enter_timewait(struct cm_endpoint *endpoint);

/* connection.c: the exchange. */
int cm_connect(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer,
	       struct vb_cm_text *why);
int cm_accept(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer,
	      struct vb_cm_text *why);
int cm_establish(struct cm_endpoint *endpoint, struct vb_cm_text *why);
int cm_notify(struct cm_endpoint *endpoint, struct vb_cm_text *why);
void cm_disconnect(struct cm_endpoint *endpoint);
/* These two end a connection with no event on this side, and are harmless without one. */
void cm_reject(struct cm_endpoint *endpoint, uint8_t reason, const void *data, uint8_t length);
void cm_abandon(struct cm_endpoint *endpoint);
/* Stops listening to the peer, without telling it. */
void cm_drop(struct cm_endpoint *endpoint);
/* The peer's terms and private data, as an event shows them. */
struct vb_cm_offer cm_peer_offer(const struct cm_endpoint *endpoint, const void *data,
				 uint8_t length);

/* listener.c: the backlog. */
void cm_listener_admit(struct cm_endpoint *listener, struct cm_endpoint *request);
void cm_listener_request_taken(struct cm_endpoint *listener);
void cm_listener_refuse_held(struct cm_endpoint *listener);

/* group.c: fills in the outcome of joining a multicast group. */
void cm_group_answer(const struct cm_endpoint *endpoint, const union vb_cm_address *address,
		     struct vb_cm_event *event);

/* path.c: what the device and the terms mean for the program. These take the lock themselves. */
int cm_path_address(struct cm_endpoint *endpoint, struct ibv_ah_attr *attr, struct vb_cm_text *why);
int cm_path_query(struct vb_cm_endpoint *base, struct vb_cm_route *route, struct vb_cm_text *why);
int cm_path_qp_attr(struct vb_cm_endpoint *base, struct ibv_qp_attr *attr, int *mask,
		    struct vb_cm_text *why);

#endif
