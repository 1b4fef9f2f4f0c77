ib_addr_cmp(3)

# NAME

ib_addr_cmp, ib_addr_any, ib_addr_loopback, ib_addr_set - compare and set the
GID of an AF_IB address

# SYNOPSIS

```
#include <infiniband/ib.h>

int ib_addr_cmp(const struct ib_addr *left,
                const struct ib_addr *right);
int ib_addr_any(const struct ib_addr *addr);
int ib_addr_loopback(const struct ib_addr *addr);
void ib_addr_set(struct ib_addr *addr, __be32 first, __be32 second,
                 __be32 third, __be32 fourth);
```

# DESCRIPTION

A _struct sockaddr_ib_ names a port by its GID, _sib_addr_, and a partition by
_sib_pkey_. Its service id, _sib_sid_, is a port space above 16 bits of port,
and _sib_sid_mask_ tells which bits count. All are in network byte order.

*ib_addr_set*() fills a GID from four words, the most significant first.

# RETURN VALUE

*ib_addr_cmp*() orders two GIDs as *memcmp*(3) does. *ib_addr_any*() is true for
"::", and *ib_addr_loopback*() for "::1".

# ERRORS

They cannot fail.

# SEE ALSO

*rdma_getaddrinfo*(3), *rdma_bind_addr*(3), *rdma_cm*(7)
