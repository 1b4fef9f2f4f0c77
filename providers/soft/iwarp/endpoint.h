/*
 * The part of an rdma_cm id that an iWARP device keeps. It owns a socket until MPA's reply has
 * passed, and then the stream that has taken the socket over. All under the engine's lock.
 */
#ifndef VB_SOFT_IWARP_ENDPOINT_H
#define VB_SOFT_IWARP_ENDPOINT_H

#include "providers/soft/iwarp/qp.h"
#include "providers/soft/iwarp/tcp.h"
#include "providers/soft/local/cm/event.h"

enum iwarp_state {
	IWARP_IDLE,
	IWARP_LISTENING,
	/* Active: awaits TCP's handshake; has sent the request. */
	IWARP_DIALLING,
	IWARP_CALLING,
	/* The listener's own: its request is not yet whole; it waits behind the backlog. */
	IWARP_SILENT,
	IWARP_HELD,
	/* Awaits the program's answer. */
	IWARP_REQUESTED,
	/* Has a stream. Without a QP, that is closing. */
	IWARP_CONNECTED,
	IWARP_CLOSED,
};

struct iwarp_endpoint {
	struct vb_cm_endpoint base;
	struct ibv_context *context;
	struct net_device *device;
	enum iwarp_state state;
	struct vb_list everyone;
	struct vb_cm_options options;
	union vb_cm_address source, destination;
	/* While there is a stream the descriptor is the stream's, and good while there is a QP. */
	struct net_source socket;
	struct soft_timer timer;
	struct iwarp_qp *qp;
	bool had_qp;
	struct iwarp_stream *stream;

	/* A listener: its callers, oldest first, and how many more requests it may deliver. */
	struct vb_list silent, held;
	unsigned callers, room;
	/* One of those callers. */
	struct iwarp_endpoint *listener;
	struct vb_list queue;
	uint64_t called_at;
	/* A request that ended for want of an answer: how long it had waited. */
	uint64_t waited;

	/* Whichever side made it. The caller keeps its private data, to call again. */
	struct mpa_setup request;
	struct mpa_wishes wishes;
	uint8_t own_data[UINT8_MAX];
	struct iwarp_arrival arrival;
};

static inline struct iwarp_endpoint *iwarp_endpoint_of_socket(struct net_source *source)
{
	return vb_container_of(source, struct iwarp_endpoint, socket);
}

static inline struct iwarp_endpoint *iwarp_endpoint_of_timer(struct soft_timer *timer)
{
	return vb_container_of(timer, struct iwarp_endpoint, timer);
}

/* For a sentence. */
static inline unsigned iwarp_seconds(uint64_t nanoseconds)
{
	return (unsigned)((nanoseconds + VB_SECOND / 2) / VB_SECOND);
}

/* cm.c */
extern const struct vb_cm_ops iwarp_cm_ops;

/* endpoint.c. NULL for want of memory. */
struct iwarp_endpoint *iwarp_endpoint_new(struct ibv_context *context);
void iwarp_endpoint_free(struct iwarp_endpoint *endpoint);
/* Ends whatever is under way, with no event. A connected QP fails. */
void iwarp_endpoint_close(struct iwarp_endpoint *endpoint);
/* The same, and then the event. `cause` may be NULL. */
void iwarp_endpoint_end(struct iwarp_endpoint *endpoint, enum rdma_cm_event_type type, int error,
			const char *cause);
/* What the socket or the timer does next. Watching returns an errno that it has not explained. */
int iwarp_endpoint_watch(struct iwarp_endpoint *endpoint, uint32_t events,
			 bool (*ready)(struct net_source *, uint32_t));
void iwarp_endpoint_wait(struct iwarp_endpoint *endpoint, uint64_t nanoseconds,
			 void (*expire)(struct soft_timer *));
/* How long it waits for its peer, by its QP's attributes or else by its options. */
uint64_t iwarp_endpoint_patience(const struct iwarp_endpoint *endpoint);
/* Tells TCP the patience of a connected QP. */
void iwarp_endpoint_tune(struct iwarp_endpoint *endpoint);
/* Takes the offer's QP and wishes, or nothing. */
int iwarp_endpoint_take_offer(struct iwarp_endpoint *endpoint, const struct vb_cm_offer *offer,
			      struct vb_cm_text *why);
/* The reply has passed: the QP enters RTS, and ESTABLISHED is delivered. `reply` may be NULL. */
int iwarp_endpoint_establish(struct iwarp_endpoint *endpoint, const struct iwarp_terms *terms,
			     const struct mpa_setup *reply, struct vb_cm_text *why);
/* The QP has entered ERR, or is going. */
void iwarp_endpoint_lose_qp(struct iwarp_endpoint *endpoint);
void iwarp_endpoint_disconnect(struct iwarp_endpoint *endpoint);
/* See struct net_kind. */
void iwarp_endpoints_removed(struct net_device *device, const struct vb_cm_event *event);
/* The device is closing. */
void iwarp_endpoints_close(const struct net_device *device);
/* At exit: closes every connection in order, but shows the program's other threads nothing. */
void iwarp_endpoints_part(void);
/* In a forked child: tells no peer, and leaves the streams to iwarp_streams_discard(). */
void iwarp_endpoints_forget(void);

/* A frame's private data, as an event shows it. */
static inline struct rdma_conn_param iwarp_private_data(const struct mpa_setup *frame)
{
	return (struct rdma_conn_param){
		.private_data = frame->data,
		.private_data_len = (uint8_t)vb_min(frame->length, (uint16_t)UINT8_MAX),
	};
}

/* active.c */
int iwarp_connect(struct iwarp_endpoint *endpoint, const struct vb_cm_offer *offer,
		  struct vb_cm_text *why);

/* listener.c */
int iwarp_listen(struct iwarp_endpoint *listener, unsigned backlog, struct vb_cm_text *why);
void iwarp_listener_request_taken(struct iwarp_endpoint *listener);
/* Turns away the callers that the program has not been told of. */
void iwarp_listener_stop(struct iwarp_endpoint *listener);

/* passive.c: a whole request. Awaiting the answer returns an errno that it has not explained. */
int iwarp_request_await_answer(struct iwarp_endpoint *request);
struct vb_cm_offer iwarp_request_offer(const struct iwarp_endpoint *request);
int iwarp_accept(struct iwarp_endpoint *request, const struct vb_cm_offer *offer,
		 struct vb_cm_text *why);
/* Only sends the reply. */
void iwarp_request_refuse(struct iwarp_endpoint *request, const void *data, uint8_t length);

#endif
