mlx5dv_create_qp(3)

# NAME

mlx5dv_create_qp, mlx5dv_create_cq - make queues with attributes that only mlx5
has

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>

struct ibv_qp *mlx5dv_create_qp(
        struct ibv_context *context,
        struct ibv_qp_init_attr_ex *qp_attr,
        struct mlx5dv_qp_init_attr *mlx5_qp_attr);
struct ibv_cq_ex *mlx5dv_create_cq(
        struct ibv_context *context,
        struct ibv_cq_init_attr_ex *cq_attr,
        struct mlx5dv_cq_init_attr *mlx5_cq_attr);
```

# DESCRIPTION

These are *ibv_create_qp_ex*(3) and *ibv_create_cq_ex*(3) with one more
structure, which may be NULL. Its _comp_mask_ tells which fields are set. A QP
has:

_create_flags_ (*MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS*)
	Small messages come inside the completion, unless this has
	*MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE*. With
	*MLX5DV_QP_CREATE_ALLOW_SCATTER_TO_CQE*, so do the results of reads and
	atomics, even without _sq_sig_all_. A raw packet QP may have
	*MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC* and
	*MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC*.

_dc_init_attr_ (*MLX5DV_QP_INIT_ATTR_MASK_DC*)
	Makes a dynamically connected QP, whose _qp_type_ is *IBV_QPT_DRIVER*. With
	the _dc_type_ *MLX5DV_DCTYPE_DCI* it is an initiator, which names a target
	in each request. With *MLX5DV_DCTYPE_DCT* it is a target, which demands
	_dct_access_key_, receives into an SRQ, and has its _qp_num_ once it is in
	RTR. An initiator has RC's operations, but for *IBV_WR_BIND_MW* and
	*IBV_WR_LOCAL_INV*.

A CQ has:

_cqe_size_ (*MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE*)
	64 or 128 bytes.

_flags_ (*MLX5DV_CQ_INIT_ATTR_MASK_FLAGS*)
	*MLX5DV_CQ_INIT_ATTR_FLAGS_CQE_PAD* has the adapter write the whole of a
	128-byte entry.

# RETURN VALUE

The queue, or NULL with _errno_ set. Destroy it with *ibv_destroy_qp*(3) or
*ibv_destroy_cq*(3).

# ERRORS

*EOPNOTSUPP*
	The device is not mlx5, or a bit that is not named above is set: compressed
	completions, DCI streams and any _send_ops_flags_ among them. Or a DC target
	is asked of an adapter whose completions are not of version 1.

*EINVAL*
	_qp_attr_ is NULL; scatter is both allowed and disabled; loopback is asked
	of another type of QP; a DC QP has another _qp_type_, or an unknown
	_dc_type_; a DC target has no SRQ; _cqe_size_ is neither size; or padding is
	asked for entries of 64 bytes.

They also fail as the standard calls do.

# SEE ALSO

*mlx5dv_wr_set_dc_addr*(3), *mlx5dv_init_obj*(3), *mlx5dv_open_device*(3)
