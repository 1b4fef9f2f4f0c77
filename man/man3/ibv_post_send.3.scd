ibv_post_send(3)

# NAME

ibv_post_send - start sends, RDMA writes, RDMA reads and atomics on a queue pair

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr,
                  struct ibv_send_wr **bad_wr);
```

# DESCRIPTION

*ibv_post_send*() appends a chain of work requests to the send queue of _qp_,
which must have reached RTS. It does not wait for them. Each one's outcome
comes later, as a completion on the QP's _send_cq_; see *ibv_poll_cq*(3).

The requests and their _sg_list_ arrays are copied, so they may live on the
stack. The memory that they describe is not: leave it alone until the request
is known to have finished. The same goes for its region and its address handle.

```
struct ibv_send_wr {
    uint64_t wr_id;             /* comes back in the completion */
    struct ibv_send_wr *next;   /* NULL ends the chain */
    struct ibv_sge *sg_list;    /* the local memory */
    int num_sge;                /* 0 makes an empty message */
    enum ibv_wr_opcode opcode;
    unsigned int send_flags;
    union {
        __be32 imm_data;        /* use htonl() */
        uint32_t invalidate_rkey;
    };
    union {
        struct { uint64_t remote_addr; uint32_t rkey; } rdma;
        struct { uint64_t remote_addr, compare_add, swap;
                 uint32_t rkey; } atomic;
        struct { struct ibv_ah *ah;
                 uint32_t remote_qpn, remote_qkey; } ud;
    } wr;
    union { struct { uint32_t remote_srqn; } xrc; } qp_type;
    union {
        struct { struct ibv_mw *mw; uint32_t rkey;
                 struct ibv_mw_bind_info bind_info; } bind_mw;
        struct { void *hdr; uint16_t hdr_sz, mss; } tso;
    };
};

struct ibv_sge {
    uint64_t addr;
    uint32_t length;
    uint32_t lkey;      /* of a region that holds the whole range */
};
```

The elements of _sg_list_ are joined, in order, into one message. Their regions
must be in the QP's protection domain.

## Operations

```
IBV_WR_                   UD   UC   RC, XRC   uses a peer's receive
  SEND, SEND_WITH_IMM     x    x       x         yes
  SEND_WITH_INV                x       x         yes
  RDMA_WRITE                   x       x
  RDMA_WRITE_WITH_IMM          x       x         yes
  RDMA_READ                            x
  ATOMIC_CMP_AND_SWP                   x
  ATOMIC_FETCH_AND_ADD                 x
  BIND_MW, LOCAL_INV           x       x
