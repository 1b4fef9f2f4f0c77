ibv_post_recv(3)

# NAME

ibv_post_recv, ibv_post_srq_recv - supply buffers for incoming messages

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
                  struct ibv_recv_wr **bad_wr);
int ibv_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr,
                      struct ibv_recv_wr **bad_wr);
```

# DESCRIPTION

These calls append a chain of receives to a QP's own queue, or to a shared one.
A QP takes them from INIT on, so post the first ones before connecting.

```
struct ibv_recv_wr {
    uint64_t wr_id;             /* comes back in the completion */
    struct ibv_recv_wr *next;   /* NULL ends the chain */
    struct ibv_sge *sg_list;    /* filled in order */
    int num_sge;
};
```

Each incoming send uses up the oldest receive, whatever their sizes. It is never
split over two, and a longer receive is not searched for. A peer's write with
immediate data uses one too, but stores nothing in it. Other writes, reads and
atomics use none.

Every receive ends in a completion, on the _recv_cq_ of the QP that got the
message or on an XRC SRQ's own CQ. Until that is polled, the buffers and the
queue entry are the device's. The request and its _sg_list_ are copied, and may
be reused at once.

The buffers must lie in regions with *IBV_ACCESS_LOCAL_WRITE*, in the protection
domain of the QP or of the SRQ.

## Datagrams

On UD the payload always starts *40 bytes* into the buffers, and _byte_len_
counts those bytes. They hold the routing header if the completion has
*IBV_WC_GRH*, and are undefined otherwise. *ibv_create_ah_from_wc*(3) makes the
address for a reply from them.

## When no receive is posted

On RC and XRC the sender tries again, as often as its _rnr_retry_ allows; see
*ibv_modify_qp*(3). On UC and UD the message is dropped, and neither side is told.

# RETURN VALUE

0 if the whole chain was posted. Otherwise an errno value, and _bad_wr_ receives
the address of the first request that was not. Those before it are posted.

# ERRORS

*ENOMEM*
	The queue is full, counting receives whose completions are not yet
	polled; or it was created with no entries.

*EINVAL*
	_num_sge_ is negative or above the queue's limit, or is not 0 while
	_sg_list_ is NULL.

*EINVAL*
	*ibv_post_recv*(): the QP is in RESET, receives from an SRQ, or is an XRC
	QP.

Keys and lengths are judged when a message arrives. The receive then completes
with *IBV_WC_LOC_PROT_ERR* or *IBV_WC_LOC_LEN_ERR*, and the QP fails. A QP in ERR
accepts receives and flushes them.

# NOTES

Several threads may post to one queue. A receive cannot be taken back, except by
moving its QP to ERR; and that does not flush an SRQ.

On soft0, *VERBENA_LOG=warn* reports dropped messages.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* The region is cut into slots, and wr_id tells which was filled. */
int post_slot(struct ibv_qp *qp, struct ibv_mr *mr, uint64_t slot,
              uint32_t size)
{
    struct ibv_sge sge = {
        .addr = (uintptr_t)mr->addr + slot * size,
        .length = size,
        .lkey = mr->lkey,
    };
    struct ibv_recv_wr wr = {
        .wr_id = slot, .sg_list = &sge, .num_sge = 1,
    };
    struct ibv_recv_wr *refused;

    return ibv_post_recv(qp, &wr, &refused);
}
```

# SEE ALSO

*ibv_create_qp*(3), *ibv_create_srq*(3), *ibv_poll_cq*(3), *ibv_post_send*(3),
*ibv_reg_mr*(3)
