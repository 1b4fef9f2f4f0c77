verbena-boot(8)

# NAME

verbena-boot - name RDMA devices, load their modules and describe them

# SYNOPSIS

*verbena-boot* [_OPTION_...] _COMMAND_

# DESCRIPTION

udev and systemd run *verbena-boot* when one of the kernel's RDMA devices
appears. Its settings are in *verbena-boot.conf*(5). Nothing has to be enabled.

The udev rules let every user open _/dev/infiniband/uverbs\*_ and _rdma_cm_, and
only root open _umad\*_ and _issm\*_. These modes are in
_00-verbena-permissions.rules_, so a *MODE* of yours in any later file overrides
them. The rules also load the RDMA driver that goes with a network driver, such
as mlx5_ib for mlx5_core.

# COMMANDS

*check*
	Prints the settings as they are understood, and any mistakes.

*name* _DEVICE_
	Gives the device its persistent name. If the name is taken or the kernel
	refuses, the device keeps its name and the reason is reported.

*load* [_PROTOCOL_]
	Loads the modules that *infiniband*, *roce*, *iwarp*, *opa* or *other* needs,
	and the upper layers. Without a protocol, does so for the devices that are
	present. One failure does not stop the rest. A module that modprobe's
	configuration blacklists is left out.

*detect*
	Succeeds if a device is present. It does not read the settings.

*describe*
	Sets every device's node description. A device whose driver does not allow
	that, such as siw, is passed over.

*identify* _DEVICE_
	Prints the protocols of the device's ports as the udev property
	VERBENA_PROTOCOLS.

# OPTIONS

*-c*, *--config*=_FILE_
	Read this instead of the installed _boot.conf_.

*-n*, *--dry-run*
	Say what would be done, and change nothing.

*-f*, *--follow*
	With *describe*: stay, and do it again when the host name changes or a
	device is added or renamed.

*-w*, *--wait*=_SECONDS_
	With *detect*, or *load* and no protocol: wait so long for the first device,
	at most a day.

*--syslog*
	Send messages to the system log. The udev rules use this; read them with
	*journalctl -t verbena-boot*.

*-h*, *--help*
	Print a summary.

*--version*
	Print the version.

# UNITS

*verbena-modules@*_PROTOCOL_*.service*
	Runs *load* for the first device of each protocol. It is ordered before
	_sysinit.target_, _network-pre.target_ and _remote-fs-pre.target_.

*verbena-description.service*
	Runs *describe --follow*.

*verbena-adapter.target*
	Reached when the first device has appeared and those two have started. A
	service that is wanted by it starts only on hosts with an adapter.

*verbena-ready.service*
	Waits up to 90 seconds for a device, loads its modules, and fails only if
	none comes: a mistake in the settings or a module that does not load is just
	logged. An adapter can appear late, so a mount that needs one should have
	*x-systemd.requires=verbena-ready.service* among its options.

# EXIT STATUS

0 on success, which includes a device that no naming scheme applies to. 1 if
something failed or the settings have a mistake; the rest was still done. 2 for
a wrong command line.

# SEE ALSO

*verbena-boot.conf*(5), *udev*(7), *systemd.mount*(5), *modprobe*(8)
