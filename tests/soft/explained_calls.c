/* A failed call says which call, which object, which field, the value given and what is allowed. */
#include <infiniband/verbena.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sentence.h"
#include "tests/behaviour/support/traffic.h"

static void forget_the_rnr_timer(struct endpoint *endpoint)
{
	struct ibv_qp_attr attr = attributes_for(endpoint, IBV_QPS_RTR);
	int mask = required_mask(IBV_QPT_RC, IBV_QPS_RTR) & ~IBV_QP_MIN_RNR_TIMER;

	bring_up(endpoint, IBV_QPS_INIT);
	expect_error(ibv_modify_qp(endpoint->qp, &attr, mask), EINVAL);
}

PEER_TEST(a_missing_attribute, 1)
{
	struct endpoint *endpoint = new_endpoint(RC());
	char sentence[100];

	forget_the_rnr_timer(endpoint);
	snprintf(sentence, sizeof(sentence),
		 "ibv_modify_qp(QP 0x%x, INIT->RTR): attr_mask lacks IBV_QP_MIN_RNR_TIMER",
		 endpoint->qp->qp_num);
	assert_string_equal(verbena_last_error(), sentence);
}

PEER_TEST(other_modifications, 1)
{
	struct endpoint *endpoint = new_endpoint(RC());
	const char *qp = number(endpoint->qp->qp_num);
	struct ibv_qp_attr attr = attributes_for(endpoint, IBV_QPS_INIT);
	int mask = required_mask(IBV_QPT_RC, IBV_QPS_INIT);

	expect_error(ibv_modify_qp(endpoint->qp, &attr, mask | IBV_QP_QKEY), EINVAL);
	expect_reason("ibv_modify_qp", qp, "IBV_QP_QKEY");
	attr.port_num = 77;
	expect_error(ibv_modify_qp(endpoint->qp, &attr, mask), EINVAL);
	expect_reason("ibv_modify_qp", qp, "port_num", "77");
	attr.qp_state = IBV_QPS_RTS;
	expect_error(ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE), EINVAL);
	expect_reason("ibv_modify_qp", qp, "RESET", "RTS");

	move_to(endpoint, IBV_QPS_INIT);
	mask = required_mask(IBV_QPT_RC, IBV_QPS_RTR);
	attr = attributes_for(endpoint, IBV_QPS_RTR);
	attr.max_dest_rd_atomic = 99;
	expect_error(ibv_modify_qp(endpoint->qp, &attr, mask), EINVAL);
	expect_reason("max_dest_rd_atomic", "99", number(device()->attr.max_qp_rd_atom));
	attr = attributes_for(endpoint, IBV_QPS_RTR);
	attr.ah_attr = path_to(&endpoint->peer, true);
	attr.ah_attr.grh.sgid_index = 33;
	expect_error(ibv_modify_qp(endpoint->qp, &attr, mask), EINVAL);
	expect_reason("ibv_modify_qp", "sgid_index", "33");
}

PEER_TEST(a_service_level_beyond_four_bits, 1)
{
	expect_not_created(
		ibv_create_ah(device()->pd, &(struct ibv_ah_attr){ .sl = 16, .port_num = 1 }),
		EINVAL);
	expect_reason("ibv_create_ah", "sl is 16", "15");
}

PEER_TEST(capacities_beyond_the_limits, 1)
{
	const struct ibv_device_attr *limits = &device()->attr;
	struct ibv_cq *cq = new_cq(1, NULL);
	struct ibv_qp_init_attr attr = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC };
	struct ibv_srq_init_attr srq_attr = { .attr = { 7654321, 1, 0 } };

	attr.cap = (struct ibv_qp_cap){ 7654321, 1, 1, 1, 0 };
	assert_null(ibv_create_qp(device()->pd, &attr));
	expect_reason("ibv_create_qp", "max_send_wr", "7654321", number(limits->max_qp_wr));
	attr.cap = (struct ibv_qp_cap){ 1, 1, 1, 777, 0 };
	assert_null(ibv_create_qp(device()->pd, &attr));
	expect_reason("ibv_create_qp", "max_recv_sge", "777", number(limits->max_sge));

	assert_null(ibv_create_cq(device()->context, 87654321, NULL, NULL, 0));
	expect_reason("ibv_create_cq", "87654321", number(limits->max_cqe));
	expect_error(ibv_resize_cq(cq, 87654321), EINVAL);
	expect_reason("ibv_resize_cq", "87654321", number(limits->max_cqe));
	assert_null(ibv_create_srq(device()->pd, &srq_attr));
	expect_reason("ibv_create_srq", "max_wr", "7654321", number(limits->max_srq_wr));
}

