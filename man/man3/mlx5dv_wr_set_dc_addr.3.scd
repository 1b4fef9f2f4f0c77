mlx5dv_wr_set_dc_addr(3)

# NAME

mlx5dv_wr_set_dc_addr, mlx5dv_wr_set_dc_addr_stream, mlx5dv_qp_ex_from_ibv_qp_ex -
address a request of a DC initiator

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>

void mlx5dv_wr_set_dc_addr(struct mlx5dv_qp_ex *qp,
                           struct ibv_ah *ah, uint32_t dct_num,
                           uint64_t key);
void mlx5dv_wr_set_dc_addr_stream(struct mlx5dv_qp_ex *qp,
                                  struct ibv_ah *ah,
                                  uint32_t dct_num, uint64_t key,
                                  uint16_t stream);
struct mlx5dv_qp_ex *mlx5dv_qp_ex_from_ibv_qp_ex(
        struct ibv_qp_ex *qp);
```

# DESCRIPTION

*mlx5dv_qp_ex_from_ibv_qp_ex*() gives the handle that mlx5's builders take. It
lasts as long as the QP.

A DC initiator posts only between *ibv_wr_start*(3) and *ibv_wr_complete*(3).
After each operation, *mlx5dv_wr_set_dc_addr*() names the target: its port _ah_,
its number _dct_num_, and its access _key_. *mlx5dv_wr_set_dc_addr_stream*() is
the same, since a QP has one stream, whichever is named.

# RETURN VALUE

*mlx5dv_qp_ex_from_ibv_qp_ex*() returns the handle, or NULL with _errno_ set. A
builder's error fails its batch, and is returned by *ibv_wr_complete*(3).

# ERRORS

*EOPNOTSUPP*
	The QP is NULL, or not on an mlx5 device.

*EINVAL*
	The QP is not a DC initiator; _ah_ is NULL or of another PD; or the call
	follows no operation, or is left out after one.

# SEE ALSO

*mlx5dv_create_qp*(3), *mlx5dv_unsupported*(3)
