ibv_create_cq(3)

# NAME

ibv_create_cq, ibv_resize_cq, ibv_destroy_cq - make, resize and end a completion queue

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe,
                             void *cq_context,
                             struct ibv_comp_channel *channel,
                             int comp_vector);
int ibv_resize_cq(struct ibv_cq *cq, int cqe);
int ibv_destroy_cq(struct ibv_cq *cq);
```

# DESCRIPTION

A completion queue (CQ) collects the outcomes of work requests, from any number
of QPs of one context, until *ibv_poll_cq*(3) takes them.

*ibv_create_cq*() makes one with room for _cqe_ completions or more. The _cqe_
field of the result has the real number. _channel_ is where its events go, and
_cq_context_ comes back with each of them; a program that only polls passes NULL
for both. _comp_vector_ picks the interrupt for those events. It is below the
context's _num_comp_vectors_, and 0 always works.

*ibv_resize_cq*() changes the room to at least _cqe_ and updates the field.
Waiting completions are kept, and the QPs may stay busy meanwhile.

*ibv_destroy_cq*() discards the CQ with whatever it holds. It blocks until the
events that were read for it have been acknowledged, by *ibv_ack_cq_events*(3)
and *ibv_ack_async_event*(3).

## Overrun

A full CQ does not hold its QPs back. One completion too many is lost, the
context gets *IBV_EVENT_CQ_ERR*, and the CQ is of no further use. A QP that lost
a completion fails.

The safe size is the sum of the granted _max_send_wr_ and _max_recv_wr_ of the
queues that report to the CQ, and of _max_wr_ for their SRQs. Count unsignalled
sends too: when a QP fails, each of them is flushed with a completion.

# RETURN VALUE

*ibv_create_cq*() returns the CQ, or NULL with _errno_ set. The others return 0
or an errno value.

# ERRORS

*EINVAL*
	_context_ or _cq_ is NULL, or _cqe_ is below 1 or above the device's
	_max_cqe_.

*EINVAL*
	_comp_vector_ is out of range, or _channel_ belongs to another context.

*EINVAL*
	*ibv_resize_cq*(): more than _cqe_ completions are waiting.

*ENOMEM*
	Memory is short, or the device's _max_cq_ is reached. An adapter's CQ is
	pinned, so check *ulimit -l* as well.

*EAGAIN*
	On a kernel device, a limit of the rdma cgroup is reached.

*EOPNOTSUPP*
	*ibv_resize_cq*(): the device cannot resize. siw cannot.

*EBUSY*
	*ibv_destroy_cq*(): a QP, an XRC SRQ or a work queue still reports to it.

*EIO*
	The adapter has been removed or has failed. Destroying still succeeds.

# NOTES

soft0 allows 4,194,303 entries, and rounds up to one less than a power of two.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* A CQ that is ready for ibv_get_cq_event(). */
struct ibv_cq *make_armed_cq(struct ibv_comp_channel *channel,
                             int size)
{
    struct ibv_cq *cq =
        ibv_create_cq(channel->context, size, NULL, channel, 0);

    if (cq && ibv_req_notify_cq(cq, 0)) {
        ibv_destroy_cq(cq);
        return NULL;
    }
    return cq;
}
```

# SEE ALSO

*ibv_create_comp_channel*(3), *ibv_create_cq_ex*(3), *ibv_create_qp*(3),
*ibv_get_cq_event*(3), *ibv_modify_cq*(3), *ibv_poll_cq*(3)
