umad_get_port(3)

# NAME

umad_get_port, umad_release_port - describe a port

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port);
int umad_release_port(umad_port_t *port);
```

# DESCRIPTION

*umad_get_port*() describes a port as sysfs does now. With a NULL name, or
UMAD_ANY_PORT, it chooses as *umad*(7) says, and _ca_name_ and _portnum_ in the
result tell which.

_state_ and _phys_state_ are PortInfo's codes, and _rate_ is in whole Gb/s.
_capmask_, _gid_prefix_ and _port_guid_ are big-endian. _pkeys_ has _pkeys_size_
keys in host order, and *umad_release_port*() frees it. _link_layer_ is
"InfiniBand" or "Ethernet"; on ibsim it is "IB".

# RETURN VALUE

0, or an error below, negated.

# ERRORS

*ENODEV*
	There is no device; or _portnum_ is 0 and the named adapter is missing
	or has no enabled port; or *umad_release_port*() was given NULL.

*EIO*
	There is no such port, no adapter has one that fits, or one of its files
	is missing or damaged.

*ENOMEM, EMFILE, ENFILE*
	Out of memory or descriptors.

*EINVAL*
	_port_ is NULL.

# SEE ALSO

*umad_get_ca*(3), *umad_open_port*(3), *umad*(7)
