verbena-fabric(1)

# NAME

verbena-fabric - map an InfiniBand subnet, and find its slow links and errors

# SYNOPSIS

*verbena fabric* [*--json* | *--dot*] [_options_]

# DESCRIPTION

It walks the subnet by directed routes, so it needs no subnet manager. It prints
a summary, and then each problem on a line. It only reads: no setting or counter
is changed. It needs write access to _/dev/infiniband/umad\*_, which is usually
root's.

A port is written as _name_[_number_]. A node's name is its description, with
its GUID added if another has the same. Control characters and bad UTF-8 in it
are shown as \\xNN.

Error counters are reached by LID. Until a subnet manager has made the local
port active they are not read, and the summary says so.

# OPTIONS

*-d*, *--device* _name_
	Start from this device. By default it takes the first InfiniBand port that
	is active, or else the first whose link is up. One that may not run a subnet
	manager, such as a virtual function, comes last.

*-p*, *--port* _n_
	Start from this port.

*--nodes*
	List every node. With *--dot*, draw every adapter.

*--links*
	List every link, with its state, width and speed.

*--json*
	Print everything as one JSON object.

*--dot*
	Print a picture for Graphviz.

*--no-counters*
	Do not read error counters.

*--threshold* _n_
	The least count of errors that is a problem; 1 by default. A counter that
	has stopped at its limit always is.

*--fast-enough* _gbps_
	A link with this many Gb/s is not slow, whatever its ends could do.

*--window* _n_
	MADs in flight, from 1 to 256; 16 by default, and never more than 4 about one
	node. Lower it if the summary shows many retries: switches drop the
	management packets that they have no room for, and count them as VL15Dropped.

*--timeout* _time_
	How long to wait for each answer, from 1ms to 60s; 200ms by default. A bare
	number is milliseconds.

*--retries* _n_
	How often to ask again, up to 15; 3 by default.

*--m-key* _key_
	The management key of a protected subnet. Other users of the host can see
	it in the list of processes.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# PROBLEMS

*manager*
	No subnet manager is master, two are, or one does not tell its state.

*duplicate*
	Two nodes or ports have one GUID. Each is given with the port that it is
	plugged into. Or two active ports have one LID; their counters are then not
	read.

*silent*
	A port is up but nothing beyond it answers; or a node does not answer for
	its description, its ports or its counters, refuses to, or answers nonsense.

*unreached*
	A port leads past a limit: 63 hops, 49151 nodes, or 256 switches with
	another's GUID.

*inactive*
	There is a master, but a link is still in the state init or armed.

*slow*
	A link is narrower or slower than the best that both ends support. If an end
	has not enabled that rate, the line says so; otherwise suspect the cable. 8x
	and 12x count only where both ends enable them. A port does not tell what
	its cable can do, or that it has its top speed only on fewer lanes; use
	*--fast-enough* for those. The slowest are listed first.

*errors*
	A port has counted errors since its counters were last reset, which
	*perfquery -R* does. These are the 12 error counters of PortCounters, by the
	specification's names. A "+" marks one that has stopped at its limit.

# THE PICTURE

```
verbena fabric --dot | dot -Tsvg >subnet.svg
```

Each level is a column: the spines at the left, the adapters at the right. The
problems are numbered in a list, of which it shows the first 40, and each number
marks its place: amber for a slow link, and red for the rest. Parallel links
share a line. With more than 32 adapters, those of a switch that have nothing to
report share a box.

# JSON

Keys may be added, but none is removed or changes its meaning. What is not known
is null. A GUID is a string. A byte that is not valid UTF-8 becomes U+FFFD.
*node* is an index into *nodes*, since GUIDs may repeat.

*version*, *device*, *origin*
	1; and the device, *node* and *port* from which it looked.

*mads*, *retries*
	The MADs sent, and those of them that were repeats.

*counters_unread*
	null, or why no counters were read.

*problems*
	Each one's *kind*, *node*, *port* and *text*.

*managers*
	Each one's *node*, *port*, *priority* and *state*: "master", "standby",
	"discovering" or "inactive".

*nodes*
	Each one's *guid*, *type* ("switch", "adapter" or "router"), *description*,
	*system_guid*, *vendor*, *device*, *port_count*, *ports*, and *route* as
	*smpquery -D* takes it.

*ports*
	All of a switch's, and those of an adapter that are on this subnet. Each has
	*port* and *state*. An adapter's ports and a switch's port 0 have *guid* and
	*lid*. All but port 0 have *errors*: the counters that are not zero.

*links*
	Each one's ends *from* and *to*, as *node* and *port*; its *state*; and its
	*rate* and *capability*, as *width*, *speed* ("SDR" to "XDR", or "FDR10")
	and nominal *bits_per_second*.

# EXIT STATUS

0 with no problem; 1 with any; 2 for a bad command line; or 3 if it cannot look
at the subnet or print the report.

# ERRORS

No InfiniBand device, soft0, or a port on Ethernet
	Only an InfiniBand adapter or switch has a subnet to look at.

The port is down
	Check its cable, or choose another with *-d* and *-p*.

It cannot open the port for management
	Run it as root, with the module ib_umad loaded.

The port does not let this host send MADs
	A virtual function usually may not manage the subnet. Run it on the host.

The port does not answer for itself
	The subnet may be protected; give *--m-key*.

# BUGS

Some duplicates look just like one node: two adapters that are plugged in by
different ports, or two switches that are cabled to each other.

# SEE ALSO

*verbena*(1), *verbena-doctor*(1), *verbena-status*(1), *verbena*(7)
