/* PDs, and thread domains: a QP in one takes no lock, and rings a doorbell of that domain's own. */
#include <stdlib.h>

#include "providers/mlx/mlx5/mlx5.h"

#define td_of(td) vb_container_of(td, struct mlx5_td, ibv)

static uint32_t count(struct ibv_context *context, uint32_t *users, int change)
{
	pthread_mutex_t *mutex = &mlx5_context_of(context)->mutex;
	uint32_t result;

	pthread_mutex_lock(mutex);
	result = *users += change;
	pthread_mutex_unlock(mutex);
	return result;
}

int mlx5_pd_alloc(struct ibv_context *context, struct ibv_pd **created)
{
	struct mlx5_ib_alloc_pd_resp response = { 0 };
	struct mlx5_pd *pd;
	int error = mapped_allocate("ibv_alloc_pd", sizeof(*pd), (void **)&pd);

	error = error ?: vb_uverbs_alloc_pd(context, &pd->ibv, VB_UDATA_OUT(response));
	if (error) {
		free(pd);
		return error;
	}
	pd->number = response.pdn;
	pd->has_number = true;
	*created = &pd->ibv;
	return 0;
}

int mlx5_pd_import(struct ibv_context *context VB_UNUSED, uint32_t handle, struct ibv_pd **imported)
{
	struct mlx5_pd *pd;
	int error = mapped_allocate("ibv_import_pd", sizeof(*pd), (void **)&pd);

	if (error)
		return error;
	pd->ibv.handle = handle;
	*imported = &pd->ibv;
	return 0;
}

static void count_parent(struct mlx5_pd *pd, int change)
{
	count(pd->ibv.context, &pd->base->users, change);
	if (pd->td)
		count(pd->ibv.context, &pd->td->users, change);
}

int mlx5_pd_alloc_parent(const struct ibv_parent_domain_init_attr *attr, struct ibv_pd **created)
{
	const char *call = "ibv_alloc_parent_domain";
	struct mlx5_pd *base = mlx5_pd_of(attr->pd), *pd;
	int error;

	if (attr->comp_mask & ~IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		return vb_fail(EOPNOTSUPP, "%s: the mlx5 provider allocates its rings itself",
			       call);
	error = mapped_allocate(call, sizeof(*pd), (void **)&pd);
	if (error)
		return error;
	*pd = (struct mlx5_pd){
		.ibv = base->ibv,
		.number = base->number,
		.has_number = base->has_number,
		.base = base,
		.td = attr->td ? td_of(attr->td) : NULL,
	};
	count_parent(pd, 1);
	*created = &pd->ibv;
	return 0;
}

void mlx5_pd_count(struct ibv_pd *ibv, int change)
{
	if (ibv && mlx5_pd_of(ibv)->base)
		count(ibv->context, &mlx5_pd_of(ibv)->users, change);
}

int mlx5_pd_dealloc(struct ibv_pd *ibv)
{
	struct mlx5_pd *pd = mlx5_pd_of(ibv);
	int error = 0;

	if (count(ibv->context, &pd->users, 0))
		return vb_fail(EBUSY, "ibv_dealloc_pd(PD 0x%x): still used by a %s", ibv->handle,
			       pd->base ? "QP, SRQ, CQ, MR, MW, AH or parent domain"
					: "parent domain");
	if (pd->base)
		count_parent(pd, -1);
	else
		error = vb_uverbs_dealloc_pd(ibv);
	if (!error)
		free(pd);
	return error;
}

int mlx5_td_alloc(struct ibv_context *context, struct ibv_td **created)
{
	struct mlx5_td *td;
	int error = mapped_allocate("ibv_alloc_td", sizeof(*td), (void **)&td);

	error = error ?: mlx5_doorbell_reserve(mlx5_context_of(context), &td->doorbell);
	if (error) {
		free(td);
		return error;
	}
	*created = &td->ibv;
	return 0;
}

int mlx5_td_dealloc(struct ibv_td *ibv)
{
	struct mlx5_td *td = td_of(ibv);

	if (count(ibv->context, &td->users, 0))
		return vb_fail(EBUSY, "ibv_dealloc_td: still used by a parent domain");
	mlx5_doorbell_release(mlx5_context_of(ibv->context), td->doorbell);
	free(td);
	return 0;
}
