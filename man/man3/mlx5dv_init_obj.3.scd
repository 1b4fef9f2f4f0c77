mlx5dv_init_obj(3)

# NAME

mlx5dv_init_obj - show the rings behind mlx5 objects

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>

int mlx5dv_init_obj(struct mlx5dv_obj *obj, uint64_t obj_type);
```

# DESCRIPTION

For each kind in _obj_type_, it fills that member's _out_ from its _in_, so that
a program can work the adapter's rings itself. Do not then post to or poll that
queue through verbs too.

*MLX5DV_OBJ_QP*
	The doorbell record _dbrec_; the _buf_, _wqe_cnt_ and _stride_ of _sq_ and
	_rq_; and the BlueFlame register _bf_.

*MLX5DV_OBJ_CQ*
	_buf_, _dbrec_, _cqe_cnt_, _cqe_size_, the page _cq_uar_ for arming, and
	_cqn_. The provider no longer removes a destroyed QP's entries from this CQ.

*MLX5DV_OBJ_SRQ*
	_buf_, _dbrec_, _stride_, the entry _head_ to fill next, and the last free
	one, _tail_. Also _srqn_, if _comp_mask_ has *MLX5DV_SRQ_MASK_SRQN*.

*MLX5DV_OBJ_AH*, *MLX5DV_OBJ_PD*
	The address vector _av_; the number _pdn_.

No other optional field is filled, and _comp_mask_ comes back saying so.

# RETURN VALUE

0 or an errno value.

# ERRORS

*EOPNOTSUPP*
	Another kind is asked for, an object is not on an mlx5 device, or the PD was
	imported.

*EINVAL*
	_obj_, an _in_ or an _out_ is NULL; or the QP is an XRC or DC target, which
	has no rings.

# SEE ALSO

*mlx5dv_set_ctrl_seg*(3), *mlx5dv_get_cqe_opcode*(3), *mlx5dv_open_device*(3)
