/* Many QPs and many processes, within a default container's limits. */
#include <sys/resource.h>
#include <unistd.h>

#include "process.h"

#define OPEN_FILES 1024
#define PROCESSES 80

static void limit_open_files(rlim_t limit)
{
	assert_return_code(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, limit }), errno);
}

/* Using none of /dev/shm, it fits in one of any size. */
static void expect_no_use_of_dev_shm(void)
{
	assert_int_equal(each_mapping("/dev/shm/", NULL, NULL), 0);
	assert_int_equal(each_descriptor("/dev/shm/", NULL), 0);
}

PEER_TEST(ten_thousand_connected_qps, 2)
{
	enum {
		COUNT = 10000,
		SIZE = 64
	};
	struct endpoint **endpoints;
	struct buffer *out, *in;
	struct ibv_cq *sends, *receives;
	struct remote remote;
	size_t descriptors, mappings;

	limit_open_files(OPEN_FILES);
	endpoints = new_memory(COUNT * sizeof(*endpoints));
	out = new_pattern_buffer(2 * COUNT * SIZE, 0);
	in = new_buffer(2 * COUNT * SIZE);
	sends = new_cq(COUNT, NULL);
	receives = new_cq(COUNT, NULL);
	trade_messages(connect_pair(RC()), peer_rank() ^ 1, SMALL);
	descriptors = each_descriptor("", NULL);
	mappings = each_mapping("", NULL, NULL);

	for (size_t i = 0; i < COUNT; i++)
		endpoints[i] =
			new_endpoint(RC(.depth = 128, .send_cq = sends, .recv_cq = receives));
	connect_all(endpoints, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		post_receive(endpoints[i], i, slice(in, 2 * i * SIZE, SIZE));
	remote = swap_buffers(in);
	for (size_t i = 0; i < COUNT; i++) {
		post(endpoints[i], IBV_WR_RDMA_WRITE, .local = slice(out, (2 * i + 1) * SIZE, SIZE),
		     .remote = remote_at(remote, (2 * i + 1) * SIZE), .unsignalled = true);
		post(endpoints[i], IBV_WR_SEND, .id = i, .local = slice(out, 2 * i * SIZE, SIZE));
	}
	for (size_t i = 0; i < 2 * COUNT; i++) {
		struct ibv_wc wc = next_completion(i < COUNT ? sends : receives);

		expect_status(&wc, IBV_WC_SUCCESS);
		assert_int_equal(wc.qp_num, endpoints[wc.wr_id]->qp->qp_num);
	}
	expect_pattern(in->bytes, in->size, 0);

	assert_in_range(each_descriptor("", NULL), 0, descriptors + 4);
	/* The kernel allows 65,530 by default, which is fewer than the QPs that may exist. */
	assert_in_range(each_mapping("", NULL, NULL), 0, mappings + COUNT / 10);
	expect_no_use_of_dev_shm();
}

struct card {
	struct address address;
	struct remote remote;
};

PEER_TEST(eighty_processes_all_to_all, PROCESSES)
{
	enum {
		SIZE = 5000
	};
	struct endpoint *endpoints[PROCESSES];
	struct card cards[PROCESSES];
	struct buffer *out, *received, *written;
	struct ibv_cq *cq;
	size_t mine = peer_rank() * SIZE;

	limit_open_files(OPEN_FILES);
	cq = new_cq(2 * PROCESSES, new_channel());
	out = new_pattern_buffer(SIZE, mine);
	received = new_buffer(PROCESSES * SIZE);
	written = new_buffer(PROCESSES * SIZE);
	for (int rank = 0; rank < PROCESSES; rank++) {
		endpoints[rank] = new_endpoint(RC(.depth = 4, .send_cq = cq, .recv_cq = cq));
		cards[rank] = (struct card){ endpoints[rank]->self, remote_of(written->mr) };
		peer_send(rank, &cards[rank], sizeof(cards[rank]));
	}
	for (int rank = 0; rank < PROCESSES; rank++) {
		peer_receive(rank, &cards[rank], sizeof(cards[rank]));
		endpoints[rank]->peer = cards[rank].address;
		bring_up(endpoints[rank], IBV_QPS_RTS);
		post_receive(endpoints[rank], rank, slice(received, rank * SIZE, SIZE));
	}
	peer_barrier();
	for (int rank = 0; rank < PROCESSES; rank++) {
		post(endpoints[rank], IBV_WR_RDMA_WRITE, .local = whole(out),
		     .remote = remote_at(cards[rank].remote, mine), .unsignalled = true);
		post(endpoints[rank], IBV_WR_SEND, .id = rank, .local = whole(out));
	}
	for (int i = 0; i < 2 * PROCESSES; i++) {
		struct ibv_wc wc = sleep_for_completion(cq);

		assert_int_equal(wc.qp_num, endpoints[wc.wr_id]->qp->qp_num);
	}
	expect_pattern(received->bytes, received->size, 0);
	expect_pattern(written->bytes, written->size, 0);
	expect_no_use_of_dev_shm();
}

/* Whichever call runs out says so, and the process works again once it has room. */
PEER_TEST(running_out_of_descriptors_is_an_error, 1)
{
	struct ibv_cq *cq = new_cq(4, NULL);
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	size_t descriptors = each_descriptor("", NULL);
	struct ibv_qp *qp = NULL;
	struct endpoint *endpoint;

	for (rlim_t limit = 0; !qp; limit++) {
		int error;

		assert_true(limit < OPEN_FILES);
		assert_return_code(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, OPEN_FILES }),
				   errno);
		qp = ibv_create_qp(device()->pd, &attr);
		error = errno;
		limit_open_files(OPEN_FILES);
		if (!qp) {
			expect_error(error, EMFILE);
			assert_int_equal(each_descriptor("", NULL), descriptors);
		}
	}
	expect_ok(ibv_destroy_qp(qp));
	endpoint = new_endpoint(RC());
	bring_up(endpoint, IBV_QPS_RTS);
	trade_everything(endpoint, peer_rank());
}

