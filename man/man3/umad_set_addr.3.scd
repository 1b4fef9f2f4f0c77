umad_set_addr(3)

# NAME

umad_set_addr, umad_set_addr_net, umad_set_grh, umad_set_grh_net, umad_set_pkey,
umad_get_pkey, umad_get_mad_addr - address a management datagram

# SYNOPSIS

```
#include <infiniband/umad.h>

int umad_set_addr(void *umad, int dlid, int dqp, int sl, int qkey);
int umad_set_addr_net(void *umad, __be16 dlid, __be32 dqp, int sl,
        __be32 qkey);
int umad_set_grh(void *umad, void *mad_addr);
int umad_set_grh_net(void *umad, void *mad_addr);
int umad_set_pkey(void *umad, int pkey_index);
int umad_get_pkey(void *umad);
ib_mad_addr_t *umad_get_mad_addr(void *umad);
```

# DESCRIPTION

*umad_get_mad_addr*() points to the address in a buffer's header: where the MAD
goes, or where a received one came from.

*umad_set_addr*() sets its LID, QP number, service level and Q_Key. Subnet
management uses QP 0, with LID 0xffff for a directed route. Other classes use QP
1 and UMAD_QKEY.

*umad_set_grh*() adds a global route header, which RoCE needs, from the _gid_,
_hop_limit_, _traffic_class_ and _flow_label_ of an _ib_mad_addr_t_. NULL
removes it. It leaves _gid_index_ alone. On RoCEv2 use an IPv6 GID: with an IPv4
one, Linux 6.12 does not match a response to its request.

Those two take numbers in host order, and the calls that end in "net" take them
big-endian.

*umad_set_pkey*() and *umad_get_pkey*() are for the index into the port's P_Key
table. They do nothing before a port is opened: see *umad_size*(3).

# RETURN VALUE

The setters give 0.

# ERRORS

None.

# SEE ALSO

*umad_send*(3), *umad*(7)
