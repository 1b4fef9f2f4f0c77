/* What a ConnectX-3 reads and writes. The facts are from Linux's include/linux/mlx4. */
#ifndef VB_TESTS_MODEL_MLX4_LAYOUT_H
#define VB_TESTS_MODEL_MLX4_LAYOUT_H

#include <assert.h>
#include <endian.h>
#include <linux/types.h>
#include <stdint.h>

/* A descriptor's size counts in units, and the adapter fetches it in chunks. */
#define UNIT 16
#define CHUNK 64
/* How far the adapter reads ahead in a send ring, and what marks a chunk there as unwritten. */
#define PREFETCH 2048
#define STAMP 0xffffffffu

/* In the UAR page. */
#define SEND_DOORBELL 0x14
#define CQ_DOORBELL 0x20
/* A BlueFlame register is two buffers, which a program uses in turn. */
#define FLAME_BUFFER 256

enum send_opcode {
	OP_SEND_INVALIDATE = 0x01,
	OP_WRITE = 0x08,
	OP_WRITE_IMMEDIATE = 0x09,
	OP_SEND = 0x0a,
	OP_SEND_IMMEDIATE = 0x0b,
	OP_READ = 0x10,
	OP_COMPARE_SWAP = 0x11,
	OP_FETCH_ADD = 0x12,
	OP_BIND = 0x18,
	OP_LOCAL_INVALIDATE = 0x1b,
};

struct control_segment {
	/* The owner bit, the index for BlueFlame in bits 8 to 23, and the opcode. */
	__be32 owner_opcode;
	/* The QP's number for BlueFlame in the top 24 bits, the fence, and the size in units. */
	__be32 qp_size;
	/* With XRC, the remote SRQ's number is in the top 24 bits. */
	__be32 flags;
	__be32 immediate;
};

#define CONTROL_OWNER 0x80000000u
#define CONTROL_INDEX 0x00ffff00u
#define CONTROL_OPCODE 0x1fu
#define CONTROL_QP 0xffffff00u
#define CONTROL_FENCE 0x40u
#define CONTROL_SIZE 0x3fu

#define FLAG_SOLICITED 0x02u
#define FLAG_SIGNALLED 0x0cu
#define FLAG_CHECKSUMS 0x30u
#define FLAG_STRONG_ORDER 0x80u

struct remote_segment {
	__be64 address;
	__be32 key, reserved;
};

struct atomic_segment {
	__be64 swap_or_add, compare;
};

struct datagram_segment {
	__be32 port_pd;
	uint8_t reserved1, global_path_bits;
	__be16 dlid;
	uint8_t reserved2, gid_index, rate, hop_limit;
	__be32 sl_class_flow;
	uint8_t dgid[16];
	__be32 remote_qp, qkey;
	__be16 vlan;
	uint8_t mac[6];
};

#define DATAGRAM_GLOBAL 0x80
#define MULTICAST_LID 0xc000
#define RATE_OFFSET 5

struct bind_segment {
	__be32 access, kind, new_key, region_key;
	__be64 address, length;
};

#define BIND_READ 0x20000000u
#define BIND_WRITE 0x40000000u
#define BIND_ATOMIC 0x80000000u
#define BIND_ZERO_BASED 0x40000000u
#define BIND_TYPE_2 0x80000000u

struct invalidate_segment {
	__be32 reserved1[2], key, reserved2[5];
};

/* With DATA_INLINE in its length, the bytes themselves follow that word. */
struct data_segment {
	__be32 length, key;
	__be64 address;
};

#define DATA_INLINE 0x80000000u
/* The key that ends a short scatter list. */
#define END_OF_LIST 0x100

/* Begins each of an SRQ's descriptors. */
struct link_segment {
	__be16 reserved1, next;
	__be32 reserved2[3];
};

/* A 64-byte entry has this in its second half. */
struct cqe {
	__be32 qp, immediate, global_path_source;
	union {
		struct {
			__be16 sl, slid;
		};
		__be32 time_high;
	};
	__be32 checksum_status, length;
	__be16 index;
	uint8_t vendor_syndrome, syndrome;
	uint8_t reserved, time_low[2], owner_opcode;
};

/* In the number of an XRC target. Its entries have the SRQ's number in place of the source. */
#define XRC_TARGET 0x800000u
#define CQE_GLOBAL 0x80000000u
#define CQE_OWNER 0x80
#define CQE_SEND 0x40

/* A send's entry has its send_opcode instead. */
enum cqe_opcode {
	CQE_WRITE_IMMEDIATE = 0x00,
	CQE_RECEIVE = 0x01,
	CQE_RECEIVE_IMMEDIATE = 0x02,
	CQE_RECEIVE_INVALIDATE = 0x03,
	CQE_RESIZE = 0x16,
	CQE_ERROR = 0x1e,
};

/*
 * A CQ's record is its consumer index, then an arming word: a sequence number in bits 28 and 29,
 * a command in bits 24 to 26, and that index again. Its doorbell has the CQ's number in place of
 * the index, which follows in a second word.
 */
#define CQ_INDEX 0xffffffu

enum arming {
	UNARMED,
	ARMED_SOLICITED,
	ARMED
};

static_assert(sizeof(struct control_segment) == 16, "control segment");
static_assert(sizeof(struct datagram_segment) == 48, "datagram segment");
static_assert(sizeof(struct bind_segment) == 32, "bind segment");
static_assert(sizeof(struct invalidate_segment) == 32, "invalidate segment");
static_assert(sizeof(struct cqe) == 32, "completion entry");

#endif
