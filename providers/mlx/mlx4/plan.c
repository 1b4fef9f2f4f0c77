/* The shape of a QP's rings. */
#include "providers/mlx/mlx4/mlx4.h"

#define CALL "ibv_create_qp"
#define MAX_REQUEST (MLX4_MAX_UNITS * MLX4_UNIT)

#define UC_OPCODES (MAPPED_SENDS | MAPPED_WRITES | MAPPED_WINDOWS)
#define RC_OPCODES (UC_OPCODES | MAPPED_FETCHES)

#define WRITE_HEADER (sizeof(struct mlx4_control) + sizeof(struct mlx4_remote))
#define ATOMIC_HEADER (WRITE_HEADER + sizeof(struct mlx4_atomic))
#define DATAGRAM_HEADER (sizeof(struct mlx4_control) + sizeof(struct mlx4_datagram))

static const struct transport {
	uint32_t opcodes;
	/* The most bytes that come before a request's pointers, and before its inline data. */
	uint32_t before_pointers, before_inline;
} transports[] = {
	[IBV_QPT_RC] = { RC_OPCODES, ATOMIC_HEADER, WRITE_HEADER },
	[IBV_QPT_UC] = { UC_OPCODES, WRITE_HEADER, WRITE_HEADER },
	[IBV_QPT_UD] = { MAPPED_SENDS, DATAGRAM_HEADER, DATAGRAM_HEADER },
	[IBV_QPT_XRC_SEND] = { RC_OPCODES, ATOMIC_HEADER, WRITE_HEADER },
};

static bool has_receive_ring(const struct ibv_qp_init_attr_ex *attr)
{
	return !attr->srq && attr->qp_type != IBV_QPT_XRC_SEND;
}

static int check_kind(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr)
{
	if (attr->qp_type >= VB_ARRAY_SIZE(transports) || !transports[attr->qp_type].opcodes)
		return vb_fail(EOPNOTSUPP, CALL ": the provider for %s has no QP of type %s",
			       ibv->device->name, vb_qp_type_name(attr->qp_type));
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		return vb_fail(EOPNOTSUPP,
			       CALL "_ex: %s takes no send_ops_flags; use ibv_post_send",
			       ibv->device->name);
	return 0;
}

static int check_capacities(const struct ibv_device_attr *most,
			    const struct ibv_qp_init_attr_ex *attr)
{
#define CHECK(field, limit) mlx4_check_limit(CALL, #field, attr->field, #limit, most->limit)
	int error = CHECK(cap.max_send_wr, max_qp_wr) ?: CHECK(cap.max_send_sge, max_sge);

	if (error || !has_receive_ring(attr))
		return error;
	return CHECK(cap.max_recv_wr, max_qp_wr) ?: CHECK(cap.max_recv_sge, max_sge);
}

/* Inline data needs a length word in each block that it touches. */
static uint32_t inline_room(uint32_t start, uint32_t end)
{
	uint32_t blocks = VB_ALIGN_UP(end, MLX4_BLOCK) / MLX4_BLOCK - start / MLX4_BLOCK;

	return end - start - blocks * (uint32_t)sizeof(__be32);
}

/* Takes the narrowest slot that is enough, and offers all that it holds. */
static int plan_sends(const struct ibv_device_attr *most, const struct ibv_qp_init_attr_ex *attr,
		      struct mlx4_plan *plan)
{
	const struct transport *transport = &transports[attr->qp_type];
	struct ibv_qp_cap *cap = &plan->cap;

	for (plan->send_stride = MLX4_BLOCK;; plan->send_stride *= 2) {
		uint32_t size = vb_min(plan->send_stride, MAX_REQUEST);

		cap->max_send_sge = vb_min((size - transport->before_pointers) / MLX4_UNIT,
					   (uint32_t)most->max_sge);
		cap->max_inline_data = inline_room(transport->before_inline, size);
		if (cap->max_send_sge >= vb_max(attr->cap.max_send_sge, 1U) &&
		    cap->max_inline_data >= attr->cap.max_inline_data)
			break;
		if (size == MAX_REQUEST)
			return vb_fail(EINVAL,
				       CALL
				       ": cap.max_inline_data is %u and cap.max_send_sge %u; a "
				       "%s request holds %u bytes or %u entries",
				       attr->cap.max_inline_data, attr->cap.max_send_sge,
				       vb_qp_type_name(attr->qp_type), cap->max_inline_data,
				       cap->max_send_sge);
	}
	plan->headroom = MLX4_PREFETCH / plan->send_stride + 1;
	plan->send_slots = mlx_power_of_two(attr->cap.max_send_wr + plan->headroom);
	cap->max_send_wr = vb_min(plan->send_slots - plan->headroom, (uint32_t)most->max_qp_wr);
	return 0;
}

/* The kernel rounds the capacities up to the same shape, and takes no empty queue. */
static void plan_receives(const struct ibv_device_attr *most, const struct ibv_qp_cap *asked,
			  struct mlx4_plan *plan)
{
	uint32_t pointers = mlx_power_of_two(asked->max_recv_sge);

	plan->receive_slots = mlx_power_of_two(asked->max_recv_wr);
	plan->receive_stride = pointers * MLX4_UNIT;
	plan->cap.max_recv_wr = vb_min(plan->receive_slots, (uint32_t)most->max_qp_wr);
	plan->cap.max_recv_sge = vb_min(pointers, (uint32_t)most->max_sge);
}

int mlx4_plan_qp(struct ibv_context *ibv, const struct ibv_qp_init_attr_ex *attr,
		 struct mlx4_plan *plan)
{
	const struct ibv_device_attr *most = &mlx4_context_of(ibv)->limits;
	int error = check_kind(ibv, attr) ?: check_capacities(most, attr);

	if (error)
		return error;
	plan->opcodes = transports[attr->qp_type].opcodes;
	if (has_receive_ring(attr))
		plan_receives(most, &attr->cap, plan);
	return plan_sends(most, attr, plan);
}
