#include "librdmacm/rsocket/address.h"

#include "common/ip_address.h"

int rs_read_address(struct rs_socket *sock, const struct sockaddr *given, socklen_t length,
		    union vb_cm_address *address)
{
	socklen_t needed;

	if (!given)
		return rs_fail(sock, EFAULT, "the address is NULL");
	if (length < sizeof(sa_family_t))
		return rs_fail(sock, EINVAL, "an address of %u bytes has no family", length);
	needed = vb_cm_address_size(given->sa_family);
	if (!needed && given->sa_family != AF_UNSPEC)
		return rs_fail(sock, EAFNOSUPPORT,
			       "the family is %d; it must be AF_INET, AF_INET6 or AF_IB",
			       given->sa_family);
	if (length < needed)
		return rs_fail(sock, EINVAL, "the address has %u bytes; its family needs %u",
			       length, needed);
	memset(address, 0, sizeof(*address));
	memcpy(address, given, needed);
	return 0;
}

int rs_check_address_room(struct rs_socket *sock, const void *room, const socklen_t *length)
{
	if (room && !length)
		return rs_fail(sock, EFAULT, "addrlen is NULL");
	if (room && (int)*length < 0)
		return rs_fail(sock, EINVAL, "*addrlen is negative");
	return 0;
}

void rs_write_address(const union vb_cm_address *address, void *room, socklen_t *length)
{
	socklen_t whole;

	if (!room)
		return;
	whole = vb_cm_address_size(address->any.sa_family);
	memcpy(room, address, vb_min(*length, whole));
	*length = whole;
}

union vb_cm_address rs_mapped_address(const union vb_cm_address *address)
{
	union vb_cm_address mapped = { .ipv6.sin6_family = AF_INET6 };

	if (address->any.sa_family != AF_INET)
		return *address;
	mapped.ipv6.sin6_port = address->ipv4.sin_port;
	mapped.ipv6.sin6_addr = vb_ip_mapped(address->ipv4.sin_addr);
	return mapped;
}

union vb_cm_address rs_unmapped_address(const union vb_cm_address *address)
{
	union vb_cm_address plain = { .ipv4.sin_family = AF_INET };

	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->ipv6.sin6_addr))
		return *address;
	plain.ipv4.sin_port = address->ipv6.sin6_port;
	plain.ipv4.sin_addr = vb_ip_unmapped(&address->ipv6.sin6_addr);
	return plain;
}
