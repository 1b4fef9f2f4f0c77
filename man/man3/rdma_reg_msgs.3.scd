rdma_reg_msgs(3)

# NAME

rdma_reg_msgs, rdma_reg_read, rdma_reg_write, rdma_dereg_mr - register memory in
an id's protection domain

# SYNOPSIS

```
#include <rdma/rdma_verbs.h>

struct ibv_mr *rdma_reg_msgs(struct rdma_cm_id *id, void *addr,
                             size_t length);
struct ibv_mr *rdma_reg_read(struct rdma_cm_id *id, void *addr,
                             size_t length);
struct ibv_mr *rdma_reg_write(struct rdma_cm_id *id, void *addr,
                              size_t length);
int rdma_dereg_mr(struct ibv_mr *mr);
```

# DESCRIPTION

These are *ibv_reg_mr*(3) on _id->pd_, so the id must have a device. Every
region can be sent from and received into. That of *rdma_reg_read*() can also be
read by the peer, and that of *rdma_reg_write*() written; give the peer its
_addr_ and _rkey_.

All ids of a device share the default PD, so the key works on any of their
connections.

# RETURN VALUE

The region, or NULL with _errno_ set. *rdma_dereg_mr*() returns 0, or -1 with
_errno_ set, unlike *ibv_dereg_mr*(3).

# ERRORS

Those of *ibv_reg_mr*(3) and *ibv_dereg_mr*(3). The most common:

*EFAULT*
	The memory is not mapped, or is read-only: all three ask for local write
	access.

*ENOMEM*
	On a kernel device, it would exceed *RLIMIT_MEMLOCK*.

# SEE ALSO

*rdma_post_send*(3), *rdma_cm*(7)
