/* Finding the back end that leads to a destination, and then the route. */
#include "librdmacm/id.h"

/* Any of several interfaces may be the one that was meant, so each says why it is not. */
static void add_cause(struct vb_cm_text *why, const struct vb_cm_text *another)
{
	size_t used = strlen(why->text);

	if (!strstr(why->text, another->text) &&
	    used + strlen("; ") + strlen(another->text) < sizeof(why->text))
		stpcpy(stpcpy(why->text + used, "; "), another->text);
}

/* A bound id keeps the endpoint that takes the destination, and gives up the others. */
static int resolve_bound(struct cm_id *id, const union vb_cm_address *destination, int timeout_ms,
			 struct vb_cm_text *why)
{
	int error = EHOSTUNREACH;

	for (unsigned i = 0; error == EHOSTUNREACH && i < id->endpoint_count; i++) {
		struct vb_cm_endpoint *endpoint = id->endpoints[i];
		struct vb_cm_text its_why;

		error = endpoint->ops->resolve_address(endpoint, NULL, destination, timeout_ms,
						       &its_why);
		if (error && (error != EHOSTUNREACH || !id->endpoints[0]->ops->on_interface || !i))
			*why = its_why;
		else if (error && endpoint->ops->on_interface)
			add_cause(why, &its_why);
		if (error)
			continue;
		id->endpoints[i] = id->endpoints[--id->endpoint_count];
		cm_drop_endpoints(id);
		id->endpoints[id->endpoint_count++] = endpoint;
	}
	return error;
}

static int resolve_unbound(struct cm_id *id, const union vb_cm_address *source,
			   const union vb_cm_address *destination, int timeout_ms,
			   struct vb_cm_text *why)
{
	int verdict = EADDRNOTAVAIL;
	bool interface_explains = false;

	for (unsigned i = cm_first_backend(id); i < cm_backend_count(); i++) {
		struct vb_cm_endpoint *endpoint;
		struct vb_cm_text its_why;
		int error = cm_open_endpoint(id, i, &endpoint, &its_why);

		if (!error)
			error = endpoint->ops->resolve_address(endpoint, source, destination,
							       timeout_ms, &its_why);
		if (!error)
			return 0;
		cm_drop_endpoints(id);
		if (cm_backend_declines(i, error) && i + 1 < cm_backend_count())
			continue;
		/* Why an interface does not lead there says more than that soft0 does not. */
		if (error == EHOSTUNREACH && interface_explains) {
			if (cm_backend(i)->ops->on_interface)
				add_cause(why, &its_why);
			continue;
		}
		/* A back end that has the source knows more than one that does not. */
		if (error != EADDRNOTAVAIL || verdict == EADDRNOTAVAIL) {
			verdict = error;
			*why = its_why;
			interface_explains =
				error == EHOSTUNREACH && cm_backend(i)->ops->on_interface;
		}
		if (error != EADDRNOTAVAIL && error != EHOSTUNREACH)
			break;
	}
	return verdict;
}

static int read_source(struct cm_id *id, const struct sockaddr *given,
		       const union vb_cm_address *destination, union vb_cm_address *source)
{
	int error = 0;

	*source = (union vb_cm_address){ .any.sa_family = destination->any.sa_family };
	if (id->state == CM_BOUND)
		*source = id->route.source;
	else if (given && given->sa_family != AF_UNSPEC)
		error = cm_read_address(id, "src_addr", given, source);
	if (!error && source->any.sa_family != destination->any.sa_family)
		error = cm_fail(id, EINVAL, "the source %s and the destination %s differ in family",
				vb_cm_name(source).text, vb_cm_name(destination).text);
	return error;
}

static int resolve_address(struct cm_id *id, const struct sockaddr *src_addr,
			   const struct sockaddr *dst_addr, int timeout_ms)
{
	union vb_cm_address source, destination;
	struct vb_cm_text why = { "" };
	int error = cm_read_address(id, "dst_addr", dst_addr, &destination);

	if (!error && id->state != CM_NEW && id->state != CM_BOUND)
		error = cm_wrong_state(id, "one that is new or only bound");
	if (!error)
		error = cm_check_bound_somewhere(id);
	if (!error)
		error = read_source(id, src_addr, &destination, &source);
	if (!error)
		error = cm_reserve_events(id);
	if (error)
		return error;
	cm_devices_probe_kernel();
	if (id->state == CM_BOUND)
		error = resolve_bound(id, &destination, timeout_ms, &why);
	else
		error = resolve_unbound(id, &source, &destination, timeout_ms, &why);
	if (error == EHOSTUNREACH)
		error = cm_post(id, &(struct vb_cm_event){ .type = RDMA_CM_EVENT_ADDR_ERROR,
							   .status = -EHOSTUNREACH,
							   .cause = why.text });
	if (error)
		return cm_fail(id, error, "%s", why.text);
	id->state = CM_RESOLVING_ADDRESS;
	return 0;
}

int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr, struct sockaddr *dst_addr,
		      int timeout_ms)
{
	struct cm_id *held = cm_enter(id, __func__);

	if (!held)
		return -1;
	return cm_leave_and_wait(held, resolve_address(held, src_addr, dst_addr, timeout_ms));
}

static int resolve_route(struct cm_id *id, int timeout_ms)
{
	int error;

	if (id->state != CM_HAS_ADDRESS)
		return cm_wrong_state(
			id, "one that has just got ADDR_RESOLVED, from rdma_resolve_addr()");
	error = cm_reserve_events(id) ?: cm_op(id, resolve_route, timeout_ms);
	if (!error)
		id->state = CM_RESOLVING_ROUTE;
	return error;
}

int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave_and_wait(held, resolve_route(held, timeout_ms)) : -1;
}

int cm_set_paths(struct cm_id *id, const void *paths, size_t size)
{
	const struct vb_cm_ops *ops = cm_ops_of(id);
	int error;

	if (!ops->set_paths)
		return cm_fail(
			id, EOPNOTSUPP,
			"the device does not take RDMA_OPTION_IB_PATH; use rdma_resolve_route()");
	if (!paths)
		return cm_fail(id, EINVAL, "optval is NULL");
	if (!size || size % sizeof(struct ibv_path_data) || size > UINT32_MAX)
		return cm_fail(id, EINVAL,
			       "optlen is %zu; RDMA_OPTION_IB_PATH takes a multiple of %zu", size,
			       sizeof(struct ibv_path_data));
	if (id->state != CM_HAS_ADDRESS)
		return cm_wrong_state(id, "one that has just got ADDR_RESOLVED, for IB_PATH");
	error = cm_reserve_events(id);
	error = error ?: cm_op(id, set_paths, paths, size / sizeof(struct ibv_path_data));
	if (error)
		return error;
	id->state = CM_HAS_ROUTE;
	return cm_update_route(id);
}
