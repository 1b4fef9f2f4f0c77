/*
 * Process ids that name the wrong process. These tests need a PID namespace to themselves, in which
 * they choose ids. tests/soft/confinement.c has peers that are each process 1 of their own.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "errand.h"

#define HEIR 2
#define MOST_THREADS 8
/* Far above the ids that are in use. */
#define FREE_ID 20000

/* At the same address in every process, where a copy to the wrong one would show. */
static uint8_t memory[SIDE_BYTES];

static void require_own_ids(void)
{
#ifdef __SANITIZE_THREAD__
	peer_skip("TSan's own threads take the ids that the test has chosen");
#endif
}

static void choose_next_id(pid_t id)
{
	int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);

	assert_return_code(fd, errno);
	assert_return_code(dprintf(fd, "%d", id - 1), errno);
	close(fd);
}

/* The kernel frees a thread's id a moment after it has reported the process's death. */
static bool is_free(pid_t id)
{
	pid_t probe;

	choose_next_id(id);
	probe = fork();
	if (!probe)
		_exit(0);
	peer_join(probe);
	return probe == id;
}

static void fork_with_id(pid_t id, void (*function)(void *), void *argument)
{
	peer_await(is_free(id));
	choose_next_id(id);
	assert_int_equal(peer_fork(function, argument), id);
}

struct threads {
	int count;
	pid_t ids[MOST_THREADS];
};

static struct threads own_threads(void)
{
	DIR *listing = expect_created(opendir("/proc/self/task"));
	struct threads threads = { 0 };

	for (struct dirent *entry; threads.count < MOST_THREADS && (entry = readdir(listing));) {
		if (entry->d_name[0] != '.')
			threads.ids[threads.count++] = (pid_t)strtol(entry->d_name, NULL, 10);
	}
	closedir(listing);
	return threads;
}

static struct transfer *rehearsed_write(size_t size)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_RDMA_WRITE, size);

	transfer_use(transfer, memory, new_mr(device()->pd, memory, size, FULL_ACCESS));
	transfer_fill(transfer);
	peer_swap_value(0);
	transfer_rehearse(transfer);
	return transfer;
}

/* Lives until the pipe is closed, and must then have the memory that it started with. */
static void stand_by(void *pipe_ends)
{
	const int *ends = pipe_ends;

	close(ends[1]);
	assert_int_equal(read(ends[0], &(char){ 0 }, 1), 0);
	expect_blank(memory, sizeof(memory));
}

static void trade_as_heir(void *unused)
{
	(void)unused;
	trade_everything(connect_to(REQUESTER, RC()), REQUESTER);
	device_close();
}

static void inherit_ids(void)
{
	struct threads dead;
	int ends[2];

	fill_blank(memory, sizeof(memory));
	expect_zero(pipe(ends));
	peer_receive(RESPONDER, &dead, sizeof(dead));
	peer_wait(REQUESTER);
	/* So that it has yet to hear of the death when it posts. */
	peer_stop(REQUESTER);
	peer_kill(RESPONDER);
	for (int i = 0; i < dead.count; i++)
		fork_with_id(dead.ids[i], stand_by, ends);
	peer_wake(REQUESTER);
	peer_continue(REQUESTER);
	peer_wait(REQUESTER);
	close(ends[1]);
	for (int i = 0; i < dead.count; i++)
		peer_join(dead.ids[i]);

	fork_with_id(dead.ids[0], trade_as_heir, NULL);
	peer_join(dead.ids[0]);
}

static void a_dead_peers_ids_are_reused(size_t size)
{
	struct transfer *transfer;
	struct threads threads;

	require_own_ids();
	if (peer_rank() == HEIR) {
		inherit_ids();
		return;
	}
	transfer = rehearsed_write(size);
	if (!is_requester()) {
		threads = own_threads();
		peer_send(HEIR, &threads, sizeof(threads));
		peer_await_kill();
	}
	peer_wake(HEIR);
	peer_wait(HEIR);
	transfer_expect_no_peer(transfer);
	peer_wake(HEIR);
	trade_everything(connect_to(HEIR, RC()), HEIR);
}
FOR_EACH_SIZE(a_dead_peers_ids_are_reused, 3);

/* /proc is the outer namespace's. */
static pid_t outer_id(void)
{
	char text[16] = "";

	assert_return_code(readlink("/proc/self", text, sizeof(text) - 1), errno);
	return (pid_t)strtol(text, NULL, 10);
}

static void stand_in_for_a_thread(void *pipe_ends)
{
	assert_int_equal(outer_id(), FREE_ID + 3);
	stand_by(pipe_ends);
}

/* Its id is the same in both namespaces. Outside, the id of its second thread is its child's. */
static void respond_from_inside(void *unused)
{
	pid_t child;
	int ends[2];

	(void)unused;
	assert_int_equal(outer_id(), getpid());
	choose_next_id(FREE_ID + 3);
	new_endpoint(RC());
	assert_int_equal(own_threads().count, 2);
	fill_blank(memory, sizeof(memory));
	expect_zero(pipe(ends));
	child = peer_fork(stand_in_for_a_thread, ends);
	peer_wake(REQUESTER);
	transfer_rehearse(rehearsed_write(LARGE));
	close(ends[1]);
	peer_join(child);
}

static void be_process_one(void *unused)
{
	choose_next_id(FREE_ID + 1);
	peer_join(peer_fork(respond_from_inside, unused));
}

static void enter_namespace(void *unused)
{
	expect_zero(unshare(CLONE_NEWPID));
	choose_next_id(FREE_ID);
	peer_join(peer_fork(be_process_one, unused));
}

PEER_TEST(an_inner_namespaces_ids_match_by_chance, 2)
{
	require_own_ids();
	if (is_requester()) {
		peer_wake(RESPONDER);
		peer_wait(RESPONDER);
		transfer_rehearse(rehearsed_write(LARGE));
	} else {
		peer_wait(REQUESTER);
		peer_join(peer_fork(enter_namespace, NULL));
	}
}
