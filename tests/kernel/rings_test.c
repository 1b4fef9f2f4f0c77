/*
 * rings_test ADDRESS: what every provider with mapped rings must do, above all in the extended
 * interfaces.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "tests/kernel/connection.h"

static void a_list_is_sent_as_its_concatenation(void **state VB_UNUSED)
{
	uint8_t whole[3 + 1500 + 70];
	struct ibv_sge list[3];

	connect_ends((struct options){ 0 });
	list[0] = span(&near, 9000, 3);
	list[1] = span(&near, 11, 1500);
	list[2] = span(&near, 5000, 70);
	memcpy(mempcpy(mempcpy(whole, near.buffer + 9000, 3), near.buffer + 11, 1500),
	       near.buffer + 5000, 70);
	receive(1, 0, 4096);
	receive(2, 4096, 4096);
	ibv_wr_start(near.ex);
	ibv_wr_send(request(1));
	ibv_wr_set_sge_list(near.ex, 3, list);
	ibv_wr_send(request(2));
	assert_ok(ibv_wr_complete(near.ex));
	await_message(1, 0, whole, sizeof(whole));
	await_message(2, 4096, "", 0);
}

static void inline_data_of_each_length_is_copied_at_once(void **state VB_UNUSED)
{
	uint8_t data[256], original[256];

	connect_ends((struct options){ 0 });
	assert_in_range(near.cap.max_inline_data, 64, sizeof(data));
	for (uint32_t length = 0; length <= near.cap.max_inline_data; length++) {
		struct ibv_data_buf pieces[] = { { data, length / 3 },
						 { NULL, 0 },
						 { data + length / 3, length - length / 3 } };

		fill(original, length, length);
		memcpy(data, original, length);
		receive(length, 0, 4096);
		ibv_wr_start(near.ex);
		ibv_wr_send(request(length));
		if (length % 2)
			ibv_wr_set_inline_data_list(near.ex, 3, pieces);
		else
			ibv_wr_set_inline_data(near.ex, data, length);
		memset(data, 0, sizeof(data));
		assert_ok(ibv_wr_complete(near.ex));
		await_message(length, 0, original, length);
	}
}

static void writes_and_reads_move_their_bytes(void **state VB_UNUSED)
{
	const uint32_t length = 70001;
	struct ibv_wc wc;

	connect_ends((struct options){ 0 });
	ibv_wr_start(near.ex);
	ibv_wr_rdma_write(request(1), far.mr->rkey, at(&far, 5));
	set_span(0, length);
	ibv_wr_rdma_write(request(2), far.mr->rkey, at(&far, 0));
	ibv_wr_set_inline_data(near.ex, "hello", 5);
	ibv_wr_rdma_read(request(3), far.mr->rkey, at(&far, 0));
	set_span(100000, length + 5);
	assert_ok(ibv_wr_complete(near.ex));
	assert_int_equal(await(near.sent, 1, IBV_WC_SUCCESS).opcode, IBV_WC_RDMA_WRITE);
	await(near.sent, 2, IBV_WC_SUCCESS);
	wc = await(near.sent, 3, IBV_WC_SUCCESS);
	assert_int_equal(wc.opcode, IBV_WC_RDMA_READ);
	assert_int_equal(wc.byte_len, length + 5);
	assert_memory_equal(near.buffer + 100000, "hello", 5);
	assert_memory_equal(near.buffer + 100005, near.buffer, length);
}

/* Opens a batch with a good request, which must never be sent. */
static void start_doomed_batch(void)
{
	ibv_wr_start(near.ex);
	ibv_wr_send(request(666));
	set_span(0, 1);
}

static void expect_failed_batch(int error, const char *part)
{
	ibv_wr_send(request(667));
	set_span(0, 2);
	assert_refused(ibv_wr_complete(near.ex), error, part);
	assert_unharmed();
}

