/* mlx5dv_init_obj() shows a program the provider's rings, so that it can work them itself. */
#include "providers/mlx/direct/checks.h"

#define INIT_OBJ "mlx5dv_init_obj"

#define KNOWN_OBJECTS                                                                              \
	(MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ | MLX5DV_OBJ_SRQ | MLX5DV_OBJ_AH | MLX5DV_OBJ_PD)

int mlx5dv_init_obj_1_0(struct mlx5dv_obj *objects, uint64_t types);
int mlx5dv_init_obj_1_2(struct mlx5dv_obj *objects, uint64_t types);

#define SHOW_RING(queue)                                                                           \
	{                                                                                          \
		(queue).ring.slots, (queue).depth ? (queue).ring.mask + 1 : 0, (queue).ring.stride \
	}

/* An older structure ends at `comp_mask`. */
static int show_qp(struct ibv_qp *ibv, struct mlx5dv_qp *out)
{
	const struct mlx5_qp *qp = mlx5_qp_of(ibv);

	if (!qp->doorbell)
		return vb_fail(EINVAL, INIT_OBJ "(QP 0x%x): an XRC or DC target has no rings",
			       ibv->qp_num);
	out->dbrec = (__be32 *)qp->record;
	out->sq = (typeof(out->sq))SHOW_RING(qp->base.sq);
	out->rq = (typeof(out->rq))SHOW_RING(qp->base.rq);
	/* With no receives too, programs take it for the start of the buffer. */
	out->rq.buf = qp->buffer.memory.start;
	out->bf.reg = qp->doorbell->reg;
	out->bf.size = qp->doorbell->half;
	out->comp_mask = 0;
	return 0;
}

static int show_cq(struct ibv_cq *ibv, struct mlx5dv_cq *out)
{
	struct mlx5_cq *cq = mlx5_cq_of(ibv);

	cq->exposed = true;
	*out = (struct mlx5dv_cq){
		.buf = cq->buffer.memory.start,
		.dbrec = (__be32 *)cq->record,
		.cqe_cnt = cq->base.ring.mask + 1,
		.cqe_size = cq->base.ring.stride,
		.cq_uar = mlx5_context_of(ibv->context)->arm_page,
		.cqn = cq->number,
	};
	return 0;
}

/* An older structure ends before `srqn`. */
static int show_srq(struct ibv_srq *ibv, struct mlx5dv_srq *out)
{
	const struct mlx5_srq *srq = mlx5_srq_of(ibv);

	out->buf = srq->buffer.memory.start;
	out->dbrec = (__be32 *)srq->record;
	out->stride = srq->base.queue.ring.stride;
	out->head = srq->base.queue.ring.next;
	out->tail = srq->last;
	out->comp_mask &= MLX5DV_SRQ_MASK_SRQN;
	if (out->comp_mask)
		out->srqn = srq->number;
	return 0;
}

static int show_ah(struct ibv_ah *ah, struct mlx5dv_ah *out)
{
	*out = (struct mlx5dv_ah){ .av = (struct mlx5_wqe_av *)&mlx5_ah_of(ah)->address };
	return 0;
}

static int show_pd(struct ibv_pd *ibv, struct mlx5dv_pd *out)
{
	const struct mlx5_pd *pd = mlx5_pd_of(ibv);

	if (!pd->has_number)
		return vb_fail(EOPNOTSUPP, INIT_OBJ ": the number of an imported PD is not known");
	*out = (struct mlx5dv_pd){ .pdn = pd->number };
	return 0;
}

static int check_pair(const char *name, const void *in, const void *out)
{
	if (!in || !out)
		return vb_fail(EINVAL, INIT_OBJ ": %s.%s is NULL", name, in ? "out" : "in");
	return 0;
}

#define CHECK(name)                                                                                \
	(check_pair(#name, objects->name.in, objects->name.out)                                    \
		 ?: check_context(INIT_OBJ, objects->name.in->context))
#define SHOW(type, name)                                                                           \
	(types & MLX5DV_OBJ_##type                                                                 \
		 ? CHECK(name) ?: show_##name(objects->name.in, objects->name.out)                 \
		 : 0)

int mlx5dv_init_obj_1_2(struct mlx5dv_obj *objects, uint64_t types)
{
	int error = check_bits(INIT_OBJ, "obj_type", types, KNOWN_OBJECTS);

	error = error ?: require(INIT_OBJ, "obj", objects);
	error = error ?: SHOW(QP, qp);
	error = error ?: SHOW(CQ, cq);
	error = error ?: SHOW(SRQ, srq);
	error = error ?: SHOW(AH, ah);
	return as_errno(error ?: SHOW(PD, pd));
}

/* In this version, `cq_uar` is where the page's address is kept. */
int mlx5dv_init_obj_1_0(struct mlx5dv_obj *objects, uint64_t types)
{
	int error = mlx5dv_init_obj_1_2(objects, types);

	if (!error && (types & MLX5DV_OBJ_CQ))
		objects->cq.out->cq_uar = &mlx5_context_of(objects->cq.in->context)->arm_page;
	return error;
}

__asm__(".symver mlx5dv_init_obj_1_0, mlx5dv_init_obj@MLX5_1.0");
__asm__(".symver mlx5dv_init_obj_1_2, mlx5dv_init_obj@@MLX5_1.2");
