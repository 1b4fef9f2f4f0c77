htonll(3)

# NAME

htonll, ntohll - convert 64-bit values to and from network byte order

# SYNOPSIS

```
#include <infiniband/arch.h>

uint64_t htonll(uint64_t host);
uint64_t ntohll(uint64_t network);
```

# DESCRIPTION

*htonll*() converts a value to big-endian order, and *ntohll*() converts it
back. The header leaves both out if the program has defined *ntohll* as a macro.

They are deprecated, and the compiler says so. New code uses *htobe64*() and
*be64toh*() from _endian.h_.

# RETURN VALUE

The converted value.

# ERRORS

None.

# SEE ALSO

*ibv_get_device_guid*(3)
