ibv_import_device(3)

# NAME

ibv_import_device, ibv_import_pd, ibv_unimport_pd, ibv_import_mr, ibv_unimport_mr - share a context, its protection domains and its regions between processes

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_context *ibv_import_device(int cmd_fd);
struct ibv_pd *ibv_import_pd(struct ibv_context *context,
                             uint32_t pd_handle);
void ibv_unimport_pd(struct ibv_pd *pd);
struct ibv_mr *ibv_import_mr(struct ibv_pd *pd, uint32_t mr_handle);
void ibv_unimport_mr(struct ibv_mr *mr);
```

# DESCRIPTION

Several processes can use one kernel context, and so register a buffer once
between them. The owner passes a copy of its _cmd_fd_, by fork or over a Unix
socket, together with the _handle_ of each PD and region to share.

*ibv_import_device*() makes a context from that descriptor. On success the
context owns it, and *ibv_close_device*(3) closes it; after a failure it is
still the caller's. Within one process, pass a duplicate. The importer has its
own _async_fd_, which gets the events of the queues that it creates.

*ibv_import_pd*() makes a local PD that stands for _pd_handle_. The handle is
not checked: a wrong one makes the first verb that uses the PD fail.

*ibv_import_mr*() does the same for a region of _pd_, and fetches its _lkey_,
_rkey_ and _length_. Its _addr_ is NULL, so the owner must also pass on the
address that work requests are to use. An imported region cannot be changed with
*ibv_rereg_mr*(3).

*ibv_unimport_pd*() and *ibv_unimport_mr*() free the local structure and leave
the kernel's object alone. *ibv_dealloc_pd*(3) and *ibv_dereg_mr*(3) destroy it
for every process. So one process destroys each object, and the others unimport
it.

# RETURN VALUE

The import calls return the object, or NULL with _errno_ set. The others return
nothing.

# ERRORS

All the import calls:

*EOPNOTSUPP*
	The provider cannot import (see NOTES), or the kernel is too old.

*ENOMEM*
	Memory is short.

*ibv_import_device*():

*EBADF*
	_cmd_fd_ is not open.

*EINVAL*
	It is not a character device, or no context was ever opened on it.

*ENODEV*
	It is not the node of an RDMA device that this process can see.

*ibv_import_pd*() and *ibv_import_mr*():

*EINVAL*
	_context_ or _pd_ is NULL.

*ENOENT*, *EINVAL*
	The context has no region with _mr_handle_.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

soft0 imports nothing, since its objects live in their process. mlx5 and mlx4
cannot import a context, nor mlx4 a PD. Importing works on rxe.

# SEE ALSO

*ibv_alloc_pd*(3), *ibv_import_dm*(3), *ibv_open_device*(3), *ibv_open_xrcd*(3),
*ibv_reg_mr*(3)
