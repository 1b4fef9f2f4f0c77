/*
 * Direct verbs for mlx5, with the names, values and layouts of rdma-core 65. Link with -lmlx5.
 * Include this file: the split into parts below is Verbena's own, and may change.
 *
 * What is marked "refused" is declared so that programs build. It fails with EOPNOTSUPP, as does
 * any call on a device that is not an mlx5.
 */
#ifndef _MLX5DV_H_
#define _MLX5DV_H_

#include <infiniband/mlx5dv/builders.h>
#include <infiniband/mlx5dv/capabilities.h>
#include <infiniband/mlx5dv/commands.h>
#include <infiniband/mlx5dv/cqe.h>
#include <infiniband/mlx5dv/crypto.h>
#include <infiniband/mlx5dv/device.h>
#include <infiniband/mlx5dv/devx.h>
#include <infiniband/mlx5dv/flow.h>
#include <infiniband/mlx5dv/memory.h>
#include <infiniband/mlx5dv/objects.h>
#include <infiniband/mlx5dv/queues.h>
#include <infiniband/mlx5dv/scheduling.h>
#include <infiniband/mlx5dv/steering.h>
#include <infiniband/mlx5dv/umr.h>
#include <infiniband/mlx5dv/wqe.h>

#endif
