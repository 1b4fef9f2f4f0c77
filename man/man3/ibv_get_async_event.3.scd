ibv_get_async_event(3)

# NAME

ibv_get_async_event, ibv_ack_async_event - receive a device's asynchronous events

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_get_async_event(struct ibv_context *context,
                        struct ibv_async_event *event);
void ibv_ack_async_event(struct ibv_async_event *event);
```

# DESCRIPTION

Asynchronous events report what belongs to no work request.
*ibv_get_async_event*() takes the oldest one of _context_, and waits if there is
none. To avoid waiting, set *O_NONBLOCK* on _context->async_fd_ and poll that.
When several threads wait, one of them gets each event.

Pass every event to *ibv_ack_async_event*(), once. Destroying a QP, CQ, SRQ or
work queue waits until the events taken for it have been acknowledged. That
keeps the pointer in an event valid, and means that a thread which destroys the
object first waits for ever. With *VERBENA_LOG=warn* the library reports such a
wait.

_event_type_ says what happened, and which member of _element_ is set.

## Events with element.qp

*IBV_EVENT_QP_FATAL*
	The QP has failed for a reason that no completion could report.

*IBV_EVENT_QP_REQ_ERR*, *IBV_EVENT_QP_ACCESS_ERR*
	The peer sent an invalid request, or one that broke the access rules. The QP
	has failed.

*IBV_EVENT_COMM_EST*
	The first request has arrived while the QP is in RTR.

*IBV_EVENT_SQ_DRAINED*
	In SQD, the sends that had started are finished.

*IBV_EVENT_QP_LAST_WQE_REACHED*
	A QP in the error state will take no more receives from its SRQ.

*IBV_EVENT_PATH_MIG*, *IBV_EVENT_PATH_MIG_ERR*
	The QP has moved to its alternate path, or could not.

## Events with element.cq, element.srq or element.wq

*IBV_EVENT_CQ_ERR*
	The CQ has failed, usually by overflowing.

*IBV_EVENT_SRQ_LIMIT_REACHED*
	Fewer receives remain than the SRQ's limit, which is now disarmed.

*IBV_EVENT_SRQ_ERR*, *IBV_EVENT_WQ_FATAL*
	The SRQ or the work queue has failed.

## Events with element.port_num

*IBV_EVENT_PORT_ACTIVE*, *IBV_EVENT_PORT_ERR*
	The port has become active, or has ceased to be.

*IBV_EVENT_LID_CHANGE*, *IBV_EVENT_GID_CHANGE*, *IBV_EVENT_PKEY_CHANGE*
	Its LID or one of its tables has changed. Query it again.

*IBV_EVENT_SM_CHANGE*, *IBV_EVENT_CLIENT_REREGISTER*
	Another subnet manager has taken over, or the manager wants multicast joins
	and subscriptions repeated.

## Events of the whole device

*IBV_EVENT_DEVICE_SPEED_CHANGE*
	A link's speed has changed; see *ibv_query_port_speed*(3).

*IBV_EVENT_DEVICE_FATAL*
	The adapter has failed or been removed. Its verbs now give *EIO*, but
	destroying its objects succeeds. Stop the thread that reads events before
	doing so.

# RETURN VALUE

*ibv_get_async_event*() returns 0, or -1 with _errno_ set.

# ERRORS

*EAGAIN*
	The descriptor is non-blocking, and no event waits. This can follow a
	successful poll, if another thread took the event or its object was
	destroyed.

*EINTR*
	A signal interrupted the wait.

*EINVAL*
	_context_ or _event_ is NULL.

*EIO*
	The adapter has been removed, and its last event has been read.

# NOTES

soft0 raises no event of a port, a device or a path, and no *IBV_EVENT_SRQ_ERR*.
Unlike an adapter, it raises *IBV_EVENT_QP_FATAL* on an RC QP that only
receives, a second after its peer is killed.

softroce0 and softiwarp0 raise *IBV_EVENT_PORT_ERR*, *IBV_EVENT_PORT_ACTIVE* and
*IBV_EVENT_GID_CHANGE* as their interface changes. A context keeps the latest
256 of these that are unread.

# EXAMPLE

```
#include <stdio.h>
#include <infiniband/verbs.h>

void report_events(struct ibv_context *context)
{
    struct ibv_async_event event;

    while (!ibv_get_async_event(context, &event)) {
        puts(ibv_event_type_str(event.event_type));
        ibv_ack_async_event(&event);
    }
}
```

# SEE ALSO

*ibv_asyncwatch*(1), *ibv_event_type_str*(3), *ibv_get_cq_event*(3),
*ibv_open_device*(3)
