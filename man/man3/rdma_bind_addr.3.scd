rdma_bind_addr(3)

# NAME

rdma_bind_addr - give an id its local address and port

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr);
```

# DESCRIPTION

_addr_ is of the family *AF_INET*, *AF_INET6* or *AF_IB*. Port 0 takes a free
port, which *rdma_get_src_port*(3) then tells.

A specific address ties the id to the first device that owns it, and sets
_id->verbs_. The wildcard covers every device and leaves _id->verbs_ NULL. The
IPv6 wildcard takes IPv4 too, unless *RDMA_OPTION_ID_AFONLY* is set.

A client need not bind: *rdma_resolve_addr*(3) does that.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	_addr_ is NULL or of another family; the id is bound already; or a
	link-local address lacks its _sin6_scope_id_.

*EADDRINUSE*
	Another id holds the port.

*EADDRNOTAVAIL*
	The address is not this host's, or no port is free. The kernel also gives
	this when a wildcard id holds the port.

*ENODEV*
	The address is on an interface that has no RDMA device.

*EACCES*
	On a kernel device, the port is below 1024 and the process lacks
	*CAP_NET_BIND_SERVICE*.

*EPROTONOSUPPORT*
	The service id of an *AF_IB* address is not in the id's port space.

*EOPNOTSUPP*
	The device does not connect the id's type of QP. soft0 connects RC, UD and
	XRC, a software RoCE device RC and UD, and a software iWARP device RC.

# NOTES

soft0 owns 127.0.0.0/8, ::1 and the addresses of this host's interfaces. Its
ports belong to the fabric directory, not to TCP or a network namespace, and any
user may bind any port.

A software RoCE or iWARP device gets the addresses of its interface before soft0
does. A software RoCE device's ports belong to that interface, in its network
namespace. A software iWARP device's ports are TCP's.

Where no device owns loopback, binding it with port 0 still succeeds, since
libfabric requires that. The id has no device or port, and *rdma_listen*(3) and
*rdma_resolve_addr*(3) fail with *EADDRNOTAVAIL*.

# SEE ALSO

*rdma_listen*(3), *rdma_set_option*(3), *rdma_cm*(7)
