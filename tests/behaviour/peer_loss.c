/*
 * A peer that dies or calls exec, at any instruction, gives the survivor an error and never a hang.
 * Rank 0 survives. It meets each of the others in turn, so each also proves that the one before
 * left nothing behind.
 */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/traffic.h"

#define VICTIMS 5
#define DEPTH 16
/* A nice value. */
#define DEMOTED 10
/* The least that exit() gives the software device's thread to acknowledge what it has stored. */
#define EXIT_WAIT_MS 200

enum fate {
	KILLED,
	EXECS
};

static void *exec_later(void *microseconds)
{
	usleep(*(unsigned *)microseconds);
	peer_exec();
}

/* The calling thread carries on until its fate overtakes it. */
static void seal_fate(enum fate fate)
{
	static unsigned delay;
	struct random random = random_stream(peer_rank());
	pthread_t thread;

	delay = random_size(&random, 12);
	if (fate == KILLED)
		peer_die_in(delay);
	else
		expect_ok(pthread_create(&thread, NULL, exec_later, &delay));
}

struct side {
	struct endpoint *endpoint;
	struct buffer *out, *in;
	struct work work;
};

static struct side join(int rank, enum ibv_wr_opcode opcode, size_t size)
{
	struct side side = { .out = new_pattern_buffer(size, 0), .in = new_buffer(DEPTH * size) };

	require_opcode(opcode);
	side.endpoint = connect_to(rank, peer_rank() == 0 ? RC(IMPATIENT) : RC());
	for (size_t i = 0; i < DEPTH; i++)
		post_receive(side.endpoint, i, slice(side.in, i * size, size));
	side.work =
		*WORK(opcode, .local = fetches(opcode) ? slice(side.in, 0, size) : whole(side.out));
	side.work.remote =
		trade_remote(rank, remote_of(fetches(opcode) ? side.out->mr : side.in->mr));
	return side;
}

/* Checks and reposts one receive, if one has succeeded. */
static void serve(const struct side *side)
{
	size_t size = side->out->size;
	struct ibv_wc wc;

	if (!poll_one(side->endpoint->recv_cq, &wc) || wc.status != IBV_WC_SUCCESS)
		return;
	assert_int_equal(wc.byte_len, size);
	expect_pattern(side->in->bytes + wc.wr_id * size, size, 0);
	fill_blank(side->in->bytes + wc.wr_id * size, size);
	post_receive(side->endpoint, wc.wr_id, slice(side->in, wc.wr_id * size, size));
}

/* Whatever was cut short, no wrong byte arrived, and nothing holds up the teardown. */
static void bury(const struct side *side)
{
	expect_state(side->endpoint, IBV_QPS_ERR);
	destroy(side->in->mr);
	destroy(side->out->mr);
	destroy(side->endpoint->qp);
	for (size_t i = 0; i < DEPTH; i++)
		expect_pattern_or_blank(side->in->bytes + i * side->out->size, side->out->size, 0);
}

static void lose_responders(enum fate fate, enum ibv_wr_opcode opcode, size_t size)
{
	struct side side;

	for (int rank = 1; peer_rank() == 0 && rank <= VICTIMS; rank++) {
		peer_note("victim %d", rank);
		side = join(rank, opcode, size);
		assert_int_equal(
			stream_until_failure(side.endpoint, side.work, rank % 3 ? DEPTH : 1, NULL),
			IBV_WC_RETRY_EXC_ERR);
		bury(&side);
	}
	if (peer_rank() == 0)
		return;
	side = join(0, opcode, size);
	seal_fate(fate);
	/* Some die polling, and some asleep. */
	while (is_send(opcode) || peer_rank() % 2)
		serve(&side);
	for (;;)
		pause();
}

static void responder_is_killed(enum ibv_wr_opcode opcode, size_t size)
{
	lose_responders(KILLED, opcode, size);
}
FOR_ALL_OPERATIONS(responder_is_killed, 1 + VICTIMS);

static void responder_execs(enum ibv_wr_opcode opcode, size_t size)
{
	lose_responders(EXECS, opcode, size);
}
FOR_ALL_OPERATIONS(responder_execs, 1 + VICTIMS);

