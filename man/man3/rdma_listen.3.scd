rdma_listen(3)

# NAME

rdma_listen, rdma_get_request - wait for connection requests

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_listen(struct rdma_cm_id *id, int backlog);
int rdma_get_request(struct rdma_cm_id *listen,
                     struct rdma_cm_id **id);
```

# DESCRIPTION

*rdma_listen*() makes a bound id a listener. One that is not bound gets the IPv4
wildcard and a free port. _backlog_ limits the unread requests; 0, a negative
number or more than 1024 means 1024. Beyond it the software devices make
requests wait. The kernel drops them, so that the client repeats them, or on
iWARP rejects them.

Each request comes as *RDMA_CM_EVENT_CONNECT_REQUEST* with a new id, whose
_verbs_ is the device on which it arrived. Create the QP on that id, and answer
with *rdma_accept*(3) or *rdma_reject*(3).

*rdma_get_request*() waits for a request on a synchronous listener. The new id
is synchronous too, and has the request in its _event_. If the listener came
from *rdma_create_ep*(3) with QP attributes, the new id has its QP.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	*rdma_listen*(): the id is listening already, or has resolved an address.
	*rdma_get_request*(): the id has an event channel or is not listening, or
	another kind of event came.

*EADDRINUSE*
	Another id shares the port through *RDMA_OPTION_ID_REUSEADDR*, or on iWARP a
	TCP socket has it.

*ENODEV*
	The device was removed during the wait.

*EINTR*, *EAGAIN*
	A signal interrupted the wait, or the listener's channel is non-blocking.

*rdma_get_request*() also fails as *rdma_create_qp*(3) does, and then rejects
the request.

# SEE ALSO

*rdma_bind_addr*(3), *rdma_accept*(3), *rdma_get_cm_event*(3), *rdma_cm*(7)
