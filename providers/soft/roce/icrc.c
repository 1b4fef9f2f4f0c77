#include "providers/soft/roce/icrc.h"

#include <endian.h>
#include <netinet/in.h>
#include <string.h>

#include "providers/soft/device.h"
#include "providers/soft/net/crc.h"

#define IP_AT 8U
#define IPV4_BYTES 20U
#define IPV6_BYTES 40U
#define UDP_BYTES 8U
/* The congestion bits, which the network may set. */
#define VARIANT_BYTE offsetof(struct roce_bth, qp)
#define ID_AT (IP_AT + 4)

/* A polynomial is held as the CRC is: reflected, so that the top bit is 1 and the lowest x^31. */
#define POLYNOMIAL 0xedb88320U
#define ONE 0x80000000U
/* The CRC of any bytes that end with their own CRC. */
#define RESIDUE 0x2144df1cU

static void put16(uint8_t *to, size_t value)
{
	to[0] = (uint8_t)(value >> 8);
	to[1] = (uint8_t)value;
}

void roce_icrc_begin(struct roce_icrc *icrc, const union ibv_gid *source,
		     const union ibv_gid *destination, uint16_t source_port)
{
	uint8_t *ip = icrc->headers + IP_AT;

	memset(icrc->headers, 0xff, sizeof(icrc->headers));
	icrc->ipv4 = soft_gid_is_ipv4(destination);
	icrc->id = 0;
	icrc->length = 0;
	if (icrc->ipv4) {
		ip[0] = 0x45;
		put16(icrc->headers + ID_AT, 0);
		/* Don't fragment. */
		put16(ip + 6, 0x4000);
		ip[9] = IPPROTO_UDP;
		memcpy(ip + 12, source->raw + 12, 4);
		memcpy(ip + 16, destination->raw + 12, 4);
	} else {
		ip[0] = 0x6f;
		ip[6] = IPPROTO_UDP;
		memcpy(ip + 8, source, sizeof(*source));
		memcpy(ip + 24, destination, sizeof(*destination));
	}
	icrc->udp_at = IP_AT + (icrc->ipv4 ? IPV4_BYTES : IPV6_BYTES);
	put16(icrc->headers + icrc->udp_at, source_port);
	put16(icrc->headers + icrc->udp_at + 2, ROCE_UDP_PORT);
}

static uint32_t multiply(uint32_t a, uint32_t b)
{
	uint32_t product = 0;

	for (; a; a <<= 1) {
		product ^= (a & ONE) ? b : 0;
		b = b >> 1 ^ ((b & 1) ? POLYNOMIAL : 0);
	}
	return product;
}

/* x^(-8 * bytes): multiplying by it undoes the passage of so many bytes through the CRC. */
static uint32_t rewinder(size_t bytes)
{
	static struct {
		size_t bytes;
		uint32_t power;
	} known[61];
	size_t at = bytes % VB_ARRAY_SIZE(known);
	/* x^-1, since x times it is the polynomial plus 1. */
	uint32_t base = POLYNOMIAL << 1 | 1;

	if (known[at].bytes == bytes)
		return known[at].power;
	known[at].bytes = bytes;
	known[at].power = ONE;
	for (size_t exponent = 8 * bytes; exponent; exponent >>= 1) {
		if (exponent & 1)
			known[at].power = multiply(known[at].power, base);
		base = multiply(base, base);
	}
	return known[at].power;
}

/* The CRC of the headers, with an id of 0. */
static void take_length(struct roce_icrc *icrc, size_t length)
{
	if (icrc->ipv4)
		put16(icrc->headers + IP_AT + 2, IPV4_BYTES + UDP_BYTES + length);
	else
		put16(icrc->headers + IP_AT + 4, UDP_BYTES + length);
	put16(icrc->headers + icrc->udp_at + 4, UDP_BYTES + length);
	icrc->length = length;
	icrc->of_headers = net_crc32(0, icrc->headers, icrc->udp_at + UDP_BYTES);
}

/*
 * The CRC is linear, so a change to a byte has the same effect on it whatever the others are. These
 * are the effects, on the CRC as it stands where the packet begins, of each byte of the id, and of
 * setting the packet's variant byte to ones. With them a packet takes one pass, and is left alone.
 */
static struct {
	bool known;
	uint32_t id_high[256], id_low[256], masking[256];
} effects;

static VB_COLD void find_effects(void)
{
	uint8_t from_id[IP_AT + IPV4_BYTES + UDP_BYTES - ID_AT] = { 0 };
	uint32_t of_zeros = net_crc32(0, from_id, sizeof(from_id));

	for (uint32_t byte = 0; byte < 256; byte++) {
		put16(from_id, byte << 8);
		effects.id_high[byte] = net_crc32(0, from_id, sizeof(from_id)) ^ of_zeros;
		put16(from_id, byte);
		effects.id_low[byte] = net_crc32(0, from_id, sizeof(from_id)) ^ of_zeros;
		effects.masking[byte] = multiply(byte ^ 0xff, rewinder(VARIANT_BYTE));
	}
	effects.known = true;
}

/* What the packet's own bytes go on from. */
VB_INLINE uint32_t seed(struct roce_icrc *icrc, const uint8_t *packet, size_t length)
{
	uint32_t crc;

	if (vb_unlikely(!effects.known))
		find_effects();
	if (length != icrc->length)
		take_length(icrc, length);
	crc = icrc->of_headers ^ effects.masking[packet[VARIANT_BYTE]];
	if (icrc->ipv4)
		crc ^= effects.id_high[icrc->id >> 8] ^ effects.id_low[icrc->id & 0xff];
	return crc;
}

void roce_icrc_seal(struct roce_icrc *icrc, uint8_t *packet, size_t length)
{
	size_t covered = length - ROCE_ICRC_BYTES;
	__le32 crc = htole32(net_crc32(seed(icrc, packet, length), packet, covered));

	memcpy(packet + covered, &crc, sizeof(crc));
	icrc->id++;
}

bool roce_icrc_check(struct roce_icrc *icrc, const uint8_t *packet, size_t length)
{
	size_t from_id = icrc->udp_at - ID_AT + UDP_BYTES + length;
	/* With its ICRC, a full packet is a multiple of 16 bytes, which is quicker. */
	uint32_t difference = net_crc32(seed(icrc, packet, length), packet, length) ^ RESIDUE;

	if (difference) {
		if (!icrc->ipv4)
			return false;
		/* This is how the id and the flags must differ to explain it. */
		difference = multiply(difference, rewinder(from_id));
		if (difference >> 16)
			return false;
		icrc->id ^= __builtin_bswap16((uint16_t)difference);
	}
	icrc->id++;
	return true;
}
