/* Traffic whose every operation and byte test_status.py knows. It runs one case at a time. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/behaviour/support/window.h"

static void transfer(const struct settings *settings, enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *one = new_transfer(settings, opcode, size);

	if (!is_requester())
		transfer_post_receive(one);
	peer_barrier();
	if (is_requester())
		transfer_start(one);
	transfer_finish(one);
}
FOR_SIZES(transfer, send, 2, RC(), IBV_WR_SEND);
FOR_SIZES(transfer, write, 2, RC(), IBV_WR_RDMA_WRITE);
FOR_SIZES(transfer, read, 2, RC(), IBV_WR_RDMA_READ);
PEER_CASE(transfer, write_with_immediate, 2, RC(), IBV_WR_RDMA_WRITE_WITH_IMM, MEDIUM);
PEER_CASE(transfer, fetch_add, 2, RC(), IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
PEER_CASE(transfer, unreliable, 2, UC(), IBV_WR_SEND, LARGE);
PEER_CASE(transfer, datagram, 2, UD(), IBV_WR_SEND, MEDIUM);

static struct endpoint *loop(const struct settings *settings)
{
	struct endpoint *endpoint = new_endpoint(settings);

	bring_up(endpoint, IBV_QPS_RTS);
	return endpoint;
}

/* Of 100 bytes each, and only the last is signalled. */
static void write_to_self(unsigned count)
{
	struct endpoint *endpoint = loop(RC());
	struct buffer *buffer = new_buffer(200);
	struct work *work = WORK(IBV_WR_RDMA_WRITE, .local = slice(buffer, 100, 100),
				 .remote = remote_of(buffer->mr), .unsignalled = true);

	while (--count)
		expect_ok(try_post(endpoint, work));
	work->unsignalled = false;
	perform_work(endpoint, work);
}
PEER_CASE(write_to_self, alone, 1, 5);
/* More accounts than one page holds. */
PEER_CASE(write_to_self, together, 8, 5);

PEER_TEST(compare_swap, 1)
{
	struct buffer *buffer = new_buffer(16);

	perform(loop(RC()), IBV_WR_ATOMIC_CMP_AND_SWP, .local = slice(buffer, 8, 8),
		.remote = remote_of(buffer->mr));
}

PEER_TEST(window, 1)
{
	struct scene scene = new_scene(IBV_MW_TYPE_2, loop(RC()));

	bind_window(&scene, IBV_WC_SUCCESS);
	close_window(&scene);
}

PEER_TEST(atomic_write_and_flush, 1)
{
	const int access = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_FLUSH_GLOBAL;
	struct endpoint *endpoint =
		loop(RC(.access = access,
			.send_ops = IBV_QP_EX_WITH_ATOMIC_WRITE | IBV_QP_EX_WITH_FLUSH));
	struct remote remote =
		remote_of(new_buffer_in(device()->pd, 64, IBV_ACCESS_LOCAL_WRITE | access)->mr);
	struct ibv_qp_ex *qp = start_batch(endpoint);
	const uint64_t value = 1;

	qp->wr_id = 1;
	qp->wr_flags = 0;
	ibv_wr_atomic_write(qp, remote.rkey, remote.address, &value);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_flush(qp, remote.rkey, remote.address, 64, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	expect_ok(ibv_wr_complete(qp));
	expect_done(endpoint, 1);
}

PEER_TEST(bad_key, 1)
{
	struct endpoint *endpoint = loop(RC());
	struct ibv_sge sge = whole(new_buffer(8));

	post_receive(endpoint, 1, sge);
	sge.lkey ^= 1;
	post(endpoint, IBV_WR_SEND, .id = 2, .local = sge);
	post(endpoint, IBV_WR_SEND, .id = 3);
	expect_send_status(endpoint, 2, IBV_WC_LOC_PROT_ERR);
	expect_send_status(endpoint, 3, IBV_WC_WR_FLUSH_ERR);
	expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
}

static void no_receive(enum ibv_qp_type type, size_t size)
{
	struct endpoint *endpoint = loop(SETTINGS(type));

	perform(endpoint, IBV_WR_SEND, .local = whole(new_buffer(size)));
	expect_quiet(endpoint);
}
PEER_CASE(no_receive, datagram, 1, IBV_QPT_UD, SMALL);
PEER_CASE(no_receive, unreliable, 1, IBV_QPT_UC, LARGE);

static void write_in_child(void *unused)
{
	(void)unused;
	device_forget();
	write_to_self(3);
}

/* The child flushes its copy of the receive, which is no traffic of the fabric's. */
PEER_TEST(forked, 1)
{
	post_receive(loop(RC()), 1, NO_DATA);
	write_to_self(2);
	peer_join(peer_fork(write_in_child, NULL));
	write_to_self(4);
}

PEER_TEST(killed, 2)
{
	write_to_self(7);
	peer_barrier();
	if (peer_rank() == 1)
		peer_await_kill();
	peer_kill(1);
}

PEER_TEST(reopened, 1)
{
	write_to_self(2);
	device_close();
	write_to_self(3);
}

/* More QPs at once than a ledger has accounts. */
PEER_TEST(crowd, 1)
{
	for (int i = 0; i < 4100; i++)
		write_to_self(1);
}

/* Each rank writes 1 + rank times; makes the file "ready"; and writes once more after "go". */
PEER_TEST(lingering, 2)
{
	write_to_self(1 + (unsigned)peer_rank());
	peer_barrier();
	close(creat("ready", 0600));
	peer_await(!access("go", F_OK));
	write_to_self(1);
}
