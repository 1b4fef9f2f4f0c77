#include "providers/soft/roce/core/packet.h"

#include <string.h>

#include "providers/soft/capacity.h"

#define PKEY_BASE 0x7fffU

#define ONLY (ROCE_STARTS | ROCE_ENDS)
#define SEND (ROCE_IS_SEND | ROCE_HAS_PAYLOAD)
#define WRITE (ROCE_IS_WRITE | ROCE_HAS_PAYLOAD)
#define READ_RESPONSE (ROCE_IS_RESPONSE | ROCE_HAS_PAYLOAD)

#define HEADER_BYTES(traits)                                                                       \
	(sizeof(struct roce_bth) + !!((traits)&ROCE_HAS_DETH) * sizeof(struct roce_deth) +         \
	 !!((traits)&ROCE_HAS_RETH) * sizeof(struct roce_reth) +                                   \
	 !!((traits)&ROCE_HAS_ATOMIC_ETH) * sizeof(struct roce_atomic_eth) +                       \
	 !!((traits)&ROCE_HAS_ORIGINAL) * sizeof(__be64) +                                         \
	 !!((traits)&ROCE_HAS_AETH) * sizeof(__be32) +                                             \
	 !!((traits) & (ROCE_HAS_FETH | ROCE_HAS_IMMEDIATE | ROCE_HAS_IETH)) * sizeof(__be32))
#define FORM(opcode, traits) [opcode] = { traits, HEADER_BYTES(traits) }
#define CONNECTED(operation, traits)                                                               \
	FORM(ROCE_RC | (operation), traits), FORM(ROCE_UC | (operation), traits)

static const struct form {
	uint16_t traits;
	uint8_t header_bytes;
} forms[256] = {
	CONNECTED(ROCE_SEND_FIRST, SEND | ROCE_STARTS),
	CONNECTED(ROCE_SEND_MIDDLE, SEND),
	CONNECTED(ROCE_SEND_LAST, SEND | ROCE_ENDS),
	CONNECTED(ROCE_SEND_LAST_IMMEDIATE, SEND | ROCE_ENDS | ROCE_HAS_IMMEDIATE),
	CONNECTED(ROCE_SEND_ONLY, SEND | ONLY),
	CONNECTED(ROCE_SEND_ONLY_IMMEDIATE, SEND | ONLY | ROCE_HAS_IMMEDIATE),
	/* IBA has these two for RC alone, but verbs allow them on UC. */
	CONNECTED(ROCE_SEND_LAST_INVALIDATE, SEND | ROCE_ENDS | ROCE_HAS_IETH),
	CONNECTED(ROCE_SEND_ONLY_INVALIDATE, SEND | ONLY | ROCE_HAS_IETH),
	CONNECTED(ROCE_WRITE_FIRST, WRITE | ROCE_STARTS | ROCE_HAS_RETH),
	CONNECTED(ROCE_WRITE_MIDDLE, WRITE),
	CONNECTED(ROCE_WRITE_LAST, WRITE | ROCE_ENDS),
	CONNECTED(ROCE_WRITE_LAST_IMMEDIATE, WRITE | ROCE_ENDS | ROCE_HAS_IMMEDIATE),
	CONNECTED(ROCE_WRITE_ONLY, WRITE | ONLY | ROCE_HAS_RETH),
	CONNECTED(ROCE_WRITE_ONLY_IMMEDIATE, WRITE | ONLY | ROCE_HAS_RETH | ROCE_HAS_IMMEDIATE),
	FORM(ROCE_READ_REQUEST, ONLY | ROCE_HAS_RETH),
	FORM(ROCE_READ_RESPONSE_FIRST, READ_RESPONSE | ROCE_STARTS | ROCE_HAS_AETH),
	FORM(ROCE_READ_RESPONSE_MIDDLE, READ_RESPONSE),
	FORM(ROCE_READ_RESPONSE_LAST, READ_RESPONSE | ROCE_ENDS | ROCE_HAS_AETH),
	FORM(ROCE_READ_RESPONSE_ONLY, READ_RESPONSE | ONLY | ROCE_HAS_AETH),
	FORM(ROCE_ACKNOWLEDGE, ROCE_IS_RESPONSE | ONLY | ROCE_HAS_AETH),
	FORM(ROCE_ATOMIC_ACKNOWLEDGE, ROCE_IS_RESPONSE | ONLY | ROCE_HAS_AETH | ROCE_HAS_ORIGINAL),
	FORM(ROCE_COMPARE_SWAP, ONLY | ROCE_HAS_ATOMIC_ETH),
	FORM(ROCE_FETCH_ADD, ONLY | ROCE_HAS_ATOMIC_ETH),
	FORM(ROCE_FLUSH, ONLY | ROCE_HAS_FETH | ROCE_HAS_RETH),
	FORM(ROCE_ATOMIC_WRITE, ONLY | ROCE_HAS_RETH | ROCE_HAS_PAYLOAD),
	FORM(ROCE_UD | ROCE_SEND_ONLY, SEND | ONLY | ROCE_HAS_DETH),
	FORM(ROCE_UD | ROCE_SEND_ONLY_IMMEDIATE, SEND | ONLY | ROCE_HAS_DETH | ROCE_HAS_IMMEDIATE),
};

