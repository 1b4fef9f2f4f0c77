/* Posting a list of any requests, through the draft. */
#include "providers/mapped/window.h"
#include "providers/mlx/mlx5/encoder.h"

int mlx5_post_any(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	if (vb_unlikely(mlx5_qp_of(qp)->transport == MLX5_DC_INITIATOR) && wr) {
		if (bad_wr)
			*bad_wr = wr;
		return mapped_refuse(
			EINVAL, "ibv_post_send", mapped_qp_of(qp),
			"it cannot name a DC target; use ibv_wr_start and mlx5dv_wr_set_dc_addr");
	}
	return mapped_post_send("ibv_post_send", qp, wr, bad_wr);
}

static VB_COLD int post_bind(struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	return mapped_post_send("ibv_bind_mw", qp, wr, NULL);
}

int mlx5_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	return mapped_bind_mw(post_bind, qp, mw, bind);
}
