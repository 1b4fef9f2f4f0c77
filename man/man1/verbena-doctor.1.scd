verbena-doctor(1)

# NAME

verbena-doctor - find what keeps RDMA from working, and how to fix it

# SYNOPSIS

*verbena doctor* [*--json*] [*-d* _name_] [*--timeout* _time_] [_peer_]

# DESCRIPTION

It checks the host, then each device, and gives each problem with a command.
Run it as the user, in the container and with the variables that the failing
program has. It needs no privilege, and runs none of the commands.

It examines the kernel's devices, including those that programs cannot see, and
those that *VERBENA_DEVICES* names, or else soft0.

```
$ verbena run --roce eth0 -- verbena doctor 192.0.2.9
```

A _peer_ is an address or a host's name. The routing tables then tell which
devices reach it, and by which GID index. Nothing is sent to it, so a firewall
or a dead peer goes unnoticed.

A sentence is wrapped, and coloured, only on a terminal. *NO_COLOR* or
*TERM*=dumb turns colour off. In a command, replace the words in capitals.

## Verdicts

FAIL
	A problem: a device cannot be used, or most programs will fail.

warn
	Some programs will fail.

slow
	It works, and could be faster.

note, ok
	Nothing need be done.

## Checks of the host

providers, devices, faults
	Which providers load, why there is no device, and whether *VERBENA_FAULT* is
	set.

modules, rdma_cm
	Adapters whose RDMA driver is not loaded, and the kernel's connection
	manager.

system
	With the package verbena-system: adapters that have no RDMA device yet, and
	that Verbena would not drive. See *verbena-adapters*(1).

memlock
	With a kernel device: a limit below 64 MiB is a problem, except for root, and
	one below the size of memory is a warning.

fabric, copy
	With a software device: its directory's owner, mode and file system, and
	whether Yama or seccomp forbids cross-process copy.

rmem_max, governor
	Socket buffers below 4 MiB for software RoCE, and CPUs whose governor is not
	performance.

## Checks of a device

modules, provider, access
	Why programs cannot see it, or cannot open it.

port
	Its state, and what it waits for. A port that is down is only a warning if
	another of the device's is active.

gid, address, mtu
	The GID index that most peers can reach, or iWARP's address; and an MTU below
	the port's largest.

loopback
	Two RC QPs of each active port send, write and read 6000 bytes, and every
	byte is compared. This runs in a process of its own, so a crash or a hang is
	reported with the call that met it. It does not test the cable: software RoCE
	passes it through shared memory. iWARP listens on a free port of its
	interface for that moment. The transfers count in *verbena-status*(1).

pcie, numa
	A link that is narrower or slower than the adapter's, and CPUs on another
	node that this process may use.

# OPTIONS

*-d*, *--device* _name_
	Examine only this device, and the host.

*--json*
	Print one JSON object.

*--timeout* _time_
	How long each listing, opening or transfer may take, from 1s to 1h; 15s by
	default. A bare number is in seconds.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# JSON

problems, warnings, slow
	How many findings have each verdict.

findings
	Each has a _subject_ (host, peer or a device's name), a _check_, a _verdict_
	(ok, note, slow, warning or problem), its _text_, and _commands_, each with a
	_command_ and a _remark_ or null. Match the check and the verdict: the text
	may change. The peer's checks are name, route and device.

peer, paths
	The peer or null, and the devices that reach it. Each path has a _device_,
	_port_, _gid_index_ (null on iWARP), _interface_ and _source_ address.

# EXIT STATUS

0 if there is no problem, 1 if there is one, and 2 for a bad command line. 3 if
it runs out of memory or cannot print the report.

# ERRORS

there is no device
	*--device* names none of those that it would examine.

# NOTES

It examines a device's first 8 ports, and a port's first 256 GID indices.

The checks of InfiniBand's port states, a peer over IPoIB, PCIe, NUMA and the
governor have run only on made-up sysfs trees.

# SEE ALSO

*verbena*(1), *verbena-run*(1), *verbena-status*(1), *ibv_devinfo*(1),
*verbena*(7)