static void a_failed_batch_posts_nothing(void **state VB_UNUSED)
{
	struct ibv_sge list[64] = { { .length = 1U << 31 }, { .length = 1U << 31 } };
	struct ibv_data_buf pieces[2];

	connect_ends((struct options){ 0 });
	pieces[0] = pieces[1] =
		(struct ibv_data_buf){ near.buffer, near.cap.max_inline_data / 2 + 1 };
	start_doomed_batch();
	ibv_wr_send(near.ex);
	ibv_wr_set_inline_data_list(near.ex, 2, pieces);
	expect_failed_batch(EINVAL, "bytes are inline, but max_inline_data is");

	pieces[1].length = SIZE_MAX;
	start_doomed_batch();
	ibv_wr_send(near.ex);
	ibv_wr_set_inline_data_list(near.ex, 2, pieces);
	expect_failed_batch(EINVAL, "bytes are inline");

	start_doomed_batch();
	ibv_wr_send(near.ex);
	ibv_wr_set_sge_list(near.ex, near.cap.max_send_sge + 1, list);
	expect_failed_batch(EINVAL, "the queue allows 0 to");

	start_doomed_batch();
	ibv_wr_send(near.ex);
	ibv_wr_set_sge_list(near.ex, 2, list);
	expect_failed_batch(EINVAL, "4294967296 bytes");

	start_doomed_batch();
	ibv_wr_rdma_read(near.ex, far.mr->rkey, at(&far, 0));
	ibv_wr_set_inline_data(near.ex, near.buffer, 8);
	expect_failed_batch(EINVAL, "not allowed with IBV_WR_RDMA_READ");

	start_doomed_batch();
	ibv_wr_send_tso(near.ex, near.buffer, 14, 1000);
	expect_failed_batch(EINVAL, "ibv_wr_send_tso(QP 0x");

	start_doomed_batch();
	ibv_wr_set_ud_addr(near.ex, NULL, 1, 1);
	expect_failed_batch(EINVAL, "sends no datagrams");

	ibv_wr_start(near.ex);
	set_span(0, 1);
	expect_failed_batch(EINVAL, "follows no operation");

	start_doomed_batch();
	for (uint32_t i = 1; i < near.cap.max_send_wr; i++)
		ibv_wr_send(near.ex);
	expect_failed_batch(ENOMEM, "the send queue is full");
}

static void an_aborted_batch_leaves_earlier_ones(void **state VB_UNUSED)
{
	connect_ends((struct options){ 0 });
	receive(1, 0, BUFFER_SIZE);
	assert_ok(try_send(1, 0, BUFFER_SIZE));
	start_doomed_batch();
	ibv_wr_send(request(667));
	ibv_wr_abort(near.ex);
	ibv_wr_start(near.ex);
	assert_ok(ibv_wr_complete(near.ex));
	await_message(1, 0, near.buffer, BUFFER_SIZE);
	assert_unharmed();

	/* Nor does a flush find it. */
	start_doomed_batch();
	ibv_wr_abort(near.ex);
	receive(2, 0, 1);
	assert_ok(ibv_modify_qp(near.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				IBV_QP_STATE));
	assert_ok(try_send(3, 0, 1));
	await(near.sent, 3, IBV_WC_WR_FLUSH_ERR);
}

static void queues_hold_what_was_written_back(void **state VB_UNUSED)
{
	struct ibv_send_wr wrs[4 * DEPTH], *bad = NULL;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct ibv_sge sge;
	uint32_t depth;

	connect_ends((struct options){ 0 });
	assert_ok(ibv_query_qp(near.qp, &attr, IBV_QP_CAP, &init));
	assert_memory_equal(&init.cap, &near.cap, sizeof(near.cap));
	depth = near.cap.max_send_wr;
	assert_in_range(depth, DEPTH - 1, VB_ARRAY_SIZE(wrs) - 2);
	assert_int_equal(far.cap.max_recv_wr, depth);

	for (uint32_t i = 0; i < depth; i++)
		receive(i, i * 8, 8);
	assert_refused(try_receive(&far, 99, 0, 8), ENOMEM, "the receive queue is full");
	sge = span(&near, 0, 8);
	for (uint32_t i = 0; i < depth + 2; i++)
		wrs[i] = (struct ibv_send_wr){ .wr_id = i,
					       .next = i <= depth ? &wrs[i + 1] : NULL,
					       .sg_list = &sge,
					       .num_sge = 1,
					       .opcode = IBV_WR_SEND,
					       .send_flags = IBV_SEND_SIGNALED };
	assert_refused(ibv_post_send(near.qp, wrs, &bad), ENOMEM, "the send queue is full");
	assert_ptr_equal(bad, &wrs[depth]);
	for (uint32_t i = 0; i < depth; i++)
		await_message(i, i * 8, near.buffer, 8);
	assert_unharmed();
}

