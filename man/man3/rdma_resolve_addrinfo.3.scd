rdma_resolve_addrinfo(3)

# NAME

rdma_resolve_addrinfo, rdma_query_addrinfo - look up addresses without waiting

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node,
                          const char *service,
                          const struct rdma_addrinfo *hints);
int rdma_query_addrinfo(struct rdma_cm_id *id,
                        struct rdma_addrinfo **info);
```

# DESCRIPTION

*rdma_resolve_addrinfo*() does the work of *rdma_getaddrinfo*(3) on a thread of
its own, and ends with *RDMA_CM_EVENT_ADDRINFO_RESOLVED* or
*RDMA_CM_EVENT_ADDRINFO_ERROR*. It copies its arguments, and does not bind the
id. *rdma_destroy_id*(3) waits for a look-up under way.

*rdma_query_addrinfo*() hands over the result, once. Free it with
*rdma_freeaddrinfo*(3).

# RETURN VALUE

0, or -1 with _errno_ set. A synchronous id waits for the event.

# ERRORS

*EBUSY*
	The id's previous look-up has not finished.

*EINVAL*
	The service or the hints are wrong, or _info_ is NULL.

*ENOENT*
	_node_ is empty or too long; or no result waits.

*EOPNOTSUPP*
	The hints have *RAI_SA*.

*EAGAIN*, *ENOMEM*
	No thread can be started; out of memory.

The error event's status is a negated *ENOENT* for an unknown name, *EAGAIN* or
*EIO* if the resolver failed for now or for good, or *EINVAL* for an unknown
service.

# SEE ALSO

*rdma_get_cm_event*(3), *rdma_cm*(7)