/* No query gives this limit, so the sentence must. */
PEER_TEST(the_inline_limit, 1)
{
	struct ibv_cq *cq = new_cq(1, NULL);
	struct ibv_qp_init_attr attr = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC };
	uint32_t size = 256;

	for (;; size++) {
		struct ibv_qp *qp;

		attr.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, size };
		qp = ibv_create_qp(device()->pd, &attr);
		if (!qp)
			break;
		expect_ok(ibv_destroy_qp(qp));
	}
	expect_reason("ibv_create_qp", "max_inline_data", number(size), number(size - 1));
}

PEER_TEST(registrations, 1)
{
	struct ibv_pd *pd = device()->pd;
	size_t page = page_size();
	uint8_t *pages = new_pages(4 * page);

	assert_null(ibv_reg_mr(pd, pages, page, IBV_ACCESS_REMOTE_WRITE));
	expect_reason("ibv_reg_mr", "LOCAL_WRITE");
	assert_return_code(mprotect(pages, page, PROT_READ), errno);
	assert_null(ibv_reg_mr(pd, pages, page, IBV_ACCESS_LOCAL_WRITE));
	expect_reason("ibv_reg_mr", number((uintptr_t)pages), "writ|read-only");
	assert_return_code(munmap(pages + 2 * page, page), errno);
	assert_null(ibv_reg_mr(pd, pages + page, 2 * page, 0));
	expect_reason("ibv_reg_mr", number((uintptr_t)pages + 2 * page), "mapped");
}

PEER_TEST(objects_in_use, 1)
{
	struct ibv_srq *srq = new_srq(device()->pd, 1, 1);
	struct endpoint *endpoint = new_endpoint(RC(.srq = srq, .channel = new_channel()));

	expect_error(try_destroy(endpoint->send_cq), EBUSY);
	expect_reason("ibv_destroy_cq", "QP");
	expect_error(try_destroy(srq), EBUSY);
	expect_reason("ibv_destroy_srq", "QP");
	expect_error(try_destroy(device()->pd), EBUSY);
	expect_reason("ibv_dealloc_pd", "QP");
	expect_error(try_destroy(endpoint->settings.channel), EBUSY);
	expect_reason("ibv_destroy_comp_channel", "CQ");
}

PEER_TEST(refused_posts, 1)
{
	struct endpoint *endpoint = new_endpoint(UC(.depth = 4));
	const char *qp = number(endpoint->qp->qp_num);
	struct buffer *buffer = new_buffer(MEDIUM);
	struct ibv_sge list[77] = { 0 };

	expect_error(try_post_receive(endpoint, 1, NO_DATA), EINVAL);
	expect_reason("ibv_post_recv", qp, "RESET");
	bring_up(endpoint, IBV_QPS_RTR);
	expect_error(try_post(endpoint, WORK(IBV_WR_SEND)), EINVAL);
	expect_reason("ibv_post_send", qp, "RTR", "RTS");
	move_to(endpoint, IBV_QPS_RTS);

	expect_error(try_post(endpoint, WORK(IBV_WR_RDMA_READ)), EINVAL);
	expect_reason("ibv_post_send", qp, "READ", "UC");
	expect_error(try_post(endpoint, WORK(IBV_WR_SEND, .list = list, .list_length = 77)),
		     EINVAL);
	expect_reason("ibv_post_send", "num_sge", "77", "max_send_sge|allows");
	expect_error(try_post_receive_list(endpoint, 1, list, 77), EINVAL);
	expect_reason("ibv_post_recv", "num_sge", "77", "max_recv_sge|allows");
	assert_int_not_equal(try_post(endpoint, WORK(IBV_WR_SEND, .local = whole(buffer),
						     .flags = IBV_SEND_INLINE)),
			     0);
	expect_reason("ibv_post_send", number(MEDIUM), "max_inline_data");
}

