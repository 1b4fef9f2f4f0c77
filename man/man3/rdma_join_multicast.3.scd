rdma_join_multicast(3)

# NAME

rdma_join_multicast, rdma_join_multicast_ex, rdma_leave_multicast - join and
leave a multicast group

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_join_multicast(struct rdma_cm_id *id,
                        struct sockaddr *addr, void *context);
int rdma_join_multicast_ex(
        struct rdma_cm_id *id,
        struct rdma_cm_join_mc_attr_ex *mc_join_attr,
        void *context);
int rdma_leave_multicast(struct rdma_cm_id *id,
                         struct sockaddr *addr);
```

# DESCRIPTION

The id must be a UD one with a device: bind it to a specific address, or resolve
the group's. Make its QP before joining.

*rdma_join_multicast*() joins the group _addr_, and ends with
*RDMA_CM_EVENT_MULTICAST_JOIN*. Taking that event attaches the QP. Its
_param.ud_ has the _ah_attr_, _qp_num_ and _qkey_ for sending to the group, and
_context_ as its _private_data_.

*rdma_join_multicast_ex*() takes a structure:

_comp_mask_
	*RDMA_CM_JOIN_MC_ATTR_ADDRESS*, with *RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS* if
	_join_flags_ is set.

_addr_
	The group.

_join_flags_
	*RDMA_MC_JOIN_FLAG_FULLMEMBER*, or *RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER*,
	which does not attach the QP.

*rdma_leave_multicast*() detaches the QP and undoes one join, even one whose
event has not been taken. Destroying the id leaves all its groups.

# RETURN VALUE

0, or -1 with _errno_ set. A synchronous id waits for the join's event.

# ERRORS

*EINVAL*
	The id has no device, is not UD, or has gone further than resolving an
	address; the address is missing, or is no group that the port can join; or
	_join_flags_ is unknown.

*EOPNOTSUPP*
	_comp_mask_ has an unknown bit, or the id is on a software RoCE or iWARP
	device.

*ENOSYS*
	The device is an iWARP device of the kernel.

*EADDRNOTAVAIL*
	The id has not joined the group to leave.

*ENOMEM*
	Out of memory.

*RDMA_CM_EVENT_MULTICAST_ERROR* has a negated *ETIMEDOUT* if no subnet manager
answered, *ENETRESET* if the port or the manager has restarted and the group
must be joined again, or an error of *ibv_attach_mcast*(3).

# SEE ALSO

*mckey*(1), *rdma_post_ud_send*(3), *rdma_cm*(7)
