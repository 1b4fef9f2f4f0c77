ibv_create_flow(3)

# NAME

ibv_create_flow, ibv_destroy_flow - steer a port's packets to a queue pair

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_flow *ibv_create_flow(struct ibv_qp *qp,
                                 struct ibv_flow_attr *attr);
int ibv_destroy_flow(struct ibv_flow *flow);
```

# DESCRIPTION

A flow is a rule that delivers matching packets to a raw packet or UD QP. They
no longer reach the kernel's network stack. *ibv_destroy_flow*() removes the
rule, and must come before the QP is destroyed.

_type_
	*IBV_FLOW_ATTR_NORMAL* matches by the specifications.
	*IBV_FLOW_ATTR_ALL_DEFAULT* takes what no other rule does, and
	*IBV_FLOW_ATTR_MC_DEFAULT* the multicast part of that.
	*IBV_FLOW_ATTR_SNIFFER* takes a copy of everything.

_priority_
	Among rules that match, the lowest number wins.

_port_
	The port, counted from 1.

_flags_
	*IBV_FLOW_ATTR_FLAGS_DONT_TRAP* lets later rules see the packet too.
	*IBV_FLOW_ATTR_FLAGS_EGRESS* applies the rule to packets that are sent.

_num_of_specs_
	How many specifications follow, up to 10.

_size_
	The bytes of the whole rule.

_comp_mask_
	Must be 0.

## Specifications

They lie in memory right after _attr_, end to end *with no padding*. Each is its
own structure, not the union _struct ibv_flow_spec_, and starts with its _type_
and its exact _size_.

A filter has a _val_ and a _mask_, both in network byte order. A packet matches if
it equals _val_ in the bits of _mask_, so a field with a zero mask matches
anything. It must match every filter of the rule.

```
IBV_FLOW_SPEC_   struct ibv_flow_spec_   fields
  ETH              eth           dst_mac src_mac ether_type vlan_tag
  IPV4             ipv4          src_ip dst_ip
  IPV4_EXT         ipv4_ext      those, and proto tos ttl flags
  IPV6             ipv6          src_ip dst_ip flow_label next_hdr
                                 traffic_class hop_limit
  TCP, UDP         tcp_udp       dst_port src_port
  ESP              esp           spi seq
  VXLAN_TUNNEL     tunnel        tunnel_id
  GRE              gre           c_ks_res0_ver protocol key
  MPLS             mpls          label
```

Add *IBV_FLOW_SPEC_INNER* to a filter's type to match inside a tunnel. The other
specifications say what happens to a match:

*IBV_FLOW_SPEC_ACTION_DROP* (_struct ibv_flow_spec_action_drop_)
	Discard it.

*IBV_FLOW_SPEC_ACTION_TAG* (_struct ibv_flow_spec_action_tag_)
	Mark its completion with _tag_id_. No provider's CQ can read the mark.

*IBV_FLOW_SPEC_ACTION_COUNT* (_struct ibv_flow_spec_counter_action_)
	Add it to _counters_; see *ibv_create_counters*(3).

# RETURN VALUE

*ibv_create_flow*() returns the flow, or NULL with _errno_ set.
*ibv_destroy_flow*() returns 0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	The device has no steering, as soft0, rxe and siw have none; or the rule
	has *IBV_FLOW_SPEC_ACTION_HANDLE*, or a field that the adapter cannot
	match.

*EPERM*
	The process lacks *CAP_NET_RAW*.

*EINVAL*
	A specification has an unknown _type_ or the wrong _size_. Padding before
	it looks the same.

*EINVAL*
	The QP is neither raw packet nor UD; _port_, _type_, _num_of_specs_ or
	_comp_mask_ is out of range; _attr_ is NULL; or _counters_ is NULL or of
	another context.

*ENOMEM*
	The adapter's tables are full, or memory is short.

*EIO*
	The adapter has been removed or has failed.

# EXAMPLE

Take the frames for one MAC address.

```
#include <infiniband/verbs.h>

struct ibv_flow *steer(struct ibv_qp *qp, const uint8_t mac[6])
{
    struct {
        struct ibv_flow_attr attr;
        struct ibv_flow_spec_eth eth;
    } rule = {
        .attr = { .type = IBV_FLOW_ATTR_NORMAL, .size = sizeof(rule),
                  .num_of_specs = 1, .port = 1 },
        .eth = { .type = IBV_FLOW_SPEC_ETH,
                 .size = sizeof(rule.eth) },
    };

    memcpy(rule.eth.val.dst_mac, mac, 6);
    memset(rule.eth.mask.dst_mac, 0xff, 6);
    return ibv_create_flow(qp, &rule.attr);
}
```

# SEE ALSO

*ibv_attach_mcast*(3), *ibv_create_counters*(3), *ibv_create_flow_action_esp*(3),
*ibv_create_qp*(3)
