/*
 * The passive side. The service thread completes connections while the backlog has places. Further
 * requests wait unanswered, as a SYN would be repeated.
 */
#include <stdlib.h>

#include "libibverbs/ranges.h"
#include "librdmacm/rsocket/stream/stream.h"

#define MOST_BACKLOG 4096U
#define MOST_WAITING 1024

struct request {
	struct vb_list link;
	struct rs_cm_event event;
};

/* Only the service thread admits, since the id's events must not pass it by meanwhile. */
static void offer_places(struct rs_stream *stream)
{
	if (stream->listener.request_count)
		rs_service_call_at(stream, 0);
}

int rs_stream_listen(struct rs_socket *sock, int backlog)
{
	struct rs_stream *stream = rs_stream_of(sock);
	union vb_cm_address address = stream->bound;
	int error;

	if (stream->state > RS_LISTENING)
		return rs_fail(sock, EINVAL, "the socket is connected");
	/* As in Linux, one more than that is let in. */
	stream->listener.backlog = vb_min((unsigned)backlog, MOST_BACKLOG) + 1;
	if (sock->listening) {
		offer_places(stream);
		return 0;
	}
	if (address.any.sa_family == AF_UNSPEC)
		address.any.sa_family = (sa_family_t)sock->domain;
	error = stream->id ? 0 : rs_stream_bind_id(stream, &address);
	if (error)
		return error;
	if (rdma_listen(stream->id, MOST_WAITING))
		return rs_stream_relay(stream, errno);
	stream->state = RS_LISTENING;
	sock->listening = true;
	return 0;
}

static int answer(struct rs_stream *stream, const struct rs_cm_event *event)
{
	size_t size = event->conn.private_data_len;
	size_t prefix = stream->sock.domain == AF_IB ? vb_min(size, (size_t)RS_IB_PREFIX) : 0;
	const char *fault = rs_hello_read(stream, event->data + prefix, size - prefix);
	struct rdma_conn_param conn = event->conn;
	struct rs_hello hello;
	int error;

	if (fault)
		return rs_fail(&stream->sock, EPROTO, "a caller is refused: %s", fault);
	error = rs_queues_open(stream);
	if (error)
		return error;
	rs_hello_write(stream, &hello);
	conn.private_data = &hello;
	conn.private_data_len = sizeof(hello);
	/* The only read is the one with which an iWARP adapter may open the connection. */
	conn.responder_resources = vb_min(conn.responder_resources, 1);
	conn.initiator_depth = 0;
	conn.rnr_retry_count = VB_MAX_RETRIES;
	return rdma_accept(stream->id, &conn) ? errno : 0;
}

static void refuse(struct rdma_cm_id *id)
{
	rdma_reject(id, NULL, 0);
	rdma_destroy_id(id);
}

static void admit(struct rs_stream *parent, const struct rs_cm_event *event)
{
	struct rs_socket *sock;
	struct rs_stream *stream;
	int error;

	if (rs_stream_create(parent->sock.domain, &sock))
		return refuse(event->id);
	stream = rs_stream_of(sock);
	sock->options = parent->sock.options;
	sock->call = parent->sock.call;
	stream->state = RS_CONNECTING;
	stream->id = event->id;
	stream->id->context = stream;
	error = answer(stream, event);
	if (error) {
		rdma_reject(stream->id, NULL, 0);
		rs_put(sock);
		return;
	}
	rs_hold(&parent->sock);
	stream->parent = parent;
	parent->listener.places_taken++;
}

static void forget_request(struct rs_listener *listener, struct request *request)
{
	vb_list_remove(&request->link);
	listener->request_count--;
	free(request);
}

void rs_listener_admit(struct rs_stream *stream)
{
	struct rs_listener *listener = &stream->listener;
	struct request *request, *next;

	vb_list_for_each_safe(request, next, &listener->requests, link) {
		if (listener->places_taken >= listener->backlog)
			return;
		admit(stream, &request->event);
		forget_request(listener, request);
	}
}

void rs_listener_request(struct rs_stream *stream, const struct rs_cm_event *event)
{
	struct rs_listener *listener = &stream->listener;
	bool has_room = stream->state == RS_LISTENING && listener->request_count < MOST_WAITING;
	struct request *request = has_room ? malloc(sizeof(*request)) : NULL;

	if (!request)
		return refuse(event->id);
	request->event = *event;
	vb_list_append(&listener->requests, &request->link);
	listener->request_count++;
	rs_listener_admit(stream);
}

void rs_accepting_event(struct rs_stream *stream, const struct rs_cm_event *event)
{
	struct rs_stream *parent = stream->parent;
	const char *call = stream->sock.call;
	/* If the RTU is lost, this is the kernel's first news of a caller that sent and left. */
	bool left = event->type == RDMA_CM_EVENT_DISCONNECTED;
	bool queued = left || event->type == RDMA_CM_EVENT_ESTABLISHED;

	if (queued)
		rs_stream_established(stream);
	if (left)
		rs_stream_take_end(stream, event);
	stream->parent = NULL;
	rs_unlock(&stream->sock);

	rs_lock(&parent->sock, call);
	queued = queued && parent->state == RS_LISTENING;
	if (queued) {
		vb_list_append(&parent->listener.ready, &stream->queued);
		rs_announce(&parent->sock, POLLIN);
	} else {
		parent->listener.places_taken--;
		rs_listener_admit(parent);
	}
	rs_leave(&parent->sock, 0);

	if (!queued)
		rs_put(&stream->sock);
	rs_lock(&stream->sock, call);
}

static struct rs_stream *take_ready(struct rs_listener *listener)
{
	struct rs_stream *stream = vb_list_first(&listener->ready, struct rs_stream, queued);

	vb_list_remove(&stream->queued);
	listener->places_taken--;
	return stream;
}

int rs_stream_accept(struct rs_socket *sock, int *fd, union vb_cm_address *peer)
{
	struct rs_stream *stream = rs_stream_of(sock), *accepted;

	if (stream->state != RS_LISTENING)
		return rs_fail(sock, EINVAL, "the socket is not listening");
	if (vb_list_empty(&stream->listener.ready))
		return EAGAIN;
	accepted = take_ready(&stream->listener);
	*fd = accepted->sock.fd;
	*peer = rs_stream_shown(accepted, &accepted->remote);
	rs_publish(&accepted->sock);
	offer_places(stream);
	return 0;
}

void rs_listener_stop(struct rs_stream *stream)
{
	struct rs_listener *listener = &stream->listener;
	struct request *request, *next;

	vb_list_for_each_safe(request, next, &listener->requests, link) {
		refuse(request->event.id);
		forget_request(listener, request);
	}
	while (!vb_list_empty(&listener->ready))
		rs_put(&take_ready(listener)->sock);
	rs_queues_close(stream);
	stream->state = RS_IDLE;
	stream->sock.listening = false;
	rs_announce(&stream->sock, POLLOUT | POLLHUP);
}
