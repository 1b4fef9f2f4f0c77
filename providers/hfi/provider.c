/* The hfi provider as the core sees it. */
#include "providers/hfi/hfi.h"

static const struct vb_ops ops = {
	.cq = { .create = hfi_cq_create, .resize = hfi_cq_resize, .destroy = mapped_cq_destroy },
	.srq = { .create = hfi_srq_create, .modify = hfi_srq_modify, .destroy = mapped_srq_destroy },
	.qp = { .create = hfi_qp_create, .modify = hfi_qp_modify, .destroy = hfi_qp_destroy },
	.data = {
		.post_send = hfi_post_send,
		.post_recv = hfi_post_recv,
		.post_srq_recv = hfi_post_srq_recv,
		.poll_cq = hfi_poll_cq,
	},
};

static int start(struct vb_uverbs_context *context)
{
	return mapped_context_start(context, NULL);
}

static const char *const omni_path[] = { "pci:v00008086d000024F[01]sv*", NULL };
static const char *const true_scale[] = { "pci:v00001FC1d00000010sv*", "pci:v00001077d00007220sv*",
					  "pci:v00001077d00007322sv*", NULL };

#define DRIVER(prefix, number, patterns)                                                           \
	{                                                                                          \
		.name = (prefix), .id = (number), .modaliases = (patterns), .least_abi = 2,        \
		.most_abi = 2, .ops = &ops, .context_size = sizeof(struct mapped_context),         \
		.start = start, .stop = mapped_context_stop                                        \
	}

static const struct vb_driver drivers[] = {
	DRIVER("hfi1", RDMA_DRIVER_HFI1, omni_path),
	DRIVER("qib", RDMA_DRIVER_QIB, true_scale),
	{ .name = NULL },
};

const struct vb_provider vb_provider = {
	.abi = VB_PROVIDER_ABI,
	.name = "hfi",
	.drivers = drivers,
};
