ibv_devices(1)

# NAME

ibv_devices - list RDMA devices

# SYNOPSIS

*ibv_devices*

# DESCRIPTION

It prints each device's name and node GUID, in rdma-core's format.

# OPTIONS

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# EXIT STATUS

0, even if there is no device; or 1 for a bad command line or a failure.

# ERRORS

The list is empty
	The kernel has no device that Verbena has a provider for, and
	*VERBENA_DEVICES* does not ask for soft0. Use *verbena-run*(1).

The list cannot be made
	*ibv_get_device_list*(3) failed. The second line on stderr gives the cause.

# SEE ALSO

*ibv_devinfo*(1), *verbena-status*(1), *verbena*(7)
