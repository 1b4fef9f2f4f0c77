rdma_create_ep(3)

# NAME

rdma_create_ep, rdma_destroy_ep - make an id that is ready to listen or connect

# SYNOPSIS

```
#include <rdma/rdma_cma.h>

int rdma_create_ep(struct rdma_cm_id **id,
                   struct rdma_addrinfo *res, struct ibv_pd *pd,
                   struct ibv_qp_init_attr *qp_init_attr);
void rdma_destroy_ep(struct rdma_cm_id *id);
```

# DESCRIPTION

*rdma_create_ep*() makes a synchronous id from one result of
*rdma_getaddrinfo*(3), with its port space and type of QP. _pd_ and
_qp_init_attr_ may be NULL.

With *RAI_PASSIVE* it binds the id, ready for *rdma_listen*(3), and keeps _pd_
and _qp_init_attr_ for the QP of each *rdma_get_request*(3).

Otherwise it resolves the address and the route, allowing 2 s for each, and
makes the QP if _qp_init_attr_ is given. The id is then ready for
*rdma_connect*(3). An _ai_route_ that the program supplies is used as the path,
and an _ai_connect_ goes before the request's private data.

*rdma_destroy_ep*() destroys the id, with its QP, CQs and SRQ.

# RETURN VALUE

0, or -1 with _errno_ set.

# ERRORS

*EINVAL*
	_id_ or _res_ is NULL, or _ai_connect_ is NULL but has a length.

It also fails as *rdma_create_id*(3), *rdma_bind_addr*(3),
*rdma_resolve_addr*(3) and *rdma_create_qp*(3) do, and leaves nothing behind.

# EXAMPLE

```
struct rdma_cm_id *dial(const char *host, const char *port)
{
    struct ibv_qp_init_attr attr = {
        .cap = { .max_send_wr = 1, .max_send_sge = 1,
                 .max_recv_wr = 1, .max_recv_sge = 1 },
    };
    struct rdma_addrinfo *info;
    struct rdma_cm_id *id = NULL;

    if (rdma_getaddrinfo(host, port, NULL, &info))
        return NULL;
    if (rdma_create_ep(&id, info, NULL, &attr) == 0 &&
        rdma_connect(id, NULL)) {
        rdma_destroy_ep(id);
        id = NULL;
    }
    rdma_freeaddrinfo(info);
    return id;
}
```

# SEE ALSO

*rdma_migrate_id*(3), *rdma_post_send*(3), *rdma_server*(1), *rdma_cm*(7)
