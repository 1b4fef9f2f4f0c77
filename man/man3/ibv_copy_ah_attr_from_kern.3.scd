ibv_copy_ah_attr_from_kern(3)

# NAME

ibv_copy_ah_attr_from_kern, ibv_copy_qp_attr_from_kern, ibv_copy_path_rec_from_kern, ibv_copy_path_rec_to_kern - convert between the kernel's structures and those of verbs

# SYNOPSIS

```
#include <infiniband/sa.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_sa.h>
#include <rdma/ib_user_verbs.h>

void ibv_copy_ah_attr_from_kern(struct ibv_ah_attr *dst,
                                struct ib_uverbs_ah_attr *src);
void ibv_copy_qp_attr_from_kern(struct ibv_qp_attr *dst,
                                struct ib_uverbs_qp_attr *src);
void ibv_copy_path_rec_from_kern(struct ibv_sa_path_rec *dst,
                                 struct ib_user_path_rec *src);
void ibv_copy_path_rec_to_kern(struct ib_user_path_rec *dst,
                               struct ibv_sa_path_rec *src);
```

# DESCRIPTION

The kernel's connection manager describes addresses, QP attributes and path
records with the same fields as verbs, in other layouts. Each call copies _src_
to _dst_ field by field, with no check and no change of byte order. They serve
programs that talk to that manager themselves. No header declares them.

*ibv_copy_qp_attr_from_kern*() leaves _qp_state_ and _rate_limit_ in _dst_ as
they were.

# RETURN VALUE

None.

# ERRORS

None. Neither pointer may be NULL.

# SEE ALSO

*ibv_create_ah*(3), *ibv_modify_qp*(3), *rdma_init_qp_attr*(3)
