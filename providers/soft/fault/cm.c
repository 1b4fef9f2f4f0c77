/* The connection manager of a device that has faults: it starts nothing while the device is out. */
#include <errno.h>
#include <inttypes.h>

#include "providers/soft/fault/state.h"

static const struct fault_device *device_of(const struct vb_cm_endpoint *endpoint)
{
	return vb_container_of(endpoint->ops, struct fault_device, cm);
}

static int check_present(const struct fault_device *device, struct vb_cm_text *why)
{
	if (!device->removed)
		return 0;
	return vb_cm_fail(why, ENODEV,
			  "injected fault (remove, seed %" PRIu64 "): %s has been removed",
			  device->spec.seed, soft_device_name(device->soft));
}

static int check_up(const struct fault_device *device, struct vb_cm_text *why)
{
	if (device->removed || !device->down)
		return check_present(device, why);
	return vb_cm_fail(why, ENETDOWN,
			  "injected fault (port-down, seed %" PRIu64 "): the port of %s is down",
			  device->spec.seed, soft_device_name(device->soft));
}

static int create(struct ibv_context *context, enum rdma_port_space space, enum ibv_qp_type qp_type,
		  struct vb_cm_endpoint **endpoint, struct vb_cm_text *why)
{
	const struct fault_device *device = fault_device_of(context);
	int error = check_present(device, why);

	/* Other devices may serve the address. */
	if (error && device->cm.on_interface)
		return EOPNOTSUPP;
	error = error ?: device->own_cm->create(context, space, qp_type, endpoint, why);
	if (!error)
		(*endpoint)->ops = &device->cm;
	return error;
}

static int resolve_address(struct vb_cm_endpoint *endpoint, const union vb_cm_address *source,
			   const union vb_cm_address *destination, int timeout_ms,
			   struct vb_cm_text *why)
{
	const struct fault_device *device = device_of(endpoint);

	if (check_up(device, why))
		return EHOSTUNREACH;
	return device->own_cm->resolve_address(endpoint, source, destination, timeout_ms, why);
}

static int connect_to(struct vb_cm_endpoint *endpoint, const struct vb_cm_offer *offer,
		      struct vb_cm_text *why)
{
	const struct fault_device *device = device_of(endpoint);

	return check_up(device, why) ?: device->own_cm->connect(endpoint, offer, why);
}

void fault_wrap_cm(struct fault_device *device)
{
	device->own_cm = device->soft->core.cm;
	device->cm = *device->own_cm;
	device->cm.create = create;
	device->cm.resolve_address = resolve_address;
	device->cm.connect = connect_to;
	device->soft->core.cm = &device->cm;
}
