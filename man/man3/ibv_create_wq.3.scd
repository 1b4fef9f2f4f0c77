ibv_create_wq(3)

# NAME

ibv_create_wq, ibv_modify_wq, ibv_post_wq_recv, ibv_destroy_wq - receive queues that stand apart from a queue pair

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_wq *ibv_create_wq(struct ibv_context *context,
                             struct ibv_wq_init_attr *attr);
int ibv_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr);
int ibv_post_wq_recv(struct ibv_wq *wq, struct ibv_recv_wr *wr,
                     struct ibv_recv_wr **bad_wr);
int ibv_destroy_wq(struct ibv_wq *wq);
```

# DESCRIPTION

A work queue (WQ) is a receive queue with its own CQ. A table of them lets one
QP spread its packets over several cores; see *ibv_create_rwq_ind_table*(3).

The library has these calls, but *none of its providers creates a WQ*.
_max_wq_type_rq_ in *ibv_query_device_ex*(3) is the number that a device allows.

*ibv_create_wq*() makes a WQ in *IBV_WQS_RESET*.

_wq_type_
	*IBV_WQT_RQ*.

_pd_, _cq_, _wq_context_
	The domain of its buffers, the CQ for its completions, and a pointer of
	the program's.

_max_wr_, _max_sge_
	Its capacities, overwritten with what was granted.

_create_flags_
	Read if _comp_mask_ has *IBV_WQ_INIT_ATTR_FLAGS*.
	*IBV_WQ_FLAGS_CVLAN_STRIPPING*, *IBV_WQ_FLAGS_SCATTER_FCS* and
	*IBV_WQ_FLAGS_PCI_WRITE_END_PADDING* are like their namesakes in
	*ibv_create_qp_ex*(3). With *IBV_WQ_FLAGS_DELAY_DROP*, a packet that finds
	no receive waits a little for one.

*ibv_modify_wq*() sets the fields whose bits are in _attr_mask_.

_wq_state_ (*IBV_WQ_ATTR_STATE*)
	*IBV_WQS_RDY* to receive, *IBV_WQS_ERR* to flush, or *IBV_WQS_RESET*.

_curr_wq_state_ (*IBV_WQ_ATTR_CURR_STATE*)
	The state that the caller believes it to be in.

_flags_, _flags_mask_ (*IBV_WQ_ATTR_FLAGS*)
	New values for the creation flags that are in the mask.

*ibv_post_wq_recv*() posts as *ibv_post_recv*(3) does. *ibv_destroy_wq*() blocks
until the WQ's asynchronous events have been acknowledged.

# RETURN VALUE

*ibv_create_wq*() returns the WQ, or NULL with _errno_ set. The others return 0
or an errno value.

# ERRORS

*EOPNOTSUPP*
	The provider has no WQs. This is tested first, so it is what
	*ibv_create_wq*() gives on every device. Also an undefined flag.

*EINVAL*
	_attr_, _pd_ or _cq_ is NULL or of another context; _wq_type_ or a state
	is unknown; a mask has an undefined bit; or _attr_mask_ is 0.

*ENOMEM*
	Memory is short or, when posting, the queue is full.

*EBUSY*
	*ibv_destroy_wq*(): an indirection table still lists it.

# SEE ALSO

*ibv_create_rwq_ind_table*(3), *ibv_post_recv*(3), *ibv_query_device_ex*(3)
