/*
 * The exchange of message.h, with the events and statuses that InfiniBand's gives. There the
 * kernel destroys a dead process's ids, so a lost peer looks like one that has destroyed its own.
 */
#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>

#include "common/random.h"
#include "libibverbs/explain.h"
#include "providers/soft/local/cm/endpoint.h"
#include "providers/soft/local/mail.h"

/*
 * qperf tells its client the port just before it listens there, and counts on the time that
 * resolving a route takes. So a port that is bound gets this long to start listening.
 */
#define LISTEN_GRACE (500 * VB_MILLISECOND)

static struct cm_index connections;
static uint64_t last_serial;

/* A process that connects to itself holds both sides under one serial. */
static struct cm_key connection_key(uint64_t node, uint64_t serial, bool active)
{
	return (struct cm_key){ node, serial << 1 | active };
}

static void open_connection(struct cm_endpoint *endpoint, uint64_t node, uint64_t serial)
{
	endpoint->node = node;
	endpoint->serial = serial;
	endpoint->own.first_psn = vb_random() & VB_24_BITS;
	cm_index_add(&connections, &endpoint->entry,
		     connection_key(node, serial, endpoint->active));
}

static bool is_open(const struct cm_endpoint *endpoint)
{
	return endpoint->entry.link;
}

void cm_drop(struct cm_endpoint *endpoint)
{
	cm_index_remove(&connections, &endpoint->entry);
	soft_timer_cancel(&endpoint->seek_timer);
	endpoint->state = ENDPOINT_CLOSED;
}

static void begin_message(struct cm_message *message, enum cm_message_type type, uint64_t serial,
			  bool from_active)
{
	memset(message, 0, sizeof(*message));
	message->serial = serial;
	message->type = type;
	message->from_active = from_active;
}

static int send_message(const struct cm_endpoint *endpoint, const struct cm_message *message,
			struct vb_cm_text *why)
{
	int error = local_mail_send(endpoint->node, message, sizeof(*message));

	if (error)
		return vb_cm_fail(why, error, "cannot send to the process at %s: %s",
				  vb_cm_name(&endpoint->destination).text, strerror(error));
	return 0;
}

static void send_close(uint64_t node, uint64_t serial, bool from_active, uint8_t reason,
		       const void *data, uint8_t length)
{
	struct cm_message message;
	int error;

	begin_message(&message, CM_CLOSE, serial, from_active);
	message.reason = reason;
	if (length)
		memcpy(message.data, data, vb_min(length, CM_REJECT_DATA));
	error = local_mail_send(node, &message, sizeof(message));
	if (error)
		vb_log(VB_LOG_WARN, "soft0: cannot tell a peer that its connection has ended: %s",
		       strerror(error));
}

static void take_offer(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer, uint8_t *data,
		       size_t size)
{
	const struct rdma_conn_param *conn = &offer->conn;
	struct cm_terms *own = &endpoint->own;

	own->qp_num = conn->qp_num & VB_24_BITS;
	own->ece_vendor = offer->ece.vendor_id;
	own->ece_options = offer->ece.options;
	own->responder_resources = conn->responder_resources;
	own->initiator_depth = conn->initiator_depth;
	own->retry_count = endpoint->active ? vb_min(conn->retry_count, VB_MAX_RETRIES) : 0;
	own->rnr_retry_count = vb_min(conn->rnr_retry_count, VB_MAX_RETRIES);
	own->flow_control = !!conn->flow_control;
	own->srq = !!conn->srq;
	memset(data, 0, size);
	if (conn->private_data_len)
		memcpy(data, conn->private_data, vb_min((size_t)conn->private_data_len, size));
}

struct vb_cm_offer cm_peer_offer(const struct cm_endpoint *endpoint, const void *data,
				 uint8_t length)
{
	const struct cm_terms *peer = &endpoint->peer;

	return (struct vb_cm_offer){
		.conn = { .private_data = data,
			  .private_data_len = length,
			  .responder_resources = peer->initiator_depth,
			  .initiator_depth = peer->responder_resources,
			  .flow_control = peer->flow_control,
			  .retry_count = peer->retry_count,
			  .rnr_retry_count = peer->rnr_retry_count,
			  .srq = peer->srq,
			  .qp_num = peer->qp_num },
		.ece = { .vendor_id = peer->ece_vendor, .options = peer->ece_options },
	};
}

static void become_established(struct cm_endpoint *endpoint)
{
	endpoint->state = ENDPOINT_ESTABLISHED;
	cm_endpoint_deliver(endpoint, &(struct vb_cm_event){ .type = RDMA_CM_EVENT_ESTABLISHED });
}

