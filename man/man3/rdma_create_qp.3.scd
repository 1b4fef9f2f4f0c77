rdma_create_qp(3)

# NAME

rdma_create_qp, rdma_create_qp_ex, rdma_destroy_qp - give an id a queue pair

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd,
                   struct ibv_qp_init_attr *qp_init_attr);
int rdma_create_qp_ex(struct rdma_cm_id *id,
                      struct ibv_qp_init_attr_ex *qp_init_attr);
void rdma_destroy_qp(struct rdma_cm_id *id);
```

# DESCRIPTION

These make _id->qp_ on the id's device, with the attributes of
*ibv_create_qp*(3) or *ibv_create_qp_ex*(3). The library moves it through its
states. A connected QP starts in INIT, where receives can be posted; a UD QP
starts in RTS.

_qp_type_ must be _id->qp_type_. What is left NULL is supplied:

the PD
	_id->pd_, by default one that all ids of the device share.

_send_cq_, _recv_cq_
	A CQ as deep as the queue, with a completion channel of its own and the id
	as its context. They are stored in the id, where *rdma_get_send_comp*(3)
	needs them. CQs that the program gives are not.

_srq_
	_id->srq_, if there is one.

_xrcd_
	For *IBV_QPT_XRC_RECV*, the device's default domain.

On success the attributes hold what was supplied, and the capacities granted.
Clear the CQs before using the structure for another id.

*rdma_destroy_qp*() detaches the QP from the id's multicast groups, and destroys
it and the id's CQs and completion channels. Use it in place of
*ibv_destroy_qp*(3), and before *rdma_destroy_id*(3).

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	The id has no device, because it is unbound, bound to the wildcard, or has
	not taken *RDMA_CM_EVENT_ADDR_RESOLVED*; it has a QP; _qp_type_ is not the
	id's; or the PD belongs to another context than _id->verbs_.

They also fail as *ibv_create_comp_channel*(3), *ibv_create_cq*(3),
*ibv_create_qp*(3) and *ibv_modify_qp*(3) do.

# EXAMPLE

```
int add_qp(struct rdma_cm_id *id)
{
    struct ibv_qp_init_attr attr = {
        .qp_type = id->qp_type,
        .cap = { .max_send_wr = 16, .max_send_sge = 1,
                 .max_recv_wr = 16, .max_recv_sge = 1 },
        .sq_sig_all = 1,
    };

    return rdma_create_qp(id, NULL, &attr);
}
```

# SEE ALSO

*rdma_create_srq*(3), *rdma_init_qp_attr*(3), *rdma_post_send*(3), *rdma_cm*(7)
