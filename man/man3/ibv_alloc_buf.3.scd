ibv_alloc_buf(3)

# NAME

ibv_alloc_buf, ibv_reg_buf_mr, ibv_free_buf, ibv_export_buf_dmabuf_fd - let the library allocate memory to register

# SYNOPSIS

```
#include <infiniband/verbs.h>

void *ibv_alloc_buf(struct ibv_pd *pd, size_t size,
                    struct ibv_buf **buf);
struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd,
                              struct ibv_buf *buf, void *addr,
                              size_t length, int access);
void ibv_free_buf(struct ibv_buf *buf);
int ibv_export_buf_dmabuf_fd(struct ibv_buf *buf);
```

# DESCRIPTION

*ibv_alloc_buf*() allocates _size_ bytes for use in _pd_, and stores in _buf_
the handle that the other calls take. The memory is zeroed, made of whole pages,
and copied for a child by *fork*(2). It is not yet registered.

On soft0, and on a software RoCE device within one host, peers map this memory, so
their reads and writes of it need no system call. Do not unmap or protect it
yourself.

*ibv_reg_buf_mr*() registers the _length_ bytes at _addr_, which must lie in the
buffer. It is otherwise *ibv_reg_mr*(3).

*ibv_free_buf*() unmaps the memory, and accepts NULL. Deregister its regions
first: the call does not check.

*ibv_export_buf_dmabuf_fd*() would give a descriptor for a buffer that is backed
by a dma-buf. Verbena's never are.

# RETURN VALUE

*ibv_alloc_buf*() returns the memory and *ibv_reg_buf_mr*() the region, or NULL
with _errno_ set.

*ibv_export_buf_dmabuf_fd*() returns -1 with _errno_ set.

# ERRORS

All the calls that return a value:

*EINVAL*
	_pd_ or _buf_ is NULL.

*ibv_alloc_buf*():

*EINVAL*
	_size_ is 0.

*ENOMEM*
	The memory cannot be mapped.

*ibv_reg_buf_mr*() has the errors of *ibv_reg_mr*(3), and:

*EINVAL*
	The buffer was allocated for another PD, or does not contain the range.

*ibv_export_buf_dmabuf_fd*():

*ENODATA*
	The buffer has no dma-buf.

# SEE ALSO

*ibv_reg_mr*(3), *ibv_reg_mr_ex*(3)
