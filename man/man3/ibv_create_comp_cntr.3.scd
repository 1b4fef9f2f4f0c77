ibv_create_comp_cntr(3)

# NAME

ibv_create_comp_cntr, ibv_destroy_comp_cntr, ibv_query_comp_cntr_caps,
ibv_qp_attach_comp_cntr, ibv_read_comp_cntr, ibv_set_comp_cntr,
ibv_inc_comp_cntr, ibv_read_err_comp_cntr, ibv_set_err_comp_cntr,
ibv_inc_err_comp_cntr - count finished operations instead of polling each

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_comp_cntr_caps(struct ibv_context *context,
                             struct ibv_comp_cntr_caps *caps);
struct ibv_comp_cntr *
ibv_create_comp_cntr(struct ibv_context *context,
                     struct ibv_comp_cntr_init_attr *cc_attr);
int ibv_destroy_comp_cntr(struct ibv_comp_cntr *comp_cntr);

int ibv_qp_attach_comp_cntr(struct ibv_qp *qp,
    struct ibv_comp_cntr *comp_cntr,
    struct ibv_qp_attach_comp_cntr_attr *attr);

int ibv_read_comp_cntr(struct ibv_comp_cntr *comp_cntr,
                       uint64_t *value);
int ibv_set_comp_cntr(struct ibv_comp_cntr *comp_cntr,
                      uint64_t value);
int ibv_inc_comp_cntr(struct ibv_comp_cntr *comp_cntr,
                      uint64_t amount);

int ibv_read_err_comp_cntr(struct ibv_comp_cntr *comp_cntr,
                           uint64_t *value);
int ibv_set_err_comp_cntr(struct ibv_comp_cntr *comp_cntr,
                          uint64_t value);
int ibv_inc_err_comp_cntr(struct ibv_comp_cntr *comp_cntr,
                          uint64_t amount);
```

# DESCRIPTION

A completion counter serves a program that needs to know how many operations
have finished, but not which. It holds two values, both 0 at first: successes
and errors. It can also count a peer's reads and writes, which no CQ shows.

*ibv_query_comp_cntr_caps*() gives _max_value_, after which a value wraps;
_max_counters_; and _supported_qp_attach_ops_, the bits allowed in _op_mask_.

*ibv_create_comp_cntr*() takes a _type_. With *IBV_COMP_CNTR_TYPE_WRS* a success
adds 1, and with *IBV_COMP_CNTR_TYPE_BYTES* its length. An error adds 1 to the
other value in both cases. _comp_mask_ and _flags_ must be 0.

*ibv_qp_attach_comp_cntr*() has the counter count some operations of _qp_, which
must be in RESET or INIT. _comp_mask_ must be 0. _op_mask_ has one or more bits,
each *IBV_QP_ATTACH_COMP_CNTR_OP\_* followed by:

SEND, RECV
	The QP's sends, or its receives.

RDMA_READ, RDMA_WRITE
	The reads, or the writes, that the QP starts.

REMOTE_RDMA_READ, REMOTE_RDMA_WRITE
	Those that its peer starts.

One counter may serve many QPs, but each operation of a QP has one counter at
most. Only destroying the QP detaches it.

The read, set and inc calls fetch, replace and add to the successes. Those with
_err_ in their names do the same for the errors.

# RETURN VALUE

*ibv_create_comp_cntr*() returns the counter, or NULL with _errno_ set. The
others return 0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	The device has no completion counters; only the software devices have. Or
	_op_mask_ has an undefined bit, or _qp_ is an XRC_RECV QP.

*EINVAL*
	A pointer is NULL, _comp_mask_ or _flags_ is not 0, or _type_ is unknown.

*EINVAL*
	Attaching: _op_mask_ is 0, the QP is past INIT, or the counter belongs to
	another context.

*EBUSY*
	Attaching: one of those operations has a counter already. Destroying: a
	QP that it is attached to still exists.

*ENOMEM*
	_max_counters_ is reached, or memory is short.

# NOTES

On soft0, reading a counter moves traffic as polling does, so a program may spin
on it. A counted request frees its queue entry without being polled, but receives
and signalled sends still go to the CQ. A program that never polls should post
unsignalled, and receive on a CQ with *IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN*.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* Returns 0 once that many have succeeded, or -1 if one fails. */
int await_count(struct ibv_comp_cntr *counter, uint64_t wanted)
{
    uint64_t done, failed;

    do {
        if (ibv_read_comp_cntr(counter, &done) ||
            ibv_read_err_comp_cntr(counter, &failed) || failed)
            return -1;
    } while (done < wanted);
    return 0;
}
```

# SEE ALSO

*ibv_create_cq_ex*(3), *ibv_create_qp*(3), *ibv_poll_cq*(3)
