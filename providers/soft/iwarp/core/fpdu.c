#include "providers/soft/iwarp/core/fpdu.h"

#include "providers/soft/net/crc.h"

enum ddp_queue rdmap_queue(uint8_t opcode)
{
	switch (opcode) {
	case RDMAP_READ:
	case RDMAP_ATOMIC:
		return DDP_FETCHES;
	case RDMAP_TERMINATE:
		return DDP_TERMINATES;
	case RDMAP_ATOMIC_ANSWER:
		return DDP_ATOMIC_ANSWERS;
	default:
		return DDP_SENDS;
	}
}

const char *rdmap_name(uint8_t opcode)
{
	static const char *const names[RDMAP_OPCODES] = {
		[RDMAP_WRITE] = "a write",
		[RDMAP_READ] = "a read",
		[RDMAP_READ_ANSWER] = "the answer to a read",
		[RDMAP_SEND] = "a send",
		[RDMAP_SEND_INV] = "a send with invalidation",
		[RDMAP_SEND_SE] = "a send",
		[RDMAP_SEND_SE_INV] = "a send with invalidation",
		[RDMAP_TERMINATE] = "a Terminate",
		[RDMAP_IMMEDIATE] = "immediate data",
		[RDMAP_IMMEDIATE_SE] = "immediate data",
		[RDMAP_ATOMIC] = "an atomic",
		[RDMAP_ATOMIC_ANSWER] = "the answer to an atomic",
	};

	return opcode < RDMAP_OPCODES ? names[opcode] : "a message of an unknown kind";
}

void fpdu_decode(const uint8_t *fpdu, struct ddp_segment *segment)
{
	bool tagged = fpdu_is_tagged(fpdu);

	*segment = (struct ddp_segment){
		.offset = tagged ? fpdu_get64(fpdu + 8) : fpdu_get32(fpdu + 16),
		.stag = fpdu_get32(fpdu + 4),
		.queue = tagged ? 0 : fpdu_get32(fpdu + 8),
		.msn = tagged ? 0 : fpdu_get32(fpdu + 12),
		.length = FPDU_LENGTH_FIELD + fpdu_get16(fpdu) - fpdu_header_size(tagged),
		.opcode = fpdu_opcode(fpdu),
		.tagged = tagged,
		.last = fpdu[2] & DDP_LAST,
	};
}

uint32_t fpdu_encode(uint8_t *fpdu, const struct ddp_segment *segment)
{
	bool tagged = rdmap_is_tagged(segment->opcode);
	uint32_t header = fpdu_header_size(tagged);
	uint32_t control = (tagged ? DDP_TAGGED : 0) | (segment->last ? DDP_LAST : 0) | DDP_VERSION;

	fpdu_put32(fpdu, (header - FPDU_LENGTH_FIELD + segment->length) << 16 | control << 8 |
				 RDMAP_VERSION << 6 | segment->opcode);
	fpdu_put32(fpdu + 4, segment->stag);
	if (tagged) {
		fpdu_put64(fpdu + 8, segment->offset);
	} else {
		fpdu_put32(fpdu + 8, rdmap_queue(segment->opcode));
		fpdu_put32(fpdu + 12, segment->msn);
		fpdu_put32(fpdu + 16, (uint32_t)segment->offset);
	}
	return header;
}

uint32_t fpdu_put_trailer(uint8_t *trailer, uint32_t payload, const uint32_t *crc)
{
	uint32_t padding = fpdu_trailer_size(payload) - FPDU_CRC;
	__le32 field = 0;

	memset(trailer, 0, FPDU_CRC);
	/* It alone goes lowest byte first, as in iSCSI. */
	if (crc)
		field = htole32(padding ? net_crc32c(*crc, trailer, padding) : *crc);
	memcpy(trailer + padding, &field, FPDU_CRC);
	return padding + FPDU_CRC;
}

uint32_t fpdu_seal(uint8_t *fpdu, bool crc)
{
	uint32_t bytes = FPDU_LENGTH_FIELD + fpdu_get16(fpdu);
	uint32_t sum = crc ? net_crc32c(0, fpdu, bytes) : 0;

	return bytes + fpdu_put_trailer(fpdu + bytes, bytes, crc ? &sum : NULL);
}

bool fpdu_crc_is_right(const uint8_t *fpdu)
{
	uint32_t covered = fpdu_size(fpdu) - FPDU_CRC;
	__le32 field;

	memcpy(&field, fpdu + covered, FPDU_CRC);
	return le32toh(field) == net_crc32c(0, fpdu, covered);
}

uint32_t fpdu_terminate(uint8_t *fpdu, uint16_t fault, const uint8_t *culprit, uint32_t quoted,
			bool crc)
{
	const struct ddp_segment segment = {
		.msn = 1,
		.length = TERMINATE_BYTES + quoted,
		.opcode = RDMAP_TERMINATE,
		.last = true,
	};
	uint8_t *body = fpdu + fpdu_encode(fpdu, &segment);
	uint32_t flags = (quoted ? TERMINATE_HAS_LENGTH | TERMINATE_HAS_HEADER : 0) |
			 (quoted > FPDU_UNTAGGED_HEADER ? TERMINATE_HAS_READ : 0);

	fpdu_put32(body, (uint32_t)fault << 16 | flags << 8);
	if (quoted)
		memcpy(body + TERMINATE_BYTES, culprit, quoted);
	return fpdu_seal(fpdu, crc);
}
