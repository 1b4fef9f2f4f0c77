/* The mlx5 provider as the core sees it. */
#include "providers/mlx/mlx5/mlx5.h"

static const struct vb_ops ops = {
	.device = { .query = mlx5_query_device, .read_cycles = mlx5_read_cycles },
	.pd = {
		.alloc = mlx5_pd_alloc,
		.dealloc = mlx5_pd_dealloc,
		.import = mlx5_pd_import,
		.alloc_parent = mlx5_pd_alloc_parent,
	},
	.td = { .alloc = mlx5_td_alloc, .dealloc = mlx5_td_dealloc },
	.mr = {
		.reg = mlx5_mr_reg,
		.rereg = mlx5_mr_rereg,
		.dereg = mlx5_mr_dereg,
		.import = mlx5_mr_import,
		.unimport = mlx5_mr_unimport,
	},
	.mw = { .alloc = mlx5_mw_alloc, .dealloc = mlx5_mw_dealloc },
	.cq = { .create = mlx5_cq_create, .resize = mlx5_cq_resize, .destroy = mlx5_cq_destroy },
	.srq = { .create = mlx5_srq_create, .destroy = mlx5_srq_destroy, .number = mlx5_srq_number },
	.qp = {
		.create = mlx5_qp_create,
		.open = mlx5_qp_open,
		.modify = mlx5_qp_modify,
		.query = mapped_qp_query,
		.destroy = mlx5_qp_destroy,
	},
	.ah = { .create = mlx5_ah_create, .destroy = mlx5_ah_destroy },
	.data = {
		.post_send = mlx5_post_send,
		.post_recv = mlx5_post_recv,
		.post_srq_recv = mlx5_post_srq_recv,
		.bind_mw = mlx5_bind_mw,
		.poll_cq = mlx5_poll_cq,
		.req_notify_cq = mlx5_cq_arm,
	},
};

/* Connect-IB and ConnectX-4 onwards, then BlueField. */
static const char *const modaliases[] = {
	"pci:v000015B3d0000101[1-9A-F]*",
	"pci:v000015B3d0000102*",
	"pci:v000015B3d0000A2D*",
	NULL,
};

static const struct vb_driver drivers[] = {
	{
		.name = "mlx5",
		.id = RDMA_DRIVER_MLX5,
		.modaliases = modaliases,
		.least_abi = MLX5_IB_UVERBS_ABI_VERSION,
		.most_abi = MLX5_IB_UVERBS_ABI_VERSION,
		.ops = &ops,
		.context_size = sizeof(struct mlx5_context),
		.start = mlx5_context_start,
		.stop = mlx5_context_stop,
	},
	{ .name = NULL },
};

const struct vb_provider vb_provider = {
	.abi = VB_PROVIDER_ABI,
	.name = "mlx5",
	.drivers = drivers,
};
