rcopy(1)

# NAME

rcopy - copy a file over rsockets

# SYNOPSIS

*rcopy* [*-p* _port_] [*-b* _address_]

*rcopy* _source_ _server_[*:*_destination_] [*-p* _port_] [*-b* _address_]

# DESCRIPTION

The first form is the server. It takes files from one client at a time, until it
is killed, and drops a client that is silent for 30 seconds. The second form
sends one regular file. Either side may be rdma-core's tool.

_server_ is a name or an address; an IPv6 address goes in brackets.
_destination_ is a file's path on the server, and by default is _source_ as it
was typed. Its directory must exist.

There is no authentication and no encryption: whoever reaches the port can
create and replace files under the server's directory. Start it in a directory
of its own.

The two hosts must have the same byte order.

# OPTIONS

*-p* _port_
	The server's port (7427).

*-b* _address_
	This side's own address. The server's default is 0.0.0.0, and "::" listens
	on IPv6. rdma-core's tool lacks this.

*-h*, *--help*
	Print the options.

*--version*
	Print the version.

# DIFFERENCES FROM RDMA-CORE

These belong to the server, whichever the client is:

- It writes only under the directory where it started. It refuses a path with
  "..", a path with a symbolic link, and an absolute path that does not begin
  with that directory's. rdma-core's writes wherever its user can.
- A file gets its name when all of it is on the disk. Until then, and after any
  failure, an older file of that name is untouched. rdma-core's truncates the
  older file first, and leaves what has arrived.
- So it needs to write in the file's directory, and other hard links keep the
  old contents. It replaces only a regular file that it could have written. The
  new file has the old one's permissions and, where that is allowed, its owner
  and group, but not its extended attributes.
- A file that replaces none has the source's permissions, less the server's
  umask, and never a set-user-ID, set-group-ID or sticky bit.

Where the file system lacks O_TMPFILE, the file is called ".rcopy-" and 16
digits while it arrives. A server that is killed then leaves that behind.

This client can send an empty file. It fails, before it sends the last bytes, if
the source's size or time of modification has changed.

# EXIT STATUS

0
	The server has the whole file.

1
	A bad command line.

255
	Any failure but the server's refusal.

Any other, and also 1
	The number of the error with which the server refused, such as 2 for a
	missing directory, 13 for a forbidden path or 28 for a full disk.

# ERRORS

Each side says on stderr why a copy failed.

the server cannot store _destination_
	The error follows, and the server's own message is more exact.

the path leaves the server's directory
	Give a _destination_ that is relative to that directory.

the client left before the end
	It was killed, or could not read the source. Nothing was stored.

the server hung up
	It was killed. The file is either whole or absent.

rconnect: Connection refused
	Nobody listens at that address and port.

# EXAMPLE

```
$ mkdir inbox
$ (cd inbox && verbena run -- rcopy) &
$ verbena run -- rcopy /etc/services 127.0.0.1:services
```

# SEE ALSO

*rstream*(1), *verbena-run*(1), *rsocket*(7)
