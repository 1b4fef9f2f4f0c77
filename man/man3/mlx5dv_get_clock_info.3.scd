mlx5dv_get_clock_info(3)

# NAME

mlx5dv_get_clock_info, mlx5dv_ts_to_ns - turn an mlx5 timestamp into the time of
day

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>

int mlx5dv_get_clock_info(struct ibv_context *context,
                          struct mlx5dv_clock_info *clock_info);
uint64_t mlx5dv_ts_to_ns(struct mlx5dv_clock_info *info,
                         uint64_t timestamp);
```

# DESCRIPTION

*mlx5dv_get_clock_info*() takes a snapshot: one moment in the adapter's cycles
and in nanoseconds, and the rate between the two.

*mlx5dv_ts_to_ns*() converts a completion's timestamp with it. The counter
wraps, so the timestamp is taken to lie on the nearer side of that moment. Take
a new snapshot within the update period that *mlx5dv_query_device*(3) gives.

# RETURN VALUE

*mlx5dv_get_clock_info*() returns 0 or an errno value. *mlx5dv_ts_to_ns*()
returns nanoseconds.

# ERRORS

*EOPNOTSUPP*
	The device is not mlx5, or the kernel does not share its clock.

*EINVAL*
	_clock_info_ is NULL.

*ENOMEM*
	The kernel's page cannot be mapped.

# SEE ALSO

*ibv_wc_read_completion_ts*(3), *mlx5dv_open_device*(3)