```

A raw packet QP takes *IBV_WR_SEND*, with a whole Ethernet frame as the message.

*IBV_WR_SEND*, *IBV_WR_SEND_WITH_IMM*
	Deliver the message into the oldest receive that the peer has posted.
	_imm_data_ arrives in the peer's completion, not in its buffer.

*IBV_WR_SEND_WITH_INV*
	A send that also revokes _invalidate_rkey_, the key of a type 2 window
	at the peer.

*IBV_WR_RDMA_WRITE*, *IBV_WR_RDMA_WRITE_WITH_IMM*
	Store the message at _wr.rdma.remote_addr_. The peer is told nothing of
	a plain write. One with _imm_data_ also completes one of its receives,
	whose buffer stays untouched and may be empty.

*IBV_WR_RDMA_READ*
	Fill _sg_list_ from _wr.rdma.remote_addr_.

*IBV_WR_ATOMIC_FETCH_AND_ADD*, *IBV_WR_ATOMIC_CMP_AND_SWP*
	Work on the 64-bit word at _wr.atomic.remote_addr_, a multiple of 8. The
	first adds _compare_add_ to it. The second stores _swap_ if the word
	equals _compare_add_. Both put the old value in _sg_list_, which must
	total 8 bytes. A comparison that fails still completes with success:
	look at the old value.

*IBV_WR_BIND_MW*, *IBV_WR_LOCAL_INV*
	Bind the type 2 window _bind_mw.mw_ under the key _bind_mw.rkey_, or
	revoke _invalidate_rkey_. Nothing is sent. See *ibv_bind_mw*(3).

On UD, _wr.ud_ gives each request's destination, and a message is at most one
MTU. A _remote_qkey_ with its top bit set stands for the QP's own Q_Key. On
XRC, _qp_type.xrc.remote_srqn_ names the SRQ at the peer, for writes and reads
too. Flushes and atomic writes exist only in *ibv_wr_start*(3). No provider has
*IBV_WR_TSO*.

## Rights

A write needs *IBV_ACCESS_REMOTE_WRITE*, a read *IBV_ACCESS_REMOTE_READ* and an
atomic *IBV_ACCESS_REMOTE_ATOMIC*. The peer must grant that right twice: on the
region of _rkey_, and in its QP's _qp_access_flags_. Reads and atomics also need
a _max_dest_rd_atomic_ above 0 at the peer, a _max_rd_atomic_ above 0 here, and
*IBV_ACCESS_LOCAL_WRITE* on the local region.

## Flags

*IBV_SEND_SIGNALED*
	Produce a completion on success. A failure always produces one.
	_sq_sig_all_ in *ibv_create_qp*(3) sets this flag on every request.

*IBV_SEND_INLINE*
	Copy the data during the call. The buffer needs no region, _lkey_ is not
	read, and the buffer is free when the call returns. For sends and writes
	of at most the QP's _max_inline_data_ bytes.

*IBV_SEND_FENCE*
	Do not begin until the QP's earlier reads and atomics have finished.

*IBV_SEND_SOLICITED*
	Let the receive that this request completes wake a peer that armed its
	CQ with _solicited_only_; see *ibv_req_notify_cq*(3).

*IBV_SEND_IP_CSUM*
	Have the adapter fill in the IP and TCP or UDP checksums of a raw packet.

## Order, and what success means

A QP's requests begin and complete in the order of posting, so a successful
completion vouches for every unsignalled request before it. A send that follows
a write is delivered after the write's data. A request that follows a read or
an atomic may take effect first, unless it is fenced. Between QPs there is no
order.

On RC and XRC, success means that the peer's device has taken the request; the
peer's program may not have seen it yet. On iWARP a send or a write succeeds
earlier, once TCP has taken it. On UC and UD it means only that the buffer is
free again. A message that is lost or refused there tells nobody.

## Room in the queue

A request holds one of the QP's _max_send_wr_ entries until its completion, or
a later one of the same queue, is *polled*. So a program that never signals
fills the queue for good. Signal at least one request in every _max_send_wr_.

# RETURN VALUE

0 if the whole chain was posted. Otherwise an errno value, not -1, and
_bad_wr_ receives the address of the request that was refused. The ones before
it are posted and will run. It and the ones after it are not, and will have no
completion.

# ERRORS

*ENOMEM*
	The send queue is full. Poll the CQ, then post again from the refused
	request.

*EINVAL*
	The QP is in RESET, INIT or RTR, or is an XRC_RECV QP. On siw, it has
	not been connected through rdma_cm.

*EINVAL*
	_opcode_ is unknown, or the QP's type does not have it.

*EINVAL*
	_num_sge_ is negative or above _max_send_sge_, or is not 0 while
	_sg_list_ is NULL.

*EINVAL*
	Inline data is longer than _max_inline_data_, has the address 0, or was
	asked for on a read or an atomic.

*EINVAL*
	On UD, _wr.ud.ah_ is NULL or belongs to another protection domain.

*EINVAL*
	The window to bind is NULL or of type 1, or has a length but no region.

*EINVAL*
	On soft0, this thread has a batch of *ibv_wr_start*(3) open on the QP.
	On a kernel device, the message is longer than 2 GiB.

*EOPNOTSUPP*
	RC has the operation but this device does not, as with atomics on siw.
	soft0 also gives it for *IBV_WR_FLUSH* and *IBV_WR_ATOMIC_WRITE*, where
	rxe gives *EINVAL*.

The call does not check keys, ranges, rights or the peer. Those mistakes come
back as a completion's status, and *ibv_poll_cq*(3) lists them. Nor does it
fail on a broken QP: in ERR and SQE requests are accepted, and complete with
*IBV_WC_WR_FLUSH_ERR*. In SQD they wait for the return to RTS.

# NOTES

Several threads may post to one QP, unless a thread domain promised otherwise.
One call with a long chain is cheaper than many calls.

On soft0 a message has up to 2 GiB, or 4096 bytes on UD. Remote operations
finish while the target makes no call, and the last word of a write lands last.

hfi checks local keys during the call, and refuses a bad one with *EINVAL*. siw
refuses a fenced read, and an inline send with invalidation, in the same way; it
has no atomics, immediate data or windows. rxe has no invalidation on UC.
softiwarp0 has no send with immediate data.

# EXAMPLE

Write a buffer to the peer, then tell it so. One completion covers both.

```
#include <arpa/inet.h>
#include <infiniband/verbs.h>

int put_and_tell(struct ibv_qp *qp, struct ibv_mr *mr,
                 uint32_t length, uint64_t to, uint32_t rkey)
{
    struct ibv_sge data = { (uintptr_t)mr->addr, length, mr->lkey };
    struct ibv_send_wr tell = {
        .wr_id = 2,
        .opcode = IBV_WR_SEND_WITH_IMM,
        .send_flags = IBV_SEND_SIGNALED,
        .imm_data = htonl(length),
    };
    struct ibv_send_wr put = {
        .wr_id = 1,
        .next = &tell,
        .sg_list = &data,
        .num_sge = 1,
        .opcode = IBV_WR_RDMA_WRITE,
        .wr.rdma = { .remote_addr = to, .rkey = rkey },
    };
    struct ibv_send_wr *refused;

    return ibv_post_send(qp, &put, &refused);
}
```

# SEE ALSO

*ibv_create_ah*(3), *ibv_create_qp*(3), *ibv_modify_qp*(3), *ibv_poll_cq*(3),
*ibv_post_recv*(3), *ibv_reg_mr*(3), *ibv_wr_start*(3), *verbena_last_error*(3)
