ibv_open_device(3)

# NAME

ibv_open_device, ibv_close_device - open and close a device context

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_context *ibv_open_device(struct ibv_device *device);
int ibv_close_device(struct ibv_context *context);
```

# DESCRIPTION

*ibv_open_device*() creates a context on _device_. Every other object belongs to
one context, and objects of different contexts cannot be combined. A process may
open a device more than once.

The caller may read these fields:

_device_
	The device.

_async_fd_
	Readable while an event waits for *ibv_get_async_event*(3). The caller may
	poll it and make it non-blocking.

_cmd_fd_
	The descriptor that carries commands to the kernel, and that
	*ibv_import_device*(3) takes. soft0 has no commands, and repeats _async_fd_
	here.

_num_comp_vectors_
	The number of completion vectors among which *ibv_create_cq*(3) chooses.

*ibv_close_device*() ends the context and closes its descriptors. Destroy its
objects first, and stop any thread that waits for its events. Objects that
remain do not make the call fail, but must not be used or destroyed afterwards.
soft0 frees them; on a kernel device their memory in the process is lost.

# RETURN VALUE

*ibv_open_device*() returns the context, or NULL with _errno_ set.

*ibv_close_device*() returns 0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	_device_ or _context_ is NULL, which is the only way for
	*ibv_close_device*() to fail. On soft0, *VERBENA_COPY* is neither *auto* nor
	*ring*, or *VERBENA_PTRACEABLE* neither *on* nor *off*.

*EACCES*
	The user may not read and write the device's node. On soft0, the fabric
	directory is another user's, or is open to others.

*EPERM*
	The device cgroup forbids the node, or the device belongs to another network
	namespace.

*ENOENT*
	The node does not exist: the device is gone, or the container was not given
	it. On soft0, the parent of the fabric directory does not exist.

*ENODEV*
	The file in _/dev/infiniband_ is not this device's node.

*EAGAIN*
	The rdma cgroup allows no more contexts.

*ENOMEM*, *EMFILE*, *ENFILE*
	Memory, the adapter's doorbell pages or descriptors are short.

*EIO*
	The adapter has been removed or has failed.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

On soft0, a process has a helper thread from its first QP or connection until
its last context closes. Until then, *pthread_exit*() in the main thread does
not end the process.

# SEE ALSO

*ibv_alloc_pd*(3), *ibv_fork_init*(3), *ibv_get_device_list*(3),
*ibv_query_device*(3), *ibv_query_port*(3)
