ibv_alloc_dm(3)

# NAME

ibv_alloc_dm, ibv_free_dm, ibv_memcpy_to_dm, ibv_memcpy_from_dm, ibv_reg_dm_mr - use memory on the device

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_dm *ibv_alloc_dm(struct ibv_context *context,
                            struct ibv_alloc_dm_attr *attr);
int ibv_free_dm(struct ibv_dm *dm);
int ibv_memcpy_to_dm(struct ibv_dm *dm, uint64_t offset,
                     const void *from, size_t length);
int ibv_memcpy_from_dm(void *to, struct ibv_dm *dm, uint64_t offset,
                       size_t length);
struct ibv_mr *ibv_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm,
                             uint64_t offset, size_t length,
                             unsigned int access);
```

# DESCRIPTION

Device memory has no address in the process. The program reaches it by copying,
and work requests reach it through a region.

*ibv_alloc_dm*() allocates _attr->length_ bytes, aligned to 2 to the power
_attr->log_align_req_. _attr->comp_mask_ must be 0. _max_dm_size_, from
*ibv_query_device_ex*(3), is how much the device has. *ibv_free_dm*() releases
the allocation.

*ibv_memcpy_to_dm*() and *ibv_memcpy_from_dm*() copy _length_ bytes to or from
_offset_ in it. Both numbers must be multiples of 4.

*ibv_reg_dm_mr*() registers _length_ bytes of it, from _offset_. _access_ is as
in *ibv_reg_mr*(3), and must include *IBV_ACCESS_ZERO_BASED*: requests name the
region's first byte as 0. *ibv_dereg_mr*(3) destroys the region.

# RETURN VALUE

*ibv_alloc_dm*() and *ibv_reg_dm_mr*() return the object, or NULL with _errno_
set. The others return 0 or an errno value.

# ERRORS

*ibv_alloc_dm*():

*EOPNOTSUPP*
	The device is not a software device.

*EINVAL*
	_attr_ is NULL; _length_ is 0 or exceeds _max_dm_size_; _log_align_req_
	exceeds 18; or _comp_mask_ is not 0.

*ENOMEM*
	Too little of the device's memory is free.

*ibv_free_dm*():

*EBUSY*
	A region is still registered on it.

The copies:

*EFAULT*
	The range leaves the allocation.

*EINVAL*
	_offset_ or _length_ is not a multiple of 4, or the host's pointer is NULL.

*ibv_reg_dm_mr*():

*EINVAL*
	_dm_ is NULL or another context's; the range leaves it; or _access_ lacks
	*IBV_ACCESS_ZERO_BASED*, has *IBV_ACCESS_ON_DEMAND*, or is invalid for any
	region.

*ENOMEM*
	The device's _max_mr_ is reached, or memory is short.

*verbena_last_error*(3) names the cause.

# NOTES

A software device has 256 KiB for each process, and zeroes each allocation.

# SEE ALSO

*ibv_import_dm*(3), *ibv_query_device*(3), *ibv_reg_mr*(3)
