ibv_modify_qp_rate_limit(3)

# NAME

ibv_modify_qp_rate_limit - pace a queue pair's sends, with a burst size

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_modify_qp_rate_limit(struct ibv_qp *qp,
                             struct ibv_qp_rate_limit_attr *attr);
```

# DESCRIPTION

The call asks for _rate_limit_ kbit/s at most, in bursts of up to _max_burst_sz_
bytes, for packets of about _typical_pkt_sz_ bytes. No provider implements it.

A rate alone can be set on a raw packet QP with *IBV_QP_RATE_LIMIT* in
*ibv_modify_qp*(3), where the kernel's driver has packet pacing.

# RETURN VALUE

An errno value.

# ERRORS

*EOPNOTSUPP*
	Always. The QP is unchanged.

# SEE ALSO

*ibv_modify_qp*(3), *ibv_query_device_ex*(3)
