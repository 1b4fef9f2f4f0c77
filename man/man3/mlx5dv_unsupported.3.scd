mlx5dv_unsupported(3)

# NAME

mlx5dv_unsupported, efadv_cq_from_ibv_cq_ex, efadv_create_comp_cntr,
efadv_create_cq, efadv_create_driver_qp, efadv_create_qp_ex,
efadv_get_max_rq_depth, efadv_get_max_sq_depth, efadv_qp_from_ibv_qp_ex,
efadv_query_ah, efadv_query_cq, efadv_query_device, efadv_query_mr,
efadv_query_qp_wqs, hnsdv_create_qp, hnsdv_is_supported, hnsdv_query_device,
ionic_dv_ctx_get_udma_count, ionic_dv_ctx_get_udma_mask,
ionic_dv_pd_get_udma_mask, ionic_dv_pd_set_rqcmb, ionic_dv_pd_set_sqcmb,
ionic_dv_pd_set_udma_mask, manadv_alloc_pd, manadv_init_obj,
manadv_set_context_attr, mlx4dv_create_qp, mlx4dv_init_obj, mlx4dv_query_device,
mlx4dv_set_context_attr, mlx5dv_alloc_dm, mlx5dv_alloc_var, mlx5dv_create_flow,
mlx5dv_create_flow_action_esp, mlx5dv_create_flow_action_modify_header,
mlx5dv_create_flow_action_packet_reformat, mlx5dv_create_flow_matcher,
mlx5dv_create_mkey, mlx5dv_create_steering_anchor, mlx5dv_create_wq,
mlx5dv_crypto_login, mlx5dv_crypto_login_create, mlx5dv_crypto_login_destroy,
mlx5dv_crypto_login_query, mlx5dv_crypto_login_query_state,
mlx5dv_crypto_logout, mlx5dv_dci_stream_id_reset, mlx5dv_dek_create,
mlx5dv_dek_destroy, mlx5dv_dek_query, mlx5dv_destroy_flow_matcher,
mlx5dv_destroy_mkey, mlx5dv_destroy_steering_anchor,
mlx5dv_devx_alloc_msi_vector, mlx5dv_devx_alloc_uar, mlx5dv_devx_cq_modify,
mlx5dv_devx_cq_query, mlx5dv_devx_create_cmd_comp, mlx5dv_devx_create_eq,
mlx5dv_devx_create_event_channel, mlx5dv_devx_destroy_cmd_comp,
mlx5dv_devx_destroy_eq, mlx5dv_devx_destroy_event_channel,
mlx5dv_devx_free_msi_vector, mlx5dv_devx_free_uar, mlx5dv_devx_general_cmd,
mlx5dv_devx_get_async_cmd_comp, mlx5dv_devx_get_event,
mlx5dv_devx_ind_tbl_modify, mlx5dv_devx_ind_tbl_query, mlx5dv_devx_obj_create,
mlx5dv_devx_obj_destroy, mlx5dv_devx_obj_export, mlx5dv_devx_obj_import,
mlx5dv_devx_obj_modify, mlx5dv_devx_obj_query, mlx5dv_devx_obj_query_async,
mlx5dv_devx_obj_unimport, mlx5dv_devx_qp_modify, mlx5dv_devx_qp_query,
mlx5dv_devx_query_eqn, mlx5dv_devx_srq_modify, mlx5dv_devx_srq_query,
mlx5dv_devx_subscribe_devx_event, mlx5dv_devx_subscribe_devx_event_fd,
mlx5dv_devx_uar_export_dmabuf_fd, mlx5dv_devx_umem_dereg,
mlx5dv_devx_umem_export, mlx5dv_devx_umem_import, mlx5dv_devx_umem_reg,
mlx5dv_devx_umem_reg_ex, mlx5dv_devx_umem_unimport, mlx5dv_devx_wq_modify,
mlx5dv_devx_wq_query, mlx5dv_dm_map_op_addr, mlx5dv_dr_action_create_aso,
mlx5dv_dr_action_create_default_miss, mlx5dv_dr_action_create_dest_array,
mlx5dv_dr_action_create_dest_devx_tir, mlx5dv_dr_action_create_dest_ib_port,
mlx5dv_dr_action_create_dest_ibv_qp, mlx5dv_dr_action_create_dest_root_table,
mlx5dv_dr_action_create_dest_table, mlx5dv_dr_action_create_dest_vport,
mlx5dv_dr_action_create_drop, mlx5dv_dr_action_create_flow_counter,
mlx5dv_dr_action_create_flow_meter, mlx5dv_dr_action_create_flow_sampler,
mlx5dv_dr_action_create_modify_header, mlx5dv_dr_action_create_packet_reformat,
mlx5dv_dr_action_create_pop_vlan, mlx5dv_dr_action_create_push_vlan,
mlx5dv_dr_action_create_tag, mlx5dv_dr_action_destroy,
mlx5dv_dr_action_modify_aso, mlx5dv_dr_action_modify_flow_meter,
mlx5dv_dr_aso_other_domain_link, mlx5dv_dr_aso_other_domain_unlink,
mlx5dv_dr_domain_allow_duplicate_rules, mlx5dv_dr_domain_create,
mlx5dv_dr_domain_destroy, mlx5dv_dr_domain_set_reclaim_device_memory,
mlx5dv_dr_domain_sync, mlx5dv_dr_matcher_create, mlx5dv_dr_matcher_destroy,
mlx5dv_dr_matcher_set_layout, mlx5dv_dr_rule_create, mlx5dv_dr_rule_destroy,
mlx5dv_dr_table_create, mlx5dv_dr_table_destroy, mlx5dv_dump_dr_domain,
mlx5dv_dump_dr_matcher, mlx5dv_dump_dr_rule, mlx5dv_dump_dr_table,
mlx5dv_free_var, mlx5dv_get_data_direct_sysfs_path, mlx5dv_get_export_sizes,
mlx5dv_get_vfio_device_list, mlx5dv_map_ah_to_qp, mlx5dv_mkey_check,
mlx5dv_modify_qp_lag_port, mlx5dv_modify_qp_sched_elem,
mlx5dv_modify_qp_udp_sport, mlx5dv_pp_alloc, mlx5dv_pp_free,
mlx5dv_qp_cancel_posted_send_wrs, mlx5dv_query_qp_lag_port,
mlx5dv_reg_dmabuf_mr, mlx5dv_reserved_qpn_alloc, mlx5dv_reserved_qpn_dealloc,
mlx5dv_sched_leaf_create, mlx5dv_sched_leaf_destroy, mlx5dv_sched_leaf_modify,
mlx5dv_sched_node_create, mlx5dv_sched_node_destroy, mlx5dv_sched_node_modify,
mlx5dv_var_export, mlx5dv_var_import, mlx5dv_var_unimport,
mlx5dv_vfio_get_events_fd, mlx5dv_vfio_process_events, mlx5dv_wr_memcpy,
mlx5dv_wr_mkey_configure, mlx5dv_wr_mr_interleaved, mlx5dv_wr_mr_list,
mlx5dv_wr_raw_wqe, mlx5dv_wr_set_mkey_access_flags, mlx5dv_wr_set_mkey_crypto,
mlx5dv_wr_set_mkey_layout_interleaved, mlx5dv_wr_set_mkey_layout_list,
mlx5dv_wr_set_mkey_sig_block - vendor calls that Verbena refuses

