/* Giving an id its addresses, and with them its back end and device. */
#include "librdmacm/addrinfo.h"
#include "librdmacm/id.h"

/* The kernel's default, and its most. */
#define MAX_BACKLOG 1024
/* How many free ports of the first back end to offer to the others. */
#define PORT_TRIES 256

void cm_add_endpoint(struct cm_id *id, struct vb_cm_endpoint *endpoint)
{
	endpoint->deliver = cm_deliver;
	endpoint->owner = id;
	id->endpoints[id->endpoint_count++] = endpoint;
}

static void keep_endpoints(struct cm_id *id, unsigned count)
{
	while (id->endpoint_count > count) {
		struct vb_cm_endpoint *endpoint = id->endpoints[--id->endpoint_count];

		endpoint->ops->destroy(endpoint);
	}
}

void cm_drop_endpoints(struct cm_id *id)
{
	keep_endpoints(id, 0);
}

const struct vb_cm_ops *cm_ops_of(const struct cm_id *id)
{
	if (id->endpoint_count)
		return id->endpoints[id->endpoint_count - 1]->ops;
	return cm_backend(cm_backend_count() - 1)->ops;
}

static int open_endpoint(struct cm_id *id, unsigned index, struct vb_cm_endpoint **endpoint,
			 struct vb_cm_text *why)
{
	const struct cm_backend *backend = cm_backend(index);
	int error = backend->ops->create(backend->context, id->rdma.ps, id->rdma.qp_type, endpoint,
					 why);

	if (error)
		return error;
	cm_add_endpoint(id, *endpoint);
	if (backend->ops->attach)
		error = backend->ops->attach(*endpoint, id->rdma.channel, why);
	return error ?: backend->ops->configure(*endpoint, &id->options, why);
}

int cm_update_route(struct cm_id *id)
{
	struct rdma_route *shown = &id->rdma.route;
	struct vb_cm_route route = { 0 };
	int error = cm_op(id, query, &route);

	if (error)
		return error;
	id->route = route;
	memcpy(&shown->addr.src_storage, &route.source, sizeof(route.source));
	memcpy(&shown->addr.dst_storage, &route.destination, sizeof(route.destination));
	shown->addr.addr.ibaddr = route.ib;
	shown->path_rec = route.path_count ? id->route.paths : NULL;
	shown->num_paths = route.path_count;
	if (id->device || !route.context)
		return 0;
	id->device = cm_device_hold(route.context);
	id->rdma.verbs = route.context;
	id->rdma.port_num = route.port;
	id->rdma.pd = id->device->pd;
	return 0;
}

int cm_read_address(struct cm_id *id, const char *name, const struct sockaddr *given,
		    union vb_cm_address *address)
{
	struct vb_cm_text why;
	int error;

	*address = (union vb_cm_address){ 0 };
	if (!given)
		return cm_fail(id, EINVAL, "%s is NULL", name);
	error = cm_address_read(name, given, sizeof(*address), address, &why);
	return error ? cm_fail(id, error == EAI_FAMILY ? EINVAL : error, "%s", why.text) : 0;
}

/* Software devices do not connect UC QPs, so those go to the kernel if it is there. */
static unsigned first_backend(const struct cm_id *id)
{
	return id->rdma.qp_type == IBV_QPT_UC ? cm_backend_count() - 1 : 0;
}

static int bind_in(struct cm_id *id, unsigned backend, const union vb_cm_address *address,
		   struct vb_cm_text *why)
{
	struct vb_cm_endpoint *endpoint;
	int error = open_endpoint(id, backend, &endpoint, why);

	return error ? error : endpoint->ops->bind(endpoint, address, why);
}

/* True if the failure leaves the id to the next back end, whatever its address. */
static bool declines(unsigned backend, int error)
{
	return error == EOPNOTSUPP && cm_backend(backend)->ops->on_interface;
}

/* Any of several interfaces may be the one that was meant, so each says why it is not. */
static void add_cause(struct vb_cm_text *why, const struct vb_cm_text *another)
{
	size_t used = strlen(why->text);

	if (!strstr(why->text, another->text) &&
	    used + strlen("; ") + strlen(another->text) < sizeof(why->text))
		stpcpy(stpcpy(why->text + used, "; "), another->text);
}

static int bind_in_first(struct cm_id *id, const union vb_cm_address *address,
			 struct vb_cm_text *why)
{
	int error = EADDRNOTAVAIL;

	for (unsigned i = first_backend(id); i < cm_backend_count(); i++) {
		cm_drop_endpoints(id);
		error = bind_in(id, i, address, why);
		if (error != EADDRNOTAVAIL && !declines(i, error))
			break;
	}
	return error;
}

/* Software devices stay usable where the kernel's connection manager is absent or forbidden. */
static int bind_in_too(struct cm_id *id, unsigned backend, const union vb_cm_address *address,
		       struct vb_cm_text *why)
{
	struct vb_cm_endpoint *endpoint = NULL;
	int error = open_endpoint(id, backend, &endpoint, why);

	if (!error)
		return endpoint->ops->bind(endpoint, address, why);
	if (backend < cm_software_backend_count() ||
	    (error != ENODEV && error != EACCES && error != EPERM))
		return error;
	vb_log(VB_LOG_WARN, "%s(id %p): the wildcard leaves out the kernel's devices: %s", id->call,
	       (void *)id, why->text);
	keep_endpoints(id, id->endpoint_count - 1);
	return 0;
}

