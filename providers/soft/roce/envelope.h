/* What a socket call says of a datagram beside its bytes: the peer, and the IP header's fields. */
#ifndef VB_SOFT_ROCE_ENVELOPE_H
#define VB_SOFT_ROCE_ENVELOPE_H

#include <netinet/udp.h>
#include <string.h>

#include "providers/soft/device.h"
#include "providers/soft/roce/core/packet.h"
#include "providers/soft/roce/mad.h"
#include "providers/soft/roce/sockets.h"

#define ROCE_CONTROL_BYTES (CMSG_SPACE(sizeof(struct in6_pktinfo)) + 5 * CMSG_SPACE(sizeof(int)))

/* What a struct msghdr points to. */
struct roce_envelope {
	union roce_address peer;
	struct iovec data;
	_Alignas(struct cmsghdr) char control[ROCE_CONTROL_BYTES];
};

#define ROCE_CONTROL_VALUE(type, control)                                                          \
	({                                                                                         \
		type value_;                                                                       \
		memcpy(&value_, CMSG_DATA(control), sizeof(value_));                               \
		value_;                                                                            \
	})

VB_INLINE void roce_control_add(struct msghdr *message, int level, int type, const void *value,
				size_t length)
{
	char *at = (char *)message->msg_control + message->msg_controllen;
	const struct cmsghdr header = { .cmsg_len = CMSG_LEN(length),
					.cmsg_level = level,
					.cmsg_type = type };

	memset(at, 0, CMSG_SPACE(length));
	memcpy(at, &header, sizeof(header));
	memcpy(at + CMSG_LEN(0), value, length);
	message->msg_controllen += CMSG_SPACE(length);
}

static inline void roce_control_add_nonzero(struct msghdr *message, int level, int type,
					    uint32_t value)
{
	if (value)
		roce_control_add(message, level, type, &value, sizeof(value));
}

static inline void roce_control_add_path(struct msghdr *message, const struct roce_path *path)
{
	if (soft_gid_is_ipv4(&path->remote)) {
		struct in_pktinfo from = { 0 };

		memcpy(&from.ipi_spec_dst, path->local.raw + 12, sizeof(from.ipi_spec_dst));
		roce_control_add(message, SOL_IP, IP_PKTINFO, &from, sizeof(from));
		roce_control_add_nonzero(message, SOL_IP, IP_TOS, path->traffic_class);
		roce_control_add_nonzero(message, SOL_IP, IP_TTL, path->hop_limit);
	} else {
		const __be32 flow = htobe32(path->flow_label & ROCE_FLOW_LABEL_MASK);
		struct in6_pktinfo from = { 0 };

		memcpy(&from.ipi6_addr, &path->local, sizeof(from.ipi6_addr));
		roce_control_add(message, SOL_IPV6, IPV6_PKTINFO, &from, sizeof(from));
		roce_control_add_nonzero(message, SOL_IPV6, IPV6_TCLASS, path->traffic_class);
		roce_control_add_nonzero(message, SOL_IPV6, IPV6_HOPLIMIT, path->hop_limit);
		if (flow)
			roce_control_add(message, SOL_IPV6, IPV6_FLOWINFO, &flow, sizeof(flow));
	}
}

VB_INLINE void roce_control_read_ipv4(const struct cmsghdr *control, bool sent,
				      struct soft_route *route)
{
	if (control->cmsg_type == IP_PKTINFO) {
		struct in_pktinfo own = ROCE_CONTROL_VALUE(struct in_pktinfo, control);

		roce_gid_of_ipv4(sent ? &route->source : &route->destination,
				 sent ? own.ipi_spec_dst : own.ipi_addr);
	} else if (control->cmsg_type == IP_TOS) {
		/* The kernel is given an int, and gives a byte. */
		route->traffic_class =
			sent ? (uint8_t)ROCE_CONTROL_VALUE(int, control) : *CMSG_DATA(control);
	} else if (control->cmsg_type == IP_TTL) {
		route->hop_limit = (uint8_t)ROCE_CONTROL_VALUE(int, control);
	}
}

VB_INLINE void roce_control_read_ipv6(const struct cmsghdr *control, bool sent,
				      struct soft_route *route)
{
	if (control->cmsg_type == IPV6_PKTINFO)
		memcpy(sent ? &route->source : &route->destination, CMSG_DATA(control),
		       sizeof(union ibv_gid));
	else if (control->cmsg_type == IPV6_TCLASS)
		route->traffic_class = (uint8_t)ROCE_CONTROL_VALUE(int, control);
	else if (control->cmsg_type == IPV6_HOPLIMIT)
		route->hop_limit = (uint8_t)ROCE_CONTROL_VALUE(int, control);
	else if (control->cmsg_type == IPV6_FLOWINFO)
		route->flow_label =
			be32toh(ROCE_CONTROL_VALUE(__be32, control)) & ROCE_FLOW_LABEL_MASK;
}

/*
 * Fills in a zeroed route, but for its length, from a datagram that was `sent` or received. Returns
 * the size of a train's packets, or 0 for a packet that is alone.
 */
VB_INLINE uint32_t roce_envelope_read(struct msghdr *message, bool sent, struct soft_route *route)
{
	uint32_t size = 0;

	roce_gid_of_address(sent ? &route->destination : &route->source, message->msg_name);
	for (struct cmsghdr *control = CMSG_FIRSTHDR(message); control;
	     control = CMSG_NXTHDR(message, control)) {
		if (control->cmsg_level == SOL_IP)
			roce_control_read_ipv4(control, sent, route);
		else if (control->cmsg_level == SOL_IPV6)
			roce_control_read_ipv6(control, sent, route);
		else if (control->cmsg_level == SOL_UDP &&
			 control->cmsg_type == (sent ? UDP_SEGMENT : UDP_GRO))
			size = sent ? ROCE_CONTROL_VALUE(uint16_t, control)
				    : ROCE_CONTROL_VALUE(uint32_t, control);
	}
	return size;
}

#endif
