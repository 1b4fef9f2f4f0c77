#include "libibverbs/uverbs/neighbour.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/ip_address.h"
#include "libibverbs/explain.h"
#include "libibverbs/uverbs/netlink.h"

/* The kernel gives up after three seconds, unless it has been told otherwise. */
#define PATIENCE_SECONDS 4
#define LONGEST_PAUSE (50 * VB_MILLISECOND)
#define DISCARD_PORT 9
#define NUD_USABLE (NUD_PERMANENT | NUD_NOARP | NUD_REACHABLE | NUD_STALE | NUD_DELAY | NUD_PROBE)

struct ip_address {
	int family;
	size_t size;
	uint8_t bytes[sizeof(struct in6_addr)];
};

struct hop {
	/* RTN_UNICAST and the like. */
	int type;
	int interface;
	struct ip_address address;
};

struct neighbour {
	const struct hop *hop;
	bool usable, failed;
	uint8_t mac[ETHERNET_LL_SIZE];
};

static struct ip_address address_of_gid(const union ibv_gid *gid)
{
	struct ip_address address = { AF_INET6, sizeof(struct in6_addr), { 0 } };

	if (vb_ip_is_ipv4(gid))
		address = (struct ip_address){ AF_INET, sizeof(struct in_addr), { 0 } };
	memcpy(address.bytes, gid->raw + sizeof(*gid) - address.size, address.size);
	return address;
}

/* Tells whether `from` is there and has that size. */
static bool copy_address(void *to, size_t size, const struct nl_addr *from)
{
	if (!from || vb_libnl->nl_addr_get_len(from) != size)
		return false;
	memcpy(to, vb_libnl->nl_addr_get_binary_addr(from), size);
	return true;
}

static int fail_at(int error, const char *call, const char *what, const struct hop *hop)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(hop->address.family, hop->address.bytes, text, sizeof(text));
	errno = error;
	return vb_fail(error, "%s: %s %s on interface %d: %m", call, what, text, hop->interface);
}

static int open_tables(const char *call, struct nl_sock **sock)
{
	errno = vb_netlink_open(NETLINK_ROUTE, sock);
	return errno ? vb_fail(errno, "%s: cannot open a routing socket: %m", call) : 0;
}

int vb_interface_address(const char *call, int interface, struct vb_ethernet_address *address)
{
	struct rtnl_link *link;
	struct nl_sock *sock;
	int status, error = open_tables(call, &sock);

	if (error)
		return error;
	status = vb_libnl->rtnl_link_get_kernel(sock, interface, NULL, &link);
	vb_libnl->nl_socket_free(sock);
	if (status)
		return vb_fail(status == -NLE_NOMEM ? ENOMEM : ENODEV,
			       "%s: cannot find interface %d in this network namespace: %s", call,
			       interface, vb_libnl->nl_geterror(status));
	address->vlan = vb_libnl->rtnl_link_is_vlan(link) ? vb_libnl->rtnl_link_vlan_get_id(link)
							  : VB_NO_VLAN;
	if (!copy_address(address->mac, sizeof(address->mac), vb_libnl->rtnl_link_get_addr(link)))
		error = vb_fail(EINVAL, "%s: %s is not an Ethernet interface", call,
				vb_libnl->rtnl_link_get_name(link));
	vb_libnl->rtnl_link_put(link);
	return error;
}

