/* Binding, and the active side's steps to a connection. */
#include <infiniband/verbena.h>

#include "libibverbs/ranges.h"
#include "librdmacm/rsocket/address.h"
#include "librdmacm/rsocket/stream/stream.h"

#define RESOLVE_MILLISECONDS 2000

static void learn_names(struct rs_stream *stream)
{
	memcpy(&stream->local, rdma_get_local_addr(stream->id), sizeof(stream->local));
	memcpy(&stream->remote, rdma_get_peer_addr(stream->id), sizeof(stream->remote));
}

static int set_id_option(struct rs_stream *stream, int name, void *value, size_t size)
{
	return rdma_set_option(stream->id, RDMA_OPTION_ID, name, value, size)
		       ? rs_stream_relay(stream, errno)
		       : 0;
}

static int make_id(struct rs_stream *stream)
{
	struct rs_options *options = &stream->sock.options;
	uint8_t tos = (uint8_t)options->type_of_service;
	int error = rs_service_make_id(stream);

	if (!error && options->reuse_address)
		error = set_id_option(stream, RDMA_OPTION_ID_REUSEADDR, &options->reuse_address,
				      sizeof(int));
	if (!error && stream->sock.domain == AF_INET6)
		error = set_id_option(stream, RDMA_OPTION_ID_AFONLY, &options->ipv6_only,
				      sizeof(int));
	if (!error && tos)
		error = set_id_option(stream, RDMA_OPTION_ID_TOS, &tos, sizeof(tos));
	return error;
}

int rs_stream_bind_id(struct rs_stream *stream, const union vb_cm_address *address)
{
	union vb_cm_address plain = rs_unmapped_address(address);
	int error = make_id(stream);

	if (!error && rdma_bind_addr(stream->id, &plain.any))
		error = rs_stream_relay(stream, errno == ENODEV ? EADDRNOTAVAIL : errno);
	if (error) {
		rs_queues_close(stream);
		return error;
	}
	learn_names(stream);
	stream->bound = stream->local;
	return 0;
}

static int check_family(struct rs_socket *sock, const union vb_cm_address *address)
{
	if (address->any.sa_family != sock->domain)
		return rs_fail(sock, EAFNOSUPPORT,
			       "the address's family is %d, and the socket's %d",
			       address->any.sa_family, sock->domain);
	return 0;
}

int rs_stream_bind(struct rs_socket *sock, const union vb_cm_address *address)
{
	struct rs_stream *stream = rs_stream_of(sock);

	if (stream->id || stream->bound.any.sa_family != AF_UNSPEC)
		return rs_fail(sock, EINVAL, "the socket is bound already");
	return check_family(sock, address) ?: rs_stream_bind_id(stream, address);
}

/* It is routine, so it is not logged. */
static int still_connecting(struct rs_socket *sock, int error)
{
	vb_explain_quietly("%s(rsocket %d): the socket is still connecting", sock->call, sock->fd);
	return error;
}

static int start(struct rs_stream *stream, const union vb_cm_address *address)
{
	bool bound = stream->bound.any.sa_family != AF_UNSPEC;
	int error = 0;

	if (!stream->id)
		error = bound ? rs_stream_bind_id(stream, &stream->bound) : make_id(stream);
	stream->remote = rs_unmapped_address(address);
	if (!error &&
	    rdma_resolve_addr(stream->id, NULL, &stream->remote.any, RESOLVE_MILLISECONDS))
		error = rs_stream_relay(stream, errno);
	if (error) {
		rs_queues_close(stream);
		return error == ENODEV ? ENETUNREACH : error;
	}
	stream->state = RS_CONNECTING;
	stream->outcome_owed = true;
	return still_connecting(&stream->sock, EINPROGRESS);
}

/* As with TCP, the first call after an attempt has ended tells how it went. */
int rs_stream_connect(struct rs_socket *sock, const union vb_cm_address *address)
{
	struct rs_stream *stream = rs_stream_of(sock);
	bool owed = stream->outcome_owed;

	if (stream->state == RS_CONNECTING)
		return still_connecting(sock, EALREADY);
	stream->outcome_owed = false;
	if (stream->state >= RS_CONNECTED && owed)
		return 0;
	if (stream->state != RS_IDLE)
		return rs_fail(sock, EISCONN, "the socket is %s already",
			       sock->listening ? "listening" : "connected");
	if (sock->error)
		return rs_stream_take_error(stream);
	if (owed)
		return rs_fail(sock, ECONNABORTED, "%s", stream->cause);
	return check_family(sock, address) ?: start(stream, address);
}

