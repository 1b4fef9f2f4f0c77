rdma_create_event_channel(3)

# NAME

rdma_create_event_channel, rdma_destroy_event_channel - open and close a queue
of connection events

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

struct rdma_event_channel *rdma_create_event_channel(void);
void rdma_destroy_event_channel(
        struct rdma_event_channel *channel);
```

# DESCRIPTION

*rdma_create_event_channel*() makes a queue for the events of any number of ids,
on any devices. Its one field, _fd_, is readable while an event waits. Use it
with *poll*(2) or *epoll*(7), or set *O_NONBLOCK* on it, but read events only
with *rdma_get_cm_event*(3).

*rdma_destroy_event_channel*() closes it. Ids that remain lose their connections
and ports, and must still be destroyed; other calls on them give *EBADF*. A
thread that is already waiting on the channel is not woken.

# RETURN VALUE

*rdma_create_event_channel*() returns the channel, or NULL with _errno_ set.

# ERRORS

*ENODEV*
	There is no RDMA device, the kernel's module rdma_ucm is not loaded, or
	_/dev/infiniband/rdma_cm_ is missing. *verbena-run*(1) gives a program a
	device in software.

*EACCES*
	The user may not open _/dev/infiniband/rdma_cm_.

*EMFILE*, *ENFILE*, *ENOMEM*
	Out of descriptors or memory. A channel takes up to three descriptors.

# NOTES

If the process has a software device, the call succeeds without the kernel's
connection manager, and only software devices connect.

# SEE ALSO

*rdma_create_id*(3), *rdma_get_cm_event*(3), *rdma_cm*(7)
