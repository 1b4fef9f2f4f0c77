mlx5dv_open_device(3)

# NAME

mlx5dv_open_device, mlx5dv_is_supported, mlx5dv_query_device, mlx5dv_query_port,
mlx5dv_set_context_attr - open and query an mlx5 adapter

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>

struct ibv_context *mlx5dv_open_device(
        struct ibv_device *device,
        struct mlx5dv_context_attr *attr);
bool mlx5dv_is_supported(struct ibv_device *device);
int mlx5dv_query_device(struct ibv_context *ctx_in,
                        struct mlx5dv_context *attrs_out);
int mlx5dv_query_port(struct ibv_context *context,
                      uint32_t port_num, struct mlx5dv_port *info);
int mlx5dv_set_context_attr(struct ibv_context *context,
                            enum mlx5dv_set_ctx_attr_type type,
                            void *attr);
```

# DESCRIPTION

Link with *-lmlx5*. *mlx5dv_is_supported*() tells whether the mlx5 provider
drives _device_.

*mlx5dv_open_device*() is *ibv_open_device*(3) for such a device. _attr_ must be
NULL, or have no _flags_ and no _comp_mask_. Any context of the device serves
for direct verbs.

*mlx5dv_query_device*() reports the _flags_ for CQE version 1, padding and
BlueFlame, and the clock's register and update period. Ask for optional fields
in _comp_mask_, which comes back with those that were filled.

*mlx5dv_query_port*() reports what the kernel knows of a port of the embedded
switch. _info->flags_ tells which fields are valid.

*mlx5dv_set_context_attr*() takes *MLX5DV_CTX_ATTR_BUF_ALLOCATORS* and a _struct
mlx5dv_ctx_allocators_. The rings and doorbell records of later queues then come
from its _alloc_ and go to its _free_, each of which is passed _data_. They are
asked for whole pages, and should align to one. Creating a queue fails with
*EINVAL* if the memory is not aligned to 64 bytes, and with *ENOMEM* if _alloc_
gives NULL.

# RETURN VALUE

*mlx5dv_open_device*() returns the context, or NULL with _errno_ set. Those that
return int give 0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	The device is not mlx5; _attr_ asks for DEVX or anything else; or _type_ is
	unknown.

*EINVAL*
	The structure to fill or read is NULL; there is no port _port_num_; or only
	one of _alloc_ and _free_ is given.

*mlx5dv_open_device*() also fails as *ibv_open_device*(3) does, and the queries
with the kernel's error.

# NOTES

The mlx5 provider has run on a model of the adapter, never on a physical one.

# SEE ALSO

*mlx5dv_create_qp*(3), *mlx5dv_init_obj*(3), *mlx5dv_get_clock_info*(3),
*mlx5dv_unsupported*(3), *verbena*(7)
