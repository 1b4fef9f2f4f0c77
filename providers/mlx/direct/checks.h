/* What the direct verbs ask of their arguments. A check returns 0, or records why not. */
#ifndef VB_PROVIDERS_MLX_DIRECT_CHECKS_H
#define VB_PROVIDERS_MLX_DIRECT_CHECKS_H

#include <infiniband/mlx5dv.h>
#include <inttypes.h>

#include "providers/mlx/mlx5/objects.h"

static inline int as_errno(int error)
{
	if (error)
		errno = error;
	return error;
}

static inline int check_device(const char *call, struct ibv_device *device)
{
	if (!mlx5dv_is_supported(device))
		return vb_fail(EOPNOTSUPP, "%s: %s is no mlx5 device", call,
			       device ? device->name : "NULL");
	return 0;
}

static inline int check_context(const char *call, struct ibv_context *context)
{
	return check_device(call, context ? context->device : NULL);
}

static inline int check_bits(const char *call, const char *field, uint64_t bits, uint64_t offered)
{
	if (bits & ~offered)
		return vb_fail(EOPNOTSUPP, "%s: %s has 0x%" PRIx64 ", which Verbena does not offer",
			       call, field, bits & ~offered);
	return 0;
}

static inline int require(const char *call, const char *name, const void *pointer)
{
	return pointer ? 0 : vb_fail(EINVAL, "%s: %s is NULL", call, name);
}

#define REQUIRE(pointer) require(__func__, #pointer, pointer)

#endif
