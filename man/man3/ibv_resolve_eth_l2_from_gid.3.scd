ibv_resolve_eth_l2_from_gid(3)

# NAME

ibv_resolve_eth_l2_from_gid - find the Ethernet address for a RoCE destination

# SYNOPSIS

```
#include <infiniband/verbs.h>

int ibv_resolve_eth_l2_from_gid(struct ibv_context *context,
                                struct ibv_ah_attr *attr,
                                uint8_t eth_mac[ETHERNET_LL_SIZE],
                                uint16_t *vid);
```

# DESCRIPTION

The call finds the MAC address to which frames for _attr->grh.dgid_ go, when
they leave from the GID at _attr->grh.sgid_index_ of port _attr->port_num_. That
is the next hop's: a router's, if the destination is on another network. It
stores the address in _eth_mac_. Unless _vid_ is NULL, it stores there the VLAN
of the source's interface, or 0xffff if that has none.

The address of a multicast group, or of a link-local RoCE v1 GID, follows from
the GID. Others come from the kernel's routes and neighbours. If the neighbour
is unknown, the call sends it one empty UDP datagram, to port 9, and waits up to
4 seconds. It needs no privilege, but does need libnl.

*ibv_create_ah*(3) does this itself where a device requires it.

# RETURN VALUE

0, or a negated errno value. _errno_ is set too.

# ERRORS

*EINVAL*
	A pointer other than _vid_ is NULL; the port or index is out of range;
	_dgid_ is all zeros, or not of the source's IP family; or the interface is
	not Ethernet.

*ENODATA*
	The GID table has a gap at that index.

*EOPNOTSUPP*
	The port is not RoCE. soft0's is not.

*ENODEV*
	The source GID has no interface in this network namespace.

*ENETUNREACH*
	No route leads to the destination through that interface.

*EHOSTUNREACH*, *ETIMEDOUT*
	The next hop did not answer before the kernel gave up, or within the 4
	seconds.

*ELIBACC*
	libnl cannot be loaded.

A failure to use a socket keeps the system call's value. *verbena_last_error*(3)
names the cause.

# SEE ALSO

*ibv_create_ah*(3), *ibv_flow_label_to_udp_sport*(3), *ibv_query_gid*(3)
