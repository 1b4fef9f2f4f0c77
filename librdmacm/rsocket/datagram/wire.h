/*
 * The two headers of datagram rsockets. One goes before a payload in UDP and tells the sender's QP;
 * the other goes before a payload in a UD message and tells the sender's address.
 */
#ifndef VB_LIBRDMACM_RSOCKET_DATAGRAM_WIRE_H
#define VB_LIBRDMACM_RSOCKET_DATAGRAM_WIRE_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most that a peer takes by either way, header included. */
#define DS_PACKET_MAX 2048

/* IPv4 is mapped, and only a link-local address has a scope. */
struct ds_address {
	struct in6_addr host;
	uint32_t scope;
	in_port_t port;
};

static inline bool ds_is_ipv4(const struct ds_address *address)
{
	return IN6_IS_ADDR_V4MAPPED(&address->host);
}

static inline bool ds_same_host(const struct ds_address *a, const struct ds_address *b)
{
	return IN6_ARE_ADDR_EQUAL(&a->host, &b->host) && a->scope == b->scope;
}

static inline bool ds_same_address(const struct ds_address *a, const struct ds_address *b)
{
	return a->port == b->port && ds_same_host(a, b);
}

struct ds_udp_header {
	/* Otherwise it is the answer to one that has. */
	bool has_data;
	uint32_t qp_num;
};

size_t ds_udp_header_size(const struct ds_address *source);
size_t ds_ud_header_size(const struct ds_address *source);

/* Each returns the header's size. A reader gives 0 for a packet that does not start with one. */
size_t ds_write_udp_header(uint8_t *packet, const struct ds_udp_header *header,
			   const struct ds_address *source);
size_t ds_read_udp_header(const uint8_t *packet, size_t size, struct ds_udp_header *header);
size_t ds_write_ud_header(uint8_t *packet, const struct ds_address *source);
size_t ds_read_ud_header(const uint8_t *packet, size_t size, struct ds_address *source);

#endif
