/*
 * libnl, loaded when a kernel device first needs it. `verbena run` preloads this library, so a
 * libnl that we were linked to would displace the one that a program brings, as conda's do.
 */
#ifndef VB_LIBIBVERBS_UVERBS_LIBNL_H
#define VB_LIBIBVERBS_UVERBS_LIBNL_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <netlink/route/link.h>
#include <netlink/route/link/vlan.h>
#include <netlink/route/neighbour.h>
#include <netlink/route/route.h>
#include <stdbool.h>

/* clang-format off */
#define VB_LIBNL_FUNCTIONS(X) \
	X(nl_addr_get_binary_addr) X(nl_addr_get_family) X(nl_addr_get_len) X(nl_cb_alloc) \
	X(nl_cb_err) X(nl_cb_put) X(nl_cb_set) X(nl_geterror) X(nl_recvmsgs) X(nl_send_auto) \
	X(nl_socket_alloc) X(nl_socket_enable_msg_peek) X(nl_socket_free) X(nl_socket_set_fd) \
	X(nla_get_u32) X(nla_get_u64) X(nla_get_u8) X(nla_put) X(nla_put_string) X(nla_put_u32) \
	X(nla_data) X(nla_len) X(nla_next) X(nla_ok) X(nla_parse_nested) \
	X(nla_strlcpy) X(nlmsg_alloc_simple) X(nlmsg_append) X(nlmsg_free) X(nlmsg_hdr) \
	X(nlmsg_parse) X(rtnl_link_get_addr) X(rtnl_link_get_kernel) X(rtnl_link_get_name) \
	X(rtnl_link_is_vlan) X(rtnl_link_put) X(rtnl_link_vlan_get_id) X(rtnl_neigh_get_dst) \
	X(rtnl_neigh_get_ifindex) X(rtnl_neigh_get_lladdr) X(rtnl_neigh_get_state) \
	X(rtnl_neigh_parse) X(rtnl_neigh_put) X(rtnl_route_get_type) X(rtnl_route_nexthop_n) \
	X(rtnl_route_nh_get_gateway) X(rtnl_route_nh_get_ifindex) X(rtnl_route_nh_get_via) \
	X(rtnl_route_parse) X(rtnl_route_put)
/* clang-format on */

struct vb_libnl {
#define VB_LIBNL_MEMBER(name) __typeof__ (&(name))(name);
	VB_LIBNL_FUNCTIONS(VB_LIBNL_MEMBER)
#undef VB_LIBNL_MEMBER
};

/* NULL until vb_libnl_load() has succeeded, and constant from then on. */
extern const struct vb_libnl *_Atomic vb_libnl;

/* Gives 0, a shortage or ELIBACC, and logs why. A later call tries again. */
int vb_libnl_load(void);

#endif
