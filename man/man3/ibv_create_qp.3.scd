ibv_create_qp(3)

# NAME

ibv_create_qp, ibv_destroy_qp - make and end a queue pair

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd,
                             struct ibv_qp_init_attr *qp_init_attr);
int ibv_destroy_qp(struct ibv_qp *qp);
```

# DESCRIPTION

A queue pair (QP) is one endpoint: a send queue and a receive queue.
*ibv_create_qp*() makes one that can use the regions, windows and address
handles of _pd_. It starts in RESET, and carries nothing until
*ibv_modify_qp*(3) has set it up. Peers know it by its _qp_num_ field.

```
struct ibv_qp_init_attr {
    void *qp_context;           /* yours; kept in the QP */
    struct ibv_cq *send_cq;
    struct ibv_cq *recv_cq;     /* may be the same CQ */
    struct ibv_srq *srq;        /* or NULL */
    struct ibv_qp_cap cap;      /* asked for, then granted */
    enum ibv_qp_type qp_type;
    int sq_sig_all;
};
```

Both CQs are needed, even for a queue that will not be used. With an _srq_ the
QP takes its receives from there, and they still complete on _recv_cq_. If
_sq_sig_all_ is not 0 every send produces a completion; otherwise only those
that fail or have *IBV_SEND_SIGNALED*.

## Types

*IBV_QPT_RC*
	Reliable connection with one other QP. Messages arrive once and in order,
	or the sender learns that they did not. It has every operation, and is
	the usual choice.

*IBV_QPT_UC*
	Unreliable connection. Sends and writes, with no acknowledgement: a
	message that loses a packet or finds no receive is dropped.

*IBV_QPT_UD*
	Unreliable datagrams of up to one MTU, to any UD QP or multicast group.
	Sends only.

*IBV_QPT_RAW_PACKET*
	Whole Ethernet frames. It receives what *ibv_create_flow*(3) steers to it.

*IBV_QPT_XRC_SEND*, *IBV_QPT_XRC_RECV*
	The halves of a reliable connection that feeds many SRQs; see
	*ibv_open_xrcd*(3). The first needs no _recv_cq_. The second needs
	*ibv_create_qp_ex*(3).

## Capacities

On success _cap_ is overwritten with what was granted, often more than was
asked. Reset it before making another QP from the same structure.

_max_send_wr_, _max_recv_wr_
	Entries in each queue, up to the device's _max_qp_wr_. An entry stays
	taken until a completion that covers it is polled.

_max_send_sge_, _max_recv_sge_
	The longest _sg_list_ of a request, up to the device's _max_sge_.

_max_inline_data_
	The most bytes that a request can carry with *IBV_SEND_INLINE*. No query
	tells the device's limit: ask, and ask for less on *EINVAL*.

Every entry is sized for the largest request, so generous values cost memory
and cache. The two receive capacities are ignored with an SRQ. Nothing checks
that the CQs are large enough; see *ibv_create_cq*(3).

## Destruction

*ibv_destroy_qp*() works in any state. Requests that are still posted vanish
without completions, and their buffers are free when it returns. Completions
that were not yet polled are removed on some devices and kept on others. The
peer is not told: its next request fails with *IBV_WC_RETRY_EXC_ERR*.

To get every _wr_id_ back first, move the QP to ERR and poll until each request
has been flushed. With an SRQ, wait for *IBV_EVENT_QP_LAST_WQE_REACHED* after
that move, and then empty the CQ.

The call blocks until every asynchronous event that was read for this QP has
been given to *ibv_ack_async_event*(3).

# RETURN VALUE

*ibv_create_qp*() returns the QP, or NULL and sets _errno_. *ibv_destroy_qp*()
returns 0 or an errno value; after a failure the QP is still usable.

# ERRORS

*ibv_create_qp*():

*EINVAL*
	_pd_, _qp_init_attr_ or a CQ is NULL; or a CQ or _srq_ belongs to another
	context than _pd_.

*EINVAL*
	_qp_type_ is none of the above, as when it was left 0; or it is
	*IBV_QPT_XRC_RECV*; or _srq_ is an XRC SRQ.

*EINVAL*
	A capacity is above the device's limit. On an adapter, values that are
	each allowed can be too large together.

*EOPNOTSUPP*
	The device has no QPs of this type.

*ENOMEM*
	Memory is short, or the device has _max_qp_ QPs already. An adapter's
	queues are pinned, so check *ulimit -l* as well.

*EPERM*
	A raw packet QP needs *CAP_NET_RAW*; or the limit on locked memory is 0.

*EAGAIN*
	The process's rdma cgroup has reached a limit in _rdma.max_.

*EMFILE*, *ENFILE*, *ENOSPC*
	soft0 joins its fabric at a process's first QP, and had no descriptor or
	no room on the disk.

*EIO*
	The adapter has been removed or has failed.

*ibv_destroy_qp*():

*EBUSY*
	The QP is still attached to a multicast group, or has a flow.

*EINVAL*
	_qp_ is NULL.

# NOTES

siw and softiwarp0 have RC alone. Every other device has RC, UC and UD. soft0,
mlx4 and mlx5 add XRC, and mlx5 raw packet QPs.

soft0 allows 131,072 QPs in a process, 32,768 entries in a queue, 30 elements in
a list and 512 inline bytes. It rounds a queue up to a power of two. The first
QP starts one helper thread.

hfi reports a _max_inline_data_ of 0, whatever was asked.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* cq should have room for 256 completions of this QP. */
struct ibv_qp *make_qp(struct ibv_pd *pd, struct ibv_cq *cq,
                       uint32_t *max_inline)
{
    struct ibv_qp_init_attr attr = {
        .send_cq = cq,
        .recv_cq = cq,
        .qp_type = IBV_QPT_RC,
        .cap = { .max_send_wr = 128, .max_send_sge = 1,
                 .max_recv_wr = 128, .max_recv_sge = 1,
                 .max_inline_data = 64 },
    };
    struct ibv_qp *qp = ibv_create_qp(pd, &attr);

    if (qp)
        *max_inline = attr.cap.max_inline_data;
    return qp;
}
```

# SEE ALSO

*ibv_alloc_pd*(3), *ibv_create_cq*(3), *ibv_create_qp_ex*(3),
*ibv_create_srq*(3), *ibv_modify_qp*(3), *ibv_post_recv*(3), *ibv_post_send*(3),
*ibv_query_device*(3), *rdma_create_qp*(3), *verbena_last_error*(3)
