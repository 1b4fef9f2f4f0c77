rrecv(3)

# NAME

rrecv, rrecvfrom, rrecvmsg, rread, rreadv - receive from an rsocket

# SYNOPSIS

```
#include <rdma/rsocket.h>

ssize_t rrecv(int socket, void *buf, size_t len, int flags);
ssize_t rrecvfrom(int socket, void *buf, size_t len,
                  int flags, struct sockaddr *src_addr,
                  socklen_t *addrlen);
ssize_t rrecvmsg(int socket, struct msghdr *msg, int flags);
ssize_t rread(int socket, void *buf, size_t count);
ssize_t rreadv(int socket, const struct iovec *iov,
               int iovcnt);
```

# DESCRIPTION

These are *recv*(2), *recvfrom*(2), *recvmsg*(2), *read*(2) and *readv*(2) for
an rsocket. A stream gives the bytes that have come. A datagram socket gives one
datagram and its source; what does not fit is lost, and _msg_flags_ then has
*MSG_TRUNC*. There are no control messages.

_flags_ may hold:

*MSG_DONTWAIT*
	Do not block.

*MSG_PEEK*
	Leave the data to be read again.

*MSG_TRUNC*
	Return a datagram's whole length. On a stream, drop the bytes without
	storing them; with *MSG_PEEK*, that counts them.

*MSG_WAITALL*
	Wait until a stream has filled the buffers or ended.

# RETURN VALUE

The number of bytes received; 0 at the end of a stream, or for an empty
datagram; or -1 with _errno_ set.

# ERRORS

*EAGAIN*
	Nothing has come, and the call may not block or *SO_RCVTIMEO* has passed.

*EBADF*
	_socket_ is not an open rsocket of this process.

*ECONNREFUSED*
	An earlier datagram of this connected socket found the port closed.

*ECONNRESET*
	The connection was lost, and all that came before has been read.

*EINTR*
	A signal interrupted the wait.

*ENOTCONN*
	The stream is not connected.

*EOPNOTSUPP*
	The call has *MSG_OOB*.

# SEE ALSO

*rsend*(3), *rpoll*(3), *rsocket*(7)
