/* The mlx4 provider as the core sees it. */
#include <rdma/mlx4-abi.h>

#include "providers/mlx/mlx4/mlx4.h"

static const struct vb_ops ops = {
	.device = { .query = mlx4_query_device },
	.pd = { .alloc = mlx4_pd_alloc, .dealloc = mlx4_pd_dealloc, .import = mlx4_pd_import },
	.cq = { .create = mlx4_cq_create, .resize = mlx4_cq_resize, .destroy = mlx4_cq_destroy },
	.srq = { .create = mlx4_srq_create, .destroy = mlx4_srq_destroy },
	.qp = {
		.create = mlx4_qp_create,
		.open = mlx4_qp_open,
		.modify = mlx4_qp_modify,
		.query = mapped_qp_query,
		.destroy = mlx4_qp_destroy,
	},
	.ah = { .create = mlx4_ah_create, .destroy = mlx4_ah_destroy },
	.data = {
		.post_send = mlx4_post_send,
		.post_recv = mlx4_post_recv,
		.post_srq_recv = mlx4_post_srq_recv,
		.bind_mw = mlx4_bind_mw,
		.poll_cq = mlx4_poll_cq,
		.req_notify_cq = mlx4_cq_arm,
	},
};

/* ConnectX-3, its virtual function, and ConnectX-3 Pro. */
static const char *const modaliases[] = { "pci:v000015B3d0000100[347]*", NULL };

static const struct vb_driver drivers[] = {
	{
		.name = "mlx4",
		.id = RDMA_DRIVER_MLX4,
		.modaliases = modaliases,
		.least_abi = MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION,
		.most_abi = MLX4_IB_UVERBS_ABI_VERSION,
		.ops = &ops,
		.context_size = sizeof(struct mlx4_context),
		.start = mlx4_context_start,
		.stop = mlx4_context_stop,
	},
	{ .name = NULL },
};

const struct vb_provider vb_provider = {
	.abi = VB_PROVIDER_ABI,
	.name = "mlx4",
	.drivers = drivers,
};
