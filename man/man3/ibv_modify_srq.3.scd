ibv_modify_srq(3)

# NAME

ibv_modify_srq, ibv_query_srq - set and read a shared receive queue's size and low-water mark

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_modify_srq(struct ibv_srq *srq,
                   struct ibv_srq_attr *srq_attr, int srq_attr_mask);
int ibv_query_srq(struct ibv_srq *srq,
                  struct ibv_srq_attr *srq_attr);
```

# DESCRIPTION

*ibv_modify_srq*() sets the fields whose bits are in _srq_attr_mask_.

_srq_limit_ (*IBV_SRQ_LIMIT*)
	When a message leaves fewer receives than this in the SRQ, the context
	gets *IBV_EVENT_SRQ_LIMIT_REACHED* and the limit becomes 0, which is off.
	So there is one event each time: post more receives, then set the limit
	again.

_max_wr_ (*IBV_SRQ_MAX_WR*)
	A new number of entries, on a device with *IBV_DEVICE_SRQ_RESIZE*. Posted
	receives are kept.

*ibv_query_srq*() reads both, and _max_sge_, which never changes. It does not
tell how many receives are posted.

# RETURN VALUE

0 or an errno value.

# ERRORS

*EINVAL*
	A pointer is NULL, or the mask has an undefined bit.

*EINVAL*
	_srq_limit_ is above _max_wr_. Some adapters refuse an equal one too.

*EINVAL*
	_max_wr_ is 0, above the device's _max_srq_wr_, or less than is posted.

*EOPNOTSUPP*
	The device cannot resize an SRQ. Some kernel drivers give *EINVAL* for
	that.

*EIO*
	The adapter has been removed or has failed.

# NOTES

rxe and hfi can resize an SRQ. soft0 cannot.

# SEE ALSO

*ibv_create_srq*(3), *ibv_get_async_event*(3), *ibv_post_srq_recv*(3)
