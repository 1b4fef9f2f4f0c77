/* rxe_test ADDRESS: what rxe has beyond rings_test. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libibverbs/uverbs/uverbs.h"
#include "tests/kernel/connection.h"

#define GID_INDEX 1
#define QKEY 0x1234
#define GRH_SIZE 40

static void immediate_data_arrives(void **state VB_UNUSED)
{
	struct ibv_wc wc;

	connect_ends((struct options){ .more_ops = IBV_QP_EX_WITH_SEND_WITH_IMM |
						   IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM });
	receive(1, 0, 100);
	receive(2, 0, 0);
	ibv_wr_start(near.ex);
	ibv_wr_send_imm(request(1), htonl(11));
	set_span(0, 20);
	ibv_wr_rdma_write_imm(request(2), far.mr->rkey, at(&far, 500), htonl(22));
	set_span(30, 40);
	assert_ok(ibv_wr_complete(near.ex));
	wc = await_message(1, 0, near.buffer, 20);
	assert_true(wc.wc_flags & IBV_WC_WITH_IMM);
	assert_int_equal(ntohl(wc.imm_data), 11);
	await(near.sent, 2, IBV_WC_SUCCESS);
	assert_ok(ibv_start_poll(far.received, &(struct ibv_poll_cq_attr){ 0 }));
	assert_int_equal(ibv_wc_read_opcode(far.received), IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(ntohl(ibv_wc_read_imm_data(far.received)), 22);
	ibv_end_poll(far.received);
	assert_memory_equal(far.buffer + 500, near.buffer + 30, 40);
}

static void atomics_change_the_word(void **state VB_UNUSED)
{
	const uint64_t written = 0x1122334455667788;
	uint64_t *results, *words;

	connect_ends((struct options){ .more_ops = IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
						   IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |
						   IBV_QP_EX_WITH_ATOMIC_WRITE,
				       .more_access = IBV_ACCESS_REMOTE_ATOMIC });
	results = (uint64_t *)near.buffer;
	words = (uint64_t *)far.buffer;
	words[1] = 40;
	ibv_wr_start(near.ex);
	ibv_wr_atomic_fetch_add(request(1), far.mr->rkey, at(&far, 8), 2);
	set_span(0, 8);
	ibv_wr_atomic_cmp_swp(request(2), far.mr->rkey, at(&far, 8), 42, 7);
	set_span(8, 8);
	ibv_wr_atomic_write(request(3), far.mr->rkey, at(&far, 16), &written);
	/* Ignored. */
	set_span(8, 8);
	assert_ok(ibv_wr_complete(near.ex));
	assert_int_equal(await(near.sent, 1, IBV_WC_SUCCESS).opcode, IBV_WC_FETCH_ADD);
	assert_int_equal(await(near.sent, 2, IBV_WC_SUCCESS).opcode, IBV_WC_COMP_SWAP);
	assert_int_equal(await(near.sent, 3, IBV_WC_SUCCESS).opcode, IBV_WC_ATOMIC_WRITE);
	assert_int_equal(results[0], 40);
	assert_int_equal(results[1], 42);
	assert_int_equal(words[1], 7);
	assert_int_equal(words[2], written);
}

static void flush(uint64_t wr_id, size_t length, uint8_t selectivity)
{
	ibv_wr_start(near.ex);
	ibv_wr_flush(request(wr_id), far.mr->rkey, at(&far, 64), length, IBV_FLUSH_GLOBAL,
		     selectivity);
	assert_ok(ibv_wr_complete(near.ex));
}