static void report_disconnected(struct cm_endpoint *endpoint, const char *cause)
{
	const struct vb_cm_event event = { .type = RDMA_CM_EVENT_DISCONNECTED, .cause = cause };

	cm_endpoint_deliver(endpoint, &event);
	cm_endpoint_enter_timewait(endpoint);
}

static const char *reason_text(uint8_t reason)
{
	switch (reason) {
	case VB_CM_REJECT_NO_RESOURCES:
		return "the peer is out of memory";
	case VB_CM_REJECT_TIMEOUT:
		return "the peer withdrew its request";
	case VB_CM_REJECT_NO_LISTENER:
		return "nobody in this fabric listens at that address, in this port space";
	case VB_CM_REJECT_VENDOR_OPTION:
		return "the peer rejected the ECE options";
	default:
		return "the peer rejected the connection, or destroyed its id";
	}
}

static void report_rejected(struct cm_endpoint *endpoint, uint8_t reason, const uint8_t *data,
			    const char *cause)
{
	static const uint8_t no_data[CM_REJECT_DATA];
	struct vb_cm_event event = {
		.type = RDMA_CM_EVENT_REJECTED,
		.status = reason,
		.offer.conn = { .private_data = data ? data : no_data,
				.private_data_len = CM_REJECT_DATA },
		.cause = cause ? cause : reason_text(reason),
	};

	if (endpoint->datagram) {
		event.type = RDMA_CM_EVENT_UNREACHABLE;
		event.status = reason == VB_CM_REJECT_NO_LISTENER ? VB_CM_LOOKUP_NO_LISTENER
								  : VB_CM_LOOKUP_REJECTED;
		event.offer.conn.private_data_len = CM_LOOKUP_REPLY_DATA;
	}
	cm_endpoint_deliver(endpoint, &event);
}

/* The other side is gone. `cause` is NULL if it said so itself. May free the endpoint. */
static void closed_by_peer(struct cm_endpoint *endpoint, uint8_t reason, const uint8_t *data,
			   const char *cause)
{
	enum cm_endpoint_state state = endpoint->state;

	cm_drop(endpoint);
	if (state == ENDPOINT_HELD)
		cm_endpoint_free(endpoint);
	else if (state == ENDPOINT_ESTABLISHED)
		report_disconnected(endpoint, cause);
	else if (state != ENDPOINT_REQUESTED)
		report_rejected(endpoint, reason, data, cause);
}

static int send_request(struct cm_endpoint *endpoint, uint64_t node, struct vb_cm_text *why)
{
	struct cm_message request;
	int error;

	open_connection(endpoint, node, ++last_serial);
	begin_message(&request, CM_REQUEST, endpoint->serial, true);
	request.space = endpoint->space;
	request.datagram = endpoint->datagram;
	request.source = endpoint->source;
	request.destination = endpoint->destination;
	request.terms = endpoint->own;
	memcpy(request.data, endpoint->request_data, sizeof(endpoint->request_data));
	error = send_message(endpoint, &request, why);
	if (error)
		cm_index_remove(&connections, &endpoint->entry);
	else
		endpoint->state = ENDPOINT_CONNECTING;
	return error;
}

/* A listener at the port with its bytes swapped means that one side has forgotten htons(). */
static void report_no_listener(struct cm_endpoint *endpoint)
{
	const char *cause = reason_text(VB_CM_REJECT_NO_LISTENER);
	union vb_cm_address swapped = endpoint->destination;
	struct vb_cm_text hint;
	uint64_t node;

	vb_cm_set_port(&swapped, bswap_16(vb_cm_port(&swapped)));
	if (!cm_ports_find_listener(endpoint->space, &swapped, &node, &hint) && node) {
		snprintf(hint.text, sizeof(hint.text),
			 "%s; port %u has a listener, so one side may lack htons()", cause,
			 vb_cm_port(&swapped));
		cause = hint.text;
	}
	report_rejected(endpoint, VB_CM_REJECT_NO_LISTENER, NULL, cause);
}

static int seek_listener(struct cm_endpoint *endpoint, uint64_t now, struct vb_cm_text *why)
{
	uint64_t node, waited = now - endpoint->seek_start;
	int error = cm_ports_find_listener(endpoint->space, &endpoint->destination, &node, why);

	if (error)
		return error;
	if (node)
		return send_request(endpoint, node, why);
	if (waited < LISTEN_GRACE && cm_ports_claimed(endpoint->space, &endpoint->destination)) {
		endpoint->state = ENDPOINT_SEEKING;
		local_mail_timer_start(&endpoint->seek_timer, now + VB_MILLISECOND + waited / 4);
	} else {
		cm_drop(endpoint);
		report_no_listener(endpoint);
	}
	return 0;
}

