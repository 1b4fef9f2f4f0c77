#include "providers/soft/context.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/event_fd.h"
#include "providers/soft/channel.h"
#include "providers/soft/events.h"
#include "providers/soft/loans.h"
#include "providers/soft/qp.h"
#include "providers/soft/xrcd.h"

static const struct {
	const char *name;
	uint32_t limit;
	const char *users;
} kinds[SOFT_KINDS] = {
	[SOFT_QP] = { "QP", SOFT_MAX_QP, "objects" },
	[SOFT_TARGET_QP] = { "XRC_RECV QP", SOFT_MAX_QP, "objects" },
	[SOFT_SRQ] = { "SRQ", SOFT_MAX_SRQ, "QPs" },
	[SOFT_XRCD] = { "XRC domain", SOFT_MAX_XRCD, "SRQs or XRC_RECV QPs" },
	[SOFT_CQ] = { "CQ", SOFT_MAX_CQ, "QPs' queues or XRC SRQs" },
	[SOFT_CHANNEL] = { "channel", SOFT_MAX_CQ, "CQs" },
	[SOFT_MW] = { "MW", SOFT_MAX_MR, "objects" },
	[SOFT_MR] = { "MR", SOFT_MAX_MR, "bound windows" },
	[SOFT_DM] = { "DM", SOFT_MAX_DM, "MRs" },
	[SOFT_AH] = { "AH", SOFT_MAX_AH, "objects" },
	[SOFT_COMP_CNTR] = { "counter", SOFT_MAX_COMP_CNTR, "QPs' operations" },
	[SOFT_PARENT] = { "parent domain", SOFT_MAX_PD, "QPs, SRQs, CQs, MRs, MWs or AHs" },
	[SOFT_TD] = { "thread domain", SOFT_MAX_PD, "parent domains" },
	[SOFT_PD] = { "PD", SOFT_MAX_PD, "QPs, SRQs, MRs, MWs, AHs or parent domains" },
};

int soft_no_memory(const char *call, size_t bytes)
{
	return vb_fail(ENOMEM, "%s: out of memory for %zu bytes", call, bytes);
}

int soft_object_add(struct soft_object *object, struct soft_context *context, enum soft_kind kind,
		    void (*discard)(struct soft_object *), const char *call)
{
	struct soft_engine *engine = context->engine;

	if (engine->objects[kind] >= kinds[kind].limit)
		return vb_fail(ENOMEM,
			       "%s: this process already has %u %ss, the most that %s allows", call,
			       kinds[kind].limit, kinds[kind].name,
			       soft_device_name(context->device));
	engine->objects[kind]++;
	*object = (struct soft_object){
		.context = context,
		.discard = discard,
		.kind = kind,
		.handle = ++engine->last_handle,
	};
	vb_list_append(&context->objects[kind], &object->node);
	return 0;
}

void soft_object_remove(struct soft_object *object)
{
	soft_events_withdraw(object);
	soft_loans_recall(object);
	vb_list_remove(&object->node);
	object->context->engine->objects[object->kind]--;
}

int soft_object_check_unused(const struct soft_object *object, const char *call)
{
	if (!object->users)
		return 0;
	return vb_fail(EBUSY, "%s(%s %u): it is still in use by %s, %u in all; destroy those first",
		       call, kinds[object->kind].name, object->handle, kinds[object->kind].users,
		       object->users);
}

int soft_object_destroy(struct soft_object *object, const char *call)
{
	struct soft_engine *engine = object->context->engine;
	int error;

	soft_enter(engine);
	error = soft_object_check_unused(object, call);
	if (!error)
		object->discard(object);
	soft_leave(engine);
	return error;
}

