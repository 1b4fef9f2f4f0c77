/* What all parts of <infiniband/mlx5dv.h> need. */
#ifndef VERBENA_MLX5DV_BASE_H
#define VERBENA_MLX5DV_BASE_H

#include <endian.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include <infiniband/mlx5_api.h>
#include <infiniband/tm_types.h>
#include <infiniband/verbs.h>

#define MLX5DV_ALWAYS_INLINE inline __attribute__((always_inline))

/* Strict C hides htobe32() and its like. Each of these converts in either direction. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define VERBENA_BE(bits, value) __builtin_bswap##bits(value)
#else
#define VERBENA_BE(bits, value) (value)
#endif

struct mlx5_wqe_av;
struct mlx5dv_crypto_attr;
struct mlx5dv_crypto_login_obj;
struct mlx5dv_dek;
struct mlx5dv_devx_obj;
struct mlx5dv_dr_action;
struct mlx5dv_dr_domain;
struct mlx5dv_dr_matcher;
struct mlx5dv_dr_rule;
struct mlx5dv_dr_table;
struct mlx5dv_flow_matcher;
struct mlx5dv_mkey;
struct mlx5dv_mkey_conf_attr;
struct mlx5dv_mr_interleaved;
struct mlx5dv_qp_ex;
struct mlx5dv_sched_leaf;
struct mlx5dv_sched_node;
struct mlx5dv_sig_block_attr;

#endif
