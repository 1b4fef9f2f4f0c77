#include "providers/soft/local/device.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "common/memcheck.h"
#include "common/settings.h"
#include "common/soft_identity.h"
#include "providers/soft/capture/capture.h"
#include "providers/soft/fault/fault.h"
#include "providers/soft/local/credits.h"
#include "providers/soft/local/express.h"
#include "providers/soft/local/grants.h"
#include "providers/soft/local/heap.h"
#include "providers/soft/local/mail.h"
#include "providers/soft/local/progress.h"
#include "providers/soft/local/roster.h"
#include "providers/soft/local/sleeper.h"
#include "providers/soft/local/targets.h"
#include "providers/soft/local/transmit.h"

static int read_copy_settings(const char *call)
{
	struct vb_span word = vb_word_of_variable("VERBENA_COPY");
	struct vb_span open = vb_word_of_variable("VERBENA_PTRACEABLE");
	bool ptraceable = false;
	struct vb_refusal why;
	int mode = vb_under_memcheck() ? VB_COPY_RING : VB_COPY_AUTO;

	if ((word.length && !vb_word_choice("VERBENA_COPY", word, vb_copy_modes, &mode, &why)) ||
	    (open.length && !vb_word_boolean("VERBENA_PTRACEABLE", open, &ptraceable, &why)))
		return vb_fail(EINVAL, "%s: %s", call, why.text);
	local_node.may_copy = mode == VB_COPY_AUTO;
	local_node.ptraceable = ptraceable;
	return 0;
}

/* The port's addresses follow from the fabric, so that another host's or job's are unreachable. */
static int find_fabric(const char *call)
{
	struct soft_device *device = &local_node.device;
	int error = read_copy_settings(call) ?: local_fabric_find(&local_node.fabric, call);
	uint64_t identity = local_node.fabric.identity;
	__be64 guid;

	if (error)
		return error;
	guid = htobe64(vb_fabric_guid(identity));
	/* Other threads read the GUID without a lock, so it is written only if it changes. */
	if (device->core.guid == guid)
		return 0;
	device->core.guid = guid;
	device->port.gids[0].global.interface_id = guid;
	device->port.gids[0].global.subnet_prefix = htobe64(vb_fabric_subnet(identity));
	device->port.lid = vb_fabric_lid(identity);
	device->port.active = true;
	device->port.mtu = IBV_MTU_4096;
	return 0;
}

static const struct soft_base_ops base_ops = {
	.open = find_fabric,
	.close = local_node_leave,
	.before_fork = local_heap_before_fork,
	.after_fork = local_heap_after_fork,
	.forked = local_node_forked,
};

static const struct soft_link_ops link_ops = {
	.poll = local_poll,
	.expect_sleep = local_expect_sleep,
	.sleep = local_sleeper_wait,
	.wake = local_sleeper_wake,
	.catch_up = local_catch_up,
	.publish = local_grants_publish,
	.revoke = local_grants_revoke,
	.share = local_heap_take,
	.unshare = local_grants_unshare,
	.has_local_qps = true,
	.qp_size = sizeof(struct local_qp),
	.qp_create = local_qp_create,
	.qp_destroy = local_qp_destroy,
	.qp_connect = local_qp_connect,
	.qp_changed = local_qp_changed,
	.qp_quiesce = local_grants_quiesce,
	.join = local_roster_join,
	.leave = local_roster_leave,
	.transmit = local_transmit,
	.receives_posted = local_credits_offer,
	.resume = local_qp_resume,
	.xrc = &local_xrc_ops,
};

static void set_up(void)
{
	static struct vb_ops ops;

	soft_engine_init(&local_node.engine, &base_ops);
	soft_device_init(&local_node.device, &local_node.engine, &link_ops, SOFT_INFINIBAND,
			 "soft0");
	ops = soft_ops;
	ops.data.post_send = local_post_send;
	local_node.device.core.ops = &ops;
	local_node.device.core.cm = &local_cm_ops;
	capture_start();
}

int local_engine_prepare(const char *call, struct soft_engine **prepared)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct soft_engine *engine = &local_node.engine;
	int cancel_state;
	int error = 0;

	pthread_once(&once, set_up);

	/* While a context is open, the process stays in its fabric. */
	cancel_state = soft_lifecycle_begin(engine);
	if (vb_list_empty(&engine->contexts))
		error = find_fabric(call);
	soft_lifecycle_end(engine, cancel_state);
	*prepared = engine;
	return error;
}

int local_device_request(const char *argument VB_UNUSED, struct vb_device **device)
{
	struct soft_engine *engine;

	*device = &local_node.device.core;
	return local_engine_prepare("ibv_get_device_list(soft0)", &engine)
		       ?: soft_fault_attach(device);
}
