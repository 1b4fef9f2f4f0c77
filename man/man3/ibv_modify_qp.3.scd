ibv_modify_qp(3)

# NAME

ibv_modify_qp - connect a queue pair, and change its state and attributes

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr,
                  int attr_mask);
```

# DESCRIPTION

*ibv_modify_qp*() sets those fields of _attr_ whose bits are in _attr_mask_.
With *IBV_QP_STATE* it moves the QP to _qp_state_; without, the QP stays where
it is. Each transition requires some bits and allows a few more. One bit too
many is as much an error as one too few.

A new QP takes three calls, from RESET to INIT to RTR to RTS. Before the second,
the two ends of a connection tell each other, by some other means, their QP
number, their LID or GID, and their first packet sequence number (PSN). Neither
should send until the other is in RTR. *rdma_connect*(3) does all this for a QP
from *rdma_create_qp*(3), and on iWARP it is the only way.

## States

*IBV_QPS_RESET*
	As created. Nothing may be posted. Any state leads here, with no other
	bit. That forgets the attributes, and drops all posted requests without
	completions.

*IBV_QPS_INIT*
	Receives may be posted, but nothing arrives yet.

*IBV_QPS_RTR*
	Ready to receive, and to serve the peer's reads, writes and atomics.

*IBV_QPS_RTS*
	Ready to send as well.

*IBV_QPS_SQD*
	Sends that have begun are finished, and the rest wait. It is entered from
	RTS, in order to change attributes that are otherwise fixed.

*IBV_QPS_SQE*
	A send failed on a QP that is not reliable. Sends are flushed and
	receives go on. Only the device enters it; move to RTS to recover.

*IBV_QPS_ERR*
	All requests are flushed, those posted later too. A failure leads here,
	and the program may ask for it from any state but RESET, with no other
	bit. The only way back is through RESET, and a connection then needs both
	ends set up again.

## Required bits

Each is *IBV_QP\_* followed by the name below. *IBV_QP_STATE* is needed too.

```
                            RC   UC   UD   XRC_SEND  XRC_RECV
RESET to INIT
    PORT, PKEY_INDEX        x    x    x       x         x
    ACCESS_FLAGS            x    x            x         x
    QKEY                              x
INIT to RTR
    AV, PATH_MTU            x    x            x         x
    DEST_QPN, RQ_PSN        x    x            x         x
    MAX_DEST_RD_ATOMIC      x                           x
    MIN_RNR_TIMER           x                           x
RTR to RTS
    SQ_PSN                  x    x    x       x         x
    TIMEOUT                 x                 x         x
    RETRY_CNT, RNR_RETRY    x                 x
    MAX_QP_RD_ATOMIC        x                 x
