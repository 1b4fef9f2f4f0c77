rconnect(3)

# NAME

rconnect, rbind, rlisten, raccept, rgetsockname, rgetpeername - name and join rsockets

# SYNOPSIS

```
#include <rdma/rsocket.h>

int rbind(int socket, const struct sockaddr *addr,
          socklen_t addrlen);
int rlisten(int socket, int backlog);
int raccept(int socket, struct sockaddr *addr,
            socklen_t *addrlen);
int rconnect(int socket, const struct sockaddr *addr,
             socklen_t addrlen);
int rgetsockname(int socket, struct sockaddr *addr,
                 socklen_t *addrlen);
int rgetpeername(int socket, struct sockaddr *addr,
                 socklen_t *addrlen);
```

# DESCRIPTION

*rbind*() gives a socket its address; port 0 asks for a free one. A stream's
port is in rdma_cm's *RDMA_PS_TCP*, and its address is the wildcard or an RDMA
device's. A datagram socket takes a UDP port.

*rlisten*() makes a stream a listener, at the wildcard and a free port if it is
not bound. Connections complete without *raccept*(), up to one more than
_backlog_, which is cut to 4096. Beyond that 1024 requests wait, and further
ones are refused.

*raccept*() takes the oldest connection. The new socket is blocking, and has
the listener's options. _addr_ may be NULL.

*rconnect*() connects a stream to a listening rsocket. A non-blocking one gives
*EINPROGRESS*; *rpoll*(3) then reports *POLLOUT*, and *SO_ERROR* the outcome.
For a datagram socket it sets the default destination and the only source, and
*AF_UNSPEC* undoes that.

*rgetsockname*() and *rgetpeername*() give the socket's address and its peer's.
They and *raccept*() cut the address to _\*addrlen_ bytes, and store its whole
length there.

# RETURN VALUE

*raccept*() returns the new descriptor, and the others 0. All fail with -1 and
_errno_ set.

# ERRORS

*EADDRINUSE*, *EADDRNOTAVAIL*
	The port is taken, or the address is not one that the socket can have.

*EAGAIN*
	*raccept*(): no connection waits, and the listener is non-blocking or
	*SO_RCVTIMEO* has passed.

*EALREADY*, *EISCONN*
	*rconnect*(): the stream is connecting, or is connected or listening.

*EBADF*
	_socket_ is not an open rsocket of this process.

*ECONNREFUSED*
	No rsocket listens there.

*EHOSTUNREACH*, *ENETUNREACH*
	No RDMA device leads to the address.

*EINPROGRESS*
	The stream is non-blocking, or *SO_SNDTIMEO* has passed. The attempt goes on.

*EINTR*
	A signal interrupted the wait.

*EINVAL*
	_addrlen_ is too short, or the socket is bound already, is connected
	(*rlisten*) or is not listening (*raccept*).

*ENOTCONN*
	*rgetpeername*(): the socket is not connected.

*EOPNOTSUPP*
	*rlisten*(), *raccept*(): it is a datagram socket.

*EPROTO*
	What answered is not an rsocket.

# SEE ALSO

*rsocket*(3), *rpoll*(3), *rsocket*(7), *rdma_cm*(7)
