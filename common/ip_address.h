/* An IP address in one form: 16 bytes, with IPv4 mapped as ::ffff:a.b.c.d. A RoCE GID is one. */
#ifndef VB_COMMON_IP_ADDRESS_H
#define VB_COMMON_IP_ADDRESS_H

#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

static inline struct in6_addr vb_ip_mapped(struct in_addr ipv4)
{
	struct in6_addr mapped = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	mapped.s6_addr32[3] = ipv4.s_addr;
	return mapped;
}

static inline struct in_addr vb_ip_unmapped(const struct in6_addr *mapped)
{
	return (struct in_addr){ mapped->s6_addr32[3] };
}

/* `address` may have any alignment, as in a GID. */
static inline bool vb_ip_is_ipv4(const void *address)
{
	const struct in6_addr prefix = vb_ip_mapped((struct in_addr){ 0 });

	return !memcmp(address, &prefix, sizeof(prefix) - sizeof(struct in_addr));
}

struct vb_ip_name {
	char text[INET6_ADDRSTRLEN];
};

/* "192.0.2.1" or "2001:db8::1". `address` may have any alignment. */
static inline struct vb_ip_name vb_ip_name(const void *address)
{
	struct vb_ip_name name;
	struct in6_addr copy;

	memcpy(&copy, address, sizeof(copy));
	if (IN6_IS_ADDR_V4MAPPED(&copy))
		inet_ntop(AF_INET, &copy.s6_addr32[3], name.text, sizeof(name.text));
	else
		inet_ntop(AF_INET6, &copy, name.text, sizeof(name.text));
	return name;
}

#endif
