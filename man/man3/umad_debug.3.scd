umad_debug(3)

# NAME

umad_debug, umad_dump, umad_addr_dump - print what libibumad does

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_debug(int level);
void umad_dump(void *umad);
void umad_addr_dump(ib_mad_addr_t *addr);
```

# DESCRIPTION

*umad_debug*() sets the process's level, unless _level_ is negative. At 0 the
library is silent. At 1 it prints a line on stderr for each port, agent, MAD and
failure, except for waits that end with nothing and for ENOSPC. At 2 it also
dumps the header of each MAD that it sends.

*umad_dump*() prints a buffer's header on stderr, and *umad_addr_dump*() an
address.

# RETURN VALUE

*umad_debug*() gives the level now in force.

# ERRORS

None.

# SEE ALSO

*umad*(7)
