#include "providers/soft/roce/device.h"

#include "providers/soft/local/grants.h"
#include "providers/soft/local/heap.h"
#include "providers/soft/local/progress.h"
#include "providers/soft/roce/port.h"
#include "providers/soft/roce/qp.h"

/* However busy the local link keeps a program, one poll in so many looks at the sockets. */
#define NEAR_POLLS 16

static void close_link(struct soft_device *soft)
{
	soft_enter(soft->engine);
	roce_port_quit(roce_device_of(soft), false);
	soft_leave(soft->engine);
	net_device_close(soft);
}

static void forked(struct soft_device *soft)
{
	net_device_forked(soft);
	roce_port_quit(roce_device_of(soft), true);
}

static void poll_links(struct soft_engine *engine, struct soft_cq *cq, uint32_t wanted)
{
	struct roce_device *device = roce_device_of(cq->device);

	if (device->near_qps && local_node.attached_count && local_poll_briefly(cq, wanted) &&
	    cq->count && ++device->near_polls % NEAR_POLLS)
		return;
	device->polled = true;
	net_poll(engine, cq, wanted);
	device->polled = false;
}

static void expect_sleep(struct soft_device *soft)
{
	local_expect_sleep(soft);
	net_expect_sleep(soft);
}

static void catch_up(struct soft_device *soft, bool wholly)
{
	local_catch_up(soft, wholly);
	net_catch_up(soft, wholly);
}

static const struct soft_link_ops link_ops = {
	.open = net_device_open,
	.close = close_link,
	.forked = forked,
	.poll = poll_links,
	.expect_sleep = expect_sleep,
	.catch_up = catch_up,
	.publish = local_grants_publish,
	.revoke = local_grants_revoke,
	.share = local_heap_take,
	.unshare = local_grants_unshare,
	.has_local_qps = true,
	.qp_size = sizeof(struct roce_qp),
	.qp_create = roce_qp_create,
	.qp_destroy = roce_qp_destroy,
	.qp_connect = roce_qp_connect,
	.qp_changed = roce_qp_changed,
	.qp_quiesce = local_grants_quiesce,
	.transmit = roce_qp_transmit,
	.receives_posted = roce_qp_receives_posted,
	.resume = roce_qp_resume,
};

static const struct net_kind kind = {
	.name = "roce",
	.protocol = SOFT_ROCE,
	.size = sizeof(struct roce_device),
	.link = &link_ops,
	.cm = &roce_cm_ops,
	.removed = roce_cm_removed,
	.opcodes = SOFT_ALL_OPCODES,
};

int roce_device_request(const char *interface, struct vb_device **device)
{
	return net_device_request(&kind, interface, device);
}
