/* Completion counters. The data path counts into their tallies: see traffic.h. */
#ifndef VB_SOFT_COMP_CNTR_H
#define VB_SOFT_COMP_CNTR_H

#include "providers/soft/qp.h"

int soft_comp_cntr_query_caps(struct ibv_context *context, struct ibv_comp_cntr_caps *caps);
int soft_comp_cntr_create(struct ibv_context *ibv, enum ibv_comp_cntr_type type,
			  struct ibv_comp_cntr **created);
int soft_comp_cntr_destroy(struct ibv_comp_cntr *ibv);
int soft_comp_cntr_read(struct ibv_comp_cntr *ibv, enum vb_count which, uint64_t *value);
int soft_comp_cntr_set(struct ibv_comp_cntr *ibv, enum vb_count which, uint64_t value);
int soft_comp_cntr_add(struct ibv_comp_cntr *ibv, enum vb_count which, uint64_t amount);
int soft_comp_cntr_attach(struct ibv_qp *ibv_qp, struct ibv_comp_cntr *ibv, uint32_t operations);

/* For a QP that is being destroyed. Needs the lock. */
void soft_comp_cntr_detach(struct soft_qp *qp);

#endif
