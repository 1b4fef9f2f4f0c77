#include "tests/wire/bare/bare.h"

#include <errno.h>
#include <fcntl.h>

struct soft_engine bare_engine;

/* The provider's table names the real links, whose sockets are not here. */
#define ABSENT(name)                                                                               \
	int name(const char *argument, struct vb_device **device);                                 \
	int name(const char *argument VB_UNUSED, struct vb_device **device VB_UNUSED)              \
	{                                                                                          \
		return ENODEV;                                                                     \
	}
ABSENT(local_device_request)
ABSENT(roce_device_request)
ABSENT(iwarp_device_request)

void bare_poll(struct soft_engine *engine VB_UNUSED, struct soft_cq *cq VB_UNUSED,
	       uint32_t wanted VB_UNUSED)
{
}

void bare_catch_up(struct soft_device *device VB_UNUSED, bool wholly VB_UNUSED)
{
}

void bare_ignore(struct soft_qp *qp VB_UNUSED)
{
}

void bare_device_init(struct soft_device *device, const struct soft_link_ops *link,
		      enum soft_protocol protocol)
{
	static bool begun;

	if (!begun)
		soft_engine_init(&bare_engine, NULL);
	begun = true;
	soft_device_init(device, &bare_engine, link, protocol, "rig");
}

struct ibv_context *bare_open(struct soft_device *device)
{
	struct ibv_context *context = ibv_open_device(&device->core.ibv);

	CHECK(context && !fcntl(context->async_fd, F_SETFL, O_NONBLOCK));
	return context;
}

int bare_event(struct ibv_context *context)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(context, &event))
		return -1;
	ibv_ack_async_event(&event);
	return (int)event.event_type;
}
