/* What a ConnectX-4 or later reads and writes. Linux has the same facts in include/linux/mlx5. */
#ifndef VB_MLX5_HARDWARE_H
#define VB_MLX5_HARDWARE_H

#include <linux/types.h>
#include <stddef.h>
#include <stdint.h>

#include "providers/mlx/common/failure.h"

/* A send descriptor is a series of 16-byte units, and starts a 64-byte block of its ring. */
#define MLX5_UNIT 16U
#define MLX5_UNITS(bytes) (((bytes) + MLX5_UNIT - 1) / MLX5_UNIT)
#define MLX5_BLOCK 64U
#define MLX5_BLOCK_UNITS (MLX5_BLOCK / MLX5_UNIT)
#define MLX5_MAX_UNITS 63U
#define MLX5_MAX_READ_SIZE 512U

/* A UAR is a page of doorbell registers. */
#define MLX5_UAR_SIZE 4096U
#define MLX5_UAR_ARM 0x20
#define MLX5_UAR_SEND 0x800
/* The kernel numbers four send registers to a UAR, and gives out the first two. */
#define MLX5_UAR_REGISTERS 2U
#define MLX5_UAR_NUMBERS 4U

#define MLX5_24_BITS 0xffffffU
/* Where completions are of version 0, this stands for a user index. */
#define MLX5_NO_USER_INDEX MLX5_24_BITS

/* How far software has come, for the adapter to read. */
union mlx5_record {
	struct {
		__be32 receives, send_blocks;
	} qp;
	struct {
		__be32 consumed, arm;
	} cq;
	struct {
		__be32 receives;
	} srq;
};

#define MLX5_ARM_SOLICITED (1U << 24)
#define MLX5_ARM_SEQUENCE_SHIFT 28
/* Firmware may read a record unasked, and would take zeroes for the first arming. */
#define MLX5_NEVER_ARMED (2U << MLX5_ARM_SEQUENCE_SHIFT)

enum mlx5_opcode {
	MLX5_OP_SEND_INV = 0x01,
	MLX5_OP_WRITE = 0x08,
	MLX5_OP_WRITE_IMM = 0x09,
	MLX5_OP_SEND = 0x0a,
	MLX5_OP_SEND_IMM = 0x0b,
	MLX5_OP_READ = 0x10,
	MLX5_OP_COMPARE_SWAP = 0x11,
	MLX5_OP_FETCH_ADD = 0x12,
	/* Rewrites a memory key. */
	MLX5_OP_UMR = 0x25,
};

enum mlx5_control_flag {
	MLX5_SOLICITED = 1 << 1,
	MLX5_SIGNALED = 2 << 2,
	MLX5_SMALL_FENCE = 1 << 5,
	MLX5_FENCE = 2 << 5,
	MLX5_BOTH_FENCES = 4 << 5,
};

/* Its first eight bytes are also what rings a doorbell. */
struct mlx5_control {
	union {
		/* The low 16 bits of the block counter, above the opcode. */
		__be32 counter_opcode;
		struct {
			uint8_t modifier, counter[2], opcode;
		};
	};
	union {
		__be32 qp_num_units;
		struct {
			uint8_t qp_num[3], units;
		};
	};
	__be32 flags;
	/* Immediate data, or a key. */
	__be32 operand;
};

/* With the control segment. */
#define MLX5_XRC_UNITS 2U

struct mlx5_xrc {
	__be32 srq_num, reserved[3];
};

struct mlx5_remote {
	__be64 address;
	__be32 rkey, reserved;
};

#define MLX5_ATOMIC_SIZE 8U

struct mlx5_atomic {
	__be64 swap_or_add, compare;
};

/* A length of 0 means 2 GiB, since the top bit has another use. */
struct mlx5_pointer {
	__be32 length, lkey;
	__be64 address;
};

#define MLX5_INLINE 0x80000000U
#define MLX5_MAX_LENGTH 0x80000000U
/* The lkey that ends a receive's list early. */
#define MLX5_END_OF_LIST 0x100

struct mlx5_inline {
	__be32 length;
	uint8_t data[];
};

#define MLX5_ADDRESS_IS_LONG 0x80000000U
#define MLX5_ADDRESS_HAS_GRH (1U << 30)
#define MLX5_ADDRESS_GID_SHIFT 20

struct mlx5_address {
	/* A DC target's, or a Q_Key in the upper half. */
	__be64 key;
	__be32 qp_num;
	uint8_t rate_sl, path_bits;
	union {
		__be16 lid, udp_port;
	};
	uint8_t reserved1[4], mac[6], traffic_class, hop_limit;
	__be32 grh_gid_flow;
	uint8_t gid[16];
};