static void seek_again(struct soft_timer *timer)
{
	struct cm_endpoint *endpoint = vb_container_of(timer, struct cm_endpoint, seek_timer);
	struct vb_cm_text why;
	struct vb_cm_event event = { .type = RDMA_CM_EVENT_UNREACHABLE, .cause = why.text };

	event.status = -seek_listener(endpoint, vb_now(), &why);
	if (event.status) {
		cm_drop(endpoint);
		cm_endpoint_deliver(endpoint, &event);
	}
}

int cm_connect(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer,
	       struct vb_cm_text *why)
{
	endpoint->active = true;
	take_offer(endpoint, offer, endpoint->request_data, sizeof(endpoint->request_data));
	if (endpoint->space == CM_PORT_SPACES) {
		cm_drop(endpoint);
		report_rejected(endpoint, VB_CM_REJECT_NO_LISTENER, NULL,
				"nobody listens at that service id: sib_sid must have a port space "
				"above its 16 bits of port");
		return 0;
	}
	soft_timer_init(&endpoint->seek_timer, seek_again);
	endpoint->seek_start = vb_now();
	return seek_listener(endpoint, endpoint->seek_start, why);
}

int cm_accept(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer, struct vb_cm_text *why)
{
	struct cm_message reply;
	int error;

	if (!is_open(endpoint) && endpoint->datagram)
		return 0;
	if (!is_open(endpoint))
		return vb_cm_fail(
			why, EINVAL,
			"the client at %s has withdrawn its request, or its process is gone",
			vb_cm_name(&endpoint->destination).text);
	begin_message(&reply, CM_REPLY, endpoint->serial, false);
	take_offer(endpoint, offer, reply.data, sizeof(reply.data));
	reply.terms = endpoint->own;
	error = send_message(endpoint, &reply, why);
	if (error)
		return error;
	if (endpoint->datagram)
		cm_drop(endpoint);
	else
		endpoint->state = ENDPOINT_ACCEPTED;
	return 0;
}

int cm_establish(struct cm_endpoint *endpoint, struct vb_cm_text *why)
{
	struct cm_message ready;
	int error;

	if (endpoint->state != ENDPOINT_REPLIED)
		return vb_cm_fail(why, ECONNRESET, "the peer has ended the connection");
	begin_message(&ready, CM_READY, endpoint->serial, true);
	error = send_message(endpoint, &ready, why);
	if (!error)
		endpoint->state = ENDPOINT_ESTABLISHED;
	return error;
}

int cm_notify(struct cm_endpoint *endpoint, struct vb_cm_text *why)
{
	if (endpoint->state == ENDPOINT_ESTABLISHED)
		return vb_cm_fail(why, EISCONN, "the connection is established already");
	if (endpoint->state != ENDPOINT_ACCEPTED)
		return vb_cm_fail(why, EINVAL, "the connection has ended");
	become_established(endpoint);
	return 0;
}

void cm_reject(struct cm_endpoint *endpoint, uint8_t reason, const void *data, uint8_t length)
{
	if (is_open(endpoint))
		send_close(endpoint->node, endpoint->serial, endpoint->active, reason, data,
			   length);
	cm_drop(endpoint);
}

void cm_abandon(struct cm_endpoint *endpoint)
{
	bool unanswered = endpoint->state == ENDPOINT_CONNECTING;

	cm_reject(endpoint, unanswered ? VB_CM_REJECT_TIMEOUT : VB_CM_REJECT_CONSUMER, NULL, 0);
}

/* Does not wait for the peer's word, which a stopped process would never give. */
void cm_disconnect(struct cm_endpoint *endpoint)
{
	if (!is_open(endpoint) && endpoint->state != ENDPOINT_SEEKING)
		return;
	cm_abandon(endpoint);
	report_disconnected(endpoint, NULL);
}

static bool suits(const struct cm_endpoint *listener, const struct cm_message *request)
{
	return listener->datagram == request->datagram &&
	       vb_cm_is_ip(listener->source.any.sa_family) ==
		       vb_cm_is_ip(request->source.any.sa_family);
}