struct word {
	__be32 value;
} ROCE_WIRE;

struct long_word {
	__be64 value;
} ROCE_WIRE;

/* The header at `at`, which moves past it. */
#define NEXT(type, at) ((type *)(((at) += sizeof(type)) - sizeof(type)))

VB_INLINE uint32_t header_bytes(uint8_t opcode)
{
	return forms[opcode].header_bytes ?: (uint32_t)sizeof(struct roce_bth);
}

static void parse_extensions(struct roce_packet *packet, const uint8_t *at)
{
	uint16_t traits = packet->traits;

	if (traits & ROCE_HAS_DETH) {
		const struct roce_deth *deth = NEXT(const struct roce_deth, at);

		packet->qkey = be32toh(deth->qkey);
		packet->source_qp = be32toh(deth->source_qp) & ROCE_24_BITS;
	}
	if (traits & ROCE_HAS_FETH)
		packet->feth = be32toh(NEXT(const struct word, at)->value);
	if (traits & ROCE_HAS_RETH) {
		const struct roce_reth *reth = NEXT(const struct roce_reth, at);

		packet->address = be64toh(reth->address);
		packet->key = be32toh(reth->key);
		packet->dma_length = be32toh(reth->length);
	}
	if (traits & ROCE_HAS_ATOMIC_ETH) {
		const struct roce_atomic_eth *atomic = NEXT(const struct roce_atomic_eth, at);

		packet->address = be64toh(atomic->address);
		packet->key = be32toh(atomic->key);
		packet->swap_add = be64toh(atomic->swap_add);
		packet->compare = be64toh(atomic->compare);
	}
	if (traits & ROCE_HAS_AETH) {
		uint32_t aeth = be32toh(NEXT(const struct word, at)->value);

		packet->syndrome = (uint8_t)(aeth >> 24);
		packet->msn = aeth & ROCE_24_BITS;
	}
	if (traits & ROCE_HAS_ORIGINAL)
		packet->original = be64toh(((const struct long_word *)at)->value);
	else if (traits & ROCE_HAS_IMMEDIATE)
		packet->immediate = ((const struct word *)at)->value;
	else if (traits & ROCE_HAS_IETH)
		packet->invalidate_key = be32toh(((const struct word *)at)->value);
}

