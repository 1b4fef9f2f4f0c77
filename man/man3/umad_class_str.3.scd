umad_class_str(3)

# NAME

umad_class_str, umad_method_str, umad_attribute_str, umad_common_mad_status_str,
umad_sa_mad_status_str - name the numbers in a MAD's header

# SYNOPSIS

```
#include <infiniband/umad_str.h>

const char *umad_class_str(uint8_t mgmt_class);
const char *umad_method_str(uint8_t mgmt_class, uint8_t method);
const char *umad_attribute_str(uint8_t mgmt_class, __be16 attr_id);
const char *umad_common_mad_status_str(__be16 status);
const char *umad_sa_mad_status_str(__be16 status);
```

# DESCRIPTION

Each names a field of _struct umad_hdr_, taken as it lies in the MAD.
*umad_common_mad_status_str*() reads the bits of the status that all classes
share, and *umad_sa_mad_status_str*() the subnet administrator's byte.

# RETURN VALUE

A constant string, the same as rdma-core's. That of an unknown class, method or
attribute starts with "<unknown".

# ERRORS

None.

# SEE ALSO

*umad_dump*(3), *umad*(7)
