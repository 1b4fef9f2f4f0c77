/* The tables that inline verbs read, and the verbs that no device has. */
#include "tests/unit/fixture.h"

#define assert_refused(result, verb, ...)                                                          \
	assert_fails(verb(__VA_ARGS__), result, EOPNOTSUPP, #verb ": not supported by ")

TEST(every_slot_of_the_extended_table_is_filled)
{
	const struct verbs_context *verbs = &vb_context_of(the.context)->verbs;
	size_t empty = 0;

	assert_ptr_equal(verbs_get_ctx(the.context), verbs);
	assert_int_equal(verbs->sz, sizeof(*verbs));
	for (size_t at = 0; at <= offsetof(struct verbs_context, close_xrcd);
	     at += sizeof(void *)) {
		void *slot;

		memcpy(&slot, (const char *)verbs + at, sizeof(slot));
		empty += !slot;
	}
	/* These three are not verbs. */
	assert_true(!verbs->priv && !verbs->ABI_placeholder1 && !verbs->ABI_placeholder2);
	assert_int_equal(empty, 3);
}

TEST(the_data_path_goes_straight_to_the_provider)
{
	const struct vb_data_ops *data = &the.device->ops.data;
	const struct ibv_context_ops *ops = &the.context->ops;

	assert_ptr_equal(ops->post_send, data->post_send);
	assert_ptr_equal(ops->post_recv, data->post_recv);
	assert_ptr_equal(ops->post_srq_recv, data->post_srq_recv);
	assert_ptr_equal(ops->poll_cq, data->poll_cq);
	assert_ptr_equal(ops->req_notify_cq, data->req_notify_cq);
}

TEST(data_ops_that_a_provider_lacks_refuse)
{
	struct ibv_send_wr send, *bad_send = NULL;
	struct ibv_recv_wr recv, *bad_recv = NULL, *bad_shared = NULL;
	struct ibv_qp qp;
	struct ibv_srq srq;
	struct ibv_cq cq;

	memset(&the.device->ops.data, 0, sizeof(the.device->ops.data));
	qp.context = srq.context = cq.context = ibv_open_device(the.context->device);
	assert_refused(EOPNOTSUPP, ibv_post_send, &qp, &send, &bad_send);
	assert_ptr_equal(bad_send, &send);
	assert_refused(EOPNOTSUPP, ibv_post_recv, &qp, &recv, &bad_recv);
	assert_ptr_equal(bad_recv, &recv);
	assert_refused(EOPNOTSUPP, ibv_post_srq_recv, &srq, &recv, &bad_shared);
	assert_ptr_equal(bad_shared, &recv);
	assert_refused(-EOPNOTSUPP, ibv_poll_cq, &cq, 0, NULL);
	assert_refused(EOPNOTSUPP, ibv_req_notify_cq, &cq, 0);
	assert_int_equal(ibv_close_device(qp.context), 0);
}

#define AN(type) (&(struct type){ .context = the.context })

TEST(inline_verbs_refuse_under_their_own_names)
{
	struct ibv_mw mw = { .context = the.context, .type = IBV_MW_TYPE_1 };
	struct ibv_ops_wr op, *bad_op = NULL;

	assert_refused(NULL, ibv_alloc_mw, the.pd, IBV_MW_TYPE_1);
	assert_refused(EOPNOTSUPP, ibv_bind_mw, the.qp, &mw, &(struct ibv_mw_bind){ 0 });
	assert_refused(EOPNOTSUPP, ibv_dealloc_mw, &mw);
	assert_refused(EOPNOTSUPP, ibv_post_srq_ops, the.srq, &op, &bad_op);
	assert_ptr_equal(bad_op, &op);
	assert_refused(EOPNOTSUPP, ibv_modify_cq, the.cq, NULL);
	assert_refused(EOPNOTSUPP, ibv_modify_qp_rate_limit, the.qp, NULL);
	assert_refused(EOPNOTSUPP, ibv_query_rt_values_ex, the.context, NULL);
	assert_refused(NULL, ibv_alloc_null_mr, the.pd);
	assert_refused(EOPNOTSUPP, ibv_advise_mr, the.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, NULL,
		       0);
	assert_refused(NULL, ibv_alloc_dm, the.context, NULL);
	assert_refused(NULL, ibv_reg_dm_mr, the.pd, AN(ibv_dm), 0, 0, 0);
	assert_refused(EOPNOTSUPP, ibv_free_dm, AN(ibv_dm));
	assert_refused(NULL, ibv_alloc_td, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_dealloc_td, AN(ibv_td));
	assert_refused(NULL, ibv_alloc_parent_domain, the.context, NULL);
	assert_refused(NULL, ibv_open_xrcd, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_close_xrcd, AN(ibv_xrcd));
	assert_refused(NULL, ibv_open_qp, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_get_srq_num, the.srq, NULL);
	assert_refused(NULL, ibv_create_wq, the.context, &(struct ibv_wq_init_attr){ 0 });
	assert_refused(EOPNOTSUPP, ibv_modify_wq, AN(ibv_wq), NULL);
	assert_refused(EOPNOTSUPP, ibv_destroy_wq, AN(ibv_wq));
	assert_refused(NULL, ibv_create_rwq_ind_table, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_destroy_rwq_ind_table, AN(ibv_rwq_ind_table));
	assert_refused(NULL, ibv_create_flow, the.qp, NULL);
	assert_refused(EOPNOTSUPP, ibv_destroy_flow, AN(ibv_flow));
	assert_refused(NULL, ibv_create_flow_action_esp, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_modify_flow_action_esp, AN(ibv_flow_action), NULL);
	assert_refused(EOPNOTSUPP, ibv_destroy_flow_action, AN(ibv_flow_action));
	assert_refused(NULL, ibv_create_counters, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_attach_counters_point_flow, AN(ibv_counters), NULL, NULL);
	assert_refused(EOPNOTSUPP, ibv_read_counters, AN(ibv_counters), NULL, 0, 0);
	assert_refused(EOPNOTSUPP, ibv_destroy_counters, AN(ibv_counters));
}

TEST(exported_verbs_refuse_in_their_own_conventions)
{
	assert_refused(EOPNOTSUPP, ibv_attach_mcast, the.qp, NULL, 0);
	assert_refused(EOPNOTSUPP, ibv_detach_mcast, the.qp, NULL, 0);
	assert_refused(EOPNOTSUPP, ibv_set_ece, the.qp, NULL);
	assert_refused(EOPNOTSUPP, ibv_query_ece, the.qp, NULL);
	assert_refused(NULL, ibv_qp_to_qp_ex, the.qp);
	assert_fails(ibv_import_device(-1), NULL, EBADF, "ibv_import_device: descriptor -1");
	assert_refused(NULL, ibv_import_pd, the.context, 0);
	assert_refused(NULL, ibv_import_mr, the.pd, 0);
	assert_refused(NULL, ibv_import_dm, the.context, 0);
	assert_refused(NULL, ibv_alloc_dmah, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_dealloc_dmah, AN(ibv_dmah));
	assert_refused(-1, ibv_dm_export_dmabuf_fd, AN(ibv_dm));
	assert_refused(IBV_REREG_MR_ERR_INPUT, ibv_rereg_mr, AN(ibv_mr), 0, NULL, NULL, 0, 0);
	assert_refused(EOPNOTSUPP, ibv_query_comp_cntr_caps, the.context, NULL);
	assert_refused(NULL, ibv_create_comp_cntr, the.context, NULL);
	assert_refused(EOPNOTSUPP, ibv_destroy_comp_cntr, AN(ibv_comp_cntr));
	assert_refused(EOPNOTSUPP, ibv_set_comp_cntr, AN(ibv_comp_cntr), 0);
	assert_refused(EOPNOTSUPP, ibv_set_err_comp_cntr, AN(ibv_comp_cntr), 0);
	assert_refused(EOPNOTSUPP, ibv_inc_comp_cntr, AN(ibv_comp_cntr), 0);
	assert_refused(EOPNOTSUPP, ibv_inc_err_comp_cntr, AN(ibv_comp_cntr), 0);
	assert_refused(EOPNOTSUPP, ibv_read_comp_cntr, AN(ibv_comp_cntr), &(uint64_t){ 0 });
	assert_refused(EOPNOTSUPP, ibv_read_err_comp_cntr, AN(ibv_comp_cntr), &(uint64_t){ 0 });
	assert_refused(EOPNOTSUPP, ibv_qp_attach_comp_cntr, the.qp, NULL, NULL);
	assert_int_equal(ibv_query_qp_data_in_order(the.qp, IBV_WR_SEND, 0), 0);

	ibv_unimport_pd(the.pd);
	assert_contains(verbena_last_error(), "ibv_unimport_pd: not supported by fake0");
	assert_int_equal(script->calls, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_DEVICE(every_slot_of_the_extended_table_is_filled),
		WITH_DEVICE(the_data_path_goes_straight_to_the_provider),
		WITH_DEVICE(data_ops_that_a_provider_lacks_refuse),
		WITH_DEVICE(inline_verbs_refuse_under_their_own_names),
		WITH_DEVICE(exported_verbs_refuse_in_their_own_conventions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
