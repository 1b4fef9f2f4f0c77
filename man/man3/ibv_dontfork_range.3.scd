ibv_dontfork_range(3)

# NAME

ibv_dontfork_range, ibv_dofork_range - keep pages out of forked children

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);
```

# DESCRIPTION

These are the steps that registration and deregistration take under fork
protection. They are exported for programs that let a device reach memory by
other means. No header declares them.

*ibv_dontfork_range*() applies *MADV_DONTFORK* to each page that the _size_
bytes at _base_ touch. *ibv_dofork_range*() undoes one such call. Pages are
counted, so ranges may overlap: a page returns to children when its last range
has gone.

Both do nothing if _base_ is NULL, if _size_ is 0, or unless protection is both
on and needed. Like a registration, either call settles whether it is on; see
*ibv_fork_init*(3).

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	The range passes the end of the address space, or covers part of a huge page
	while *RDMAV_HUGEPAGES_SAFE* is not set.

*ENOMEM*
	Memory is short, or part of the range given to *ibv_dontfork_range*() is not
	mapped.

*ENOENT*
	*RDMAV_HUGEPAGES_SAFE* is set, and _/proc_ is not mounted.

# SEE ALSO

*ibv_fork_init*(3), *ibv_reg_mr*(3)
