verbena-status(1)

# NAME

verbena-status - show RDMA devices and the traffic that they have carried

# SYNOPSIS

*verbena status* [*--json* | *--prometheus*] [*--fabric* _dir_]

# DESCRIPTION

It shows soft0, whether or not *VERBENA_DEVICES* is set, and then the kernel's
devices: each port's state, speed and counters from sysfs, and the processes
that have QPs from RDMA netlink. It makes no traffic, and neither joins nor
creates a fabric.

Between the two come the RoCE and iWARP devices that *VERBENA_DEVICES* names, or
on which a process of the fabric has made a QP. There is one for each kind and
interface name, whatever the network namespace.

A software device's totals belong to the fabric, and include processes that have
exited or were killed. soft0 lists every process of the fabric, whichever device
it uses.

# OPTIONS

*--json*
	Print one JSON object.

*--prometheus*
	Print metrics in Prometheus's text format.

*--fabric* _dir_
	The fabric directory, in place of *VERBENA_FABRIC*.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# TOTALS

These mean the same on every device, and *verbena-top*(1) shows them too. One
that a device has no counter for is left out. Counters of a kernel's port that
are not named here, and are not zero, are shown as they are.

*sent_bytes*, *received_bytes*
	Software: payload; a read counts as received, at its requester. Kernel: four
	times port_xmit_data and port_rcv_data, or else tx_bytes and rx_bytes.

*operations*
	Software: requests and receives that succeeded.

*packets*
	Kernel: port_xmit_packets and port_rcv_packets, or else the driver's own.

*errors*
	Software: requests and receives that failed, not counting flushes. Kernel:
	symbol_error, link_error_recovery, link_downed, port_rcv_errors,
	port_rcv_remote_physical_errors, local_link_integrity_errors,
	excessive_buffer_overrun_errors, req_cqe_error, resp_cqe_error,
	retry_exceeded_err, retry_rnr_exceeded_err and send_err.

*retries*
	Software RoCE: packets sent again. Kernel: local_ack_timeout_err,
	packet_seq_err, implied_nak_seq_err, rnr_nak_retry_err, completer_retry_err
	and rcvd_rnr_err.

*drops*
	Software: *dropped* messages and *discarded* packets. Kernel:
	port_xmit_discards, port_xmit_constraint_errors, port_rcv_constraint_errors,
	port_rcv_switch_relay_errors, VL15_dropped, out_of_buffer and rx_drops.

# METRICS

Each has the labels *device* and *kind*, and on a network device *interface*. In
a label, bad UTF-8 and control characters other than newline read as \\xNN.

*verbena_port_info*, *verbena_port_active*, *verbena_port_speed_bytes_per_second*
	By *port*. The first is 1, and has *guid*, *link_layer*, *state* and
	*physical_state*.

*verbena_port_sent_bytes_total*, and so on
	Each of the totals above, by *port*.

*verbena_port_raw_total*
	Every counter in its own unit, by *port*, *counter* and *group*: "counters"
	or "hw_counters" from sysfs, or a software device's "operations", "bytes" or
	"packets".

*verbena_process_qps*, *verbena_process_sent_bytes_total*, and so on
	By *pid* and *process*; and on a software device by *slot*, which keeps
	equal pids of different namespaces apart. A kernel device has only the
	first. Single QPs have no metrics.

*verbena_complete*
	Without labels: 0 if the fabric or its counters could not be read.

# JSON

It is {"version": 1, "devices": [...]}. Keys may be added, but none is removed
or changes its meaning. Numbers are exact integers of up to 64 bits. A string
that is not known is null, and a byte that is not valid UTF-8 becomes U+FFFD.

## Keys of a device

*name*, *guid*
	Its name and node GUID.

*kind*
	"local" for soft0, which is first if it is installed; "roce", "iwarp" or
	"kernel".

*interface*
	For "roce" and "iwarp". Such a device has a port only if the interface is in
	this network namespace. Its *name* is the one that *VERBENA_DEVICES* gives
	it, or else one that a process used.

*ports*
	Each one's *number*, *state*, *link_layer*, *lid* and first *gid*; and
	*counters* and *hw_counters*, by sysfs's names and in its units. soft0 has
	its port once the fabric exists. A kernel's port also has *physical_state*,
	*rate* (sysfs's text), *bits_per_second* and *totals*.

*fabric*, *fabric_exists*
	The directory. Only soft0 has these and *problem*.

*problem*
	null, or why the report is incomplete.

*traffic*
	The totals. Only software devices, and their processes and QPs, have them.

*processes*
	Those that have joined and not left: each one's *pid* (in its own PID
	namespace), *name*, *traffic* and *qps*. One that is not counted has only the
	first three, as null.

	On a kernel device, those that have QPs; or null if RDMA netlink does not
	know the device, as under *SYSFS_PATH*. A module of the kernel has no pid,
	and its name is in brackets.

*qps*
	Each one's *number*, *type*, *state*, *traffic* and *peer*: the remote QP's
	number, or null. A software device lists up to 4096 for each process, and no
	XRC_RECV QP; the traffic of the others is still the process's.

## Keys of traffic

*send*, *write*, *read*, *compare_swap*, *fetch_add*, *bind_window*,
*invalidate*, *flush*, *atomic_write*
	The *operations* and *bytes* of the requests that succeeded, signalled or
	not, at their requester.

*requests*
	The sum of those.

*receive*
	The same for receives; without a datagram's 40-byte header, and with no
	bytes for a write with immediate data.

*errors*, *flushed*
	Requests and receives that failed; those that were only flushed.

*dropped*
	UC and UD messages that went nowhere. Their senders saw success.

*packets*
	RoCE only. Packets *resent*; times that a requester went back after *naks*
	and *timeouts*; requests that arrived as *duplicates* or *out_of_sequence*;
	and packets *discarded* as malformed or for no QP that would take them.

# FILES

Processes count straight into _counters_ in the fabric directory. Each takes
over 1 KiB from one that has ended, so the file grows only with the most
processes that ran at once. A device on an interface has a file of its own, such
as _counters-roce-eth0_. Beside each is a sparse file such as _qp-counters_,
where each QP takes over 512 bytes in the same way.

To start from zero, remove _counters_; processes that have joined already then
go uncounted. Do not truncate these files, since they have them mapped.

A process that finds its part damaged starts that part from zero. One that
cannot write the file, as on a full disk, runs uncounted; *VERBENA_LOG*=warn
says so.

# EXIT STATUS

0; 1 after an error below, when the rest is still printed; or 2 for a bad
command line.

# ERRORS

The fabric is refused
	The directory is not the user's own with mode 0700.

*VERBENA_DEVICES* is refused
	It has a word that names no kind of device.

The counters are unreadable or damaged
	Something else has changed the file. Remove it.

# SEE ALSO

*verbena*(1), *verbena-top*(1), *verbena-run*(1), *ibv_devinfo*(1), *verbena*(7)
