/* What the adapter reads and writes. The facts are in Linux's include/linux/mlx5/. */
#ifndef VB_TESTS_MODEL_MLX5_LAYOUT_H
#define VB_TESTS_MODEL_MLX5_LAYOUT_H

#include <linux/types.h>
#include <stdint.h>

#define BLOCK_SIZE 64
#define SEGMENT_SIZE 16
#define MASK_24 0xffffffu

#define UAR_CQ_DOORBELL 0x20
#define UAR_REGISTERS 0x800

/* Offsets in a QP's doorbell record, and in a CQ's. */
#define RECORD_RECEIVE 0
#define RECORD_SEND 4
#define RECORD_CONSUMED 0
#define RECORD_ARM 4

/* An arming is this bit, a sequence number in bits 28-29, and the consumer's counter. */
#define ARM_SOLICITED (1u << 24)
#define ARM_SEQUENCE_SHIFT 28

enum wqe_opcode {
	WQE_NOP = 0x00,
	WQE_SEND_INVALIDATE = 0x01,
	WQE_WRITE = 0x08,
	WQE_WRITE_IMMEDIATE = 0x09,
	WQE_SEND = 0x0a,
	WQE_SEND_IMMEDIATE = 0x0b,
	WQE_LSO = 0x0e,
	WQE_READ = 0x10,
	WQE_COMPARE_SWAP = 0x11,
	WQE_FETCH_ADD = 0x12,
	WQE_UMR = 0x25,
};

#define CONTROL_SOLICITED 0x02
#define CONTROL_COMPLETE 0x08
#define CONTROL_SMALL_FENCE 0x20
#define CONTROL_FENCES 0xe0
#define CONTROL_LAST_FENCE 0x80

struct control_segment {
	uint8_t modifier, index[2], opcode;
	/* The QP's number, then a byte that counts segments. */
	__be32 qp_size;
	uint8_t signature, reserved[2], flags;
	__be32 immediate;
};

struct xrc_segment {
	__be32 srq;
	uint8_t reserved[12];
};

struct remote_segment {
	__be64 address;
	__be32 key, reserved;
};

struct atomic_segment {
	__be64 swap_add, compare;
};

#define DATAGRAM_EXTENDED (1u << 31)
#define DATAGRAM_GLOBAL (1u << 30)
#define ROUTE_RESERVED 0xb0000000u
#define FIRST_UDP_PORT 0xc000

struct datagram_segment {
	union {
		struct {
			__be32 qkey, reserved;
		};
		__be64 dc_key;
	};
	/* Without DATAGRAM_EXTENDED, the segment ends after `lid`. */
	__be32 qp;
	uint8_t rate_level, path_bits;
	union {
		__be16 lid, udp_port;
	};
	uint8_t reserved2[4], mac[6], traffic_class, hop_limit;
	/* DATAGRAM_GLOBAL, the source GID's index from bit 20, and the flow label. */
	__be32 route;
	uint8_t gid[16];
};

/* The frame's first `header_length` bytes follow at once. */
struct ethernet_segment {
	uint8_t parser_offsets[4], checksums, parser_flags;
	__be16 segment_size;
	__be32 metadata;
	__be16 header_length;
} __attribute__((packed));

/* In place of a pointer's length: that many bytes follow at once. */
#define INLINE_DATA (1u << 31)
/* The key that ends a receive's list early. */
#define END_OF_LIST 0x100

struct pointer_segment {
	__be32 length, key;
	__be64 address;
};

struct link_segment {
	__be16 reserved, next;
	uint8_t unused[12];
};

#define UMR_CHECK_FREE 0x20
#define UMR_INLINE 0x80

#define UMR_SETS_LENGTH (1u << 0)
#define UMR_SETS_START (1u << 6)
#define UMR_SETS_KEY (1u << 13)
#define UMR_SETS_QP (1u << 14)
#define UMR_SETS_REMOTE_ACCESS (7u << 19)
#define UMR_SETS_FREE (1u << 29)

struct umr_segment {
	uint8_t flags, reserved[3];
	__be16 list_segments, list_offset;
	__be64 mask;
	uint8_t unused[32];
};

#define KEY_FREE 0x40
#define KEY_LOCAL_WRITE 0x08
#define KEY_REMOTE_READ 0x10
#define KEY_REMOTE_WRITE 0x20
#define KEY_ATOMIC 0x40

struct key_segment {
	uint8_t state, reserved, access, version;
	/* The QP that it is bound through, then the key's low byte. */
	__be32 qp_tag;
	__be32 reserved2, pd;
	__be64 start, length;
	uint8_t unused[32];
};

enum cqe_opcode {
	CQE_REQUEST = 0,
	CQE_WRITE_IMMEDIATE = 1,
	CQE_SEND = 2,
	CQE_SEND_IMMEDIATE = 3,
	CQE_SEND_INVALIDATE = 4,
	CQE_RESIZE = 5,
	CQE_REQUEST_ERROR = 13,
	CQE_RECEIVE_ERROR = 14,
};

#define CQE_SOLICITED 0x2
#define CQE_PAYLOAD_32 0x4
#define CQE_PAYLOAD_64 0x8
#define CQE_HAS_GRH (1u << 28)

struct cqe {
	union {
		uint8_t payload[32];
		struct {
			uint8_t unused[17], path_bits, unused2[4];
			__be16 source_lid;
			/* CQE_HAS_GRH, the SL or RoCE's header from bit 24, and the QP. */
			__be32 source;
		};
	};
	/* Version 0: the SRQ's number. Version 1: the user index. */
	__be32 queue;
	__be32 immediate, reserved, length;
	union {
		__be64 timestamp;
		struct {
			uint8_t unused3[6], vendor_syndrome, syndrome;
		};
	};
	/* A request's opcode, then the QP's number. */
	__be32 opcode_qp;
	__be16 index;
	uint8_t signature;
	/* The opcode from bit 4, CQE_ flags, and in bit 0 the parity of the lap. */
	uint8_t kind;
};

/* A ring of 64-byte entries has only the second half. */
struct wide_cqe {
	uint8_t payload[64];
	struct cqe cqe;
};

_Static_assert(sizeof(struct control_segment) == 16, "one segment");
_Static_assert(sizeof(struct datagram_segment) == 48, "three segments");
_Static_assert(sizeof(struct umr_segment) == 48, "three segments");
_Static_assert(sizeof(struct key_segment) == 64, "one block");
_Static_assert(sizeof(struct wide_cqe) == 128, "two blocks");

#endif
