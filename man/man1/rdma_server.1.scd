rdma_server(1)

# NAME

rdma_server, rdma_client - swap one message through rdma_cm's synchronous calls

# SYNOPSIS

*rdma_server* [*-s* _address_] [*-p* _port_]

*rdma_client* [*-s* _address_] [*-p* _port_]

# DESCRIPTION

The server accepts one client, receives a message, answers it and exits. Either
side may be rdma-core's tool.

# OPTIONS

*-s* _address_
	Where the server listens (0.0.0.0), or where the client finds it
	(127.0.0.1).

*-p* _port_
	The server's port, by number or name (7471).

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

Each ends with "_name_: end _n_", and exits with _n_ modulo 256. _n_ is 0 for
success, and -1 if the peer leaves early. A bad command line gives 1.

# ERRORS

A failure prints two lines on stderr: the message, and then its cause.

Connection refused
	Nobody listens at that address and port.

Address already in use
	Another server has the port.

cannot use the address
	The name or the port is unknown.

# SEE ALSO

*rping*(1), *rdma_create_ep*(3), *rdma_cm*(7)
