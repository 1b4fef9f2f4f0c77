rsetsockopt(3)

# NAME

rsetsockopt, rgetsockopt - an rsocket's options

# SYNOPSIS

```
#include <rdma/rsocket.h>

int rsetsockopt(int socket, int level, int optname,
                const void *optval, socklen_t optlen);
int rgetsockopt(int socket, int level, int optname,
                void *optval, socklen_t *optlen);
```

# DESCRIPTION

An option is an _int_ unless this page says otherwise. Sizes count when a stream
connects, or when a datagram socket first uses a local address. They are brought
into their range, and the device may lower them.

## SOL_SOCKET

*SO_SNDBUF*, *SO_RCVBUF*
	Bytes of registered memory. The value is doubled, as the kernel does. They
	start at 128 KiB and 256 KiB. Each datagram takes 2 KiB.

*SO_SNDTIMEO*, *SO_RCVTIMEO*
	A _struct timeval_ that limits a blocking call.

*SO_REUSEADDR*, *SO_BROADCAST*
	As in *socket*(7).

*SO_KEEPALIVE*
	A stream probes its peer each *TCP_KEEPIDLE* seconds, and ends if the QP
	runs out of retries.

*SO_LINGER*
	A _struct linger_: see *rclose*(3).

*SO_ERROR*, *SO_TYPE*, *SO_DOMAIN*, *SO_PROTOCOL*, *SO_ACCEPTCONN*
	These can only be read. Reading the first clears it.

## IPPROTO_IP and IPPROTO_IPV6

*IP_TOS*, *IPV6_TCLASS*
	The type of service, with which paths are looked up.

*IPV6_V6ONLY*
	Keeps IPv4 from an *AF_INET6* socket. Set it before binding.

## SOL_RDMA

Set these before connecting.

*RDMA_SQSIZE*, *RDMA_RQSIZE*
	Entries of the send and receive queues: 16 to 16384, and 384 at first.

*RDMA_INLINE*
	Bytes that a request itself can hold: up to 512, and 64 at first.

*RDMA_IOMAPSIZE*
	How many mappings the peer may offer with *riomap*(3); 0 at first.

*RDMA_ROUTE*
	One to six _struct ibv_path_data_, over which a stream connects without
	looking up a path. Once it is connected, the path in use.

## Without effect

*SO_OOBINLINE*, and on streams *TCP_NODELAY*, *TCP_MAXSEG*, *TCP_KEEPINTVL* and
*TCP_KEEPCNT*, are only remembered. A stream never delays a send.

# RETURN VALUE

0, or -1 with _errno_ set. *rgetsockopt*() stores the length of what it gave.

# ERRORS

*EBADF*
	_socket_ is not an open rsocket of this process.

*EDOM*
	A time has a million microseconds or more.

*EINVAL*
	_optlen_ or the value is wrong, or it is too late to set the option.

*ENOPROTOOPT*
	The socket has no such option.

# SEE ALSO

*rsocket*(3), *rsocket*(7), *socket*(7)
