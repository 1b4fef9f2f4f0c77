ibv_reg_mr(3)

# NAME

ibv_reg_mr, ibv_reg_mr_iova, ibv_reg_mr_iova2, ibv_dereg_mr - register and deregister memory

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr,
                          size_t length, int access);
struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr,
                               size_t length, uint64_t iova,
                               int access);
struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr,
                                size_t length, uint64_t iova,
                                unsigned int access);
int ibv_dereg_mr(struct ibv_mr *mr);
```

# DESCRIPTION

*ibv_reg_mr*() lets the QPs of _pd_ use the _length_ bytes at _addr_. The range
needs no alignment, and may overlap other regions. A kernel device pins its
pages, and counts them against *RLIMIT_MEMLOCK* once for each region.

Work requests name the region's bytes by their addresses in this process. With
*ibv_reg_mr_iova*() they name the first byte as _iova_ instead, locally as well
as remotely. _iova_ and _addr_ must lie at the same offset in a page.
*ibv_reg_mr_iova2*() is the same call; the header's macros choose it when
_access_ may hold an optional flag.

The device may always read the region for a local request. _access_ adds any of:

*IBV_ACCESS_LOCAL_WRITE*
	Receives, and the results of reads and atomics, may be stored in it.

*IBV_ACCESS_REMOTE_READ*, *IBV_ACCESS_REMOTE_WRITE*, *IBV_ACCESS_REMOTE_ATOMIC*
	A peer may read it, write it, or run atomics on it, if the QP's
	_qp_access_flags_ also allow it. The last two need *IBV_ACCESS_LOCAL_WRITE*.

*IBV_ACCESS_FLUSH_GLOBAL*, *IBV_ACCESS_FLUSH_PERSISTENT*
	A peer may flush it with that placement.

*IBV_ACCESS_MW_BIND*
	Windows may be bound to it.

*IBV_ACCESS_ZERO_BASED*
	Requests give offsets into the region. On soft0 this overrides _iova_, but a
	kernel driver may ignore it, as rxe does. An _iova_ of 0, for memory that
	starts a page, works on both.

*IBV_ACCESS_ON_DEMAND*
	Nothing is pinned, and pages are found as they are used. With a NULL _addr_
	and a _length_ of *SIZE_MAX*, the region is implicit: it covers the whole
	address space.

*IBV_ACCESS_HUGETLB*
	Promises that an on-demand region consists of huge pages.

*IBV_ACCESS_RELAXED_ORDERING*
	The adapter may reorder its writes to the region, so only a completion shows
	that data is there. This flag is optional: a device that lacks it ignores
	it.

The caller may read these fields of the region:

_lkey_
	The key for this process's scatter-gather elements.

_rkey_
	The key that a peer gives in its reads, writes and atomics.

_addr_, _length_, _pd_, _context_
	As registered. _addr_ is not the iova.

_handle_
	What *ibv_import_mr*(3) takes.

*ibv_dereg_mr*() destroys a region of any kind, and leaves its memory allocated.
Once it has returned, no peer touches that memory. Requests that still use the
keys complete with an error.

# RETURN VALUE

The registering calls return the region, or NULL with _errno_ set.

*ibv_dereg_mr*() returns 0 or an errno value.

# ERRORS

Registering:

*EINVAL*
	_pd_ is NULL; _access_ has an undefined bit, or remote write or atomic
	without local write; _length_ is 0, or exceeds _max_mr_size_; the range
	wraps around; or _iova_ and _addr_ differ in their page offset.

*EFAULT*
	Part of the range is not mapped, is not readable, or is read-only while
	_access_ allows writes. A kernel device also refuses what it cannot pin,
	such as a writable mapping of a file or another device's memory.

*ENOMEM*
	The pages would exceed *RLIMIT_MEMLOCK* (*ulimit -l*), the device's _max_mr_
	is reached, or memory is short.

*EPERM*
	*RLIMIT_MEMLOCK* is 0, and the process lacks *CAP_IPC_LOCK*.

*EOPNOTSUPP*
	The device lacks something in _access_, usually on-demand paging.

*EAGAIN*
	On a kernel device, a limit of the rdma cgroup (_rdma.max_) is reached.

*EIO*
	The adapter has been removed or has failed.

Under fork protection, the errors of *ibv_dontfork_range*(3) apply too.

*ibv_dereg_mr*():

*EINVAL*
	_mr_ is NULL.

*EBUSY*
	A window is bound to it. A kernel driver may give *EINVAL* for this, as rxe
	does.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

soft0 pins nothing, so *RLIMIT_MEMLOCK* does not apply, and a key follows
addresses where an adapter's follows pages. Deregister memory before unmapping
it, and the two behave alike. A process may have 262,143 regions and windows
together.

The same holds on softroce0 and softiwarp0, where all 32 bits of a key are
random. With _n_ regions, one guess in 2^32/_n_ names one. A window has 24
random bits, since the program chooses its tag. Keys cross the network in the
clear.

# EXAMPLE

```
#include <stdlib.h>
#include <infiniband/verbs.h>

/* A buffer for a peer to write to, given mr->addr and mr->rkey. */
struct ibv_mr *make_target(struct ibv_pd *pd, size_t size)
{
    void *buffer = calloc(1, size);
    struct ibv_mr *mr;

    if (!buffer)
        return NULL;
    mr = ibv_reg_mr(pd, buffer, size,
                    IBV_ACCESS_LOCAL_WRITE |
                    IBV_ACCESS_REMOTE_WRITE);
    if (!mr)
        free(buffer);
    return mr;
}
```

# SEE ALSO

*ibv_advise_mr*(3), *ibv_alloc_mw*(3), *ibv_alloc_pd*(3), *ibv_fork_init*(3),
*ibv_post_send*(3), *ibv_reg_mr_ex*(3), *ibv_rereg_mr*(3)
