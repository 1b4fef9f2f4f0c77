ibv_rc_pingpong(1)

# NAME

ibv_rc_pingpong, ibv_uc_pingpong, ibv_ud_pingpong, ibv_srq_pingpong - time round
trips over each kind of queue pair

# SYNOPSIS

*ibv_rc_pingpong* [_options_] [_host_]

*ibv_uc_pingpong* [_options_] [_host_]

*ibv_ud_pingpong* [_options_] [_host_]

*ibv_srq_pingpong* [_options_] [_host_]

# DESCRIPTION

Without _host_ each is a server, and with it a client. The sides swap addresses
over TCP, then send one buffer back and forth over RC, UC, UD, or several RC QPs
that share an SRQ. Give both the same sizes and counts. Either side may be
rdma-core's tool.

The server listens on every address, IPv6 included, until its client has come,
and authenticates nobody.

# OPTIONS

Numbers are decimal, or hexadecimal with 0x.

*-p*, *--port*=_n_
	The TCP port (18515).

*-d*, *--ib-dev*=_name_
	The device (the first).

*-i*, *--ib-port*=_n_
	The device's port (1).

*-s*, *--size*=_bytes_
	The size of a message, up to 2 GiB (4096). For UD, at most the port's MTU
	(1024).

*-m*, *--mtu*=_bytes_
	The path MTU: 256, 512, 1024, 2048 or 4096 (1024). Not for UD.

*-r*, *--rx-depth*=_n_
	Receives kept posted (500).

*-n*, *--iters*=_n_
	Round trips (1000).

*-l*, *--sl*=_n_
	The service level (0).

*-g*, *--gid-idx*=_n_
	Address by this GID, not by LID. An Ethernet port needs it. The hop limit is
	64, where rdma-core's is 1, so that RoCE v2 can cross a router.

*-e*, *--events*
	Sleep on a completion channel, rather than spin.

*-c*, *--chk*
	Mark the first byte of each page, and check the marks at the end. Unlike
	rdma-core's tools, both sides check, and a wrong mark is a failure.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

## ibv_srq_pingpong only

*-q*, *--num-qp*=_n_
	How many QPs share the SRQ and the round trips, up to 255 (16).

## ibv_rc_pingpong only

Each needs a feature of the device.

*-o*, *--odp*
	Use on-demand paging. *ibv_srq_pingpong* has this too.

*-O*, *--iodp*
	Use its implicit form.

*-P*, *--prefetch*
	With either, fault the buffer in first.

*-t*, *--ts*
	Use completion timestamps, and report the clock cycles between receives.

*-j*, *--dm*
	Keep the buffer in device memory.

*-N*, *--new_send*
	Post through the calls of *ibv_wr_start*(3).

*-U*, *--allow-cc-unprotected*
	Use a parent domain, for shared memory in a confidential guest.

# EXIT STATUS

0, or 1 after any failure.

# ERRORS

A failed call prints two lines on stderr: the message, and then its cause.

_device_ is an iWARP device
	Those connect only through rdma_cm. Use *rping*(1).

port _n_ is Ethernet
	Choose a GID with *-g*. *ibv_devinfo -v* lists them.

port _n_ has no LID
	No subnet manager has set the port up.

_option_ needs _feature_
	The device lacks it.

nothing came for _n_ s
	A side gives up after 5 s, plus 1 s for each megabyte under way. Its peer
	has died, stopped or finished early, or UC or UD has lost a message.
	rdma-core's tools wait for ever.

# EXAMPLE

```
$ verbena run -- ibv_rc_pingpong &
$ verbena run -- ibv_rc_pingpong 127.0.0.1
```

# SEE ALSO

*ibv_xsrq_pingpong*(1), *ibv_devinfo*(1), *verbena-run*(1), *verbena*(7)
