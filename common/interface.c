#include "common/interface.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compiler.h"
#include "common/descriptor.h"
#include "common/ip_address.h"

/* IPv6, UDP, the BTH, the longest extension headers and the ICRC, as Linux reckons them. */
#define ROCE_HEADERS 96
#define LONGEST_NAME 127
/* IFLA_ALT_IFNAME, of Linux 5.5. */
#define ALTERNATIVE_NAME 53
/* IFF_LOWER_UP: the carrier, which IFF_RUNNING follows up to a second later. */
#define CARRIER (1U << 16)

struct request {
	struct nlmsghdr header;
	union {
		struct ifinfomsg link;
		struct ifaddrmsg address;
		struct rtmsg route;
	};
	char attributes[2 * LONGEST_NAME];
};

typedef void reader(struct nlmsghdr *reply, void *result);

/* The attribute after `previous`, or with NULL the first after a fixed part; NULL at the end. */
static struct rtattr *next_attribute(struct nlmsghdr *reply, size_t fixed, struct rtattr *previous)
{
	char *at = previous ? (char *)previous + RTA_ALIGN(previous->rta_len)
			    : (char *)reply + NLMSG_SPACE(fixed);
	int left = (int)((char *)reply + reply->nlmsg_len - at);
	struct rtattr *attribute = (struct rtattr *)at;

	return RTA_OK(attribute, left) ? attribute : NULL;
}

static void begin(struct request *request, uint16_t type, uint16_t flags, size_t size)
{
	memset(request, 0, sizeof(*request));
	request->header.nlmsg_len = (uint32_t)NLMSG_SPACE(size);
	request->header.nlmsg_type = type;
	request->header.nlmsg_flags = NLM_F_REQUEST | flags;
}

static void add(struct request *request, uint16_t type, const void *data, size_t size)
{
	struct rtattr *attribute = (struct rtattr *)((char *)request + request->header.nlmsg_len);

	attribute->rta_type = type;
	attribute->rta_len = (uint16_t)RTA_LENGTH(size);
	memcpy(RTA_DATA(attribute), data, size);
	request->header.nlmsg_len += (uint32_t)RTA_SPACE(size);
}

static void take(void *to, size_t size, const struct rtattr *attribute)
{
	if (RTA_PAYLOAD(attribute) == size)
		memcpy(to, RTA_DATA(attribute), size);
}

static void add_address(struct request *request, uint16_t type, const struct in6_addr *address)
{
	size_t skip = IN6_IS_ADDR_V4MAPPED(address) ? 12 : 0;

	add(request, type, address->s6_addr + skip, sizeof(*address) - skip);
}

static void take_address(struct in6_addr *to, const struct rtattr *attribute)
{
	*to = vb_ip_mapped((struct in_addr){ 0 });
	take(to->s6_addr + 12, 4, attribute);
	take(to, sizeof(*to), attribute);
}

static int read_replies(int fd, reader *read, void *result)
{
	union {
		struct nlmsghdr first;
		char bytes[8192];
	} buffer;

	for (;;) {
		long left =
			syscall(SYS_recvfrom, fd, &buffer, sizeof(buffer), MSG_TRUNC, NULL, NULL);

		if (left < 0 && errno != EINTR)
			return errno;
		if (left > (long)sizeof(buffer))
			return EMSGSIZE;
		for (struct nlmsghdr *reply = &buffer.first;
		     left >= (long)sizeof(*reply) && left >= (long)reply->nlmsg_len;
		     reply = NLMSG_NEXT(reply, left)) {
			if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR)
				return -*(int *)NLMSG_DATA(reply);
			if (reply->nlmsg_flags & NLM_F_DUMP_INTR)
				return EAGAIN;
			read(reply, result);
			if (!(reply->nlmsg_flags & NLM_F_MULTI))
				return 0;
		}
	}
}

