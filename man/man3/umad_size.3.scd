umad_size(3)

# NAME

umad_size, umad_get_mad, umad_status, umad_alloc, umad_free - buffers for
management datagrams

# SYNOPSIS

```
#include <infiniband/umad.h>

size_t umad_size(void);
void *umad_get_mad(void *umad);
int umad_status(void *umad);
void *umad_alloc(int num, size_t size);
void umad_free(void *umad);
```

# DESCRIPTION

A buffer is a header of *umad_size*() bytes, and then the MAD, to which
*umad_get_mad*() points. The header has 56 bytes until a port is opened, and
then 64 if the kernel takes a P_Key index, as Linux does. So call both after
*umad_open_port*(3).

*umad_status*() tells whether a received buffer is a MAD, or a request of ours
that failed. It is not the status field of the MAD.

*umad_alloc*() makes _num_ zeroed buffers of _size_ bytes each, and
*umad_free*() frees them.

# RETURN VALUE

*umad_status*() gives 0, or an errno such as ETIMEDOUT. *umad_alloc*() gives
NULL on failure.

# ERRORS

*ENOMEM*
	*umad_alloc*() is out of memory.

# SEE ALSO

*umad_set_addr*(3), *umad_send*(3), *umad_recv*(3), *umad*(7)