/* An idle responder is told nothing, so it keeps asking whether its peer is still there. */
static void serve_until_lost(const struct side *side)
{
	struct peer_patience patience = { 0, 0 };
	struct ibv_wc wc = { .status = IBV_WC_SUCCESS };

	while (wc.status == IBV_WC_SUCCESS) {
		post(side->endpoint, IBV_WR_RDMA_READ);
		do {
			serve(side);
			peer_be_patient(&patience, "the peer's end to show");
		} while (!poll_one(side->endpoint->send_cq, &wc));
	}
	if (wc.status != IBV_WC_WR_FLUSH_ERR || !device_differs(ENDS_FAIL_TOGETHER))
		expect_status(&wc, IBV_WC_RETRY_EXC_ERR);
}

static void lose_requesters(enum fate fate, enum ibv_wr_opcode opcode, size_t size)
{
	struct side side;

	for (int rank = 1; peer_rank() == 0 && rank <= VICTIMS; rank++) {
		peer_note("victim %d", rank);
		side = join(rank, opcode, size);
		serve_until_lost(&side);
		bury(&side);
	}
	if (peer_rank() == 0)
		return;
	side = join(0, opcode, size);
	seal_fate(fate);
	stream_until_failure(side.endpoint, side.work, DEPTH, NULL);
	peer_fail("a request to the survivor failed");
}

static void requester_is_killed(enum ibv_wr_opcode opcode, size_t size)
{
	lose_requesters(KILLED, opcode, size);
}
FOR_ALL_OPERATIONS(requester_is_killed, 1 + VICTIMS);

PEER_CASE(lose_requesters, to_exec_in_sends, 1 + VICTIMS, EXECS, IBV_WR_SEND, LARGE);
PEER_CASE(lose_requesters, to_exec_in_writes, 1 + VICTIMS, EXECS, IBV_WR_RDMA_WRITE, LARGE);

/* Receives are waiting and the peer was there a moment ago, yet nothing may succeed. */
static void no_false_success_after_death(enum ibv_wr_opcode opcode, size_t size)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), opcode, size);
	enum ibv_wc_status status;

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	peer_barrier();
	if (!is_requester())
		peer_await_kill();
	expect_quiet(transfer->endpoint);
	peer_kill(RESPONDER);
	status = status_without_peer(transfer->endpoint);
	transfer_start(transfer);
	post(transfer->endpoint, IBV_WR_SEND, .id = 2);
	expect_send_status(transfer->endpoint, 1, status);
	expect_send_status(transfer->endpoint, 2, IBV_WC_WR_FLUSH_ERR);
	transfer_expect_untouched(transfer);
}
FOR_ALL_OPERATIONS(no_false_success_after_death, 2);

PEER_TEST(a_peer_that_exits_without_closing_is_lost, 2)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_SEND, SMALL);

	transfer_rehearse(transfer);
	transfer_post_receive(transfer);
	if (!is_requester())
		peer_exit();
	peer_await_exit(RESPONDER);
	transfer_expect_no_peer(transfer);
}

PEER_TEST(a_peer_that_was_never_reached_is_lost, 2)
{
	struct endpoint *endpoint = new_endpoint(RC(IMPATIENT));

	skip_if_differs(NO_INFINIBAND_ATTRIBUTES);
	meet(endpoint, peer_rank() ^ 1);
	if (!is_requester())
		peer_await_kill();
	peer_kill(RESPONDER);
	bring_up(endpoint, IBV_QPS_RTS);
	post(endpoint, IBV_WR_SEND, .id = 1);
	expect_send_status(endpoint, 1, IBV_WC_RETRY_EXC_ERR);
}

PEER_TEST(a_sleeping_survivor_is_woken, 2)
{
	struct ibv_comp_channel *channel = new_channel();
	struct endpoint *endpoint = connect_pair(RC(IMPATIENT, .channel = channel));
	/* A send that waits is what finds the loss, unless the connection's end tells of it. */
	struct ibv_cq *cq =
		device_differs(ENDS_FAIL_TOGETHER) ? endpoint->recv_cq : endpoint->send_cq;

	if (!is_requester())
		peer_await_kill();
	post_receive(endpoint, 1, NO_DATA);
	arm(cq);
	if (cq == endpoint->send_cq)
		post(endpoint, IBV_WR_SEND, .id = 2);
	if (device_differs(ANSWERS_NEED_THE_PEERS_PROCESSOR))
		peer_sleep_ms(QUIET_MS);
	else
		expect_no_cq_event(channel);
	peer_kill(RESPONDER);
	assert_ptr_equal(next_cq_event(channel), cq);
	if (cq == endpoint->send_cq)
		expect_send_status(endpoint, 2, IBV_WC_RETRY_EXC_ERR);
	expect_receive_status(endpoint, 1, IBV_WC_WR_FLUSH_ERR);
}

