/* What kind of QP a program asks for, and the shape of its rings. */
#include <unistd.h>

#include "providers/mlx/mlx5/mlx5.h"

#define CREATE "ibv_create_qp"

#define UC_OPCODES (MAPPED_SENDS | MAPPED_WRITES | MAPPED_WINDOWS)
#define RC_OPCODES (UC_OPCODES | MAPPED_FETCHES)
#define DC_OPCODES (RC_OPCODES & ~(MAPPED_OPCODE(LOCAL_INV) | MAPPED_OPCODE(BIND_MW)))

#define BIND_SIZE (3 * MLX5_BLOCK)

/* The units that start every transfer, and the most that follow before inline data or a list. */
static const struct transport {
	uint32_t opcodes, units, before_inline, before_list;
	bool receives;
} transports[] = {
	[MLX5_RC] = { RC_OPCODES, 1, 1, 2, true },
	[MLX5_UC] = { UC_OPCODES, 1, 1, 1, true },
	[MLX5_UD] = { MAPPED_SENDS, 4, 0, 0, true },
	[MLX5_DC_INITIATOR] = { DC_OPCODES, 4, 1, 2, false },
	[MLX5_XRC_INITIATOR] = { RC_OPCODES, MLX5_XRC_UNITS, 1, 2, false },
	[MLX5_RAW_PACKET] = { MAPPED_OPCODE(SEND), 2, 0, 0, true },
};

static int check_limit(const char *field, uint32_t value, uint32_t most)
{
	if (value > most)
		return vb_fail(EINVAL, CREATE ": cap.%s is %u; this QP can have at most %u", field,
			       value, most);
	return 0;
}

/* The kernel's max_sge, which is what an RDMA read can have. */
static uint32_t max_sge(const struct mlx5_context *context)
{
	uint32_t size = vb_min(context->limits.max_sq_desc_sz + 0U, MLX5_MAX_READ_SIZE);

	return vb_min(size / MLX5_UNIT - 2, context->limits.max_rq_desc_sz / MLX5_UNIT);
}

/* Every request has room to be the largest, so a count of requests tells when the ring is full. */
static int plan_sends(const struct mlx5_context *context, const struct ibv_qp_init_attr_ex *attr,
		      struct mlx5_plan *plan)
{
	const struct transport *transport = &transports[plan->transport];
	const struct ibv_qp_cap *cap = &attr->cap;
	uint32_t most = vb_min(context->limits.max_sq_desc_sz + 0U, MLX5_MAX_UNITS * MLX5_UNIT);
	uint32_t before_inline = plan->transport_units + transport->before_inline;
	uint32_t before_data = before_inline * MLX5_UNIT + sizeof(struct mlx5_inline);
	uint32_t sges = cap->max_send_sge ?: 1, size, blocks;
	int error = check_limit("max_send_sge", sges,
				vb_min(max_sge(context), most / MLX5_UNIT - before_inline));

	error = error ?: check_limit("max_inline_data", cap->max_inline_data, most - before_data);
	if (error)
		return error;
	size = vb_max((plan->transport_units + transport->before_list + sges) * MLX5_UNIT,
		      before_data + cap->max_inline_data);
	if (transport->opcodes & MAPPED_OPCODE(BIND_MW))
		size = vb_max(size, BIND_SIZE);
	size = VB_ALIGN_UP(size, MLX5_BLOCK);
	blocks = size / MLX5_BLOCK;
	error = check_limit("max_send_wr", cap->max_send_wr,
			    context->limits.max_send_wqebb / blocks);
	if (error)
		return error;
	plan->send_blocks = cap->max_send_wr ? mlx_power_of_two(cap->max_send_wr * blocks) : 0;
	plan->cap.max_send_wr = plan->send_blocks / blocks;
	plan->cap.max_send_sge = sges;
	plan->cap.max_inline_data = vb_min(size, most) - before_data;
	plan->size =
		(size_t)(plan->send_blocks + blocks - 1) * MLX5_BLOCK + (size_t)sges * MLX5_UNIT;
	return 0;
}

static int plan_receives(const struct mlx5_context *context, const struct ibv_qp_init_attr_ex *attr,
			 struct mlx5_plan *plan)
{
	const struct ibv_qp_cap *cap = &attr->cap;
	int error;

