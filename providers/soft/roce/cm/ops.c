/* The ops in which a RoCE device differs from soft0: it has the addresses of its interface. */
#include "providers/soft/local/cm/ops.h"

#include <infiniband/verbena.h>

#include "libibverbs/explain.h"
#include "providers/soft/local/cm/service.h"
#include "providers/soft/roce/cm/manager.h"
#include "providers/soft/roce/port.h"

static int op_create(struct ibv_context *context, enum rdma_port_space space,
		     enum ibv_qp_type qp_type, struct vb_cm_endpoint **endpoint,
		     struct vb_cm_text *why)
{
	struct soft_device *device = soft_device_of(context);
	uint8_t index = cm_space_index(space);
	struct cm_endpoint *made = NULL;
	struct roce_manager *manager;

	if (index == CM_PORT_SPACES)
		return vb_cm_fail(why, EOPNOTSUPP, "%s has no port space %#x",
				  soft_device_name(device), space);
	if (qp_type != IBV_QPT_RC && qp_type != IBV_QPT_UD)
		return vb_cm_fail(why, EOPNOTSUPP, "%s connects RC and UD QPs, not %s",
				  soft_device_name(device), vb_qp_type_name(qp_type));
	local_mail_lock();
	manager = roce_manager_get(device);
	if (manager)
		made = cm_endpoint_new(&roce_exchange, &manager->ports, context, index,
				       qp_type == IBV_QPT_UD);
	local_mail_unlock();
	if (!made)
		return vb_cm_fail(why, ENOMEM, "out of memory");
	made->port_space = space;
	roce_endpoint_of(made)->manager = manager;
	*endpoint = &made->base;
	return 0;
}

static struct net_device *device_of(struct cm_endpoint *endpoint)
{
	return net_device_of(roce_endpoint_of(endpoint)->manager->device);
}

/* Gives `error` if the process's sockets are those of an interface that has since been replaced. */
static int check_sockets(struct cm_endpoint *endpoint, int error, struct vb_cm_text *why)
{
	struct roce_manager *manager = roce_endpoint_of(endpoint)->manager;
	struct soft_device *device = manager->device;

	if (!manager->started || roce_device_of(device)->share.ifindex == device->port.ifindex)
		return 0;
	return vb_cm_fail(why, error,
			  "%s was deleted and made again while %s was in use; restart the program",
			  device->port.interface, soft_device_name(device));
}

/* Port 4791 is taken only now, so that an id which goes to another device does not need it. */
static int take_port(struct cm_endpoint *endpoint, const union vb_cm_address *address, bool bound,
		     struct vb_cm_text *why)
{
	int error = roce_manager_start(roce_endpoint_of(endpoint)->manager);

	if (error)
		return vb_cm_fail(why, error, "%.255s", verbena_last_error());
	error = roce_parting_start();
	if (error)
		return vb_cm_fail(why, error, "cannot make a descriptor: %s", strerror(error));
	return cm_take_port(endpoint, *address, bound, why);
}

static int bind_address(struct cm_endpoint *endpoint, const union vb_cm_address *address,
			struct vb_cm_text *why)
{
	int error = net_device_check_bind(device_of(endpoint), address, why);

	error = error ?: check_sockets(endpoint, ENODEV, why);
	return error ?: take_port(endpoint, address, true, why);
}

static int op_bind(struct vb_cm_endpoint *base, const union vb_cm_address *address,
		   struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, bind_address(endpoint, address, why));
}

static int resolve_address(struct cm_endpoint *endpoint, const union vb_cm_address *source,
			   const union vb_cm_address *destination, struct vb_cm_text *why)
{
	union vb_cm_address from = source ? *source : endpoint->source, to = *destination;
	int error = source ? net_device_check_source(device_of(endpoint), source, why) : 0;

	error = error ?: net_device_route(device_of(endpoint), &to, &from, why);
	error = error ?: check_sockets(endpoint, EHOSTUNREACH, why);
	if (!error && source)
		error = take_port(endpoint, source, false, why);
	if (error)
		return error;
	vb_cm_set_port(&from, vb_cm_port(&endpoint->source));
	endpoint->source = from;
	endpoint->destination = to;
	return soft_cm_announce(&endpoint->base,
				&(struct vb_cm_event){ .type = RDMA_CM_EVENT_ADDR_RESOLVED }, why);
}

static int op_resolve_address(struct vb_cm_endpoint *base, const union vb_cm_address *source,
			      const union vb_cm_address *destination, int timeout_ms VB_UNUSED,
			      struct vb_cm_text *why)
{
	struct cm_endpoint *endpoint = cm_endpoint_of(base);

	return CM_LOCKED(endpoint, why, resolve_address(endpoint, source, destination, why));
}

const struct vb_cm_ops roce_cm_ops = {
	CM_SHARED_OPS,
	.on_interface = true,
	.create = op_create,
	.bind = op_bind,
	.resolve_address = op_resolve_address,
};
