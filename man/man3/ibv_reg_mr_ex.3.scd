ibv_reg_mr_ex(3)

# NAME

ibv_reg_mr_ex, ibv_reg_dmabuf_mr - register memory from an address, a dma-buf or a buffer

# SYNOPSIS

```
#include <infiniband/verbs.h>

struct ibv_mr *ibv_reg_mr_ex(struct ibv_pd *pd,
                             struct ibv_mr_init_attr *mr_init_attr);
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset,
                                 size_t length, uint64_t iova,
                                 int fd, int access);
```

# DESCRIPTION

*ibv_reg_dmabuf_mr*() registers _length_ bytes of the dma-buf _fd_, such as a
GPU's memory, starting at _offset_. Work requests name the first of them as
_iova_, which must lie at the same offset in a page as _offset_. The region's
_addr_ holds _offset_, and is no pointer.

*ibv_reg_mr_ex*() is the general form of every registration. _length_ and
_access_ are always read, and mean what they do in *ibv_reg_mr*(3). _comp_mask_
selects the other fields, and must have exactly one of the first two:

*IBV_REG_MR_MASK_ADDR*
	The memory is at _addr_.

*IBV_REG_MR_MASK_FD*
	The memory is the dma-buf _fd_.

*IBV_REG_MR_MASK_FD_OFFSET*
	It starts at _fd_offset_ in that dma-buf, not at 0.

*IBV_REG_MR_MASK_IOVA*
	Requests name the first byte as _iova_. The default is _addr_, or the offset
	in the dma-buf.

*IBV_REG_MR_MASK_BUF*
	_addr_ lies in _buf_, from *ibv_alloc_buf*(3).

*IBV_REG_MR_MASK_DMAH*
	_dmah_ is a DMA handle. No device has them.

*ibv_dereg_mr*(3) destroys the region.

# RETURN VALUE

The region, or NULL with _errno_ set.

# ERRORS

Those of *ibv_reg_mr*(3), and:

*EINVAL*
	_mr_init_attr_ is NULL; _comp_mask_ has an undefined bit, both sources or
	neither, an offset without a dma-buf, or a buffer with one; _buf_ is NULL,
	is another PD's, or does not contain the range; or _fd_ is not a dma-buf.

*EBADF*
	_fd_ is not open.

*EOPNOTSUPP*
	A DMA handle is given; or a dma-buf is, and the device or the kernel cannot
	register one. soft0, rxe and siw cannot.

A kernel driver may give other values. *verbena_last_error*(3) names the cause.

# NOTES

To receive into a dma-buf on mlx5, set *MLX5_SCATTER_TO_CQE=0*. Otherwise a
small message arrives inside its completion, from where the CPU would have to
copy it.

# SEE ALSO

*ibv_alloc_buf*(3), *ibv_alloc_dmah*(3), *ibv_reg_mr*(3)
