#include "providers/soft/device.h"

#include <stdio.h>

#include "providers/soft/events.h"

void soft_device_init(struct soft_device *device, struct soft_engine *engine,
		      const struct soft_link_ops *link, enum soft_protocol protocol,
		      const char *name)
{
	struct ibv_device *ibv = &device->core.ibv;
	bool iwarp = protocol == SOFT_IWARP;

	device->engine = engine;
	device->link = link;
	device->traffic = &device->own_traffic;
	device->protocol = protocol;
	device->opcodes = SOFT_ALL_OPCODES;
	vb_list_init(&device->node);
	if (link->xrc)
		engine->xrc_device = device;

	device->core.ops = &soft_ops;
	device->core.index = -1;
	ibv->node_type = iwarp ? IBV_NODE_RNIC : IBV_NODE_CA;
	ibv->transport_type = iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
	snprintf(ibv->name, sizeof(ibv->name), "%s", name);
	snprintf(ibv->dev_name, sizeof(ibv->dev_name), "%s", name);
	snprintf(ibv->dev_path, sizeof(ibv->dev_path), "/sys/class/infiniband_verbs/%s", name);
	snprintf(ibv->ibdev_path, sizeof(ibv->ibdev_path), "/sys/class/infiniband/%s", name);
}

void soft_device_raise(struct soft_device *device, enum ibv_event_type event)
{
	struct soft_context *context;

	vb_list_for_each(context, &device->engine->contexts, node) {
		if (context->device == device)
			soft_events_raise_for_port(context, event);
	}
}

int soft_port_find_gid(const struct soft_port *port, const union ibv_gid *gid)
{
	for (uint32_t index = 0; index < SOFT_MAX_GIDS; index++) {
		if (soft_port_gid(port, index) && !memcmp(&port->gids[index], gid, sizeof(*gid)))
			return (int)index;
	}
	return -1;
}
