rdma_disconnect(3)

# NAME

rdma_disconnect - end a connection

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_disconnect(struct rdma_cm_id *id);
```

# DESCRIPTION

It moves the id's QP to the error state, which flushes what is posted, and tells
the peer. Both sides get *RDMA_CM_EVENT_DISCONNECTED*, and later, except on
iWARP, *RDMA_CM_EVENT_TIMEWAIT_EXIT*. Wait for the completions of sends that
must arrive before calling it.

The side that only receives the event should call it too, to flush its own QP.
An id cannot connect again.

On an unanswered request it rejects. A datagram id's peer is not told, and no
event follows. On iWARP the QP goes to SQD, which closes the TCP connection in
good order.

# RETURN VALUE

0, or -1 with _errno_ set. A synchronous id waits for the event.

# ERRORS

*EINVAL*
	The id has neither started to connect nor come from a request. Its QP is
	flushed even so.

It also fails as *ibv_modify_qp*(3) does.

# SEE ALSO

*rdma_connect*(3), *rdma_destroy_qp*(3), *rdma_destroy_id*(3), *rdma_cm*(7)
