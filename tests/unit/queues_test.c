/* Creating, changing and destroying CQs, SRQs and QPs. */
#include "tests/unit/fixture.h"

static int cookie;

TEST(a_cq_gets_its_public_fields)
{
	struct ibv_cq *cq = ibv_create_cq(the.context, 5, &cookie, the.channel, 1);

	assert_non_null(cq);
	assert_ptr_equal(cq->context, the.context);
	assert_ptr_equal(cq->channel, the.channel);
	assert_ptr_equal(cq->cq_context, &cookie);
	assert_int_equal(cq->cqe, 5 + FAKE_SPARE);
	assert_int_equal(pthread_mutex_trylock(&cq->mutex), 0);
	pthread_mutex_unlock(&cq->mutex);
	assert_false(script->cq_extended);
	assert_int_equal(script->cq.comp_vector, 1);
	assert_int_equal(script->cq.wc_flags, IBV_WC_STANDARD_FLAGS);
	assert_int_equal(ibv_resize_cq(cq, 9), 0);
	assert_int_equal(cq->cqe, 9 + FAKE_SPARE);
	assert_int_equal(ibv_destroy_cq(cq), 0);
}

TEST(bad_cq_arguments_do_not_reach_the_provider)
{
	assert_fails(ibv_create_cq(the.context, 0, NULL, NULL, 0), NULL, EINVAL, "cqe is 0");
	assert_fails(ibv_create_cq(the.context, -5, NULL, NULL, 0), NULL, EINVAL, "cqe is -5");
	assert_fails(ibv_resize_cq(the.cq, -1), EINVAL, EINVAL, "ibv_resize_cq: cqe is -1");
	assert_fails(ibv_create_cq(the.context, 1, NULL, NULL, FAKE_VECTORS), NULL, EINVAL,
		     "comp_vector is 2; it must be 0 to 1");
	assert_fails(ibv_create_cq(the.context, 1, NULL, NULL, -1), NULL, EINVAL, "vector is -1");
	assert_fails(ibv_create_cq(the.other_context, 1, NULL, the.channel, 0), NULL, EINVAL,
		     "channel belongs to another context");
	assert_int_equal(script->calls, 0);
}

TEST(an_extended_cq_reads_only_what_its_mask_names)
{
	struct ibv_cq_init_attr_ex *old =
		at_page_end(offsetof(struct ibv_cq_init_attr_ex, parent_domain));
	struct ibv_cq_init_attr_ex attr = { .cqe = 1, .flags = 4 };

	old->cqe = 2;
	old->flags = 0xbad;
	old->wc_flags = IBV_WC_EX_WITH_IMM;
	assert_int_equal(ibv_destroy_cq(ibv_cq_ex_to_cq(ibv_create_cq_ex(the.context, old))), 0);
	assert_true(script->cq_extended);
	assert_int_equal(script->cq.flags, 0);
	assert_int_equal(script->cq.wc_flags, IBV_WC_EX_WITH_IMM);

	attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
	assert_fails(ibv_create_cq_ex(the.context, &attr), NULL, EOPNOTSUPP, ": flags has");
	attr.comp_mask = 4;
	assert_fails(ibv_create_cq_ex(the.context, &attr), NULL, EINVAL, "comp_mask has");
	attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD;
	assert_fails(ibv_create_cq_ex(the.context, &attr), NULL, EINVAL, "parent_domain is NULL");
	attr.parent_domain = the.other_pd;
	assert_fails(ibv_create_cq_ex(the.context, &attr), NULL, EINVAL, "another context");
	attr.wc_flags = 1 << 12;
	assert_fails(ibv_create_cq_ex(the.context, &attr), NULL, EOPNOTSUPP, "wc_flags has");
}

TEST(a_channel_outlives_its_cqs)
{
	struct ibv_cq *cq = ibv_create_cq(the.context, 1, NULL, the.channel, 0);

	script->error = EBUSY;
	assert_null(ibv_create_cq(the.context, 1, NULL, the.channel, 0));
	assert_int_equal(ibv_destroy_cq(cq), EBUSY);
	script->error = 0;
	assert_fails(ibv_destroy_comp_channel(the.channel), EBUSY, EBUSY, "still used by 1 CQ");
	assert_int_equal(ibv_destroy_cq(cq), 0);
	assert_int_equal(ibv_destroy_comp_channel(the.channel), 0);
	the.channel = NULL;
}

