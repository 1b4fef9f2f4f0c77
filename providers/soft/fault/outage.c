/* The port going down and up, and the device's removal. */
#include <inttypes.h>

#include "providers/soft/fault/state.h"
#include "providers/soft/local/cm/endpoint.h"
#include "providers/soft/local/node.h"
#include "providers/soft/net/netdev.h"

static void announce(struct fault_device *device, enum vb_fault_kind kind, const char *what)
{
	fault_because(device, vb_fault_name(kind), "%s %s after %" PRIu64 " requests",
		      soft_device_name(device->soft), what, device->spec.faults[kind].after);
	vb_log(VB_LOG_WARN, "%s", device->soft->engine->cause);
}

void fault_update_hearing(struct fault_qp *qp)
{
	struct soft_qp *soft = qp->soft;
	bool heard = !soft->deaf;

	soft->deaf = qp->device->down || qp->peer_lost;
	/* As when it loses a right: a peer on the local link may no longer act without asking. */
	if (heard && soft->deaf && soft->state >= IBV_QPS_RTR && soft->state < IBV_QPS_ERR)
		qp->device->own_link->qp_changed(soft, IBV_QP_ACCESS_FLAGS);
}

static void set_port(struct fault_device *device, bool down)
{
	struct soft_context *context;
	struct soft_qp *qp;

	device->down = down;
	vb_list_for_each(context, &device->soft->engine->contexts, node) {
		if (context->device != device->soft)
			continue;
		vb_list_for_each(qp, &context->objects[SOFT_QP], object.node)
			fault_update_hearing(fault_qp_of(qp));
	}
}

void fault_port_down(struct fault_device *device, uint64_t now)
{
	announce(device, VB_FAULT_PORT_DOWN, "lost its link");
	set_port(device, true);
	soft_device_raise(device->soft, IBV_EVENT_PORT_ERR);
	if (device->spec.outage != VB_FAULT_NEVER)
		local_timer_start(&device->outage, now + device->spec.outage);
}

void fault_port_up(struct soft_timer *outage)
{
	struct fault_device *device = vb_container_of(outage, struct fault_device, outage);

	soft_timer_cancel(outage);
	set_port(device, false);
	if (device->soft->port.active)
		soft_device_raise(device->soft, IBV_EVENT_PORT_ACTIVE);
}

static void tell_ids(struct soft_device *soft, const char *cause)
{
	const struct vb_cm_event event = { .type = RDMA_CM_EVENT_DEVICE_REMOVAL, .cause = cause };
	struct cm_endpoint *endpoint;

	if (soft->protocol != SOFT_INFINIBAND)
		return net_device_of(soft)->kind->removed(net_device_of(soft), &event);
	vb_list_for_each(endpoint, &cm_endpoints, everyone) {
		if (endpoint->ports == &cm_local_ports && endpoint->state != ENDPOINT_HELD &&
		    (cm_claim_held(&endpoint->claim) || endpoint->begun))
			soft_cm_deliver(&endpoint->base, &event);
	}
}

void fault_remove(struct fault_device *device)
{
	struct soft_device *soft = device->soft;
	char cause[VB_SENTENCE_MAX];
	struct soft_context *context;
	struct soft_qp *qp;

	announce(device, VB_FAULT_REMOVE, "was removed");
	memcpy(cause, soft->engine->cause, sizeof(cause));
	device->removed = true;
	soft_timer_cancel(&device->outage);
	soft_device_raise(soft, IBV_EVENT_DEVICE_FATAL);
	tell_ids(soft, cause);
	vb_list_for_each(context, &soft->engine->contexts, node) {
		if (context->device != soft)
			continue;
		vb_list_for_each(qp, &context->objects[SOFT_QP], object.node) {
			soft_because(soft->engine, "%s", cause);
			soft_qp_fail(qp);
		}
	}
}
