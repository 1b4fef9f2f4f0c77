rdma_get_cm_event(3)

# NAME

rdma_get_cm_event, rdma_ack_cm_event, rdma_write_cm_event, rdma_event_str -
take, release, queue and name connection events

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_get_cm_event(struct rdma_event_channel *channel,
                      struct rdma_cm_event **event);
int rdma_ack_cm_event(struct rdma_cm_event *event);
int rdma_write_cm_event(struct rdma_cm_id *id,
                        enum rdma_cm_event_type event, int status,
                        uint64_t arg);
const char *rdma_event_str(enum rdma_cm_event_type event);
```

# DESCRIPTION

*rdma_get_cm_event*() takes the channel's next event, and waits for one unless
_channel->fd_ is non-blocking. Taking an event is what advances its id and the
id's QP, so a program must take each before it makes the next call. *rdma_cm*(7)
lists the events.

_id_
	The id concerned. In a connection request it is a new id, which the program
	must answer and later destroy.

_listen_id_
	In a connection request, the listener.

_event_, _status_
	What happened; and 0, a negated errno value, or the transport's positive
	reason for a refusal.

_param.conn_
	For a connection, the peer's private data and the other fields of
	*rdma_connect*(3), with _responder_resources_ and _initiator_depth_ as this
	side should use them. Except on iWARP, private data is padded with zeros, so
	its length is not the sender's.

_param.ud_
	For datagrams, private data, and the _ah_attr_, _qp_num_ and _qkey_ with
	which to send.

_param.arg_
	The _arg_ of *rdma_write_cm_event*().

*rdma_ack_cm_event*() frees an event and its private data. Acknowledge each one
once: *rdma_destroy_id*(3) waits for that. Do not acknowledge the _id->event_ of
a synchronous id.

*rdma_write_cm_event*() queues an event of the program's own for _id_, for
example to wake an event thread. _event_ must be *RDMA_CM_EVENT_USER*.

# RETURN VALUE

*rdma_event_str*() returns a constant string such as "RDMA_CM_EVENT_REJECTED",
or "UNKNOWN EVENT". The others return 0, or -1 with _errno_ set. An error event
is a success of *rdma_get_cm_event*(), after which *verbena_last_error*(3) gives
its cause.

# ERRORS

*EAGAIN*
	The descriptor is non-blocking, and no event waits. This can follow a
	wake-up, because the library consumes some events itself.

*EINTR*
	A signal interrupted the wait.

*EBADF*
	The channel has been destroyed. If another thread destroyed a blocking
	channel, this comes after one second.

*EINVAL*
	An argument is NULL, or the event to write is of another type.

*EACCES*
	The process has changed its credentials since it made the channel, which the
	kernel refuses.

*ENOMEM*
	There is no memory for the event to write.

# EXAMPLE

```
int expect(struct rdma_event_channel *channel,
           enum rdma_cm_event_type wanted)
{
    struct rdma_cm_event *event;
    bool good;

    if (rdma_get_cm_event(channel, &event))
        return -1;
    good = event->event == wanted;
    if (!good)
        fprintf(stderr, "%s, status %d\\n",
                rdma_event_str(event->event), event->status);
    rdma_ack_cm_event(event);
    return good ? 0 : -1;
}
```

# SEE ALSO

*rdma_create_event_channel*(3), *rdma_migrate_id*(3), *rdma_cm*(7)
