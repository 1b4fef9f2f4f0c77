ibv_query_ece(3)

# NAME

ibv_query_ece, ibv_set_ece - a vendor's connection options for a queue pair

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_ece(struct ibv_qp *qp, struct ibv_ece *ece);
int ibv_set_ece(struct ibv_qp *qp, struct ibv_ece *ece);
```

# DESCRIPTION

Enhanced connection establishment (ECE) lets two adapters of one vendor agree on
private features while they connect. Each end reads its offer with
*ibv_query_ece*(), and gives the peer's to *ibv_set_ece*() before it moves the QP
to RTR.

_vendor_id_
	The IEEE identifier of the vendor that defines the options.

_options_
	Bits that only that vendor's adapters understand.

_comp_mask_
	Must be 0.

No provider has ECE. A connection works without it, so treat *EOPNOTSUPP* as
"no options" and go on.

# RETURN VALUE

An errno value.

# ERRORS

*EOPNOTSUPP*
	The provider has no ECE.

*EINVAL*
	_qp_ is NULL.

# SEE ALSO

*ibv_modify_qp*(3), *rdma_set_local_ece*(3)
