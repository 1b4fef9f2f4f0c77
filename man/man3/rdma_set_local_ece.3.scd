rdma_set_local_ece(3)

# NAME

rdma_set_local_ece, rdma_get_remote_ece, rdma_reject_ece - exchange vendor
options while connecting

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_set_local_ece(struct rdma_cm_id *id, struct ibv_ece *ece);
int rdma_get_remote_ece(struct rdma_cm_id *id,
                        struct ibv_ece *ece);
int rdma_reject_ece(struct rdma_cm_id *id,
                    const void *private_data,
                    uint8_t private_data_len);
```

# DESCRIPTION

Enhanced connection establishment (ECE) lets two adapters agree on a vendor's
options. The library does that for a QP from *rdma_create_qp*(3). These calls
are for a program that makes its own.

*rdma_set_local_ece*() sets the _vendor_id_ and _options_ that the next
*rdma_connect*(3) or *rdma_accept*(3) sends; *ibv_query_ece*(3) gives them.
*rdma_get_remote_ece*() reads the peer's, for *ibv_set_ece*(3), once its request
or response has been taken. They are zero if it sent none.

*rdma_reject_ece*() is *rdma_reject*(3) with the reason "vendor option not
supported", which the peer sees as status 35.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	_ece_ is NULL; the id has a QP; _vendor_id_ is 0; or _comp_mask_ is not.
	*rdma_reject_ece*() fails as *rdma_reject*(3) does.

# SEE ALSO

*rdma_init_qp_attr*(3), *rdma_cm*(7)