static int open_device(struct soft_device *device)
{
	struct soft_engine *engine = device->engine;
	bool first = engine->base && vb_list_empty(&engine->devices);
	char call[sizeof("ibv_open_device()") + IBV_SYSFS_NAME_MAX];
	int error;

	snprintf(call, sizeof(call), "ibv_open_device(%s)", soft_device_name(device));
	error = first ? engine->base->open(call) : 0;
	if (error || !device->link->open)
		return error;
	error = device->link->open(device);
	if (error && first)
		engine->base->close();
	return error;
}

static void close_device(struct soft_device *device)
{
	struct soft_engine *engine = device->engine;

	if (device->link->close)
		device->link->close(device);
	if (engine->base && vb_list_empty(&engine->devices))
		engine->base->close();
}

static int attach(struct soft_context *context)
{
	struct soft_engine *engine = context->engine;
	struct soft_device *device = context->device;
	int cancel_state = soft_lifecycle_begin(engine);
	int error = device->contexts ? 0 : open_device(device);

	if (!error) {
		soft_enter(engine);
		soft_lock_allow_favourites(&engine->lock);
		vb_list_append(&engine->contexts, &context->node);
		if (!device->contexts++)
			vb_list_append(&engine->devices, &device->node);
		soft_leave(engine);
	}
	soft_lifecycle_end(engine, cancel_state);
	return error;
}

int soft_context_open(struct vb_device *device, struct vb_context **opened)
{
	struct soft_context *context = calloc(1, sizeof(*context));
	struct ibv_context *ibv;
	int error;

	if (!context)
		return soft_no_memory("ibv_open_device", sizeof(*context));
	context->device = vb_container_of(device, struct soft_device, core);
	context->engine = context->device->engine;
	for (int kind = 0; kind < SOFT_KINDS; kind++)
		vb_list_init(&context->objects[kind]);
	vb_list_init(&context->events);

	ibv = &context->core.verbs.context;
	ibv->num_comp_vectors = SOFT_COMP_VECTORS;
	ibv->async_fd = vb_event_fd_open();
	if (ibv->async_fd < 0) {
		error = vb_fail(errno, "ibv_open_device(%s): no descriptor for its events: %m",
				device->ibv.name);
		goto free_context;
	}
	/* There are no commands, but programs duplicate this to learn whether they can import. */
	ibv->cmd_fd = ibv->async_fd;
	error = attach(context);
	if (error)
		goto close_events;
	*opened = &context->core;
	return 0;

close_events:
	close(ibv->async_fd);
free_context:
	free(context);
	return error;
}

void soft_context_close(struct vb_context *core)
{
	struct soft_context *context = vb_container_of(core, struct soft_context, core);
	struct soft_engine *engine = context->engine;
	int cancel_state = soft_lifecycle_begin(engine);

	soft_enter(engine);
	/* The kinds are listed users first. */
	for (int kind = 0; kind < SOFT_KINDS; kind++) {
		while (!vb_list_empty(&context->objects[kind])) {
			struct soft_object *object =
				vb_list_first(&context->objects[kind], struct soft_object, node);

			object->discard(object);
			soft_loans_forget(engine);
		}
	}
	soft_events_discard(context);
	vb_list_remove(&context->node);
	if (!--context->device->contexts)
		vb_list_remove(&context->device->node);
	soft_leave(engine);

	if (!context->device->contexts)
		close_device(context->device);
	close(core->verbs.context.async_fd);
	free(context);
	soft_lifecycle_end(engine, cancel_state);
}

void soft_context_forked(struct soft_context *context)
{
	struct soft_object *object;

	soft_events_forked(context);
	soft_xrcds_forked(context);
	vb_list_for_each(object, &context->objects[SOFT_CHANNEL], node)
		soft_channel_forked(vb_container_of(object, struct soft_channel, object));
	vb_list_for_each(object, &context->objects[SOFT_CQ], node)
		soft_cursor_forked(&vb_container_of(object, struct soft_cq, object)->cursor);
	vb_list_for_each(object, &context->objects[SOFT_QP], node)
		soft_qp_forked(vb_container_of(object, struct soft_qp, object));
}