static void a_flush_is_held_to_its_range(void **state VB_UNUSED)
{
	struct ibv_qp_attr attr = { .qp_access_flags = COMMON_ACCESS | IBV_ACCESS_FLUSH_GLOBAL };

	connect_ends((struct options){ .more_ops = IBV_QP_EX_WITH_FLUSH,
				       .more_access = IBV_ACCESS_FLUSH_GLOBAL });
	assert_ok(ibv_modify_qp(far.qp, &attr, IBV_QP_ACCESS_FLAGS));
	flush(1, BUFFER_SIZE - 64, IBV_FLUSH_RANGE);
	assert_int_equal(await(near.sent, 1, IBV_WC_SUCCESS).opcode, IBV_WC_FLUSH);
	flush(2, BUFFER_SIZE, IBV_FLUSH_MR);
	await(near.sent, 2, IBV_WC_SUCCESS);
	flush(3, BUFFER_SIZE, IBV_FLUSH_RANGE);
	await(near.sent, 3, IBV_WC_REM_ACCESS_ERR);
}

static struct ibv_mw *connect_with_window(enum ibv_mw_type type, struct ibv_mw_bind_info *info)
{
	struct ibv_mw *mw;

	connect_ends(
		(struct options){ .more_ops = IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV,
				  .more_access = IBV_ACCESS_MW_BIND });
	mw = ibv_alloc_mw(pd, type);
	assert_non_null(mw);
	*info = (struct ibv_mw_bind_info){ far.mr, at(&far, 1000), 100, IBV_ACCESS_REMOTE_WRITE };
	return mw;
}

static void write_through(uint32_t rkey, uint32_t length, enum ibv_wc_status status)
{
	static const uint8_t zeroes[101];

	memset(far.buffer + 1000, 0, sizeof(zeroes));
	ibv_wr_start(near.ex);
	ibv_wr_rdma_write(request(50), rkey, at(&far, 1000));
	set_span(0, length);
	assert_ok(ibv_wr_complete(near.ex));
	await(near.sent, 50, status);
	assert_memory_equal(far.buffer + 1000, status ? zeroes : near.buffer, length);
}

