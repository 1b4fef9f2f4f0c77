/* Dynamically connected QPs, whose types and states are the driver's own: see hw/mlx5/qp.c. */
#include "adapter.h"

#define BINDING (IBV_QP_PKEY_INDEX | IBV_QP_PORT)

/* Each also requires IBV_QP_STATE. */
static const struct change {
	enum ibv_qp_type type;
	enum ibv_qp_state from, to;
	int required, optional;
} changes[] = {
	{ MODEL_QPT_DCT, IBV_QPS_RESET, IBV_QPS_INIT, BINDING | IBV_QP_ACCESS_FLAGS, 0 },
	{ MODEL_QPT_DCT, IBV_QPS_INIT, IBV_QPS_RTR,
	  IBV_QP_MIN_RNR_TIMER | IBV_QP_AV | IBV_QP_PATH_MTU, 0 },
	{ MODEL_QPT_DCI, IBV_QPS_RESET, IBV_QPS_INIT, BINDING, 0 },
	{ MODEL_QPT_DCI, IBV_QPS_INIT, IBV_QPS_INIT, 0, BINDING },
	{ MODEL_QPT_DCI, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_PATH_MTU,
	  IBV_QP_PKEY_INDEX | IBV_QP_AV },
	{ MODEL_QPT_DCI, IBV_QPS_RTR, IBV_QPS_RTS,
	  IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC |
		  IBV_QP_SQ_PSN,
	  IBV_QP_MIN_RNR_TIMER },
	{ MODEL_QPT_DCI, IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_MIN_RNR_TIMER },
};

int dc_choose_type(struct qp *qp, const struct mlx5_ib_create_qp *request)
{
	switch (request->flags & (MLX5_QP_FLAG_TYPE_DCT | MLX5_QP_FLAG_TYPE_DCI)) {
	case MLX5_QP_FLAG_TYPE_DCT:
		qp->type = MODEL_QPT_DCT;
		qp->dc_key = request->access_key;
		return qp->srq ? 0 : EINVAL;
	case MLX5_QP_FLAG_TYPE_DCI:
		qp->type = MODEL_QPT_DCI;
		return qp->attr.cap.max_recv_wr || qp->attr.cap.max_recv_sge ? EINVAL : 0;
	case 0:
		return qp->type == IBV_QPT_DRIVER ? EINVAL : 0;
	default:
		return EINVAL;
	}
}

static bool may_change(enum ibv_qp_type type, enum ibv_qp_state from, enum ibv_qp_state to,
		       int mask)
{
	if (type == MODEL_QPT_DCI &&
	    (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET)))
		return mask == IBV_QP_STATE;
	for (size_t i = 0; i < VB_ARRAY_SIZE(changes); i++) {
		const struct change *change = &changes[i];

		if (change->type == type && change->from == from && change->to == to)
			return (mask & ~change->optional) == (change->required | IBV_QP_STATE);
	}
	return false;
}

int dc_modify(struct qp *qp, enum ibv_qp_state before, int mask, struct udata *udata)
{
	const size_t least = offsetof(struct mlx5_ib_modify_qp_resp, ece_options);
	struct mlx5_ib_modify_qp_resp response = { .dctn = qp->number };

	if (!may_change(qp->type, before, qp->attr.qp_state, mask))
		return EINVAL;
	if (qp->type != MODEL_QPT_DCT || qp->attr.qp_state != IBV_QPS_RTR)
		return 0;
	if (udata->out_size < least)
		return EINVAL;
	response.response_length = udata->out_size < sizeof(response) ? least : sizeof(response);
	udata_give(udata, &response, response.response_length);
	return 0;
}
