umad_init(3)

# NAME

umad_init, umad_done - begin and end the use of libibumad

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_init(void);
int umad_done(void);
```

# DESCRIPTION

They do nothing: the library needs no preparation. Call them if the program must
also run on a libibumad older than rdma-core 18.

# RETURN VALUE

0.

# ERRORS

None.

# SEE ALSO

*umad_open_port*(3), *umad*(7)
