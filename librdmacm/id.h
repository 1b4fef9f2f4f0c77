/*
 * An rdma_cm id. Its lock is held through each call on it, and while one of its events is being
 * handed to the program, but never while waiting. Back ends and verbs are called under it.
 */
#ifndef VB_LIBRDMACM_ID_H
#define VB_LIBRDMACM_ID_H

#include <errno.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>

#include "libibverbs/explain.h"
#include "librdmacm/device.h"
#include "librdmacm/queue.h"

/* As far as the program knows: an event changes the state when it is taken. */
enum cm_state {
	CM_NEW,
	CM_BOUND,
	CM_LISTENING,
	CM_RESOLVING_ADDRESS,
	CM_HAS_ADDRESS,
	CM_RESOLVING_ROUTE,
	CM_HAS_ROUTE,
	CM_CONNECTING,
	CM_RESPONDED,
	CM_REQUESTED,
	CM_ACCEPTED,
	CM_CONNECTED,
	CM_DISCONNECTING,
	CM_ENDED,
	CM_REMOVED,
	/* Its channel was destroyed first. */
	CM_SHUT,
};

/* The most that an id can be owed: a connection's start, end and time-wait, and a look-up. */
#define CM_RESERVED_EVENTS 4

struct cm_lookup;

struct cm_id {
	struct rdma_cm_id rdma;
	struct cm_inbox inbox;
	/* It has a channel of its own, and its calls wait there for their events. */
	bool synchronous;

	pthread_mutex_t lock;
	/* Of the call that holds the lock. */
	const char *call;
	int cancel_state;

	enum cm_state state;
	/* It has had a CONNECT_ERROR that was made here, so the peer's own ending is no news. */
	bool gave_up;
	/* How many of its endpoints have lost their device. */
	unsigned removals;
	struct vb_cm_options options;
	struct vb_cm_route route;
	/* Held, once it is set. */
	struct cm_device *device;
	struct ibv_ece own_ece, peer_ece;
	/* What a request asked for. */
	uint8_t responder_resources, initiator_depth;
	/* A listener from rdma_create_ep(): the QP that each request gets. */
	bool makes_qps;
	struct ibv_qp_init_attr qp_recipe;
	/* From rdma_create_ep(): what comes before the program's private data in a request. */
	void *connect_prefix;
	size_t connect_prefix_size;
	/* The id's CQs last as long as its SRQ. */
	bool srq_has_cq;
	struct vb_list groups;
	uint64_t last_group_tag;
	struct cm_lookup *lookup;
	/* Blank events, for when memory has run out. Any thread may take one. */
	struct cm_event *_Atomic reserve[CM_RESERVED_EVENTS];

	/* There is room for one in each back end. */
	unsigned endpoint_count;
	struct vb_cm_endpoint *endpoints[];
};

static inline struct cm_id *cm_id_of(struct rdma_cm_id *id)
{
	return vb_container_of(id, struct cm_id, rdma);
}

static inline bool cm_is_datagram(const struct cm_id *id)
{
	return id->rdma.qp_type == IBV_QPT_UD;
}

