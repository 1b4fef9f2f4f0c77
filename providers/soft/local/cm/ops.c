/* What librdmacm calls: each op does what may block, then takes the lock for the rest. */
#include "providers/soft/local/cm/ops.h"

#include <infiniband/verbena.h>

#include "libibverbs/explain.h"
#include "providers/soft/local/cm/host.h"
#include "providers/soft/local/cm/service.h"

static int op_create(struct ibv_context *context, enum rdma_port_space space,
		     enum ibv_qp_type qp_type, struct vb_cm_endpoint **endpoint,
		     struct vb_cm_text *why)
{
	struct cm_endpoint *made = NULL;
	uint8_t index = cm_space_index(space);
	int error;

	if (index == CM_PORT_SPACES)
		return vb_cm_fail(why, EOPNOTSUPP, "soft0 has no port space %#x", space);
	if (qp_type != IBV_QPT_RC && qp_type != IBV_QPT_UD && qp_type != IBV_QPT_XRC_SEND &&
	    qp_type != IBV_QPT_XRC_RECV)
		return vb_cm_fail(why, EOPNOTSUPP, "soft0 connects RC, UD and XRC QPs, not %s",
				  vb_qp_type_name(qp_type));
	local_mail_lock();
	error = local_mail_join("soft0");
	if (!error)
		made = cm_endpoint_new(&cm_local_exchange, &cm_local_ports, context, index,
				       qp_type == IBV_QPT_UD);
	local_mail_unlock();
	if (error)
		return vb_cm_fail(why, error, "%.255s", verbena_last_error());
	if (!made)
		return vb_cm_fail(why, ENOMEM, "out of memory");
	made->port_space = space;
	*endpoint = &made->base;
	return 0;
}

void cm_op_destroy(struct vb_cm_endpoint *base)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	local_mail_lock();
	cm_listener_refuse_held(endpoint);
	endpoint->exchange->abandon(endpoint);
	cm_endpoint_free(endpoint);
	local_mail_unlock();
}

static struct cm_claim_terms terms_of(const struct vb_cm_options *options, bool whole_port)
{
	return (struct cm_claim_terms){ .shared = options->reuse_address,
					.ipv6_only = options->ipv6_only,
					.whole_port = whole_port };
}

static int configure(struct cm_endpoint *endpoint, const struct vb_cm_options *options,
		     struct vb_cm_text *why)
{
	struct cm_claim *claim = &endpoint->claim;
	int error = 0;

	if (cm_claim_held(claim) && !claim->listening)
		error = cm_claim_change(claim, terms_of(options, claim->terms.whole_port), why);
	if (!error)
		endpoint->options = *options;
	return error;
}

int cm_op_configure(struct vb_cm_endpoint *base, const struct vb_cm_options *options,
		    struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, configure(endpoint, options, why));
}

int cm_take_port(struct cm_endpoint *endpoint, union vb_cm_address address, bool bound,
		 struct vb_cm_text *why)
{
	uint8_t space = endpoint->space;
	int error = 0;

	if (address.any.sa_family == AF_IB)
		error = cm_service_settle(endpoint->port_space, &address.ib, &space, why);
	if (!error)
		error = cm_claim_take(endpoint->ports, &endpoint->claim, space, &address,
				      terms_of(&endpoint->options, !bound && !vb_cm_port(&address)),
				      why);
	if (!error)
		endpoint->source = endpoint->claim.address;
	return error;
}

static int op_bind(struct vb_cm_endpoint *base, const union vb_cm_address *address,
		   struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);
	int error = cm_host_check_source(endpoint->context, address, why);

	return error ? error
		     : CM_LOCKED(endpoint, why, cm_take_port(endpoint, *address, true, why));
}

static int start_listening(struct cm_endpoint *endpoint, unsigned backlog, struct vb_cm_text *why)
{
	int error = cm_claim_listen(&endpoint->claim, why);

	if (error)
		return error;
	endpoint->state = ENDPOINT_LISTENING;
	endpoint->room = backlog;
	return 0;
}

int cm_op_listen(struct vb_cm_endpoint *base, unsigned backlog, struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, start_listening(endpoint, backlog, why));
}

void cm_op_request_taken(struct vb_cm_endpoint *listener)
{
	local_mail_lock();
	cm_listener_request_taken(cm_endpoint_of(listener));
	local_mail_unlock();
}

static void adopt_host(union vb_cm_address *source, const union vb_cm_address *destination)
{
	uint16_t port = vb_cm_port(source);

	if (cm_host_is_group(destination)) {
		cm_host_default_to_loopback(source);
	} else if (source->any.sa_family == AF_IB) {
		source->ib.sib_addr = destination->ib.sib_addr;
		source->ib.sib_pkey = destination->ib.sib_pkey;
	} else {
		*source = *destination;
		vb_cm_set_port(source, port);
	}
}

