/* Direct verbs: libmlx5 shows a program the provider's rings, so that it can work them itself. */

/* These make verbs calls, which must not pass for the program's: see the end of the file. */
#pragma redefine_extname mlx5dv_open_device vb_untraced_mlx5dv_open_device
#pragma redefine_extname mlx5dv_create_cq vb_untraced_mlx5dv_create_cq
#pragma redefine_extname mlx5dv_create_qp vb_untraced_mlx5dv_create_qp

#include <infiniband/mlx5dv.h>
#include <inttypes.h>

#include "libibverbs/trace/wrap.h"
#include "providers/mlx/mlx5/mlx5.h"

#define INIT_OBJ "mlx5dv_init_obj"

#define KNOWN_OBJECTS                                                                              \
	(MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ | MLX5DV_OBJ_SRQ | MLX5DV_OBJ_AH | MLX5DV_OBJ_PD)
#define SCATTER_FLAGS                                                                              \
	(MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE | MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE)
#define LOOPBACK_FLAGS                                                                             \
	(MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC | MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC)

int mlx5dv_init_obj_1_0(struct mlx5dv_obj *objects, uint64_t types);
int mlx5dv_init_obj_1_2(struct mlx5dv_obj *objects, uint64_t types);

static int as_errno(int error)
{
	if (error)
		errno = error;
	return error;
}

/* A kernel's device keeps its ops inside itself, and only such a device has a driver to ask. */
bool mlx5dv_is_supported(struct ibv_device *device)
{
	return device && vb_device_of(device)->ops == &vb_uverbs_device_of(device)->ops &&
	       vb_uverbs_device_of(device)->driver->id == RDMA_DRIVER_MLX5;
}

static int check_device(const char *call, struct ibv_device *device)
{
	if (!mlx5dv_is_supported(device))
		return vb_fail(EOPNOTSUPP, "%s: %s is no mlx5 device", call,
			       device ? device->name : "NULL");
	return 0;
}

static int check_context(const char *call, struct ibv_context *context)
{
	return check_device(call, context ? context->device : NULL);
}

static int check_bits(const char *call, const char *field, uint64_t bits, uint64_t offered)
{
	if (bits & ~offered)
		return vb_fail(EOPNOTSUPP, "%s: %s has 0x%" PRIx64 ", which Verbena does not offer",
			       call, field, bits & ~offered);
	return 0;
}

/* The one flag asks for DEVX. */
struct ibv_context *mlx5dv_open_device(struct ibv_device *device, struct mlx5dv_context_attr *attr)
{
	int error = check_device(__func__, device);

	if (!error && attr)
		error = check_bits(__func__, "flags", attr->flags, 0)
				?: check_bits(__func__, "comp_mask", attr->comp_mask, 0);
	return as_errno(error) ? NULL : ibv_open_device(device);
}

static int require(const char *call, const char *name, const void *pointer)
{
	return pointer ? 0 : vb_fail(EINVAL, "%s: %s is NULL", call, name);
}

#define REQUIRE(pointer) require(__func__, #pointer, pointer)
#define ASK(ibv, op, ...) mlx5_context_of(ibv)->direct->op(mlx5_context_of(ibv), __VA_ARGS__)

int mlx5dv_query_device(struct ibv_context *context, struct mlx5dv_context *attr)
{
	int error = check_context(__func__, context) ?: REQUIRE(attr);

	return as_errno(error ?: ASK(context, describe, attr));
}

int _mlx5dv_query_port(struct ibv_context *context, uint32_t port, struct mlx5dv_port *info,
		       size_t size)
{
	struct mlx5dv_port newest = { 0 };
	int error = check_context("mlx5dv_query_port", context) ?: REQUIRE(info);

	error = error ?: ASK(context, query_port, port, &newest);
	if (!error)
		memcpy(memset(info, 0, size), &newest, vb_min(size, sizeof(newest)));
	return as_errno(error);
}

