/*
 * The FPDU: MPA's length, padding and CRC (RFC 5044 4.1) around one DDP segment (RFC 5041 4), whose
 * header has RDMAP's fields in it (RFC 5040 4, RFC 7306 4). There are no markers.
 */
#ifndef VB_SOFT_IWARP_FPDU_H
#define VB_SOFT_IWARP_FPDU_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum rdmap_opcode {
	RDMAP_WRITE,
	RDMAP_READ,
	RDMAP_READ_ANSWER,
	RDMAP_SEND,
	RDMAP_SEND_INV,
	RDMAP_SEND_SE,
	RDMAP_SEND_SE_INV,
	RDMAP_TERMINATE,
	RDMAP_IMMEDIATE,
	RDMAP_IMMEDIATE_SE,
	RDMAP_ATOMIC,
	RDMAP_ATOMIC_ANSWER,
	RDMAP_OPCODES
};

enum ddp_queue {
	DDP_SENDS,
	DDP_FETCHES,
	DDP_TERMINATES,
	DDP_ATOMIC_ANSWERS,
	DDP_QUEUES
};

/* Sizes. A header includes MPA's length field. */
enum {
	FPDU_LENGTH_FIELD = 2,
	FPDU_TAGGED_HEADER = 16,
	FPDU_UNTAGGED_HEADER = 20,
	FPDU_CRC = 4,
	FPDU_MAX_TRAILER = 3 + FPDU_CRC,
	FPDU_MAX = FPDU_LENGTH_FIELD + UINT16_MAX + FPDU_MAX_TRAILER,
	/* What is sent stays below RFC 5044's bound of 64,768 on a segment. */
	FPDU_MAX_PAYLOAD = 63 * 1024,
	RDMAP_IMMEDIATE_BYTES = 8,
};

/* Where the fields of a read request, an atomic request and an atomic's answer are. */
enum {
	READ_SINK_STAG = 0,
	READ_SINK_OFFSET = 4,
	READ_LENGTH = 12,
	READ_STAG = 16,
	READ_OFFSET = 20,
	READ_BYTES = 28,

	ATOMIC_OPERATION = 0,
	ATOMIC_ID = 4,
	ATOMIC_STAG = 8,
	ATOMIC_OFFSET = 12,
	ATOMIC_DATA = 20,
	ATOMIC_DATA_MASK = 28,
	ATOMIC_COMPARE = 36,
	ATOMIC_COMPARE_MASK = 44,
	ATOMIC_BYTES = 52,

	ANSWER_ID = 0,
	ANSWER_VALUE = 4,
	ANSWER_BYTES = 12,
};

/* A Terminate begins with four bytes. The third says what follows of the FPDU at fault. */
enum {
	TERMINATE_BYTES = 4,
	TERMINATE_HAS_LENGTH = 0x80,
	TERMINATE_HAS_HEADER = 0x40,
	TERMINATE_HAS_READ = 0x20,
	FPDU_MAX_TERMINATE =
		2 * FPDU_UNTAGGED_HEADER + TERMINATE_BYTES + READ_BYTES + FPDU_MAX_TRAILER,
};

enum {
	RDMAP_FETCH_ADD = 0,
	RDMAP_COMPARE_SWAP = 2
};

enum {
	DDP_TAGGED = 0x80,
	DDP_LAST = 0x40,
	DDP_VERSION = 1,
	RDMAP_VERSION = 1
};

struct ddp_segment {
	/* In the tagged buffer, or in the message. */
	uint64_t offset;
	/* The tagged buffer's, or the one to invalidate. */
	uint32_t stag;
	uint32_t queue;
	uint32_t msn;
	/* Of the payload. */
	uint32_t length;
	uint8_t opcode;
	bool tagged;
	bool last;
};

static inline uint32_t fpdu_get16(const uint8_t *at)
{
	return (uint32_t)at[0] << 8 | at[1];
}

static inline uint32_t fpdu_get32(const uint8_t *at)
{
	__be32 value;

	memcpy(&value, at, sizeof(value));
	return be32toh(value);
}

static inline uint64_t fpdu_get64(const uint8_t *at)
{
	return (uint64_t)fpdu_get32(at) << 32 | fpdu_get32(at + 4);
}

static inline void fpdu_put16(uint8_t *at, uint32_t value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

static inline void fpdu_put32(uint8_t *at, uint32_t value)
{
	__be32 field = htobe32(value);

	memcpy(at, &field, sizeof(field));
}

static inline void fpdu_put64(uint8_t *at, uint64_t value)
{
	fpdu_put32(at, (uint32_t)(value >> 32));
	fpdu_put32(at + 4, (uint32_t)value);
}

static inline uint8_t fpdu_opcode(const uint8_t *fpdu)
{
	return fpdu[3] & 0xf;
}

static inline bool fpdu_is_tagged(const uint8_t *fpdu)
{
	return fpdu[2] & DDP_TAGGED;
}

static inline bool rdmap_is_send(uint8_t opcode)
{
	return opcode >= RDMAP_SEND && opcode <= RDMAP_SEND_SE_INV;
}

static inline bool rdmap_is_tagged(uint8_t opcode)
{
	return opcode == RDMAP_WRITE || opcode == RDMAP_READ_ANSWER;
}

static inline uint32_t fpdu_header_size(bool tagged)
{
	return tagged ? FPDU_TAGGED_HEADER : FPDU_UNTAGGED_HEADER;
}

/* The padding and the CRC that follow a payload. */
static inline uint32_t fpdu_trailer_size(uint32_t payload)
{
	return (-payload & 3) + FPDU_CRC;
}

/* The whole FPDU's size, from its first two bytes. */
static inline uint32_t fpdu_size(const uint8_t *fpdu)
{
	uint32_t bytes = FPDU_LENGTH_FIELD + fpdu_get16(fpdu);

	return bytes + fpdu_trailer_size(bytes);
}

/* The queue of an untagged message. */
enum ddp_queue rdmap_queue(uint8_t opcode);
const char *rdmap_name(uint8_t opcode);

/* The header must be all there. If the length field does not cover it, `length` is nonsense. */
void fpdu_decode(const uint8_t *fpdu, struct ddp_segment *segment);
/* Takes `tagged` and `queue` from the opcode. Returns the header's size. */
uint32_t fpdu_encode(uint8_t *fpdu, const struct ddp_segment *segment);

/* Writes the trailer of a payload, given the CRC up to its end, or NULL. Returns its size. */
uint32_t fpdu_put_trailer(uint8_t *trailer, uint32_t payload, const uint32_t *crc);
/* The same for an FPDU that is in one piece. Returns the size of it all. */
uint32_t fpdu_seal(uint8_t *fpdu, bool crc);
bool fpdu_crc_is_right(const uint8_t *fpdu);

/* Makes a whole Terminate, which quotes `quoted` bytes of the FPDU at fault. Returns its size. */
uint32_t fpdu_terminate(uint8_t *fpdu, uint16_t fault, const uint8_t *culprit, uint32_t quoted,
			bool crc);

#endif