```

A raw packet QP needs *IBV_QP_PORT* for INIT, and nothing else. Either kind of
XRC QP may be given RC's masks, and ignores what it does not have.

## Optional bits

A QP takes one of these only if its type has that attribute: the ones marked in
its column above, and a few that are never required. Of these, all five types
have CUR_STATE and EN_SQD_ASYNC_NOTIFY; all but UD have ALT_PATH and
PATH_MIG_STATE; and only raw packet QPs have RATE_LIMIT.

INIT to INIT
	PORT, PKEY_INDEX, QKEY, ACCESS_FLAGS

INIT to RTR
	PKEY_INDEX, QKEY, ACCESS_FLAGS, ALT_PATH

RTR to RTS, RTS to RTS, SQD to RTS
	CUR_STATE, QKEY, ACCESS_FLAGS, MIN_RNR_TIMER, ALT_PATH, PATH_MIG_STATE;
	and, except from SQD, RATE_LIMIT

RTS to SQD
	EN_SQD_ASYNC_NOTIFY

SQD to SQD
	PKEY_INDEX, QKEY, ACCESS_FLAGS, AV, TIMEOUT, RETRY_CNT, RNR_RETRY,
	MIN_RNR_TIMER, MAX_QP_RD_ATOMIC, MAX_DEST_RD_ATOMIC, ALT_PATH,
	PATH_MIG_STATE; and PORT, on RC and XRC

SQE to RTS
	CUR_STATE, QKEY, ACCESS_FLAGS

No transition takes *IBV_QP_CAP*: a QP cannot be resized.

## Attributes

_port_num_ (*IBV_QP_PORT*), _pkey_index_ (*IBV_QP_PKEY_INDEX*)
	The local port, counted from 1, and the partition's index in that port's
	table, usually 0.

_qp_access_flags_ (*IBV_QP_ACCESS_FLAGS*)
	What the *peer* may do here: *IBV_ACCESS_REMOTE_WRITE*,
	*IBV_ACCESS_REMOTE_READ*, *IBV_ACCESS_REMOTE_ATOMIC*,
	*IBV_ACCESS_FLUSH_GLOBAL* and *IBV_ACCESS_FLUSH_PERSISTENT*. The region
	must allow it as well. Sends need none.

_qkey_ (*IBV_QP_QKEY*)
	A datagram whose _remote_qkey_ differs from this is dropped.

_ah_attr_ (*IBV_QP_AV*)
	The peer's address, as in *ibv_create_ah*(3), with the QP's own port in
	_port_num_. InfiniBand needs _dlid_. RoCE needs _is_global_, _grh.dgid_,
	_grh.hop_limit_, and a _grh.sgid_index_ of the same IP version.

_path_mtu_ (*IBV_QP_PATH_MTU*)
	The payload of one packet, from *IBV_MTU_256* to *IBV_MTU_4096*; not a
	number of bytes. Both ends must give the same, and no more than either
	port's _active_mtu_. It does not limit the length of a message.

_dest_qp_num_ (*IBV_QP_DEST_QPN*)
	The peer's _qp_num_.

_sq_psn_ (*IBV_QP_SQ_PSN*), _rq_psn_ (*IBV_QP_RQ_PSN*)
	The first PSN that this QP sends, and the first that it expects. Each
	end's _rq_psn_ must be the other's _sq_psn_. Only the low 24 bits count.
	Random values keep out late packets of an earlier connection.

_max_rd_atomic_ (*IBV_QP_MAX_QP_RD_ATOMIC*)
	How many reads and atomics this QP has in flight at once; more wait in
	the send queue. At most the device's _max_qp_init_rd_atom_, and the
	peer's _max_dest_rd_atomic_.

_max_dest_rd_atomic_ (*IBV_QP_MAX_DEST_RD_ATOMIC*)
	How many of the peer's it serves at once, up to the device's
	_max_qp_rd_atom_. 0 refuses them all.

_cur_qp_state_ (*IBV_QP_CUR_STATE*)
	The state that the caller believes the QP to be in. The call fails if it
	is not.

_en_sqd_async_notify_ (*IBV_QP_EN_SQD_ASYNC_NOTIFY*)
	If not 0, *IBV_EVENT_SQ_DRAINED* tells when the draining is over.

_alt_ah_attr_, _alt_port_num_, _alt_pkey_index_, _alt_timeout_ (*IBV_QP_ALT_PATH*)
	A second path, to which the device turns when the first fails.

_path_mig_state_ (*IBV_QP_PATH_MIG_STATE*)
	*IBV_MIG_REARM* makes that path ready, and *IBV_MIG_MIGRATED* turns to it
	now.

_rate_limit_ (*IBV_QP_RATE_LIMIT*)
	The most that the QP sends, in kbit/s. 0 is no limit.

## When the peer does not answer

_timeout_ (*IBV_QP_TIMEOUT*), 0 to 31
	How long to wait for an acknowledgement before sending again: 4.096 us
	times 2 to this power. Adapters may wait longer. *0 waits for ever*, so a
	single lost packet can stall the QP with no error.

_retry_cnt_ (*IBV_QP_RETRY_CNT*), 0 to 7
	How often to send again. The request then fails with
	*IBV_WC_RETRY_EXC_ERR*. Here 7 means seven times.

```
timeout    one wait    giving up, with retry_cnt 7
      8        1 ms        8 ms
     12       17 ms      134 ms
     14       67 ms      537 ms
     16      268 ms      2.1 s
     18      1.1 s       8.6 s
     20      4.3 s        34 s
```

14 suits a small network, and 18 or more a large or congested one. These time
the network and the peer's device, never the peer's program. An idle QP sends
nothing, so an adapter does not notice that its peer has gone.

## When the peer has no receive

The peer's device answers "receiver not ready" (RNR), and says how long to wait.

_min_rnr_timer_ (*IBV_QP_MIN_RNR_TIMER*), 0 to 31
	The wait that this QP asks *of its peer*. It is a code, in which 0 is the
	longest. 12 is a common choice.

_rnr_retry_ (*IBV_QP_RNR_RETRY*), 0 to 7
	How often this QP tries again after such an answer. The request then
	fails with *IBV_WC_RNR_RETRY_EXC_ERR*. Here *7 means for ever*. 0 fails
	at once, which exposes a fault in the program's flow control.

```
code    ms    code    ms    code     ms    code      ms
   1  0.01       9  0.24      17   3.84      25   61.44
   2  0.02      10  0.32      18   5.12      26   81.92
   3  0.03      11  0.48      19   7.68      27  122.88
   4  0.04      12  0.64      20  10.24      28  163.84
   5  0.06      13  0.96      21  15.36      29  245.76
   6  0.08      14  1.28      22  20.48      30  327.68
   7  0.12      15  1.92      23  30.72      31  491.52
   8  0.16      16  2.56      24  40.96       0  655.36
