umad_open_port(3)

# NAME

umad_open_port, umad_open_smi_port, umad_close_port, umad_get_fd,
umad_get_issm_path - open a port for management datagrams

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_open_port(const char *ca_name, int portnum);
int umad_open_smi_port(const char *ca_name, int portnum);
int umad_close_port(int portid);
int umad_get_fd(int portid);
int umad_get_issm_path(const char *ca_name, int portnum, char path[],
        int max);
```

# DESCRIPTION

*umad_open_port*() opens a port's node in /dev/infiniband, which is usually
root's alone. With a NULL name, or UMAD_ANY_PORT, it chooses as *umad*(7) says.
*umad_open_smi_port*() chooses only among ports that have subnet management.
Opening settles *umad_size*(3), so allocate buffers afterwards.

A port id is a descriptor, which *umad_get_fd*() returns for use with *poll*(2).
It does not block, and closes on exec. *umad_get_fd*() checks nothing.
*umad_close_port*() closes the port, and so ends its agents.

*umad_get_issm_path*() stores, in _max_ bytes, the path of the node that a
subnet manager holds open to set the port's IsSM bit.

# RETURN VALUE

The calls that open give a port id, and the others but *umad_get_fd*() give 0;
or they give an error below, negated.

# ERRORS

*EOPNOTSUPP*
	From the calls that open: the module ib_umad is not loaded or is too
	old, or the port is a software device's.

*ENODEV*
	There is no device; or _portnum_ is 0 and the named adapter is missing
	or has no port that fits.

*EINVAL*
	The port has no node, no adapter has a port that fits, the _portid_ to
	close is not open, or _path_ is NULL. *umad_get_issm_path*() also gives
	this for a software device, and without the module.

*EIO*
	The node cannot be opened. _errno_ says why, such as EACCES or EMFILE.

*ENOMEM, EMFILE, ENFILE*
	Out of memory or descriptors while looking for the port.

*ENAMETOOLONG*
	The path does not fit in _max_ bytes.

# SEE ALSO

*umad_register*(3), *umad_get_port*(3), *umad*(7)
