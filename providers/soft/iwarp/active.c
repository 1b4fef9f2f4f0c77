/* The calling side, from TCP's handshake to MPA's reply. */
#include "common/descriptor.h"
#include "providers/soft/iwarp/endpoint.h"
#include "providers/soft/net/socket.h"

#define LONGEST_HANDSHAKE (20 * VB_SECOND)

#define give_up(endpoint, type, error, ...)                                                        \
	do {                                                                                       \
		struct vb_cm_text cause_;                                                          \
		int status_ = vb_cm_fail(&cause_, error, __VA_ARGS__);                             \
		iwarp_endpoint_end(endpoint, RDMA_CM_EVENT_##type, status_, cause_.text);          \
	} while (0)

static void dial(struct iwarp_endpoint *endpoint, uint8_t revision);

static uint64_t handshake_patience(const struct iwarp_endpoint *endpoint)
{
	return vb_min(iwarp_endpoint_patience(endpoint), (uint64_t)LONGEST_HANDSHAKE);
}

static void dialling_failed(struct iwarp_endpoint *endpoint, int error)
{
	unsigned port = vb_cm_port(&endpoint->destination);
	struct vb_cm_text why;

	soft_device_refresh(&endpoint->device->soft);
	if (error == ECONNREFUSED)
		give_up(endpoint, REJECTED, error,
			"nobody listens on TCP port %u there, or a firewall refuses it", port);
	else if (net_device_check_up(endpoint->device, &why))
		iwarp_endpoint_end(endpoint, RDMA_CM_EVENT_UNREACHABLE, error, why.text);
	else if (error == ETIMEDOUT)
		give_up(endpoint, UNREACHABLE, error,
			"TCP got no answer in %u s: the host is down, or a firewall drops TCP port "
			"%u",
			iwarp_seconds(handshake_patience(endpoint)), port);
	else if (error == EHOSTUNREACH || error == ENETUNREACH || error == EACCES)
		give_up(endpoint, UNREACHABLE, error,
			"no host on %s answers for the address, or a router or firewall refuses "
			"TCP port %u: %s",
			endpoint->device->soft.port.interface, port, strerror(error));
	else
		give_up(endpoint, CONNECT_ERROR, error, "TCP cannot connect from %s: %s",
			vb_cm_name(&endpoint->source).text, strerror(error));
}

static void time_out(struct soft_timer *timer)
{
	struct iwarp_endpoint *endpoint = iwarp_endpoint_of_timer(timer);

	if (endpoint->state == IWARP_DIALLING)
		dialling_failed(endpoint, ETIMEDOUT);
	else
		give_up(endpoint, UNREACHABLE, ETIMEDOUT,
			"TCP connected, but no MPA reply came in %u s: the listener is not iWARP, "
			"or its program does not answer",
			iwarp_seconds(iwarp_endpoint_patience(endpoint)));
}

/* RFC 6581 10: a responder that knows only revision 1 closes on a request of revision 2. */
static void hung_up(struct iwarp_endpoint *endpoint)
{
	struct vb_cm_text ignored;

	if (endpoint->request.revision > 1 && !endpoint->arrival.size) {
		net_source_remove(&endpoint->socket);
		iwarp_tcp_set_abortive(endpoint->socket.fd);
		vb_fd_close(&endpoint->socket.fd);
		if (!iwarp_tcp_bind(endpoint->device, &endpoint->options, &endpoint->source,
				    &endpoint->socket.fd, &ignored))
			return dial(endpoint, 1);
	}
	give_up(endpoint, REJECTED, ECONNRESET,
		"the peer closed without an MPA reply: it is not iWARP, or its listener has gone");
}

static void take_reply(struct iwarp_endpoint *endpoint, const struct mpa_setup *reply)
{
	struct iwarp_terms terms;
	struct vb_cm_text why;
	struct mpa_objection objection;
	int error;

	if (reply->rejected) {
		const struct vb_cm_event event = { .type = RDMA_CM_EVENT_REJECTED,
						   .status = -ECONNREFUSED,
						   .offer.conn = iwarp_private_data(reply),
						   .cause = "the peer rejected the request" };

		iwarp_endpoint_close(endpoint);
		soft_cm_deliver(&endpoint->base, &event);
		return;
	}
	objection = mpa_setup_conclude(&endpoint->request, reply, &endpoint->wishes, &terms);
	if (objection.text) {
		/* RFC 6581 9: the peer takes the connection to be made, and is told why not. */
		if (objection.fault)
			iwarp_tcp_terminate(endpoint->socket.fd, objection.fault, terms.crc);
		give_up(endpoint, CONNECT_ERROR, EPROTO, "the peer's terms cannot be met: %s",
			objection.text);
		return;
	}
	error = iwarp_endpoint_establish(endpoint, &terms, reply, &why);
	if (error)
		iwarp_endpoint_end(endpoint, RDMA_CM_EVENT_CONNECT_ERROR, error, why.text);
}

static bool read_reply(struct net_source *source, uint32_t events VB_UNUSED)
{
	struct iwarp_endpoint *endpoint = iwarp_endpoint_of_socket(source);
	struct mpa_setup reply;
	struct vb_cm_text why;

	switch (iwarp_tcp_receive(source->fd, &endpoint->arrival, true, &reply, &why)) {
	case IWARP_FRAME_AWAITED:
		break;
	case IWARP_FRAME_WHOLE:
		take_reply(endpoint, &reply);
		break;
	case IWARP_FRAME_CUT:
		hung_up(endpoint);
		break;
	case IWARP_FRAME_BAD:
		iwarp_endpoint_end(endpoint, RDMA_CM_EVENT_CONNECT_ERROR, EPROTO, why.text);
		break;
	}
	return true;
}

static bool send_request(struct net_source *source, uint32_t events VB_UNUSED)
{
	struct iwarp_endpoint *endpoint = iwarp_endpoint_of_socket(source);
	int error = net_socket_error(source->fd) ?: iwarp_tcp_send(source->fd, &endpoint->request);

	/* The peer has accepted and closed already, and reading will find that. */
	if (!error || error == ECONNRESET || error == EPIPE)
		error = iwarp_endpoint_watch(endpoint, EPOLLIN, read_reply);
	if (error) {
		dialling_failed(endpoint, error);
		return true;
	}
	endpoint->state = IWARP_CALLING;
	iwarp_endpoint_wait(endpoint, iwarp_endpoint_patience(endpoint), time_out);
	return true;
}

static void dial(struct iwarp_endpoint *endpoint, uint8_t revision)
{
	uint16_t length = endpoint->request.length;
	int error;

	endpoint->request = mpa_setup_request(&endpoint->wishes, revision);
	endpoint->request.data = endpoint->own_data;
	endpoint->request.length = length;
	endpoint->state = IWARP_DIALLING;
	error = iwarp_tcp_dial(endpoint->socket.fd, &endpoint->destination)
			?: iwarp_endpoint_watch(endpoint, EPOLLOUT, send_request);
	if (error)
		dialling_failed(endpoint, error);
	else
		iwarp_endpoint_wait(endpoint, handshake_patience(endpoint), time_out);
}

int iwarp_connect(struct iwarp_endpoint *endpoint, const struct vb_cm_offer *offer,
		  struct vb_cm_text *why)
{
	int error = iwarp_endpoint_take_offer(endpoint, offer, why);

	if (error)
		return error;
	endpoint->request.length = offer->conn.private_data_len;
	if (endpoint->request.length)
		memcpy(endpoint->own_data, offer->conn.private_data, endpoint->request.length);
	dial(endpoint, 2);
	return 0;
}
