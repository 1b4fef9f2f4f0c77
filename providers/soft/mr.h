/* Memory regions. Nothing is pinned or touched: a key follows the addresses, not the pages. */
#ifndef VB_SOFT_MR_H
#define VB_SOFT_MR_H

#include "providers/soft/domain.h"

struct soft_mr {
	struct ibv_mr ibv;
	struct soft_pd *pd;
	/* The device memory that it lies in, or NULL. */
	struct soft_object *backing;
	/* As the program gave it, which IBV_ACCESS_ZERO_BASED overrides. */
	uint64_t iova;
	uint32_t key;
	/* Its users are the windows that are bound to it. */
	struct soft_object object;
};

int soft_mr_reg(struct ibv_pd *ibv, const struct ibv_mr_init_attr *attr, struct ibv_mr **created);
int soft_mr_rereg(struct ibv_mr *ibv, int change, struct ibv_pd *pd,
		  const struct ibv_mr_init_attr *attr, enum ibv_rereg_mr_err_code *verdict);
int soft_mr_alloc_null(struct ibv_pd *ibv, struct ibv_mr **created);
int soft_mr_dereg(struct ibv_mr *ibv);
bool soft_mr_alloc_pages(struct ibv_context *ibv, size_t size, struct vb_pages *pages);

/* What each way to register ends in. `region` has been checked, and lacks only its PD. */
int soft_mr_create(const char *call, struct ibv_pd *ibv, struct soft_region region,
		   struct soft_object *backing, struct ibv_mr **created);

#endif
