rdma_getaddrinfo(3)

# NAME

rdma_getaddrinfo, rdma_freeaddrinfo - turn a host and a service into RDMA
addresses

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_getaddrinfo(const char *node, const char *service,
                     const struct rdma_addrinfo *hints,
                     struct rdma_addrinfo **res);
void rdma_freeaddrinfo(struct rdma_addrinfo *res);
```

# DESCRIPTION

*rdma_getaddrinfo*() looks up _node_ and _service_ as *getaddrinfo*(3) does,
ignoring spaces around them, and stores a list, linked by _ai_next_, in _res_.
Any two of _node_, _service_ and _hints_ may be NULL. Results and hints have
these fields:

_ai_flags_
	*RAI_PASSIVE*: the address is a listener's own. *RAI_NUMERICHOST*: look up
	no name. *RAI_FAMILY*: with *AF_IB*, read _node_ as a GID in the default
	partition. *RAI_DNS* and *RAI_NOROUTE* change nothing.

_ai_family_
	*AF_INET*, *AF_INET6*, *AF_IB*, or 0 for any.

_ai_qp_type_, _ai_port_space_
	Either implies the other. The default is RC in *RDMA_PS_TCP*.

_ai_src_addr_, _ai_dst_addr_, _ai_src_len_, _ai_dst_len_
	The address found is the source with *RAI_PASSIVE*, and otherwise the
	destination. The other is copied from the hints.

The canonical names, _ai_route_ and _ai_connect_ are left empty.
*rdma_freeaddrinfo*() frees the whole list.

# RETURN VALUE

0; a negative code for *gai_strerror*(3); or -1 with _errno_ set. *EAI_BADFLAGS*
is also -1, so it sets _errno_ to *EINVAL*.

# ERRORS

*EAI_NONAME*, *EAI_AGAIN*
	_node_ is empty, too long or unknown; the name server did not answer.

*EAI_SERVICE*
	_service_ is unknown, or a number above 65535.

*EAI_FAMILY*
	A family in the hints is none of the three.

*EAI_SOCKTYPE*
	The type of QP does not suit the port space.

*EINVAL*
	_res_ is NULL, or all the other arguments are; an address in the hints is
	too short; or _ai_flags_ has an unknown bit, or both *RAI_SA* and *RAI_DNS*.

*EOPNOTSUPP*
	*RAI_SA*: asking the subnet administrator is not supported.

*ENOMEM*
	Out of memory.

# SEE ALSO

*rdma_create_ep*(3), *rdma_resolve_addrinfo*(3), *rdma_resolve_addr*(3),
*rdma_cm*(7)