int mlx5dv_set_context_attr(struct ibv_context *ibv, enum mlx5dv_set_ctx_attr_type type, void *attr)
{
	const struct mlx5dv_ctx_allocators *allocators = attr;
	int error = check_context(__func__, ibv) ?: REQUIRE(attr);
	struct mlx5_context *context;

	if (!error && type != MLX5DV_CTX_ATTR_BUF_ALLOCATORS)
		error = vb_fail(EOPNOTSUPP, "%s: type %d is unknown", __func__, type);
	if (!error && !allocators->alloc != !allocators->free)
		error = vb_fail(EINVAL, "%s: give both alloc and free, or neither", __func__);
	if (error)
		return as_errno(error);
	context = mlx5_context_of(ibv);
	pthread_mutex_lock(&context->mutex);
	context->allocators = *allocators;
	pthread_mutex_unlock(&context->mutex);
	return 0;
}

int mlx5dv_get_clock_info(struct ibv_context *ibv, struct mlx5dv_clock_info *info)
{
	struct mlx5_ib_clock_info clock;
	int error = check_context(__func__, ibv) ?: REQUIRE(info);

	if (!error)
		error = mlx5_context_of(ibv)->direct->read_clock(__func__, mlx5_context_of(ibv),
								 &clock);
	if (!error)
		*info = (struct mlx5dv_clock_info){ clock.nsec, clock.cycles, clock.frac,
						    clock.mult, clock.shift,  clock.mask };
	return as_errno(error);
}

static void set_options(struct ibv_context *context, struct mlx5_options options)
{
	*mlx5_context_of(context)->direct->options() = options;
}

static int read_cq_options(const char *call, const struct mlx5dv_cq_init_attr *extra,
			   struct mlx5_options *options)
{
	uint32_t flags = extra->comp_mask & MLX5DV_CQ_INIT_ATTR_MASK_FLAGS ? extra->flags : 0;
	int error = check_bits(call, "comp_mask", extra->comp_mask,
			       MLX5DV_CQ_INIT_ATTR_MASK_FLAGS | MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE);

	error = error ?: check_bits(call, "flags", flags, MLX5DV_CQ_INIT_ATTR_FLAGS_CQE_PAD);
	options->pad_cqes = flags;
	if (error || !(extra->comp_mask & MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE))
		return error;
	options->cqe_size = extra->cqe_size;
	if (extra->cqe_size != 64 && extra->cqe_size != 128)
		return vb_fail(EINVAL, "%s: cqe_size is %u; it must be 64 or 128", call,
			       extra->cqe_size);
	return 0;
}

struct ibv_cq_ex *mlx5dv_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
				   struct mlx5dv_cq_init_attr *extra)
{
	struct mlx5_options options = { 0 };
	int error = check_context(__func__, context);
	struct ibv_cq_ex *cq;

	if (!error && extra)
		error = read_cq_options(__func__, extra, &options);
	if (as_errno(error))
		return NULL;
	set_options(context, options);
	cq = ibv_create_cq_ex(context, attr);
	set_options(context, (struct mlx5_options){ 0 });
	return cq;
}

static int read_create_flags(const char *call, enum ibv_qp_type type, uint32_t flags,
			     struct mlx5_options *options)
{
	if ((flags & LOOPBACK_FLAGS) && type != IBV_QPT_RAW_PACKET)
		return vb_fail(EINVAL,
			       "%s: create_flags allows loopback, which is for raw packet QPs",
			       call);
	if ((flags & SCATTER_FLAGS) == SCATTER_FLAGS)
		return vb_fail(EINVAL, "%s: create_flags both allows and forbids scatter to CQE",
			       call);
	options->never_scatter = flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
	options->always_scatter = flags & MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE;
	if (flags & MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC)
		options->qp_flags |= MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC;
	if (flags & MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC)
		options->qp_flags |= MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC;
	return check_bits(call, "create_flags", flags, SCATTER_FLAGS | LOOPBACK_FLAGS);
}

