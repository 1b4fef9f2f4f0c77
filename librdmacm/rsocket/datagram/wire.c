#include "librdmacm/rsocket/datagram/wire.h"

#include <linux/types.h>
#include <string.h>

#include "common/ip_address.h"
#include "libibverbs/ranges.h"

#define TAG 0x55555555
#define OP_DATA 0
#define OP_ANSWER 7

/* The sender's address follows. */
struct udp_start {
	__be32 tag;
	uint8_t ip_version, op, size, reserved;
	__be32 qp_num;
};

/* The sender's address follows; on IPv6, after a flow label. */
struct ud_start {
	uint8_t ip_version, size;
	in_port_t port;
};

_Static_assert(sizeof(struct udp_start) == 12 && sizeof(struct ud_start) == 4, "wire layout");

static uint8_t version_of(const struct ds_address *address)
{
	return ds_is_ipv4(address) ? 4 : 6;
}

static size_t host_size(uint8_t version)
{
	return version == 4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static size_t udp_size(uint8_t version)
{
	return sizeof(struct udp_start) + host_size(version);
}

static size_t ud_size(uint8_t version)
{
	return sizeof(struct ud_start) + (version == 6 ? sizeof(uint32_t) : 0) + host_size(version);
}

size_t ds_udp_header_size(const struct ds_address *source)
{
	return udp_size(version_of(source));
}

size_t ds_ud_header_size(const struct ds_address *source)
{
	return ud_size(version_of(source));
}

/* Both headers end with the address. */
static void write_host(uint8_t *end, const struct ds_address *source)
{
	size_t size = host_size(version_of(source));

	memcpy(end - size, source->host.s6_addr + sizeof(source->host) - size, size);
}

size_t ds_write_udp_header(uint8_t *packet, const struct ds_udp_header *header,
			   const struct ds_address *source)
{
	struct udp_start start = { .tag = htonl(TAG),
				   .ip_version = version_of(source),
				   .op = header->has_data ? OP_DATA : OP_ANSWER,
				   .size = (uint8_t)ds_udp_header_size(source),
				   .qp_num = htonl(header->qp_num) };

	memcpy(packet, &start, sizeof(start));
	write_host(packet + start.size, source);
	return start.size;
}

size_t ds_read_udp_header(const uint8_t *packet, size_t size, struct ds_udp_header *header)
{
	struct udp_start start;

	if (size < sizeof(start))
		return 0;
	memcpy(&start, packet, sizeof(start));
	if (ntohl(start.tag) != TAG || (start.ip_version != 4 && start.ip_version != 6) ||
	    start.size != udp_size(start.ip_version) || start.size > size ||
	    (start.op != OP_DATA && start.op != OP_ANSWER))
		return 0;
	header->has_data = start.op == OP_DATA;
	header->qp_num = ntohl(start.qp_num) & VB_24_BITS;
	return start.size;
}

size_t ds_write_ud_header(uint8_t *packet, const struct ds_address *source)
{
	struct ud_start start = { version_of(source), (uint8_t)ds_ud_header_size(source),
				  source->port };

	memset(packet, 0, start.size);
	memcpy(packet, &start, sizeof(start));
	write_host(packet + start.size, source);
	return start.size;
}

size_t ds_read_ud_header(const uint8_t *packet, size_t size, struct ds_address *source)
{
	struct ud_start start;
	size_t host;

	if (size < sizeof(start))
		return 0;
	memcpy(&start, packet, sizeof(start));
	if ((start.ip_version != 4 && start.ip_version != 6) ||
	    start.size != ud_size(start.ip_version) || start.size > size)
		return 0;
	host = host_size(start.ip_version);
	*source = (struct ds_address){ .host = vb_ip_mapped((struct in_addr){ 0 }),
				       .port = start.port };
	memcpy(source->host.s6_addr + sizeof(source->host) - host, packet + start.size - host,
	       host);
	return version_of(source) == start.ip_version ? start.size : 0;
}
