/* UD's arrival: the Q_Key, and the room for a route header that begins every receive. */
#include <endian.h>
#include <netinet/ip.h>
#include <string.h>

#include "transport.h"

/* In a request, asks for the sending QP's own Q_Key. */
#define OWN_QKEY 0x80000000
#define NEXT_HEADER_IBA 0x1b
/* The base and datagram transport headers, and the invariant CRC. */
#define OVERHEAD_BYTES (12 + 8 + 4)
#define UDP_BYTES 8

enum route_header route_header_of(const struct ibv_ah_attr *path)
{
	const struct gid source = path_source(path);

	if (source.type != IBV_GID_TYPE_ROCE_V2)
		return HEADER_GRH;
	return gid_is_ipv4(&source.value) ? HEADER_IPV4 : HEADER_IPV6;
}

static uint16_t transport_bytes(const struct burst *burst)
{
	uint32_t immediate = has_immediate(burst->request->opcode) ? sizeof(__be32) : 0;

	return OVERHEAD_BYTES + immediate + ((burst->length + 3) & ~3U);
}

/* IBA A17.4.5.2: it fills the last 20 bytes of the room. */
static struct ibv_grh ipv4_header(const struct burst *burst)
{
	const struct ibv_global_route *route = &burst->path->grh;
	const struct gid source = path_source(burst->path);
	struct iphdr ip = { .version = 4,
			    .ihl = sizeof(ip) / 4,
			    .tos = route->traffic_class,
			    .tot_len = htobe16(sizeof(ip) + UDP_BYTES + transport_bytes(burst)),
			    .frag_off = htobe16(IP_DF),
			    .ttl = route->hop_limit,
			    .protocol = IPPROTO_UDP };
	uint16_t words[sizeof(ip) / 2];
	struct ibv_grh room = { 0 };
	uint32_t sum = 0;

	memcpy(&ip.saddr, source.value.raw + 12, sizeof(ip.saddr));
	memcpy(&ip.daddr, route->dgid.raw + 12, sizeof(ip.daddr));
	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < VB_ARRAY_SIZE(words); i++)
		sum += words[i];
	ip.check = ~(sum % 0xffff ?: 0xffff);
	memcpy((uint8_t *)&room + sizeof(room) - sizeof(ip), &ip, sizeof(ip));
	return room;
}

/* IBA 8.3. An IPv6 header has the same fields. */
static struct ibv_grh route_header(const struct burst *burst)
{
	const struct ibv_global_route *route = &burst->path->grh;
	enum route_header kind = route_header_of(burst->path);

	if (kind == HEADER_IPV4)
		return ipv4_header(burst);
	return (struct ibv_grh){
		.version_tclass_flow = htobe32(6U << 28 | (uint32_t)route->traffic_class << 20 |
					       (route->flow_label & 0xfffff)),
		.paylen = htobe16(transport_bytes(burst) + (kind == HEADER_IPV6 ? UDP_BYTES : 0)),
		.next_hdr = kind == HEADER_IPV6 ? IPPROTO_UDP : NEXT_HEADER_IBA,
		.hop_limit = route->hop_limit,
		.sgid = path_source(burst->path).value,
		.dgid = route->dgid,
	};
}

void datagram_receive(struct qp *qp, const struct burst *burst)
{
	static uint8_t bytes[sizeof(struct ibv_grh) + BURST_BYTES];
	uint32_t qkey = burst->request->qkey;
	struct ibv_grh header = { 0 };
	struct burst whole = *burst;

	if ((qkey & OWN_QKEY ? burst->sender->attr.qkey : qkey) != qp->attr.qkey)
		return;
	/* Without a header, what its room then holds is undefined. */
	if (burst->path->is_global)
		header = route_header(burst);
	memcpy(bytes, &header, sizeof(header));
	memcpy(bytes + sizeof(header), burst->bytes, burst->length);
	whole.bytes = bytes;
	whole.length += sizeof(header);
	whole.total = whole.length;
	receive_send(qp, qp->srq, &whole);
}