static void a_send_before_the_connection_is_refused_and_forgotten(void **state VB_UNUSED)
{
	struct ibv_send_wr wr = { .wr_id = 666, .opcode = IBV_WR_SEND }, *bad = NULL;

	approach();
	assert_refused(try_send(666, 0, 1), EINVAL, "ibv_wr_complete(QP 0x");
	assert_refused(ibv_post_send(near.qp, &wr, &bad), EINVAL, "ibv_post_send(QP 0x");
	assert_ptr_equal(bad, &wr);
	establish();
	assert_unharmed();
}

static void only_signalled_sends_complete(void **state VB_UNUSED)
{
	for (int all = 0; all < 2; all++) {
		connect_ends((struct options){ .signal_all = all });
		receive(1, 0, 8);
		near.ex->wr_flags = 0;
		assert_ok(try_send(1, 0, 8));
		near.ex->wr_flags = IBV_SEND_SIGNALED;
		await(far.received, 1, IBV_WC_SUCCESS);
		if (all)
			await(near.sent, 1, IBV_WC_SUCCESS);
		assert_unharmed();
		tear_down(NULL);
	}
}

static void rings_wrap(void **state VB_UNUSED)
{
	connect_ends((struct options){ 0 });
	stream(600, NULL);
}

static void a_shared_ring_wraps(void **state VB_UNUSED)
{
	struct ibv_recv_wr wr = { 0 }, *bad = NULL;
	struct ibv_srq_attr attr;

	connect_ends((struct options){ .srq = true });
	assert_refused(ibv_post_recv(far.qp, &wr, &bad), EINVAL, "use ibv_post_srq_recv");
	assert_ptr_equal(bad, &wr);
	stream(100, NULL);
	assert_ok(ibv_query_srq(far.srq, &attr));
	for (uint32_t i = 0; i < attr.max_wr; i++)
		receive(i, 0, 8);
	assert_refused(try_receive(&far, 0, 0, 8), ENOMEM, "ibv_post_srq_recv(SRQ");
}

static void await_cursor(struct ibv_cq_ex *cq)
{
	uint64_t since = vb_now();
	int error;

	while ((error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 })) == ENOENT)
		bide(since);
	assert_ok(error);
}

static void the_cursor_shows_each_completion_once(void **state VB_UNUSED)
{
	struct ibv_poll_cq_attr attr = { 0 };

	connect_ends((struct options){ 0 });
	assert_int_equal(ibv_start_poll(far.received, &attr), ENOENT);
	assert_refused(ibv_start_poll(far.received, &(struct ibv_poll_cq_attr){ 1 }), EINVAL,
		       "comp_mask");
	receive(7, 0, 100);
	assert_ok(try_send(8, 0, 42));
	await_cursor(far.received);
	assert_int_equal(far.received->wr_id, 7);
	assert_int_equal(far.received->status, IBV_WC_SUCCESS);
	assert_int_equal(ibv_wc_read_opcode(far.received), IBV_WC_RECV);
	assert_int_equal(ibv_wc_read_byte_len(far.received), 42);
	assert_int_equal(ibv_wc_read_qp_num(far.received), far.qp->qp_num);
	assert_int_equal(ibv_wc_read_vendor_err(far.received), 0);
	assert_false(ibv_wc_read_wc_flags(far.received) & IBV_WC_WITH_IMM);
	assert_int_equal(ibv_next_poll(far.received), ENOENT);
	ibv_end_poll(far.received);
	assert_int_equal(ibv_start_poll(far.received, &attr), ENOENT);
	await(near.sent, 8, IBV_WC_SUCCESS);
}

enum {
	THREADS = 2,
	EACH = 300
};
static _Atomic uint32_t sightings[THREADS * EACH], seen, faults;

