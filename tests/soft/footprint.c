/*
 * What soft0 costs a process: memory only as it is used, no CPU at rest, nothing after the close.
 */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "process.h"

static void expect_growth_within(size_t before, size_t allowed)
{
	size_t now = committed_bytes();

	if (now > before + allowed)
		peer_fail("%zu KiB were committed, and %zu KiB are allowed", (now - before) / KIB,
			  allowed / KIB);
}

PEER_TEST(the_largest_queues_commit_what_they_use, 2)
{
	enum {
		COUNT = 16
	};
	const struct ibv_device_attr *limits = &device()->attr;
	size_t before;

	require_plain_build();
	trade_messages(connect_pair(RC()), peer_rank() ^ 1, SMALL);
	before = committed_bytes();
	for (int i = 0; i < COUNT; i++) {
		struct settings settings =
			*RC(.depth = limits->max_qp_wr, .sges = limits->max_sge, .max_inline = 256,
			    .send_cq = new_cq(limits->max_cqe, NULL),
			    .recv_cq = new_cq(limits->max_cqe, NULL));

		if (i % 2)
			settings.srq =
				new_srq(device()->pd, limits->max_srq_wr, limits->max_srq_sge);
		trade_messages(connect_pair(&settings), peer_rank() ^ 1, SMALL);
	}
	/* In full they would take hundreds of MiB. */
	expect_growth_within(before, COUNT * 128 * KIB);
}

PEER_TEST(registration_touches_no_page, 1)
{
	const size_t size = 1024 * MIB, pages = size / page_size();
	uint8_t *bytes = new_pages(size), *resident = new_memory(pages);

	new_mr(device()->pd, bytes, size, FULL_ACCESS);
	assert_return_code(mincore(bytes, size, resident), errno);
	for (size_t i = 0; i < pages; i++)
		assert_int_equal(resident[i] & 1, 0);
	assert_int_equal(proc_number("/proc/self/status", "VmLck:", 10), 0);
}

/* With the queue depths that perftest asks for, and after each QP has carried a message. */
PEER_TEST(an_idle_qp_costs_at_most_16_kib, 2)
{
	enum {
		COUNT = 2000
	};
	struct ibv_cq *cq = new_cq(8, NULL);
	const struct settings *settings =
		RC(.depth = 512, .max_inline = 220, .send_cq = cq, .recv_cq = cq);
	struct endpoint **endpoints = new_memory(COUNT * sizeof(*endpoints));
	size_t before;

	require_plain_build();
	trade_messages(connect_pair(RC()), peer_rank() ^ 1, SMALL);
	before = committed_bytes();
	for (int i = 0; i < COUNT; i++)
		endpoints[i] = new_endpoint(settings);
	connect_all(endpoints, COUNT);
	for (int i = 0; i < COUNT; i++) {
		post_receive(endpoints[i], i, NO_DATA);
		post(endpoints[i], IBV_WR_SEND, .id = i);
		expect_completion(cq, i, IBV_WC_SUCCESS);
		expect_completion(cq, i, IBV_WC_SUCCESS);
	}
	expect_growth_within(before, COUNT * 16 * KIB);
}

static void add_switches(pid_t thread, void *sum)
{
	*(uint64_t *)sum += thread_status(thread, "voluntary_ctxt_switches:", 10) +
			    thread_status(thread, "nonvoluntary_ctxt_switches:", 10);
}

static uint64_t cpu_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* A thread that ticks shows as switches, and one that spins as time. */
static bool rests_for_a_while(void)
{
	uint64_t before = 0, after = 0, start;

	peer_sleep_ms(100);
	start = cpu_ms();
	each_other_thread(add_switches, &before);
	peer_sleep_ms(1100);
	each_other_thread(add_switches, &after);
	return after == before && cpu_ms() - start < 100;
}

static void expect_rest(void)
{
	for (int tries = 0; !rests_for_a_while(); tries++) {
		if (tries == 5)
			peer_fail("a thread of the library keeps running in an idle process");
	}
}

PEER_TEST(an_idle_process_uses_no_cpu, 2)
{
	struct endpoint *endpoint = connect_pair(RC(.channel = new_channel()));
	struct endpoint *shared = connect_pair(RC(.srq = new_srq(device()->pd, 4, 1)));

	require_plain_build();
	trade_everything(shared, peer_rank() ^ 1);
	trade_everything(endpoint, peer_rank() ^ 1);
	post_receive(endpoint, 1, NO_DATA);
	if (is_requester())
		arm(endpoint->recv_cq);
	expect_rest();
	peer_barrier();
	perform(endpoint, IBV_WR_SEND);
	expect_received(endpoint, 1, 0);
}

PEER_TEST(a_survivor_comes_to_rest, 2)
{
	struct endpoint *endpoint = connect_pair(RC());

	require_plain_build();
	trade_everything(endpoint, peer_rank() ^ 1);
	if (!is_requester())
		peer_await_kill();
	post(endpoint, IBV_WR_SEND);
	peer_kill(RESPONDER);
	expect_send_status(endpoint, 0, IBV_WC_RETRY_EXC_ERR);
	expect_rest();
}

static void use_everything(void)
{
	struct ibv_comp_channel *channel = new_channel();
	struct ibv_srq *srq = new_srq(device()->pd, 4, 1);
	struct endpoint *endpoint = connect_pair(RC(.channel = channel, .srq = srq));

	arm(endpoint->recv_cq);
	trade_everything(endpoint, peer_rank() ^ 1);
	trade_messages(connect_pair(UD()), peer_rank() ^ 1, SMALL);
}

