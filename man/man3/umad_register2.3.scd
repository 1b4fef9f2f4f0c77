umad_register2(3)

# NAME

umad_register2 - add an agent, with flags

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_register2(int port_fd, struct umad_reg_attr *attr,
        uint32_t *agent_id);
```

# DESCRIPTION

As *umad_register*(3), with the arguments in _attr_. _oui_ is in host order, and
counts for the classes 0x30 to 0x4f only. _flags_ may be UMAD_USER_RMPP, with
which the kernel passes on each RMPP segment as it is. The id is stored in
_agent_id_.

If flags are refused, _flags_ becomes those that the kernel supports; after any
other EINVAL of the kernel's it becomes 0.

# RETURN VALUE

0, or a positive error.

# ERRORS

*EINVAL*
	A pointer is NULL; a vendor's class has an _oui_ of 0 or of more than 24
	bits; a flag is unknown; or as for *umad_register*(3).

*ENOTTY*
	There are flags, and the kernel supports none.

*EPROTONOSUPPORT, ENOMEM, EPIPE, EBADF*
	As for *umad_register*(3).

# SEE ALSO

*umad_register*(3), *umad*(7)
