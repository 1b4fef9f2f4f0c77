/* The shorthand in <rdma/rdma_verbs.h>. */
#include <rdma/rdma_verbs.h>

#include "fake.h"

#define CHANNEL PTR(struct ibv_comp_channel, 7)
#define TAG PTR(void, 6)
#define FLAGS (IBV_SEND_SIGNALED | IBV_SEND_INLINE)

#define assert_fails(call, error)                                                                  \
	do {                                                                                       \
		errno = 0;                                                                         \
		assert_int_equal(call, -1);                                                        \
		assert_int_equal(errno, error);                                                    \
	} while (0)

static char buffer[64];
static struct ibv_mr mr = { .addr = buffer, .length = sizeof(buffer), .lkey = 0x1234 };
static struct rdma_cm_id id;

/* Copies of the latest request, which lives on the poster's stack. */
static struct ibv_send_wr sent;
static struct ibv_sge first_sge;

static int spy_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	*bad_wr = wr;
	sent = *wr;
	first_sge = *wr->sg_list;
	return (int)CALLED(post_send, qp, wr->wr_id, wr->next, wr->num_sge, wr->opcode,
			   wr->send_flags);
}

static int spy_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	*bad_wr = wr;
	first_sge = *wr->sg_list;
	return (int)CALLED(post_recv, qp, wr->wr_id, wr->next, wr->num_sge);
}

static int spy_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr)
{
	*bad_wr = wr;
	return (int)CALLED(post_srq_recv, srq, wr->wr_id, wr->next, wr->num_sge, wr->sg_list);
}

SPY(int, poll_cq, &fake.cq, 2, PTR(struct ibv_wc, 3))
SPY(int, req_notify_cq, &fake.cq, 2)

static int open_id(void **state)
{
	fake_open(FAKE_NO_TABLE);
	fake.context->ops = (struct ibv_context_ops){
		.post_send = spy_post_send,
		.post_recv = spy_post_recv,
		.post_srq_recv = spy_post_srq_recv,
		.poll_cq = spy_poll_cq,
		.req_notify_cq = spy_req_notify_cq,
	};
	fake.cq.cq_context = &id;
	id = (struct rdma_cm_id){ .pd = &fake.pd, .qp = &fake.qp };
	return 0;
}

static void check_sge(uint32_t lkey)
{
	assert_int_equal(first_sge.addr, (uintptr_t)(buffer + 8));
	assert_int_equal(first_sge.length, 16);
	assert_int_equal(first_sge.lkey, lkey);
	memset(&first_sge, 0xff, sizeof(first_sge));
}

static void check_remote(void)
{
	assert_int_equal(sent.wr.rdma.remote_addr, U64(1));
	assert_int_equal(sent.wr.rdma.rkey, U32(2));
}

static void addresses_are_in_the_route(void **state)
{
	assert_ptr_equal(rdma_get_local_addr(&id), &id.route.addr.src_storage);
	assert_ptr_equal(rdma_get_peer_addr(&id), &id.route.addr.dst_storage);
}

static void success_leaves_errno_alone(void **state)
{
	errno = EIO;
	assert_int_equal(rdma_seterrno(0), 0);
	assert_int_equal(errno, EIO);
	assert_fails(rdma_seterrno(EPERM), EPERM);
}

static void registration_grants_only_what_is_named(void **state)
{
	const int local = IBV_ACCESS_LOCAL_WRITE;

	EXPECT(&mr, ibv_reg_mr, &fake.pd, buffer, 5, local);
	assert_ptr_equal(rdma_reg_msgs(&id, buffer, 5), &mr);
	EXPECT(&mr, ibv_reg_mr, &fake.pd, buffer, 5, local | IBV_ACCESS_REMOTE_READ);
	assert_ptr_equal(rdma_reg_read(&id, buffer, 5), &mr);
	EXPECT(&mr, ibv_reg_mr, &fake.pd, buffer, 5, local | IBV_ACCESS_REMOTE_WRITE);
	assert_ptr_equal(rdma_reg_write(&id, buffer, 5), &mr);
	EXPECT(EBUSY, ibv_dereg_mr, &mr);
	assert_fails(rdma_dereg_mr(&mr), EBUSY);
}

static void receives_go_to_the_srq_if_there_is_one(void **state)
{
	struct ibv_sge list[3] = { 0 };

	EXPECT(0, post_recv, &fake.qp, TAG, NULL, 1);
	assert_int_equal(rdma_post_recv(&id, TAG, buffer + 8, 16, &mr), 0);
	check_sge(mr.lkey);
	EXPECT(ENOMEM, post_recv, &fake.qp, TAG, NULL, 3);
	assert_fails(rdma_post_recvv(&id, TAG, list, 3), ENOMEM);

	id.srq = &fake.srq;
	EXPECT(ENOMEM, post_srq_recv, &fake.srq, TAG, NULL, 3, list);
	assert_fails(rdma_post_recvv(&id, TAG, list, 3), ENOMEM);
}

