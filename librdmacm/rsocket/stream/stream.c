/* The stream type's life, its state as poll() tells it, and its errors. */
#include "librdmacm/rsocket/stream/stream.h"

#include <infiniband/verbena.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "librdmacm/rsocket/address.h"

/* A thread that cannot be started gives EAGAIN, which would pass for a socket that is not ready. */
static int as_failure(int error)
{
	return error == EAGAIN ? ENOMEM : error;
}

int rs_stream_relay(struct rs_stream *stream, int error)
{
	char cause[VB_SENTENCE_MAX];

	snprintf(cause, sizeof(cause), "%s", verbena_last_error());
	return rs_fail(&stream->sock, as_failure(error), "%s", cause);
}

void rs_stream_set_error(struct rs_stream *stream, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(stream->cause, sizeof(stream->cause), format, arguments);
	va_end(arguments);
	stream->sock.error = as_failure(error);
}

int rs_stream_take_error(struct rs_stream *stream)
{
	int error = stream->sock.error;

	stream->sock.error = 0;
	return rs_fail(&stream->sock, error, "%s", stream->cause);
}

void rs_stream_end(struct rs_stream *stream)
{
	/* It is also the answer to the peer's own. */
	rdma_disconnect(stream->id);
	stream->state = RS_ENDED;
	rs_announce(&stream->sock,
		    POLLIN | POLLOUT | POLLRDHUP | POLLHUP | (stream->sock.error ? POLLERR : 0));
}

void rs_stream_lost(struct rs_stream *stream, const char *cause)
{
	if (stream->state != RS_CONNECTED)
		return;
	/* The peer ends the connection once it has heard that we have left. */
	if (!stream->in.finished && stream->farewell_sent != RS_LEAVING)
		rs_stream_set_error(stream, ECONNRESET, "the connection to %s is lost: %s",
				    vb_cm_name(&stream->remote).text, cause);
	rs_stream_end(stream);
}

static short connection_events(const struct rs_stream *stream)
{
	bool ended = stream->state == RS_ENDED;
	bool at_end = ended || stream->in.finished || stream->in.shut;
	short events = at_end ? POLLIN | POLLRDHUP : 0;

	if (stream->in.arrived != stream->in.consumed)
		events |= POLLIN;
	if (ended || stream->out.shut || stream->peer.left || rs_stream_writable(stream))
		events |= POLLOUT;
	/* As with TCP, a peer that has closed in good order hangs up only one direction. */
	if (at_end && (stream->out.shut || (ended && !stream->in.finished)))
		events |= POLLHUP;
	return events;
}

static short stream_events(struct rs_socket *sock)
{
	struct rs_stream *stream = rs_stream_of(sock);

	rs_stream_progress(stream);
	switch (stream->state) {
	case RS_IDLE:
		return POLLOUT | POLLHUP | (sock->error ? POLLIN | POLLRDHUP | POLLERR : 0);
	case RS_LISTENING:
		return vb_list_empty(&stream->listener.ready) ? 0 : POLLIN;
	case RS_CONNECTING:
		return 0;
	default:
		return (short)(connection_events(stream) | (sock->error ? POLLERR : 0));
	}
}

union vb_cm_address rs_stream_shown(const struct rs_stream *stream,
				    const union vb_cm_address *address)
{
	return stream->sock.domain == AF_INET6 ? rs_mapped_address(address) : *address;
}

static int stream_name(struct rs_socket *sock, bool of_peer, union vb_cm_address *address)
{
	struct rs_stream *stream = rs_stream_of(sock);

	if (of_peer && stream->state < RS_CONNECTED)
		return rs_fail(sock, ENOTCONN, "the socket is not connected");
	*address = rs_stream_shown(stream, of_peer ? &stream->remote : &stream->local);
	if (address->any.sa_family == AF_UNSPEC)
		address->any.sa_family = (sa_family_t)sock->domain;
	return 0;
}

static int stream_option_changed(struct rs_socket *sock, int level, int name)
{
	struct rs_stream *stream = rs_stream_of(sock);

	if (level == SOL_RDMA && stream->state > RS_LISTENING)
		return rs_fail(sock, EINVAL, "SOL_RDMA's options are set before connecting");
	if (level == IPPROTO_IPV6 && name == IPV6_V6ONLY && stream->id)
		return rs_fail(sock, EINVAL, "IPV6_V6ONLY is set before binding");
	/* The rings keep their sizes. */
	if (stream->cq) {
		sock->options.send_buffer = (int)stream->out.size;
		sock->options.receive_buffer = (int)stream->in.size;
	}
	if ((level == SOL_SOCKET && name == SO_KEEPALIVE) ||
	    (level == IPPROTO_TCP && name == TCP_KEEPIDLE))
		rs_stream_plan_probe(stream);
	return 0;
}

static void stream_destroy(struct rs_socket *sock)
{
	struct rs_stream *stream = rs_stream_of(sock);

	rs_service_forget(stream);
	rs_queues_close(stream);
	free(stream);
}

static const struct rs_ops ops = {
	.bind = rs_stream_bind,
	.listen = rs_stream_listen,
	.accept = rs_stream_accept,
	.connect = rs_stream_connect,
	.name = stream_name,
	.shutdown = rs_stream_shutdown,
	.send = rs_stream_send,
	.receive = rs_stream_receive,
	.events = stream_events,
	.arm = rs_queues_arm,
	.option_changed = stream_option_changed,
	.close = rs_stream_close,
	.destroy = stream_destroy,
};

int rs_stream_create(int domain, struct rs_socket **sock)
{
	struct rs_stream *stream = calloc(1, sizeof(*stream));
	int error;

	if (!stream)
		return vb_fail(ENOMEM, "rsocket: out of memory");
	error = rs_socket_init(&stream->sock, &ops, domain, SOCK_STREAM);
	if (error) {
		free(stream);
		return error;
	}
	vb_list_init(&stream->listener.ready);
	vb_list_init(&stream->listener.requests);
	vb_list_init(&stream->queued);
	vb_list_init(&stream->regions);
	vb_list_init(&stream->timer);
	*sock = &stream->sock;
	return 0;
}