static int read_dc(const char *call, enum ibv_qp_type type, const struct mlx5dv_dc_init_attr *dc,
		   struct mlx5_options *options)
{
	if (type != IBV_QPT_DRIVER)
		return vb_fail(EINVAL, "%s: a DC QP must have the qp_type IBV_QPT_DRIVER", call);
	if (dc->dc_type == MLX5DV_DCTYPE_DCI) {
		options->qp_flags |= MLX5_QP_FLAG_TYPE_DCI;
	} else if (dc->dc_type == MLX5DV_DCTYPE_DCT) {
		options->qp_flags |= MLX5_QP_FLAG_TYPE_DCT;
		options->dc_key = dc->dct_access_key;
	} else {
		return vb_fail(EINVAL, "%s: dc_type is %d, neither DCI nor DCT", call, dc->dc_type);
	}
	return 0;
}

static int read_qp_options(const char *call, enum ibv_qp_type type,
			   const struct mlx5dv_qp_init_attr *extra, struct mlx5_options *options)
{
	int error =
		check_bits(call, "comp_mask", extra->comp_mask,
			   MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS | MLX5DV_QP_INIT_ATTR_MASK_DC |
				   MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS);

	if (extra->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS)
		error = error ?: read_create_flags(call, type, extra->create_flags, options);
	if (extra->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_DC)
		error = error ?: read_dc(call, type, &extra->dc_init_attr, options);
	if (extra->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_SEND_OPS_FLAGS)
		error = error ?: check_bits(call, "send_ops_flags", extra->send_ops_flags, 0);
	return error;
}

struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				struct mlx5dv_qp_init_attr *extra)
{
	struct mlx5_options options = { 0 };
	int error = check_context(__func__, context) ?: REQUIRE(attr);
	struct ibv_qp *qp;

	if (!error && extra)
		error = read_qp_options(__func__, attr->qp_type, extra, &options);
	if (as_errno(error))
		return NULL;
	set_options(context, options);
	qp = ibv_create_qp_ex(context, attr);
	set_options(context, (struct mlx5_options){ 0 });
	return qp;
}

struct mlx5dv_qp_ex *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp)
{
	if (as_errno(check_context(__func__, qp ? qp->qp_base.context : NULL)))
		return NULL;
	return &mlx5_qp_of(qp)->direct;
}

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

#define SHOW_ONE(name)                                                                             \
	require(INIT_OBJ, #name ".in", objects->name.in) ?: require(INIT_OBJ, #name ".out", objects->name.out) ?: check_context(INIT_OBJ, objects->name.in->context) ?: show_##name(objects->name.in, objects->name.out)
#define SHOW(type, name) (types & MLX5DV_OBJ_##type ? (SHOW_ONE(name)) : 0)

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

/* clang-format off */
TRACE_EXPORT(struct ibv_context *, mlx5dv_open_device,
	(struct ibv_device *device, struct mlx5dv_context_attr *attr), (device, attr),
	vb_trace_text(call, NULL, device ? device->name : NULL);
	STRUCTURE(NULL, attr, HEX_OF(attr, flags)),
	MADE(context))
TRACE_EXPORT(struct ibv_cq_ex *, mlx5dv_create_cq,
	(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr,
	 struct mlx5dv_cq_init_attr *extra),
	(context, attr, extra),
	OBJECT(context, context); STRUCTURE(NULL, attr, INT_OF(attr, cqe));
	STRUCTURE(NULL, extra, HEX_OF(extra, comp_mask)),
	THEN(MADE(cq), INT_OF(result, cqe)))
TRACE_EXPORT(struct ibv_qp *, mlx5dv_create_qp,
	(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
	 struct mlx5dv_qp_init_attr *extra),
	(context, attr, extra),
	OBJECT(context, context); vb_trace_qp_init_ex(call, attr);
	STRUCTURE(NULL, extra, HEX_OF(extra, comp_mask)),
	THEN(MADE(qp), HEX_OF(result, qp_num)))
/* clang-format on */
