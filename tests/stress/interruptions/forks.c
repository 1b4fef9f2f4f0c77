/* One thread forks or execs while another is at each moment of its set-up, traffic and teardown. */
#include <dirent.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "errand.h"
#include "moments.h"

static void (*childs_work)(void *);

static void fork_a_child(void)
{
	pid_t child = peer_fork(childs_work, NULL);

	moments_resume();
	peer_join(child);
}

/* A run that takes one moment in `stride` starts where its seed says. */
static void start_at_random(void (*act)(void), unsigned stride)
{
	struct random random = random_stream(peer_rank());

	moments_start(act, random_below(&random, stride), stride);
}

static void do_nothing(void *unused)
{
	(void)unused;
}

static void use_libraries(void *unused)
{
	struct side side = { 0 };

	side_listen(&side, 0);
	errand_objects();
	side_close(&side);
	peer_join(peer_fork(do_nothing, unused));
}

static void listen_for_the_first_time(void *first)
{
	struct side side = { 0 };

	moments_start(fork_a_child, *(unsigned *)first, 4 * options.divisor);
	side_listen(&side, 0);
	side_close(&side);
	moments_stop();
}

/* A fork that is held up hides the moments after it, so each process starts at another. */
PEER_TEST(the_child_works_after_a_fork_in_the_first_calls, 1)
{
	struct random random = random_stream(0);
	unsigned start = random_below(&random, options.divisor);

	childs_work = use_libraries;
	for (unsigned first = start; first < 4 * options.divisor; first += options.divisor)
		peer_join(peer_fork(listen_for_the_first_time, &first));
}

PEER_TEST(both_work_after_a_fork_at_any_moment, 2)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	peer_skip("GCC 12's sanitizers can leave their allocator locked in a forked child");
#endif
	childs_work = use_libraries;
	start_at_random(fork_a_child, 3 * options.divisor);
	errand(0);
	errand(1);
	assert_true(moments_stop() > 0);
}

static void ring_every_eventfd(void *unused)
{
	DIR *listing = expect_created(opendir("/proc/self/fd"));

	(void)unused;
	for (struct dirent *entry; (entry = readdir(listing));) {
		char target[64] = "";

		if (readlinkat(dirfd(listing), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    strstr(target, "eventfd"))
			eventfd_write((int)strtol(entry->d_name, NULL, 10), 1);
	}
	closedir(listing);
}

/* One that it shared would, on a kernel device, keep the parent's ports and connections alive. */
PEER_TEST(the_child_shares_no_channel_that_is_being_made, 1)
{
	struct ibv_context *context = device()->context;

	childs_work = ring_every_eventfd;
	rdma_destroy_event_channel(expect_created(rdma_create_event_channel()));
	for (unsigned first = 0, forks = 1; forks; first++) {
		struct rdma_event_channel *events;
		struct ibv_comp_channel *completions;

		moments_start(fork_a_child, first, UINT32_MAX);
		events = expect_created(rdma_create_event_channel());
		completions = expect_created(ibv_create_comp_channel(context));
		forks = moments_stop();
		assert_true(forks || first);
		assert_false(is_readable(events->fd, 0));
		assert_false(is_readable(completions->fd, 0));
		expect_ok(ibv_destroy_comp_channel(completions));
		rdma_destroy_event_channel(events);
	}
}

static int descriptors_inherited;

/* posix_spawn() runs no fork handler, and its child has every descriptor until the exec. */
static int spawn_a_counter(void)
{
	char *command[] = { "sh", "-c", "set -- /proc/self/fd/*; exit $#", NULL };
	int status = -1;
	pid_t child;

	expect_ok(posix_spawnp(&child, command[0], NULL, NULL, command, environ));
	moments_resume();
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void spawn_and_compare(void)
{
	assert_int_equal(spawn_a_counter(), descriptors_inherited);
}

PEER_TEST(a_program_spawned_at_any_moment_inherits_nothing, 2)
{
	descriptors_inherited = spawn_a_counter();
	start_at_random(spawn_and_compare, 2 * options.divisor);
	errand(0);
	errand(1);
	assert_true(moments_stop() > 0);
}

static void become_another_program(void)
{
	execlp("sleep", "sleep", "600", NULL);
	peer_fail("cannot run sleep");
}

static void serve_until_exec(void *moment)
{
	struct side side = { 0 };
	in_port_t port = side_listen(&side, 0);

	peer_send(peer_rank(), &port, sizeof(port));
	moments_start(become_another_program, *(unsigned *)moment, UINT32_MAX);
	side_take_request(&side);
	side_add_qp(&side, false);
	expect_zero(rdma_accept(side.id, NULL));
	side_expect(&side, RDMA_CM_EVENT_ESTABLISHED);
	side_close(&side);
	moments_stop();
	become_another_program();
}

static enum rdma_cm_event_type next_type(const struct side *side)
{
	struct rdma_cm_event *event = side_next_event(side);
	enum rdma_cm_event_type type = event->event;

	if (type != RDMA_CM_EVENT_ESTABLISHED && type != RDMA_CM_EVENT_DISCONNECTED)
		assert_non_null(strstr(last_explanation(), rdma_event_str(type)));
	expect_zero(rdma_ack_cm_event(event));
	return type;
}

/* behaviour/peer_loss.c has the exec in mid-traffic. */
PEER_TEST(the_client_learns_of_an_exec_at_any_moment, 1)
{
	struct random random = random_stream(0);

	for (unsigned round = 0; round < scaled(60); round++) {
		unsigned moment = random_below(&random, 60);
		pid_t server = peer_fork(serve_until_exec, &moment);
		struct side side = { 0 };
		enum rdma_cm_event_type type;
		in_port_t port;
		int status;

		peer_note("the exec is at moment %u", moment);
		peer_receive(peer_rank(), &port, sizeof(port));
		side_resolve(&side, peer_rank(), port);
		side_add_qp(&side, false);
		expect_zero(rdma_connect(side.id, NULL));
		type = next_type(&side);
		if (type == RDMA_CM_EVENT_ESTABLISHED)
			type = next_type(&side);
		assert_true(type == RDMA_CM_EVENT_REJECTED || type == RDMA_CM_EVENT_UNREACHABLE ||
			    type == RDMA_CM_EVENT_CONNECT_ERROR ||
			    type == RDMA_CM_EVENT_DISCONNECTED);
		side_close(&side);
		expect_zero(kill(server, SIGKILL));
		assert_int_equal(waitpid(server, &status, 0), server);
		assert_int_equal(status, SIGKILL);
	}
}
