rdma_create_id(3)

# NAME

rdma_create_id, rdma_destroy_id, rdma_migrate_id - make, free and move a connection identifier

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_create_id(struct rdma_event_channel *channel,
                   struct rdma_cm_id **id, void *context,
                   enum rdma_port_space ps);
int rdma_destroy_id(struct rdma_cm_id *id);
int rdma_migrate_id(struct rdma_cm_id *id,
                    struct rdma_event_channel *channel);
```

# DESCRIPTION

*rdma_create_id*() stores a new id in _\*id_. Its events go to _channel_. With a
NULL _channel_ the id is synchronous: its calls wait for their own event, and
leave it in _id->event_. The port space _ps_ also sets the type of QP: RC for
*RDMA_PS_TCP* and *RDMA_PS_IB*, UD for *RDMA_PS_UDP* and *RDMA_PS_IPOIB*. For
another type use *rdma_create_ep*(3).

A program reads these fields:

_context_
	The argument of that name. A request's new id inherits its listener's.

_verbs_, _port_num_, _pd_
	The device, its port and a default PD. Unset until a specific address is
	bound or resolved. The library owns the context and that PD.

_qp_, _srq_, _send_cq_, _recv_cq_, _send_cq_channel_, _recv_cq_channel_
	What *rdma_create_qp*(3) and *rdma_create_srq*(3) made.

_route_
	Both addresses, and the paths once they are resolved.

*rdma_destroy_id*() ends the id's connection, frees its port, drops its unread
events and rejects a listener's unread requests. Destroy the QP and SRQ first.

*rdma_migrate_id*() moves the id, with its unread events, to _channel_. NULL
makes it synchronous.

Both wait until every event taken for the id is acknowledged, so a thread that
holds one blocks itself. A connection request counts as its listener's event.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	_id_ is NULL; _ps_ is not one of the four; or a synchronous id is migrated
	to NULL or to its own channel.

*EBADF*
	The channel has been destroyed.

*ENODEV*, *EACCES*, *EMFILE*, *ENOMEM*
	As for *rdma_create_event_channel*(3). A synchronous id has a channel of its
	own.

# EXAMPLE

```
struct rdma_cm_id *new_id(struct rdma_event_channel *channel)
{
    struct rdma_cm_id *id;

    if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) == 0)
        return id;
    fprintf(stderr, "%s\\n", verbena_last_error());
    return NULL;
}
```

# SEE ALSO

*rdma_bind_addr*(3), *rdma_resolve_addr*(3), *rdma_get_cm_event*(3), *rdma_cm*(7)
