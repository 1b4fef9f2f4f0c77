rdma_init_qp_attr(3)

# NAME

rdma_init_qp_attr - get the attributes for a QP that the program moves itself

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_init_qp_attr(struct rdma_cm_id *id,
                      struct ibv_qp_attr *qp_attr,
                      int *qp_attr_mask);
```

# DESCRIPTION

Set _qp_attr->qp_state_ to *IBV_QPS_INIT*, *IBV_QPS_RTR* or *IBV_QPS_RTS*. The
call fills the rest of _qp_attr_, and _qp_attr_mask_, for *ibv_modify_qp*(3).

A connected QP's RTR and RTS are known once the peer's request or response has
been taken. Apply INIT again at that point, since only then are the remote
access rights known.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	The id has no device; a pointer is NULL; _qp_state_ is none of the three; or
	the peer has not answered yet, or has withdrawn.

# EXAMPLE

```
int move(struct rdma_cm_id *id, struct ibv_qp *qp,
         enum ibv_qp_state state)
{
    struct ibv_qp_attr attr = { .qp_state = state };
    int mask;

    if (rdma_init_qp_attr(id, &attr, &mask))
        return errno;
    return ibv_modify_qp(qp, &attr, mask);
}
```

# SEE ALSO

*rdma_establish*(3), *rdma_accept*(3), *rdma_create_qp*(3), *rdma_cm*(7)
