ibv_get_cq_event(3)

# NAME

ibv_get_cq_event, ibv_req_notify_cq, ibv_ack_cq_events - sleep until a completion queue has work

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_req_notify_cq(struct ibv_cq *cq, int solicited_only);
int ibv_get_cq_event(struct ibv_comp_channel *channel,
                     struct ibv_cq **cq, void **cq_context);
void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents);
```

# DESCRIPTION

These calls let a program sleep instead of spinning on *ibv_poll_cq*(3). The CQ
must have been created with a channel from *ibv_create_comp_channel*(3).

*ibv_req_notify_cq*() arms _cq_: the next completion that is added to it puts
*one* event on the channel, and disarms it. A new CQ is not armed, and arming
twice is no more than arming once. If _solicited_only_ is not 0, only two kinds
of completion count: a failure, and a receive whose sender set
*IBV_SEND_SOLICITED*. That does not narrow a CQ that is already armed for all.

*ibv_get_cq_event*() waits for an event on _channel_ and takes it. It stores the
CQ that raised it in _cq_, and the pointer that was given to *ibv_create_cq*(3)
in _cq_context_. It takes no completion, and does not arm the CQ again.

*ibv_ack_cq_events*() declares that the program has finished with _nevents_
events that it took for _cq_. This has no effect on later events. It matters
only to *ibv_destroy_cq*(3), which blocks until all are acknowledged, so that no
thread is left holding a freed CQ. One call may settle many events.

## The order that loses nothing

. Arm the CQ.
. Poll it until it is empty.
. Wait for an event, acknowledge it, and go back to the first step.

Completions that were in the CQ before it was armed need not raise an event. So
a program that polls, then arms, then sleeps can sleep for ever on a completion
that came between its poll and its arming.

The price of the right order is an occasional event for a completion that the
second step has already taken. An event therefore says nothing about how many
completions wait: there may be hundreds, or none.

## Time-outs and event loops

The channel's _fd_ is readable while an event waits, and works with *poll*(2)
and *epoll*(7). Give it *O_NONBLOCK* with *fcntl*(2), and *ibv_get_cq_event*()
fails with *EAGAIN* instead of waiting. Never read the descriptor yourself. With
edge-triggered epoll, take events until *EAGAIN*.

Do not count on destroying the CQ or the channel to wake a sleeping thread. Let
it wait in *poll*(2) on a second descriptor too, or move a QP that has a receive
posted to ERR, so that the flush wakes it.

# RETURN VALUE

*ibv_get_cq_event*() returns 0, or *-1* and sets _errno_. *ibv_req_notify_cq*()
returns 0 or an errno value.

# ERRORS

*ibv_get_cq_event*():

*EAGAIN*
	The descriptor is non-blocking, and no event waits. This can follow a
	report that it is readable, if another thread took the event or its CQ
	was destroyed.

*EINTR*
	A signal handler without *SA_RESTART* ran. No event was lost.

*EINVAL*
	An argument is NULL. _cq_context_ may not be left out.

*EBADF*
	The program has closed the channel's descriptor.

Either call:

*EIO*
	The adapter has been removed or has failed.

# NOTES

If several threads wait on one channel, each event goes to one of them.

Arming a CQ that has no channel succeeds, and nothing comes of it.

If *ibv_destroy_cq*(3) hangs, run with *VERBENA_LOG=warn*, which tells how many
acknowledgements it awaits.

soft0 raises the event at once when a CQ is armed for all completions while it
holds one that has raised none. Do not rely on that elsewhere. On rxe, a failure
does not wake a CQ that is armed with _solicited_only_. On siw, every completion
does.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* Sleeps until cq, alone on its channel, gives a completion. */
int await_completion(struct ibv_cq *cq, struct ibv_wc *wc)
{
    int count;

    while ((count = ibv_poll_cq(cq, 1, wc)) == 0) {
        struct ibv_cq *woken;
        void *context;

        if (ibv_req_notify_cq(cq, 0))
            return -1;
        /* One may have come just before the arming. */
        count = ibv_poll_cq(cq, 1, wc);
        if (count)
            break;
        if (ibv_get_cq_event(cq->channel, &woken, &context) == 0)
            ibv_ack_cq_events(woken, 1);
        else if (errno != EINTR)
            return -1;
    }
    return count < 0 ? -1 : 0;
}
```

# SEE ALSO

*ibv_create_comp_channel*(3), *ibv_create_cq*(3), *ibv_get_async_event*(3),
*ibv_modify_cq*(3), *ibv_poll_cq*(3)