static int resolve_address(struct cm_endpoint *endpoint, const union vb_cm_address *source,
			   const union vb_cm_address *destination, struct vb_cm_text *why)
{
	int error = source ? cm_take_port(endpoint, *source, false, why) : 0;

	if (error)
		return error;
	endpoint->destination = *destination;
	cm_host_default_to_loopback(&endpoint->destination);
	if (destination->any.sa_family == AF_IB)
		endpoint->space = cm_service_space(&destination->ib);
	if (vb_cm_is_wildcard(&endpoint->source))
		adopt_host(&endpoint->source, &endpoint->destination);
	return soft_cm_announce(&endpoint->base,
				&(struct vb_cm_event){ .type = RDMA_CM_EVENT_ADDR_RESOLVED }, why);
}

static int op_resolve_address(struct vb_cm_endpoint *base, const union vb_cm_address *source,
			      const union vb_cm_address *destination, int timeout_ms VB_UNUSED,
			      struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);
	int error = source ? cm_host_check_source(endpoint->context, source, why) : 0;

	if (!error)
		error = cm_host_check_destination(endpoint->context, destination, why);
	if (error)
		return error;
	return CM_LOCKED(endpoint, why, resolve_address(endpoint, source, destination, why));
}

static int resolve_route(struct cm_endpoint *endpoint, const struct ibv_ah_attr *ah_attr,
			 struct vb_cm_text *why)
{
	const struct vb_cm_event no_path = {
		.type = RDMA_CM_EVENT_ROUTE_ERROR,
		.status = -EHOSTUNREACH,
		.cause = "the destination is a multicast group; use rdma_join_multicast()",
	};

	if (cm_host_is_group(&endpoint->destination))
		return soft_cm_announce(&endpoint->base, &no_path, why);
	endpoint->ah_attr = *ah_attr;
	endpoint->has_path = true;
	return soft_cm_announce(&endpoint->base,
				&(struct vb_cm_event){ .type = RDMA_CM_EVENT_ROUTE_RESOLVED }, why);
}

int cm_op_resolve_route(struct vb_cm_endpoint *base, int timeout_ms VB_UNUSED,
			struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);
	struct cm_path path;
	int error = endpoint->exchange->path(endpoint, &path, why);

	return error ? error
		     : CM_LOCKED(endpoint, why, resolve_route(endpoint, &path.address, why));
}

int cm_op_connect(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		  struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, endpoint->exchange->connect(endpoint, offer, why));
}

int cm_op_accept(struct vb_cm_endpoint *base, const struct vb_cm_offer *offer,
		 struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, endpoint->exchange->accept(endpoint, offer, why));
}

int cm_op_reject(struct vb_cm_endpoint *base, enum vb_cm_reject_reason reason, const void *data,
		 uint8_t length, struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why,
			 (endpoint->exchange->reject(endpoint, reason, data, length), 0));
}

static int establish(struct cm_endpoint *endpoint, struct vb_cm_text *why)
{
	if (endpoint->state != ENDPOINT_REPLIED)
		return vb_cm_fail(why, ECONNRESET, "the peer has ended the connection");
	return endpoint->exchange->establish(endpoint, why);
}

int cm_op_establish(struct vb_cm_endpoint *base, struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, establish(endpoint, why));
}

static int notify(struct cm_endpoint *endpoint, struct vb_cm_text *why)
{
	if (endpoint->state == ENDPOINT_ESTABLISHED)
		return vb_cm_fail(why, EISCONN, "the connection is established already");
	if (endpoint->state != ENDPOINT_ACCEPTED)
		return vb_cm_fail(why, EINVAL, "the connection has ended");
	endpoint->exchange->confirm(endpoint);
	return 0;
}

int cm_op_notify(struct vb_cm_endpoint *base, struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, notify(endpoint, why));
}

int cm_op_disconnect(struct vb_cm_endpoint *base, struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, (endpoint->exchange->disconnect(endpoint), 0));
}

static int op_join(struct vb_cm_endpoint *base, const union vb_cm_address *group,
		   bool send_only VB_UNUSED, uint64_t tag, struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);
	struct vb_cm_event event = { .group = tag };

	cm_group_answer(endpoint, group, &event);
	return CM_LOCKED(endpoint, why, soft_cm_announce(&endpoint->base, &event, why));
}

/* A join leaves nothing here to undo, and librdmacm has detached the QP. */
static int op_leave(struct vb_cm_endpoint *base, uint64_t tag VB_UNUSED, struct vb_cm_text *why)
{
	return CM_LOCKED(cm_endpoint_of(base), why, 0);
}

const struct vb_cm_ops local_cm_ops = {
	CM_SHARED_OPS,	 .create = op_create,
	.bind = op_bind, .resolve_address = op_resolve_address,
	.join = op_join, .leave = op_leave,
};
