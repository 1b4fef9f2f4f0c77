ibv_create_cq_ex(3)

# NAME

ibv_create_cq_ex, ibv_cq_ex_to_cq - make a completion queue that is read field by field

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_cq_ex *ibv_create_cq_ex(struct ibv_context *context,
                                   struct ibv_cq_init_attr_ex *attr);
struct ibv_cq *ibv_cq_ex_to_cq(struct ibv_cq_ex *cq);
```

# DESCRIPTION

An extended CQ is read through the cursor of *ibv_start_poll*(3). The program
pays only for the fields that it reads, and can have some that _struct ibv_wc_
lacks, such as timestamps.

*ibv_cq_ex_to_cq*() gives the same CQ as a _struct ibv_cq_, for creating QPs,
arming, resizing and *ibv_destroy_cq*(3).

_cqe_, _cq_context_, _channel_, _comp_vector_
	As in *ibv_create_cq*(3).

_wc_flags_
	The fields that the program will read, as *IBV_WC_EX_WITH\_* bits;
	*ibv_start_poll*(3) pairs each with its reader. *IBV_WC_STANDARD_FLAGS*
	is all that _struct ibv_wc_ has.

_comp_mask_
	*IBV_CQ_INIT_ATTR_MASK_FLAGS* if _flags_ is set, and
	*IBV_CQ_INIT_ATTR_MASK_PD* if _parent_domain_ is.

_flags_
	*IBV_CREATE_CQ_ATTR_SINGLE_THREADED* promises that one thread at a time
	uses the CQ, so that it needs no lock. With
	*IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN*, a full CQ loses completions but does
	not fail.

_parent_domain_
	From *ibv_alloc_parent_domain*(3). Its allocator supplies the CQ's memory.

# RETURN VALUE

*ibv_create_cq_ex*() returns the CQ, or NULL with _errno_ set.
*ibv_cq_ex_to_cq*() cannot fail.

# ERRORS

Those of *ibv_create_cq*(3), and:

*EOPNOTSUPP*
	The provider has no extended CQs, or _wc_flags_ or _flags_ has a bit that
	is undefined or that the device lacks. Try again with less, or use
	*ibv_create_cq*(3).

*EINVAL*
	_attr_ is NULL, or _comp_mask_ has an undefined bit.

*EINVAL*
	_parent_domain_ is NULL though its bit is set, is a plain PD, or belongs
	to another context.

# NOTES

The software devices and mlx5 have the standard fields and both timestamps. rxe
and siw have the standard fields. On mlx4 a timestamp excludes the SLID and the
SL, and overruns cannot be ignored. No provider has VLAN tags, flow tags or tag
matching.

When soft0 ignores an overrun, it is the oldest completion that is lost.

# EXAMPLE

```
#include <infiniband/verbs.h>

struct ibv_cq_ex *make_timed_cq(struct ibv_context *context)
{
    struct ibv_cq_init_attr_ex attr = {
        .cqe = 256,
        .wc_flags = IBV_WC_EX_WITH_BYTE_LEN |
                    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
    };

    return ibv_create_cq_ex(context, &attr);
}
```

# SEE ALSO

*ibv_alloc_parent_domain*(3), *ibv_create_cq*(3), *ibv_start_poll*(3)
