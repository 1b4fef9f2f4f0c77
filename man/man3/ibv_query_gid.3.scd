ibv_query_gid(3)

# NAME

ibv_query_gid, ibv_query_gid_ex, ibv_query_gid_table, ibv_query_gid_type - read a port's GID table

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_query_gid(struct ibv_context *context, uint8_t port_num,
                  int index, union ibv_gid *gid);
int ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num,
                     uint32_t gid_index,
                     struct ibv_gid_entry *entry, uint32_t flags);
ssize_t ibv_query_gid_table(struct ibv_context *context,
                            struct ibv_gid_entry *entries,
                            size_t max_entries, uint32_t flags);
int ibv_query_gid_type(struct ibv_context *context,
                       uint8_t port_num, unsigned int index,
                       enum vb_sysfs_gid_type *type);
```

# DESCRIPTION

A GID is a port's 16-byte address, in network byte order. On RoCE there is one
for each IP address and RoCE version, with IPv4 in the mapped form
::ffff:a.b.c.d. Entries come and go with those addresses, so the table has gaps,
and an index means nothing on another host. Ports count from 1, and indices from
0 to below the port's _gid_tbl_len_.

*ibv_query_gid*() reads one GID. For a gap it succeeds, and gives zeros.

*ibv_query_gid_ex*() reads a whole entry, and fails for a gap. _flags_ must be
0.

_gid_
	The address.

_port_num_, _gid_index_
	Where it is. The index is what _grh.sgid_index_ takes in an address.

_gid_type_
	*IBV_GID_TYPE_IB*, *IBV_GID_TYPE_ROCE_V1* or *IBV_GID_TYPE_ROCE_V2*.

_ndev_ifindex_
	Its network interface, or 0.

*ibv_query_gid_table*() stores the entries in use, of every port, in _entries_.
The sum of the ports' _gid_tbl_len_ is always enough for _max_entries_. It reads
them one by one, so the result is not a snapshot of a table that is changing.

*ibv_query_gid_type*() exists for rdma-core's tools, at a private symbol
version. No header declares it or its enumeration. It stores 1 in _type_ for
RoCE v2, and 0 for anything else, a gap included. New code uses
*ibv_query_gid_ex*().

The two calls that give entries are inline. The exports behind them have a
leading underscore, and take the size of an entry as a last argument.

# RETURN VALUE

*ibv_query_gid*() and *ibv_query_gid_type*() return 0, or -1 with _errno_ set.

*ibv_query_gid_ex*() returns 0 or an errno value.

*ibv_query_gid_table*() returns the number of entries, or a negated errno value.

# ERRORS

*EINVAL*
	The port or the index is out of range; a pointer is NULL; _flags_ is not 0;
	or the device has more GIDs than _max_entries_.

*ENODATA*
	The entry given to *ibv_query_gid_ex*() is a gap.

*EPROTO*
	Before Linux 5.10 the table is read from sysfs, and the file there holds no
	GID.

*EIO*
	The adapter has been removed or has failed.

*verbena_last_error*(3) names the cause.

# NOTES

soft0 has one GID, at index 0, which all the processes of a fabric share.

softroce0 has 64 entries of type RoCE v2, for its interface's addresses. Index 0
is link-local, and is made from the MAC if there is no such address. Index 1 is
for IPv4, and the rest take the others as they come. An address keeps its index
while the device stays open, so after a change a newer process may number them
otherwise. softiwarp0 has one GID, which starts with the MAC.

# EXAMPLE

```
#include <infiniband/verbs.h>

/* The index of the port's first RoCE v2 GID, or -1. */
int find_roce_v2(struct ibv_context *context, uint8_t port)
{
    struct ibv_port_attr attr;
    struct ibv_gid_entry entry;

    if (ibv_query_port(context, port, &attr))
        return -1;
    for (int i = 0; i < attr.gid_tbl_len; i++) {
        if (!ibv_query_gid_ex(context, port, i, &entry, 0) &&
            entry.gid_type == IBV_GID_TYPE_ROCE_V2)
            return i;
    }
    return -1;
}
```

# SEE ALSO

*ibv_create_ah*(3), *ibv_query_pkey*(3), *ibv_query_port*(3)
