rsocket(3)

# NAME

rsocket, rfcntl, rshutdown, rclose - open, flag and close a socket over RDMA

# SYNOPSIS

```
#include <rdma/rsocket.h>

int rsocket(int domain, int type, int protocol);
int rfcntl(int socket, int cmd, ...);
int rshutdown(int socket, int how);
int rclose(int socket);
```

# DESCRIPTION

*rsocket*() makes a socket whose descriptor is good only for the calls of
*rsocket*(7). _domain_ is *AF_INET*, *AF_INET6* or, for a stream, *AF_IB*.
_type_ is *SOCK_STREAM* or *SOCK_DGRAM*, perhaps with *SOCK_NONBLOCK* and
*SOCK_CLOEXEC*. _protocol_ is 0, or *IPPROTO_TCP* or *IPPROTO_UDP* to match.

*rfcntl*() takes *F_GETFL*, and *F_SETFL* for *O_NONBLOCK*. It takes *F_GETFD*
and *F_SETFD* too, but an rsocket is always closed on exec.

*rshutdown*() ends receiving (*SHUT_RD*), sending (*SHUT_WR*) or both
(*SHUT_RDWR*). After *SHUT_WR* a stream's peer reads what was sent and then
end-of-file, and may go on sending. On a listener, the other two stop the
listening.

*rclose*() closes an rsocket or an instance of *repoll_create*(3). It waits up
to a second for a stream's data to reach the peer's device; the library then
goes on for up to 30 seconds, and *exit*(3) waits for that. *SO_LINGER* sets the
first wait, and a time of 0 resets the connection. *rclose*() and *exit*(3) wait
up to a second for datagrams to leave. Calls that are waiting on the socket in
other threads fail with *EBADF*.

# RETURN VALUE

*rsocket*() returns the descriptor, *F_GETFL* and *F_GETFD* the flags, and the
others 0. All fail with -1 and _errno_ set.

# ERRORS

*EAFNOSUPPORT*, *ESOCKTNOSUPPORT*, *EPROTONOSUPPORT*
	_domain_, _type_ or _protocol_ is none of those above.

*EBADF*
	_socket_ is not an open rsocket of this process.

*EINVAL*
	_how_ is unknown.

*EMFILE*
	The process has no descriptor left.

*ENOTCONN*
	*rshutdown*(): the socket is not connected.

*EOPNOTSUPP*
	_cmd_ is another, or asks for *O_ASYNC*.

# SEE ALSO

*rconnect*(3), *rsend*(3), *rrecv*(3), *rsetsockopt*(3), *rsocket*(7)
