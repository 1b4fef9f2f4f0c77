/* Protection domains. An address handle needs its PD's number, which only the creator is told. */
#include <rdma/mlx4-abi.h>
#include <stdlib.h>

#include "providers/mlx/mlx4/mlx4.h"

int mlx4_pd_alloc(struct ibv_context *context, struct ibv_pd **allocated)
{
	struct mlx4_ib_alloc_pd_resp response = { 0 };
	struct mlx4_pd *pd;
	int error = mapped_allocate("ibv_alloc_pd", sizeof(*pd), (void **)&pd);

	error = error ?: vb_uverbs_alloc_pd(context, &pd->ibv, VB_UDATA_OUT(response));
	if (error) {
		free(pd);
		return error;
	}
	pd->number = response.pdn;
	*allocated = &pd->ibv;
	return 0;
}

int mlx4_pd_import(struct ibv_context *context, uint32_t handle VB_UNUSED,
		   struct ibv_pd **imported VB_UNUSED)
{
	return vb_fail(EOPNOTSUPP, "ibv_import_pd: not supported by %s", context->device->name);
}

int mlx4_pd_dealloc(struct ibv_pd *pd)
{
	int error = vb_uverbs_dealloc_pd(pd);

	if (!error)
		free(mlx4_pd_of(pd));
	return error;
}
