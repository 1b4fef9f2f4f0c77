rdma_set_option(3)

# NAME

rdma_set_option - set an option of an id

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_set_option(struct rdma_cm_id *id, int level, int optname,
                    void *optval, size_t optlen);
```

# DESCRIPTION

_optlen_ must be exactly the size of the option's type. Level *RDMA_OPTION_ID*
has:

*RDMA_OPTION_ID_TOS* (uint8_t)
	The type of service. Set it before resolving the route. Requests inherit
	their listener's.

*RDMA_OPTION_ID_REUSEADDR* (int)
	Ids that have it share a port until one listens. Set it before binding.

*RDMA_OPTION_ID_AFONLY* (int)
	The IPv6 wildcard does not take IPv4. Set it before binding.

*RDMA_OPTION_ID_ACK_TIMEOUT* (uint8_t)
	The QP waits 4.096 us times 2 to this power for an acknowledgement. Set it
	before connecting or accepting.

Level *RDMA_OPTION_IB* has:

*RDMA_OPTION_IB_PATH* (an array of struct ibv_path_data)
	The paths, in place of *rdma_resolve_route*(3).
	*RDMA_CM_EVENT_ROUTE_RESOLVED* follows.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*ENOSYS*
	There is no such level or option.

*EINVAL*
	_optval_ is NULL or _optlen_ is wrong. It is too late for the option, or a
	path is given at another time than just after the address is resolved. The
	time-out is above 31, or the id is neither RC nor XRC_SEND. No path has
	exactly the flags GMP, PRIMARY and BIDIRECTIONAL.

*EOPNOTSUPP*
	The device takes no paths, as with soft0.

# SEE ALSO

*rdma_bind_addr*(3), *rdma_cm*(7)
