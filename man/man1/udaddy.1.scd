udaddy(1)

# NAME

udaddy - find UD queue pairs through rdma_cm, and send datagrams

# SYNOPSIS

*udaddy* [_options_] [*-s* _address_]

# DESCRIPTION

Without *-s* it is the server, and waits without limit on port 7174. The client
looks up the server's QPs, and each side sends its messages. Give both the same
*-c*, *-C* and *-S*. Either may be rdma-core's tool; unlike that, this one
sleeps rather than spins, and fails if a message does. iWARP has no datagrams.

# OPTIONS

*-s* _address_
	Be the client of this server.

*-b* _address_
	This side's own address (any).

*-f* _format_
	The addresses are a *name*, *ip*, *ipv6* or *gid* (name).

*-P* _space_
	The port space: *udp* or *ipoib* (udp).

*-p* _n_
	The same by number: 0x111 or 0x2. It is not a port.

*-c* _count_
	QPs (1).

*-C* _count_
	Messages on each (10).

*-S* _bytes_
	Their size, at most the port's MTU; 0 sends none (100).

*-t* _n_
	The client's type of service.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

As for *ucmatose*(1).

# ERRORS

A failure prints two lines on stderr: the message, and then its cause.

RDMA_CM_EVENT_UNREACHABLE
	Nobody listens at that address, in that port space.

nothing came for 5 s
	The other side has gone or has another *-C*, or a datagram was lost.

# SEE ALSO

*mckey*(1), *ucmatose*(1), *rdma_cm*(7)