/* With `spare` descriptors to go, the responder is called by a peer that it has not met. */
static void a_full_responder_delays_or_fails_a_send(int spare)
{
	struct endpoint *endpoint = new_endpoint(RC());
	struct ibv_wc wc;
	bool delivered;
	int lowest_free;

	meet(endpoint, peer_rank() ^ 1);
	if (is_requester()) {
		peer_wait(RESPONDER);
		bring_up(endpoint, IBV_QPS_RTS);
		post(endpoint, IBV_WR_SEND);
		peer_sleep_ms(2 * QUIET_MS);
		peer_wake(RESPONDER);
		wc = next_completion(endpoint->send_cq);
		delivered = wc.status == IBV_WC_SUCCESS;
		if (!delivered)
			expect_status(&wc, IBV_WC_RETRY_EXC_ERR);
		peer_send(RESPONDER, &delivered, sizeof(delivered));
	} else {
		lowest_free = dup(STDERR_FILENO);
		close(lowest_free);
		assert_return_code(setrlimit(RLIMIT_NOFILE,
					     &(struct rlimit){ lowest_free + spare, OPEN_FILES }),
				   errno);
		peer_wake(REQUESTER);
		peer_wait(REQUESTER);
		limit_open_files(OPEN_FILES);
		bring_up(endpoint, IBV_QPS_RTS);
		post_receive(endpoint, 1, NO_DATA);
		peer_receive(REQUESTER, &delivered, sizeof(delivered));
		if (delivered)
			expect_received(endpoint, 1, 0);
	}
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}
PEER_CASE(a_full_responder_delays_or_fails_a_send, none_spare, 2, 0);
PEER_CASE(a_full_responder_delays_or_fails_a_send, one_spare, 2, 1);
PEER_CASE(a_full_responder_delays_or_fails_a_send, two_spare, 2, 2);
PEER_CASE(a_full_responder_delays_or_fails_a_send, three_spare, 2, 3);
