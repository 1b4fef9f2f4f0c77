rdma_seterrno(3)

# NAME

rdma_seterrno - turn a verb's result into librdmacm's convention

# SYNOPSIS

```
#include <rdma/rdma_verbs.h>

int rdma_seterrno(int error);
```

# DESCRIPTION

Most verbs return an errno value, where librdmacm's calls return -1 and set
_errno_. This converts the first into the second.

# RETURN VALUE

0 if _error_ is 0. Otherwise -1, with _errno_ set to _error_.

# ERRORS

It has none of its own.

# SEE ALSO

*verbena*(7), *rdma_cm*(7)