	if (attr->srq || !transports[plan->transport].receives || !cap->max_recv_wr)
		return 0;
	error = check_limit("max_recv_wr", cap->max_recv_wr, context->limits.max_recv_wr);
	/* What was granted may be asked for again, though it was rounded up past the limit. */
	if (!error && cap->max_recv_sge != mlx_power_of_two(max_sge(context)))
		error = check_limit("max_recv_sge", cap->max_recv_sge, max_sge(context));
	if (error)
		return error;
	plan->cap.max_recv_sge = mlx_power_of_two(cap->max_recv_sge);
	/* The send ring must start a block. */
	plan->cap.max_recv_wr = mlx_power_of_two(
		vb_max(cap->max_recv_wr, MLX5_BLOCK_UNITS / plan->cap.max_recv_sge));
	return 0;
}

/* Their completions have no number by which a poll could find the QP. */
static int need_user_indexes(const struct mlx5_context *context, const char *kind)
{
	if (!context->limits.cqe_version)
		return vb_fail(EOPNOTSUPP,
			       CREATE ": %s needs completions of version 1, which %s lacks", kind,
			       context->uverbs.base.verbs.context.device->name);
	return 0;
}

static int choose_dc(const struct mlx5_context *context, const struct ibv_qp_init_attr_ex *attr,
		     struct mlx5_plan *plan)
{
	uint32_t flags = mlx5_options()->qp_flags;

	plan->transport = flags & MLX5_QP_FLAG_TYPE_DCT ? MLX5_DC_TARGET : MLX5_DC_INITIATOR;
	if (flags & MLX5_QP_FLAG_TYPE_DCI)
		return 0;
	if (!(flags & MLX5_QP_FLAG_TYPE_DCT))
		return vb_fail(EINVAL, CREATE ": a QP of type DRIVER needs mlx5dv_create_qp with "
					      "MLX5DV_QP_INIT_ATTR_MASK_DC");
	if (!attr->srq)
		return vb_fail(EINVAL, CREATE ": a DC target needs an SRQ");
	return need_user_indexes(context, "a DC target");
}

static int choose_raw(const struct mlx5_context *context, const struct ibv_qp_init_attr_ex *attr,
		      struct mlx5_plan *plan)
{
	plan->transport = MLX5_RAW_PACKET;
	if (context->limits.eth_min_inline != MLX5_USER_INLINE_MODE_NONE)
		plan->frame_header = MLX5_FRAME_HEADER;
	if (attr->srq)
		return vb_fail(EOPNOTSUPP, CREATE ": a raw packet QP cannot have an SRQ");
	return need_user_indexes(context, "a raw packet QP");
}

static int choose_transport(const struct mlx5_context *context,
			    const struct ibv_qp_init_attr_ex *attr, struct mlx5_plan *plan)
{
	static const enum mlx5_transport by_type[] = {
		[IBV_QPT_RC] = MLX5_RC,
		[IBV_QPT_UC] = MLX5_UC,
		[IBV_QPT_UD] = MLX5_UD,
		[IBV_QPT_XRC_SEND] = MLX5_XRC_INITIATOR,
		[IBV_QPT_XRC_RECV] = MLX5_XRC_TARGET,
	};

	if (attr->qp_type == IBV_QPT_DRIVER)
		return choose_dc(context, attr, plan);
	if (attr->qp_type == IBV_QPT_RAW_PACKET)
		return choose_raw(context, attr, plan);
	plan->transport = by_type[attr->qp_type];
	return 0;
}

int mlx5_plan_qp(const struct mlx5_context *context, const struct ibv_qp_init_attr_ex *attr,
		 struct mlx5_plan *plan)
{
	int error = choose_transport(context, attr, plan);

	plan->opcodes = transports[plan->transport].opcodes;
	if (error || !plan->opcodes)
		return error;
	if (attr->create_flags & (IBV_QP_CREATE_SOURCE_QPN | IBV_QP_CREATE_CVLAN_STRIPPING))
		return vb_fail(
			EOPNOTSUPP, CREATE
			": the mlx5 provider lacks IBV_QP_CREATE_SOURCE_QPN and _CVLAN_STRIPPING");
	plan->transport_units = transports[plan->transport].units + !!plan->frame_header;
	error = plan_sends(context, attr, plan) ?: plan_receives(context, attr, plan);
	plan->send_offset = (size_t)plan->cap.max_recv_wr * plan->cap.max_recv_sge * MLX5_UNIT;
	/* The kernel pins its two rings apart. */
	if (plan->transport == MLX5_RAW_PACKET)
		plan->send_offset = VB_ALIGN_UP(plan->send_offset, (size_t)getpagesize());
	plan->size += plan->send_offset;
	return error;
}