static void a_type_1_window_changes_its_key_with_each_bind(void **state VB_UNUSED)
{
	struct ibv_mw_bind bind = { .wr_id = 1, .send_flags = IBV_SEND_SIGNALED };
	struct ibv_mw *mw = connect_with_window(IBV_MW_TYPE_1, &bind.bind_info);
	uint32_t old = 0;

	for (int i = 0; i < 2; i++) {
		old = mw->rkey;
		assert_ok(ibv_bind_mw(far.qp, mw, &bind));
		assert_int_equal(await(far.sent, 1, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
		write_through(mw->rkey, 100, IBV_WC_SUCCESS);
	}
	write_through(old, 100, IBV_WC_REM_ACCESS_ERR);
	assert_refused(ibv_dereg_mr(bind.bind_info.mr), EINVAL, "memory window");
	assert_ok(ibv_dealloc_mw(mw));
}

static void a_type_2_window_ends_with_a_local_invalidation(void **state VB_UNUSED)
{
	struct ibv_mw_bind_info info;
	struct ibv_mw *mw = connect_with_window(IBV_MW_TYPE_2, &info);

	for (int i = 0; i < 2; i++) {
		uint32_t rkey = ibv_inc_rkey(mw->rkey);

		ibv_wr_start(far.ex);
		ibv_wr_bind_mw(far.ex, mw, rkey, &info);
		assert_ok(ibv_wr_complete(far.ex));
		await(far.sent, 0, IBV_WC_SUCCESS);
		mw->rkey = rkey;
		write_through(rkey, 100, IBV_WC_SUCCESS);
		ibv_wr_start(far.ex);
		ibv_wr_local_inv(far.ex, rkey);
		assert_ok(ibv_wr_complete(far.ex));
		assert_int_equal(await(far.sent, 0, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
	}
	write_through(mw->rkey, 100, IBV_WC_REM_ACCESS_ERR);
	assert_ok(ibv_dealloc_mw(mw));
}

static void a_type_2_window_ends_with_the_peers_send(void **state VB_UNUSED)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED }, *bad;
	struct ibv_mw *mw = connect_with_window(IBV_MW_TYPE_2, &wr.bind_mw.bind_info);
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct ibv_wc wc;

	assert_refused(ibv_post_send(far.qp, &wr, &bad), EINVAL, "the window to bind is NULL");
	wr.bind_mw.mw = mw;
	wr.bind_mw.rkey = rkey;
	assert_ok(ibv_post_send(far.qp, &wr, &bad));
	await(far.sent, 0, IBV_WC_SUCCESS);
	write_through(rkey, 100, IBV_WC_SUCCESS);

	receive(1, 0, 8);
	ibv_wr_start(near.ex);
	ibv_wr_send_inv(request(1), rkey);
	set_span(0, 8);
	assert_ok(ibv_wr_complete(near.ex));
	wc = await_message(1, 0, near.buffer, 8);
	assert_int_equal(wc.wc_flags & ~IBV_WC_GRH, IBV_WC_WITH_INV);
	assert_int_equal(wc.invalidated_rkey, rkey);
	write_through(rkey, 100, IBV_WC_REM_ACCESS_ERR);
	assert_ok(ibv_dealloc_mw(mw));
}

static int resize_queues(uint32_t turn)
{
	struct ibv_srq_attr attr = { .max_wr = DEPTH << turn % 4 };
	struct ibv_cq *cq = ibv_cq_ex_to_cq(far.received);
	int wanted = DEPTH << turn % 3;

	return ibv_resize_cq(cq, wanted) || cq->cqe != 2 * wanted - 1 ||
	       ibv_modify_srq(far.srq, &attr, IBV_SRQ_MAX_WR) ||
	       attr.max_wr != (2U * DEPTH << turn % 4) - 1;
}

static void resize_in_turn(uint32_t turn)
{
	assert_ok(resize_queues(turn));
}

static void resizing_keeps_what_is_queued(void **state VB_UNUSED)
{
	connect_ends((struct options){ .srq = true });
	stream(150, resize_in_turn);

	for (uint64_t i = 0; i < 4; i++) {
		receive(i, 0, 8);
		assert_ok(try_send(i, 0, 8));
		await(near.sent, i, IBV_WC_SUCCESS);
	}
	assert_int_equal(ibv_resize_cq(ibv_cq_ex_to_cq(far.received), 3), EINVAL);
	for (uint64_t i = 0; i < 4; i++)
		await(far.received, i, IBV_WC_SUCCESS);
}

static _Atomic bool stop_resizing;
static _Atomic uint32_t resizes, failed_resizes;

static void *keep_resizing(void *unused)
{
	while (!stop_resizing) {
		failed_resizes += resize_queues(resizes++);
		nanosleep(&(struct timespec){ .tv_nsec = 2 * VB_MILLISECOND }, NULL);
	}
	return unused;
}

static int stop_and_tear_down(void **thread)
{
	stop_resizing = true;
	if (*thread)
		pthread_join(*(pthread_t *)*thread, NULL);
	return tear_down(NULL);
}

static void another_thread_resizes_during_traffic(void **state)
{
	static pthread_t thread;

	connect_ends((struct options){ .srq = true });
	assert_ok(pthread_create(&thread, NULL, keep_resizing, NULL));
	*state = &thread;
	while (resizes < 40)
		stream(100, NULL);
	assert_int_equal(failed_resizes, 0);
}

static struct ibv_ah_attr own_address(void)
{
	struct ibv_ah_attr address = { .grh = { .sgid_index = GID_INDEX, .hop_limit = 9 },
				       .is_global = 1,
				       .port_num = 1 };

	assert_ok(ibv_query_gid(context, 1, GID_INDEX, &address.grh.dgid));
	return address;
}

static void bring_to(struct end *end, const struct end *peer, enum ibv_qp_state state)
{
	enum ibv_qp_type type = end->qp->qp_type;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.path_mtu = IBV_MTU_1024,
		.qkey = QKEY,
		.dest_qp_num = peer->qp->qp_num,
		.ah_attr = own_address(),
		.port_num = 1,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	int to_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		      (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	int to_rtr = type == IBV_QPT_UD
			     ? 0
			     : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	int to_rts = IBV_QP_SQ_PSN;

	if (type == IBV_QPT_RC) {
		to_rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		to_rts |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			  IBV_QP_MAX_QP_RD_ATOMIC;
	}
	assert_ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | to_init));
	attr.qp_state = IBV_QPS_RTR;
	assert_ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | to_rtr));
	attr.qp_state = IBV_QPS_RTS;
	if (state == IBV_QPS_RTS)
		assert_ok(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | to_rts));
}

