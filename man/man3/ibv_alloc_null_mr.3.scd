ibv_alloc_null_mr(3)

# NAME

ibv_alloc_null_mr - create a region that reads as zeros and discards writes

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_mr *ibv_alloc_null_mr(struct ibv_pd *pd);
```

# DESCRIPTION

A scatter-gather element with this region's _lkey_ needs no memory, and may have
any address. Sending from it sends zeros, and what is received or read into it
is dropped. Use it to pad a message, or to skip part of one.

The region has no usable _rkey_. Its _addr_ is NULL and its _length_ is
*SIZE_MAX*. It cannot be changed; *ibv_dereg_mr*(3) destroys it.

# RETURN VALUE

The region, or NULL with _errno_ set.

# ERRORS

*EOPNOTSUPP*
	The device is not a software device.

*ENOMEM*
	The process has 262,143 regions and windows, or memory is short.

# SEE ALSO

*ibv_post_recv*(3), *ibv_post_send*(3), *ibv_reg_mr*(3)
