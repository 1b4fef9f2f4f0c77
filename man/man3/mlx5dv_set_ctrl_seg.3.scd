mlx5dv_set_ctrl_seg(3)

# NAME

mlx5dv_set_ctrl_seg, mlx5dv_x86_set_ctrl_seg, mlx5dv_set_data_seg,
mlx5dv_set_dgram_seg, mlx5dv_set_eth_seg - fill the segments of an mlx5 work
request

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>

void mlx5dv_set_ctrl_seg(struct mlx5_wqe_ctrl_seg *seg,
                         uint16_t pi, uint8_t opcode,
                         uint8_t opmod, uint32_t qp_num,
                         uint8_t fm_ce_se, uint8_t ds,
                         uint8_t signature, uint32_t imm);
void mlx5dv_x86_set_ctrl_seg(struct mlx5_wqe_ctrl_seg *seg,
                             uint16_t pi, uint8_t opcode,
                             uint8_t opmod, uint32_t qp_num,
                             uint8_t fm_ce_se, uint8_t ds,
                             uint8_t signature, uint32_t imm);
void mlx5dv_set_data_seg(struct mlx5_wqe_data_seg *seg,
                         uint32_t length, uint32_t lkey,
                         uintptr_t address);
void mlx5dv_set_dgram_seg(struct mlx5_wqe_datagram_seg *seg,
                          uint64_t key, uint32_t dqp_dct,
                          uint8_t ext, uint8_t stat_rate_sl,
                          uint8_t fl_mlid, uint16_t rlid,
                          uint8_t *rmac, uint8_t tclass,
                          uint8_t hop_limit, uint32_t grh_gid_fl,
                          uint8_t *rgid);
void mlx5dv_set_eth_seg(struct mlx5_wqe_eth_seg *seg,
                        uint8_t cs_flags, uint16_t mss,
                        uint16_t length, uint8_t *header);
```

# DESCRIPTION

These write into a ring from *mlx5dv_init_obj*(3). They take numbers in host
order, except _imm_, which is stored as it comes.

*mlx5dv_set_ctrl_seg*() begins a request. _pi_ is the producer's index in
64-byte blocks, _ds_ the request's size in 16-byte units, and _fm_ce_se_ its
fence, completion and solicitation bits. *mlx5dv_x86_set_ctrl_seg*() also clears
the stream's number, and works on any processor.

*mlx5dv_set_data_seg*() names one buffer; the macro mlx5dv_x86_set_data_seg is
the same. *mlx5dv_set_dgram_seg*() fills the address of a UD or DC request, from
6 bytes at _rmac_ and 16 at _rgid_.
*mlx5dv_set_eth_seg*() sets a raw packet's checksum flags and segment size, and
copies _length_ bytes of _header_ inline, past the end of _seg_ if need be.

# RETURN VALUE

None.

# ERRORS

They check nothing, not even the ring's end. The adapter reports a bad request
as an error completion.

# SEE ALSO

*mlx5dv_get_cqe_opcode*(3), *mlx5dv_init_obj*(3)
