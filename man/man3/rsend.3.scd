rsend(3)

# NAME

rsend, rsendto, rsendmsg, rwrite, rwritev - send on an rsocket

# SYNOPSIS

```
#include <rdma/rsocket.h>

ssize_t rsend(int socket, const void *buf, size_t len,
              int flags);
ssize_t rsendto(int socket, const void *buf, size_t len,
                int flags, const struct sockaddr *dest_addr,
                socklen_t addrlen);
ssize_t rsendmsg(int socket, const struct msghdr *msg,
                 int flags);
ssize_t rwrite(int socket, const void *buf, size_t count);
ssize_t rwritev(int socket, const struct iovec *iov,
                int iovcnt);
```

# DESCRIPTION

These are *send*(2), *sendto*(2), *sendmsg*(2), *write*(2) and *writev*(2) for
an rsocket. The data is copied, so the buffers are free when the call returns.

On a stream, a blocking call sends everything unless a signal, *SO_SNDTIMEO* or
an error stops it. A non-blocking one sends what the peer has room for. An
address is ignored.

On a datagram socket, each call sends one datagram, of at most 2032 bytes over
IPv4 and 2020 over IPv6. A socket that is not bound gets a free port.

_flags_ may hold:

*MSG_DONTWAIT*
	Do not block.

*MSG_NOSIGNAL*
	Do not raise *SIGPIPE* with a stream's *EPIPE*.

# RETURN VALUE

The number of bytes sent, or -1 with _errno_ set if there were none.

# ERRORS

*EAGAIN*
	There is no room, and the call may not block or *SO_SNDTIMEO* has passed.

*EBADF*
	_socket_ is not an open rsocket of this process.

*ECONNREFUSED*
	An earlier datagram of this connected socket found the port closed.

*ECONNRESET*
	The connection was lost.

*EDESTADDRREQ*, *ENOTCONN*
	The socket is not connected, and a datagram has no address.

*EINTR*
	A signal interrupted the wait.

*EMSGSIZE*
	The datagram is too long.

*ENETUNREACH*
	A datagram has no route, or its route starts at no device that has UD.

*EOPNOTSUPP*
	The call has *MSG_OOB* or a control message.

*EPIPE*
	The socket is shut down for sending, or the peer has closed it.

# SEE ALSO

*rrecv*(3), *riomap*(3), *rpoll*(3), *rsocket*(7)