static void bring_up(struct end *end, const struct end *peer)
{
	bring_to(end, peer, IBV_QPS_RTS);
}

static void make_ends(enum ibv_qp_type type)
{
	for (struct end *end = &near; end; end = end == &near ? &far : NULL) {
		struct ibv_qp_init_attr_ex attr = furnish(end, type, IBV_QP_EX_WITH_SEND);

		adopt(end, ibv_create_qp_ex(context, &attr), &attr);
	}
	fill(near.buffer, BUFFER_SIZE, 0);
	bring_up(&near, &far);
}

static void an_unreliable_connection_carries_sends(void **state VB_UNUSED)
{
	struct ibv_qp_init_attr_ex attr = furnish(&near, IBV_QPT_UC, IBV_QP_EX_WITH_RDMA_READ);

	assert_null(ibv_create_qp_ex(context, &attr));
	assert_refused(errno, EOPNOTSUPP, "IBV_QP_EX_WITH_RDMA_READ, which a UC QP");
	tear_down(NULL);
	make_ends(IBV_QPT_UC);
	bring_up(&far, &near);
	stream(40, NULL);
}

/* The peer is not ready, so the first sends stay in the ring. Later it would refuse any write. */
static void a_reset_qp_forgets_its_sends(void **state VB_UNUSED)
{
	make_ends(IBV_QPT_RC);
	for (int i = 0; i < 2; i++) {
		assert_ok(try_send(666, 0, BUFFER_SIZE));
		assert_ok(try_send(667, 0, 8));
	}
	/* Lets the kernel's requester come to rest, and the peer drop its packets. */
	nanosleep(&(struct timespec){ .tv_nsec = 200 * VB_MILLISECOND }, NULL);
	assert_ok(ibv_modify_qp(near.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET },
				IBV_QP_STATE));
	assert_refused(try_send(668, 0, 8), EINVAL, "it is in RESET");
	bring_up(&far, &near);
	bring_up(&near, &far);
	stream(40, NULL);
}

static void a_qp_that_failed_in_rtr_flushes_sends(void **state VB_UNUSED)
{
	struct ibv_send_wr wr = { .wr_id = 1, .opcode = IBV_WR_SEND }, *bad;

	make_ends(IBV_QPT_RC);
	bring_to(&far, &near, IBV_QPS_RTR);
	assert_refused(ibv_post_send(far.qp, &wr, &bad), EINVAL, "it is in RTR");
	break_far_end();
	assert_ok(ibv_post_send(far.qp, &wr, &bad));
	await(far.sent, 1, IBV_WC_WR_FLUSH_ERR);
	assert_empty(far.sent);
}

static bool kernel_seems_old;

/* Stands before the library's. A kernel before 5.16 leaves the driver's response untouched. */
VB_EXPORT int vb_uverbs_create_ah(struct ibv_pd *domain, const struct ibv_ah_attr *attr,
				  struct ibv_ah *ah, const struct vb_udata *udata)
{
	__typeof__(vb_uverbs_create_ah) *real = dlsym(RTLD_NEXT, __func__);

	if (kernel_seems_old) {
		kernel_seems_old = false;
		udata = NULL;
	}
	return real(domain, attr, ah, udata);
}

