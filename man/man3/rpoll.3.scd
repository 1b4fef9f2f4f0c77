rpoll(3)

# NAME

rpoll - wait on ordinary descriptors

# SYNOPSIS

```
#include <poll.h>

int rpoll(struct pollfd *fds, nfds_t nfds, int timeout);
```

# DESCRIPTION

Verbena has no rsockets, and no header declares this call. librdmacm exports it
because programs such as rdma-core's rping use it on ordinary descriptors. It is
the same as *poll*(2).

# RETURN VALUE

How many descriptors are ready, 0 after _timeout_ milliseconds, or -1 with
_errno_ set.

# ERRORS

*EINTR*
	A signal interrupted the wait.

*EINVAL*
	_nfds_ is above *RLIMIT_NOFILE*.

# SEE ALSO

*poll*(2), *rdma_cm*(7)
