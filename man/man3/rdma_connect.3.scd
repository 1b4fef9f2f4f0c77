rdma_connect(3)

# NAME

rdma_connect, rdma_establish - start a connection

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_connect(struct rdma_cm_id *id,
                 struct rdma_conn_param *conn_param);
int rdma_establish(struct rdma_cm_id *id);
```

# DESCRIPTION

*rdma_connect*() sends a request from an id that has its route. If the id has a
QP, _conn_param_ may be NULL, which asks for the device's greatest depths and 7
retries of each kind.

_private_data_, _private_data_len_
	Bytes for the peer's event: up to 56, or 180 for UD. *AF_IB* allows 92 and
	216, and iWARP 255.

_responder_resources_, _initiator_depth_
	How many reads and atomics this side serves at once, and has outstanding.
	*RDMA_MAX_RESP_RES* and *RDMA_MAX_INIT_DEPTH* mean as many as the device
	allows. With 0, there can be none in that direction.

_retry_count_
	Retries after a time-out, up to 7. The connecting side's value serves both.

_rnr_retry_count_
	Retries of the peer's sends that find no receive posted; 7 has no end.

_flow_control_
	Tells the peer that this side has end-to-end flow control.

_qp_num_, _srq_
	The program's own QP, and whether it has an SRQ. Used only if the id has no
	QP.

If the peer accepts, the id's QP moves to RTS and *RDMA_CM_EVENT_ESTABLISHED*
comes. Post receives before connecting. For UD nothing is connected, and that
event tells where to send.

A connecting id without a QP gets *RDMA_CM_EVENT_CONNECT_RESPONSE* instead,
except on iWARP. The program moves its QP to RTS with *rdma_init_qp_attr*(3),
and calls *rdma_establish*() to finish the handshake.

# RETURN VALUE

0, or -1 with _errno_ set. On a synchronous id *rdma_connect*() waits for the
answer; otherwise a refusal comes as an event.

# ERRORS

*EINVAL*
	*RDMA_CM_EVENT_ROUTE_RESOLVED* has not been taken, or the id has connected
	before; the private data is too long, or NULL with a length; a depth is
	above the device's limit; _qp_num_ has more than 24 bits; or there is
	neither a QP nor _conn_param_. *rdma_establish*(): the id has not just had a
	response, or the peer has ended the connection.

*ECONNREFUSED*
	On a synchronous id: nobody listens, or the peer rejected the request.
	_id->event_ has the reason and the private data.

*ETIMEDOUT*
	On a synchronous id: the peer did not answer. soft0 never times out,
	and a software RoCE device does after 15 seconds of silence.

*ENOMEM*
	There is no memory to set aside for the events.

# EXAMPLE

```
int greet(struct rdma_cm_id *id)
{
    struct rdma_conn_param param = {
        .private_data = "v1",
        .private_data_len = 2,
        .responder_resources = RDMA_MAX_RESP_RES,
        .initiator_depth = RDMA_MAX_INIT_DEPTH,
        .retry_count = 7,
        .rnr_retry_count = 7,
    };

    return rdma_connect(id, &param);
}
```

# SEE ALSO

*rdma_resolve_route*(3), *rdma_accept*(3), *rdma_disconnect*(3), *rdma_cm*(7)
