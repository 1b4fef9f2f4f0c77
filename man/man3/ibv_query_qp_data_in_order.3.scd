ibv_query_qp_data_in_order(3)

# NAME

ibv_query_qp_data_in_order - ask whether a message's bytes reach memory in order

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_qp_data_in_order(struct ibv_qp *qp,
                               enum ibv_wr_opcode op,
                               uint32_t flags);
```

# DESCRIPTION

Some programs watch the last byte of a buffer instead of waiting for a
completion. That is safe only if the earlier bytes are there by then, which verbs
does not promise. This call tells whether the device promises it for data that
arrives at _qp_ by _op_: *IBV_WR_SEND*, *IBV_WR_RDMA_WRITE* or
*IBV_WR_RDMA_READ*. No promise covers a region with
*IBV_ACCESS_RELAXED_ORDERING*.

_flags_ may have:

*IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS*
	Return a set of bits instead of yes or no.

*IBV_QUERY_QP_DATA_IN_ORDER_DEVICE_ONLY*
	Answer for the device alone, leaving out what the platform may reorder.

# RETURN VALUE

1 if a whole message lands in order, and otherwise 0. With the first flag, any
of:

*IBV_QUERY_QP_DATA_IN_ORDER_WHOLE_MSG*
	The whole message does. This implies the next bit.

*IBV_QUERY_QP_DATA_IN_ORDER_ALIGNED_128_BYTES*
	Each aligned block of 128 bytes does, within itself.

# ERRORS

None is returned. A NULL _qp_, another _op_ or an undefined flag gives 0, which
promises nothing.

# NOTES

Every provider answers 0. soft0 does store the last word of a write after all
the others, but those land in any order.

# SEE ALSO

*ibv_poll_cq*(3), *ibv_post_send*(3), *ibv_reg_mr*(3)
