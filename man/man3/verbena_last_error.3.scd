verbena_last_error(3)

# NAME

verbena_last_error, verbena_wc_error - say why a call or a work request failed

# SYNOPSIS

```
#include <infiniband/verbena.h>

const char *verbena_last_error(void);
const char *verbena_wc_error(const struct ibv_wc *wc);
```

# DESCRIPTION

*verbena_last_error*() tells why this thread's latest libibverbs, librdmacm or
libibumad call failed: the call, the object, the field, the value given and what is
allowed. Like _errno_, it means something only just after a failure, or after
*rdma_get_cm_event*(3) has given an error event. An inline function that refuses
before it reaches the library leaves no sentence.

*verbena_wc_error*() tells why a completion has an error status; for a flush,
what made the QP fail. The process remembers its 256 latest causes, and an older
completion gets the general meaning of its status.

# RETURN VALUE

One line of at most 383 bytes, with control characters escaped, or "" if nothing
has failed. Never NULL. The thread's next failure overwrites the first, and its
next *verbena_wc_error*() the second. The wording may change between releases.

# ERRORS

They cannot fail.

# NOTES

They are in libibverbs. rdma-core has neither, so a program that must run on
both finds them with *dlsym*(3). *VERBENA_LOG*=warn prints the same sentences
with no change to the program.

# EXAMPLE

```
#include <infiniband/verbs.h>

void report(const struct ibv_wc *wc)
{
    if (wc->status != IBV_WC_SUCCESS)
        fprintf(stderr, "%s\\n", verbena_wc_error(wc));
}
```

# SEE ALSO

*ibv_wc_status_str*(3), *verbena*(7)
