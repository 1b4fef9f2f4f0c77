ibv_devinfo(1)

# NAME

ibv_devinfo - show the attributes of RDMA devices and their ports

# SYNOPSIS

*ibv_devinfo* [*-lv*] [*-d* _name_] [*-i* _port_]

# DESCRIPTION

It prints every device and port, in rdma-core's format. On rxe and siw, *-v*
adds one line to that: effective_speed. A stray argument gives only a warning.

# OPTIONS

*-d*, *--ib-dev*=_name_
	Only this device.

*-i*, *--ib-port*=_n_
	Only this port, counted from 1.

*-l*, *--list*
	Only the names.

*-v*, *--verbose*
	Every attribute, and the GIDs.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

0
	Success.

1
	*-i* is not a port number, or the device cannot be opened.

2, 3, 5
	It cannot be queried; it cannot be closed; a port cannot be queried.

4
	It has no such port.

255
	No such device, an unknown option, or any other failure.

# ERRORS

A failed call prints two lines on stderr: the message, and then its cause.

No device is found
	There is no adapter with a provider, and soft0 was not asked for. Use
	*verbena-run*(1).

A device cannot be opened
	Its node in _/dev/infiniband_ is missing, or the user may not open it.

# SEE ALSO

*ibv_devices*(1), *ibv_query_device*(3), *ibv_query_port*(3), *verbena*(7)
