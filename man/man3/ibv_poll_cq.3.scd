ibv_poll_cq(3)

# NAME

ibv_poll_cq - take finished work requests from a completion queue

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_poll_cq(struct ibv_cq *cq, int num_entries,
                struct ibv_wc *wc);
```

# DESCRIPTION

*ibv_poll_cq*() moves up to _num_entries_ completions, oldest first, from _cq_
to the array _wc_. It never waits; to sleep, see *ibv_get_cq_event*(3). Taking a
completion frees its request's place in the send or receive queue, and the
places of the unsignalled sends before it.

Each send queue and each receive queue completes in the order of posting.
Different queues that share a CQ interleave freely.

```
struct ibv_wc {
    uint64_t wr_id;             /* as posted */
    enum ibv_wc_status status;
    enum ibv_wc_opcode opcode;
    uint32_t vendor_err;        /* the adapter's own error code */
    uint32_t byte_len;
    union {
        __be32 imm_data;            /* with IBV_WC_WITH_IMM */
        uint32_t invalidated_rkey;  /* with IBV_WC_WITH_INV */
    };
    uint32_t qp_num;            /* the local QP */
    uint32_t src_qp;            /* UD receive: the sender's QP */
    unsigned int wc_flags;
    uint16_t pkey_index;        /* for management QPs only */
    uint16_t slid;              /* UD receive: the sender's LID */
    uint8_t sl;                 /* UD receive: service level */
    uint8_t dlid_path_bits;     /* UD receive: which of our LIDs */
};
```

Look at _status_ first. After a failure only _wr_id_, _status_, _vendor_err_ and
_qp_num_ mean anything. _opcode_ does not, so let _wr_id_ tell sends from
receives.

_opcode_
	From a send queue: *IBV_WC_SEND*, *IBV_WC_RDMA_WRITE*,
	*IBV_WC_RDMA_READ*, *IBV_WC_COMP_SWAP*, *IBV_WC_FETCH_ADD*,
	*IBV_WC_BIND_MW*, *IBV_WC_LOCAL_INV*, *IBV_WC_FLUSH* or
	*IBV_WC_ATOMIC_WRITE*. From a receive queue: *IBV_WC_RECV*, or
	*IBV_WC_RECV_RDMA_WITH_IMM* for the peer's write with immediate data.
	Both of those have the bit *IBV_WC_RECV*.

_byte_len_
	The length of what was received, read or, with
	*IBV_WC_RECV_RDMA_WITH_IMM*, written by the peer. On UD it includes the
	40 bytes before the payload. Adapters leave it undefined for sends and
	writes.

_wc_flags_
	*IBV_WC_WITH_IMM*: _imm_data_ is set, in network byte order.
	*IBV_WC_WITH_INV*: the message revoked _invalidated_rkey_. *IBV_WC_GRH*:
	the first 40 bytes of a UD receive hold a routing header.
	*IBV_WC_IP_CSUM_OK*: the adapter verified a raw packet's checksums.

## After a failure

An error completion moves its QP to ERR, and everything still posted there
completes with *IBV_WC_WR_FLUSH_ERR*. So the *first* failure is the one to
study. A failed send on UC or UD leads to SQE instead, where the QP still
receives. *ibv_modify_qp*(3) tells how to recover from each.

*verbena_wc_error*(3) gives the cause of a failed completion as a sentence, and
*VERBENA_LOG=warn* prints it. On soft0 the sentence names the key, length or
attribute at fault, even when the fault is the peer's.

## Statuses for a local mistake

*IBV_WC_SUCCESS*
	No mistake: the request was carried out.

*IBV_WC_LOC_LEN_ERR*
	On a receive: the message is longer than the buffers. On UD, remember
	the extra 40 bytes. On a send: it is longer than the port's _max_msg_sz_
	or, on UD, than the MTU; or an atomic's buffer is not 8 bytes.

*IBV_WC_LOC_PROT_ERR*
	An element of _sg_list_ has a wrong or stale _lkey_, reaches outside its
	region, or is in another protection domain than the queue. Or data
	arrives in a region that lacks *IBV_ACCESS_LOCAL_WRITE*, by a receive, a
	read or an atomic.

*IBV_WC_LOC_QP_OP_ERR*
	The device found that the request does not suit the QP. rxe also
	reports a receive that is too short, or has a bad _lkey_, in this way.

*IBV_WC_MW_BIND_ERR*
	A bind or a local invalidation was not allowed. The region lacks
	*IBV_ACCESS_MW_BIND*, or the local write access that the window's rights
	need; the range leaves the region; the protection domains differ; a
	type 2 window is already bound; or the key to invalidate is no such
	window's.

*IBV_WC_WR_FLUSH_ERR*
	The QP was in ERR or SQE, and the request was abandoned. It may have
	taken effect in part or in full. Some earlier completion or asynchronous
	event has the reason, unless the program itself moved the QP to ERR, as
	*rdma_disconnect*(3) does. At shutdown these are normal.

## Statuses for a refusal by the peer

These arise on RC and XRC. The peer's QP enters ERR too.

*IBV_WC_REM_ACCESS_ERR*
	The _rkey_ is wrong or stale, or belongs to another protection domain
	than the peer's QP; the range leaves its region or window; or that lacks
	the right for this operation. The peer gets the event
	*IBV_EVENT_QP_ACCESS_ERR*. Check that it sent its _rkey_ and not its
	_lkey_, and that byte order was kept.

*IBV_WC_REM_INV_REQ_ERR*
	The peer's receive is too short, and gets *IBV_WC_LOC_LEN_ERR*. Or its
	_qp_access_flags_ lack this operation; its _max_dest_rd_atomic_ is 0, or
	below our _max_rd_atomic_; an atomic's address is not a multiple of 8;
	the two _path_mtu_ differ; or its XRC domain has no such SRQ.

*IBV_WC_REM_OP_ERR*
	The request was valid, but the peer could not carry it out. Usually its
	receive names bad memory, and gets *IBV_WC_LOC_PROT_ERR*.

*IBV_WC_LOC_ACCESS_ERR*
	The other side of a refusal, seen on a receive: the peer's write with
	immediate data, or its send with invalidation, named a bad key.

## Statuses for running out of retries

*IBV_WC_RETRY_EXC_ERR*
	Nothing answered within _retry_cnt_ + 1 times the _timeout_. On a QP's
	first request, suspect the set-up: _dest_qp_num_, the LID, the GID or
	_sgid_index_ is wrong at either end; our _sq_psn_ is not the peer's
	_rq_psn_; or the peer is not yet in RTR. Later on, the peer has exited,
	or its QP has failed or been destroyed, or the path is down. If only long
	messages fail, _path_mtu_ is more than the network carries.

*IBV_WC_RNR_RETRY_EXC_ERR*
	The peer is there, but had no receive posted for a send or a write with
	immediate data, and _rnr_retry_ ran out. Post receives before the other
	side can send, or set _rnr_retry_ to 7.

## Other statuses

soft0 gives none of these.

*IBV_WC_BAD_RESP_ERR*
	The peer's response does not match the request.

*IBV_WC_REM_ABORT_ERR*
	The peer abandoned the operation.

*IBV_WC_RESP_TIMEOUT_ERR*
	No response came in time. It belongs to management datagrams.

*IBV_WC_FATAL_ERR*
	The device failed.

*IBV_WC_GENERAL_ERR*
	An error with no status of its own; see _vendor_err_ and the kernel's log.

*IBV_WC_LOC_EEC_OP_ERR*, *IBV_WC_LOC_RDD_VIOL_ERR*, *IBV_WC_REM_INV_RD_REQ_ERR*, *IBV_WC_INV_EECN_ERR*, *IBV_WC_INV_EEC_STATE_ERR*
	These belong to reliable datagrams, a transport that verbs does not offer.

*IBV_WC_TM_ERR*, *IBV_WC_TM_RNDV_INCOMPLETE*
	A tag-matching operation failed, or software must finish a rendezvous. No
	provider has tag matching.

# RETURN VALUE

The number of completions stored, which is 0 if the CQ is empty; or a negated
errno value. A request that failed counts like any other: it does not make the
call fail.

# ERRORS

*EINVAL*
	_num_entries_ is negative.

*EOVERFLOW*
	On soft0, the CQ has overrun and all that it stored has been taken. It
	cannot be repaired. Every device reports an overrun with the asynchronous
	event *IBV_EVENT_CQ_ERR*; see *ibv_create_cq*(3).

# NOTES

Several threads may poll one CQ. Each completion goes to one of them.

On soft0, polling any CQ also moves the whole process's traffic. A thread that
has found nothing for 30 us yields its core.

rxe reports a bad _lkey_ in a send as *IBV_WC_WR_FLUSH_ERR*;
*verbena_wc_error*(3) gives the real cause.

# EXAMPLE

```
#include <stdio.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>

/* Handles all that has finished. Returns 0, or -1 on a failure. */
int drain(struct ibv_cq *cq, void (*done)(const struct ibv_wc *))
{
    struct ibv_wc wc[16];
    int count;

    while ((count = ibv_poll_cq(cq, 16, wc)) > 0) {
        for (int i = 0; i < count; i++) {
            if (wc[i].status != IBV_WC_SUCCESS) {
                fprintf(stderr, "%s\\n", verbena_wc_error(&wc[i]));
                return -1;
            }
            done(&wc[i]);
        }
    }
    return count < 0 ? -1 : 0;
}
```

# SEE ALSO

*ibv_create_cq*(3), *ibv_get_async_event*(3), *ibv_get_cq_event*(3),
*ibv_modify_qp*(3), *ibv_post_recv*(3), *ibv_post_send*(3), *ibv_start_poll*(3),
*ibv_wc_status_str*(3), *verbena_wc_error*(3)
