/* Finding and opening devices. */
#ifndef INFINIBAND_VERBS_DEVICE_H
#define INFINIBAND_VERBS_DEVICE_H

#include <infiniband/verbs/context.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ibv_node_type {
	IBV_NODE_UNKNOWN = -1,
	IBV_NODE_CA = 1,
	IBV_NODE_SWITCH = 2,
	IBV_NODE_ROUTER = 3,
	IBV_NODE_RNIC = 4,
	IBV_NODE_USNIC = 5,
	IBV_NODE_USNIC_UDP = 6,
	IBV_NODE_UNSPECIFIED = 7,
};

enum ibv_transport_type {
	IBV_TRANSPORT_UNKNOWN = -1,
	IBV_TRANSPORT_IB = 0,
	IBV_TRANSPORT_IWARP = 1,
	IBV_TRANSPORT_USNIC = 2,
	IBV_TRANSPORT_USNIC_UDP = 3,
	IBV_TRANSPORT_UNSPECIFIED = 4,
};

enum {
	IBV_SYSFS_NAME_MAX = 64,
	IBV_SYSFS_PATH_MAX = 256,
};

/* Only holds its place. */
struct _ibv_device_ops {
	struct ibv_context *(*_dummy1)(struct ibv_device *device, int cmd_fd);
	void (*_dummy2)(struct ibv_context *context);
};

struct ibv_device {
	struct _ibv_device_ops _ops;
	enum ibv_node_type node_type;
	enum ibv_transport_type transport_type;
	char name[IBV_SYSFS_NAME_MAX];	     /* such as "mlx5_0" or "soft0" */
	char dev_name[IBV_SYSFS_NAME_MAX];   /* its node in /dev/infiniband, such as "uverbs0" */
	char dev_path[IBV_SYSFS_PATH_MAX];   /* that node's sysfs directory */
	char ibdev_path[IBV_SYSFS_PATH_MAX]; /* the device's sysfs directory */
};

/*
 * A NULL-terminated array; `num_devices` may be NULL. Once the array is freed, only the devices
 * that are open stay valid. RDMA_STATIC_PROVIDERS has no effect: the static library has every
 * provider built in.
 */
struct ibv_device **ibv_get_device_list(int *num_devices);
void ibv_free_device_list(struct ibv_device **list);

const char *ibv_get_device_name(struct ibv_device *device);
__be64 ibv_get_device_guid(struct ibv_device *device);
const char *ibv_node_type_str(enum ibv_node_type node_type);

/* The kernel's index for the device, or -1 if it has none. */
int ibv_get_device_index(struct ibv_device *device);

struct ibv_context *ibv_open_device(struct ibv_device *device);

/* Opens the context behind a copy of another context's cmd_fd. */
struct ibv_context *ibv_import_device(int cmd_fd);

/* Returns 0 or -1. */
int ibv_close_device(struct ibv_context *context);

enum ibv_fork_status {
	IBV_FORK_DISABLED = 0,
	IBV_FORK_ENABLED = 1,
	IBV_FORK_UNNEEDED = 2, /* fork is safe without ibv_fork_init() */
};

/* Keeps pinned pages safe across fork. Call it before registering any memory. */
int ibv_fork_init(void);
enum ibv_fork_status ibv_is_fork_initialized(void);

enum ibv_values_mask {
	IBV_VALUES_MASK_RAW_CLOCK = 1 << 0,
	IBV_VALUES_MASK_RESERVED = 1 << 1,
};

struct ibv_values_ex {
	uint32_t comp_mask; /* enum ibv_values_mask: wanted on entry, filled on return */
	struct timespec raw_clock;
};

/* Reads the device's clock. */
static inline int ibv_query_rt_values_ex(struct ibv_context *context, struct ibv_values_ex *values)
{
	struct verbs_context *table = verbs_get_ctx_op(context, query_rt_values);

	return table ? table->query_rt_values(context, values) : EOPNOTSUPP;
}

#ifdef __cplusplus
}
#endif

#endif