/* Yields inside both critical sections, so that the threads meet there on one processor too. */
static void *post_and_drain(void *number)
{
	uint64_t since = vb_now();
	uint32_t posted = 0, first = (uint32_t)(uintptr_t)number * EACH;

	while (seen < THREADS * EACH && vb_now() - since < PATIENCE) {
		if (posted < EACH) {
			int error;

			ibv_wr_start(near.ex);
			ibv_wr_rdma_write(request(first + posted), far.mr->rkey,
					  at(&far, first + posted));
			if (posted % 16 == 0)
				sched_yield();
			set_span(first + posted, 1);
			error = ibv_wr_complete(near.ex);
			posted += !error;
			faults += error && error != ENOMEM;
		}
		if (ibv_start_poll(near.sent, &(struct ibv_poll_cq_attr){ 0 })) {
			sched_yield();
			continue;
		}
		do {
			if (seen++ % 16 == 0)
				sched_yield();
			faults += near.sent->status != IBV_WC_SUCCESS;
			sightings[near.sent->wr_id % (THREADS * EACH)]++;
		} while (!ibv_next_poll(near.sent));
		ibv_end_poll(near.sent);
	}
	return NULL;
}

static void threads_share_a_qp_and_a_cq(void **state VB_UNUSED)
{
	pthread_t threads[THREADS];

	connect_ends((struct options){ 0 });
	for (uintptr_t i = 0; i < THREADS; i++)
		assert_ok(pthread_create(&threads[i], NULL, post_and_drain, (void *)i));
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_join(threads[i], NULL));
	assert_int_equal(faults, 0);
	for (int i = 0; i < THREADS * EACH; i++)
		assert_int_equal(sightings[i], 1);
	/* An iWARP write completes before it lands; a message after it lands later still. */
	receive(1, 4096, 1);
	assert_ok(try_send(1, 0, 1));
	await_message(1, 4096, near.buffer, 1);
	assert_memory_equal(far.buffer, near.buffer, THREADS * EACH);
}

static void an_armed_cq_wakes(void **state VB_UNUSED)
{
	struct ibv_cq *cq;
	void *tag;

	connect_ends((struct options){ 0 });
	for (int solicited = 0; solicited < 2; solicited++) {
		assert_unharmed();
		assert_int_equal(
			poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, 0), 0);
		assert_ok(ibv_req_notify_cq(ibv_cq_ex_to_cq(far.received), solicited));
		near.ex->wr_flags |= solicited ? IBV_SEND_SOLICITED : 0;
		assert_unharmed();
		assert_true(readable(channel->fd));
		assert_ok(ibv_get_cq_event(channel, &cq, &tag));
		ibv_ack_cq_events(cq, 1);
		assert_ptr_equal(cq, far.received);
	}
}

static void posts_after_a_failure_are_flushed(void **state VB_UNUSED)
{
	uint64_t since = vb_now();
	struct ibv_wc wc;

	connect_ends((struct options){ 0 });
	receive(1, 0, 8);
	assert_ok(try_receive(&near, 1, 0, 8));
	ibv_wr_start(near.ex);
	ibv_wr_send(request(1));
	ibv_wr_set_sge(near.ex, near.mr->lkey ^ 0x5500, at(&near, 0), 8);
	ibv_wr_send(request(2));
	assert_ok(ibv_wr_complete(near.ex));
	while (!ibv_poll_cq(ibv_cq_ex_to_cq(near.sent), 1, &wc))
		bide(since);
	assert_int_equal(wc.wr_id, 1);
	assert_int_not_equal(wc.status, IBV_WC_SUCCESS);
	await(near.received, 1, IBV_WC_WR_FLUSH_ERR);
	wc = await(near.sent, 2, IBV_WC_WR_FLUSH_ERR);
	assert_says(verbena_wc_error(&wc), "wr_id 0x1 failed with \"local ");

	for (uint64_t i = 3; i < 3 * DEPTH; i++) {
		assert_ok(try_send(i, 0, 8));
		assert_ok(try_receive(&near, i, 0, 8));
		assert_int_equal(await(near.sent, i, IBV_WC_WR_FLUSH_ERR).qp_num, near.qp->qp_num);
		await_cursor(near.received);
		assert_int_equal(near.received->wr_id, i);
		assert_int_equal(near.received->status, IBV_WC_WR_FLUSH_ERR);
		ibv_end_poll(near.received);
	}
}

/* The kernel has flushed the queue, and the program refills it before it polls. */
static void a_receive_posted_before_a_failure_is_seen_is_flushed(void **state VB_UNUSED)
{
	connect_ends((struct options){ 0 });
	receive(1, 0, 8);
	break_far_end();
	receive(2, 0, 8);
	await(far.received, 1, IBV_WC_WR_FLUSH_ERR);
	await(far.received, 2, IBV_WC_WR_FLUSH_ERR);
	assert_empty(far.received);
}

