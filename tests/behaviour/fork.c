/* fork() in a process that uses the device. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/traffic.h"

static void write_other_half(void *page)
{
	expect_pattern(page, page_size(), 0);
	fill_blank((uint8_t *)page + page_size() / 2, page_size() / 2);
}

PEER_TEST(the_child_keeps_a_half_registered_page, 1)
{
	uint8_t *page;

	expect_ok(ibv_fork_init());
	if (ibv_is_fork_initialized() != IBV_FORK_UNNEEDED)
		require_software_device("registered pages are copied on fork");
	page = new_pages(page_size());
	fill_pattern(page, page_size(), 0);
	new_mr(device()->pd, page, page_size() / 2, FULL_ACCESS);
	peer_join(peer_fork(write_other_half, page));
	expect_pattern(page, page_size(), 0);
}

static void watch_own_copy(void *argument)
{
	const struct buffer *buffer = argument;

	peer_wake(REQUESTER);
	peer_wait(REQUESTER);
	expect_blank(buffer->bytes, buffer->size);
	fill_pattern(buffer->bytes, buffer->size, PATTERN(9));
}

static void writes_reach_the_parent_only(size_t size)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, size);

	transfer_rehearse(transfer);
	if (is_requester()) {
		peer_wait(RESPONDER);
		perform_work(transfer->endpoint, &transfer->work);
		peer_wake(RESPONDER);
	} else {
		peer_join(peer_fork(watch_own_copy, transfer->buffer));
	}
	expect_pattern(transfer->buffer->bytes, size, PATTERN(1));
}
FOR_EACH_SIZE(writes_reach_the_parent_only, 2);

static void trade_on_own_context(void *unused)
{
	(void)unused;
	device_forget();
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
	device_close();
}

/* As fio and the pyverbs tests do. */
PEER_TEST(children_open_the_device_anew, 2)
{
	struct endpoint *endpoint = connect_pair(RC());

	trade_everything(endpoint, peer_rank() ^ 1);
	peer_join(peer_fork(trade_on_own_context, NULL));
	trade_everything(endpoint, peer_rank() ^ 1);
}

static void trade_with_responder(void *unused)
{
	(void)unused;
	device_forget();
	trade_messages(connect_to(RESPONDER, RC()), RESPONDER, LARGE);
	device_close();
}

PEER_TEST(parent_and_child_are_different_peers, 2)
{
	struct endpoint *endpoint = connect_pair(RC());

	if (is_requester()) {
		peer_join(peer_fork(trade_with_responder, NULL));
	} else {
		struct endpoint *to_child = connect_to(REQUESTER, RC());

		assert_int_not_equal(to_child->peer.qp_num, endpoint->peer.qp_num);
		trade_messages(to_child, REQUESTER, LARGE);
	}
	trade_everything(endpoint, peer_rank() ^ 1);
}

static void run_a_program(void *unused)
{
	(void)unused;
	execlp("true", "true", NULL);
	peer_fail("cannot run true");
}

static void open_and_close(void *unused)
{
	(void)unused;
	expect_ok(ibv_close_device(expect_created(device_open())));
}

/* Another thread of the library is busy at the moment of the fork, perhaps holding a lock. */
PEER_TEST(forking_in_mid_stream_harms_neither, 2)
{
	struct transfer *transfer = new_transfer(RC(), IBV_WR_RDMA_WRITE, LARGE);

	if (is_requester()) {
		do
			perform_work(transfer->endpoint, &transfer->work);
		while (!peer_has_sent(RESPONDER));
		peer_wait(RESPONDER);
	} else {
		for (int round = 0; round < 12; round++)
			peer_join(peer_fork(round % 2 ? run_a_program : open_and_close, NULL));
		peer_wake(REQUESTER);
	}
	trade_everything(transfer->endpoint, peer_rank() ^ 1);
}

static void tear_down(void *unused)
{
	(void)unused;
	device_close();
}

PEER_TEST(the_childs_teardown_is_its_own, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct transfer *transfer = new_transfer(RC(.channel = channel), IBV_WR_SEND, LARGE);

	require_software_device("a child may destroy what it inherits");
	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	arm(transfer->endpoint->recv_cq);
	peer_join(peer_fork(tear_down, NULL));
	expect_no_cq_event(channel);
	expect_no_async_event();
	peer_barrier();
	transfer_start(transfer);
	transfer_finish(transfer);
	trade_everything(transfer->endpoint, peer_rank() ^ 1);
}

static void use_inheritance(void *argument)
{
	struct transfer *transfer = argument;
	struct ibv_cq *cq = transfer->endpoint->send_cq;

	expect_state(transfer->endpoint, IBV_QPS_ERR);
	transfer->endpoint = connect_pair(RC(.send_cq = cq));
	arm(cq);
	transfer_rehearse(transfer);
	if (is_requester())
		assert_ptr_equal(next_cq_event(cq->channel), cq);
}

PEER_TEST(the_child_inherits_everything_but_connections, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct transfer *transfer = new_transfer(RC(.channel = channel), IBV_WR_RDMA_WRITE, LARGE);

	require_software_device("a child may use what it inherits");
	transfer_rehearse(transfer);
	peer_join(peer_fork(use_inheritance, transfer));
	transfer_expect_untouched(transfer);
	expect_no_cq_event(channel);
	transfer_rehearse(transfer);
}

/* The child lingers until the test ends, and would keep any descriptor of its parent's alive. */
PEER_TEST(a_child_does_not_hide_its_parents_death, 2)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

	require_software_device("a child does not keep its parent's QPs alive");
	transfer_rehearse(transfer);
	if (is_requester()) {
		peer_wait(RESPONDER);
		peer_kill(RESPONDER);
		transfer_expect_no_peer(transfer);
		peer_wake(RESPONDER);
		peer_wait(RESPONDER);
	} else if (fork() == 0) {
		peer_wake(REQUESTER);
		peer_wait(REQUESTER);
		peer_wake(REQUESTER);
		_exit(0);
	} else {
		peer_await_kill();
	}
}

/* As after a failed exec in a child of _Fork() or clone(), which run no fork handlers. */
PEER_TEST(a_child_that_no_handler_saw_can_exit, 2)
{
	struct endpoint *endpoint = new_endpoint(RC());
	int status = -1;
	pid_t child;

	require_software_device("a child's exit leaves its parent in the fabric");
	child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child)
		exit(0);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	meet(endpoint, peer_rank() ^ 1);
	bring_up(endpoint, IBV_QPS_RTS);
	peer_barrier();
	trade_everything(endpoint, peer_rank() ^ 1);
}
