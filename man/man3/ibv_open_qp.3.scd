ibv_open_qp(3)

# NAME

ibv_open_qp - take a reference to the receiving queue pair of an XRC connection

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_qp *ibv_open_qp(struct ibv_context *context,
                           struct ibv_qp_open_attr *attr);
```

# DESCRIPTION

An XRC_RECV QP serves every process of its domain, and lives while any of them
holds it. *ibv_open_qp*() makes the caller a holder, so that the connection
outlasts its creator. A holder may modify and query the QP, and gets its
asynchronous events. *ibv_destroy_qp*(3) lets go.

_comp_mask_ has a bit for each field that is set. The first three are required.

_qp_num_ (*IBV_QP_OPEN_ATTR_NUM*)
	The QP's number, learnt from its creator.

_xrcd_ (*IBV_QP_OPEN_ATTR_XRCD*)
	The caller's reference to the QP's domain.

_qp_type_ (*IBV_QP_OPEN_ATTR_TYPE*)
	*IBV_QPT_XRC_RECV*.

_qp_context_ (*IBV_QP_OPEN_ATTR_CONTEXT*)
	A pointer of the program's, kept in the new handle.

The handle's _state_ field reads RESET until *ibv_query_qp*(3) updates it.

# RETURN VALUE

The handle, or NULL with _errno_ set.

# ERRORS

*EINVAL*
	The domain has no XRC_RECV QP with that number. Its last holder may have
	gone.

*EINVAL*
	A required bit is missing, _qp_type_ is another type, _attr_ or _xrcd_ is
	NULL, or _xrcd_ belongs to another context.

*EOPNOTSUPP*
	The device has no XRC, or _comp_mask_ has an undefined bit.

*ENOMEM*
	Memory is short.

# NOTES

A process need not hold the QP to receive through it. On soft0, holding it saves
a system call for each request.

# SEE ALSO

*ibv_create_qp_ex*(3), *ibv_open_xrcd*(3)