/* EAGAIN if a listing changed while it was being read. */
static int ask(const struct request *request, reader *read, void *result)
{
	/* Opened as it is closed: TSan must see both or neither. */
	int fd = (int)syscall(SYS_socket, AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	int error;

	if (fd < 0)
		return errno;
	if (syscall(SYS_sendto, fd, request, (size_t)request->header.nlmsg_len, 0, NULL, 0) < 0)
		error = errno;
	else
		error = read_replies(fd, read, result);
	syscall(SYS_close, fd);
	return error;
}

static void read_link(struct nlmsghdr *reply, void *result)
{
	const struct ifinfomsg *link = NLMSG_DATA(reply);
	struct vb_interface *interface = result;
	struct rtattr *attribute = NULL;

	*interface = (struct vb_interface){
		.index = (uint32_t)link->ifi_index,
		.flags = (link->ifi_flags & ~(uint32_t)IFF_RUNNING) |
			 ((link->ifi_flags & CARRIER) ? IFF_RUNNING : 0),
	};
	while ((attribute = next_attribute(reply, sizeof(*link), attribute))) {
		if (attribute->rta_type == IFLA_MTU)
			take(&interface->mtu, sizeof(interface->mtu), attribute);
		else if (attribute->rta_type == IFLA_ADDRESS)
			take(interface->mac, sizeof(interface->mac), attribute);
		else if (attribute->rta_type == IFLA_IFNAME)
			memcpy(interface->name, RTA_DATA(attribute),
			       vb_min((size_t)RTA_PAYLOAD(attribute), sizeof(interface->name) - 1));
	}
}

int vb_interface_find(const char *name, uint32_t index, struct vb_interface *interface)
{
	size_t length = name ? strlen(name) : 0;
	struct request request;
	int error;

	if (name && (!length || length > LONGEST_NAME))
		return ENODEV;
	begin(&request, RTM_GETLINK, 0, sizeof(request.link));
	if (name)
		add(&request, length < IF_NAMESIZE ? IFLA_IFNAME : ALTERNATIVE_NAME, name,
		    length + 1);
	else
		request.link.ifi_index = (int)index;
	error = ask(&request, read_link, interface);
	return error == EINVAL ? ENODEV : error;
}

struct survey {
	uint32_t interface;
	const struct vb_addresses *old;
	/* Those of `old` that are still there, in their places; and the newcomers, in order. */
	struct vb_addresses kept, fresh;
	unsigned int fresh_count;
};

static int place_of(const struct vb_addresses *table, const struct in6_addr *address, int from)
{
	for (int place = from; place < VB_MAX_ADDRESSES; place++) {
		if (IN6_ARE_ADDR_EQUAL(&table->at[place], address))
			return place;
	}
	return -1;
}

static void read_address(struct nlmsghdr *reply, void *result)
{
	const struct ifaddrmsg *entry = NLMSG_DATA(reply);
	struct in6_addr address = IN6ADDR_ANY_INIT;
	struct survey *survey = result;
	bool has_local = false;
	struct rtattr *attribute = NULL;
	int place;

	if (entry->ifa_index != survey->interface ||
	    (entry->ifa_family != AF_INET && entry->ifa_family != AF_INET6) ||
	    (entry->ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED)))
		return;
	/* On a point-to-point link, IFA_ADDRESS is the other end's. */
	while ((attribute = next_attribute(reply, sizeof(*entry), attribute))) {
		has_local |= attribute->rta_type == IFA_LOCAL;
		if (attribute->rta_type == (has_local ? IFA_LOCAL : IFA_ADDRESS))
			take_address(&address, attribute);
	}
	if (IN6_IS_ADDR_UNSPECIFIED(&address) || IN6_IS_ADDR_MULTICAST(&address))
		return;
	place = place_of(survey->old, &address, 0);
	if (place >= 0)
		survey->kept.at[place] = address;
	else if (survey->fresh_count < VB_MAX_ADDRESSES &&
		 place_of(&survey->fresh, &address, 0) < 0)
		survey->fresh.at[survey->fresh_count++] = address;
}

static void seat(struct vb_addresses *table, const struct in6_addr *address)
{
	int place = IN6_IS_ADDR_LINKLOCAL(address) ? 0 : IN6_IS_ADDR_V4MAPPED(address) ? 1 : -1;

	if (place < 0 || !IN6_IS_ADDR_UNSPECIFIED(&table->at[place]))
		place = place_of(table, &in6addr_any, 2);
	if (place >= 0)
		table->at[place] = *address;
}

int vb_interface_addresses(uint32_t index, struct vb_addresses *table)
{
	struct request request;
	struct survey survey;
	int error = EAGAIN;

	begin(&request, RTM_GETADDR, NLM_F_DUMP, sizeof(request.address));
	for (int tries = 0; error == EAGAIN && tries < 20; tries++) {
		survey = (struct survey){ .interface = index, .old = table };
		error = ask(&request, read_address, &survey);
	}
	if (error)
		return error;
	*table = survey.kept;
	for (unsigned int i = 0; i < survey.fresh_count; i++)
		seat(table, &survey.fresh.at[i]);
	return 0;
}

