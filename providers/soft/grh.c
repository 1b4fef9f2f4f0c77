/* The network header that a RoCE datagram's receiver is shown (IBA A17.4.5.2). */
#include <linux/ip.h>
#include <netinet/in.h>
#include <string.h>

#include "providers/soft/device.h"

#define DO_NOT_FRAGMENT 0x4000

/* As mlx5 reports them in wc.sl. UCX 1.13 drops an IPv4 datagram that is not marked so. */
enum packet_type {
	PACKET_IPV6 = 1,
	PACKET_IPV4 = 2
};

static uint16_t checksum(const struct iphdr *header)
{
	uint16_t words[sizeof(*header) / 2];
	uint32_t sum = 0;

	memcpy(words, header, sizeof(words));
	for (size_t i = 0; i < VB_ARRAY_SIZE(words); i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t) ~(sum + (sum >> 16));
}

/* Readers tell the two forms apart by this checksum. */
static void write_ipv4(struct ibv_grh *grh, const struct soft_route *route)
{
	struct iphdr header = {
		.version = 4,
		.ihl = sizeof(header) / 4,
		.tos = route->traffic_class,
		.tot_len = htobe16((uint16_t)(sizeof(header) + route->length)),
		.frag_off = htobe16(DO_NOT_FRAGMENT),
		.ttl = route->hop_limit,
		.protocol = IPPROTO_UDP,
	};
	uint16_t sum;

	memcpy(&header.saddr, &route->source.raw[12], sizeof(header.saddr));
	memcpy(&header.daddr, &route->destination.raw[12], sizeof(header.daddr));
	sum = checksum(&header);
	memcpy(&header.check, &sum, sizeof(sum));
	memset(grh, 0, sizeof(*grh));
	memcpy((char *)(grh + 1) - sizeof(header), &header, sizeof(header));
}

uint8_t soft_grh_of_route(struct ibv_grh *grh, const struct soft_route *route)
{
	if (soft_gid_is_ipv4(&route->destination)) {
		write_ipv4(grh, route);
		return PACKET_IPV4;
	}
	*grh = (struct ibv_grh){
		.version_tclass_flow = htobe32(6U << 28 | (uint32_t)route->traffic_class << 20 |
					       (route->flow_label & 0xfffff)),
		.paylen = htobe16(route->length),
		.next_hdr = IPPROTO_UDP,
		.hop_limit = route->hop_limit,
		.sgid = route->source,
		.dgid = route->destination,
	};
	return PACKET_IPV6;
}
