htonll(3)

# NAME

htonll, ntohll - swap 64 bits to and from network order

# SYNOPSIS

```
#include <infiniband/arch.h>

uint64_t htonll(uint64_t host);
uint64_t ntohll(uint64_t network);
```

# DESCRIPTION

These are deprecated, and are kept for old programs. Use *htobe64*(3) and
*be64toh*(3). If a macro named ntohll exists already, the header defines
neither.

# RETURN VALUE

The value in the other byte order, which on a big-endian host is the same.

# ERRORS

They cannot fail.

# SEE ALSO

*endian*(3), *verbena*(7)
