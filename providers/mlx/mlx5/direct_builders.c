/* The builders of struct mlx5dv_qp_ex. One that we lack fails its batch; NULL would crash. */
#include "providers/mapped/refuse.h"
#include "providers/mlx/mlx5/mlx5.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void refuse(struct mlx5dv_qp_ex *direct, int error, const char *call, const char *reason)
{
	struct mapped_qp *qp = &mlx5_qp_of_direct(direct)->base;

	if (qp->sq.batch.fault <= 0)
		qp->sq.batch.fault = mapped_refuse(error, call, qp, "%s", reason);
	qp->sq.batch.entry = NULL;
}

static void no_dc_addr(struct mlx5dv_qp_ex *direct, struct ibv_ah *ah, uint32_t dct_num,
		       uint64_t key)
{
	refuse(direct, EINVAL, "mlx5dv_wr_set_dc_addr", "it is no DC initiator");
}

static void no_ud_addr(struct ibv_qp_ex *ex, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	refuse(&mlx5_qp_of(ex)->direct, EINVAL, "ibv_wr_set_ud_addr",
	       "a DC initiator needs mlx5dv_wr_set_dc_addr");
}

/* Streams only loosen the order, so one serves for all. perftest names some that it never made. */
static void set_dc_addr_stream(struct mlx5dv_qp_ex *direct, struct ibv_ah *ah, uint32_t dct_num,
			       uint64_t key, uint16_t stream)
{
	direct->wr_set_dc_addr(direct, ah, dct_num, key);
}

/* clang-format off */
#define EACH_LACKING(X) \
	X(raw_wqe, const void *wqe) \
	X(memcpy, uint32_t to_key, uint64_t to, uint32_t from_key, uint64_t from, size_t length) \
	X(mr_list, struct mlx5dv_mkey *mkey, uint32_t access, uint16_t count, struct ibv_sge *list) \
	X(mr_interleaved, struct mlx5dv_mkey *mkey, uint32_t access, uint32_t repeats, \
	  uint16_t count, struct mlx5dv_mr_interleaved *list) \
	X(mkey_configure, struct mlx5dv_mkey *mkey, uint8_t count, \
	  struct mlx5dv_mkey_conf_attr *attr) \
	X(set_mkey_access_flags, uint32_t access) \
	X(set_mkey_layout_list, uint16_t count, const struct ibv_sge *list) \
	X(set_mkey_layout_interleaved, uint32_t repeats, uint16_t count, \
	  const struct mlx5dv_mr_interleaved *list) \
	X(set_mkey_sig_block, const struct mlx5dv_sig_block_attr *attr) \
	X(set_mkey_crypto, const struct mlx5dv_crypto_attr *attr)
/* clang-format on */

#define DEFINE(name, ...)                                                                          \
	static void no_##name(struct mlx5dv_qp_ex *direct, __VA_ARGS__)                            \
	{                                                                                          \
		refuse(direct, EOPNOTSUPP, "mlx5dv_wr_" #name, "Verbena has no such request");     \
	}
EACH_LACKING(DEFINE)

void mlx5_offer_direct_builders(struct mlx5_qp *qp)
{
#define OFFER(name, ...) qp->direct.wr_##name = no_##name;
	EACH_LACKING(OFFER)
	qp->direct.wr_set_dc_addr_stream = set_dc_addr_stream;
	qp->direct.wr_set_dc_addr = no_dc_addr;
	if (qp->transport == MLX5_DC_INITIATOR) {
		qp->direct.wr_set_dc_addr = mlx5_set_dc_addr;
		qp->base.uverbs.ex.wr_set_ud_addr = no_ud_addr;
	}
}
