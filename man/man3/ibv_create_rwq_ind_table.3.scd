ibv_create_rwq_ind_table(3)

# NAME

ibv_create_rwq_ind_table, ibv_destroy_rwq_ind_table - spread received packets over work queues by hash

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_rwq_ind_table *
ibv_create_rwq_ind_table(struct ibv_context *context,
                         struct ibv_rwq_ind_table_init_attr *attr);
int ibv_destroy_rwq_ind_table(struct ibv_rwq_ind_table *queues);
```

# DESCRIPTION

In receive-side scaling, the adapter hashes each packet's headers, and the low
bits of the hash index a table of work queues. So one conversation stays on one
queue. No provider creates work queues, so no table can be made at present.

_log_ind_tbl_size_
	The table has 2 to this power entries. At most 13.

_ind_tbl_
	That many pointers to WQs. Repeat a WQ to give it a larger share.

_comp_mask_
	Must be 0.

A QP uses the table if *ibv_create_qp_ex*(3) is given it in _rwq_ind_tbl_, with an
_rx_hash_conf_:

_rx_hash_function_
	*IBV_RX_HASH_FUNC_TOEPLITZ*.

_rx_hash_key_, _rx_hash_key_len_
	The hash's key, and its length in bytes.

_rx_hash_fields_mask_
	What is hashed: the *IBV_RX_HASH\_* bits for IPv4 and IPv6 addresses, TCP
	and UDP ports and the IPsec SPI. *IBV_RX_HASH_INNER* takes them from
	inside a tunnel.

Destroy the QPs first, then the table, then its WQs.

# RETURN VALUE

*ibv_create_rwq_ind_table*() returns the table, or NULL with _errno_ set.
*ibv_destroy_rwq_ind_table*() returns 0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	The device has no such tables.

*EINVAL*
	_attr_ or _ind_tbl_ is NULL, an entry is not a WQ of _context_,
	_comp_mask_ is not 0, or the table is too large.

*ENOMEM*
	Memory is short.

*EBUSY*
	*ibv_destroy_rwq_ind_table*(): a QP still uses it.

# SEE ALSO

*ibv_create_flow*(3), *ibv_create_qp_ex*(3), *ibv_create_wq*(3)
