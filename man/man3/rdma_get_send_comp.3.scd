rdma_get_send_comp(3)

# NAME

rdma_get_send_comp, rdma_get_recv_comp - wait for a completion on an id

# SYNOPSIS

```
#include <rdma/rdma_verbs.h>

int rdma_get_send_comp(struct rdma_cm_id *id, struct ibv_wc *wc);
int rdma_get_recv_comp(struct rdma_cm_id *id, struct ibv_wc *wc);
```

# DESCRIPTION

Each takes one completion from _id->send_cq_ or _id->recv_cq_, and sleeps on
that CQ's channel until there is one.

The id must have that CQ and channel, as it does when *rdma_create_qp*(3) made
them, and nothing else may use them. A peer's disconnection need not end the
wait: *rdma_disconnect*(3) on this side does, by flushing what is posted.

# RETURN VALUE

1, or -1 with _errno_ set. A request that failed also gives 1, so check
_wc->status_; *verbena_wc_error*(3) explains it.

# ERRORS

*EINTR*, *EAGAIN*
	A signal interrupted the wait, or the completion channel is non-blocking.

They also fail as *ibv_poll_cq*(3) and *ibv_req_notify_cq*(3) do.

# EXAMPLE

```
int send_and_wait(struct rdma_cm_id *id, struct ibv_mr *mr)
{
    struct ibv_wc wc;

    if (rdma_post_send(id, NULL, mr->addr, mr->length, mr,
                       IBV_SEND_SIGNALED) ||
        rdma_get_send_comp(id, &wc) < 0)
        return -1;
    if (wc.status == IBV_WC_SUCCESS)
        return 0;
    fprintf(stderr, "%s\\n", verbena_wc_error(&wc));
    return -1;
}
```

# SEE ALSO

*rdma_post_send*(3), *ibv_get_cq_event*(3), *rdma_cm*(7)
