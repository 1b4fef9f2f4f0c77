/* The address of one end of a TCP connection. IPv4 is kept plain, whatever the socket shows. */
#ifndef VB_UTILS_SOCKETS_ADDRESS_H
#define VB_UTILS_SOCKETS_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

void address_unmap(union address *address);
socklen_t address_size(const union address *address);
union address address_without_port(union address address);

/* `name` is getsockname() or its like. These leave `address` alone on failure. */
bool address_read(int (*name)(int, struct sockaddr *, socklen_t *), int fd, union address *address);
bool address_read_own(int fd, union address *address);
bool address_read_peer(int fd, union address *address);

/* The socket's network namespace, or 0. */
uint64_t address_network(int fd);

/* False only if this namespace certainly does not have the address. */
bool address_may_be_local(const union address *address);

struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

struct address_text address_text(const union address *address);

#endif
