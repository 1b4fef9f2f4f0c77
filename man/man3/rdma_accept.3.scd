rdma_accept(3)

# NAME

rdma_accept, rdma_reject, rdma_notify - answer a connection request

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_accept(struct rdma_cm_id *id,
                struct rdma_conn_param *conn_param);
int rdma_reject(struct rdma_cm_id *id, const void *private_data,
                uint8_t private_data_len);
int rdma_notify(struct rdma_cm_id *id, enum ibv_event_type event);
```

# DESCRIPTION

These take the new id of a request, not the listener.

*rdma_accept*() moves the id's QP to RTS and answers, so post receives first.
*RDMA_CM_EVENT_ESTABLISHED* follows, except for UD. _conn_param_ is as for
*rdma_connect*(3), with up to 196 bytes of private data, or 136 for UD. If the
id has a QP it may be NULL, which takes the depths that the peer asked for, as
far as the device allows.

*rdma_reject*() refuses a request, or a *RDMA_CM_EVENT_CONNECT_RESPONSE*, with
up to 148 bytes of private data, or 136 for UD. The peer gets
*RDMA_CM_EVENT_REJECTED* with status 28, or for UD *RDMA_CM_EVENT_UNREACHABLE*
with status 2. The id must still be destroyed. On iWARP both calls carry 255
bytes, and the status is a negated errno value.

*rdma_notify*() passes on the QP's asynchronous event *IBV_EVENT_COMM_EST*,
which means that data has overtaken the handshake's last message. The connection
then counts as established.

# RETURN VALUE

0, or -1 with _errno_ set. On a synchronous id *rdma_accept*() waits until the
connection is established.

# ERRORS

*EINVAL*
	The id is not an unanswered request: after accepting, use
	*rdma_disconnect*(3). The client has withdrawn or died, which on softiwarp0
	is *ECONNRESET*. _conn_param_ or the private data is wrong, as for
	*rdma_connect*(3). *rdma_notify*(): another _event_, or the id has not
	accepted.

*EISCONN*
	*rdma_notify*(): the connection is established already. This is harmless.

*ECONNREFUSED*
	On a synchronous id: the client rejected the answer, or went away.

*ENOMEM*
	There is no memory to set aside for the events.

*rdma_accept*() also fails as *ibv_modify_qp*(3) does. If it fails after it has
begun to move the QP, it leaves the QP in the error state.

# SEE ALSO

*rdma_listen*(3), *rdma_create_qp*(3), *rdma_reject_ece*(3), *rdma_cm*(7)
