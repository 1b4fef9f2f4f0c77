rdma_get_local_addr(3)

# NAME

rdma_get_local_addr, rdma_get_peer_addr, rdma_get_src_port, rdma_get_dst_port -
read an id's addresses

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

struct sockaddr *rdma_get_local_addr(struct rdma_cm_id *id);
struct sockaddr *rdma_get_peer_addr(struct rdma_cm_id *id);
__be16 rdma_get_src_port(struct rdma_cm_id *id);
__be16 rdma_get_dst_port(struct rdma_cm_id *id);
```

# DESCRIPTION

An id has its local address once it is bound, and both once
*RDMA_CM_EVENT_ADDR_RESOLVED* or its connection request has been taken.

# RETURN VALUE

The addresses point into the id, and are all zero until they are known. The
ports are in network byte order, and 0 until they are known. The port of an
*AF_IB* address is the low 16 bits of its service id.

# ERRORS

They cannot fail.

# SEE ALSO

*rdma_bind_addr*(3), *rdma_resolve_addr*(3), *rdma_cm*(7)
