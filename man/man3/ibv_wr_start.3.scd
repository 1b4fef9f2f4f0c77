ibv_wr_start(3)

# NAME

ibv_wr_start, ibv_wr_complete, ibv_wr_abort, ibv_qp_to_qp_ex, ibv_wr_send,
ibv_wr_send_imm, ibv_wr_send_inv, ibv_wr_send_tso, ibv_wr_rdma_write,
ibv_wr_rdma_write_imm, ibv_wr_rdma_read, ibv_wr_atomic_cmp_swp,
ibv_wr_atomic_fetch_add, ibv_wr_atomic_write, ibv_wr_flush, ibv_wr_bind_mw,
ibv_wr_local_inv, ibv_wr_set_sge, ibv_wr_set_sge_list, ibv_wr_set_inline_data,
ibv_wr_set_inline_data_list, ibv_wr_set_ud_addr,
ibv_wr_set_xrc_srqn - build send requests by a sequence of calls

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp);

void ibv_wr_start(struct ibv_qp_ex *qp);
int ibv_wr_complete(struct ibv_qp_ex *qp);
void ibv_wr_abort(struct ibv_qp_ex *qp);

/* Operations */
void ibv_wr_send(struct ibv_qp_ex *qp);
void ibv_wr_send_imm(struct ibv_qp_ex *qp, __be32 imm);
void ibv_wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey);
void ibv_wr_send_tso(struct ibv_qp_ex *qp, void *header,
                     uint16_t header_size, uint16_t mss);
void ibv_wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey,
                       uint64_t addr);
void ibv_wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey,
                           uint64_t addr, __be32 imm);
void ibv_wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey,
                      uint64_t addr);
void ibv_wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey,
                           uint64_t addr, uint64_t expected,
                           uint64_t desired);
void ibv_wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey,
                             uint64_t addr, uint64_t addend);
void ibv_wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey,
                         uint64_t addr, const void *value);
void ibv_wr_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr,
                  size_t length, uint8_t placement,
                  uint8_t selectivity);
void ibv_wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw,
                    uint32_t rkey,
                    const struct ibv_mw_bind_info *info);
void ibv_wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey);

/* Setters */
void ibv_wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey,
                    uint64_t addr, uint32_t length);
void ibv_wr_set_sge_list(struct ibv_qp_ex *qp, size_t count,
                         const struct ibv_sge *list);
void ibv_wr_set_inline_data(struct ibv_qp_ex *qp, void *data,
                            size_t length);
void ibv_wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                 const struct ibv_data_buf *list);
void ibv_wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah,
                        uint32_t qp_num, uint32_t qkey);
void ibv_wr_set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srq_num);
```

# DESCRIPTION

These calls post what *ibv_post_send*(3) posts, with the same rights, order and
completions. They write straight into the send queue, and a batch goes whole or
not at all. They need a QP that *ibv_create_qp_ex*(3) made with
_send_ops_flags_. *ibv_qp_to_qp_ex*() gives its handle, whose _qp_base_ is the QP
itself.

. Call *ibv_wr_start*(). Other threads that post to the QP now wait.
. For each request, assign the handle's _wr_id_ and _wr_flags_, then call one
  operation, then its setters.
. Call *ibv_wr_complete*() to post the batch, or *ibv_wr_abort*() to drop it.

_wr_flags_ takes the *IBV_SEND\_* flags, except that the setter decides what is
inline. The operation reads both fields, so assign them *before* it. They keep
their values for the next request.

Do not call *ibv_post_send*(3) or start again on the same QP inside a batch.

## Operations

Each should be listed in _send_ops_flags_.

```
ibv_wr_             IBV_QP_EX_WITH_         data setter
  send                SEND                    yes
  send_imm            SEND_WITH_IMM           yes
  send_inv            SEND_WITH_INV           yes
  send_tso            TSO                     yes
  rdma_write          RDMA_WRITE              yes
  rdma_write_imm      RDMA_WRITE_WITH_IMM     yes
  rdma_read           RDMA_READ               not inline
  atomic_cmp_swp      ATOMIC_CMP_AND_SWP      8 bytes, not inline
  atomic_fetch_add    ATOMIC_FETCH_AND_ADD    8 bytes, not inline
  atomic_write        ATOMIC_WRITE            no
  flush               FLUSH                   no
  bind_mw             BIND_MW                 no
  local_inv           LOCAL_INV               no
