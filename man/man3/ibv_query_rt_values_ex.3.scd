ibv_query_rt_values_ex(3)

# NAME

ibv_query_rt_values_ex - read a device's clock

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_rt_values_ex(struct ibv_context *context,
                           struct ibv_values_ex *values);
```

# DESCRIPTION

With *IBV_VALUES_MASK_RAW_CLOCK* in _values->comp_mask_, the call reads the
clock that stamps completions into _values->raw_clock_. With a mask of 0 it
reads nothing.

Despite its type, the result is a count of cycles, all of it in _tv_nsec_;
_tv_sec_ is 0. _hca_core_clock_, from *ibv_query_device_ex*(3), gives the cycles
in a millisecond. Where a long has 32 bits, only the low 32 are returned.

# RETURN VALUE

0 or an errno value.

# ERRORS

*EINVAL*
	_values_ is NULL, or its _comp_mask_ has another bit.

*EOPNOTSUPP*
	The device is neither a software device nor mlx5, or the kernel does not map
	that adapter's clock.

# NOTES

A software device's clock is *CLOCK_MONOTONIC*, in nanoseconds.

# SEE ALSO

*ibv_create_cq_ex*(3), *ibv_query_device*(3)
