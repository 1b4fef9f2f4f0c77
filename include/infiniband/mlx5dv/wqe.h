/* Descriptors. A send is a control segment and then others, in 16-byte units. */
#ifndef VERBENA_MLX5DV_WQE_H
#define VERBENA_MLX5DV_WQE_H

#include <infiniband/mlx5dv/base.h>

enum {
	MLX5_SEND_WQE_BB = 64,
	MLX5_SEND_WQE_SHIFT = 6,
};

enum {
	MLX5_OPCODE_NOP = 0x00,
	MLX5_OPCODE_SEND_INVAL = 0x01,
	MLX5_OPCODE_RDMA_WRITE = 0x08,
	MLX5_OPCODE_RDMA_WRITE_IMM = 0x09,
	MLX5_OPCODE_SEND = 0x0a,
	MLX5_OPCODE_SEND_IMM = 0x0b,
	MLX5_OPCODE_TSO = 0x0e,
	MLX5_OPCODE_RDMA_READ = 0x10,
	MLX5_OPCODE_ATOMIC_CS = 0x11,
	MLX5_OPCODE_ATOMIC_FA = 0x12,
	MLX5_OPCODE_ATOMIC_MASKED_CS = 0x14,
	MLX5_OPCODE_ATOMIC_MASKED_FA = 0x15,
	MLX5_OPCODE_FMR = 0x19,
	MLX5_OPCODE_LOCAL_INVAL = 0x1b,
	MLX5_OPCODE_CONFIG_CMD = 0x1f,
	MLX5_OPCODE_SET_PSV = 0x20,
	MLX5_OPCODE_UMR = 0x25,
	MLX5_OPCODE_TAG_MATCHING = 0x28,
	MLX5_OPCODE_FLOW_TBL_ACCESS = 0x2c,
	MLX5_OPCODE_MMO = 0x2F,
};

/* In fm_ce_se. */
enum {
	MLX5_WQE_CTRL_CQ_UPDATE = 2 << 2,
	MLX5_WQE_CTRL_SOLICITED = 1 << 1,
	MLX5_WQE_CTRL_FENCE = 4 << 5,
	MLX5_WQE_CTRL_INITIATOR_SMALL_FENCE = 1 << 5,
};

struct mlx5_wqe_ctrl_seg {
	__be32 opmod_idx_opcode;
	__be32 qpn_ds;
	uint8_t signature;
	__be16 dci_stream_channel_id;
	uint8_t fm_ce_se;
	__be32 imm;
} __attribute__((__packed__)) __attribute__((__aligned__(4)));

/* `pi` counts blocks, and `ds` units. `imm` is stored as it comes. */
static MLX5DV_ALWAYS_INLINE void mlx5dv_set_ctrl_seg(struct mlx5_wqe_ctrl_seg *seg, uint16_t pi,
						     uint8_t opcode, uint8_t opmod, uint32_t qp_num,
						     uint8_t fm_ce_se, uint8_t ds,
						     uint8_t signature, uint32_t imm)
{
	uint32_t first = opmod;

	first = (first << 16 | pi) << 8 | opcode;
	seg->opmod_idx_opcode = VERBENA_BE(32, first);
	seg->qpn_ds = VERBENA_BE(32, qp_num << 8 | ds);
	seg->signature = signature;
	seg->fm_ce_se = fm_ce_se;
	seg->imm = imm;
}

/* Data. The top bit of a count makes it inline, and this lkey ends a receive's list early. */

__extension__ enum {
	MLX5_INLINE_SEG = 0x80000000,
};

enum {
	MLX5_INVALID_LKEY = 0x100,
};

struct mlx5_wqe_inl_data_seg {
	uint32_t byte_count;
};

struct mlx5_wqe_data_seg {
	__be32 byte_count;
	__be32 lkey;
	__be64 addr;
};

static MLX5DV_ALWAYS_INLINE void mlx5dv_set_data_seg(struct mlx5_wqe_data_seg *seg, uint32_t length,
						     uint32_t lkey, uintptr_t address)
{
	seg->addr = VERBENA_BE(64, address);
	seg->lkey = VERBENA_BE(32, lkey);
	seg->byte_count = VERBENA_BE(32, length);
}

/* The same two by their other names. The compiler chooses the instructions. */

#define mlx5dv_x86_set_data_seg mlx5dv_set_data_seg

