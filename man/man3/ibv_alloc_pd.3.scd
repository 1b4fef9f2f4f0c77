ibv_alloc_pd(3)

# NAME

ibv_alloc_pd, ibv_dealloc_pd - create and destroy a protection domain

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context);
int ibv_dealloc_pd(struct ibv_pd *pd);
```

# DESCRIPTION

A protection domain (PD) decides which objects may be used together. A queue
pair accepts only the keys and address handles of its own PD, whether they come
in a local work request or from its peer. Most programs need one PD for each
context.

*ibv_alloc_pd*() creates a PD on _context_. The caller may read these fields:

_context_
	The context that owns the PD.

_handle_
	Its number in that context, which *ibv_import_pd*(3) takes.

*ibv_dealloc_pd*() destroys _pd_, which may also be a parent domain. Everything
created in it must be destroyed first.

# RETURN VALUE

*ibv_alloc_pd*() returns the PD, or NULL with _errno_ set.

*ibv_dealloc_pd*() returns 0 or an errno value. After a failure the PD is still
valid.

# ERRORS

*ibv_alloc_pd*():

*EINVAL*
	_context_ is NULL.

*ENOMEM*
	The device's _max_pd_ is reached, or memory is short.

*EAGAIN*
	On a kernel device, a limit of the rdma cgroup (_rdma.max_) is reached.

*EIO*
	The adapter has been removed or has failed.

*ibv_dealloc_pd*():

*EINVAL*
	_pd_ is NULL.

*EBUSY*
	A QP, SRQ, work queue, memory region, window, address handle or parent
	domain still uses the PD; or a CQ uses the parent domain.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

soft0 allows 1,048,576 PDs in a process.

# EXAMPLE

```
#include <stdio.h>
#include <infiniband/verbena.h>
#include <infiniband/verbs.h>

struct ibv_pd *make_domain(struct ibv_context *context)
{
    struct ibv_pd *pd = ibv_alloc_pd(context);

    if (!pd)
        fprintf(stderr, "%s\\n", verbena_last_error());
    return pd;
}
```

# SEE ALSO

*ibv_alloc_parent_domain*(3), *ibv_create_ah*(3), *ibv_create_qp*(3),
*ibv_open_device*(3), *ibv_reg_mr*(3)