```

# RETURN VALUE

0, or an errno value, which is also left in _errno_. Success does not show that
the peer exists. A wrong number, address or PSN appears only when the first
request fails with *IBV_WC_RETRY_EXC_ERR*.

# ERRORS

*verbena_last_error*(3) names the bit or field at fault.

*EINVAL*
	There is no such transition. The QP may have entered ERR by itself, which
	the _state_ field of _qp_ does not show; ask *ibv_query_qp*(3).

*EINVAL*
	_attr_mask_ lacks a required bit, or has one that this type of QP does
	not take in this transition.

*EINVAL*
	A value is outside the range given above, or beyond the device's ports,
	P_Key table, MTU or limits on reads. Or _qp_ or _attr_ is NULL.

*EINVAL*
	In _ah_attr_, _port_num_ is not the QP's port or _sl_ is above 15;
	_is_global_ is 0 on RoCE; or _grh.sgid_index_ is an empty entry, or of
	another IP version than _grh.dgid_.

*EINVAL*
	_cur_qp_state_ is wrong, or the QP is in SQD and still draining. On
	soft0 also: the QP was inherited through *fork*(2).

*ENETUNREACH*, *EHOSTUNREACH*, *ETIMEDOUT*
	On RoCE, there is no route to _grh.dgid_, or no neighbour answers for it.

*EPERM*
	_qkey_ has its top bit set, for which the kernel wants *CAP_NET_RAW*.

*EOPNOTSUPP*
	_attr_mask_ has an undefined bit, or the device has no alternate paths or
	rate limits. soft0 has neither.

*EMFILE*, *ENFILE*, *ENOMEM*
	soft0 had no descriptor or memory with which to reach the peer's process.

*EIO*
	The adapter has been removed or has failed.

# NOTES

soft0 has port 1, P_Key index 0, and limits of 16 on reads. It gives a peer
that is not ready at least 100 ms, whatever _timeout_ says. A wrong LID or a
killed peer fails a request at once, and a stopped peer never does.

softroce0 checks _ah_attr_ as *ibv_create_ah*(3) does, and gives *EINVAL* for a
_path_mtu_ above the port's _active_mtu_. Its limits on reads are 128, and
softiwarp0's 16.

rxe treats a _retry_cnt_ of 7 as endless; use 6. It enters ERR where other
devices enter SQE.

# EXAMPLE

Connect a new RC QP on port 1. _peer_ holds the other end's address.

```
#include <infiniband/verbs.h>

int connect_rc(struct ibv_qp *qp, uint32_t own_psn,
               const struct ibv_ah_attr *peer, uint32_t peer_qpn,
               uint32_t peer_psn)
{
    struct ibv_qp_attr attr = {
        .qp_state = IBV_QPS_INIT,
        .port_num = 1,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE |
                           IBV_ACCESS_REMOTE_READ,
    };
    int error = ibv_modify_qp(qp, &attr,
        IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
        IBV_QP_ACCESS_FLAGS);

    if (error)
        return error;

    /* This is the moment to post the first receives. */
    attr.qp_state = IBV_QPS_RTR;
    attr.ah_attr = *peer;
    attr.path_mtu = IBV_MTU_1024;
    attr.dest_qp_num = peer_qpn;
    attr.rq_psn = peer_psn;
    attr.max_dest_rd_atomic = 4;
    attr.min_rnr_timer = 12;
    error = ibv_modify_qp(qp, &attr,
        IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
        IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    if (error)
        return error;

    attr.qp_state = IBV_QPS_RTS;
    attr.sq_psn = own_psn;
    attr.timeout = 14;
    attr.retry_cnt = 6;
    attr.rnr_retry = 7;
    attr.max_rd_atomic = 4;
    return ibv_modify_qp(qp, &attr,
        IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
        IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
        IBV_QP_MAX_QP_RD_ATOMIC);
}
```

# SEE ALSO

*ibv_create_ah*(3), *ibv_create_qp*(3), *ibv_poll_cq*(3), *ibv_post_send*(3),
*ibv_query_port*(3), *ibv_query_qp*(3), *rdma_connect*(3),
*verbena_last_error*(3)