static void lists_are_posted_as_given(void **state)
{
	struct ibv_sge list[3] = { 0 };

	EXPECT(ENOMEM, post_send, &fake.qp, TAG, NULL, 3, IBV_WR_SEND, FLAGS);
	assert_fails(rdma_post_sendv(&id, TAG, list, 3, FLAGS), ENOMEM);
	assert_ptr_equal(sent.sg_list, list);

	EXPECT(EINVAL, post_send, &fake.qp, TAG, NULL, 3, IBV_WR_RDMA_READ, FLAGS);
	assert_fails(rdma_post_readv(&id, TAG, list, 3, FLAGS, U64(1), U32(2)), EINVAL);
	assert_ptr_equal(sent.sg_list, list);
	check_remote();

	EXPECT(0, post_send, &fake.qp, TAG, NULL, 3, IBV_WR_RDMA_WRITE, FLAGS);
	assert_int_equal(rdma_post_writev(&id, TAG, list, 3, FLAGS, U64(1), U32(2)), 0);
	assert_ptr_equal(sent.sg_list, list);
	check_remote();
}

static void check_outgoing(struct ibv_mr *region, uint32_t lkey)
{
	struct ibv_ah *ah = PTR(struct ibv_ah, 1);
	char *data = buffer + 8;

	EXPECT(0, post_send, &fake.qp, TAG, NULL, 1, IBV_WR_SEND, FLAGS);
	assert_int_equal(rdma_post_send(&id, TAG, data, 16, region, FLAGS), 0);
	check_sge(lkey);

	EXPECT(0, post_send, &fake.qp, TAG, NULL, 1, IBV_WR_RDMA_WRITE, FLAGS);
	assert_int_equal(rdma_post_write(&id, TAG, data, 16, region, FLAGS, U64(1), U32(2)), 0);
	check_sge(lkey);
	check_remote();

	EXPECT(0, post_send, &fake.qp, TAG, NULL, 1, IBV_WR_SEND, FLAGS);
	assert_int_equal(rdma_post_ud_send(&id, TAG, data, 16, region, FLAGS, ah, U32(2)), 0);
	check_sge(lkey);
	assert_ptr_equal(sent.wr.ud.ah, ah);
	assert_int_equal(sent.wr.ud.remote_qpn, U32(2));
	assert_int_equal(sent.wr.ud.remote_qkey, RDMA_UDP_QKEY);
}

static void a_buffer_becomes_one_entry(void **state)
{
	check_outgoing(&mr, mr.lkey);
	EXPECT(0, post_send, &fake.qp, TAG, NULL, 1, IBV_WR_RDMA_READ, 0);
	assert_int_equal(rdma_post_read(&id, TAG, buffer + 8, 16, &mr, 0, U64(1), U32(2)), 0);
	check_sge(mr.lkey);
	check_remote();
}

static void inline_data_needs_no_region(void **state)
{
	check_outgoing(NULL, 0);
}

/* One letter for each call: poll finds nothing (p) or one (P), arm (a), and sleep and ack (s). */
static void expect_steps(const char *steps, struct ibv_wc *wc)
{
	for (; *steps; steps++) {
		if (*steps == 'a') {
			EXPECT(0, req_notify_cq, &fake.cq, 0);
		} else if (*steps == 's') {
			EXPECT(0, ibv_get_cq_event, CHANNEL);
			EXPECT(0, ibv_ack_cq_events, &fake.cq, 1);
		} else {
			EXPECT(*steps == 'P', poll_cq, &fake.cq, 1, wc);
		}
	}
}

static void check_wait(int (*wait)(struct rdma_cm_id *, struct ibv_wc *))
{
	const char *const successes[] = { "P", "paP", "papsP", "papspaP", "papspapsP" };
	struct ibv_wc wc;

	for (size_t i = 0; i < sizeof(successes) / sizeof(*successes); i++) {
		expect_steps(successes[i], &wc);
		assert_int_equal(wait(&id, &wc), 1);
	}

	EXPECT(-EOVERFLOW, poll_cq, &fake.cq, 1, &wc);
	assert_fails(wait(&id, &wc), EOVERFLOW);

	expect_steps("p", &wc);
	EXPECT(EIO, req_notify_cq, &fake.cq, 0);
	assert_fails(wait(&id, &wc), EIO);

	expect_steps("pap", &wc);
	EXPECT(-1, ibv_get_cq_event, CHANNEL);
	assert_fails(wait(&id, &wc), EINTR);
}

static void waiting_for_a_send_polls_before_each_sleep(void **state)
{
	id.send_cq = &fake.cq;
	id.send_cq_channel = CHANNEL;
	check_wait(rdma_get_send_comp);
}

static void waiting_for_a_receive_polls_before_each_sleep(void **state)
{
	id.recv_cq = &fake.cq;
	id.recv_cq_channel = CHANNEL;
	check_wait(rdma_get_recv_comp);
}

#define TEST(name) cmocka_unit_test_setup(name, open_id)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(addresses_are_in_the_route),
		TEST(success_leaves_errno_alone),
		TEST(registration_grants_only_what_is_named),
		TEST(receives_go_to_the_srq_if_there_is_one),
		TEST(lists_are_posted_as_given),
		TEST(a_buffer_becomes_one_entry),
		TEST(inline_data_needs_no_region),
		TEST(waiting_for_a_send_polls_before_each_sleep),
		TEST(waiting_for_a_receive_polls_before_each_sleep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
