verbena-run(1)

# NAME

verbena-run - run a program on Verbena's libraries and software device

# SYNOPSIS

*verbena run* [_options_] [*--*] _command_ [_argument_...]

# DESCRIPTION

It sets environment variables and then becomes the command, so the process id,
terminal, signals and exit status are the command's own. It needs no privilege.
Children inherit it all, and so do the ranks that mpirun starts on this host.
Launchers nest, and the innermost one's libraries are used.

Without a device option or *VERBENA_DEVICES*, the command gets the devices that
the library finds on the machine, or soft0 if there are none. A notice says so
if the kernel has devices that cannot be used.

The device options combine, and the devices are listed in their order.

# OPTIONS

An option overrides its variable, which *verbena*(7) describes. A value in
brackets may be left out, and must follow the *=* if it is given.

*--local*
	Use soft0, also where there is an adapter. Sets *VERBENA_DEVICES*=local.
	Where Verbena came as packages, soft0 needs verbena-soft.

*--roce* _netdev_
	Use RoCEv2 over that network interface, as softroce0. Repeat it, or give a
	list with commas, for softroce1 and so on. Sets
	*VERBENA_DEVICES*=roce:_netdev_.

*--iwarp* _netdev_
	The same for iWARP, as softiwarp0. Sets *VERBENA_DEVICES*=iwarp:_netdev_.

*--fabric* _dir_
	The directory through which processes meet: share it to join containers,
	change it to isolate jobs. Sets *VERBENA_FABRIC*. A relative one, from the
	option or the variable, is made absolute, so that children that change
	directory still meet.

*--copy* _mode_
	*ring* never uses cross-process copy calls; *auto* is the default. Sets
	*VERBENA_COPY*.

*--log* _level_
	*warn* prints the reason for each failure, *info* and *debug* print more,
	and *off* prints nothing. Sets *VERBENA_LOG*.

*--check*[=_mode_]
	Report misuse of verbs on any device, with the call site. With *fail*, a
	report also makes the run fail; *off* overrides the variable. Sets
	*VERBENA_CHECK*.

*--trace*[=_file_]
	Print each call with its arguments and result, on stderr or to the file.
	Sets *VERBENA_TRACE*.

*--pcap* _file_
	Write the software devices' traffic, soft0's included, as a capture that
	Wireshark reads. All processes of the run share the file. An earlier
	capture is emptied unless a process is writing to it, and any other
	content is refused. It holds memory and keys, so it gets mode 0600. It
	stops growing at 2 GB or on a full disk, with a message, and traffic
	goes on. Sets *VERBENA_PCAP*.

*--fault* _spec_
	Inject repeatable faults into the software devices, as in
	*--fault 'loss=1%, seed=7'*. It may be repeated. See *FAULTS*. Sets
	*VERBENA_FAULT*.

*--sockets*
	Move the command's TCP connections onto RDMA, where the peer runs under this
	option too. Others stay on TCP, and a connection returns to TCP before another
	process can inherit it. *--log info* says which way each went, and why. Sets
	*VERBENA_SOCKETS*, and preloads _libverbena-sockets.so_. The limits are in
	_sockets.md_, among the docs.

*--no-preload*
	Leave Verbena's libraries out of *LD_PRELOAD*, and so the software devices
	out of _/dev_ and _/sys_. A program whose DT_RPATH holds another libibverbs
	then uses that one. It is implied when the command is *ibsim-run*, which
	needs *LD_PRELOAD* for itself.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# FAULTS

A _spec_ is a list of these, with commas. _name_=1% or _name_=0.01 gives *loss*,
*reorder*, *rnr* or *alloc* by chance. _name_@_N_ gives any fault once, after _N_
requests. The cause of whatever fails says that it was injected.

*loss*, *reorder*
	RC hides them until retry_cnt runs out. UC and UD do not.

*rnr*
	RNR NAKs, which use up rnr_retry. iWARP has none, and refuses it.

*qp-error*
	Each QP gets IBV_EVENT_QP_FATAL, and is flushed.

*peer-loss*
	Each QP's peer falls silent, until the QP is reset.

*port-down*, *port-up*=_time_
	The port goes down, for that long or for good. _N_ counts all of the
	process's requests on the device.

*remove*
	The device is removed, and its objects can only be destroyed. _N_ is as for
	*port-down*.

*alloc*
	A verb that creates or registers gives ENOMEM. _N_ counts those calls.

*delay*=_time_
	Each request leaves so much later, as in *delay=2ms*.

*seed*=_number_
	The same seed gives the same chances. It is 1 by default.

# ENVIRONMENT

What these held stays.

*LD_LIBRARY_PATH*
	Verbena's directory goes first.

*LD_PRELOAD*
	Its libraries go last. If the command gets a software device, so does one
	that shows it in _/dev_ and _/sys_.

*PKG_CONFIG_PATH*, *MANPATH*
	Its directories go first, so that a build finds Verbena, and man its pages.
	The packages' pages are in the system's directories instead, in sections
	such as 3verbena.

*PATH*
	Its tools go last, so that an installed rping or ibv_devinfo wins.

*ASAN_OPTIONS*
	Gains verify_asan_link_order=0.

# EXIT STATUS

The command's; or 125 if the launcher fails, 126 if the command cannot be
executed, and 127 if it is not found. With *--check=fail*, 86 replaces 0 if any
process reported a finding.

# ERRORS

*VERBENA_DEVICES* is refused
	It takes kinds, not names: write *local*, not soft0.

Nothing reads the variable
	Its name is close to one of Verbena's, which the message gives. This is only
	a notice.

There is no network interface
	The message lists those that there are, and the command is not run.

A device reaches no other host
	Its interface is down, or has no carrier. This is only a notice: the port
	becomes active when the interface does.

An undefined symbol of version IBVERBS_PRIVATE, and status 127
	The program is linked to one of rdma-core's providers that Verbena does not
	replace. Rebuild it without that.

The program finds no device, or rdma-core's
	Static and set-user-ID programs are unaffected. ssh and sudo drop the
	variables, so put the launcher on the inside.

Valgrind calls received data uninitialised
	It cannot see what another process copies in. Leave out *--copy auto*: under
	memcheck, the default is *ring*.

# EXAMPLE

```
$ verbena run -- ib_send_lat &
$ verbena run -- ib_send_lat 127.0.0.1
$ verbena run --roce eth0 -- rping -c -a 192.0.2.1
$ mpirun verbena run --log warn -- ./app
```

# SEE ALSO

*verbena*(1), *verbena-doctor*(1), *verbena-status*(1), *verbena*(7)
