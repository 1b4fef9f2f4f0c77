umad_get_ca(3)

# NAME

umad_get_ca, umad_release_ca, umad_get_ca_portguids - describe an adapter and
its ports

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_get_ca(const char *ca_name, umad_ca_t *ca);
int umad_release_ca(umad_ca_t *ca);
int umad_get_ca_portguids(const char *ca_name, __be64 *portguids,
        int max);
```

# DESCRIPTION

*umad_get_ca*() describes the named adapter, or with NULL the default one of
*umad*(7). _ports_ is indexed by port number, up to _numports_; only a switch
has port 0. _fw_ver_, _hw_ver_ and _ca_type_ are empty if the driver gives none.
Text that does not fit is cut, the name included. *umad_release_ca*() frees the
ports.

*umad_get_ca_portguids*() stores the GUIDs of ports 0 to _numports_, with 0 for
a port that does not exist. So an adapter with one port fills two entries. If
_portguids_ is NULL, the count is 0.

# RETURN VALUE

0, or for *umad_get_ca_portguids*() the count of entries; or an error below,
negated. *umad_get_ca_portguids*() gives -1, with _errno_ set, for an adapter
that it cannot read.

# ERRORS

*ENODEV*
	The name is NULL and there is no device, or *umad_release_ca*() was
	given NULL.

*ENOENT*
	No adapter has the name, or one of its files is missing; or the name is
	NULL and no port can be used.

*EIO*
	A file is damaged, a port cannot be read, or a port's number is above 9.

*ENOMEM*
	Out of memory, or _max_ is too small.

*EMFILE, ENFILE*
	Out of descriptors.

*EINVAL*
	_ca_ is NULL.

# SEE ALSO

*umad_get_port*(3), *umad_get_ca_device_list*(3), *umad*(7)
