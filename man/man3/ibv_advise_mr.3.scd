ibv_advise_mr(3)

# NAME

ibv_advise_mr - prefetch pages of on-demand regions

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_advise_mr(struct ibv_pd *pd,
                  enum ibv_advise_mr_advice advice, uint32_t flags,
                  struct ibv_sge *sg_list, uint32_t num_sge);
```

# DESCRIPTION

The first use of a page in an *IBV_ACCESS_ON_DEMAND* region costs a fault. This
call takes those faults ahead of time, for the _num_sge_ ranges in _sg_list_.
Each has the _lkey_ of such a region in _pd_. Nothing is pinned, so the pages
may leave again.

_advice_ is one of:

*IBV_ADVISE_MR_ADVICE_PREFETCH*
	Make the pages ready for reading.

*IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE*
	Make them ready for writing too. The region needs *IBV_ACCESS_LOCAL_WRITE*.

*IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT*
	Show the device only the pages that are already present.

With *IBV_ADVISE_MR_FLAG_FLUSH* in _flags_, the work is done when the call
returns. Without it a device may do the work later, and not report a failure.

# RETURN VALUE

0 or an errno value. The ranges before a faulty one may have been fetched.

# ERRORS

*EINVAL*
	_sg_list_ is NULL, _num_sge_ is 0, _flags_ has an undefined bit, or a key is
	a window's.

*ENOENT*
	A key names no region, or one that is not on demand.

*EPERM*
	A region is in another PD, or lacks the right to write that _advice_ needs.

*EFAULT*
	A range leaves its region, is not mapped, or is protected against that
	access.

*EOPNOTSUPP*
	_advice_ is unknown, or the device takes none.

*E2BIG*
	On a kernel device, the list has more than 4,095 elements.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

soft0 always finishes the work before returning.

# SEE ALSO

*ibv_query_device*(3), *ibv_reg_mr*(3)
