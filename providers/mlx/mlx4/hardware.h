/* What a ConnectX-3 reads and writes. The kernel has these facts in include/linux/mlx4. */
#ifndef VB_MLX4_HARDWARE_H
#define VB_MLX4_HARDWARE_H

#include <linux/types.h>
#include <stdint.h>

#include "providers/mlx/common/failure.h"

/* Offsets in the UAR, a context's page of registers. */
#define MLX4_UAR_SEND 0x14
#define MLX4_UAR_ARM 0x20

/*
 * The adapter fetches the send queue in blocks, up to MLX4_PREFETCH bytes ahead of what is posted.
 * It discards a request's first block by the owner bit, and any other if it starts with the stamp.
 */
#define MLX4_BLOCK 64U
#define MLX4_PREFETCH 2048U
#define MLX4_STAMP 0xffffffffU

/* A request's size is counted in units, in six bits. */
#define MLX4_UNIT 16U
#define MLX4_MAX_UNITS 0x3fU

enum mlx4_send_opcode {
	MLX4_SEND_WITH_INV = 0x01,
	MLX4_WRITE = 0x08,
	MLX4_WRITE_WITH_IMM = 0x09,
	MLX4_SEND = 0x0a,
	MLX4_SEND_WITH_IMM = 0x0b,
	MLX4_READ = 0x10,
	MLX4_COMPARE_SWAP = 0x11,
	MLX4_FETCH_ADD = 0x12,
	MLX4_BIND = 0x18,
	MLX4_LOCAL_INV = 0x1b,
};

/* Starts every send request. */
struct mlx4_control {
	/* The owner bit, the request's number << 8 for BlueFlame, and the opcode. */
	__be32 operation;
	/* The QP's number << 8 for BlueFlame, the fence bit, and the size. */
	__be32 shape;
	/* With XRC, the remote SRQ's number << 8 too. */
	__be32 flags;
	__be32 immediate;
};

/* Clear on the first lap of the ring, and on every other one from there. */
#define MLX4_CONTROL_OWNER (1U << 31)
#define MLX4_CONTROL_FENCE (1U << 6)
#define MLX4_CONTROL_SOLICITED (1U << 1)
#define MLX4_CONTROL_SIGNALLED (3U << 2)
#define MLX4_CONTROL_STRONG_ORDER (1U << 7)

struct mlx4_remote {
	__be64 address;
	__be32 key, reserved;
};

struct mlx4_atomic {
	__be64 operand, compare;
};

struct mlx4_bind {
	__be32 access, kind, rkey, lkey;
	__be64 address, length;
};

#define MLX4_BIND_READ (1U << 29)
#define MLX4_BIND_WRITE (1U << 30)
#define MLX4_BIND_ATOMIC (1U << 31)
#define MLX4_BIND_ZERO_BASED (1U << 30)
#define MLX4_BIND_TYPE_2 (1U << 31)

struct mlx4_invalidate {
	__be32 reserved[2], key, reserved_too[5];
};

struct mlx4_datagram {
	/* The port << 24, and the PD's number. */
	__be32 port_pd;
	uint8_t reserved, path_bits;
	__be16 dlid;
	uint8_t reserved_too, gid_index, rate, hop_limit;
	/* The service level on top, the traffic class << 20, and the flow label. */
	__be32 route;
	uint8_t dgid[16];
	__be32 qp_num, qkey;
	__be16 vlan;
	uint8_t mac[6];
};

/* In port_pd. */
#define MLX4_DATAGRAM_TAGGED (1U << 29)
/* In path_bits. */
#define MLX4_DATAGRAM_GLOBAL 0x80
/* From enum ibv_rate to the adapter's code. */
#define MLX4_RATE_OFFSET 5

/* A buffer to gather from or scatter to. A length of 0 does not mean an empty one. */
struct mlx4_pointer {
	__be32 length, key;
	__be64 address;
};

#define MLX4_MAX_LENGTH 0x7fffffffU
/* In place of a pointer's length: that many bytes follow, within the same block. */
#define MLX4_INLINE (1U << 31)
/* Ends a receive's list early. */
#define MLX4_NO_KEY 0x100

/* An SRQ is a linked list, since its entries complete in any order. */
struct mlx4_shared_receive {
	__be16 reserved, next;
	__be32 reserved_too[3];
	struct mlx4_pointer list[];
};

struct mlx4_cqe {
	/* The low 24 bits. */
	__be32 qp_num;
	/* Else an invalidated key, or a P_Key index. */
	__be32 immediate;
	/* The GRH bit, the path bits << 24, and the sender's QP or, with XRC, our SRQ. */
	__be32 source;
	union {
		struct {
			__be16 service_level, slid;
		};
		/* In a CQ with timestamps. */
		__be32 time_high;
	};
	__be32 reserved, length;
	__be16 index;
	struct mlx_syndromes syndromes;
	uint8_t reserved_too, time_low[2];
	uint8_t kind;
};

/* In the number of an XRC_RECV QP, and of no other. */
#define MLX4_XRC_TARGET (1U << 23)

/* In a CQE's kind. The owner bit alternates as the send queue's does. */
#define MLX4_CQE_OWNER 0x80
#define MLX4_CQE_OF_SEND 0x40
#define MLX4_CQE_OPCODE 0x1f

/* That of a send is its request's. */
enum mlx4_cqe_opcode {
	MLX4_GOT_WRITE_WITH_IMM = 0x00,
	MLX4_GOT_SEND = 0x01,
	MLX4_GOT_SEND_WITH_IMM = 0x02,
	MLX4_GOT_SEND_WITH_INV = 0x03,
	/* The last entry in a CQ's old buffer. */
	MLX4_CQE_RESIZED = 0x16,
	MLX4_CQE_ERROR = 0x1e,
};

/* The words of a CQ's doorbell record. */
enum {
	MLX4_RECORD_CONSUMED,
	MLX4_RECORD_ARMED
};

#define MLX4_ARM_SOLICITED (1U << 24)
#define MLX4_ARM_ANY (2U << 24)

/* QP numbers and CQ counters have 24 bits. */
#define MLX4_24_BITS 0xffffffU

_Static_assert(sizeof(struct mlx4_control) == 16 && sizeof(struct mlx4_remote) == 16 &&
		       sizeof(struct mlx4_atomic) == 16 && sizeof(struct mlx4_pointer) == 16 &&
		       sizeof(struct mlx4_shared_receive) == 16,
	       "segments of one unit");
_Static_assert(sizeof(struct mlx4_bind) == 32 && sizeof(struct mlx4_invalidate) == 32 &&
		       sizeof(struct mlx4_datagram) == 48 && sizeof(struct mlx4_cqe) == 32,
	       "longer layouts");

#endif
