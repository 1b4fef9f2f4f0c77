rdma_cm(7)

# NAME

rdma_cm - connect queue pairs by address and port

# DESCRIPTION

librdmacm finds the device and the path to an IP address, exchanges QP numbers
with the peer, and moves the QP through its states. An id is its counterpart of
a socket. Include <rdma/rdma_cma.h>, or <rdma/rdma_verbs.h> for the shorthand of
*rdma_post_send*(3) too, and link with *-lrdmacm -libverbs*.

On an id with an event channel, a call starts an operation and an event ends it.
Take each with *rdma_get_cm_event*(3) before the next step. An id without a
channel is synchronous: its calls wait, and an error event becomes _errno_.

## A client

```
rdma_create_event_channel, rdma_create_id
rdma_resolve_addr       -> ADDR_RESOLVED
rdma_create_qp; register memory, post receives
rdma_resolve_route      -> ROUTE_RESOLVED
rdma_connect            -> ESTABLISHED
  ... move data ...
rdma_disconnect         -> DISCONNECTED
rdma_destroy_qp, rdma_destroy_id
```

## A server

```
rdma_create_event_channel, rdma_create_id
rdma_bind_addr
rdma_listen             -> CONNECT_REQUEST, with a new id
rdma_create_qp on that id; register memory, post receives
rdma_accept             -> ESTABLISHED
  ... move data ...     -> DISCONNECTED
rdma_disconnect, rdma_destroy_qp, rdma_destroy_id
```

*rdma_create_ep*(3) does either side's first steps in one call. On iWARP a
portable client sends first, though softiwarp0 lets either side. In the datagram
port spaces the same steps only tell the client where to send.

# EVENTS

Each name begins with RDMA_CM_EVENT. After an error event,
*verbena_last_error*(3) gives the cause in the thread that took it.

*ADDR_RESOLVED*, *ADDR_ERROR*, *ROUTE_RESOLVED*, *ROUTE_ERROR*
	The outcome of *rdma_resolve_addr*(3) or *rdma_resolve_route*(3).

*CONNECT_REQUEST*
	A client has called. See *rdma_listen*(3).

*CONNECT_RESPONSE*
	The server has accepted an id that has no QP. See *rdma_establish*(3).

*ESTABLISHED*
	The connection is ready.

*REJECTED*
	Status 8: nobody listens at that port, in that port space. 28: the peer
	rejected it or went away. 4: the peer gave up during set-up. 35: see
	*rdma_reject_ece*(3). On iWARP it is a negated *ECONNREFUSED* or
	*ECONNRESET*.

*UNREACHABLE*
	A negated *ETIMEDOUT*: the peer has no RDMA device there, its program is
	stuck, or packets are lost; RoCE v2 needs UDP port 4791. For UD, status 1:
	nobody listens; 2: the peer refused.

*CONNECT_ERROR*
	The handshake failed, or the QP could not be moved to RTS.

*DISCONNECTED*
	Either side has disconnected, or the peer has destroyed its id or died.

*TIMEWAIT_EXIT*
	The old connection's packets have drained, and its QP may be used again.

*MULTICAST_JOIN*, *MULTICAST_ERROR*
	See *rdma_join_multicast*(3).

*ADDR_CHANGE*
	The interface's hardware address has changed, as when a bond fails over.
	Connect again.

*DEVICE_REMOVAL*
	Destroy the id, and all else that uses the device.

*ADDRINFO_RESOLVED*, *ADDRINFO_ERROR*
	See *rdma_resolve_addrinfo*(3).

*USER*
	See *rdma_write_cm_event*(3).

# ERRORS

A call that returns int gives 0, or -1 and sets _errno_. Besides those on its
own page, a call on an id can give:

*EINVAL*
	The id is NULL, or was inherited through *fork*(2). A child can only destroy
	such an id and its QP, which does not affect the parent.

*EBADF*
	The id's channel has been destroyed.

*ENODEV*, *ENXIO*
	The id's device has been removed.

*EACCES*
	On a kernel device, the process has changed its credentials since it made
	the channel.

*EINTR*, *EAGAIN*
	A synchronous id's wait was interrupted, or its channel is non-blocking. The
	operation goes on, and *rdma_get_cm_event*(3) on _id->channel_ gives its
	result.

# NOTES

Every call is thread-safe.

One channel serves the software devices and the kernel's. A software RoCE or
iWARP device takes the addresses of its interface, and those that are reached
through it. soft0, if the process has it, takes every other address of this host
and every multicast group. Nothing on soft0 times out, so a stopped server leaves
its client waiting.

ibacm is not used. For sockets over these calls, see *rsocket*(7).

# SEE ALSO

*rdma_create_id*(3), *rdma_create_qp*(3), *rdma_connect*(3), *rdma_accept*(3),
*rdma_getaddrinfo*(3), *rdma_set_option*(3), *rping*(1), *verbena*(7)
