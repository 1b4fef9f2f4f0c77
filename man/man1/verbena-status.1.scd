verbena-status(1)

# NAME

verbena-status - show RDMA devices and the traffic that they have carried

# SYNOPSIS

*verbena status* [*--json*] [*--fabric* _dir_]

# DESCRIPTION

It shows soft0, whether or not *VERBENA_DEVICES* is set, and then the kernel's
devices, with their ports and the counters in sysfs. It makes no traffic, and
neither joins nor creates a fabric.

Between the two come the RoCE and iWARP devices that *VERBENA_DEVICES* names, or
on which a process of the fabric has made a QP. There is one for each kind and
interface name, whatever the network namespace.

A software device's totals belong to the fabric, and include processes that have
exited or were killed. soft0 lists every process of the fabric, whichever device
it uses.

# OPTIONS

*--json*
	Print one JSON object.

*--fabric* _dir_
	The fabric directory, in place of *VERBENA_FABRIC*.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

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
	its port once the fabric exists.

*fabric*, *fabric_exists*
	The directory. Only soft0 has these and *problem*.

*problem*
	null, or why the report is incomplete.

*traffic*
	The totals. Every software device has these and *processes*.

*processes*
	Those that have joined and not left: each one's *pid* (in its own PID
	namespace), *name* and *traffic*. All three are null for one that is not
	counted.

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

# FILES

Processes count straight into _counters_ in the fabric directory. Each takes
over 1 KiB from one that has ended, so the file grows only with the most
processes that ran at once. A device on an interface has a file of its own, such
as _counters-roce-eth0_.

To start from zero, remove it; processes that have joined already then go
uncounted. Do not truncate it, since they have it mapped.

A process that finds its part damaged starts that part from zero. One that
cannot write the file, as on a full disk, runs uncounted; *VERBENA_LOG*=warn
says so.

# EXIT STATUS

0; 1 after an error below, when the rest is still printed; or 2 for a bad
command line.

# ERRORS

The fabric is refused
	The directory is not the user's own with mode 0700.

The counters are unreadable or damaged
	Something else has changed the file. Remove it.

# SEE ALSO

*verbena*(1), *verbena-run*(1), *ibv_devinfo*(1), *verbena*(7)
