/* Between rdma_cm's addresses and GIDs, in which IPv4 is mapped. */
#ifndef VB_SOFT_NET_ADDRESS_H
#define VB_SOFT_NET_ADDRESS_H

#include "libibverbs/provider_cm.h"
#include "providers/soft/device.h"

/* All zeros for AF_UNSPEC. */
static inline union ibv_gid net_gid_of(const union vb_cm_address *address)
{
	struct in6_addr host = { 0 };
	union ibv_gid gid;

	if (address->any.sa_family)
		host = vb_cm_host(address);
	memcpy(&gid, &host, sizeof(gid));
	return gid;
}

/* A mapped GID gives AF_INET. `ifindex` is the scope of one that is link-local. */
static inline union vb_cm_address net_address_of(const union ibv_gid *gid, uint16_t port,
						 uint32_t ifindex)
{
	union vb_cm_address address;

	memset(&address, 0, sizeof(address));
	if (soft_gid_is_ipv4(gid)) {
		address.any.sa_family = AF_INET;
		memcpy(&address.ipv4.sin_addr, &gid->raw[12], sizeof(address.ipv4.sin_addr));
	} else {
		address.any.sa_family = AF_INET6;
		memcpy(&address.ipv6.sin6_addr, gid, sizeof(*gid));
		if (IN6_IS_ADDR_LINKLOCAL(&address.ipv6.sin6_addr))
			address.ipv6.sin6_scope_id = ifindex;
	}
	vb_cm_set_port(&address, port);
	return address;
}

#endif
