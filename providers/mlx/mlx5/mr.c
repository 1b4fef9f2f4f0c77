/*
 * Memory regions. A poll copies a short payload to where a request points, and that is an iova. So
 * for each region whose iova is not its address, a table holds the difference in place of an
 * object.
 */
#include "providers/mlx/mlx5/mlx5.h"

/* No difference is odd: an iova and its address have the same offset in a page. */
#define UNMAPPED ((void *)1)

/* The low byte is a tag. */
static uint32_t index_of(uint32_t lkey)
{
	return lkey >> 8;
}

static void *difference(const struct ibv_mr_init_attr *attr)
{
	if (attr->comp_mask & IBV_REG_MR_MASK_FD)
		return UNMAPPED;
	return (void *)((uintptr_t)attr->addr - (uintptr_t)attr->iova);
}

static int remember(const char *call, struct mlx5_context *context, uint32_t lkey, void *value)
{
	if (!value)
		return 0;
	context->translates = true;
	return mlx_table_add(call, &context->regions, index_of(lkey), value);
}

/* Comes before the kernel may give the key to another region. Putting it back cannot fail. */
static void *forget(struct mlx5_context *context, uint32_t lkey)
{
	void *value = mlx_table_find(&context->regions, index_of(lkey));

	mlx_table_remove(&context->regions, index_of(lkey), value);
	return value;
}

int mlx5_mr_reg(struct ibv_pd *pd, const struct ibv_mr_init_attr *attr, struct ibv_mr **created)
{
	int error = vb_uverbs_reg_mr(pd, attr, NULL, created);

	if (error)
		return error;
	(*created)->context = pd->context;
	error = remember("ibv_reg_mr", mlx5_context_of(pd->context), (*created)->lkey,
			 difference(attr));
	if (error)
		vb_uverbs_dereg_mr(*created);
	else
		mlx5_pd_count(pd, 1);
	return error;
}

int mlx5_mr_rereg(struct ibv_mr *mr, int change, struct ibv_pd *pd,
		  const struct ibv_mr_init_attr *attr, enum ibv_rereg_mr_err_code *verdict)
{
	struct mlx5_context *context = mlx5_context_of(mr->context);
	void *value = forget(context, mr->lkey);
	int error = vb_uverbs_rereg_mr(mr, change, pd, attr, verdict);

	if (!error && (change & IBV_REREG_MR_CHANGE_TRANSLATION))
		value = difference(attr);
	error = remember("ibv_rereg_mr", context, mr->lkey, value) ?: error;
	if (!error) {
		mlx5_pd_count(pd, 1);
		mlx5_pd_count(mr->pd, -1);
	}
	return error;
}

int mlx5_mr_dereg(struct ibv_mr *mr)
{
	struct mlx5_context *context = mlx5_context_of(mr->context);
	void *value = forget(context, mr->lkey);
	struct ibv_pd *pd = mr->pd;
	int error = vb_uverbs_dereg_mr(mr);

	if (error)
		remember("ibv_dereg_mr", context, mr->lkey, value);
	else
		mlx5_pd_count(pd, -1);
	return error;
}

int mlx5_mr_import(struct ibv_pd *pd, uint32_t handle, struct ibv_mr **imported)
{
	int error = vb_uverbs_import_mr(pd, handle, imported);

	if (!error)
		mlx5_pd_count(pd, 1);
	return error;
}

int mlx5_mr_unimport(struct ibv_mr *mr)
{
	mlx5_pd_count(mr->pd, -1);
	return vb_uverbs_unimport_mr(mr);
}

void *mlx5_mr_locate(struct mlx5_context *context, const struct mlx5_pointer *pointer)
{
	void *value = mlx_table_find(&context->regions, index_of(be32toh(pointer->lkey)));

	if (value == UNMAPPED)
		return NULL;
	return (void *)((uintptr_t)be64toh(pointer->address) + (uintptr_t)value);
}
