/* Device memory: the process's own, which the program reaches only by copies and keys. */
#ifndef VB_SOFT_DM_H
#define VB_SOFT_DM_H

#include <infiniband/verbs.h>

int soft_dm_alloc(struct ibv_context *ibv, const struct ibv_alloc_dm_attr *attr,
		  struct ibv_dm **created);
int soft_dm_reg(struct ibv_pd *pd, struct ibv_dm *ibv, uint64_t offset, size_t length,
		unsigned int access, struct ibv_mr **created);
int soft_dm_free(struct ibv_dm *ibv);

#endif