static size_t fabric_entries(void)
{
	return count_entries(expect_created(getenv("VERBENA_FABRIC")));
}

static void closing_leaves_nothing(bool destroy_objects)
{
	size_t descriptors = each_descriptor("", NULL), entries;

	require_plain_build();
	use_everything();
	assert_true(each_mapping(SHARED_MEMORY, NULL, NULL) > 0);
	entries = fabric_entries();
	peer_barrier();
	if (destroy_objects) {
		device_close();
	} else {
		expect_ok(ibv_close_device(device()->context));
		device_forget();
	}
	assert_int_equal(each_descriptor("", NULL), descriptors);
	assert_int_equal(each_mapping(SHARED_MEMORY, NULL, NULL), 0);
	assert_int_equal(each_mapping(getenv("VERBENA_FABRIC"), NULL, NULL), 0);
	/* A thread that has been joined may stay in /proc for a moment. */
	peer_await(each_other_thread(NULL, NULL) == 0);
	peer_barrier();
	assert_true(fabric_entries() <= entries - 2);
}
PEER_CASE(closing_leaves_nothing, after_a_teardown, 2, true);
PEER_CASE(closing_leaves_nothing, with_objects_alive, 2, false);

static void add_size(const struct mapped *mapped, void *sum)
{
	*(size_t *)sum += mapped->size;
}

PEER_TEST(reopening_does_not_accumulate, 2)
{
	enum {
		WARM_UP = 25,
		ROUNDS = 25
	};
	size_t heap[2] = { 0 }, mapped[2] = { 0 };

	require_plain_build();
	for (int round = 0; round < WARM_UP + ROUNDS; round++) {
		int at = round >= WARM_UP;

		use_everything();
		device_close();
		heap[at] = mallinfo2().uordblks;
		mapped[at] = 0;
		each_mapping("", add_size, &mapped[at]);
	}
	/* The margins are for the allocator's caches. */
	assert_in_range(heap[1], 0, heap[0] + 8 * KIB);
	assert_in_range(mapped[1], 0, mapped[0] + 256 * KIB);
}

/* Odd ranks close the device, and even ones are killed. */
PEER_TEST(a_server_forgets_its_clients, 13)
{
	size_t descriptors = 0, mappings = 0;

	if (peer_rank() != 0) {
		trade_messages(connect_to(0, RC()), 0, LARGE);
		if (peer_rank() % 2 == 0)
			peer_await_kill();
		device_close();
		return;
	}
	new_endpoint(RC());
	descriptors = each_descriptor("", NULL);
	mappings = each_mapping(SHARED_MEMORY, NULL, NULL);
	for (int rank = 1; rank < peer_count(); rank++) {
		struct endpoint *endpoint = connect_to(rank, RC());

		trade_messages(endpoint, rank, LARGE);
		if (rank % 2 == 0)
			peer_kill(rank);
		destroy(endpoint->qp);
	}
	peer_await(each_descriptor("", NULL) == descriptors);
	peer_await(each_mapping(SHARED_MEMORY, NULL, NULL) == mappings);
}

PEER_TEST(looking_at_the_device_starts_nothing, 1)
{
	size_t sockets = each_descriptor("socket:", NULL);

	require_plain_build();
	new_cq(1, NULL);
	assert_int_equal(each_other_thread(NULL, NULL), 0);
	assert_int_equal(each_descriptor("socket:", NULL), sockets);
}

static void expect_close_on_exec(int fd)
{
	int flags = fcntl(fd, F_GETFD);

	peer_note("descriptor %d", fd);
	/* The library's thread may have closed it meanwhile. */
	assert_true(fd <= 2 || flags < 0 || flags & FD_CLOEXEC);
}

static void set_close_on_exec(int fd)
{
	fcntl(fd, F_SETFD, FD_CLOEXEC);
}

PEER_TEST(no_descriptor_survives_exec, 2)
{
	size_t inherited = each_descriptor("", set_close_on_exec);

	use_everything();
	assert_true(each_descriptor("", expect_close_on_exec) > inherited);
}

static void expect_signals_blocked(pid_t thread, void *unused)
{
	static const int signals[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGUSR1, SIGUSR2,
				       SIGPIPE, SIGALRM, SIGTERM, SIGCHLD, SIGIO };
	uint64_t blocked = thread_status(thread, "SigBlk:", 16);

	(void)unused;
	for (size_t i = 0; i < sizeof(signals) / sizeof(signals[0]); i++)
		assert_true(blocked >> (signals[i] - 1) & 1);
}

PEER_TEST(the_programs_signals_stay_its_own, 2)
{
	uint64_t blocked = proc_number("/proc/thread-self/status", "SigBlk:", 16);

	require_plain_build();
	use_everything();
	assert_int_equal(each_other_thread(expect_signals_blocked, NULL), 1);
	assert_int_equal(proc_number("/proc/thread-self/status", "SigBlk:", 16), blocked);
}

static void expect_faults_unblocked(pid_t thread, void *unused)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	uint64_t blocked = thread_status(thread, "SigBlk:", 16);

	(void)unused;
	for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
		assert_false(blocked >> (faults[i] - 1) & 1);
}

/* A server's workers block every signal. A fault that is blocked kills without the handler. */
PEER_TEST(the_helpers_faults_reach_the_programs_handlers, 1)
{
	sigset_t all;

	require_plain_build();
	sigfillset(&all);
	expect_ok(pthread_sigmask(SIG_BLOCK, &all, NULL));
	new_endpoint(RC());
	assert_int_equal(each_other_thread(expect_faults_unblocked, NULL), 1);
}