```

_rkey_ and _addr_ name the peer's memory, and _imm_ is in network byte order. Two
operations, both for RC and XRC, exist only here:

*ibv_wr_atomic_write*()
	Stores the 8 bytes at _value_, which are copied at once, so that the peer
	never sees a part of them. _addr_ is a multiple of 8. It needs the rights
	of a write.

*ibv_wr_flush*()
	Completes when the QP's earlier writes have gone as far as _placement_
	says: *IBV_FLUSH_GLOBAL*, visible to every reader at the peer;
	*IBV_FLUSH_PERSISTENT*, safe from a power cut; or both. _selectivity_ is
	*IBV_FLUSH_RANGE* for _length_ bytes at _addr_, or *IBV_FLUSH_MR* for the
	whole region. The peer's region and QP need the matching
	*IBV_ACCESS_FLUSH\_* right.

## Setters

*ibv_wr_set_sge*(), *ibv_wr_set_sge_list*()
	The request's local memory, in one piece or several. Call one data setter,
	once: a second does not append.

*ibv_wr_set_inline_data*(), *ibv_wr_set_inline_data_list*()
	Data that is copied now and needs no region, up to _max_inline_data_ in
	all. Each _struct ibv_data_buf_ has an _addr_ and a _length_.

*ibv_wr_set_ud_addr*()
	The destination, which every request on UD needs.

*ibv_wr_set_xrc_srqn*()
	The peer's SRQ, which every request on XRC needs, except a bind or a
	local invalidation.

# RETURN VALUE

*ibv_qp_to_qp_ex*() returns the handle, or NULL with _errno_ set.

*ibv_wr_complete*() returns 0, or an errno value for the batch's first mistake.
Nothing was posted then, and the batch is over: do not abort it.

# ERRORS

*ibv_qp_to_qp_ex*():

*EINVAL*
	_qp_ is NULL, or was made without *IBV_QP_INIT_ATTR_SEND_OPS_FLAGS*.

*ibv_wr_complete*() gives those of *ibv_post_send*(3), and
*verbena_last_error*(3) names the call at fault. In particular:

*ENOMEM*
	The batch does not fit in the free entries. Poll, and build it again.

*EINVAL*
	A request on UD or XRC has no destination; a setter follows no operation
	that takes it, or is for another type of QP; or a list, _value_ or _info_
	is NULL.

*EINVAL*
	On soft0: this thread has no batch open, or started twice; or a flush has
	a bad _placement_ or _selectivity_.

*EOPNOTSUPP*
	The device lacks the operation. On rxe, also a flush or an atomic write
	that _send_ops_flags_ left out.

# NOTES

The software devices, mlx5, rxe and siw have these calls; mlx4 and hfi do not.
Flushes and atomic writes work on soft0 and softroce0, and on rxe from Linux
6.2. No provider has *ibv_wr_send_tso*().

On soft0 a persistent flush is *msync*(2) at the peer. A list of
elements that is set after a flush or an atomic write is ignored.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* Writes the region to the peer, and then a flag behind it. */
int publish(struct ibv_qp_ex *qp, struct ibv_mr *mr, uint32_t rkey,
            uint64_t to)
{
    uint64_t ready = 1;

    ibv_wr_start(qp);

    qp->wr_id = 1;
    qp->wr_flags = 0;
    ibv_wr_rdma_write(qp, rkey, to);
    ibv_wr_set_sge(qp, mr->lkey, (uintptr_t)mr->addr, mr->length);

    qp->wr_id = 2;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_rdma_write(qp, rkey, to + mr->length);
    ibv_wr_set_inline_data(qp, &ready, sizeof(ready));

    return ibv_wr_complete(qp);
}
```

# SEE ALSO

*ibv_alloc_mw*(3), *ibv_create_qp_ex*(3), *ibv_poll_cq*(3), *ibv_post_send*(3)
