/* An id's endpoints in the back ends, and the addresses and device that it has from them. */
#include "librdmacm/addrinfo.h"
#include "librdmacm/id.h"

void cm_add_endpoint(struct cm_id *id, struct vb_cm_endpoint *endpoint)
{
	endpoint->deliver = cm_deliver;
	endpoint->owner = id;
	id->endpoints[id->endpoint_count++] = endpoint;
}

void cm_keep_endpoints(struct cm_id *id, unsigned count)
{
	while (id->endpoint_count > count) {
		struct vb_cm_endpoint *endpoint = id->endpoints[--id->endpoint_count];

		endpoint->ops->destroy(endpoint);
	}
}

void cm_drop_endpoints(struct cm_id *id)
{
	cm_keep_endpoints(id, 0);
}

const struct vb_cm_ops *cm_ops_of(const struct cm_id *id)
{
	if (id->endpoint_count)
		return id->endpoints[id->endpoint_count - 1]->ops;
	return cm_backend(cm_backend_count() - 1)->ops;
}

int cm_open_endpoint(struct cm_id *id, unsigned index, struct vb_cm_endpoint **endpoint,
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

int cm_check_device(struct cm_id *id)
{
	if (id->device && id->endpoint_count)
		return 0;
	return cm_fail(id, EINVAL,
		       "the id has no device; bind it to an address other than the wildcard, or "
		       "resolve one");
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
unsigned cm_first_backend(const struct cm_id *id)
{
	return id->rdma.qp_type == IBV_QPT_UC ? cm_backend_count() - 1 : 0;
}

bool cm_backend_declines(unsigned backend, int error)
{
	return error == EOPNOTSUPP && cm_backend(backend)->ops->on_interface;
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
