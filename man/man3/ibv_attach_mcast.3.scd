ibv_attach_mcast(3)

# NAME

ibv_attach_mcast, ibv_detach_mcast - receive a multicast group's datagrams on a QP

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid,
                     uint16_t lid);
int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid,
                     uint16_t lid);
```

# DESCRIPTION

*ibv_attach_mcast*() makes the UD queue pair _qp_ receive a copy of each
datagram that reaches its port for the group _gid_, whose LID is _lid_. RoCE
does not use the LID. Attaching twice is the same as attaching once.

Attaching is local. On an InfiniBand subnet the port must also join the group at
the subnet manager, which assigns the LID; *rdma_join_multicast*(3) takes both
steps.

Sending to a group needs no attachment. It needs an address handle with
_is_global_ and the group's GID and LID, a _remote_qpn_ of 0xffffff, and the
members' Q_Key.

*ibv_detach_mcast*() undoes an attachment, given the same GID and LID. A QP
cannot be destroyed while it has one.

# RETURN VALUE

0 or an errno value.

# ERRORS

*EINVAL*
	_qp_ or _gid_ is NULL; the QP is not UD; _gid_ is not a multicast address;
	on InfiniBand, _lid_ is outside 0xc000 to 0xfffe; or the QP to detach is not
	attached to that group. soft0 also refuses to attach a QP that was inherited
	across fork.

*ENOMEM*
	The device's _max_mcast_grp_ or _max_mcast_qp_attach_ is reached, or memory
	is short.

*EOPNOTSUPP*
	The device has no multicast. Of the software devices, only soft0 has.

*EIO*
	The adapter has been removed or has failed.

soft0 records members in the fabric directory, so attaching can also fail as a
file does, on a full disk for one.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

soft0 has no subnet manager. A group is any GID that starts with 0xff together
with any multicast LID, and exists while it has members. A process may be in
4,096 groups, with 240 QPs in each. A sender that is attached gets its own
datagrams, unless it has *IBV_QP_CREATE_BLOCK_SELF_MCAST_LB*.

# SEE ALSO

*ibv_create_ah*(3), *ibv_create_qp*(3), *ibv_post_send*(3),
*rdma_join_multicast*(3)