/* The first back end chooses the port, if the program has not. */
static int bind_in_all_once(struct cm_id *id, const union vb_cm_address *address,
			    struct vb_cm_text *why)
{
	struct vb_cm_route first = { 0 };
	int error = vb_cm_fail(why, EADDRNOTAVAIL, "no device has AF_IB addresses");

	cm_drop_endpoints(id);
	for (unsigned i = 0; i < cm_backend_count(); i++) {
		bool on_interface = cm_backend(i)->ops->on_interface;
		unsigned bound = id->endpoint_count;

		if (address->any.sa_family == AF_IB && on_interface)
			continue;
		if (bound)
			error = bind_in_too(id, i, &first.source, why);
		else
			error = bind_in(id, i, address, why)
					?: id->endpoints[0]->ops->query(id->endpoints[0], &first,
									why);
		if (error == ENODEV && on_interface) {
			vb_log(VB_LOG_WARN, "%s(id %p): the wildcard leaves out a device: %s",
			       id->call, (void *)id, why->text);
			keep_endpoints(id, bound);
		} else if (error && !declines(i, error)) {
			return error;
		}
	}
	return id->endpoint_count ? 0 : error;
}

static int bind_in_all(struct cm_id *id, const union vb_cm_address *address, struct vb_cm_text *why)
{
	int tries = vb_cm_port(address) || cm_backend_count() == 1 ? 1 : PORT_TRIES, error;

	do
		error = bind_in_all_once(id, address, why);
	while ((error == EADDRINUSE || error == EADDRNOTAVAIL) && --tries);
	return error;
}

/* The kernel binds loopback with no device, and libfabric lists nothing unless that succeeds. */
static bool bind_nowhere(struct cm_id *id, const union vb_cm_address *address)
{
	if (!vb_cm_is_ip(address->any.sa_family) || !vb_cm_is_loopback(address) ||
	    vb_cm_port(address) || !cm_backend(cm_backend_count() - 1)->ops->on_interface)
		return false;
	cm_drop_endpoints(id);
	id->route = (struct vb_cm_route){ .source = *address };
	memcpy(&id->rdma.route.addr.src_storage, address, sizeof(*address));
	id->state = CM_BOUND;
	return true;
}

static int check_bound_somewhere(struct cm_id *id)
{
	if (id->state != CM_BOUND || id->endpoint_count)
		return 0;
	return cm_fail(id, EADDRNOTAVAIL,
		       "the id is bound to loopback, which no device serves; use an address of the "
		       "device's interface");
}

static int bind_id(struct cm_id *id, const struct sockaddr *given)
{
	union vb_cm_address address;
	struct vb_cm_text why;
	int error = cm_read_address(id, "addr", given, &address);

	if (!error && id->state != CM_NEW)
		error = cm_wrong_state(id, "one that is not bound");
	if (error)
		return error;
	cm_devices_probe_kernel();
	if (vb_cm_is_wildcard(&address) && !first_backend(id))
		error = bind_in_all(id, &address, &why);
	else
		error = bind_in_first(id, &address, &why);
	if (error == EADDRNOTAVAIL && bind_nowhere(id, &address))
		return 0;
	error = error ? cm_fail(id, error, "%s", why.text) : cm_update_route(id);
	if (error)
		cm_drop_endpoints(id);
	else
		id->state = CM_BOUND;
	return error;
}

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, bind_id(held, addr)) : -1;
}

static int listen_id(struct cm_id *id, int backlog)
{
	const struct sockaddr_in anywhere = { .sin_family = AF_INET };
	struct vb_cm_text why;
	int error = id->state == CM_NEW ? bind_id(id, (const struct sockaddr *)&anywhere)
					: check_bound_somewhere(id);

	if (error)
		return error;
	if (id->state != CM_BOUND)
		return cm_wrong_state(id, "one that is new or only bound");
	if (backlog <= 0 || backlog > MAX_BACKLOG)
		backlog = MAX_BACKLOG;
	for (unsigned i = 0; i < id->endpoint_count; i++) {
		error = id->endpoints[i]->ops->listen(id->endpoints[i], backlog, &why);
		if (!error)
			continue;
		/* The only way to stop the earlier ones listening. */
		if (i) {
			cm_drop_endpoints(id);
			id->state = CM_NEW;
		}
		return cm_fail(id, error, "%s", why.text);
	}
	id->state = CM_LISTENING;
	return 0;
}

int rdma_listen(struct rdma_cm_id *id, int backlog)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, listen_id(held, backlog)) : -1;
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

	for (unsigned i = first_backend(id); i < cm_backend_count(); i++) {
		struct vb_cm_endpoint *endpoint;
		struct vb_cm_text its_why;
		int error = open_endpoint(id, i, &endpoint, &its_why);

		if (!error)
			error = endpoint->ops->resolve_address(endpoint, source, destination,
							       timeout_ms, &its_why);
		if (!error)
			return 0;
		cm_drop_endpoints(id);
		if (declines(i, error) && i + 1 < cm_backend_count())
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
		error = check_bound_somewhere(id);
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

static __be16 port_of(const struct sockaddr_storage *shown)
{
	union vb_cm_address address;

	memcpy(&address, shown, sizeof(address));
	return vb_cm_address_size(address.any.sa_family) ? htons(vb_cm_port(&address)) : 0;
}

__be16 rdma_get_src_port(struct rdma_cm_id *id)
{
	return id ? port_of(&id->route.addr.src_storage) : 0;
}

__be16 rdma_get_dst_port(struct rdma_cm_id *id)
{
	return id ? port_of(&id->route.addr.dst_storage) : 0;
}
