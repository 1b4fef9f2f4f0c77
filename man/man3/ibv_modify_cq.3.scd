ibv_modify_cq(3)

# NAME

ibv_modify_cq - trade a completion queue's latency for fewer interrupts

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_modify_cq(struct ibv_cq *cq,
                  struct ibv_modify_cq_attr *attr);
```

# DESCRIPTION

*ibv_modify_cq*() has the adapter hold back an armed CQ's event until either of
two limits is reached. Completions can still be polled as soon as they exist.

_attr_mask_
	Must be *IBV_CQ_ATTR_MODERATE*.

_moderate.cq_count_
	The number of completions to gather.

_moderate.cq_period_
	The longest delay, in microseconds.

*ibv_query_device_ex*(3) gives the largest values in _cq_mod_caps_. They are 0
on a device without moderation.

# RETURN VALUE

0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	The device has no moderation. soft0, rxe and siw have none.

*EINVAL*
	_attr_ is NULL, _attr_mask_ is anything else, or the driver finds a value
	too large.

*EIO*
	The adapter has been removed or has failed.

# SEE ALSO

*ibv_create_cq*(3), *ibv_get_cq_event*(3), *ibv_query_device_ex*(3)
