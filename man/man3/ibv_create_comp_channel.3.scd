ibv_create_comp_channel(3)

# NAME

ibv_create_comp_channel, ibv_destroy_comp_channel - a descriptor on which to wait for completions

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_comp_channel *
ibv_create_comp_channel(struct ibv_context *context);
int ibv_destroy_comp_channel(struct ibv_comp_channel *channel);
```

# DESCRIPTION

A completion channel queues the events of the CQs that were created with it,
for *ibv_get_cq_event*(3). It can serve any number of CQs of _context_. Give each
sleeping thread a channel of its own.

_fd_
	Readable while an event waits. It starts out blocking. The program may
	watch it with *poll*(2) and set *O_NONBLOCK*, but must not read or close
	it.

_refcnt_
	How many CQs use the channel.

*ibv_destroy_comp_channel*() closes the descriptor and frees the channel.

# RETURN VALUE

*ibv_create_comp_channel*() returns the channel, or NULL with _errno_ set.
*ibv_destroy_comp_channel*() returns 0 or an errno value.

# ERRORS

*EINVAL*
	The argument is NULL.

*EMFILE*, *ENFILE*
	The process or the system has no descriptor left.

*ENOMEM*
	Memory is short.

*EIO*
	The adapter has been removed or has failed.

*EBUSY*
	*ibv_destroy_comp_channel*(): a CQ still uses it. Destroy the CQs first.

# NOTES

On soft0 a forked child finds the channel empty, and takes none of its parent's
events.

# SEE ALSO

*ibv_create_cq*(3), *ibv_get_cq_event*(3)