bool roce_parse(struct roce_packet *packet, const void *bytes, size_t size)
{
	const struct roce_bth *bth = bytes;
	uint32_t headers, overhead, psn;

	if (vb_unlikely(size < sizeof(*bth) + ROCE_ICRC_BYTES || size % 4 ||
			(bth->flags & ROCE_BTH_VERSION) ||
			(be16toh(bth->pkey) & PKEY_BASE) != (SOFT_PKEY & PKEY_BASE)))
		return false;
	headers = header_bytes(bth->opcode);
	overhead = headers + (bth->flags >> ROCE_BTH_PAD_SHIFT & 3) + ROCE_ICRC_BYTES;
	if (vb_unlikely(size < overhead || size - overhead > ROCE_MAX_PAYLOAD))
		return false;

	psn = be32toh(bth->psn);
	packet->payload = (const uint8_t *)bytes + headers;
	packet->length = (uint32_t)size - overhead;
	packet->qp_num = be32toh(bth->qp) & ROCE_24_BITS;
	packet->psn = psn & ROCE_24_BITS;
	packet->traits = forms[bth->opcode].traits;
	packet->opcode = bth->opcode;
	packet->solicited = bth->flags & ROCE_BTH_SOLICITED;
	packet->ack_request = psn & ROCE_BTH_ACK_REQUEST;
	packet->syndrome = ROCE_ACK;
	packet->immediate = 0;
	if (headers > sizeof(*bth))
		parse_extensions(packet, (const uint8_t *)(bth + 1));
	return true;
}

uint32_t roce_packet_size(uint8_t opcode, uint32_t payload_length)
{
	return header_bytes(opcode) + VB_ALIGN_UP(payload_length, 4U) + ROCE_ICRC_BYTES;
}

static void encode_extensions(uint8_t *at, const struct roce_packet *packet, uint16_t traits)
{
	if (traits & ROCE_HAS_DETH)
		*NEXT(struct roce_deth, at) =
			(struct roce_deth){ htobe32(packet->qkey), htobe32(packet->source_qp) };
	if (traits & ROCE_HAS_FETH)
		NEXT(struct word, at)->value = htobe32(packet->feth);
	if (traits & ROCE_HAS_RETH)
		*NEXT(struct roce_reth, at) = (struct roce_reth){
			.address = htobe64(packet->address),
			.key = htobe32(packet->key),
			.length = htobe32(packet->dma_length),
		};
	if (traits & ROCE_HAS_ATOMIC_ETH)
		*NEXT(struct roce_atomic_eth, at) = (struct roce_atomic_eth){
			.address = htobe64(packet->address),
			.key = htobe32(packet->key),
			.swap_add = htobe64(packet->swap_add),
			.compare = htobe64(packet->compare),
		};
	if (traits & ROCE_HAS_AETH)
		NEXT(struct word, at)->value =
			htobe32((uint32_t)packet->syndrome << 24 | (packet->msn & ROCE_24_BITS));
	if (traits & ROCE_HAS_ORIGINAL)
		((struct long_word *)at)->value = htobe64(packet->original);
	else if (traits & ROCE_HAS_IMMEDIATE)
		((struct word *)at)->value = packet->immediate;
	else if (traits & ROCE_HAS_IETH)
		((struct word *)at)->value = htobe32(packet->invalidate_key);
}

uint8_t *roce_encode(void *bytes, const struct roce_packet *packet)
{
	struct roce_bth *bth = bytes;
	uint32_t headers = header_bytes(packet->opcode);
	uint32_t pad = -packet->length & 3;
	uint8_t *payload = (uint8_t *)bytes + headers;

	*bth = (struct roce_bth){
		.opcode = packet->opcode,
		/* A QP without an alternate path is in the migrated state. */
		.flags = (uint8_t)((packet->solicited ? ROCE_BTH_SOLICITED : 0) |
				   ROCE_BTH_MIGRATED | pad << ROCE_BTH_PAD_SHIFT),
		.pkey = htobe16(SOFT_PKEY),
		.qp = htobe32(packet->qp_num & ROCE_24_BITS),
		.psn = htobe32((packet->psn & ROCE_24_BITS) |
			       (packet->ack_request ? ROCE_BTH_ACK_REQUEST : 0)),
	};
	if (headers > sizeof(*bth))
		encode_extensions((uint8_t *)(bth + 1), packet, forms[packet->opcode].traits);
	if (pad)
		memset(payload + packet->length, 0, pad);
	return payload;
}
