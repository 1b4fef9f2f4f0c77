ibv_alloc_td(3)

# NAME

ibv_alloc_td, ibv_dealloc_td - create and destroy a thread domain

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_td *ibv_alloc_td(struct ibv_context *context,
                            struct ibv_td_init_attr *init_attr);
int ibv_dealloc_td(struct ibv_td *td);
```

# DESCRIPTION

A thread domain is the program's promise that only one thread at a time uses the
objects in it, so that the provider can leave out their locks. Nothing checks
the promise.

*ibv_alloc_td*() creates one; _init_attr->comp_mask_ must be 0. To put a QP in
it, pass it to *ibv_alloc_parent_domain*(3) and create the QP in the result.

*ibv_dealloc_td*() destroys it.

# RETURN VALUE

*ibv_alloc_td*() returns the domain, or NULL with _errno_ set.

*ibv_dealloc_td*() returns 0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	The device is neither a software device nor mlx5. mlx5 needs Linux 5.7.

*EINVAL*
	_init_attr_ is NULL, or its _comp_mask_ is not 0.

*ENOMEM*
	Memory is short, or an mlx5 context has no doorbell left.

*EBUSY*
	A parent domain still uses the domain given to *ibv_dealloc_td*().

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

On mlx5 each thread domain has a doorbell of its own. On soft0 it changes no
locking.

# SEE ALSO

*ibv_alloc_parent_domain*(3), *ibv_create_qp*(3)
