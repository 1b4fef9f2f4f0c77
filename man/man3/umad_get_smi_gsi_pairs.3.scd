umad_get_smi_gsi_pairs(3)

# NAME

umad_get_smi_gsi_pairs, umad_get_smi_gsi_pair_by_ca_name - find the two halves
of a multi-plane adapter

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_get_smi_gsi_pairs(struct umad_ca_pair cas[], size_t max);
int umad_get_smi_gsi_pair_by_ca_name(const char *devname,
        uint8_t portnum, struct umad_ca_pair *ca_pair,
        unsigned int enforce_smi);
```

# DESCRIPTION

A multi-plane adapter is two devices whose ports share a GUID: one for subnet
management (SMI, QP 0), and one for general services (GSI, QP 1). Any other
InfiniBand adapter is both halves of its own pair. The name of a missing half is
empty. The first 128 devices that *umad_get_cas_names*(3) lists are considered.

*umad_get_smi_gsi_pairs*() fills in the names of up to _max_ pairs, and zeroes
the rest of _cas_.

*umad_get_smi_gsi_pair_by_ca_name*() finds the pair of which _devname_ is either
half, with the ports to use. _portnum_ is a port of that half, or 0 for its
first that is not down; a half's only port is taken even if it is down. With a
NULL name it takes the first pair that has such a port up. The pair must have a
GSI half, and with _enforce_smi_ an SMI half too.

# RETURN VALUE

*umad_get_smi_gsi_pairs*() gives the count, or -1 with _errno_ set. The other
gives 0, or an error below, negated. Where there is no InfiniBand port at all,
it gives 0 and empty names.

# ERRORS

*ENODEV*
	No pair fits.

*ENOMEM, EMFILE, ENFILE*
	Out of memory or descriptors.

*EINVAL*
	_cas_ or _ca_pair_ is NULL.

# SEE ALSO

*umad_open_port*(3), *umad*(7)
