rping(1)

# NAME

rping - connect through rdma_cm, and check RDMA read and write

# SYNOPSIS

*rping -s* [*-vdqP*] [*-a* _address_] [*-p* _port_]

*rping -c* [*-vVdq*] *-a* _address_ [*-p* _port_] [*-I* _address_] [*-C*
_count_] [*-S* _bytes_]

# DESCRIPTION

The client offers a line of text. The server fetches it by RDMA read, and
returns it by RDMA write. Either side may be rdma-core's tool.

Either side exits when the peer's process dies. It sends no probes, so a side
that is waiting for a message does not notice that a remote host has lost power.

# OPTIONS

*-s*, *-c*
	Be the server, or the client.

*-a* _address_
	The server's address or name. Unlike rdma-core's, the client needs it. The
	server's default is 0.0.0.0, and "::" listens on IPv6.

*-p* _port_
	The server's port (7174).

*-I* _address_
	The client's own address.

*-C* _count_
	Pings to send. The default, 0, has no end.

*-S* _bytes_
	The size of a ping, from 23 to 65535 (64).

*-V*
	Compare what returns with what was sent.

*-v*
	Print each ping.

*-d*
	Print each step, in fewer lines than rdma-core's tool. The server prints
	"rdma_listen" when it is ready.

*-P*
	Serve any number of clients at once, until killed, rather than one.

*-q*
	Create and drive the QP directly, not through rdma_cm.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

The server accepts *-C*, *-S* and *-V*, and ignores them. Unlike rdma-core's, it
takes pings of any size.

# EXIT STATUS

0
	Client: every ping returned. Server: the client disconnected or died, and no
	request failed.

22
	A bad command line.

255
	Any other failure. Unlike in rdma-core's tool, that includes a server that
	leaves before the last ping.

# ERRORS

A failure prints two lines on stderr: the message, and then its cause. A good
run ends with "DISCONNECT EVENT" there, and the server adds "wait for
RDMA_READ_ADV state 10", as rdma-core's does. Those are not errors.

RDMA_CM_EVENT_REJECTED
	Nobody listens at that address and port. On soft0, the sides may be in
	different fabrics.

RDMA_CM_EVENT_ADDR_ERROR
	No RDMA device reaches the address. soft0 reaches only this host.

byte _n_ of ping _n_ left as ...
	*-V* has found corrupted data.

the other side is no rping
	Another program has that port.

# EXAMPLE

```
$ verbena run -- rping -s -a 127.0.0.1 &
$ verbena run -- rping -c -a 127.0.0.1 -C 10 -v -V
```

# SEE ALSO

*ucmatose*(1), *rdma_server*(1), *verbena-run*(1), *rdma_cm*(7)
