ibv_create_counters(3)

# NAME

ibv_create_counters, ibv_destroy_counters, ibv_attach_counters_point_flow, ibv_read_counters - count the packets that a flow matches

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_counters *ibv_create_counters(
        struct ibv_context *context,
        struct ibv_counters_init_attr *attr);
int ibv_destroy_counters(struct ibv_counters *counters);
int ibv_attach_counters_point_flow(struct ibv_counters *counters,
        struct ibv_counter_attach_attr *attr,
        struct ibv_flow *flow);
int ibv_read_counters(struct ibv_counters *counters,
                      uint64_t *values, uint32_t count,
                      uint32_t flags);
```

# DESCRIPTION

A counters object is an array of 64-bit values that flows feed. A flow names it
in an *IBV_FLOW_SPEC_ACTION_COUNT* specification. It is unrelated to the
completion counters of *ibv_create_comp_cntr*(3).

*ibv_create_counters*() creates one, and *ibv_destroy_counters*() destroys it.
_attr->comp_mask_ must be 0.

*ibv_attach_counters_point_flow*() says that the value at _attr->index_ counts
_attr->counter_desc_, which is *IBV_COUNTER_PACKETS* or *IBV_COUNTER_BYTES*.
With a NULL _flow_, that holds for the flows created later.

*ibv_read_counters*() stores the first _count_ values in _values_.
*IBV_READ_COUNTERS_ATTR_PREFER_CACHED* in _flags_ lets the driver answer with
values that it read earlier.

# RETURN VALUE

*ibv_create_counters*() returns the object, or NULL with _errno_ set. The others
return 0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	The device has no flow counters, as with soft0, rxe and siw; or _comp_mask_
	is not 0. *ibv_attach_counters_point_flow*() gives this on every device.

*EINVAL*
	_attr_ or _values_ is NULL; _flags_ has an undefined bit; no flow feeds the
	counters that are read; or _count_ is too small for them.

*EBUSY*
	A flow still uses the counters to be destroyed.

*ENOMEM*
	The device or the kernel has no room.

*EIO*
	The adapter has been removed or has failed.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

The other three calls go straight to the kernel's driver, and have run only
against a test driver. Without a way to attach a counting point, do not rely on
them to count anything.

# SEE ALSO

*ibv_create_comp_cntr*(3), *ibv_create_flow*(3)
