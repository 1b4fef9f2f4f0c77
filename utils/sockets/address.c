#include "utils/sockets/address.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/descriptor.h"
#include "common/ip_address.h"
#include "utils/sockets/kernel.h"

void address_unmap(union address *address)
{
	struct sockaddr_in plain = { .sin_family = AF_INET, .sin_port = address->ipv6.sin6_port };

	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->ipv6.sin6_addr))
		return;
	plain.sin_addr = vb_ip_unmapped(&address->ipv6.sin6_addr);
	*address = (union address){ .ipv4 = plain };
}

socklen_t address_size(const union address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->ipv4) : sizeof(address->ipv6);
}

union address address_without_port(union address address)
{
	address.ipv4.sin_port = 0;
	return address;
}

bool address_read(int (*name)(int, struct sockaddr *, socklen_t *), int fd, union address *address)
{
	union address found = { 0 };
	socklen_t size = sizeof(found);

	if (name(fd, &found.any, &size))
		return false;
	address_unmap(&found);
	*address = found;
	return true;
}

static int own_name(int fd, struct sockaddr *address, socklen_t *size)
{
	return getsockname(fd, address, size);
}

static int peer_name(int fd, struct sockaddr *address, socklen_t *size)
{
	return getpeername(fd, address, size);
}

bool address_read_own(int fd, union address *address)
{
	return address_read(own_name, fd, address);
}

bool address_read_peer(int fd, union address *address)
{
	return address_read(peer_name, fd, address);
}

uint64_t address_network(int fd)
{
	struct stat status;
#ifdef SO_NETNS_COOKIE
	uint64_t cookie;
	socklen_t size = sizeof(cookie);

	if (!getsockopt(fd, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size))
		return cookie;
#endif
	return stat("/proc/thread-self/ns/net", &status) ? 0 : status.st_ino;
}

bool address_may_be_local(const union address *address)
{
	union address probe = address_without_port(*address);
	int fd = (int)KERNEL(socket, probe.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC);
	bool local =
		fd < 0 || !bind(fd, &probe.any, address_size(&probe)) || errno != EADDRNOTAVAIL;

	vb_fd_close(&fd);
	return local;
}

struct address_text address_text(const union address *address)
{
	bool ipv6 = address->any.sa_family == AF_INET6;
	char host[INET6_ADDRSTRLEN] = "?";
	struct address_text shown;

	inet_ntop(address->any.sa_family,
		  ipv6 ? (const void *)&address->ipv6.sin6_addr : &address->ipv4.sin_addr, host,
		  sizeof(host));
	snprintf(shown.text, sizeof(shown.text), ipv6 ? "[%s]:%u" : "%s:%u", host,
		 ntohs(address->ipv4.sin_port));
	return shown;
}