/* Explains a failure of the call that holds the id's lock. */
#define cm_fail(id, error, format, ...)                                                            \
	vb_fail(error, "%s(id %p): " format, (id)->call, (void *)(id), ##__VA_ARGS__)

/* Calls an op on the id's one endpoint, and explains its failure. */
#define cm_op(id, op, ...)                                                                         \
	({                                                                                         \
		struct vb_cm_endpoint *endpoint_ = (id)->endpoints[0];                             \
		struct vb_cm_text why_;                                                            \
		int op_error_ = endpoint_->ops->op(endpoint_, ##__VA_ARGS__, &why_);               \
		op_error_ ? cm_fail(id, op_error_, "%s", why_.text) : 0;                           \
	})

/* id.c */

/* It has no channel yet. Calls nothing but the allocator. */
struct cm_id *cm_id_alloc(enum rdma_port_space space, enum ibv_qp_type qp_type);
int cm_id_create(const char *call, struct rdma_event_channel *channel, enum rdma_port_space space,
		 enum ibv_qp_type qp_type, struct cm_id **id);
void cm_id_destroy(const char *call, struct cm_id *id);
/* A NULL channel makes the id synchronous. Needs the lock not to be held. */
int cm_id_set_channel(const char *call, struct cm_id *id, struct rdma_event_channel *channel);

void cm_lock(struct cm_id *id, const char *call);
void cm_unlock(struct cm_id *id);
/* Begins a public call: returns the id locked, or NULL with errno if it cannot be used. */
struct cm_id *cm_enter(struct rdma_cm_id *id, const char *call);
/* Ends one: unlocks, and turns `error` into 0, or -1 with errno. */
int cm_leave(struct cm_id *id, int error);

/* EINVAL, saying what the id is and what it `needs`. */
int cm_wrong_state(const struct cm_id *id, const char *needs);

/* deliver.c */

/* Comes before whatever ends in events, so that none of them can be lost to ENOMEM. */
int cm_reserve_events(struct cm_id *id);
/* For vb_cm_endpoint.deliver, and for events that librdmacm makes itself. */
int cm_deliver(struct vb_cm_endpoint *endpoint, const struct vb_cm_event *event);
int cm_post(struct cm_id *id, const struct vb_cm_event *event);

/* event.c */

/* Like cm_leave(), for a call that has started something: a synchronous id waits for its end. */
int cm_leave_and_wait(struct cm_id *id, int error);
/* Takes the next event, for a synchronous id to keep: nothing waits for its acknowledgement. */
int cm_take_to_keep(const char *call, struct cm_id *id, struct rdma_cm_event **event);
/* Turns the event into news of a failure here, which is already explained. */
void cm_event_turn_into(struct cm_event *event, enum rdma_cm_event_type type, int error);
/* Replaces id->event. */
void cm_keep_event(struct cm_id *id, struct rdma_cm_event *event);

/* address.c */

void cm_add_endpoint(struct cm_id *id, struct vb_cm_endpoint *endpoint);
void cm_drop_endpoints(struct cm_id *id);

/* Adds one in the back end at `index`. It may stay in the id after a failure. */
int cm_open_endpoint(struct cm_id *id, unsigned index, struct vb_cm_endpoint **endpoint,
		     struct vb_cm_text *why);
/* Drops all but the first `count`. */
void cm_keep_endpoints(struct cm_id *id, unsigned count);

/* The index of the first that may have the id. */
unsigned cm_first_backend(const struct cm_id *id);
/* True if the failure leaves the id to the next back end, whatever its address. */
bool cm_backend_declines(unsigned backend, int error);

/* Of the id's back end; while that is not settled, of the last that it could get. */
const struct vb_cm_ops *cm_ops_of(const struct cm_id *id);
/* Copies an address that the program gave as `name`. */
int cm_read_address(struct cm_id *id, const char *name, const struct sockaddr *given,
		    union vb_cm_address *address);
/* Brings the id's public addresses, route, device and PD up to date. */
int cm_update_route(struct cm_id *id);
/* Fails for an id that has none yet. */
int cm_check_device(struct cm_id *id);

/* bind.c */

/* Fails for an id that is bound to loopback with no device. */
int cm_check_bound_somewhere(struct cm_id *id);

/* resolve.c */

/* RDMA_OPTION_IB_PATH. */
int cm_set_paths(struct cm_id *id, const void *paths, size_t size);

/* qp_state.c */

/* Takes a QP that was just made for the id as far as it can go without a peer. */
int cm_qp_start(struct cm_id *id, struct ibv_qp *qp);

/* Takes the id's QP to RTS. `depths` replaces the read depths that the back end has, if given. */
int cm_qp_connect(struct cm_id *id, const struct rdma_conn_param *depths);
/* Takes the id's QP, if it has one, to ERR. */
int cm_qp_stop(struct cm_id *id);
/* The same, but on iWARP in the way that closes the TCP connection in good order. */
int cm_qp_close(struct cm_id *id);

/* multicast.c */

/* Attaches the QP. False if the group has been left meanwhile. */
bool cm_group_take_event(struct cm_id *id, struct cm_event *event);
/* A QP cannot be destroyed while it is attached. */
void cm_groups_detach(struct cm_id *id);
void cm_groups_free(struct cm_id *id);

/* lookup.c */

/* Waits for the id's rdma_resolve_addrinfo(), and frees what it found. */
void cm_lookup_free(struct cm_id *id);

#endif
