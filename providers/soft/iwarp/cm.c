/* What librdmacm calls: addresses and options here, and the way in to the two sides. */
#include "common/descriptor.h"
#include "providers/soft/iwarp/endpoint.h"

static struct iwarp_endpoint *enter(struct vb_cm_endpoint *base)
{
	struct iwarp_endpoint *endpoint = vb_container_of(base, struct iwarp_endpoint, base);

	soft_enter(endpoint->device->soft.engine);
	return endpoint;
}

static int leave(struct iwarp_endpoint *endpoint, int error)
{
	soft_leave(endpoint->device->soft.engine);
	return error;
}

static const char *device_name(const struct iwarp_endpoint *endpoint)
{
	return soft_device_name(&endpoint->device->soft);
}

static int check_idle(const struct iwarp_endpoint *endpoint, struct vb_cm_text *why)
{
	if (endpoint->state == IWARP_IDLE)
		return 0;
	return vb_cm_fail(why, EINVAL, "the id has lost its socket on %s; destroy it",
			  device_name(endpoint));
}

static int op_create(struct ibv_context *context, enum rdma_port_space space,
		     enum ibv_qp_type qp_type, struct vb_cm_endpoint **made, struct vb_cm_text *why)
{
	struct soft_device *device = soft_device_of(context);
	struct iwarp_endpoint *endpoint;

	if (space != RDMA_PS_TCP || qp_type != IBV_QPT_RC)
		return vb_cm_fail(why, EOPNOTSUPP, "%s connects only RC QPs, in RDMA_PS_TCP",
				  soft_device_name(device));
	soft_enter(device->engine);
	endpoint = iwarp_endpoint_new(context);
	soft_leave(device->engine);
	if (!endpoint)
		return vb_cm_fail(why, ENOMEM, "out of memory");
	*made = &endpoint->base;
	return 0;
}

static void op_destroy(struct vb_cm_endpoint *base)
{
	struct iwarp_endpoint *endpoint = enter(base);
	struct soft_engine *engine = endpoint->device->soft.engine;

	iwarp_endpoint_free(endpoint);
	soft_leave(engine);
}

static int take_port(struct iwarp_endpoint *endpoint, union vb_cm_address address,
		     struct vb_cm_text *why)
{
	int error;

	soft_device_refresh(&endpoint->device->soft);
	error = iwarp_tcp_bind(endpoint->device, &endpoint->options, &address, &endpoint->socket.fd,
			       why);
	if (!error)
		endpoint->source = address;
	return error;
}

/* A socket that is bound cannot change IPV6_V6ONLY. */
static int bind_again(struct iwarp_endpoint *endpoint, const struct vb_cm_options *old,
		      struct vb_cm_text *why)
{
	struct vb_cm_text ignored;
	int error;

	vb_fd_close(&endpoint->socket.fd);
	error = take_port(endpoint, endpoint->source, why);
	if (!error)
		return 0;
	endpoint->options = *old;
	if (take_port(endpoint, endpoint->source, &ignored))
		iwarp_endpoint_close(endpoint);
	return error;
}

static int configure(struct iwarp_endpoint *endpoint, const struct vb_cm_options *options,
		     struct vb_cm_text *why)
{
	const struct vb_cm_options old = endpoint->options;
	int fd = endpoint->socket.fd;

	endpoint->options = *options;
	if (fd < 0 || (endpoint->stream && !endpoint->qp))
		return 0;
	if (options->has_tos)
		iwarp_tcp_set_tos(fd, options->tos);
	if (endpoint->state != IWARP_IDLE)
		return 0;
	iwarp_tcp_set_reuse(fd, options->reuse_address);
	if (endpoint->source.any.sa_family == AF_INET6 &&
	    (options->has_ipv6_only != old.has_ipv6_only || options->ipv6_only != old.ipv6_only))
		return bind_again(endpoint, &old, why);
	return 0;
}

static int op_configure(struct vb_cm_endpoint *base, const struct vb_cm_options *options,
			struct vb_cm_text *why)
{
	struct iwarp_endpoint *endpoint = enter(base);
	struct vb_cm_options merged = *options;

	/* A request keeps its listener's. */
	if (!merged.has_ack_timeout) {
		merged.has_ack_timeout = endpoint->options.has_ack_timeout;
		merged.ack_timeout = endpoint->options.ack_timeout;
	}
	return leave(endpoint, configure(endpoint, &merged, why));
}

static int op_bind(struct vb_cm_endpoint *base, const union vb_cm_address *address,
		   struct vb_cm_text *why)
{
	struct iwarp_endpoint *endpoint = enter(base);

	return leave(endpoint, net_device_check_bind(endpoint->device, address, why)
				       ?: take_port(endpoint, *address, why));
}

static int op_listen(struct vb_cm_endpoint *base, unsigned backlog, struct vb_cm_text *why)
{
	struct iwarp_endpoint *endpoint = enter(base);

	return leave(endpoint, check_idle(endpoint, why) ?: iwarp_listen(endpoint, backlog, why));
}

static void op_request_taken(struct vb_cm_endpoint *base)
{
	struct iwarp_endpoint *listener = enter(base);

	iwarp_listener_request_taken(listener);
	leave(listener, 0);
}

