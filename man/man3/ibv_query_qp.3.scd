ibv_query_qp(3)

# NAME

ibv_query_qp - read a queue pair's state and attributes

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr,
                 int attr_mask, struct ibv_qp_init_attr *init_attr);
```

# DESCRIPTION

*ibv_query_qp*() fills _attr_ with the attributes of *ibv_modify_qp*(3), and
_init_attr_ with those of *ibv_create_qp*(3), capacities as granted.

_attr_mask_ names the fields that the caller needs, by the bits of
*ibv_modify_qp*(3) and *IBV_QP_CAP*. A device may fill in more. A field means
nothing until a transition has set it, or if the QP's type does not have it.
_rate_limit_ is written only if *IBV_QP_RATE_LIMIT* is given, and no undefined
bit is.

These fields change without the program's asking:

_qp_state_
	A failure moves the QP to ERR or SQE. The _state_ field of _qp_ does not
	follow until this call is made with *IBV_QP_STATE*.

_sq_psn_, _rq_psn_
	They advance with the traffic.

_sq_draining_
	Not 0 while a QP in SQD is still finishing sends.

_path_mig_state_
	It follows the device's use of the alternate path.

On an adapter the call asks the firmware, so keep it off the fast path.

# RETURN VALUE

0 or an errno value. After a failure neither structure has changed.

# ERRORS

*EINVAL*
	A pointer is NULL. _init_attr_ may not be left out.

*EIO*
	The adapter has been removed or has failed.

# EXAMPLE

```
#include <infiniband/verbs.h>

int has_failed(struct ibv_qp *qp)
{
    struct ibv_qp_init_attr init;
    struct ibv_qp_attr attr;

    return ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) ||
           attr.qp_state == IBV_QPS_ERR;
}
```

# SEE ALSO

*ibv_create_qp*(3), *ibv_get_async_event*(3), *ibv_modify_qp*(3)
