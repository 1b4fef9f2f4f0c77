rdma_get_devices(3)

# NAME

rdma_get_devices, rdma_free_devices - list the contexts that ids use

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

struct ibv_context **rdma_get_devices(int *num_devices);
void rdma_free_devices(struct ibv_context **list);
```

# DESCRIPTION

*rdma_get_devices*() opens every device, and lists the very contexts that appear
as _id->verbs_. A program can so make its PDs and CQs before any id has a
device; objects from its own *ibv_open_device*(3) would not do. _num_devices_
may be NULL.

*rdma_free_devices*() frees the list, and leaves the contexts open. Never close
them. That of a removed device is closed by a later call, once no id or list has
it.

# RETURN VALUE

An array that ends with NULL; or NULL with _errno_ set.

# ERRORS

*ENODEV*
	There is no RDMA device that can be used.

*ENOMEM*
	Out of memory.

# SEE ALSO

*ibv_get_device_list*(3), *rdma_create_event_channel*(3), *rdma_cm*(7)
