ibv_rereg_mr(3)

# NAME

ibv_rereg_mr - change a region's memory, domain or rights

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd,
                 void *addr, size_t length, int access);
```

# DESCRIPTION

The call changes _mr_ in place. _flags_ has one or more of these, and the
arguments that it does not select are ignored:

*IBV_REREG_MR_CHANGE_TRANSLATION*
	The region becomes the _length_ bytes at _addr_, which is also its iova.

*IBV_REREG_MR_CHANGE_PD*
	It moves to _pd_.

*IBV_REREG_MR_CHANGE_ACCESS*
	Its rights become _access_, as in *ibv_reg_mr*(3).

No request may be using the region meanwhile. A device may give it new keys, so
read _lkey_ and _rkey_ again.

# RETURN VALUE

0, or one of these negative values with _errno_ set:

*IBV_REREG_MR_ERR_INPUT*
	The library or a software device refused the change. The region is as it
	was.

*IBV_REREG_MR_ERR_DONT_FORK_NEW*
	The new range could not be given fork protection. The region is as it was.

*IBV_REREG_MR_ERR_CMD*
	The kernel refused the change. Do not use the region again, except to
	deregister it.

The header also defines *IBV_REREG_MR_ERR_DO_FORK_OLD* and
*IBV_REREG_MR_ERR_CMD_AND_DO_FORK_NEW*, which Verbena never returns.

# ERRORS

Those of *ibv_reg_mr*(3) for the new range and rights, and:

*EINVAL*
	_mr_ is NULL; _flags_ is 0 or has an undefined bit; the new _pd_ is NULL or
	another context's; the new _addr_ is NULL, other than for an implicit
	region; or the region is imported, is the null region, or lies in device
	memory or a dma-buf.

*EBUSY*
	A window is bound to the region.

*EOPNOTSUPP*
	The driver cannot make this change. Register a new region instead.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

On soft0 the keys stay the same, and every failure leaves the region as it was.

# SEE ALSO

*ibv_dontfork_range*(3), *ibv_reg_mr*(3)
