/* Direct verbs that make a CQ or a QP with options that only mlx5 has. */

/* These make verbs calls, which must not pass for the program's: see the end of the file. */
#pragma redefine_extname mlx5dv_create_cq vb_untraced_mlx5dv_create_cq
#pragma redefine_extname mlx5dv_create_qp vb_untraced_mlx5dv_create_qp

#include "libibverbs/trace/wrap.h"
#include "providers/mlx/direct/checks.h"

#define SCATTER_FLAGS                                                                              \
	(MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE | MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE)
#define LOOPBACK_FLAGS                                                                             \
	(MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC | MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC)

static void set_options(struct ibv_context *context, struct mlx5_options options)
{
	*mlx5_context_of(context)->direct->options() = options;
}

static int read_cq_options(const char *call, const struct mlx5dv_cq_init_attr *extra,
			   struct mlx5_options *options)
{
	uint32_t flags = extra->comp_mask & MLX5DV_CQ_INIT_ATTR_MASK_FLAGS ? extra->flags : 0;
	int error = check_bits(call, "comp_mask", extra->comp_mask,
			       MLX5DV_CQ_INIT_ATTR_MASK_FLAGS | MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE);

	error = error ?: check_bits(call, "flags", flags, MLX5DV_CQ_INIT_ATTR_FLAGS_CQE_PAD);
	options->pad_cqes = flags;
	if (error || !(extra->comp_mask & MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE))
		return error;
	options->cqe_size = extra->cqe_size;
	if (extra->cqe_size != 64 && extra->cqe_size != 128)
		return vb_fail(EINVAL, "%s: cqe_size is %u; it must be 64 or 128", call,
			       extra->cqe_size);
	return 0;
}

struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				   struct mlx5dv_cq_init_attr *extra)
{
	struct mlx5_options options = { 0 };
	int error = check_context(__func__, context);
	struct ibv_cq_ex *cq;

	if (!error && extra)
		error = read_cq_options(__func__, extra, &options);
	if (as_errno(error))
		return NULL;
	set_options(context, options);
	cq = ibv_create_cq_ex(context, attr);
	set_options(context, (struct mlx5_options){ 0 });
	return cq;
}

static int read_create_flags(const char *call, enum ibv_qp_type type, uint32_t flags,
			     struct mlx5_options *options)
{
	if ((flags & LOOPBACK_FLAGS) && type != IBV_QPT_RAW_PACKET)
		return vb_fail(EINVAL,
			       "%s: create_flags allows loopback, which is for raw packet QPs",
			       call);
	if ((flags & SCATTER_FLAGS) == SCATTER_FLAGS)
		return vb_fail(EINVAL, "%s: create_flags both allows and forbids scatter to CQE",
			       call);
	options->never_scatter = flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
	options->always_scatter = flags & MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE;
	if (flags & MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC)
		options->qp_flags |= MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC;
	if (flags & MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC)
		options->qp_flags |= MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC;
	return check_bits(call, "create_flags", flags, SCATTER_FLAGS | LOOPBACK_FLAGS);
}

static int read_dc(const char *call, enum ibv_qp_type type, const struct mlx5dv_dc_init_attr *dc,
		   struct mlx5_options *options)
{
	if (type != IBV_QPT_DRIVER)
		return vb_fail(EINVAL, "%s: a DC QP must have the qp_type IBV_QPT_DRIVER", call);
	if (dc->dc_type == MLX5DV_DCTYPE_DCI) {
		options->qp_flags |= MLX5_QP_FLAG_TYPE_DCI;
	} else if (dc->dc_type == MLX5DV_DCTYPE_DCT) {
		options->qp_flags |= MLX5_QP_FLAG_TYPE_DCT;
		options->dc_key = dc->dct_access_key;
	} else {
		return vb_fail(EINVAL, "%s: dc_type is %d, neither DCI nor DCT", call, dc->dc_type);
	}
	return 0;
}

static int read_qp_options(const char *call, enum ibv_qp_type type,
			   const struct mlx5dv_qp_init_attr *extra, struct mlx5_options *options)
{
	int error =
		check_bits(call, "comp_mask", extra->comp_mask,
			   MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS | MLX5DV_QP_INIT_ATTR_MASK_DC |
				   MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS);

	if (extra->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS)
		error = error ?: read_create_flags(call, type, extra->create_flags, options);
	if (extra->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_DC)
		error = error ?: read_dc(call, type, &extra->dc_init_attr, options);
	if (extra->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS)
		error = error ?: check_bits(call, "send_ops_flags", extra->send_ops_flags, 0);
	return error;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				struct mlx5dv_qp_init_attr *extra)
{
	struct mlx5_options options = { 0 };
	int error = check_context(__func__, context) ?: REQUIRE(attr);
	struct ibv_qp *qp;

	if (!error && extra)
		error = read_qp_options(__func__, attr->qp_type, extra, &options);
	if (as_errno(error))
		return NULL;
	set_options(context, options);
	qp = ibv_create_qp_ex(context, attr);
	set_options(context, (struct mlx5_options){ 0 });
	return qp;
}

struct mlx5dv_qp_ex *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp)
{
	if (as_errno(check_context(__func__, qp ? qp->qp_base.context : NULL)))
		return NULL;
	return &mlx5_qp_of(qp)->direct;
}

/* clang-format off */
TRACE_EXPORT(struct ibv_cq_ex *, mlx5dv_create_cq,
	(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
	 struct mlx5dv_cq_init_attr *extra),
	(context, attr, extra),
	OBJECT(context, context); STRUCTURE(NULL, attr, INT_OF(attr, cqe));
	STRUCTURE(NULL, extra, HEX_OF(extra, comp_mask)),
	THEN(MADE(cq), INT_OF(result, cqe)))
TRACE_EXPORT(struct ibv_qp *, mlx5dv_create_qp,
	(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
	 struct mlx5dv_qp_init_attr *extra),
	(context, attr, extra),
	OBJECT(context, context); vb_trace_qp_init_ex(call, attr);
	STRUCTURE(NULL, extra, HEX_OF(extra, comp_mask)),
	THEN(MADE(qp), HEX_OF(result, qp_num)))
/* clang-format on */
