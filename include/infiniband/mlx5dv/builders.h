/* What mlx5 adds to ibv_wr_*(). Each is called between ibv_wr_start() and ibv_wr_complete(). */
#ifndef VERBENA_MLX5DV_BUILDERS_H
#define VERBENA_MLX5DV_BUILDERS_H

#include <infiniband/mlx5dv/base.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mlx5dv_qp_ex {
	uint64_t comp_mask;
	void (*wr_set_dc_addr)(struct mlx5dv_qp_ex *mqp, struct ibv_ah *ah, uint32_t remote_dctn,
			       uint64_t remote_dc_key);
	void (*wr_mr_interleaved)(struct mlx5dv_qp_ex *mqp, struct mlx5dv_mkey *mkey,
				  uint32_t access_flags, uint32_t repeat_count,
				  uint16_t num_interleaved, struct mlx5dv_mr_interleaved *data);
	void (*wr_mr_list)(struct mlx5dv_qp_ex *mqp, struct mlx5dv_mkey *mkey,
			   uint32_t access_flags, uint16_t num_sges, struct ibv_sge *sge);
	void (*wr_mkey_configure)(struct mlx5dv_qp_ex *mqp, struct mlx5dv_mkey *mkey,
				  uint8_t num_setters, struct mlx5dv_mkey_conf_attr *attr);
	void (*wr_set_mkey_access_flags)(struct mlx5dv_qp_ex *mqp, uint32_t access_flags);
	void (*wr_set_mkey_layout_list)(struct mlx5dv_qp_ex *mqp, uint16_t num_sges,
					const struct ibv_sge *sge);
	void (*wr_set_mkey_layout_interleaved)(struct mlx5dv_qp_ex *mqp, uint32_t repeat_count,
					       uint16_t num_interleaved,
					       const struct mlx5dv_mr_interleaved *data);
	void (*wr_set_mkey_sig_block)(struct mlx5dv_qp_ex *mqp,
				      const struct mlx5dv_sig_block_attr *attr);
	void (*wr_raw_wqe)(struct mlx5dv_qp_ex *mqp, const void *wqe);
	void (*wr_set_dc_addr_stream)(struct mlx5dv_qp_ex *mqp, struct ibv_ah *ah,
				      uint32_t remote_dctn, uint64_t remote_dc_key,
				      uint16_t stream_id);
	void (*wr_memcpy)(struct mlx5dv_qp_ex *mqp, uint32_t dest_lkey, uint64_t dest_addr,
			  uint32_t src_lkey, uint64_t src_addr, size_t length);
	void (*wr_set_mkey_crypto)(struct mlx5dv_qp_ex *mqp, const struct mlx5dv_crypto_attr *attr);
};

enum mlx5dv_wc_opcode {
	MLX5DV_WC_UMR = IBV_WC_DRIVER1,
	MLX5DV_WC_RAW_WQE = IBV_WC_DRIVER2,
	MLX5DV_WC_MEMCPY = IBV_WC_DRIVER3,
};

struct mlx5dv_qp_ex *mlx5dv_qp_ex_from_ibv_qp_ex(struct ibv_qp_ex *qp);

/* Every request on a DCI needs one of these two, after its operation. */
static inline void mlx5dv_wr_set_dc_addr(struct mlx5dv_qp_ex *qp, struct ibv_ah *ah,
					 uint32_t dct_num, uint64_t key)
{
	qp->wr_set_dc_addr(qp, ah, dct_num, key);
}

/* A QP has only stream 0. */
static inline void mlx5dv_wr_set_dc_addr_stream(struct mlx5dv_qp_ex *qp, struct ibv_ah *ah,
						uint32_t dct_num, uint64_t key, uint16_t stream)
{
	qp->wr_set_dc_addr_stream(qp, ah, dct_num, key, stream);
}

/* Refused: each of the rest fails its batch. */

static inline void mlx5dv_wr_raw_wqe(struct mlx5dv_qp_ex *qp, const void *wqe)
{
	qp->wr_raw_wqe(qp, wqe);
}

static inline void mlx5dv_wr_memcpy(struct mlx5dv_qp_ex *qp, uint32_t to_lkey, uint64_t to,
				    uint32_t from_lkey, uint64_t from, size_t length)
{
	qp->wr_memcpy(qp, to_lkey, to, from_lkey, from, length);
}

static inline void mlx5dv_wr_mr_list(struct mlx5dv_qp_ex *qp, struct mlx5dv_mkey *mkey,
				     uint32_t access, uint16_t count, struct ibv_sge *list)
{
	qp->wr_mr_list(qp, mkey, access, count, list);
}

static inline void mlx5dv_wr_mr_interleaved(struct mlx5dv_qp_ex *qp, struct mlx5dv_mkey *mkey,
					    uint32_t access, uint32_t repeats, uint16_t count,
					    struct mlx5dv_mr_interleaved *list)
{
	qp->wr_mr_interleaved(qp, mkey, access, repeats, count, list);
}

static inline void mlx5dv_wr_mkey_configure(struct mlx5dv_qp_ex *qp, struct mlx5dv_mkey *mkey,
					    uint8_t setters, struct mlx5dv_mkey_conf_attr *attr)
{
	qp->wr_mkey_configure(qp, mkey, setters, attr);
}

static inline void mlx5dv_wr_set_mkey_access_flags(struct mlx5dv_qp_ex *qp, uint32_t access)
{
	qp->wr_set_mkey_access_flags(qp, access);
}

static inline void mlx5dv_wr_set_mkey_layout_list(struct mlx5dv_qp_ex *qp, uint16_t count,
						  const struct ibv_sge *list)
{
	qp->wr_set_mkey_layout_list(qp, count, list);
}

static inline void mlx5dv_wr_set_mkey_layout_interleaved(struct mlx5dv_qp_ex *qp, uint32_t repeats,
							 uint16_t count,
							 const struct mlx5dv_mr_interleaved *list)
{
	qp->wr_set_mkey_layout_interleaved(qp, repeats, count, list);
}

static inline void mlx5dv_wr_set_mkey_sig_block(struct mlx5dv_qp_ex *qp,
						const struct mlx5dv_sig_block_attr *attr)
{
	qp->wr_set_mkey_sig_block(qp, attr);
}

static inline void mlx5dv_wr_set_mkey_crypto(struct mlx5dv_qp_ex *qp,
					     const struct mlx5dv_crypto_attr *attr)
{
	qp->wr_set_mkey_crypto(qp, attr);
}

int mlx5dv_qp_cancel_posted_send_wrs(struct mlx5dv_qp_ex *mqp, uint64_t wr_id);

#ifdef __cplusplus
}
#endif

#endif
