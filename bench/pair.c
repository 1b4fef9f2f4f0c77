#include "bench/pair.h"

#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "utils/tool/tool.h"

#define MAX_ITERATIONS 100000000

/* The client spins without looking at anything else, so a signal has to end it. */
static void on_server_exit(int number VB_UNUSED, siginfo_t *info, void *context VB_UNUSED)
{
	if (info->si_code != CLD_EXITED || info->si_status != 0)
		_exit(EXIT_FAILURE);
}

static void fork_server(struct pair *pair)
{
	struct sigaction action = { .sa_sigaction = on_server_exit,
				    .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };
	pid_t client = getpid(), server;
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || sigaction(SIGCHLD, &action, NULL))
		err(EXIT_FAILURE, "cannot prepare for the server");
	server = fork();
	if (server < 0)
		err(EXIT_FAILURE, "fork");
	pair->client = server != 0;
	pair->peer = pair->client ? server : client;
	pair->socket = sockets[pair->client];
	close(sockets[!pair->client]);
	if (!pair->client && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != client))
		errx(EXIT_FAILURE, "the client has gone");
}

/* Threads made later, such as the device's helper, inherit it. */
static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(EXIT_FAILURE, "cannot run on CPU %d", cpu);
}

void pair_start(struct pair *pair, char **arguments)
{
	int client_cpu, server_cpu;
	size_t size;

	if (!tool_parse("CLIENT_CPU", arguments[0], 0, CPU_SETSIZE - 1, &client_cpu) ||
	    !tool_parse("SERVER_CPU", arguments[1], 0, CPU_SETSIZE - 1, &server_cpu) ||
	    !tool_parse("ITERATIONS", arguments[2], 1, MAX_ITERATIONS, &pair->iterations))
		exit(EXIT_FAILURE);
	fork_server(pair);
	pin(pair->client ? client_cpu : server_cpu);

	size = (pair->iterations + 1) * sizeof(*pair->stamps);
	pair->stamps = malloc(size);
	if (!pair->stamps)
		err(EXIT_FAILURE, "malloc");
	/* Takes the page faults now. The compiler would turn a memset() into a lazy calloc(). */
	explicit_bzero(pair->stamps, size);
}

void pair_swap(struct pair *pair, const void *mine, void *theirs, size_t size)
{
	if (send(pair->socket, mine, size, MSG_NOSIGNAL) != (ssize_t)size ||
	    recv(pair->socket, theirs, size, MSG_WAITALL) != (ssize_t)size)
		errx(EXIT_FAILURE, "the other side has gone");
}

void pair_barrier(struct pair *pair)
{
	char token = 0;

	pair_swap(pair, &token, &token, 1);
}

static int compare_times(const void *first, const void *second)
{
	uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

static uint64_t median_interval(uint64_t *stamps, size_t count)
{
	for (size_t i = 0; i < count; i++)
		stamps[i] = stamps[i + 1] - stamps[i];
	qsort(stamps, count, sizeof(*stamps), compare_times);
	return stamps[count / 2];
}

static void await_server(struct pair *pair)
{
	int status = 0;

	pair_barrier(pair);
	if (pair->client && (waitpid(pair->peer, &status, 0) < 0 || status != 0))
		errx(EXIT_FAILURE, "the server failed");
}

int pair_finish(struct pair *pair)
{
	await_server(pair);
	if (pair->client)
		printf("%.4f us one way\n",
		       (double)median_interval(pair->stamps, pair->iterations) / 2 /
			       VB_MICROSECOND);
	free(pair->stamps);
	return tool_finish(0);
}

int pair_finish_stream(struct pair *pair)
{
	await_server(pair);
	if (pair->client)
		printf("%.1f messages per second\n",
		       (double)pair->iterations * VB_SECOND /
			       (double)(pair->stamps[pair->iterations] - pair->stamps[0]));
	free(pair->stamps);
	return tool_finish(0);
}