static int read_route(struct nlmsghdr *reply, void *result)
{
	struct rtnl_nexthop *next;
	struct nl_addr *gateway = NULL;
	struct rtnl_route *route;
	struct hop *hop = result;
	int status = vb_libnl->rtnl_route_parse(reply, &route);

	if (status)
		return status == -NLE_NOMEM ? ENOMEM : EPROTO;
	hop->type = vb_libnl->rtnl_route_get_type(route);
	next = vb_libnl->rtnl_route_nexthop_n(route, 0);
	if (next) {
		hop->interface = vb_libnl->rtnl_route_nh_get_ifindex(next);
		/* "Via" is a gateway of the other family. */
		gateway = vb_libnl->rtnl_route_nh_get_gateway(next)
				  ?: vb_libnl->rtnl_route_nh_get_via(next);
	}
	if (gateway) {
		hop->address.family = vb_libnl->nl_addr_get_family(gateway);
		hop->address.size =
			vb_min(vb_libnl->nl_addr_get_len(gateway), sizeof(hop->address.bytes));
		memcpy(hop->address.bytes, vb_libnl->nl_addr_get_binary_addr(gateway),
		       hop->address.size);
	}
	vb_libnl->rtnl_route_put(route);
	return 0;
}

/* Replaces the destination in `hop` with the first step towards it. */
static int find_route(struct nl_sock *sock, const struct ip_address *source, unsigned int flags,
		      struct hop *hop)
{
	struct nl_msg *request = vb_libnl->nlmsg_alloc_simple(RTM_GETROUTE, 0);
	struct rtmsg header = {
		.rtm_family = source->family,
		.rtm_dst_len = 8 * source->size,
		.rtm_src_len = 8 * source->size,
		.rtm_flags = flags,
	};

	if (request &&
	    (vb_libnl->nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO) ||
	     vb_libnl->nla_put(request, RTA_DST, hop->address.size, hop->address.bytes) ||
	     vb_libnl->nla_put(request, RTA_SRC, source->size, source->bytes) ||
	     vb_libnl->nla_put_u32(request, RTA_OIF, hop->interface))) {
		vb_libnl->nlmsg_free(request);
		return ENOMEM;
	}
	return vb_netlink_ask(sock, request, read_route, hop);
}

static int read_neighbour(struct nlmsghdr *reply, void *result)
{
	struct neighbour *wanted = result;
	const struct ip_address *address = &wanted->hop->address;
	uint8_t bytes[sizeof(address->bytes)];
	struct rtnl_neigh *entry;
	int status = vb_libnl->rtnl_neigh_parse(reply, &entry);

	if (status)
		return status == -NLE_NOMEM ? ENOMEM : EPROTO;
	if (vb_libnl->rtnl_neigh_get_ifindex(entry) == wanted->hop->interface &&
	    copy_address(bytes, address->size, vb_libnl->rtnl_neigh_get_dst(entry)) &&
	    !memcmp(bytes, address->bytes, address->size)) {
		int state = vb_libnl->rtnl_neigh_get_state(entry);

		wanted->failed = state & NUD_FAILED;
		wanted->usable =
			state & NUD_USABLE && copy_address(wanted->mac, sizeof(wanted->mac),
							   vb_libnl->rtnl_neigh_get_lladdr(entry));
	}
	vb_libnl->rtnl_neigh_put(entry);
	return 0;
}

/* By a dump, since only Linux 5.0 and later can be asked for one entry. */
static int find_neighbour(struct nl_sock *sock, const struct hop *hop, struct neighbour *neighbour)
{
	struct nl_msg *request = vb_libnl->nlmsg_alloc_simple(RTM_GETNEIGH, NLM_F_DUMP);
	struct ndmsg header = { .ndm_family = hop->address.family };

	*neighbour = (struct neighbour){ .hop = hop };
	if (request && (vb_libnl->nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO) ||
			vb_libnl->nla_put_u32(request, NDA_IFINDEX, hop->interface))) {
		vb_libnl->nlmsg_free(request);
		return ENOMEM;
	}
	return vb_netlink_ask(sock, request, read_neighbour, neighbour);
}