TEST(an_srq_reports_its_real_capacities)
{
	struct ibv_srq_init_attr *init = at_page_end(sizeof(*init));
	struct ibv_srq *srq;

	*init = (struct ibv_srq_init_attr){ &cookie, { .max_wr = 10, .max_sge = 2 } };
	srq = ibv_create_srq(the.pd, init);
	assert_non_null(srq);
	assert_int_equal(init->attr.max_wr, 10 + FAKE_SPARE);
	assert_int_equal(init->attr.max_sge, 2 + FAKE_SPARE);
	assert_ptr_equal(srq->context, the.context);
	assert_ptr_equal(srq->srq_context, &cookie);
	assert_ptr_equal(srq->pd, the.pd);
	assert_ptr_equal(script->srq.pd, the.pd);
	assert_int_equal(script->srq.srq_type, IBV_SRQT_BASIC);
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

TEST(an_extended_srq_reads_only_what_its_mask_names)
{
	struct ibv_srq_init_attr_ex attr;

	fill_pattern(&attr, sizeof(attr));
	attr.comp_mask = IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ;
	attr.pd = the.pd;
	attr.cq = the.cq;
	attr.attr.max_wr = 1;
	assert_int_equal(ibv_destroy_srq(ibv_create_srq_ex(the.context, &attr)), 0);
	assert_int_equal(attr.attr.max_wr, 1 + FAKE_SPARE);
	assert_ptr_equal(script->srq.cq, the.cq);
	assert_int_equal(script->srq.srq_type, IBV_SRQT_BASIC);
	assert_true(!script->srq.xrcd && !script->srq.tm_cap.max_ops);

	attr.cq = the.other_cq;
	assert_fails(ibv_create_srq_ex(the.context, &attr), NULL, EINVAL, "cq belongs to another");
	attr.comp_mask = IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_TYPE;
	assert_fails(ibv_create_srq_ex(the.context, &attr), NULL, EINVAL, "srq_type is");
	attr.comp_mask = 0;
	assert_fails(ibv_create_srq_ex(the.context, &attr), NULL, EINVAL,
		     "lacks IBV_SRQ_INIT_ATTR_PD");
	attr.comp_mask = IBV_SRQ_INIT_ATTR_RESERVED;
	assert_fails(ibv_create_srq_ex(the.context, &attr), NULL, EINVAL, "undefined bits 0x20");
}

TEST(an_srq_is_modified_and_queried)
{
	struct ibv_srq_attr set = { .srq_limit = 6 }, got;

	assert_int_equal(ibv_modify_srq(the.srq, &set, IBV_SRQ_LIMIT), 0);
	assert_int_equal(script->mask, IBV_SRQ_LIMIT);
	assert_int_equal(ibv_query_srq(the.srq, &got), 0);
	assert_int_equal(got.srq_limit, 6);
	assert_fails(ibv_modify_srq(the.srq, &set, 4), EINVAL, EINVAL, "undefined bits 0x4");
}

static struct ibv_qp_init_attr_ex good_qp(void)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = the.cq,
		.recv_cq = the.cq,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = the.pd,
	};
}

