ibv_alloc_parent_domain(3)

# NAME

ibv_alloc_parent_domain - join a protection domain to a thread domain or an allocator

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_pd *ibv_alloc_parent_domain(struct ibv_context *context,
        struct ibv_parent_domain_init_attr *attr);
```

# DESCRIPTION

A parent domain can be passed wherever a PD can, and as the _parent_domain_ of
*ibv_create_cq_ex*(3). For protection it is the PD that it wraps, so the two
share regions and address handles. Queues created in it also get its thread
domain and its allocator. *ibv_dealloc_pd*(3) destroys it.

_attr_ has these fields:

_pd_
	The PD to wrap.

_td_
	A thread domain, or NULL.

_comp_mask_
	*IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS* if _alloc_ and _free_ are set, and
	*IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT* if _pd_context_ is. A software
	device also accepts
	*IBV_PARENT_DOMAIN_INIT_ATTR_ALLOW_CC_UNPROTECTED_ALLOC*, and ignores it.

_alloc_
	Called for a queue's memory, with the parent domain, _pd_context_, a size,
	an alignment and a resource type. It returns zeroed memory; or
	*IBV_ALLOCATOR_USE_DEFAULT*, to leave this allocation to the provider; or
	NULL, which makes the queue's creation fail with *ENOMEM*.

_free_
	Called to give such memory back. Closing the context does not call it for
	queues that were never destroyed.

_pd_context_
	Passed to both.

# RETURN VALUE

The parent domain, or NULL with _errno_ set.

# ERRORS

*EINVAL*
	_attr_ or its _pd_ is NULL; _pd_ or _td_ belongs to another context;
	_comp_mask_ has an undefined bit; or it asks for allocators, and one of the
	two is NULL.

*EOPNOTSUPP*
	The device is neither a software device nor mlx5; or it is mlx5, and
	_comp_mask_ has any bit but the one for _pd_context_.

*ENOMEM*
	Memory is short, or a process has 1,048,576 parent domains on soft0.

*verbena_last_error*(3) names the cause.

# NOTES

On soft0 the resource type is 1 for a CQ, 2 for a send queue, 3 for a receive
queue and 4 for an SRQ. The callbacks run under no lock, and may call verbs.

# SEE ALSO

*ibv_alloc_pd*(3), *ibv_alloc_td*(3), *ibv_create_cq_ex*(3)