static void receive_request(uint64_t node, const struct cm_message *message)
{
	struct cm_claim *claim = cm_ports_own_listener(message->space, &message->destination);
	struct cm_endpoint *listener, *request;

	listener = claim ? vb_container_of(claim, struct cm_endpoint, claim) : NULL;
	if (!listener || !suits(listener, message)) {
		send_close(node, message->serial, false, VB_CM_REJECT_NO_LISTENER, NULL, 0);
		return;
	}
	request = cm_endpoint_new(listener->context, listener->space, listener->datagram);
	if (!request) {
		send_close(node, message->serial, false, VB_CM_REJECT_NO_RESOURCES, NULL, 0);
		return;
	}
	request->port_space = listener->port_space;
	request->options.tos = listener->options.tos;
	request->source = message->destination;
	request->destination = message->source;
	request->has_path = true;
	request->peer = message->terms;
	request->knows_peer = true;
	memcpy(request->request_data, message->data, sizeof(request->request_data));
	/* Until the program accepts, its QP gets what the peer asks for. */
	request->own.responder_resources = message->terms.initiator_depth;
	request->own.initiator_depth = message->terms.responder_resources;
	open_connection(request, node, message->serial);
	cm_listener_admit(listener, request);
}

static void receive_reply(struct cm_endpoint *endpoint, const struct cm_message *message)
{
	struct vb_cm_event event = { .type = RDMA_CM_EVENT_CONNECT_RESPONSE };

	endpoint->peer = message->terms;
	endpoint->knows_peer = true;
	if (endpoint->datagram) {
		cm_drop(endpoint);
		event.type = RDMA_CM_EVENT_ESTABLISHED;
		event.offer = cm_peer_offer(endpoint, message->data, CM_LOOKUP_REPLY_DATA);
		event.qkey = RDMA_UDP_QKEY;
		event.ah_attr = endpoint->ah_attr;
	} else {
		endpoint->state = ENDPOINT_REPLIED;
		/* The passive side has the last word on the read depths. */
		endpoint->own.responder_resources = message->terms.initiator_depth;
		endpoint->own.initiator_depth = message->terms.responder_resources;
		event.offer = cm_peer_offer(endpoint, message->data, CM_REPLY_DATA);
	}
	cm_endpoint_deliver(endpoint, &event);
}

/* False if the message makes no sense in this state. */
static bool receive(struct cm_endpoint *endpoint, const struct cm_message *message)
{
	if (message->type == CM_CLOSE)
		closed_by_peer(endpoint, message->reason, message->data, NULL);
	else if (message->type == CM_REPLY && endpoint->state == ENDPOINT_CONNECTING)
		receive_reply(endpoint, message);
	else if (message->type == CM_READY && endpoint->state == ENDPOINT_ACCEPTED)
		become_established(endpoint);
	else /* rdma_notify() may have come before READY. */
		return message->type == CM_READY && endpoint->state == ENDPOINT_ESTABLISHED;
	return true;
}

/* Ends the connection on both sides, so that neither waits for ever. */
static void receive_faulty(uint64_t node, const struct cm_message *message,
			   struct cm_endpoint *endpoint, const char *fault)
{
	char cause[VB_SENTENCE_MAX];

	snprintf(cause, sizeof(cause), "the peer's connection manager sent %s", fault);
	vb_log(VB_LOG_WARN, "soft0: process %#" PRIx64 ": %s", node, cause);
	if (message->type != CM_CLOSE)
		send_close(node, message->serial, !message->from_active, VB_CM_REJECT_CONSUMER,
			   NULL, 0);
	if (endpoint)
		closed_by_peer(endpoint, VB_CM_REJECT_CONSUMER, NULL, cause);
}

static void dispatch(uint64_t node, const struct cm_message *message)
{
	struct cm_key key = connection_key(node, message->serial, !message->from_active);
	struct cm_entry *entry = cm_index_find(&connections, key);
	const char *fault = cm_message_fault(message);
	struct cm_endpoint *endpoint;

	/* With no endpoint, anything but a request has crossed our CLOSE. */
	endpoint = entry ? vb_container_of(entry, struct cm_endpoint, entry) : NULL;
	if (fault)
		receive_faulty(node, message, endpoint, fault);
	else if (!endpoint && message->type == CM_REQUEST)
		receive_request(node, message);
	else if (endpoint && !receive(endpoint, message))
		receive_faulty(node, message, endpoint, "a message out of turn");
}

void local_cm_receive(uint64_t node, const void *message, size_t length)
{
	if (length == sizeof(struct cm_message))
		dispatch(node, message);
	else
		vb_log(VB_LOG_WARN,
		       "soft0: process %#" PRIx64
		       " sent a connection message of %zu bytes, not %zu",
		       node, length, sizeof(struct cm_message));
}

void local_cm_peer_lost(uint64_t node)
{
	struct cm_endpoint *endpoint, *spare;

	vb_list_for_each_safe(endpoint, spare, &cm_endpoints, everyone) {
		if (is_open(endpoint) && endpoint->node == node)
			closed_by_peer(endpoint, VB_CM_REJECT_CONSUMER, NULL,
				       "the peer process exited, was killed or called exec");
	}
}