TEST(a_qp_gets_its_public_fields_and_real_capacities)
{
	struct ibv_cq *recv_cq = ibv_create_cq(the.context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr *init = at_page_end(sizeof(*init));
	struct ibv_qp_init_attr queried;
	struct ibv_qp_attr attr;
	struct ibv_qp *qp;

	/* Where the extended structure has its mask, this one has padding. */
	memset(init, 0xff, sizeof(*init));
	init->qp_context = &cookie;
	init->send_cq = the.cq;
	init->recv_cq = recv_cq;
	init->srq = the.srq;
	init->cap = (struct ibv_qp_cap){ 1, 2, 3, 4, 5 };
	init->qp_type = IBV_QPT_UD;
	init->sq_sig_all = 1;
	qp = ibv_create_qp(the.pd, init);
	assert_non_null(qp);
	assert_memory_equal(&init->cap,
			    (&(struct ibv_qp_cap){ 1 + FAKE_SPARE, 2, 3, 4, 5 + FAKE_SPARE }),
			    sizeof(init->cap));
	assert_int_equal(script->qp.comp_mask, IBV_QP_INIT_ATTR_PD);
	assert_int_equal(script->qp.sq_sig_all, 1);
	assert_true(qp->context == the.context && qp->pd == the.pd && qp->qp_context == &cookie);
	assert_true(qp->send_cq == the.cq && qp->recv_cq == recv_cq && qp->srq == the.srq);
	assert_true(qp->qp_type == IBV_QPT_UD && qp->state == IBV_QPS_RESET);

	assert_int_equal(ibv_query_qp(qp, &attr, IBV_QP_CAP, &queried), 0);
	assert_memory_equal(&queried, init, offsetof(struct ibv_qp_init_attr, cap));
	assert_int_equal(queried.qp_type, IBV_QPT_UD);
	assert_int_equal(queried.cap.max_recv_sge, 4);
	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_cq(recv_cq), 0);
}

TEST(an_extended_qp_reads_only_what_its_mask_names)
{
	const size_t old_size = offsetof(struct ibv_qp_init_attr_ex, rwq_ind_tbl);
	struct ibv_qp_init_attr_ex attr = good_qp(), *old = at_page_end(old_size);

	attr.xrcd = (struct ibv_xrcd *)1;
	attr.max_tso_header = 9;
	attr.create_flags = IBV_QP_CREATE_SCATTER_FCS;
	memcpy(old, &attr, old_size);
	assert_int_equal(ibv_destroy_qp(ibv_create_qp_ex(the.context, old)), 0);
	assert_int_equal(old->cap.max_send_wr, FAKE_SPARE);
	assert_int_equal(script->qp.create_flags, IBV_QP_CREATE_SCATTER_FCS);
	assert_true(!script->qp.xrcd && !script->qp.max_tso_header);
}

TEST(every_field_that_a_mask_names_reaches_the_provider)
{
	struct ibv_rwq_ind_table table = { .context = the.context };
	struct ibv_xrcd xrcd = { .context = the.context };
	struct ibv_srq_init_attr_ex srq = {
		.comp_mask = IBV_SRQ_INIT_ATTR_RESERVED - 1,
		.srq_type = IBV_SRQT_TM,
		.pd = the.pd,
		.xrcd = &xrcd,
		.cq = the.cq,
		.tm_cap.max_ops = 2,
	};
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = (IBV_QP_INIT_ATTR_SEND_OPS_FLAGS << 1) - 1,
		.xrcd = &xrcd,
		.create_flags = IBV_QP_CREATE_SOURCE_QPN,
		.max_tso_header = 3,
		.rwq_ind_tbl = &table,
		.rx_hash_conf.rx_hash_key_len = 4,
		.source_qpn = 5,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	assert_int_equal(ibv_destroy_srq(ibv_create_srq_ex(the.context, &srq)), 0);
	assert_true(script->srq.srq_type == IBV_SRQT_TM && script->srq.xrcd == &xrcd);
	assert_int_equal(script->srq.tm_cap.max_ops, 2);
	assert_int_equal(ibv_destroy_qp(ibv_create_qp_ex(the.context, &qp)), 0);
	assert_true(script->qp.xrcd == &xrcd && script->qp.rwq_ind_tbl == &table);
	assert_int_equal(script->qp.max_tso_header, 3);
	assert_int_equal(script->qp.rx_hash_conf.rx_hash_key_len, 4);
	assert_int_equal(script->qp.source_qpn, 5);
	assert_int_equal(script->qp.send_ops_flags, IBV_QP_EX_WITH_SEND);
}

#define assert_qp_refused(change, error, words)                                                    \
	do {                                                                                       \
		struct ibv_qp_init_attr_ex attr = good_qp();                                       \
		(void)(change);                                                                    \
		assert_fails(ibv_create_qp_ex(the.context, &attr), NULL, error, words);            \
	} while (0)