/* This one leaves no byte of the segment as it was. */
static MLX5DV_ALWAYS_INLINE void mlx5dv_x86_set_ctrl_seg(struct mlx5_wqe_ctrl_seg *seg, uint16_t pi,
							 uint8_t opcode, uint8_t opmod,
							 uint32_t qp_num, uint8_t fm_ce_se,
							 uint8_t ds, uint8_t signature,
							 uint32_t imm)
{
	seg->dci_stream_channel_id = 0;
	mlx5dv_set_ctrl_seg(seg, pi, opcode, opmod, qp_num, fm_ce_se, ds, signature, imm);
}

/* One-sided operations. */

struct mlx5_wqe_raddr_seg {
	__be64 raddr;
	__be32 rkey;
	__be32 reserved;
};

struct mlx5_wqe_atomic_seg {
	__be64 swap_add;
	__be64 compare;
};

/* Destinations of UD and DC. Without this bit in dqp_dct, an address ends after 16 bytes. */

__extension__ enum {
	MLX5_EXTENDED_UD_AV = 0x80000000,
};

struct mlx5_wqe_av {
	union {
		struct {
			__be32 qkey;
			__be32 reserved;
		} qkey;
		__be64 dc_key;
	} key;
	__be32 dqp_dct;
	uint8_t stat_rate_sl;
	uint8_t fl_mlid;
	__be16 rlid;
	uint8_t reserved0[4];
	uint8_t rmac[6];
	uint8_t tclass;
	uint8_t hop_limit;
	__be32 grh_gid_fl;
	uint8_t rgid[16];
};

struct mlx5_wqe_datagram_seg {
	struct mlx5_wqe_av av;
};

static MLX5DV_ALWAYS_INLINE void
mlx5dv_set_dgram_seg(struct mlx5_wqe_datagram_seg *seg, uint64_t key, uint32_t dqp_dct, uint8_t ext,
		     uint8_t stat_rate_sl, uint8_t fl_mlid, uint16_t rlid, uint8_t *rmac,
		     uint8_t tclass, uint8_t hop_limit, uint32_t grh_gid_fl, uint8_t *rgid)
{
	struct mlx5_wqe_av *to = &seg->av;

	to->key.dc_key = VERBENA_BE(64, key);
	to->dqp_dct = VERBENA_BE(32, ext & 1 ? dqp_dct | 0x80000000U : dqp_dct);
	to->stat_rate_sl = stat_rate_sl;
	to->fl_mlid = fl_mlid;
	to->rlid = VERBENA_BE(16, rlid);
	memcpy(to->rmac, rmac, sizeof(to->rmac));
	to->tclass = tclass;
	to->hop_limit = hop_limit;
	to->grh_gid_fl = VERBENA_BE(32, grh_gid_fl);
	memcpy(to->rgid, rgid, sizeof(to->rgid));
}

/* Raw packets. The frame's first bytes run on from inline_hdr_start. */

enum {
	MLX5_ETH_WQE_L3_CSUM = 1 << 6,
	MLX5_ETH_WQE_L4_CSUM = 1 << 7,
};

struct mlx5_wqe_eth_seg {
	__be32 rsvd0;
	uint8_t cs_flags;
	uint8_t rsvd1;
	__be16 mss;
	__be32 rsvd2;
	__be16 inline_hdr_sz;
	uint8_t inline_hdr_start[2];
	uint8_t inline_hdr[16];
};

static MLX5DV_ALWAYS_INLINE void mlx5dv_set_eth_seg(struct mlx5_wqe_eth_seg *seg, uint8_t cs_flags,
						    uint16_t mss, uint16_t length, uint8_t *header)
{
	seg->cs_flags = cs_flags;
	seg->mss = VERBENA_BE(16, mss);
	seg->inline_hdr_sz = VERBENA_BE(16, length);
	memcpy((char *)seg + offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start), header, length);
}

/* Shared receive queues. */

struct mlx5_wqe_srq_next_seg {
	uint8_t rsvd0[2];
	__be16 next_wqe_index;
	uint8_t signature;
	uint8_t rsvd1[11];
};

struct mlx5_mprq_wqe {
	struct mlx5_wqe_srq_next_seg nseg;
	struct mlx5_wqe_data_seg dseg;
};

struct mlx5_wqe_tm_seg {
	uint8_t opcode;
	uint8_t flags;
	__be16 index;
	uint8_t rsvd0[2];
	__be16 sw_cnt;
	uint8_t rsvd1[8];
	__be64 append_tag;
	__be64 append_mask;
};

#endif
