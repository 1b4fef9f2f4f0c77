/* Direct verbs on a device or a context: opening it, and what it tells of itself. */

/* It makes a verbs call, which must not pass for the program's: see the end of the file. */
#pragma redefine_extname mlx5dv_open_device vb_untraced_mlx5dv_open_device

#include "libibverbs/trace/wrap.h"
#include "providers/mlx/direct/checks.h"

/* A kernel's device keeps its ops inside itself, and only such a device has a driver to ask. */
bool mlx5dv_is_supported(struct ibv_device *device)
{
	return device && vb_device_of(device)->ops == &vb_uverbs_device_of(device)->ops &&
	       vb_uverbs_device_of(device)->driver->id == RDMA_DRIVER_MLX5;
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

/* clang-format off */
TRACE_EXPORT(struct ibv_context *, mlx5dv_open_device,
	(struct ibv_device *device, struct mlx5dv_context_attr *attr), (device, attr),
	vb_trace_text(call, NULL, device ? device->name : NULL);
	STRUCTURE(NULL, attr, HEX_OF(attr, flags)),
	MADE(context))
/* clang-format on */
