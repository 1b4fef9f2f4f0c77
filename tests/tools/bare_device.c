/* Takes from a device every optional feature that the tools have a flag for. */
#include "preload.h"

static struct verbs_context real;

static int query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	int error = real.query_device_ex(context, input, attr, size);

	attr->orig_attr.device_cap_flags &= ~IBV_DEVICE_XRC;
	attr->odp_caps = (struct ibv_odp_caps){ 0 };
	attr->xrc_odp_caps = 0;
	attr->completion_timestamp_mask = 0;
	attr->max_dm_size = 0;
	return error;
}

/* The inline verbs give EOPNOTSUPP for an empty slot. */
static void replace(struct verbs_context *verbs)
{
	verbs->query_device_ex = query_device;
	verbs->alloc_parent_domain = NULL;
	verbs->create_qp_ex = NULL;
	verbs->open_xrcd = NULL;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	return open_altered(device, &real, replace);
}
