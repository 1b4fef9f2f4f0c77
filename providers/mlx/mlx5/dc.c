/* Why the kernel has refused to modify a DC QP, whose states are not the standard's. */
#include "providers/mapped/refuse.h"
#include "providers/mlx/mlx5/mlx5.h"

#define STEP(transport, from, to, required, optional)                                              \
	{                                                                                          \
		MLX5_DC_##transport, IBV_QPS_##from, IBV_QPS_##to, required, optional, #required,  \
			#optional                                                                  \
	}

/* As modify_dci_qp_is_ok() and mlx5_ib_modify_dct(). Each needs IBV_QP_STATE too. */
static const struct step {
	enum mlx5_transport transport;
	enum ibv_qp_state from, to;
	int required, optional;
	const char *required_names, *optional_names;
} steps[] = {
	STEP(TARGET, RESET, INIT, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0),
	STEP(TARGET, INIT, RTR, IBV_QP_MIN_RNR_TIMER | IBV_QP_AV | IBV_QP_PATH_MTU, 0),
	STEP(INITIATOR, RESET, INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0),
	STEP(INITIATOR, INIT, INIT, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT),
	STEP(INITIATOR, INIT, RTR, IBV_QP_PATH_MTU, IBV_QP_PKEY_INDEX | IBV_QP_AV),
	STEP(INITIATOR, RTR, RTS,
	     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC |
		     IBV_QP_SQ_PSN,
	     IBV_QP_MIN_RNR_TIMER),
	STEP(INITIATOR, RTS, RTS, 0, IBV_QP_MIN_RNR_TIMER),
};

static const struct step *find_step(enum mlx5_transport transport, enum ibv_qp_state from,
				    enum ibv_qp_state to)
{
	static const struct step bare = { .required = 0 };

	if (transport == MLX5_DC_INITIATOR &&
	    (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET)))
		return &bare;
	for (size_t i = 0; i < VB_ARRAY_SIZE(steps); i++)
		if (steps[i].transport == transport && steps[i].from == from && steps[i].to == to)
			return &steps[i];
	return NULL;
}

void mlx5_explain_dc_modify(const struct mlx5_qp *qp, enum ibv_qp_state to, int mask)
{
	const char *kind = qp->transport == MLX5_DC_TARGET ? "target" : "initiator";
	enum ibv_qp_state from = qp->base.uverbs.ibv.state;
	const struct step *step = find_step(qp->transport, from, to);
	const char *call = "ibv_modify_qp";

	if (!(mask & IBV_QP_STATE))
		mapped_refuse(EINVAL, call, &qp->base, "a DC %s always needs IBV_QP_STATE", kind);
	else if (!step)
		mapped_refuse(EINVAL, call, &qp->base, "a DC %s cannot go from %s to %s", kind,
			      vb_qp_state_name(from), vb_qp_state_name(to));
	else if ((mask & ~step->optional) != (IBV_QP_STATE | step->required))
		mapped_refuse(EINVAL, call, &qp->base,
			      "to %s, a DC %s takes only IBV_QP_STATE%s%s%s%s",
			      vb_qp_state_name(to), kind, step->required ? " | " : "",
			      step->required ? step->required_names : "",
			      step->optional ? ", and optionally " : "",
			      step->optional ? step->optional_names : "");
}