TEST(bad_qp_arguments_do_not_reach_the_provider)
{
	struct ibv_srq other_srq = { .context = the.other_context };

	assert_qp_refused(attr.send_cq = NULL, EINVAL, "send_cq is NULL");
	assert_qp_refused(attr.recv_cq = NULL, EINVAL, "recv_cq is NULL");
	assert_qp_refused(attr.pd = NULL, EINVAL, "pd is NULL");
	assert_qp_refused(attr.send_cq = the.other_cq, EINVAL, "send_cq belongs to another");
	assert_qp_refused(attr.recv_cq = the.other_cq, EINVAL, "recv_cq belongs to another");
	assert_qp_refused(attr.srq = &other_srq, EINVAL, "srq belongs to another");
	assert_qp_refused(attr.pd = the.other_pd, EINVAL, "pd belongs to another");
	assert_qp_refused(attr.qp_type = 0, EINVAL, "qp_type is 0");
	assert_qp_refused(attr.qp_type = IBV_QPT_XRC_RECV, EINVAL, "IBV_QP_INIT_ATTR_XRCD");
	assert_qp_refused(attr.comp_mask = 0, EINVAL, "lacks IBV_QP_INIT_ATTR_PD");
	assert_qp_refused(attr.comp_mask |= 1 << 7, EOPNOTSUPP,
			  "comp_mask has the undefined bits 0x80");
	assert_qp_refused(attr.create_flags = 1, EOPNOTSUPP, "create_flags has");
	assert_qp_refused(
		(attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS, attr.send_ops_flags = 1 << 13),
		EOPNOTSUPP, "send_ops_flags has");
	assert_int_equal(script->calls, 0);
}

TEST(queues_that_a_qp_lacks_need_no_cq)
{
	struct ibv_qp_init_attr_ex attr = good_qp();

	attr.qp_type = IBV_QPT_XRC_SEND;
	attr.recv_cq = (struct ibv_cq *)1;
	assert_int_equal(ibv_destroy_qp(ibv_create_qp_ex(the.context, &attr)), 0);
	assert_null(script->qp.recv_cq);
}

TEST(the_public_state_follows_modify_and_query)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	struct ibv_qp_init_attr init;

	assert_int_equal(ibv_modify_qp(the.qp, &attr, IBV_QP_PORT), 0);
	script->error = EINVAL;
	assert_int_equal(ibv_modify_qp(the.qp, &attr, IBV_QP_STATE), EINVAL);
	assert_int_equal(the.qp->state, IBV_QPS_RESET);
	script->error = 0;
	assert_int_equal(ibv_modify_qp(the.qp, &attr, IBV_QP_STATE), 0);
	assert_int_equal(the.qp->state, IBV_QPS_INIT);
	script->qp_attr.qp_state = IBV_QPS_ERR;
	assert_int_equal(ibv_query_qp(the.qp, &attr, IBV_QP_STATE, &init), 0);
	assert_int_equal(the.qp->state, IBV_QPS_ERR);
	assert_fails(ibv_modify_qp(the.qp, &attr, 1 << 21), EOPNOTSUPP, EOPNOTSUPP,
		     "undefined bits 0x200000");
}

TEST(sequence_numbers_are_cut_to_24_bits)
{
	struct ibv_qp_attr attr = { .rq_psn = 0x12345678, .sq_psn = 0xff000001 };

	assert_int_equal(ibv_modify_qp(the.qp, &attr, IBV_QP_RQ_PSN | IBV_QP_SQ_PSN), 0);
	assert_int_equal(script->qp_attr.rq_psn, 0x345678);
	assert_int_equal(script->qp_attr.sq_psn, 1);
	assert_int_equal(attr.rq_psn, 0x12345678);
}

