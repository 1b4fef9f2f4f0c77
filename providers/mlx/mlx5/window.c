/* Memory windows. They are bound and invalidated by requests that rewrite a window's key. */
#include <inttypes.h>

#include "providers/mapped/window.h"
#include "providers/mlx/mlx5/mlx5.h"

#define TAG_MASK 0xffU
#define ANY_QP MLX5_24_BITS

#define WINDOW_ACCESS                                                                              \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |               \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_ZERO_BASED)

int mlx5_mw_alloc(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw **created)
{
	int error = vb_uverbs_alloc_mw(pd, type, created);

	if (!error)
		mlx5_pd_count(pd, 1);
	return error;
}

int mlx5_mw_dealloc(struct ibv_mw *mw)
{
	struct ibv_pd *pd = mw->pd;
	int error = vb_uverbs_dealloc_mw(mw);

	if (!error)
		mlx5_pd_count(pd, -1);
	return error;
}

/* Starts a request that frees `key`, and gives it the tag of `new_key`. */
static struct mlx5_umr *put_unbinding(struct mlx5_qp *qp, enum ibv_mw_type type, uint32_t key,
				      uint32_t new_key)
{
	struct mlx5_control *control = qp->draft.control;
	struct mlx5_umr *umr = (void *)(control + 1);
	bool tied = type == IBV_MW_TYPE_2;

	control->operand = htobe32(key);
	control->units = 2 * MLX5_BLOCK_UNITS;
	/* It ignores any data, which lands beyond all that the ring can use. */
	qp->draft.data = (char *)qp->buffer.memory.start + qp->buffer.memory.size -
			 (size_t)qp->base.sq.max_sge * MLX5_UNIT;
	*umr = (struct mlx5_umr){
		.flags = MLX5_UMR_INLINE | MLX5_UMR_HAS_OFFSET | (tied ? MLX5_UMR_CHECK_QP : 0),
		.fields = htobe64(MLX5_SET_FREE | MLX5_SET_TAG | (tied ? MLX5_SET_QP : 0)),
		.state = MLX5_KEY_IS_FREE,
		.qp_num_tag = htobe32(ANY_QP << 8 | (new_key & TAG_MASK)),
	};
	return umr;
}

int mlx5_encode_invalidation(struct mlx5_qp *qp, uint32_t rkey)
{
	put_unbinding(qp, IBV_MW_TYPE_2, rkey, 0);
	return 0;
}

static uint8_t key_access(unsigned int access)
{
	return (access & IBV_ACCESS_LOCAL_WRITE ? MLX5_LOCAL_WRITE : 0) |
	       (access & IBV_ACCESS_REMOTE_READ ? MLX5_REMOTE_READ : 0) |
	       (access & IBV_ACCESS_REMOTE_WRITE ? MLX5_REMOTE_WRITE : 0) |
	       (access & IBV_ACCESS_REMOTE_ATOMIC ? MLX5_REMOTE_ATOMIC : 0);
}

/* The window's translation is one pointer into its region, padded to a block. */
static void put_range(struct mlx5_umr *umr, const struct ibv_mw_bind_info *info)
{
	struct mlx5_pointer *translation = memset(umr + 1, 0, MLX5_BLOCK);

	umr->translation_units = htobe16(MLX5_BLOCK_UNITS);
	umr->fields |= htobe64(MLX5_SET_LENGTH | MLX5_SET_START | MLX5_SET_ACCESS);
	umr->state = 0;
	umr->access = key_access(info->mw_access_flags);
	umr->start = info->mw_access_flags & IBV_ACCESS_ZERO_BASED ? 0 : htobe64(info->addr);
	umr->length = htobe64(info->length);
	*translation = (struct mlx5_pointer){ htobe32(info->length), htobe32(info->mr->lkey),
					      htobe64(info->addr) };
}

static int check_bind(const char *call, const struct mapped_qp *qp, const struct ibv_mw *mw,
		      const struct ibv_mw_bind_info *info)
{
	int error = mapped_check_bind(call, qp, mw, info);

	if (error)
		return error;
	if (info->length && (info->mw_access_flags & ~WINDOW_ACCESS))
		return mapped_refuse(EINVAL, call, qp,
				     "mw_access_flags has the unsuitable bits 0x%x",
				     info->mw_access_flags & ~WINDOW_ACCESS);
	if (info->length > MLX5_MAX_LENGTH)
		return mapped_refuse(EOPNOTSUPP, call, qp,
				     "the window has %" PRIu64 " bytes, and may have up to 2 GiB",
				     info->length);
	return 0;
}

int mlx5_encode_bind(const char *call, struct mlx5_qp *qp, const struct ibv_mw *mw, uint32_t rkey,
		     struct ibv_mw_bind_info info)
{
	int error = check_bind(call, &qp->base, mw, &info);
	struct mlx5_umr *umr;

	if (error)
		return error;
	umr = put_unbinding(qp, mw->type, mw->rkey, rkey);
	if (!info.length)
		return 0;
	put_range(umr, &info);
	qp->draft.control->units += MLX5_BLOCK_UNITS;
	if (mw->type == IBV_MW_TYPE_2) {
		umr->flags = MLX5_UMR_INLINE | MLX5_UMR_HAS_OFFSET | MLX5_UMR_CHECK_FREE;
		umr->qp_num_tag = htobe32(qp->base.uverbs.ibv.qp_num << 8 | (rkey & TAG_MASK));
	}
	return 0;
}
