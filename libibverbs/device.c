/* Devices, and the contexts that open them. */
#include "libibverbs/core.h"
#include "libibverbs/layer/layer.h"
#include "libibverbs/uverbs/devices.h"

const char *ibv_get_device_name(struct ibv_device *device)
{
	return vb_as_errno(vb_require(__func__, device)) ? NULL : device->name;
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
	return vb_as_errno(vb_require(__func__, device)) ? 0 : vb_device_of(device)->guid;
}

int ibv_get_device_index(struct ibv_device *device)
{
	return vb_as_errno(vb_require(__func__, device)) ? -1 : vb_device_of(device)->index;
}

/* Code that the header inlined into programs calls through these two tables. */
static void fill_tables(struct verbs_context *verbs, const struct vb_data_ops *data)
{
	struct ibv_context_ops *ops = &verbs->context.ops;

	vb_refuse_all(verbs);

	ops->post_send = data->post_send ?: ops->post_send;
	ops->post_recv = data->post_recv ?: ops->post_recv;
	ops->post_srq_recv = data->post_srq_recv ?: ops->post_srq_recv;
	ops->bind_mw = data->bind_mw ?: ops->bind_mw;
	ops->poll_cq = data->poll_cq ?: ops->poll_cq;
	ops->req_notify_cq = data->req_notify_cq ?: ops->req_notify_cq;

	vb_offer_counters(verbs);
	vb_offer_cq(verbs);
	vb_offer_dm(verbs);
	vb_offer_flow(verbs);
	vb_offer_mr(verbs);
	vb_offer_mw(verbs);
	vb_offer_pd(verbs);
	vb_offer_qp(verbs);
	vb_offer_query(verbs);
	vb_offer_srq(verbs);
	vb_offer_wq(verbs);
	vb_offer_xrcd(verbs);
	verbs->alloc_buf = ibv_alloc_buf;
	verbs->free_buf = ibv_free_buf;

	verbs->sz = sizeof(*verbs);
	verbs->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
}

static struct ibv_context *finish_opening(struct vb_device *device, struct vb_context *context)
{
	int error;

	context->verbs.context.device = &device->ibv;
	pthread_mutex_init(&context->verbs.context.mutex, NULL);
	error = vb_layers_open(context, device->ops);
	if (error) {
		context->ops->device.close(context);
		return vb_as_pointer(error, NULL);
	}
	fill_tables(&context->verbs, &context->ops->data);
	vb_log(VB_LOG_INFO, "opened %s", device->ibv.name);
	return &context->verbs.context;
}

static int open_device(struct vb_device *device, struct vb_context **context)
{
	const struct vb_device_ops *ops = &device->ops->device;

	if (!ops->open || !ops->close)
		return vb_fail(EOPNOTSUPP, "ibv_open_device: not supported by %s",
			       device->ibv.name);
	return ops->open(device, context);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct vb_context *context = NULL;
	int error = vb_require(__func__, device) ?: open_device(vb_device_of(device), &context);

	return error ? vb_as_pointer(error, NULL) : finish_opening(vb_device_of(device), context);
}

struct ibv_context *ibv_import_device(int cmd_fd)
{
	struct vb_context *context = NULL;
	struct vb_device *device = NULL;
	int error = vb_uverbs_import(cmd_fd, &device, &context);

	return error ? vb_as_pointer(error, NULL) : finish_opening(device, context);
}

int ibv_close_device(struct ibv_context *context)
{
	int error = vb_require(__func__, context);

	if (!error)
		vb_context_of(context)->ops->device.close(vb_context_of(context));
	return vb_as_minus_one(error);
}