/* An empty datagram makes the kernel resolve the address. Asking it to would take privileges. */
static int provoke(const struct hop *hop)
{
	struct sockaddr_in6 to6 = { .sin6_family = AF_INET6,
				    .sin6_port = htons(DISCARD_PORT),
				    .sin6_scope_id = hop->interface };
	struct sockaddr_in to4 = { .sin_family = AF_INET, .sin_port = htons(DISCARD_PORT) };
	int fd = socket(hop->address.family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	__be32 interface = htonl(hop->interface);
	bool failed;
	int error;

	if (fd < 0)
		return errno;
	if (hop->address.family == AF_INET) {
		memcpy(&to4.sin_addr, hop->address.bytes, sizeof(to4.sin_addr));
		failed = setsockopt(fd, IPPROTO_IP, IP_UNICAST_IF, &interface, sizeof(interface)) ||
			 sendto(fd, "", 0, MSG_DONTROUTE, (struct sockaddr *)&to4, sizeof(to4));
	} else {
		memcpy(&to6.sin6_addr, hop->address.bytes, sizeof(to6.sin6_addr));
		failed = setsockopt(fd, IPPROTO_IPV6, IPV6_UNICAST_IF, &interface,
				    sizeof(interface)) ||
			 sendto(fd, "", 0, 0, (struct sockaddr *)&to6, sizeof(to6));
	}
	error = failed ? errno : 0;
	close(fd);
	return error;
}

static int await_neighbour(struct nl_sock *sock, const struct hop *hop, struct neighbour *neighbour)
{
	uint64_t deadline = vb_now() + PATIENCE_SECONDS * VB_SECOND;

	for (uint64_t pause = 100 * VB_MICROSECOND;; pause = vb_min(2 * pause, LONGEST_PAUSE)) {
		int error = find_neighbour(sock, hop, neighbour);

		if (error || neighbour->usable)
			return error;
		if (neighbour->failed)
			return EHOSTUNREACH;
		if (vb_now() >= deadline)
			return ETIMEDOUT;
		nanosleep(&(struct timespec){ .tv_nsec = pause }, NULL);
	}
}

static int resolve_neighbour(const char *call, struct nl_sock *sock, const struct hop *hop,
			     uint8_t *mac)
{
	struct neighbour neighbour;
	int error = find_neighbour(sock, hop, &neighbour);

	if (!error && !neighbour.usable)
		error = provoke(hop) ?: await_neighbour(sock, hop, &neighbour);
	if (error)
		return fail_at(error, call, "cannot learn the MAC of the next hop", hop);
	memcpy(mac, neighbour.mac, sizeof(neighbour.mac));
	return 0;
}

/* Packets to a local address go by loopback; the table's own entry names the address's owner. */
static int resolve_local(const char *call, struct nl_sock *sock, const struct ip_address *source,
			 struct hop destination, uint8_t *mac)
{
	struct vb_ethernet_address owner = { 0 };
	int error = find_route(sock, source, RTM_F_FIB_MATCH, &destination);

	if (error)
		return fail_at(error, call, "cannot find the owner of", &destination);
	error = vb_interface_address(call, destination.interface, &owner);
	memcpy(mac, owner.mac, sizeof(owner.mac));
	return error;
}

int vb_next_hop_mac(const char *call, const struct ibv_gid_entry *source,
		    const union ibv_gid *destination, uint8_t *mac)
{
	struct hop end = { .interface = source->ndev_ifindex,
			   .address = address_of_gid(destination) };
	struct ip_address from = address_of_gid(&source->gid);
	struct hop hop = end;
	struct nl_sock *sock;
	int error = open_tables(call, &sock);

	if (error)
		return error;
	error = find_route(sock, &from, 0, &hop);
	if (!error && hop.type == RTN_LOCAL)
		error = resolve_local(call, sock, &from, end, mac);
	else if (!error && hop.type == RTN_BROADCAST)
		memset(mac, 0xff, ETHERNET_LL_SIZE);
	else if (!error && hop.interface == end.interface)
		error = resolve_neighbour(call, sock, &hop, mac);
	else
		error = fail_at(error ?: ENETUNREACH, call, "no route to", &end);
	vb_libnl->nl_socket_free(sock);
	return error;
}
