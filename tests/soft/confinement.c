/* Peers that cannot see each other's memory or process ids, as in containers. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/behaviour/support/traffic.h"

#define REFUSE(error) (SECCOMP_RET_ERRNO | (error))

/* A set of ranks. */
enum who {
	FIRST = 1,
	BOTH = 3
};

static bool includes_me(enum who who)
{
	return who >> peer_rank() & 1;
}

static void trade(void *unused)
{
	(void)unused;
	trade_everything(connect_pair(RC()), peer_rank() ^ 1);
}

/* For every thread of the process. */
static void forbid_cross_process_copy(uint32_t action)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, action),
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(rules[0]), rules };

	assert_return_code(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), errno);
	expect_ok(
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program));
	if (action != SECCOMP_RET_KILL_PROCESS) {
		assert_int_equal(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0), -1);
		expect_error(errno, action & SECCOMP_RET_DATA);
	}
}

static void seccomp_refuses_copying(enum who who, int error)
{
	if (includes_me(who))
		forbid_cross_process_copy(REFUSE(error));
	trade(NULL);
}
PEER_CASE(seccomp_refuses_copying, on_one_side, 2, FIRST, EPERM);
PEER_CASE(seccomp_refuses_copying, on_both_sides, 2, BOTH, EPERM);
PEER_CASE(seccomp_refuses_copying, as_unknown, 2, BOTH, ENOSYS);

/* Servers sandbox themselves once they are set up. */
static void seccomp_comes_later(enum who who)
{
	struct endpoint *endpoint = connect_pair(RC());

	trade_everything(endpoint, peer_rank() ^ 1);
	if (includes_me(who))
		forbid_cross_process_copy(REFUSE(EPERM));
	trade_everything(endpoint, peer_rank() ^ 1);
}
PEER_CASE(seccomp_comes_later, on_one_side, 2, FIRST);
PEER_CASE(seccomp_comes_later, on_both_sides, 2, BOTH);

static void ring_mode_never_tries(enum who who, const char *setting)
{
	if (includes_me(who)) {
		setenv("VERBENA_COPY", setting, 1);
		forbid_cross_process_copy(SECCOMP_RET_KILL_PROCESS);
	}
	trade(NULL);
}
PEER_CASE(ring_mode_never_tries, on_one_side, 2, FIRST, "ring");
PEER_CASE(ring_mode_never_tries, on_both_sides, 2, BOTH, "ring");
PEER_CASE(ring_mode_never_tries, however_it_is_typed, 2, BOTH, " Ring\r\n");

/* As under Yama: the peer may not reach us, though we may reach it. Root reaches it regardless. */
static void a_peer_is_not_dumpable(bool later)
{
	struct endpoint *endpoint;

	if (peer_rank() == 0 && !later)
		assert_return_code(prctl(PR_SET_DUMPABLE, 0), errno);
	endpoint = connect_pair(RC());
	trade_everything(endpoint, peer_rank() ^ 1);
	if (peer_rank() == 0)
		assert_return_code(prctl(PR_SET_DUMPABLE, 0), errno);
	trade_everything(endpoint, peer_rank() ^ 1);
	/* LeakSanitizer traces the process at its exit. */
	assert_return_code(prctl(PR_SET_DUMPABLE, 1), errno);
}
PEER_CASE(a_peer_is_not_dumpable, from_the_start, 2, false);
PEER_CASE(a_peer_is_not_dumpable, later, 2, true);

static void write_id_map(const char *path, unsigned id)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	assert_return_code(dprintf(fd, "%u %u 1\n", id, id), errno);
	close(fd);
}

struct contained {
	void (*function)(void *);
	int namespaces;
};

static void become_process_one(void *argument)
{
	assert_int_equal(getpid(), 1);
	((struct contained *)argument)->function(NULL);
}

static void enter_namespaces(void *argument)
{
	int namespaces = CLONE_NEWPID | ((struct contained *)argument)->namespaces;
	uid_t user = geteuid();

	if (unshare(namespaces)) {
		if (unshare(CLONE_NEWUSER | namespaces))
			peer_skip("this machine allows no new namespaces: %s", strerror(errno));
		write_id_map("/proc/self/uid_map", user);
	}
	peer_join(peer_fork(become_process_one, argument));
}

static void run_contained(enum who who, void (*function)(void *), int namespaces)
{
	if (includes_me(who))
		peer_join(peer_fork(enter_namespaces, &(struct contained){ function, namespaces }));
	else
		function(NULL);
}

/* With both inside, each has id 1 and much the same addresses: a bare id would mean oneself. */
static void another_pid_namespace(enum who who, int namespaces)
{
	run_contained(who, trade, namespaces);
}
PEER_CASE(another_pid_namespace, on_one_side, 2, FIRST, 0);
PEER_CASE(another_pid_namespace, on_both_sides, 2, BOTH, 0);
PEER_CASE(another_pid_namespace, and_network_and_ipc, 2, BOTH, CLONE_NEWNET | CLONE_NEWIPC);

/* A forked child ends by _exit(), with its QP still connected. */
static void end_in_mid_stream(void *unused)
{
	struct transfer *transfer = new_transfer(RC(IMPATIENT), IBV_WR_RDMA_WRITE, LARGE);

	(void)unused;
	transfer_rehearse(transfer);
	if (peer_rank() == 0)
		assert_int_equal(stream_until_failure(transfer->endpoint, transfer->work, 8, NULL),
				 IBV_WC_RETRY_EXC_ERR);
}

PEER_TEST(death_shows_across_pid_namespaces, 2)
{
	run_contained(BOTH, end_in_mid_stream, 0);
}
