ibv_get_device_name(3)

# NAME

ibv_get_device_name, ibv_get_device_guid, ibv_get_device_index - identify a device

# SYNOPSIS

```
#include <infiniband/verbs.h>

const char *ibv_get_device_name(struct ibv_device *device);
__be64 ibv_get_device_guid(struct ibv_device *device);
int ibv_get_device_index(struct ibv_device *device);
```

# DESCRIPTION

These calls take a device from *ibv_get_device_list*(3), or a context's
_device_. It need not be open.

The name is the one that administrators see. When the kernel renames a device,
the next listing rewrites the string in place.

The GUID is the node GUID. soft0's derives from the boot and the fabric
directory, so it is the same in all the processes that can reach each other.

The index is the number by which RDMA netlink knows the device. It survives
renaming.

# RETURN VALUE

*ibv_get_device_name*() returns a string that belongs to the library.

*ibv_get_device_guid*() returns the GUID in network byte order.

*ibv_get_device_index*() returns the index, or -1 for a device that has none: a
software device, and any that was found through sysfs. That is no failure, and
does not set _errno_.

# ERRORS

*EINVAL*
	_device_ is NULL. The calls then return NULL, 0 and -1 respectively, with
	_errno_ set.

# SEE ALSO

*ibv_get_device_list*(3), *ibv_query_device*(3)
