rsocket(7)

# NAME

rsocket - sockets over RDMA

# SYNOPSIS

```
#include <rdma/rsocket.h>
```

Link with *-lrdmacm*.

# DESCRIPTION

An rsocket is a stream or datagram socket whose data goes over an RDMA device.
Each call is a socket call with an "r" before its name. The peer must be an
rsocket too, of Verbena or of rdma-core. To move a TCP program onto rsockets
without changing it, see *--sockets* in *verbena-run*(1).

*rsocket*(3)
	rsocket, rfcntl, rshutdown, rclose

*rconnect*(3)
	rbind, rlisten, raccept, rconnect, rgetsockname, rgetpeername

*rsend*(3), *rrecv*(3)
	rsend, rsendto, rsendmsg, rwrite, rwritev, and their counterparts

*rpoll*(3), *repoll_create*(3)
	rpoll, rselect, repoll_create, repoll_ctl, repoll_wait

*rsetsockopt*(3)
	rsetsockopt, rgetsockopt

*riomap*(3)
	riomap, riounmap, riowrite

An rsocket has a descriptor's number, but only these calls work on it. Never
give it to *close*(2), *dup2*(2) or *poll*(2). After a failure,
*verbena_last_error*(3) gives the cause.

## Streams

A stream is an RC QP, on InfiniBand, RoCE or iWARP. The sender writes into a
ring in the receiver's memory, so it is ahead by at most the receiver's
*SO_RCVBUF*. There is no out-of-band data. One thread of the library's completes
connections and notices their end.

## Datagrams

A datagram socket has a UDP socket, which gives it its address and port, and a
UD QP for each local address in use, up to 64. iWARP has no UD. A datagram holds
up to 2032 bytes over IPv4, and 2020 over IPv6.

A datagram goes by UDP, with the sender's QP number, until the peer has answered
with its own and the path is known. Then datagrams go by UD, except those too
long for the path's MTU. So no call waits for a resolution. The peer answers
when its program next receives from the socket or waits for it.

A peer that has been silent for a second is asked again. One that restarts at
its port therefore loses at most a second's datagrams. A socket remembers 1024
peers, and asks again for one that it has forgotten.

As with UDP, datagrams may be lost or change order, and the source that one
names is not authenticated. By UD they are lost when the receiver has not read
the last 128, or as many as *SO_RCVBUF* and *RDMA_RQSIZE* allow.

Both ends must be on one RDMA network, which the protocol cannot check. On
soft0, that means one *VERBENA_FABRIC*.

## Waiting and signals

A call that must wait spins for 20 microseconds, or 200 while its sleeps turn
out short. Then it sleeps, and uses no processor time.

A signal's handler interrupts a sleeping call as it would a socket's: with
*EINTR*, unless it has *SA_RESTART* and the call has no time limit. One that
runs during the spin counts as having run before the call. A handler must not
make these calls, or leave one by *longjmp*(3).

## Threads and fork

Every call is thread-safe. A forked child does not get its parent's rsockets:
calls on them give *EBADF*, but for *rclose*(3), which frees the number and leaves
the parent's socket alone. The child may make its own.

## Differences from rdma-core

No files in _/etc/rdma/rsocket_ are read; use *rsetsockopt*(3). Blocking calls
heed signals and time limits.

# EXAMPLE

```
/* Asks a question, and returns the length of the answer or -1. */
static ssize_t ask(const struct addrinfo *server, const char *text,
                   char *answer, size_t room)
{
    int fd = rsocket(server->ai_family, SOCK_STREAM, 0);
    ssize_t size = -1;

    if (fd < 0)
        return -1;
    if (!rconnect(fd, server->ai_addr, server->ai_addrlen) &&
        rsend(fd, text, strlen(text), MSG_NOSIGNAL) >= 0 &&
        !rshutdown(fd, SHUT_WR))
        size = rrecv(fd, answer, room, MSG_WAITALL);
    if (size < 0)
        fprintf(stderr, "%s\\n", verbena_last_error());
    rclose(fd);
    return size;
}
```

# SEE ALSO

*rstream*(1), *rcopy*(1), *verbena-run*(1), *rdma_cm*(7), *socket*(7)
