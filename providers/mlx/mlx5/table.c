/*
 * QPs by the key that their completions have: a user index of our choosing, or in version 0 their
 * number. A QP leaves the table only once its CQs hold nothing of it, so a poll, which has its CQ
 * locked, needs no other lock to look.
 */
#include <stdlib.h>

#include "providers/mlx/mlx5/mlx5.h"

/* The stack has room for every index, so that freeing one cannot fail. */
static int take_index(const char *call, struct mlx5_indexes *pool, uint32_t *index)
{
	if (pool->vacancies) {
		*index = pool->vacant[--pool->vacancies];
		return 0;
	}
	if (pool->count == MLX5_NO_USER_INDEX)
		return vb_fail(ENOMEM, "%s: a context can have %u QPs and XRC SRQs", call,
			       pool->count);
	if (pool->count == pool->room) {
		uint32_t room = 2 * pool->room ?: 64;
		uint32_t *vacant = reallocarray(pool->vacant, room, sizeof(*vacant));

		if (!vacant)
			return vb_fail(ENOMEM, "%s: no memory for a user index", call);
		pool->vacant = vacant;
		pool->room = room;
	}
	*index = pool->count++;
	return 0;
}

int mlx5_index_alloc(const char *call, struct mlx5_context *context, uint32_t *index)
{
	int error;

	*index = MLX5_NO_USER_INDEX;
	pthread_mutex_lock(&context->mutex);
	error = context->limits.cqe_version ? take_index(call, &context->indexes, index) : 0;
	pthread_mutex_unlock(&context->mutex);
	return error;
}

void mlx5_index_free(struct mlx5_context *context, uint32_t index)
{
	pthread_mutex_lock(&context->mutex);
	if (index != MLX5_NO_USER_INDEX)
		context->indexes.vacant[context->indexes.vacancies++] = index;
	pthread_mutex_unlock(&context->mutex);
}

static void purge(struct mlx5_qp *qp, bool unless_superseded)
{
	const struct ibv_qp *ibv = &qp->base.uverbs.ibv;
	struct ibv_cq *cqs[] = { ibv->recv_cq, ibv->send_cq };

	for (size_t i = !cqs[0] || cqs[0] == cqs[1]; i < VB_ARRAY_SIZE(cqs); i++) {
		struct mlx5_cq *cq = mlx5_cq_of(cqs[i]);

		mlx5_lock(&cq->base.ring.lock, cq->locked);
		if (!unless_superseded || !qp->superseded)
			mlx5_cq_purge(cq, qp, ibv->srq ? mlx5_srq_of(ibv->srq) : NULL);
		vb_spin_unlock(&cq->base.ring.lock);
	}
}

void mlx5_table_purge(struct mlx5_qp *qp)
{
	purge(qp, true);
}

int mlx5_table_add(struct mlx5_context *context, struct mlx5_qp *qp)
{
	struct mlx5_qp *earlier;
	int error;

	qp->key = context->limits.cqe_version ? qp->index : qp->base.uverbs.ibv.qp_num;
	pthread_mutex_lock(&context->mutex);
	earlier = mlx_table_find(&context->qps, qp->key);
	/* Its destroy may be waiting for this very thread to acknowledge an event. */
	if (earlier) {
		earlier->superseded = true;
		purge(earlier, false);
	}
	error = mlx_table_add("ibv_create_qp", &context->qps, qp->key, qp);
	pthread_mutex_unlock(&context->mutex);
	return error;
}

void mlx5_table_remove(struct mlx5_context *context, struct mlx5_qp *qp)
{
	mlx5_table_purge(qp);
	pthread_mutex_lock(&context->mutex);
	mlx_table_remove(&context->qps, qp->key, qp);
	pthread_mutex_unlock(&context->mutex);
}
