ibv_fork_init(3)

# NAME

ibv_fork_init, ibv_is_fork_initialized - keep registered memory safe across fork

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_fork_init(void);
enum ibv_fork_status ibv_is_fork_initialized(void);
```

# DESCRIPTION

Before Linux 5.12, a fork shares pinned pages with the child. The parent's next
write then moves the parent to a copy, while the adapter goes on using the
original. Fork protection prevents this by leaving registered pages out of the
child altogether.

*ibv_fork_init*() turns it on for the process, and must come before the first
registration on a kernel device. A child must then not touch any page that held
a registered byte, even for other data that shares it. Register whole pages, or
have the child call exec at once.

Later kernels give the child its own copy at the fork, and soft0 pins nothing.
There the call succeeds at any time, and changes nothing.

These variables count whatever their value:

*RDMAV_FORK_SAFE*, *IBV_FORK_SAFE*
	Turn protection on without the call.

*RDMAV_HUGEPAGES_SAFE*
	Looks up the page size of each range, which protecting part of a huge page
	needs. It costs a reading of _/proc/self/smaps_ each time.

# RETURN VALUE

*ibv_fork_init*() returns 0 or an errno value.

*ibv_is_fork_initialized*() returns one of:

*IBV_FORK_UNNEEDED*
	The kernel copies pinned pages, or has no RDMA driver.

*IBV_FORK_ENABLED*
	Protection is needed, and on.

*IBV_FORK_DISABLED*
	Protection is needed, and off.

# ERRORS

*EINVAL*
	The kernel needs protection, and memory was registered without it before
	*ibv_fork_init*() was called.

# NOTES

Protection serves the parent. It does not let a child use the parent's queues.

On soft0 a child keeps its contexts, PDs, regions, CQs and XRC domains, and can
create QPs. The QPs that it inherited are in the error state.

# SEE ALSO

*ibv_dontfork_range*(3), *ibv_reg_mr*(3)