static int resolve_address(struct iwarp_endpoint *endpoint, const union vb_cm_address *source,
			   union vb_cm_address to, struct vb_cm_text *why)
{
	union vb_cm_address from = source ? *source : endpoint->source;
	int error = source ? net_device_check_source(endpoint->device, source, why)
			   : check_idle(endpoint, why);

	error = error ?: net_device_route(endpoint->device, &to, &from, why);
	if (!error && source)
		error = take_port(endpoint, from, why);
	else if (!error)
		endpoint->source = from;
	if (error)
		return error;
	endpoint->destination = to;
	return soft_cm_announce(&endpoint->base,
				&(struct vb_cm_event){ .type = RDMA_CM_EVENT_ADDR_RESOLVED }, why);
}

static int op_resolve_address(struct vb_cm_endpoint *base, const union vb_cm_address *source,
			      const union vb_cm_address *destination, int timeout_ms VB_UNUSED,
			      struct vb_cm_text *why)
{
	struct iwarp_endpoint *endpoint = enter(base);

	return leave(endpoint, resolve_address(endpoint, source, *destination, why));
}

/* The route is TCP's business, and there is no path record. */
static int op_resolve_route(struct vb_cm_endpoint *base, int timeout_ms VB_UNUSED,
			    struct vb_cm_text *why)
{
	struct iwarp_endpoint *endpoint = enter(base);

	return leave(endpoint,
		     soft_cm_announce(&endpoint->base,
				      &(struct vb_cm_event){ .type = RDMA_CM_EVENT_ROUTE_RESOLVED },
				      why));
}

static int op_query(struct vb_cm_endpoint *base, struct vb_cm_route *route,
		    struct vb_cm_text *why VB_UNUSED)
{
	struct iwarp_endpoint *endpoint = enter(base);

	route->source = endpoint->source;
	route->destination = endpoint->destination;
	route->max_connect_data = route->max_accept_data = route->max_reject_data = UINT8_MAX;
	if (!vb_cm_is_wildcard(&route->source)) {
		route->context = endpoint->context;
		route->port = SOFT_PORT;
		route->ib.sgid = endpoint->device->soft.port.gids[0];
	}
	return leave(endpoint, 0);
}

/* The manager takes the QP to RTS itself, and after that there is nothing left to change. */
static int op_qp_attr(struct vb_cm_endpoint *base, struct ibv_qp_attr *attr, int *mask,
		      struct vb_cm_text *why VB_UNUSED)
{
	struct iwarp_endpoint *endpoint = enter(base);

	attr->port_num = SOFT_PORT;
	*mask = IBV_QP_PORT;
	/* A request may have been withdrawn before the program has made a QP for it. */
	if (attr->qp_state != IBV_QPS_RTS &&
	    (endpoint->state < IWARP_CONNECTED || !endpoint->had_qp)) {
		attr->qp_access_flags = IWARP_ALL_RIGHTS;
		*mask |= IBV_QP_STATE | IBV_QP_ACCESS_FLAGS;
	}
	return leave(endpoint, 0);
}

static int op_connect(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		      struct vb_cm_text *why)
{
	struct iwarp_endpoint *endpoint = enter(base);

	return leave(endpoint, check_idle(endpoint, why) ?: iwarp_connect(endpoint, offer, why));
}

static int op_accept(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		     struct vb_cm_text *why)
{
	struct iwarp_endpoint *endpoint = enter(base);

	return leave(endpoint, iwarp_accept(endpoint, offer, why));
}

static int op_reject(struct vb_cm_endpoint *base, enum vb_cm_reject_reason reason VB_UNUSED,
		     const void *data, uint8_t length, struct vb_cm_text *why VB_UNUSED)
{
	struct iwarp_endpoint *endpoint = enter(base);

	if (endpoint->state == IWARP_REQUESTED)
		iwarp_request_refuse(endpoint, data, length);
	iwarp_endpoint_close(endpoint);
	return leave(endpoint, 0);
}

static int op_confirm(struct vb_cm_endpoint *base VB_UNUSED, struct vb_cm_text *why)
{
	return vb_cm_fail(why, EISCONN, "an iWARP connection is established by its MPA reply");
}

static int op_disconnect(struct vb_cm_endpoint *base, struct vb_cm_text *why VB_UNUSED)
{
	struct iwarp_endpoint *endpoint = enter(base);

	iwarp_endpoint_disconnect(endpoint);
	return leave(endpoint, 0);
}

const struct vb_cm_ops iwarp_cm_ops = {
	.create = op_create,
	.destroy = op_destroy,
	.configure = op_configure,
	.bind = op_bind,
	.listen = op_listen,
	.request_taken = op_request_taken,
	.resolve_address = op_resolve_address,
	.resolve_route = op_resolve_route,
	.query = op_query,
	.qp_attr = op_qp_attr,
	.connect = op_connect,
	.accept = op_accept,
	.reject = op_reject,
	.establish = op_confirm,
	.notify = op_confirm,
	.disconnect = op_disconnect,
	.on_interface = true,
};