TEST(rate_limit_is_touched_only_for_callers_that_know_it)
{
	struct ibv_qp_attr *old = at_page_end(offsetof(struct ibv_qp_attr, rate_limit));
	struct ibv_qp_attr attr = { .rate_limit = 8 };
	struct ibv_qp_init_attr init;

	old->alt_timeout = 3;
	assert_int_equal(ibv_modify_qp(the.qp, old, IBV_QP_ALT_PATH), 0);
	old->alt_timeout = 0;
	assert_int_equal(ibv_query_qp(the.qp, old, IBV_QP_ALT_PATH, &init), 0);
	assert_int_equal(old->alt_timeout, 3);
	assert_int_equal(ibv_query_qp(the.qp, old, -1, &init), 0);

	assert_int_equal(ibv_modify_qp(the.qp, &attr, IBV_QP_RATE_LIMIT), 0);
	attr.rate_limit = 0;
	assert_int_equal(ibv_query_qp(the.qp, &attr, IBV_QP_RATE_LIMIT, &init), 0);
	assert_int_equal(attr.rate_limit, 8);
}

static int post_to_wq(struct ibv_wq *wq, struct ibv_recv_wr *wr,
		      struct ibv_recv_wr **bad_wr VB_UNUSED)
{
	*(uint64_t *)wq->wq_context = wr->wr_id;
	return 0;
}

static int create_wq(struct ibv_context *context VB_UNUSED, struct ibv_wq_init_attr *attr VB_UNUSED,
		     struct ibv_wq **wq)
{
	*wq = test_calloc(1, sizeof(**wq));
	(*wq)->post_recv = post_to_wq;
	return 0;
}

static int destroy_wq(struct ibv_wq *wq)
{
	test_free(wq);
	return 0;
}

/* The inline ibv_create_wq() initialises fields after the layers have seen the WQ. */
TEST(work_queues_are_posted_to_through_a_layer)
{
	struct ibv_wq_init_attr attr = { .wq_type = IBV_WQT_RQ, .max_wr = 4, .max_sge = 1 };
	struct ibv_recv_wr wr = { 0 }, *bad_wr;
	struct ibv_context *context;
	struct ibv_wq *wqs[2];
	uint64_t posted[2];

	the.device->ops.wq = (struct vb_wq_ops){ .create = create_wq, .destroy = destroy_wq };
	setenv("VERBENA_CHECK", "on", 1);
	context = ibv_open_device(the.context->device);
	unsetenv("VERBENA_CHECK");
	attr.pd = ibv_alloc_pd(context);
	attr.cq = ibv_create_cq(context, 8, NULL, NULL, 0);
	for (int i = 0; i < 2; i++) {
		attr.wq_context = &posted[i];
		wqs[i] = ibv_create_wq(context, &attr);
		assert_non_null(wqs[i]);
		assert_true(wqs[i]->post_recv != post_to_wq);
	}
	for (int i = 0; i < 2; i++) {
		wr.wr_id++;
		assert_int_equal(ibv_post_wq_recv(wqs[i], &wr, &bad_wr), 0);
		assert_int_equal(posted[i], wr.wr_id);
		assert_int_equal(ibv_destroy_wq(wqs[i]), 0);
	}
	assert_int_equal(ibv_destroy_cq(attr.cq), 0);
	assert_int_equal(ibv_dealloc_pd(attr.pd), 0);
	assert_int_equal(ibv_close_device(context), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_DEVICE(a_cq_gets_its_public_fields),
		WITH_DEVICE(bad_cq_arguments_do_not_reach_the_provider),
		WITH_DEVICE(an_extended_cq_reads_only_what_its_mask_names),
		WITH_DEVICE(a_channel_outlives_its_cqs),
		WITH_DEVICE(an_srq_reports_its_real_capacities),
		WITH_DEVICE(an_extended_srq_reads_only_what_its_mask_names),
		WITH_DEVICE(an_srq_is_modified_and_queried),
		WITH_DEVICE(a_qp_gets_its_public_fields_and_real_capacities),
		WITH_DEVICE(an_extended_qp_reads_only_what_its_mask_names),
		WITH_DEVICE(every_field_that_a_mask_names_reaches_the_provider),
		WITH_DEVICE(bad_qp_arguments_do_not_reach_the_provider),
		WITH_DEVICE(queues_that_a_qp_lacks_need_no_cq),
		WITH_DEVICE(the_public_state_follows_modify_and_query),
		WITH_DEVICE(sequence_numbers_are_cut_to_24_bits),
		WITH_DEVICE(rate_limit_is_touched_only_for_callers_that_know_it),
		WITH_DEVICE(work_queues_are_posted_to_through_a_layer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
