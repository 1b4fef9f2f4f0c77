/* RoCEv2 packets, from the BTH to the ICRC (IBA chapter 9 and annexes 17 and 19). */
#ifndef VB_SOFT_ROCE_PACKET_H
#define VB_SOFT_ROCE_PACKET_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/compiler.h"

#define ROCE_UDP_PORT 4791
#define ROCE_ICRC_BYTES 4U
#define ROCE_MAX_PAYLOAD 4096U
/* The most that a packet adds to a payload: BTH, RETH, immediate data and ICRC. */
#define ROCE_MAX_OVERHEAD 36U
#define ROCE_MAX_PACKET (ROCE_MAX_PAYLOAD + ROCE_MAX_OVERHEAD)
#define ROCE_24_BITS 0xffffffU
#define ROCE_FLOW_LABEL_MASK 0xfffffU
#define ROCE_GSI_QP 1U
#define ROCE_GSI_QKEY 0x80010000U

/* An opcode is a service plus an operation. */
enum roce_service {
	ROCE_RC = 0x00,
	ROCE_UC = 0x20,
	ROCE_UD = 0x60,
	ROCE_SERVICE_MASK = 0xe0
};

enum roce_operation {
	ROCE_SEND_FIRST,
	ROCE_SEND_MIDDLE,
	ROCE_SEND_LAST,
	ROCE_SEND_LAST_IMMEDIATE,
	ROCE_SEND_ONLY,
	ROCE_SEND_ONLY_IMMEDIATE,
	ROCE_WRITE_FIRST,
	ROCE_WRITE_MIDDLE,
	ROCE_WRITE_LAST,
	ROCE_WRITE_LAST_IMMEDIATE,
	ROCE_WRITE_ONLY,
	ROCE_WRITE_ONLY_IMMEDIATE,
	ROCE_READ_REQUEST,
	ROCE_READ_RESPONSE_FIRST,
	ROCE_READ_RESPONSE_MIDDLE,
	ROCE_READ_RESPONSE_LAST,
	ROCE_READ_RESPONSE_ONLY,
	ROCE_ACKNOWLEDGE,
	ROCE_ATOMIC_ACKNOWLEDGE,
	ROCE_COMPARE_SWAP,
	ROCE_FETCH_ADD,
	ROCE_SEND_LAST_INVALIDATE = 0x16,
	ROCE_SEND_ONLY_INVALIDATE,
	ROCE_FLUSH = 0x1c,
	ROCE_ATOMIC_WRITE,
	/* A whole opcode: a congestion notification. */
	ROCE_CNP = 0x81,
};

/* Headers may be at any address. */
#define ROCE_WIRE __attribute__((packed, may_alias))

struct roce_bth {
	uint8_t opcode;
	/* Solicited event, migration, two bits of pad count, four of version. */
	uint8_t flags;
	__be16 pkey;
	/* The top byte has the congestion bits, which the ICRC leaves out. */
	__be32 qp;
	/* The top bit asks for an acknowledgement. */
	__be32 psn;
} ROCE_WIRE;

#define ROCE_BTH_SOLICITED 0x80U
#define ROCE_BTH_MIGRATED 0x40U
#define ROCE_BTH_PAD_SHIFT 4
#define ROCE_BTH_VERSION 0x0fU
#define ROCE_BTH_ACK_REQUEST 0x80000000U

struct roce_deth {
	__be32 qkey;
	__be32 source_qp;
} ROCE_WIRE;

struct roce_reth {
	__be64 address;
	__be32 key;
	__be32 length;
} ROCE_WIRE;

struct roce_atomic_eth {
	__be64 address;
	__be32 key;
	__be64 swap_add;
	__be64 compare;
} ROCE_WIRE;

_Static_assert(sizeof(struct roce_bth) == 12, "BTH");
_Static_assert(sizeof(struct roce_deth) == 8, "DETH");
_Static_assert(sizeof(struct roce_reth) == 16, "RETH");
_Static_assert(sizeof(struct roce_atomic_eth) == 28, "AtomicETH");

/* The AETH is one word: a syndrome, which is a kind plus five bits, over the MSN. */
enum roce_syndrome {
	ROCE_ACK = 0x00,
	ROCE_ACK_MOST_CREDITS = 0x1e,
	ROCE_ACK_NO_CREDITS = 0x1f,
	ROCE_RNR_NAK = 0x20,
	ROCE_NAK = 0x60,
	ROCE_NAK_SEQUENCE = 0x60,
	ROCE_NAK_INVALID_REQUEST,
	ROCE_NAK_ACCESS,
	ROCE_NAK_OPERATION,
	ROCE_SYNDROME_KIND = 0xe0,
};

/* The FETH is one word too. */
#define ROCE_FETH_PLACEMENT 0x0fU
#define ROCE_FETH_LEVEL_SHIFT 4

/* What an opcode implies. Its headers follow the BTH in this order. */
enum roce_trait {
	ROCE_HAS_DETH = 1 << 0,
	ROCE_HAS_FETH = 1 << 1,
	ROCE_HAS_RETH = 1 << 2,
	ROCE_HAS_ATOMIC_ETH = 1 << 3,
	ROCE_HAS_AETH = 1 << 4,
	ROCE_HAS_ORIGINAL = 1 << 5,
	ROCE_HAS_IMMEDIATE = 1 << 6,
	ROCE_HAS_IETH = 1 << 7,
	ROCE_HAS_PAYLOAD = 1 << 8,
	ROCE_STARTS = 1 << 9,
	ROCE_ENDS = 1 << 10,
	ROCE_IS_SEND = 1 << 11,
	ROCE_IS_WRITE = 1 << 12,
	ROCE_IS_RESPONSE = 1 << 13,
};

/* A packet in host order. Only the fields of the headers that its opcode has mean anything. */
struct roce_packet {
	const uint8_t *payload;
	/* Without the padding. */
	uint32_t length;
	uint32_t qp_num;
	uint32_t psn;
	/* enum roce_trait, or 0 for an opcode that is not known. Only roce_parse() sets it. */
	uint16_t traits;
	uint8_t opcode;
	bool solicited;
	bool ack_request;
	uint8_t syndrome;
	uint32_t msn;
	union {
		__be32 immediate;
		uint32_t invalidate_key;
		uint32_t feth;
	};
	uint32_t qkey;
	uint32_t source_qp;
	uint32_t key;
	uint32_t dma_length;
	uint64_t address;
	union {
		uint64_t swap_add;
		uint64_t original;
	};
	uint64_t compare;
};

/*
 * `size` counts the ICRC, which is the caller's to check. False for what must be dropped without a
 * word: a wrong size, version or P_Key. The payload stays where it is.
 */
bool roce_parse(struct roce_packet *packet, const void *bytes, size_t size);

/* With its padding and ICRC. */
uint32_t roce_packet_size(uint8_t opcode, uint32_t payload_length);

/* Writes the headers and the padding, and returns where the `length` bytes of payload go. */
uint8_t *roce_encode(void *bytes, const struct roce_packet *packet);

#endif
