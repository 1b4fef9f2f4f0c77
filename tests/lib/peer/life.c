/* Deaths, pauses and forks. */
#include "tests/lib/peer/team.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void leave(int rank, enum ending ending)
{
	peer_team.peers[rank].ending = ending;
	peer_publish(&peer_team.peers[rank].barriers, ALL_BARRIERS);
}

void(peer_await_exit)(int rank)
{
	peer_await_at_least(&peer_team.peers[rank].life, GONE, "a peer to end");
}

void(peer_kill)(int rank)
{
	pid_t pid = peer_pid(rank);

	leave(rank, END_KILL);
	assert_return_code(kill(pid, SIGKILL), errno);
	peer_await_exit(rank);
}

void(peer_stop)(int rank)
{
	assert_return_code(kill(peer_pid(rank), SIGSTOP), errno);
	peer_await_at_least(&peer_team.peers[rank].life, STOPPED, "a peer to stop");
}

void peer_continue(int rank)
{
	peer_team.peers[rank].life = RUNNING;
	assert_return_code(kill(peer_pid(rank), SIGCONT), errno);
}

void peer_die_in(unsigned microseconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	/* The extra nanosecond keeps a delay of zero from disarming the timer. */
	struct itimerspec delay = { .it_value = { microseconds / 1000000,
						  microseconds % 1000000 * 1000L + 1 } };
	timer_t timer;

	leave(peer_team.self, END_KILL);
	assert_return_code(timer_create(CLOCK_MONOTONIC, &event, &timer), errno);
	assert_return_code(timer_settime(timer, 0, &delay, NULL), errno);
}

void peer_await_kill(void)
{
	leave(peer_team.self, END_KILL);
	for (;;)
		pause();
}

void peer_exit(void)
{
	leave(peer_team.self, END_EXIT);
	exit(0);
}

void peer_exec(void)
{
	leave(peer_team.self, END_KILL);
	execlp("sleep", "sleep", "600", NULL);
	peer_fail("exec sleep: %s", strerror(errno));
}

pid_t peer_fork(void (*function)(void *), void *argument)
{
	pid_t child = fork();

	assert_return_code(child, errno);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		function(argument);
		_exit(0);
	}
	return child;
}

void(peer_join)(pid_t child)
{
	int status = -1;

	peer_await(waitpid(child, &status, WNOHANG));
	if (status)
		peer_fail("a forked child ended with wait status 0x%x", status);
	if (peer_self()->ending == END_SKIP)
		_exit(0);
}
