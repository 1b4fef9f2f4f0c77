rpoll(3)

# NAME

rpoll, rselect - wait for rsockets and ordinary descriptors

# SYNOPSIS

```
#include <rdma/rsocket.h>

int rpoll(struct pollfd *fds, nfds_t nfds, int timeout);
int rselect(int nfds, fd_set *readfds, fd_set *writefds,
            fd_set *exceptfds, struct timeval *timeout);
```

# DESCRIPTION

These are *poll*(2) and *select*(2) for any mix of rsockets, instances of
*repoll_create*(3) and ordinary descriptors. An rsocket has the events that a
TCP or UDP socket has in the same state, *POLLRDHUP* included. It never has
*POLLPRI*. One that another thread closes meanwhile has *POLLNVAL*.

Any number of threads may wait for a socket while others use it. With an rsocket
in the list, a call spins briefly and then sleeps: see *rsocket*(7). It never
returns 0 before the time is up. *rselect*() stores the time that is left.

Each call looks at every socket. Use *repoll_wait*(3) for many.

Both are cancellation points.

# RETURN VALUE

How many descriptors have events (*rpoll*) or how many bits are set (*rselect*);
0 when the time is up; or -1 with _errno_ set.

# ERRORS

*EBADF*
	*rselect*(): a set has a descriptor that is not open.

*EINTR*
	A signal's handler ran, with or without *SA_RESTART*.

*EINVAL*
	*rpoll*(): _nfds_ is above *RLIMIT_NOFILE*. *rselect*(): _nfds_ or the time
	is negative.

*EMFILE*, *ENOMEM*
	There is no descriptor or memory with which to sleep.

# SEE ALSO

*repoll_create*(3), *poll*(2), *select*(2), *rsocket*(7)