void rs_stream_give_up(struct rs_stream *stream, int error, const char *cause)
{
	rs_stream_set_error(stream, error, "cannot connect to %s: %s",
			    vb_cm_name(&stream->remote).text, cause);
	rs_queues_close(stream);
	stream->state = RS_IDLE;
	stream->local = stream->bound;
	rs_announce(&stream->sock, POLLIN | POLLOUT | POLLRDHUP | POLLERR | POLLHUP);
}

static int find_route(struct rs_stream *stream)
{
	struct rs_options *options = &stream->sock.options;
	int failed = options->path_count
			     ? rdma_set_option(stream->id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH,
					       options->paths,
					       options->path_count * sizeof(*options->paths))
			     : rdma_resolve_route(stream->id, RESOLVE_MILLISECONDS);

	return failed ? errno : 0;
}

static int request(struct rs_stream *stream)
{
	uint8_t data[RS_IB_PREFIX + sizeof(struct rs_hello)] = { 0 };
	size_t prefix = stream->sock.domain == AF_IB ? RS_IB_PREFIX : 0;
	struct rdma_conn_param conn = { .private_data = data,
					.private_data_len = prefix + sizeof(struct rs_hello),
					.flow_control = 1,
					.retry_count = VB_MAX_RETRIES,
					.rnr_retry_count = VB_MAX_RETRIES };
	struct rs_hello hello;
	int error = rs_queues_open(stream);

	if (error)
		return error;
	rs_hello_write(stream, &hello);
	memcpy(data + prefix, &hello, sizeof(hello));
	/* An iWARP adapter may open the connection with a read. */
	conn.initiator_depth = stream->iwarp;
	return rdma_connect(stream->id, &conn) ? errno : 0;
}

/* For RDMA_ROUTE. */
static void learn_path(struct rs_stream *stream)
{
	const struct ibv_sa_path_rec *path = stream->id->route.path_rec;
	struct rs_options *options = &stream->sock.options;

	options->path_count = stream->id->route.num_paths > 0;
	if (!options->path_count)
		return;
	options->paths[0] = (struct ibv_path_data){
		.flags = IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = { .dgid = path->dgid,
			  .sgid = path->sgid,
			  .dlid = path->dlid,
			  .slid = path->slid,
			  .flowlabel_hoplimit =
				  htobe32(be32toh(path->flow_label) << 8 | path->hop_limit),
			  .tclass = path->traffic_class,
			  .reversible_numpath =
				  (path->reversible ? IBV_PATH_RECORD_REVERSIBLE : 0) | 1,
			  .pkey = path->pkey,
			  .qosclass_sl = htobe16(path->sl),
			  .mtu = path->mtu_selector << 6 | path->mtu,
			  .rate = path->rate_selector << 6 | path->rate,
			  .packetlifetime =
				  path->packet_life_time_selector << 6 | path->packet_life_time,
			  .preference = path->preference },
	};
}

void rs_stream_established(struct rs_stream *stream)
{
	learn_names(stream);
	learn_path(stream);
	stream->state = RS_CONNECTED;
	rs_stream_plan_probe(stream);
}

static void take_reply(struct rs_stream *stream, const struct rs_cm_event *event)
{
	const char *fault = rs_hello_read(stream, event->data, event->conn.private_data_len);

	if (fault)
		return rs_stream_give_up(stream, EPROTO, fault);
	rs_stream_established(stream);
	/* There the accepting side may not send until it has received (RFC 5044, 7.1.2). */
	if (stream->iwarp)
		rs_stream_give_credit(stream);
	/* Whoever armed the socket meanwhile could not arm the CQ, and data may have come. */
	rs_queues_arm(&stream->sock);
	rs_stream_progress(stream);
	rs_announce(&stream->sock, POLLOUT);
}

static int error_of(const struct rs_cm_event *event)
{
	switch (event->type) {
	case RDMA_CM_EVENT_REJECTED:
		return ECONNREFUSED;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		return event->status == -ENODEV || event->status == -ENETUNREACH ? ENETUNREACH
										 : EHOSTUNREACH;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return ENETDOWN;
	default:
		return event->status < 0 ? -event->status : ECONNRESET;
	}
}

void rs_connecting_event(struct rs_stream *stream, const struct rs_cm_event *event)
{
	int error;

	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		learn_names(stream);
		error = find_route(stream);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		error = request(stream);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		return take_reply(stream, event);
	default:
		return rs_stream_give_up(stream, error_of(event),
					 event->status ? verbena_last_error()
						       : rdma_event_str(event->type));
	}
	if (error)
		rs_stream_give_up(stream, error == ENODEV ? ENETUNREACH : error,
				  verbena_last_error());
}
