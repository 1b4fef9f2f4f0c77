/*
 * The invariant CRC that ends a RoCEv2 packet (IBA annex A17.3.3). It covers the IP and UDP
 * headers, which a socket does not show, so they are rebuilt here with their variant fields set to
 * ones.
 */
#ifndef VB_SOFT_ROCE_ICRC_H
#define VB_SOFT_ROCE_ICRC_H

#include <infiniband/verbs.h>

#include "providers/soft/roce/core/packet.h"

/* For the packets of one train. */
struct roce_icrc {
	/* A stand-in for the local route header, then IP and UDP. */
	uint8_t headers[8 + 40 + 8];
	uint8_t udp_at;
	bool ipv4;
	/* The IPv4 identification that the next packet has, or is expected to have. */
	uint16_t id;
	/* The CRC of `headers`, which describe a packet of `length`. */
	uint32_t of_headers;
	size_t length;
};

void roce_icrc_begin(struct roce_icrc *icrc, const union ibv_gid *source,
		     const union ibv_gid *destination, uint16_t source_port);

/* Both need the engine's lock. A packet begins with its transport header and ends with its ICRC. */

void roce_icrc_seal(struct roce_icrc *icrc, uint8_t *packet, size_t length);
/* On IPv4 any identification is accepted, which leaves 16 bits of check. */
bool roce_icrc_check(struct roce_icrc *icrc, const uint8_t *packet, size_t length);

#endif
