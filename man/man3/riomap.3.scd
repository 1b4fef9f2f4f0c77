riomap(3)

# NAME

riomap, riounmap, riowrite - write straight into the memory of an rsocket's peer

# SYNOPSIS

```
#include <rdma/rsocket.h>

off_t riomap(int socket, void *buf, size_t len, int prot,
             int flags, off_t offset);
int riounmap(int socket, void *buf, size_t len);
size_t riowrite(int socket, const void *buf, size_t count,
                off_t offset, int flags);
```

# DESCRIPTION

*riomap*() with *PROT_WRITE* lets a connected stream's peer write to _len_ bytes
at _buf_, which the peer names from _offset_ on. An _offset_ of -1 stands for
the buffer's address. _flags_ is not used. The peer knows of the mapping once it
has received anything sent after this call. It must have set *RDMA_IOMAPSIZE*
before connecting, to the number of mappings that it takes; that is 0 unless
set.

*PROT_NONE* marks a buffer as a source. That is allowed and changes nothing,
since *riowrite*() copies its source as *rsend*(3) does.

*riounmap*() ends the mapping with that _buf_ and _len_. The peer must have
stopped writing there: a write that is on its way ends the connection.
*rclose*(3) ends all of a socket's mappings before it returns.

*riowrite*() writes _count_ bytes at the peer's _offset_, and may run from one
mapping into the next. It blocks and takes _flags_ as *rsend*(3) does. The peer
is not told, but the bytes are in place before it receives anything that is sent
afterwards.

# RETURN VALUE

*riomap*() returns the offset, *riounmap*() 0, and *riowrite*() the number of
bytes written. All fail with -1, in their own type, and _errno_ set.

# ERRORS

*EINVAL*
	_prot_ is another, or _len_ is 0 or above 4 GiB - 1; or nothing is mapped at
	_buf_, or at the peer's _offset_.

*ENOMEM*
	The peer takes no more mappings.

*ENOTCONN*
	The stream is not connected.

*EOPNOTSUPP*
	It is a datagram socket.

*riomap*() also fails as *ibv_reg_mr*(3) does, and *riowrite*() as *rsend*(3).

# SEE ALSO

*rsend*(3), *rsetsockopt*(3), *rsocket*(7)
