ibv_bind_mw(3)

# NAME

ibv_bind_mw, ibv_inc_rkey - bind a memory window, and derive its next key

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw,
                struct ibv_mw_bind *bind);
uint32_t ibv_inc_rkey(uint32_t rkey);
```

# DESCRIPTION

*ibv_bind_mw*() posts a request on the send queue of _qp_ that binds the type 1
window _mw_, in place of any earlier binding. The QP is of type RC, UC or
XRC_SEND, and in the window's PD. _bind_ has these fields:

_wr_id_, _send_flags_
	As in *ibv_post_send*(3). The completion's opcode is *IBV_WC_BIND_MW*.

_bind_info.mr_
	The region, which needs *IBV_ACCESS_MW_BIND*.

_bind_info.addr_, _bind_info.length_
	The part of it to expose. A length of 0 unbinds the window.

_bind_info.mw_access_flags_
	Any of *IBV_ACCESS_REMOTE_READ*, *IBV_ACCESS_REMOTE_WRITE* and
	*IBV_ACCESS_REMOTE_ATOMIC*. The region need not have them, but the last two
	need its *IBV_ACCESS_LOCAL_WRITE*. With *IBV_ACCESS_ZERO_BASED*, where the
	device allows it, the peer gives offsets into the window.

The call stores the new key in _mw->rkey_ at once, but the key works only when
the request has run. A send that follows on the same QP may safely carry it to
the peer. If the bind completes with an error, put the old key back.

*ibv_inc_rkey*() adds 1 to the low byte of _rkey_, the only part that a program
may choose. Use it for the key of a type 2 bind. A key comes round again after
256 binds.

# RETURN VALUE

*ibv_bind_mw*() returns 0 once the request is posted, or an errno value. It need
not set _errno_.

*ibv_inc_rkey*() returns the key.

# ERRORS

*EINVAL*
	The window is not of type 1; _mr_ is NULL while _addr_ or _length_ is not 0;
	or the QP is of another type, or has not reached RTS. On soft0, also if _qp_
	is NULL or another context's; on mlx5, if _mw_access_flags_ has a flag that
	no window can have.

*EPERM*
	The region and the window are in different PDs.

*ENOMEM*
	The send queue is full.

*EOPNOTSUPP*
	On mlx5, _length_ exceeds 2 GiB.

The header itself makes the checks of the window's type, of _mr_ and of the two
PDs, so *verbena_last_error*(3) does not describe those.

The rest is checked when the request runs. A range outside the region, a right
that the region lacks, or a QP in another PD gives a completion with
*IBV_WC_MW_BIND_ERR*, and the QP fails.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* Lets the peer read the start of a region, with mw->rkey. */
int expose(struct ibv_qp *qp, struct ibv_mw *mw,
           struct ibv_mr *mr, size_t length)
{
    struct ibv_mw_bind bind = {
        .send_flags = IBV_SEND_SIGNALED,
        .bind_info = {
            .mr = mr,
            .addr = (uintptr_t)mr->addr,
            .length = length,
            .mw_access_flags = IBV_ACCESS_REMOTE_READ,
        },
    };

    return ibv_bind_mw(qp, mw, &bind);
}
```

# SEE ALSO

*ibv_alloc_mw*(3), *ibv_poll_cq*(3), *ibv_post_send*(3), *ibv_reg_mr*(3)
