mlx5dv_get_cqe_opcode(3)

# NAME

mlx5dv_get_cqe_opcode, mlx5dv_get_cqe_owner, mlx5dv_set_cqe_owner,
mlx5dv_get_cqe_format, mlx5dv_get_cqe_se - read the last byte of an mlx5
completion

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>

uint8_t mlx5dv_get_cqe_opcode(struct mlx5_cqe64 *cqe);
uint8_t mlx5dv_get_cqe_owner(struct mlx5_cqe64 *cqe);
void mlx5dv_set_cqe_owner(struct mlx5_cqe64 *cqe, uint8_t owner);
uint8_t mlx5dv_get_cqe_format(struct mlx5_cqe64 *cqe);
uint8_t mlx5dv_get_cqe_se(struct mlx5_cqe64 *cqe);
```

# DESCRIPTION

An entry in a ring from *mlx5dv_init_obj*(3) is new when its opcode is not
*MLX5_CQE_INVALID* and its owner bit equals the parity of the consumer's lap.
Put a read barrier between that test and reading the rest. In a ring of 128-byte
entries, _cqe_ is the second half.

*mlx5dv_set_cqe_owner*() changes only the owner bit.

# RETURN VALUE

The opcode has 4 bits. The format has 2, which tell of data inside the entry.
The owner and the solicited-event flag have one each.

# ERRORS

They cannot fail.

# SEE ALSO

*mlx5dv_set_ctrl_seg*(3), *mlx5dv_init_obj*(3)
