rdma_create_srq(3)

# NAME

rdma_create_srq, rdma_create_srq_ex, rdma_destroy_srq - give an id a shared
receive queue

# SYNOPSIS

```
#include <rdma/rdma_verbs.h>

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *pd,
                    struct ibv_srq_init_attr *attr);
int rdma_create_srq_ex(struct rdma_cm_id *id,
                       struct ibv_srq_init_attr_ex *attr);
void rdma_destroy_srq(struct rdma_cm_id *id);
```

# DESCRIPTION

These make _id->srq_, with the attributes of *ibv_create_srq*(3) or
*ibv_create_srq_ex*(3), and write back the sizes granted. Without a PD they use
the id's. A QP that is made on the id afterwards uses the SRQ, and
*rdma_post_recv*(3) posts to it.

Unless the attributes give a type, an *IBV_QPT_XRC_RECV* id gets an XRC SRQ, and
any other a basic one. An XRC SRQ defaults to the device's default domain and to
_id->recv_cq_, which is made if need be.

*rdma_destroy_srq*() destroys it, and a CQ that was made for it. While a QP uses
the SRQ it does nothing, and _id->srq_ stays set.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	The id has no device, or has an SRQ; _attr_ is NULL; or the PD belongs to
	another context than _id->verbs_.

*EOPNOTSUPP*
	_srq_type_ is neither basic nor XRC.

They also fail as *ibv_create_srq*(3) does.

# SEE ALSO

*rdma_create_qp*(3), *rdma_destroy_ep*(3), *rdma_cm*(7)
