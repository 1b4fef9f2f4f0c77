ibv_create_qp_ex(3)

# NAME

ibv_create_qp_ex - make a queue pair with optional features

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_qp *ibv_create_qp_ex(struct ibv_context *context,
                                struct ibv_qp_init_attr_ex *attr);
```

# DESCRIPTION

_attr_ begins with the fields of *ibv_create_qp*(3), which mean the same, and
_cap_ is written back likewise. Each further field is read only if its bit is
in _comp_mask_. With *IBV_QP_INIT_ATTR_PD* alone the two calls are equal.
*ibv_destroy_qp*(3) ends the QP.

_pd_ (*IBV_QP_INIT_ATTR_PD*)
	Required for every type but *IBV_QPT_XRC_RECV*.

_xrcd_ (*IBV_QP_INIT_ATTR_XRCD*)
	Required for *IBV_QPT_XRC_RECV*, which has no PD, CQs or capacities. See
	*ibv_open_xrcd*(3).

_send_ops_flags_ (*IBV_QP_INIT_ATTR_SEND_OPS_FLAGS*)
	Turns on *ibv_wr_start*(3), and lists the operations that the program
	will post that way.

_create_flags_ (*IBV_QP_INIT_ATTR_CREATE_FLAGS*)
	See below.

_max_tso_header_ (*IBV_QP_INIT_ATTR_MAX_TSO_HEADER*)
	The longest header for TCP segmentation. No provider has it.

_rwq_ind_tbl_ (*IBV_QP_INIT_ATTR_IND_TABLE*), _rx_hash_conf_ (*IBV_QP_INIT_ATTR_RX_HASH*)
	Spread packets over work queues; see *ibv_create_rwq_ind_table*(3). No
	provider has it.

## Creation flags

*IBV_QP_CREATE_BLOCK_SELF_MCAST_LB*
	The QP does not receive its own multicast sends.

*IBV_QP_CREATE_SCATTER_FCS*
	A received frame keeps its Ethernet checksum.

*IBV_QP_CREATE_CVLAN_STRIPPING*
	A received frame loses its VLAN tag.

*IBV_QP_CREATE_SOURCE_QPN*
	A UD QP sends under the number in _source_qpn_.

*IBV_QP_CREATE_PCI_WRITE_END_PADDING*
	The adapter may pad received data to the end of a cache line.

# RETURN VALUE

The QP, or NULL with _errno_ set.

# ERRORS

Those of *ibv_create_qp*(3), and:

*EOPNOTSUPP*
	_comp_mask_, _create_flags_ or _send_ops_flags_ has a bit that is
	undefined, or that the device lacks for this type of QP. mlx4 and hfi take
	no _send_ops_flags_ at all.

*EINVAL*
	_attr_ is NULL; or the required _pd_ or _xrcd_ is NULL, lacks its bit or
	belongs to another context.

*EINVAL*
	The kernel finds that _create_flags_ does not suit the type. Or the type
	is *IBV_QPT_DRIVER*, which needs a vendor's call.

*EPERM*
	*IBV_QP_CREATE_SOURCE_QPN* needs *CAP_NET_RAW*.

# NOTES

Of the creation flags, soft0 has only the first.

# EXAMPLE

```
#include <infiniband/verbs.h>

struct ibv_qp_ex *make_writer(struct ibv_pd *pd, struct ibv_cq *cq)
{
    struct ibv_qp_init_attr_ex attr = {
        .send_cq = cq,
        .recv_cq = cq,
        .qp_type = IBV_QPT_RC,
        .cap = { .max_send_wr = 64, .max_send_sge = 1 },
        .comp_mask = IBV_QP_INIT_ATTR_PD |
                     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .pd = pd,
        .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
    };
    struct ibv_qp *qp = ibv_create_qp_ex(pd->context, &attr);

    return qp ? ibv_qp_to_qp_ex(qp) : NULL;
}
```

# SEE ALSO

*ibv_create_qp*(3), *ibv_modify_qp*(3), *ibv_open_xrcd*(3), *ibv_wr_start*(3)