/* An adapter may need a frame's addresses, VLAN tag and type inside its descriptor. */
#define MLX5_FRAME_HEADER 18U
#define MLX5_FRAME_CHECKSUMS 0xc0

/* It starts a raw packet, and ends after one unit if `header_size` is 0. */
struct mlx5_frame {
	uint8_t reserved0[4], checksums, reserved1[7];
	__be16 header_size;
	uint8_t header[MLX5_FRAME_HEADER];
};

enum mlx5_umr_flag {
	MLX5_UMR_CHECK_QP = 1 << 3,
	MLX5_UMR_HAS_OFFSET = 1 << 4,
	MLX5_UMR_CHECK_FREE = 1 << 5,
	MLX5_UMR_INLINE = 1 << 7,
};

/* Which of a key's fields change. */
enum mlx5_key_field {
	MLX5_SET_LENGTH = 1 << 0,
	MLX5_SET_START = 1 << 6,
	MLX5_SET_TAG = 1 << 13,
	MLX5_SET_QP = 1 << 14,
	MLX5_SET_ACCESS = 0xf << 18,
	MLX5_SET_FREE = 1 << 29,
};

enum mlx5_key_access {
	MLX5_LOCAL_WRITE = 1 << 3,
	MLX5_REMOTE_READ = 1 << 4,
	MLX5_REMOTE_WRITE = 1 << 5,
	MLX5_REMOTE_ATOMIC = 1 << 6,
};

#define MLX5_KEY_IS_FREE (1 << 6)

struct mlx5_umr {
	uint8_t flags, reserved0[3];
	__be16 translation_units, translation_offset;
	__be64 fields;
	uint8_t reserved1[32];

	uint8_t state, reserved2, access, reserved3;
	__be32 qp_num_tag, reserved4[2];
	__be64 start, length;
	uint8_t reserved5[32];
};

/* An SRQ's entries form a list, in the order in which the adapter takes them. */
struct mlx5_srq_entry {
	/* Of 16 bits. */
	__be32 next;
	uint8_t reserved[12];
	struct mlx5_pointer list[];
};

enum mlx5_cqe_kind {
	MLX5_CQE_SENT = 0,
	MLX5_CQE_WRITE_IMM = 1,
	MLX5_CQE_RECEIVED = 2,
	MLX5_CQE_RECEIVED_IMM = 3,
	MLX5_CQE_RECEIVED_INV = 4,
	MLX5_CQE_RESIZED = 5,
	MLX5_CQE_SEND_FAILED = 13,
	MLX5_CQE_RECEIVE_FAILED = 14,
	MLX5_CQE_UNUSED = 15,
};

#define MLX5_CQE_KIND_SHIFT 4
/* The parity of the adapter's lap around the ring. */
#define MLX5_CQE_OWNER 0x1
/* The payload lies over the first 32 bytes, or in the 64 bytes before. */
#define MLX5_CQE_DATA_WITHIN 0x4
#define MLX5_CQE_DATA_BEFORE 0x8

#define MLX5_CQE_GRH (3U << 28)
#define MLX5_CQE_SL_SHIFT 24
#define MLX5_CQE_HAS_VLAN 0x1
#define MLX5_CQE_NETWORK 0xc
#define MLX5_CQE_IPV4 0x8
/* Those of the network and the transport layer. */
#define MLX5_CQE_CHECKSUMS_OK 0x6

/* The last 64 bytes of a CQ's slot. */
struct mlx5_cqe {
	uint8_t reserved0[17], path_bits, reserved1[4];
	__be16 slid;
	__be32 grh_sl_source;
	uint8_t checks, headers;
	__be16 vlan;
	/* In version 1, the user index of its QP or XRC SRQ takes the place of `srq_num`. */
	__be32 srq_num, operand, reserved3, length;
	union {
		__be64 timestamp;
		struct {
			uint8_t reserved4[6];
			struct mlx_syndromes syndromes;
		};
	};
	union {
		__be32 opcode_qp_num;
		uint8_t opcode;
	};
	__be16 counter;
	uint8_t signature, kind_owner;
};

_Static_assert(sizeof(struct mlx5_control) == MLX5_UNIT, "one unit");
_Static_assert(sizeof(struct mlx5_srq_entry) == MLX5_UNIT, "one unit");
_Static_assert(sizeof(struct mlx5_address) == 3 * MLX5_UNIT, "the rest of the first block");
_Static_assert(sizeof(struct mlx5_umr) == 7 * MLX5_UNIT, "the rest of two blocks");
_Static_assert(sizeof(struct mlx5_cqe) == 64 && offsetof(struct mlx5_cqe, srq_num) == 32,
	       "a payload covers only the sender's address");

#endif
