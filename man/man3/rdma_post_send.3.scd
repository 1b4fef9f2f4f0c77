rdma_post_send(3)

# NAME

rdma_post_send, rdma_post_sendv, rdma_post_recv, rdma_post_recvv,
rdma_post_read, rdma_post_readv, rdma_post_write, rdma_post_writev,
rdma_post_ud_send - post one request to an id's QP

# SYNOPSIS

```
#include <rdma/rdma_verbs.h>

int rdma_post_send(struct rdma_cm_id *id, void *context,
                   void *addr, size_t length, struct ibv_mr *mr,
                   int flags);
int rdma_post_sendv(struct rdma_cm_id *id, void *context,
                    struct ibv_sge *sgl, int nsge, int flags);
int rdma_post_recv(struct rdma_cm_id *id, void *context,
                   void *addr, size_t length, struct ibv_mr *mr);
int rdma_post_recvv(struct rdma_cm_id *id, void *context,
                    struct ibv_sge *sgl, int nsge);
int rdma_post_read(struct rdma_cm_id *id, void *context,
                   void *addr, size_t length, struct ibv_mr *mr,
                   int flags, uint64_t remote_addr, uint32_t rkey);
int rdma_post_readv(struct rdma_cm_id *id, void *context,
                    struct ibv_sge *sgl, int nsge, int flags,
                    uint64_t remote_addr, uint32_t rkey);
int rdma_post_write(struct rdma_cm_id *id, void *context,
                    void *addr, size_t length, struct ibv_mr *mr,
                    int flags, uint64_t remote_addr,
                    uint32_t rkey);
int rdma_post_writev(struct rdma_cm_id *id, void *context,
                     struct ibv_sge *sgl, int nsge, int flags,
                     uint64_t remote_addr, uint32_t rkey);
int rdma_post_ud_send(struct rdma_cm_id *id, void *context,
                      void *addr, size_t length, struct ibv_mr *mr,
                      int flags, struct ibv_ah *ah,
                      uint32_t remote_qpn);
```

# DESCRIPTION

Each posts one work request to _id->qp_, which must exist. Receives go to
_id->srq_ if there is one. The forms that end in v take _nsge_ buffers; the
others take one, within _mr_, of less than 4 GiB.

_context_ comes back as the completion's _wr_id_. _flags_ are the _send_flags_
of *ibv_post_send*(3): without *IBV_SEND_SIGNALED* or the QP's _sq_sig_all_,
success gives no completion. With *IBV_SEND_INLINE*, _mr_ may be NULL and the
buffer is free at once. Otherwise leave it alone until the request completes.

A read fetches from the peer's _remote_addr_, and a write stores there, under
the _rkey_ of the peer's region.

*rdma_post_ud_send*() sends a datagram to _remote_qpn_ at _ah_, with the Q_Key
*RDMA_UDP_QKEY*. A UD receive needs 40 more bytes, at its start, for the routing
header.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

Those of *ibv_post_send*(3), *ibv_post_recv*(3) and *ibv_post_srq_recv*(3). The
most common:

*ENOMEM*
	The queue is full. Poll for completions.

*EINVAL*
	The QP is not connected yet, or the request has more buffers or inline data
	than the QP was made for.

A wrong key or range shows later, as the completion's status.

# SEE ALSO

*rdma_get_send_comp*(3), *rdma_reg_msgs*(3), *rdma_create_qp*(3), *rdma_cm*(7)
