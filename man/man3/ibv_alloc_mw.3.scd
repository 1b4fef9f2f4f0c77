ibv_alloc_mw(3)

# NAME

ibv_alloc_mw, ibv_dealloc_mw - create and destroy a memory window

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_mw *ibv_alloc_mw(struct ibv_pd *pd,
                            enum ibv_mw_type type);
int ibv_dealloc_mw(struct ibv_mw *mw);
```

# DESCRIPTION

A window gives a peer access to part of a region, under a key and rights of its
own. Binding and revoking it are work requests, which cost much less than a
registration.

*ibv_alloc_mw*() creates an unbound window in _pd_. _type_ is one of:

*IBV_MW_TYPE_1*
	Bound, moved and unbound by *ibv_bind_mw*(3). The peer of any QP in the PD
	can use it.

*IBV_MW_TYPE_2*
	Bound by posting *IBV_WR_BIND_MW*. Only the peer of the QP that bound it can
	use it. It must be invalidated, by *IBV_WR_LOCAL_INV* or by the peer's
	*IBV_WR_SEND_WITH_INV*, before it is bound again.

The window's _rkey_ is its first key, from which *ibv_inc_rkey*(3) derives the
later ones. A window has no local key.

*ibv_dealloc_mw*() destroys _mw_, and ends any binding.

# RETURN VALUE

*ibv_alloc_mw*() returns the window, or NULL with _errno_ set.

*ibv_dealloc_mw*() returns 0 or an errno value.

# ERRORS

*ibv_alloc_mw*():

*EINVAL*
	_type_ is neither of the two.

*EOPNOTSUPP*
	The device has no windows, as with siw and hfi. Those that have them set
	*IBV_DEVICE_MEM_WINDOW*.

*ENOMEM*
	The device's _max_mw_ is reached, or memory is short. On soft0, regions
	count against the same limit.

*EAGAIN*
	On a kernel device, a limit of the rdma cgroup (_rdma.max_) is reached.

*EIO*
	The adapter has been removed or has failed.

*ibv_dealloc_mw*() fails only if a kernel driver refuses.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

On soft0, XRC can use only windows of type 1.

# SEE ALSO

*ibv_bind_mw*(3), *ibv_post_send*(3), *ibv_reg_mr*(3), *ibv_wr_bind_mw*(3)
