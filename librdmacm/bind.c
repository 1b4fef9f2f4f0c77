/* Binding and listening. A wildcard has an endpoint in every back end, and all share a port. */
#include "librdmacm/id.h"

/* The kernel's default, and its most. */
#define MAX_BACKLOG 1024
/* How many free ports of the first back end to offer to the others. */
#define PORT_TRIES 256

static int bind_in(struct cm_id *id, unsigned backend, const union vb_cm_address *address,
		   struct vb_cm_text *why)
{
	struct vb_cm_endpoint *endpoint;
	int error = cm_open_endpoint(id, backend, &endpoint, why);

	return error ? error : endpoint->ops->bind(endpoint, address, why);
}

static int bind_in_first(struct cm_id *id, const union vb_cm_address *address,
			 struct vb_cm_text *why)
{
	int error = EADDRNOTAVAIL;

	for (unsigned i = cm_first_backend(id); i < cm_backend_count(); i++) {
		cm_drop_endpoints(id);
		error = bind_in(id, i, address, why);
		if (error != EADDRNOTAVAIL && !cm_backend_declines(i, error))
			break;
	}
	return error;
}

/* Software devices stay usable where the kernel's connection manager is absent or forbidden. */
static int bind_in_too(struct cm_id *id, unsigned backend, const union vb_cm_address *address,
		       struct vb_cm_text *why)
{
	struct vb_cm_endpoint *endpoint = NULL;
	int error = cm_open_endpoint(id, backend, &endpoint, why);

	if (!error)
		return endpoint->ops->bind(endpoint, address, why);
	if (backend < cm_software_backend_count() ||
	    (error != ENODEV && error != EACCES && error != EPERM))
		return error;
	vb_log(VB_LOG_WARN, "%s(id %p): the wildcard leaves out the kernel's devices: %s", id->call,
	       (void *)id, why->text);
	cm_keep_endpoints(id, id->endpoint_count - 1);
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
			cm_keep_endpoints(id, bound);
		} else if (error && !cm_backend_declines(i, error)) {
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

int cm_check_bound_somewhere(struct cm_id *id)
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
	if (vb_cm_is_wildcard(&address) && !cm_first_backend(id))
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
					: cm_check_bound_somewhere(id);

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
