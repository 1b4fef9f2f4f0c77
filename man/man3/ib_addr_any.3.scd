ib_addr_any(3)

# NAME

ib_addr_any, ib_addr_loopback, ib_addr_cmp, ib_addr_set - test and set native InfiniBand addresses

# SYNOPSIS

```
#include <infiniband/ib.h>

int ib_addr_any(const struct ib_addr *addr);
int ib_addr_loopback(const struct ib_addr *addr);
int ib_addr_cmp(const struct ib_addr *left,
                const struct ib_addr *right);
void ib_addr_set(struct ib_addr *addr, __be32 first, __be32 second,
                 __be32 third, __be32 fourth);
```

# DESCRIPTION

A *struct ib_addr* is a GID. It is the _sib_addr_ of a *struct sockaddr_ib*, the
socket address of the family *AF_IB*.

*ib_addr_any*() tests for the wildcard, ::, and *ib_addr_loopback*() for ::1.

*ib_addr_cmp*() compares two addresses byte by byte.

*ib_addr_set*() builds one from four words in network byte order, the most
significant first.

# RETURN VALUE

The tests return 1 or 0. *ib_addr_cmp*() returns less than, equal to or more
than 0, as _left_ is below, equal to or above _right_.

# ERRORS

None.

# SEE ALSO

*ibv_query_gid*(3), *rdma_bind_addr*(3), *rdma_getaddrinfo*(3)