static void read_route(struct nlmsghdr *reply, void *result)
{
	const struct rtmsg *entry = NLMSG_DATA(reply);
	struct vb_route *route = result;
	struct rtattr *attribute = NULL;

	*route = (struct vb_route){ .local = entry->rtm_type == RTN_LOCAL,
				    .broadcast = entry->rtm_type == RTN_BROADCAST };
	while ((attribute = next_attribute(reply, sizeof(*entry), attribute))) {
		if (attribute->rta_type == RTA_OIF)
			take(&route->interface, sizeof(route->interface), attribute);
		else if (attribute->rta_type == RTA_PREFSRC)
			take_address(&route->source, attribute);
	}
}

int vb_route_find(const struct in6_addr *destination, const struct in6_addr *source,
		  uint32_t interface, struct vb_route *route)
{
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(destination);
	struct request request;

	begin(&request, RTM_GETROUTE, 0, sizeof(request.route));
	request.route.rtm_family = ipv4 ? AF_INET : AF_INET6;
	request.route.rtm_dst_len = ipv4 ? 32 : 128;
	add_address(&request, RTA_DST, destination);
	if (source) {
		request.route.rtm_src_len = request.route.rtm_dst_len;
		add_address(&request, RTA_SRC, source);
	}
	if (interface)
		add(&request, RTA_OIF, &interface, sizeof(interface));
	return ask(&request, read_route, route);
}

int vb_interface_watch(void)
{
	const struct sockaddr_nl groups = {
		.nl_family = AF_NETLINK,
		.nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR,
	};
	int fd = vb_fd_keep(
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));

	if (fd >= 0 && bind(fd, (const struct sockaddr *)&groups, sizeof(groups)))
		vb_fd_close(&fd);
	return fd;
}

bool vb_interface_news(int watch)
{
	int count = 0;
	char byte;

	/* ENOBUFS says that some was lost. */
	while (count < 1024 &&
	       (syscall(SYS_recvfrom, watch, &byte, sizeof(byte), MSG_DONTWAIT, NULL, NULL) > 0 ||
		errno == ENOBUFS))
		count++;
	return count;
}

__be64 vb_interface_guid(const struct vb_interface *interface)
{
	const uint8_t *mac = interface->mac;
	const uint8_t bytes[] = { mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5] };
	__be64 guid;

	memcpy(&guid, bytes, sizeof(guid));
	return guid;
}

struct in6_addr vb_interface_gid(const struct vb_interface *interface,
				 const struct vb_addresses *table, unsigned int index)
{
	struct in6_addr gid = { .s6_addr = { 0xfe, 0x80 } };
	__be64 guid = vb_interface_guid(interface);

	if (index || !IN6_IS_ADDR_UNSPECIFIED(&table->at[0]))
		return table->at[index];
	memcpy(&gid.s6_addr[8], &guid, sizeof(guid));
	return gid;
}

uint32_t vb_interface_rdma_mtu(const struct vb_interface *interface, bool roce)
{
	uint32_t bytes = 4096;

	while (bytes > 256 && bytes + (roce ? ROCE_HEADERS : 0) > interface->mtu)
		bytes /= 2;
	return bytes;
}

void vb_interface_explain_missing(const char *name, int error, char *text, size_t size)
{
	struct if_nameindex *all;
	size_t used;

	if (error != ENODEV) {
		snprintf(text, size, "cannot ask the kernel about the interface \"%.40s\": %s",
			 name, strerror(error));
		return;
	}
	used = (size_t)snprintf(text, size, "there is no network interface \"%.40s\"", name);
	all = if_nameindex();
	for (size_t i = 0; all && all[i].if_name && used < size; i++) {
		bool room = used + IF_NAMESIZE + sizeof("; there is: , ...") < size;

		used += (size_t)snprintf(text + used, size - used, "%s%s",
					 i ? ", " : "; there is: ", room ? all[i].if_name : "...");
		if (!room)
			break;
	}
	if (all)
		if_freenameindex(all);
}

void vb_interface_explain_down(const struct vb_interface *interface, char *text, size_t size)
{
	if (interface->flags & IFF_UP)
		snprintf(text, size,
			 "the interface %s has no carrier: its cable is out, or its other end is "
			 "down",
			 interface->name);
	else
		snprintf(text, size, "the interface %s is down; `ip link set %s up` brings it up",
			 interface->name, interface->name);
}
