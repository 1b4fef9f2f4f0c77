/* Opening a device, and asking about it. */
#ifndef VERBENA_MLX5DV_DEVICE_H
#define VERBENA_MLX5DV_DEVICE_H

#include <infiniband/mlx5dv/capabilities.h>

#ifdef __cplusplus
extern "C" {
#endif

enum mlx5dv_context_attr_flags {
	MLX5DV_CONTEXT_FLAGS_DEVX = 1 << 0,
};

enum mlx5dv_context_attr_comp_mask {
	MLX5DV_CONTEXT_ATTR_MASK_FD_ARRAY = 1 << 0,
};

struct mlx5dv_context_attr {
	uint32_t flags;
	uint64_t comp_mask;
	struct ibv_fd_arr *fds;
};

bool mlx5dv_is_supported(struct ibv_device *device);
/* `attr` may be NULL. Its one flag, for DEVX, is refused. */
struct ibv_context *mlx5dv_open_device(struct ibv_device *device, struct mlx5dv_context_attr *attr);
int mlx5dv_query_device(struct ibv_context *ctx_in, struct mlx5dv_context *attrs_out);

/* `flags` then tells which fields are valid. Only a port of an embedded switch has any. */
int _mlx5dv_query_port(struct ibv_context *context, uint32_t port_num, struct mlx5dv_port *info,
		       size_t info_len);

static inline int mlx5dv_query_port(struct ibv_context *context, uint32_t port_num,
				    struct mlx5dv_port *info)
{
	return _mlx5dv_query_port(context, port_num, info, sizeof(*info));
}

/* From then on, the rings and doorbell records of new queues lie in memory that `alloc` gives. */
struct mlx5dv_ctx_allocators {
	void *(*alloc)(size_t size, void *priv_data);
	void (*free)(void *ptr, void *priv_data);
	void *data;
};

enum mlx5dv_set_ctx_attr_type {
	MLX5DV_CTX_ATTR_BUF_ALLOCATORS = 1,
};

int mlx5dv_set_context_attr(struct ibv_context *context, enum mlx5dv_set_ctx_attr_type type,
			    void *attr);

/* Kinds of memory, as told to a parent domain's allocator. */
#define VERBENA_MLX5_RESOURCE(number) ((uint64_t)RDMA_DRIVER_MLX5 << 32 | (number))
#define MLX5DV_RES_TYPE_QP VERBENA_MLX5_RESOURCE(1)
#define MLX5DV_RES_TYPE_RWQ VERBENA_MLX5_RESOURCE(2)
#define MLX5DV_RES_TYPE_DBR VERBENA_MLX5_RESOURCE(3)
#define MLX5DV_RES_TYPE_SRQ VERBENA_MLX5_RESOURCE(4)
#define MLX5DV_RES_TYPE_CQ VERBENA_MLX5_RESOURCE(5)

/* A moment, in the adapter's cycles and in the time of day, and the rate between the two. */
struct mlx5dv_clock_info {
	uint64_t nsec;
	uint64_t last_cycles;
	uint64_t frac;
	uint32_t mult;
	uint32_t shift;
	uint64_t mask;
};

int mlx5dv_get_clock_info(struct ibv_context *context, struct mlx5dv_clock_info *clock_info);

/* The counter wraps, so a timestamp is taken to lie on the nearer side of that moment. */
static inline uint64_t mlx5dv_ts_to_ns(struct mlx5dv_clock_info *info, uint64_t timestamp)
{
	uint64_t later = (timestamp - info->last_cycles) & info->mask;
	uint64_t earlier = (info->last_cycles - timestamp) & info->mask;

	if (later <= info->mask / 2)
		return info->nsec + ((later * info->mult + info->frac) >> info->shift);
	return info->nsec - ((earlier * info->mult - info->frac) >> info->shift);
}

/* Refused: driving an adapter through VFIO, with no kernel driver. */

enum mlx5dv_vfio_context_attr_flags {
	MLX5DV_VFIO_CTX_FLAGS_INIT_LINK_DOWN = 1 << 0,
};

struct mlx5dv_vfio_context_attr {
	const char *pci_name;
	uint32_t flags;
	uint64_t comp_mask;
};

struct ibv_device **mlx5dv_get_vfio_device_list(struct mlx5dv_vfio_context_attr *attr);
int mlx5dv_vfio_get_events_fd(struct ibv_context *ibctx);
int mlx5dv_vfio_process_events(struct ibv_context *context);

#ifdef __cplusplus
}
#endif

#endif
