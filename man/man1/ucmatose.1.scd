ucmatose(1)

# NAME

ucmatose - make RC connections through rdma_cm, and send over them

# SYNOPSIS

*ucmatose* [_options_] [*-s* _address_]

# DESCRIPTION

Without *-s* it is the server, and waits without limit for its connections. Each
side then sends its messages, and they disconnect. Give both the same *-c*, *-C*
and *-S*. Either may be rdma-core's tool; unlike that, this one sleeps rather
than spins, and fails if a message does.

iWARP expects the client to send first, but here the server does. This one
pauses 0.2 s there; with rdma-core's server, a client on siw can get
CONNECT_ERROR.

# OPTIONS

*-s* _address_
	Be the client of this server.

*-b* _address_
	This side's own address (any).

*-f* _format_
	The addresses are a *name*, *ip*, *ipv6* or *gid* (name).

*-p* _port_
	The server's port (7471).

*-P* _space_
	The port space: *tcp* or *ib* (tcp).

*-c* _count_
	Connections (1).

*-C* _count_
	Messages on each (10).

*-S* _bytes_
	Their size; 0 sends none (100).

*-t* _n_
	The client's type of service.

*-a* _n_
	Wait 4.096 us times 2 to this power, up to 31, for an acknowledgement.

*-m*
	Move to a new event channel before disconnecting.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

A run ends with "return status _n_", and exits with _n_ modulo 256: 0, -1, or
the status of the error event or failed look-up. A bad command line, or no
device, gives 1.

# ERRORS

A failure prints two lines on stderr: the message, and then its cause.

RDMA_CM_EVENT_REJECTED
	Nobody listens at that address and port, in that port space.

RDMA_CM_EVENT_ADDR_ERROR
	No RDMA device reaches the address.

the other side left after _n_ of _n_ messages
	It died, or has another *-C*.

# EXAMPLE

```
$ verbena run -- ucmatose &
$ verbena run -- ucmatose -s 127.0.0.1
```

# SEE ALSO

*udaddy*(1), *rping*(1), *rdma_cm*(7)