PEER_TEST(full_queues, 1)
{
	struct endpoint *endpoint = new_endpoint(RC(.depth = 16));

	bring_up(endpoint, IBV_QPS_RTS);
	for (int i = 0; i < 16; i++) {
		post_receive(endpoint, i, NO_DATA);
		post(endpoint, IBV_WR_RDMA_WRITE, .unsignalled = true);
	}
	expect_error(try_post_receive(endpoint, 1, NO_DATA), ENOMEM);
	expect_reason("ibv_post_recv", "full", "16");
	expect_error(try_post(endpoint, WORK(IBV_WR_SEND)), ENOMEM);
	expect_reason("ibv_post_send", "full", "16");
	/* Once they have all finished, only one cause is left. */
	peer_await((expect_empty(endpoint->send_cq),
		    try_post(endpoint, WORK(IBV_WR_SEND)) == ENOMEM) &&
		   strstr(verbena_last_error(), "signal"));
}

PEER_TEST(an_overrun, 1)
{
	struct ibv_cq *cq = new_cq(3, NULL);
	struct endpoint *endpoint = new_endpoint(RC(.send_cq = cq));
	struct ibv_wc wc;

	bring_up(endpoint, IBV_QPS_RTS);
	for (int i = 0; i < 8; i++)
		post(endpoint, IBV_WR_RDMA_WRITE);
	await_state(endpoint, IBV_QPS_ERR);
	peer_await(ibv_poll_cq(cq, 1, &wc) < 0);
	expect_reason("ibv_poll_cq", "overr", "3");
}

static void *fail_otherwise(void *unused)
{
	assert_string_equal(verbena_last_error(), "");
	assert_null(ibv_create_cq(device()->context, -1, NULL, NULL, 0));
	expect_reason("ibv_create_cq");
	return unused;
}

PEER_TEST(each_thread_has_its_own, 1)
{
	pthread_t thread;

	forget_the_rnr_timer(new_endpoint(RC()));
	expect_ok(pthread_create(&thread, NULL, fail_otherwise, NULL));
	expect_ok(pthread_join(thread, NULL));
	expect_reason("ibv_modify_qp");
}

/* Returns what a failed call and a failed request print. */
static const char *output_of_failures(const char *level)
{
	static char text[4 * KIB];
	int log = memfd_create("log", MFD_CLOEXEC), saved = dup(STDERR_FILENO);
	struct endpoint *endpoint;
	struct ibv_wc wc;

	if (level)
		setenv("VERBENA_LOG", level, 1);
	else
		unsetenv("VERBENA_LOG");
	endpoint = new_endpoint(RC(.rnr_retry = 0));
	dup2(log, STDERR_FILENO);
	forget_the_rnr_timer(endpoint);
	bring_up(endpoint, IBV_QPS_RTS);
	post(endpoint, IBV_WR_SEND);
	wc = next_completion(endpoint->send_cq);
	dup2(saved, STDERR_FILENO);
	expect_status(&wc, IBV_WC_RNR_RETRY_EXC_ERR);
	assert_return_code(pread(log, text, sizeof(text) - 1, 0), errno);
	return text;
}

PEER_TEST(nothing_is_printed_unasked, 1)
{
	assert_string_equal(output_of_failures(NULL), "");
}

PEER_TEST(warn_prints_them, 1)
{
	const char *text = output_of_failures("warn");

	assert_non_null(strstr(text, "attr_mask lacks IBV_QP_MIN_RNR_TIMER\n"));
	assert_non_null(strstr(text, "rnr_retry"));
}

PEER_TEST(a_context_cannot_be_imported, 1)
{
	int copy = dup(device()->context->cmd_fd);

	assert_return_code(copy, errno);
	expect_not_created(ibv_import_device(copy), EOPNOTSUPP);
	expect_reason("ibv_import_device", "software device");
	assert_return_code(close(copy), errno);
}

PEER_TEST(device_memory_is_copied_in_whole_words, 1)
{
	struct ibv_alloc_dm_attr attr = { .length = 64 };
	struct ibv_dm *dm = expect_created(ibv_alloc_dm(device()->context, &attr));
	char bytes[8] = { 0 };

	expect_error(ibv_memcpy_to_dm(dm, 18, bytes, 4), EINVAL);
	expect_reason("ibv_memcpy_to_dm", number(18), "multiples of 4");
	expect_error(ibv_memcpy_from_dm(bytes, dm, 8, 7), EINVAL);
	expect_reason("ibv_memcpy_from_dm", number(7), "multiples of 4");
	expect_ok(ibv_free_dm(dm));
}
