ibv_query_pkey(3)

# NAME

ibv_query_pkey, ibv_get_pkey_index - read a port's partition table

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_pkey(struct ibv_context *context, uint8_t port_num,
                   int index, __be16 *pkey);
int ibv_get_pkey_index(struct ibv_context *context,
                       uint8_t port_num, __be16 pkey);
```

# DESCRIPTION

A partition key (P_Key) names a set of ports that may talk to each other. Its
low 15 bits are the partition, and its top bit marks a full member; two limited
members cannot talk. A QP names its P_Key by index, and ports need not hold the
same key at the same index.

*ibv_query_pkey*() stores entry _index_ of port _port_num_ in _pkey_.

*ibv_get_pkey_index*() finds the first entry that equals _pkey_ in all 16 bits,
so 0x7fff does not find 0xffff.

Both use network byte order.

# RETURN VALUE

*ibv_query_pkey*() returns 0, and *ibv_get_pkey_index*() the index. On failure
both return -1 with _errno_ set.

# ERRORS

*EINVAL*
	A pointer is NULL, the device has no such port, or _index_ is negative or
	not below _pkey_tbl_len_. A kernel device's table is read from sysfs, so
	this is also the error where that is not mounted.

*ENOENT*
	*ibv_get_pkey_index*() found no such key.

*verbena_last_error*(3) names the cause.

# NOTES

soft0 has one entry, 0xffff.

# SEE ALSO

*ibv_modify_qp*(3), *ibv_query_gid*(3), *ibv_query_port*(3)
