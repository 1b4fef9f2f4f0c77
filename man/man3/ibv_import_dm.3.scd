ibv_import_dm(3)

# NAME

ibv_import_dm, ibv_unimport_dm, ibv_dm_export_dmabuf_fd - share device memory (not supported)

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_dm *ibv_import_dm(struct ibv_context *context,
                             uint32_t dm_handle);
void ibv_unimport_dm(struct ibv_dm *dm);
int ibv_dm_export_dmabuf_fd(struct ibv_dm *dm);
```

# DESCRIPTION

In the verbs interface, *ibv_import_dm*() and *ibv_unimport_dm*() take and drop
a reference to device memory in a shared context, and
*ibv_dm_export_dmabuf_fd*() offers such memory to other drivers as a dma-buf.

No Verbena provider implements them. They are exported so that programs which
refer to them load.

# RETURN VALUE

*ibv_import_dm*() returns NULL and *ibv_dm_export_dmabuf_fd*() returns -1, with
_errno_ set. *ibv_unimport_dm*() frees nothing.

# ERRORS

*EOPNOTSUPP*
	Always.

# SEE ALSO

*ibv_alloc_dm*(3), *ibv_import_device*(3)