# SYNOPSIS

```
#include <infiniband/mlx5dv.h>
```

# DESCRIPTION

libmlx5, libefa, libhns, libionic, libmana and libmlx4 export these so that a
program that is linked to them loads, and can fall back to standard verbs. Each
fails on every device.

For mlx5 they cover DEVX, flow matchers and software steering, crypto, indirect
keys and signatures, device memory, work queues, pacing and scheduling, LAG
ports, and VFIO. The other libraries have nothing else, and no header.

# RETURN VALUE

A call that returns a pointer gives NULL, and one that returns int gives
*EOPNOTSUPP*, except as follows.

The negated value
	*efadv_get_max_rq_depth*(), *efadv_get_max_sq_depth*(),
	*mlx5dv_qp_cancel_posted_send_wrs*()

Minus one
	*mlx5dv_devx_get_event*(), *mlx5dv_devx_uar_export_dmabuf_fd*(),
	*mlx5dv_vfio_get_events_fd*()

Zero, or false
	*hnsdv_is_supported*(), *ionic_dv_ctx_get_udma_count*(),
	*ionic_dv_ctx_get_udma_mask*(), *ionic_dv_pd_get_udma_mask*()

*mlx5dv_get_export_sizes*() sets the sizes to zero. A builder such as
*mlx5dv_wr_memcpy*() fails its batch, and *ibv_wr_complete*(3) returns the
error.

# ERRORS

*EOPNOTSUPP*
	Always. Every call but the builders sets _errno_, whatever it returns.

# SEE ALSO

*mlx5dv_open_device*(3), *mlx5dv_create_qp*(3), *mlx5dv_init_obj*(3),
*verbena*(7)