PEER_TEST(other_connections_carry_on, 3)
{
	struct ibv_srq *srq = new_srq(device()->pd, 4, 1);
	struct endpoint *lasting, *doomed;

	if (peer_rank() == 2) {
		trade_everything(connect_to(0, RC()), 0);
		peer_await_kill();
	}
	lasting = connect_pair(RC(.srq = srq));
	if (peer_rank() == 0) {
		doomed = connect_to(2, RC(IMPATIENT, .srq = srq));
		set_patience(doomed, RC());
		trade_everything(doomed, 2);
		set_patience(doomed, &doomed->settings);
		post(doomed, IBV_WR_SEND, .id = 1, .local = whole(new_buffer(LARGE)));
		peer_kill(2);
		if (status_without_peer(doomed) == IBV_WC_RETRY_EXC_ERR)
			expect_send_status(doomed, 1, IBV_WC_RETRY_EXC_ERR);
	}
	trade_everything(lasting, peer_rank() ^ 1);
}

static void confine_and_demote_other_threads(void)
{
	DIR *tasks = opendir("/proc/self/task");
	cpu_set_t core;

	assert_non_null(tasks);
	CPU_ZERO(&core);
	CPU_SET(sched_getcpu(), &core);
	for (struct dirent *task; tasks && (task = readdir(tasks));) {
		pid_t thread = (pid_t)strtol(task->d_name, NULL, 10);
		int error;

		if (!thread)
			continue;
		error = sched_setaffinity(thread, sizeof(core), &core) ? errno : 0;
#ifdef __SANITIZE_THREAD__
		/* TSan's own thread starts at the fork, and keeps the right to enter a host. */
		if (error == EPERM)
			continue;
#endif
		expect_ok(error);
		/* SCHED_IDLE would be interrupted more surely, but starves on a busy machine. */
		if (thread != gettid() && getpriority(PRIO_PROCESS, thread) < DEMOTED)
			assert_return_code(setpriority(PRIO_PROCESS, thread, DEMOTED), errno);
	}
	if (tasks)
		closedir(tasks);
}

static void write_to_one_that_exits(const struct endpoint *endpoint, int rank, struct ibv_sge data,
				    struct remote remote)
{
	uint64_t start;

	peer_wake(rank);
	peer_wait(rank);
	start = peer_now_ms();
	post(endpoint, IBV_WR_RDMA_WRITE, .local = data, .remote = remote);
	peer_await_exit(rank);
	if (peer_now_ms() - start < EXIT_WAIT_MS || !device_is_software())
		assert_int_equal(expect_done(endpoint, 0).opcode, IBV_WC_RDMA_WRITE);
}

/*
 * On one core, the target's wake-up interrupts whichever of its threads is storing the data. Those
 * are slow on a busy machine, so all connect first, and none has a deadline for its turn.
 */
PEER_TEST(a_target_may_exit_as_soon_as_it_sees_the_data, 1 + 3 * VICTIMS)
{
	const size_t size = 31 * KIB;
	struct buffer *buffer = peer_rank() ? new_buffer(size) : new_pattern_buffer(size, 0);
	struct endpoint *endpoints[1 + 3 * VICTIMS];
	struct remote remotes[1 + 3 * VICTIMS];

	if (peer_rank() == 0) {
		const int count = peer_count();

		for (int rank = 1; rank < count; rank++) {
			endpoints[rank] = connect_to(rank, RC());
			remotes[rank] = trade_remote(rank, remote_of(buffer->mr));
		}
		for (int rank = 1; rank < count; rank++)
			write_to_one_that_exits(endpoints[rank], rank, whole(buffer),
						remotes[rank]);
		return;
	}
	connect_to(0, RC());
	trade_remote(0, remote_of(buffer->mr));
	while (!peer_has_sent(0))
		peer_sleep_ms(2);
	confine_and_demote_other_threads();
	prctl(PR_SET_TIMERSLACK, 1);
	peer_wake(0);
	while (load_byte(buffer->bytes + size - 1) == BLANK)
		usleep(10);
	peer_exit();
}
