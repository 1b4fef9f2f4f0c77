/*
 * The part of an rdma_cm id that soft0 and the RoCE devices keep. They differ in their paths and in
 * the exchange with the peer. Whatever can change is under the mail lock.
 */
#ifndef VB_SOFT_LOCAL_CM_ENDPOINT_H
#define VB_SOFT_LOCAL_CM_ENDPOINT_H

#include "common/list.h"
#include "providers/soft/local/cm/event.h"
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

struct cm_endpoint;

/* A path record's selector. */
#define CM_SELECT_EXACTLY 2

/* The sgid_index of a path whose source address has gone. */
#define CM_NO_GID UINT8_MAX

struct cm_path {
	struct ibv_sa_path_rec record;
	struct ibv_ah_attr address;
};

struct cm_exchange {
	const struct vb_cm_ops *ops;
	/* Of its endpoint, which starts with struct cm_endpoint. */
	size_t size;
	/* As far as it is known. Without the lock. */
	int (*path)(struct cm_endpoint *endpoint, struct cm_path *path, struct vb_cm_text *why);

	int (*connect)(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer,
		       struct vb_cm_text *why);
	int (*accept)(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer,
		      struct vb_cm_text *why);
	int (*establish)(struct cm_endpoint *endpoint, struct vb_cm_text *why);
	/* In ENDPOINT_ACCEPTED: the program knows that the peer is ready. */
	void (*confirm)(struct cm_endpoint *endpoint);
	void (*disconnect)(struct cm_endpoint *endpoint);
	/* These two end a connection with no event on this side, and are harmless without one. */
	void (*reject)(struct cm_endpoint *endpoint, uint8_t reason, const void *data,
		       uint8_t length);
	void (*abandon)(struct cm_endpoint *endpoint);
	/* Stops listening to the peer, without telling it. */
	void (*drop)(struct cm_endpoint *endpoint);
};

struct cm_endpoint {
	struct vb_cm_endpoint base;
	const struct cm_exchange *exchange;
	struct cm_ports *ports;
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

	/* A connection, from when a request is sent or arrives. */
	bool begun;
	struct cm_terms own, peer;
	bool knows_peer;
	/* While the request waits to be sent, or to be delivered. */
	uint8_t request_data[CM_LOOKUP_REQUEST_DATA];
	/* On its listener's `held`, or later in time-wait. */
	struct vb_list queue;
	uint64_t timewait_end;
	/* A datagram look-up: the way to the peer. */
	struct ibv_ah_attr ah_attr;

	/* soft0's exchange. The endpoint is in its index from REQUEST to CLOSE. */
	struct cm_entry entry;
	uint64_t node, serial;
	struct soft_timer seek_timer;
	uint64_t seek_start;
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
struct cm_endpoint *cm_endpoint_new(const struct cm_exchange *exchange, struct cm_ports *ports,
				    struct ibv_context *context, uint8_t space, bool datagram);
void cm_endpoint_free(struct cm_endpoint *endpoint);
/* Closes the ports, and drops their endpoints without a word. */
void cm_endpoints_forget(struct cm_ports *ports);
/* Delivers TIMEWAIT_EXIT in a while. */
void cm_endpoint_enter_timewait(struct cm_endpoint *endpoint);

/* connection.c: soft0's exchange, whose messages are mail. */
extern const struct cm_exchange cm_local_exchange;
extern struct cm_ports cm_local_ports;
/* The endpoint that a message from `node` is for, or NULL. */
struct cm_endpoint *cm_local_addressee(uint64_t node, const struct cm_message *message);
/* Another manager in the process that uses mail. Its messages have another length. */
struct cm_mail_user {
	size_t length;
	void (*receive)(const void *message);
	void (*peer_lost)(void);
	void (*forget)(void);
};
extern const struct cm_mail_user *cm_mail_user;

/* terms.c: what any exchange settles, and the events that tell it. */
/* Records the program's offer, and copies its private data, padded to `size`. */
void cm_take_offer(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer, uint8_t *data,
		   size_t size);
/* The new endpoint of a request, still without addresses and data. NULL for want of memory. */
struct cm_endpoint *cm_take_request(struct cm_endpoint *listener, const struct cm_terms *peer);
void cm_report_reply(struct cm_endpoint *endpoint, const struct cm_terms *peer, const uint8_t *data,
		     uint32_t qkey);
void cm_report_established(struct cm_endpoint *endpoint);
void cm_report_disconnected(struct cm_endpoint *endpoint, int status, const char *cause);
/* `status` is a reject reason, or a look-up's status. `data` may be NULL. */
void cm_report_refused(struct cm_endpoint *endpoint, int status, const uint8_t *data,
		       const char *cause);
/* What accepting a request that has ended gives. */
int cm_accept_too_late(const struct cm_endpoint *endpoint, struct vb_cm_text *why);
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
int cm_local_path(struct cm_endpoint *endpoint, struct cm_path *path, struct vb_cm_text *why);
int cm_path_query(struct vb_cm_endpoint *base, struct vb_cm_route *route, struct vb_cm_text *why);
int cm_path_qp_attr(struct vb_cm_endpoint *base, struct ibv_qp_attr *attr, int *mask,
		    struct vb_cm_text *why);

#endif
