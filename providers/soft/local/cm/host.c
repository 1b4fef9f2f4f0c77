#include "providers/soft/local/cm/host.h"

#include <errno.h>
#include <ifaddrs.h>

#include "providers/soft/capacity.h"

/* IBA 10.9.1.2: the top bit of a P_Key is the kind of membership. */
#define PARTITION_BITS 0x7fff

struct in6_addr cm_host_key(const union vb_cm_address *address)
{
	/* A multicast address, so no IP host has it. */
	const struct in6_addr the_port = { .s6_addr = { 0xff } };

	return address->any.sa_family == AF_IB ? the_port : vb_cm_host(address);
}

bool cm_host_equal(const union vb_cm_address *a, const union vb_cm_address *b)
{
	struct in6_addr first = cm_host_key(a), second = cm_host_key(b);

	return IN6_ARE_ADDR_EQUAL(&first, &second);
}

static bool interface_has(const struct ifaddrs *interface, const union vb_cm_address *address)
{
	const struct sockaddr *own = interface->ifa_addr;
	union vb_cm_address copy = { 0 };

	if (!own || !vb_cm_is_ip(own->sa_family))
		return false;
	memcpy(&copy, own, own->sa_family == AF_INET ? sizeof(copy.ipv4) : sizeof(copy.ipv6));
	return cm_host_equal(&copy, address);
}

static int check_gid(struct ibv_context *context, const union vb_cm_address *address,
		     int foreign_error, struct vb_cm_text *why)
{
	struct in6_addr host = vb_cm_host(address);
	char own[INET6_ADDRSTRLEN];
	union ibv_gid gid;

	if (IN6_IS_ADDR_UNSPECIFIED(&host) || IN6_IS_ADDR_LOOPBACK(&host))
		return 0;
	if (ibv_query_gid(context, SOFT_PORT, 0, &gid))
		return vb_cm_fail(why, EIO, "cannot query soft0's port");
	if (memcmp(&host, &gid, sizeof(gid)))
		return vb_cm_fail(
			why, foreign_error, "%s is not soft0's GID, which in this fabric is %s",
			vb_cm_name(address).text, inet_ntop(AF_INET6, &gid, own, sizeof(own)));
	return 0;
}

static int check(struct ibv_context *context, const union vb_cm_address *address, int foreign_error,
		 struct vb_cm_text *why)
{
	struct ifaddrs *interfaces;
	bool found = false;

	if (address->any.sa_family == AF_IB)
		return check_gid(context, address, foreign_error, why);
	if (vb_cm_is_wildcard(address) || vb_cm_is_loopback(address))
		return 0;
	if (getifaddrs(&interfaces))
		return vb_cm_fail(why, errno, "cannot list this host's addresses: %m");
	for (struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next)
		found = interface_has(each, address);
	freeifaddrs(interfaces);
	if (found)
		return 0;
	return vb_cm_fail(why, foreign_error,
			  "%s is not an address of this host, and soft0 reaches no other",
			  vb_cm_name(address).text);
}

int cm_host_check_source(struct ibv_context *context, const union vb_cm_address *address,
			 struct vb_cm_text *why)
{
	return check(context, address, EADDRNOTAVAIL, why);
}

int cm_host_check_destination(struct ibv_context *context, const union vb_cm_address *address,
			      struct vb_cm_text *why)
{
	if (address->any.sa_family == AF_IB && !vb_cm_is_wildcard(address) &&
	    !vb_cm_is_loopback(address) &&
	    (ntohs(address->ib.sib_pkey) ^ SOFT_PKEY) & PARTITION_BITS)
		return vb_cm_fail(why, EHOSTUNREACH,
				  "sib_pkey is 0x%x; soft0's only partition is 0x%x",
				  ntohs(address->ib.sib_pkey), SOFT_PKEY);
	return cm_host_is_group(address) ? 0 : check(context, address, EHOSTUNREACH, why);
}

bool cm_host_is_group(const union vb_cm_address *address)
{
	struct in6_addr host = vb_cm_host(address);

	if (address->any.sa_family != AF_IB && vb_cm_is_ipv4(address))
		return IN_MULTICAST(ntohl(host.s6_addr32[3]));
	return IN6_IS_ADDR_MULTICAST(&host);
}

void cm_host_default_to_loopback(union vb_cm_address *address)
{
	if (!vb_cm_is_wildcard(address))
		return;
	if (address->any.sa_family == AF_INET)
		address->ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else if (address->any.sa_family == AF_IB)
		memcpy(&address->ib.sib_addr, &in6addr_loopback, sizeof(in6addr_loopback));
	else if (vb_cm_is_ipv4(address))
		address->ipv6.sin6_addr.s6_addr32[3] = htonl(INADDR_LOOPBACK);
	else
		address->ipv6.sin6_addr = in6addr_loopback;
}
