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

struct cm_ports cm_local_ports = { .file = "ports", .seats = CM_SEATS, .fd = -1 };
const struct cm_mail_user *cm_mail_user;

static struct cm_index connections;
static uint64_t last_serial;

/* A process that connects to itself holds both sides under one serial. */
static struct cm_key connection_key(uint64_t node, uint64_t serial, bool active)
{
	return (struct cm_key){ node, serial << 1 | active };
}

static void open_connection(struct cm_endpoint *endpoint, uint64_t node, uint64_t serial)
{
	endpoint->begun = true;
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

static void drop(struct cm_endpoint *endpoint)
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
	if (!error)
		return;
	vb_log(VB_LOG_WARN, "soft0: cannot tell a peer that its connection has ended: %s",
	       strerror(error));
	local_mail_break_off(node);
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
	cm_report_refused(endpoint, endpoint->datagram ? cm_lookup_status(reason) : reason, data,
			  cause ? cause : reason_text(reason));
}

/* The other side is gone. `cause` is NULL if it said so itself. May free the endpoint. */
static void closed_by_peer(struct cm_endpoint *endpoint, uint8_t reason, const uint8_t *data,
			   const char *cause)
{
	enum cm_endpoint_state state = endpoint->state;

	drop(endpoint);
	if (state == ENDPOINT_HELD)
		cm_endpoint_free(endpoint);
	else if (state == ENDPOINT_ESTABLISHED)
		cm_report_disconnected(endpoint, 0, cause);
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
	if (!cm_ports_find_listener(&cm_local_ports, endpoint->space, &swapped, &node, &hint) &&
	    node) {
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
	int error = cm_ports_find_listener(&cm_local_ports, endpoint->space, &endpoint->destination,
					   &node, why);

	if (error)
		return error;
	if (node)
		return send_request(endpoint, node, why);
	if (waited < CM_LISTEN_GRACE &&
	    cm_ports_claimed(&cm_local_ports, endpoint->space, &endpoint->destination)) {
		endpoint->state = ENDPOINT_SEEKING;
		local_mail_timer_start(&endpoint->seek_timer, now + VB_MILLISECOND + waited / 4);
	} else {
		drop(endpoint);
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
		drop(endpoint);
		soft_cm_deliver(&endpoint->base, &event);
	}
}

static int start_connecting(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer,
			    struct vb_cm_text *why)
{
	endpoint->active = true;
	cm_take_offer(endpoint, offer, endpoint->request_data, sizeof(endpoint->request_data));
	if (endpoint->space == CM_PORT_SPACES) {
		drop(endpoint);
		report_rejected(endpoint, VB_CM_REJECT_NO_LISTENER, NULL,
				"nobody listens at that service id: sib_sid must have a port space "
				"above its 16 bits of port");
		return 0;
	}
	soft_timer_init(&endpoint->seek_timer, seek_again);
	endpoint->seek_start = vb_now();
	return seek_listener(endpoint, endpoint->seek_start, why);
}

static int send_reply(struct cm_endpoint *endpoint, const struct vb_cm_offer *offer,
		      struct vb_cm_text *why)
{
	struct cm_message reply;
	int error;

	if (!is_open(endpoint))
		return cm_accept_too_late(endpoint, why);
	begin_message(&reply, CM_REPLY, endpoint->serial, false);
	cm_take_offer(endpoint, offer, reply.data, sizeof(reply.data));
	reply.terms = endpoint->own;
	error = send_message(endpoint, &reply, why);
	if (error)
		return error;
	if (endpoint->datagram)
		drop(endpoint);
	else
		endpoint->state = ENDPOINT_ACCEPTED;
	return 0;
}

static int send_ready(struct cm_endpoint *endpoint, struct vb_cm_text *why)
{
	struct cm_message ready;
	int error;

	begin_message(&ready, CM_READY, endpoint->serial, true);
	error = send_message(endpoint, &ready, why);
	if (!error)
		endpoint->state = ENDPOINT_ESTABLISHED;
	return error;
}

static void reject(struct cm_endpoint *endpoint, uint8_t reason, const void *data, uint8_t length)
{
	if (is_open(endpoint))
		send_close(endpoint->node, endpoint->serial, endpoint->active, reason, data,
			   length);
	drop(endpoint);
}

static void abandon(struct cm_endpoint *endpoint)
{
	bool unanswered = endpoint->state == ENDPOINT_CONNECTING;

	reject(endpoint, unanswered ? VB_CM_REJECT_TIMEOUT : VB_CM_REJECT_CONSUMER, NULL, 0);
}

/* Does not wait for the peer's word, which a stopped process would never give. */
static void disconnect(struct cm_endpoint *endpoint)
{
	if (!is_open(endpoint) && endpoint->state != ENDPOINT_SEEKING)
		return;
	abandon(endpoint);
	cm_report_disconnected(endpoint, 0, NULL);
}

static bool suits(const struct cm_endpoint *listener, const struct cm_message *request)
{
	return listener->datagram == request->datagram &&
	       vb_cm_is_ip(listener->source.any.sa_family) ==
		       vb_cm_is_ip(request->source.any.sa_family);
}

static void receive_request(uint64_t node, const struct cm_message *message)
{
	struct cm_claim *claim =
		cm_ports_own_listener(&cm_local_ports, message->space, &message->destination);
	struct cm_endpoint *listener, *request;

	listener = claim ? vb_container_of(claim, struct cm_endpoint, claim) : NULL;
	if (!listener || !suits(listener, message)) {
		send_close(node, message->serial, false, VB_CM_REJECT_NO_LISTENER, NULL, 0);
		return;
	}
	request = cm_take_request(listener, &message->terms);
	if (!request) {
		send_close(node, message->serial, false, VB_CM_REJECT_NO_RESOURCES, NULL, 0);
		return;
	}
	request->source = message->destination;
	request->destination = message->source;
	memcpy(request->request_data, message->data, sizeof(request->request_data));
	open_connection(request, node, message->serial);
	cm_listener_admit(listener, request);
}

/* False if the message makes no sense in this state. */
static bool receive(struct cm_endpoint *endpoint, const struct cm_message *message)
{
	if (message->type == CM_CLOSE)
		closed_by_peer(endpoint, message->reason, message->data, NULL);
	else if (message->type == CM_REPLY && endpoint->state == ENDPOINT_CONNECTING)
		cm_report_reply(endpoint, &message->terms, message->data, RDMA_UDP_QKEY);
	else if (message->type == CM_READY && endpoint->state == ENDPOINT_ACCEPTED)
		cm_report_established(endpoint);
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

struct cm_endpoint *cm_local_addressee(uint64_t node, const struct cm_message *message)
{
	struct cm_key key = connection_key(node, message->serial, !message->from_active);
	struct cm_entry *entry = cm_index_find(&connections, key);

	return entry ? vb_container_of(entry, struct cm_endpoint, entry) : NULL;
}

static void dispatch(uint64_t node, const struct cm_message *message)
{
	struct cm_endpoint *endpoint = cm_local_addressee(node, message);
	const char *fault = cm_message_fault(message);

	/* With no endpoint, anything but a request has crossed our CLOSE. */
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
	else if (cm_mail_user && length == cm_mail_user->length)
		cm_mail_user->receive(message);
	else
		vb_log(VB_LOG_WARN,
		       "soft0: process %#" PRIx64
		       " sent a connection message of %zu bytes, not %zu",
		       node, length, sizeof(struct cm_message));
}

void local_cm_peer_lost(uint64_t node, const char *why)
{
	struct cm_endpoint *endpoint, *spare;
	struct vb_cm_text cause;

	snprintf(cause.text, sizeof(cause.text), "the peer process %s", why);
	vb_list_for_each_safe(endpoint, spare, &cm_endpoints, everyone) {
		if (is_open(endpoint) && endpoint->node == node)
			closed_by_peer(endpoint, VB_CM_REJECT_CONSUMER, NULL, cause.text);
	}
	if (cm_mail_user)
		cm_mail_user->peer_lost();
}

const struct cm_exchange cm_local_exchange = {
	.ops = &local_cm_ops,
	.size = sizeof(struct cm_endpoint),
	.path = cm_local_path,
	.confirm = cm_report_established,
	.connect = start_connecting,
	.accept = send_reply,
	.establish = send_ready,
	.disconnect = disconnect,
	.reject = reject,
	.abandon = abandon,
	.drop = drop,
};