static void send_datagrams(void)
{
	struct ibv_ah_attr address = own_address();
	struct ibv_ah *ah = ibv_create_ah(pd, &address);

	assert_non_null(ah);
	make_ends(IBV_QPT_UD);
	bring_up(&far, &near);
	for (uint32_t i = 0; i < 2 * DEPTH; i++) {
		receive(i, 0, 1024);
		ibv_wr_start(near.ex);
		ibv_wr_send(request(i));
		if (i % 2)
			set_span(i, 50);
		ibv_wr_set_ud_addr(near.ex, ah, far.qp->qp_num, QKEY);
		if (i % 2 == 0)
			ibv_wr_set_inline_data(near.ex, near.buffer + i, 50);
		assert_ok(ibv_wr_complete(near.ex));
		await(near.sent, i, IBV_WC_SUCCESS);
		assert_int_equal(await(far.received, i, IBV_WC_SUCCESS).src_qp, near.qp->qp_num);
		assert_memory_equal(far.buffer + GRH_SIZE, near.buffer + i, 50);
		/* The IPv4 header's source and destination. */
		assert_memory_equal(far.buffer + 32, &local_address.sin_addr, 4);
		assert_memory_equal(far.buffer + 36, &local_address.sin_addr, 4);
	}
	assert_ok(ibv_destroy_ah(ah));
}

static void each_datagram_needs_its_destination(void **state VB_UNUSED)
{
	send_datagrams();
	assert_refused(try_send(1, 0, 8), EINVAL,
		       "request 1 of the batch lacks ibv_wr_set_ud_addr");
	ibv_wr_start(near.ex);
	ibv_wr_send(near.ex);
	ibv_wr_set_ud_addr(near.ex, NULL, far.qp->qp_num, QKEY);
	assert_refused(ibv_wr_complete(near.ex), EINVAL, "the AH is NULL");
}

static void an_ah_may_come_from_an_import_of_the_qps_pd(void **state VB_UNUSED)
{
	struct ibv_pd *same = ibv_import_pd(context, pd->handle), *other = ibv_alloc_pd(context);
	struct ibv_ah_attr address = own_address();
	struct ibv_send_wr wr = { .wr_id = 1, .opcode = IBV_WR_SEND }, *bad;

	assert_true(same && other);
	make_ends(IBV_QPT_UD);
	bring_up(&far, &near);
	receive(1, 0, 1024);
	wr.wr.ud.remote_qpn = far.qp->qp_num;
	wr.wr.ud.remote_qkey = QKEY;
	wr.wr.ud.ah = ibv_create_ah(other, &address);
	assert_refused(ibv_post_send(near.qp, &wr, &bad), EINVAL, "another PD");
	assert_ok(ibv_destroy_ah(wr.wr.ud.ah));
	assert_ok(ibv_dealloc_pd(other));

	wr.wr.ud.ah = ibv_create_ah(same, &address);
	wr.send_flags = IBV_SEND_SIGNALED;
	assert_ok(ibv_post_send(near.qp, &wr, &bad));
	await(near.sent, 1, IBV_WC_SUCCESS);
	await(far.received, 1, IBV_WC_SUCCESS);
	assert_ok(ibv_destroy_ah(wr.wr.ud.ah));
	ibv_unimport_pd(same);
}

static void an_old_kernel_gets_the_address_with_each_datagram(void **state VB_UNUSED)
{
	kernel_seems_old = true;
	send_datagrams();
	assert_false(kernel_seems_old);
	/* The time to live. In its own AHs the kernel puts the route's. */
	assert_int_equal(far.buffer[28], own_address().grh.hop_limit);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(immediate_data_arrives),
		TEST(atomics_change_the_word),
		TEST(a_flush_is_held_to_its_range),
		TEST(a_type_1_window_changes_its_key_with_each_bind),
		TEST(a_type_2_window_ends_with_a_local_invalidation),
		TEST(a_type_2_window_ends_with_the_peers_send),
		TEST(resizing_keeps_what_is_queued),
		cmocka_unit_test_teardown(another_thread_resizes_during_traffic,
					  stop_and_tear_down),
		TEST(an_unreliable_connection_carries_sends),
		TEST(a_reset_qp_forgets_its_sends),
		TEST(a_qp_that_failed_in_rtr_flushes_sends),
		TEST(each_datagram_needs_its_destination),
		TEST(an_ah_may_come_from_an_import_of_the_qps_pd),
		TEST(an_old_kernel_gets_the_address_with_each_datagram),
	};

	if (!take_arguments(argc, argv))
		return 2;
	return cmocka_run_group_tests(tests, open_device, close_device);
}
