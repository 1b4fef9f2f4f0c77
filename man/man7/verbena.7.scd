verbena(7)

# NAME

verbena - RDMA verbs, on adapters or in software

# DESCRIPTION

Verbena is an RDMA userspace stack that is binary-compatible with rdma-core 65.
libibverbs has the verbs. librdmacm has the connection manager of *rdma_cm*(7)
and the sockets of *rsocket*(7). libibumad has the management datagrams of
*umad*(7). Build against them with pkg-config, or run an existing program on
them with *verbena-run*(1).

```
$ cc app.c $(pkg-config --cflags --libs libibverbs librdmacm)
$ verbena run -- ./a.out
```

## The order of calls

Open a device
	*ibv_get_device_list*(3), *ibv_open_device*(3), *ibv_query_port*(3)

Make its objects
	*ibv_alloc_pd*(3), *ibv_reg_mr*(3), *ibv_create_cq*(3), *ibv_create_qp*(3)

Connect
	*ibv_modify_qp*(3), or *rdma_cm*(7)

Move data
	*ibv_post_recv*(3), *ibv_post_send*(3), *ibv_wr_start*(3)

Learn the outcome
	*ibv_poll_cq*(3), *ibv_get_cq_event*(3), *ibv_get_async_event*(3)

Destroy objects in the reverse order.

# DEVICES

soft0
	An InfiniBand port in software, which needs no hardware, kernel module or
	privilege. It joins those processes of one user on one host that share a
	fabric directory. They trust each other as far as *ptrace*(2) would let
	them. It is listed first, if *VERBENA_DEVICES* asks for it. Small reads and
	writes are fastest on memory from *ibv_alloc_buf*(3).

softroce0, softiwarp0
	RoCEv2 and iWARP over a network interface, as unprivileged as soft0. They
	reach other hosts, and the kernel's rxe and siw. Further ones count up in
	the order asked for. They need ISA-L, have no XRC or multicast, and on iWARP
	only RC. The port follows the interface's state, MTU and addresses. Nothing
	is encrypted or authenticated, so use them on a network that you trust.

	These two and soft0 are the software devices. What a page says of soft0's
	objects and limits holds for all three, unless it names a difference.

rxe, siw
	The kernel's software RoCE and iWARP.

mlx5, mlx4, hfi
	ConnectX, Omni-Path and True Scale adapters. These providers have run only
	on models, never on a physical adapter. For direct verbs see
	*mlx5dv_open_device*(3).

Other adapters have no provider. What a device lacks is not advertised, and
gives *EOPNOTSUPP*.

# RETURN VALUE

Each call keeps rdma-core's convention, which its page states. A call that
returns a pointer fails with NULL and sets _errno_. Most verbs that return int
give 0 or an errno value, but some give -1 and set _errno_, as librdmacm's calls
do.

A work request that was posted can still fail. That shows as its completion's
_status_, after which a connected QP is in the error state and flushes the rest.

# ERRORS

Each page lists its calls' errors and their causes. The library also records one
sentence on each failure, which *verbena_last_error*(3) and
*verbena_wc_error*(3) return, and *VERBENA_LOG* prints:

```
$ verbena run --log warn -- ./a.out
verbena[4242]: warn: ibv_modify_qp(QP 0x100, INIT->RTR):
attr_mask lacks IBV_QP_MIN_RNR_TIMER
```

# ENVIRONMENT

In the values of VERBENA\_ and MLX5\_ variables, white space and quotes around
them do not count, nor does the case of a keyword or a trailing comma. A switch
is *on*, *yes*, *true* or *1*, or *off*, *no*, *false* or *0*. An empty variable
is unset. A bad value is refused with the choices; a bad *VERBENA_LOG* gives a
notice, and means *warn*.

*VERBENA_DEVICES*
	A list with commas. *local* adds soft0, *roce:*_netdev_ and *iwarp:*_netdev_
	add a device on that network interface, and *none* adds nothing. The
	kernel's devices are listed either way.

*VERBENA_FABRIC*
	The directory through which soft0's processes meet; _/tmp/verbena-UID_ by
	default. It is created if missing, and refused unless it is the user's own
	with mode 0700. Share it to join containers, and change it to isolate jobs.

*VERBENA_COPY*
	*auto*, the default, has soft0 try cross-process copy calls with each peer.
	*ring* never uses them, for a seccomp filter that kills. It is the default
	under Valgrind's memcheck.

*VERBENA_IWARP_CRC*
	*on*, the default, has a software iWARP device ask for CRC32c. With *off* it
	is used only if the peer asks.

*VERBENA_LOG*
	*warn* prints each failed call, error completion, fatal event and dropped
	message on stderr. *info* adds the fabric joined and why cross-process copy
	is not used, and *debug* adds peers as they come and go. By default nothing
	is printed.

*VERBENA_CHECK*
	*on* reports misuse of verbs on stderr, with the call site and the fix.
	With *fail*, a report also turns an exit status of 0 into 86.

*VERBENA_CHECK_FILE*
	Set by *verbena run --check=fail*: a file to which each process adds its
	reports, so that the launcher learns of them.

*VERBENA_TRACE*
	*on* prints each verbs, rdma_cm and rsockets call on stderr. Anything but a
	switch is a file to add the lines to.

*VERBENA_PCAP*
	A file that gets the software devices' traffic, for Wireshark.

*VERBENA_PTRACEABLE*
	*on* lets soft0's peers copy directly where Yama's _ptrace_scope_ is 1. Any
	process of the same user may then trace the program, also after an exec.
	The default is *off*.

*VERBENA_SOCKETS*
	*on* has *verbena-run*(1) move TCP connections onto RDMA, as *--sockets* does.
	*off* stops that for a program inside such a run.

*VERBENA_FAULT*
	Faults for the software devices, as in *loss=1%,seed=7*. *verbena-run*(1)
	lists them.

*RDMAV_FORK_SAFE*, *IBV_FORK_SAFE*, *RDMAV_HUGEPAGES_SAFE*
	See *ibv_fork_init*(3).

*SYSFS_PATH*
	Find the kernel's devices in the sysfs under this root, not by netlink.

*MLX5_SINGLE_THREADED*=1
	mlx5 takes no locks. No two threads may use a context at once.

*MLX5_SHUT_UP_BF*=1
	mlx5 does not use BlueFlame.

*MLX5_SCATTER_TO_CQE*=0
	Small receives do not come in the completion. This is needed to receive into
	GPU or dma-buf memory.

*MLX5_CQE_SIZE*
	64, the default, or 128.

# SEE ALSO

*verbena*(1), *ibv_devinfo*(1), *ibv_rc_pingpong*(1), *rping*(1), *rdma_cm*(7),
*rsocket*(7), *umad*(7), *verbena-boot*(8)