static void disconnecting_flushes_what_a_failed_qp_was_given(void **state VB_UNUSED)
{
	connect_ends((struct options){ 0 });
	break_far_end();
	receive(1, 0, 8);
	assert_ok(rdma_disconnect(far.id));
	await(far.received, 1, IBV_WC_WR_FLUSH_ERR);
	assert_empty(far.received);
}

/* How programs drain a QP, with the markers even posted under the cursor. */
static void posts_after_a_disconnection_are_flushed(void **state VB_UNUSED)
{
	connect_ends((struct options){ 0 });
	assert_ok(try_receive(&near, 1, 0, 8));
	assert_ok(rdma_disconnect(near.id));
	await_cursor(near.received);
	assert_int_equal(near.received->status, IBV_WC_WR_FLUSH_ERR);
	assert_ok(try_receive(&near, 2, 0, 8));
	assert_ok(try_send(3, 0, 8));
	ibv_end_poll(near.received);
	await(near.received, 2, IBV_WC_WR_FLUSH_ERR);
	await(near.sent, 3, IBV_WC_WR_FLUSH_ERR);
}

static void what_cannot_be_honoured_is_refused(void **state VB_UNUSED)
{
	struct ibv_cq_init_attr_ex cq_attr = { .cqe = 1,
					       .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_qp_init_attr_ex attr = furnish(&near, IBV_QPT_RC, IBV_QP_EX_WITH_TSO);

	assert_null(ibv_create_cq_ex(context, &cq_attr));
	assert_refused(errno, EOPNOTSUPP, "wc_flags has 0x80");
	assert_null(ibv_create_qp_ex(context, &attr));
	assert_refused(errno, EOPNOTSUPP, "IBV_QP_EX_WITH_TSO");
	attr.send_ops_flags = 0;
	attr.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
	assert_null(ibv_create_qp_ex(context, &attr));
	assert_refused(errno, EOPNOTSUPP, "comp_mask has 0x8");
}

/* Finds the process's only mapping of a device. */
static void find_ring(uint8_t **start, uint8_t **end)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	assert_non_null(maps);
	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "/dev/infiniband/uverbs"))
			count += sscanf(line, "%p-%p", (void **)start, (void **)end) == 2;
	fclose(maps);
	assert_int_equal(count, 1);
}

static void a_damaged_cq_gives_errors(void **state VB_UNUSED)
{
	struct ibv_cq *cq = ibv_create_cq(context, 16, NULL, NULL, 0);
	uint8_t *start = NULL, *end = NULL;
	struct ibv_wc wc[100];
	int count;

	assert_non_null(cq);
	find_ring(&start, &end);
	while (start != end)
		*start++ = 0xef;
	count = ibv_poll_cq(cq, VB_ARRAY_SIZE(wc), wc);
	assert_in_range(count, 1, cq->cqe);
	for (int i = 0; i < count; i++)
		assert_int_not_equal(wc[i].status, IBV_WC_SUCCESS);
	assert_int_equal(ibv_poll_cq(cq, 1, wc), 0);
	assert_ok(ibv_destroy_cq(cq));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_damaged_cq_gives_errors),
		TEST(a_list_is_sent_as_its_concatenation),
		TEST(inline_data_of_each_length_is_copied_at_once),
		TEST(writes_and_reads_move_their_bytes),
		TEST(a_failed_batch_posts_nothing),
		TEST(an_aborted_batch_leaves_earlier_ones),
		TEST(queues_hold_what_was_written_back),
		TEST(a_send_before_the_connection_is_refused_and_forgotten),
		TEST(only_signalled_sends_complete),
		TEST(rings_wrap),
		TEST(a_shared_ring_wraps),
		TEST(the_cursor_shows_each_completion_once),
		TEST(threads_share_a_qp_and_a_cq),
		TEST(an_armed_cq_wakes),
		TEST(posts_after_a_failure_are_flushed),
		TEST(a_receive_posted_before_a_failure_is_seen_is_flushed),
		TEST(disconnecting_flushes_what_a_failed_qp_was_given),
		TEST(posts_after_a_disconnection_are_flushed),
		TEST(what_cannot_be_honoured_is_refused),
	};

	if (!take_arguments(argc, argv))
		return 2;
	return cmocka_run_group_tests(tests, open_device, close_device);
}
