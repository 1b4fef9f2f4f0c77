/* Error completions, whose syndromes both generations of adapter share. */
#ifndef VB_MLX_COMMON_FAILURE_H
#define VB_MLX_COMMON_FAILURE_H

#include "providers/mapped/objects.h"

/* As they lie in a completion. */
struct mlx_syndromes {
	uint8_t vendor, standard;
};

/*
 * Gives `wc`, which has its wr_id and QP number, a status and an explanation. `sender` is NULL for
 * a receive. The CQ's lock must be held, since that keeps the QP alive.
 */
void mlx_decode_failure(const struct mlx_syndromes *syndromes, struct ibv_wc *wc,
			struct mapped_qp *sender) VB_COLD;

/* Destroys the kernel's QP, about which no poll may ask from then on. */
int mlx_destroy_qp(struct mapped_qp *qp);

#endif
