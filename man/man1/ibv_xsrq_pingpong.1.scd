ibv_xsrq_pingpong(1)

# NAME

ibv_xsrq_pingpong - exchange messages with several clients over XRC

# SYNOPSIS

*ibv_xsrq_pingpong* [_options_] [_host_]

# DESCRIPTION

Without _host_ it is the server, and with it a client. The sides swap addresses
over TCP, and exchange messages through XRC SRQs. It prints "success", and no
times.

The server listens on every address until its clients have come, and
authenticates nobody.

# OPTIONS

*-c*, *--clients*=_n_
	How many clients the server waits for, up to 1000 (1).

*-n*, *--num_tests*=_n_
	Round trips with each (5).

*-p*, *--port*=_n_
	The TCP port (18515).

*-d*, *--ib-dev*=_name_
	The device (the first).

*-i*, *--ib-port*=_n_
	The device's port (1).

*-s*, *--size*=_bytes_
	The size of a message (4096).

*-m*, *--mtu*=_bytes_
	The path MTU: 256, 512, 1024, 2048 or 4096 (1024).

*-l*, *--sl*=_n_
	The service level (0).

*-g*, *--gid-idx*=_n_
	Address by this GID, not by LID. An Ethernet port needs it.

*-e*, *--events*
	Sleep on a completion channel, rather than spin.

*-o*, *--odp*
	Use on-demand paging.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# FILES

_/tmp/xrc_domain_
	Names a client's XRC domain, because rdma-core's server needs all its
	clients to share one. A client that cannot open it does without, silently.
	The server does not use it.

# EXIT STATUS

0, or 1 after any failure.

# ERRORS

Those of *ibv_rc_pingpong*(1). The device must also have XRC, which rxe and siw
lack.

# SEE ALSO

*ibv_open_xrcd*(3), *verbena*(7)
