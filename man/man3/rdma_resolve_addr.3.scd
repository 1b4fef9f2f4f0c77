rdma_resolve_addr(3)

# NAME

rdma_resolve_addr, rdma_resolve_route - find the device and the path to a peer

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_resolve_addr(struct rdma_cm_id *id,
                      struct sockaddr *src_addr,
                      struct sockaddr *dst_addr, int timeout_ms);
int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms);
```

# DESCRIPTION

*rdma_resolve_addr*() chooses the local device that reaches _dst_addr_, and
binds the id. _src_addr_ may be NULL, and is ignored if the id is bound. It ends
with *RDMA_CM_EVENT_ADDR_RESOLVED*; once that is taken, _id->verbs_ is set and
the QP can be made.

*rdma_resolve_route*() then finds the path, and ends with
*RDMA_CM_EVENT_ROUTE_RESOLVED*, after which the id can connect.

_timeout_ms_ bounds each wait for the network. After an error event, the same
call may be made again.

# RETURN VALUE

0 if the operation has started, or -1 with _errno_ set. On a synchronous id they
wait, and an error event's status becomes _errno_.

# ERRORS

*EINVAL*
	_dst_addr_ is NULL; the two addresses differ in family; the id is listening
	or past this step; or the event of the step before has not been taken. The
	kernel also refuses to resolve a route with a _timeout_ms_ of 0.

*EADDRNOTAVAIL*, *EADDRINUSE*
	_src_addr_ cannot be bound; see *rdma_bind_addr*(3).

*ENODEV*
	*rdma_resolve_route*() on RoCE, to a loopback or wildcard address. Use the
	address of the device's own interface.

*ENOMEM*
	There is no memory to set aside for the events.

These come negated, as the status of *RDMA_CM_EVENT_ADDR_ERROR* or
*RDMA_CM_EVENT_ROUTE_ERROR*:

*EHOSTUNREACH*, *ENETUNREACH*
	There is no route to the address. soft0 reaches only this host.

*ENODEV*
	The route leaves by an interface that has no RDMA device.

*ETIMEDOUT*
	No host answered ARP or neighbour discovery; or, for a route, no subnet
	manager did.

# SEE ALSO

*rdma_getaddrinfo*(3), *rdma_create_qp*(3), *rdma_connect*(3), *rdma_cm*(7)
