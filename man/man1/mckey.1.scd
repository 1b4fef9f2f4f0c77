mckey(1)

# NAME

mckey - send to and receive from a multicast group

# SYNOPSIS

*mckey* [_options_] *-m* _address_ [*-s*]

*mckey* [_options_] *-M* _gid_ *-b* _address_ [*-s*]

# DESCRIPTION

It joins a group through rdma_cm. A receiver waits without limit for its first
message. A sender starts 3 s after joining. Give all the same *-c*, *-C* and
*-S*. Any may be rdma-core's tool; unlike that, this one sleeps rather than
spins, and fails if a message does. iWARP has no multicast.

# OPTIONS

*-m* _address_
	The group's IP address.

*-M* _gid_
	The group's GID, or 0 for a new one, in place of *-m*. It needs *-b*.

*-s*
	Be the sender.

*-b* _address_
	This side's own address, which chooses the device (any).

*-c* _count_
	QPs (1).

*-C* _count_
	Messages on each (10).

*-S* _bytes_
	Their size, at most the port's MTU; 0 sends none (100).

*-p* _n_
	The port space: 0x111 for UDP, or 0x2 for IPoIB (0x111).

*-o*
	Join only to send.

*-l*
	Do not loop messages back.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

As for *ucmatose*(1).

# ERRORS

A failure prints two lines on stderr: the message, and then its cause.

RDMA_CM_EVENT_ADDR_ERROR
	The route to the group leaves by no RDMA device. Choose one with *-b*.

RDMA_CM_EVENT_MULTICAST_ERROR
	The subnet manager refused the join, or did not answer.

nothing came for 5 s
	The sender has gone or has another *-C*, or a datagram was lost.

# EXAMPLE

```
$ verbena run -- mckey -m 239.1.2.3 &
$ verbena run -- mckey -m 239.1.2.3 -s
```

# SEE ALSO

*udaddy*(1), *rdma_join_multicast*(3), *rdma_cm*(7)
