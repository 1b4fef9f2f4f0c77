rstream(1)

# NAME

rstream - time and verify a stream over rsockets

# SYNOPSIS

*rstream* [_options_]

*rstream -s* _address_ [_options_]

# DESCRIPTION

The first form is the server, which exits after one client. In each iteration,
the client sends a number of messages and the server then sends as many back.
Either side may be rdma-core's tool.

The sides do not tell each other what they will do, so give both the same *-S*,
*-C*, *-I* and *-T verify*. Sides that disagree may wait for each other for ever.

Any of *-C*, *-I* and a number for *-S* asks for one trial, named "custom".
Otherwise it runs a series of 64 B, 4 KiB, 64 KiB and 1 MiB twice: for latency,
with one message in each turn, and then on a second connection for bandwidth,
with one turn.

# OPTIONS

*-s* _address_
	Be the client of this server. Each address of a name is tried.

*-b* _address_
	This side's own address. The server's default is 0.0.0.0, and "::" listens
	on IPv6.

*-f* _format_
	How addresses are written: *name* (the default), *ip*, *ipv6* or *gid*.

*-p* _port_
	The server's port (7471).

*-S* _bytes_
	The size of a message (1000). *all* makes the series 33 sizes, up to 6 MiB.

*-C* _count_
	Messages that each side sends in its turn (1000).

*-I* _count_
	Turns that each side takes (1).

*-B* _bytes_
	SO_SNDBUF and SO_RCVBUF (524288). Unlike rdma-core's tool, this one leaves
	TCP to size its own buffers unless *-B* is given.

*-i* _bytes_
	RDMA_INLINE. Unlike in rdma-core's tool, it applies to every trial.

*-k* _seconds_
	Probe a connection that is idle for so long.

*-T* _test_
	One of these words, or its first letter. It may be repeated.

	- *nonblocking*: retry each call until it succeeds. This is the default.
	- *blocking*: sleep in each call.
	- *async*: poll before each call; with *blocking*, sleep there.
	- *verify*: send a pattern, and check every byte that arrives.
	- *resolve*: look addresses up with *rdma_getaddrinfo*(3).
	- *sockets*: use TCP, with TCP_NODELAY. This needs no RDMA device.
	- *fork*: use TCP, and serve each connection in a child process.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# OUTPUT

Each side prints a heading, and a row for each trial. The server prints its
heading once it is listening.

[[ *Column*
:[ *Holds*
|  name
:  "custom", or a size with "\_lat" or "\_bw"
|  bytes
:  the size of a message; k, m and g are powers of 1024, rounded down
|  xfers, iters
:  *-C* and *-I*; k, m and b are powers of 1000, rounded down
|  total
:  the bytes of both directions
|  time
:  of the whole trial
|  Gb/sec
:  the total over the time, in 10^9 bits
|  usec/xfer
:  the time over the messages of both directions

With *-C 1*, the last is the mean one-way latency.

# EXIT STATUS

0
	Every trial ended.

1
	A bad command line.

255
	Any other failure. Unlike in rdma-core's tool, that includes a peer that
	leaves early.

# ERRORS

rconnect: Connection refused
	Nobody listens at that address and port. On soft0, the sides may be in
	different fabrics.

data verification failed byte _n_
	Byte _n_ of the stream, counted from 0, was wrong. Each byte should be the
	low 8 bits of its position, as in rdma-core's tool, so bytes that change
	places across a multiple of 256 go unnoticed.

the other side left after sending _n_ bytes
	It failed, was killed, or had other options.

# EXAMPLE

```
$ verbena run -- rstream -S 64 -C 1 -I 100000 -T verify &
$ verbena run -- rstream -S 64 -C 1 -I 100000 -T verify -s 127.0.0.1
```

# SEE ALSO

*rcopy*(1), *verbena-run*(1), *rsocket*(7)
