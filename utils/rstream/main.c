/* rstream: times messages that go back and forth over an rsocket, or over TCP. */
#include <fcntl.h>
#include <netinet/tcp.h>
#include <rdma/rsocket.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "utils/rstream/exchange.h"
#include "utils/tool/verbs.h"

/* rdma-core's exit statuses. */
enum {
	EXIT_USAGE = 1,
	EXIT_FAILED = 255
};

#define RSOCKET_BUFFER_BYTES (512 * 1024)

static bool keep_alive(const struct socket_calls *calls, int fd, int seconds)
{
	if (!socket_set(calls, fd, SOL_SOCKET, SO_KEEPALIVE, 1) ||
	    !socket_set(calls, fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds))
		return false;
	printf("Keepalive: ON\n  time: %d\n", seconds);
	return true;
}

/* What an accepted socket may not have inherited. */
static bool set_behaviour(const struct options *options, int fd)
{
	const struct socket_calls *calls = options->meeting.calls;

	return socket_set(calls, fd, IPPROTO_TCP, TCP_NODELAY, 1) &&
	       (options->blocking || !calls->fcntl(fd, F_SETFL, O_NONBLOCK) ||
		tool_perror("rfcntl")) &&
	       (!options->keepalive || keep_alive(calls, fd, options->keepalive));
}

static bool prepare(const void *data, int fd)
{
	const struct options *options = data;
	const struct socket_calls *calls = options->meeting.calls;
	bool rdma = calls == &socket_rdma;
	/* Giving TCP a size would stop its own tuning, and hold it to the system's lower limit. */
	int bytes = options->buffer_size ?: rdma ? RSOCKET_BUFFER_BYTES : 0;

	if (bytes && (!socket_set(calls, fd, SOL_SOCKET, SO_SNDBUF, bytes) ||
		      !socket_set(calls, fd, SOL_SOCKET, SO_RCVBUF, bytes)))
		return false;
	if (rdma && options->inline_size != UNSET &&
	    !socket_set(calls, fd, SOL_RDMA, RDMA_INLINE, options->inline_size))
		return false;
	return set_behaviour(options, fd);
}

/* Takes the socket over. */
static bool run_here(const struct options *options, int fd, const struct series *series,
		     uint64_t before)
{
	bool sound = (options->meeting.server || set_behaviour(options, fd)) &&
		     exchange_run(options, fd, series, before);

	socket_hang_up(options->meeting.calls, fd);
	return sound;
}

static bool run_in_child(const struct options *options, int fd, const struct series *series,
			 uint64_t before)
{
	pid_t child = fork();
	int status = 0;
	bool ended;

	if (!child)
		exit(tool_finish(run_here(options, fd, series, before) ? 0 : EXIT_FAILED));
	ended = (child > 0 && waitpid(child, &status, 0) == child) || tool_perror("fork");
	options->meeting.calls->close(fd);
	if (WIFSIGNALED(status))
		return tool_complain("the child process died of signal %d", WTERMSIG(status));
	return ended && !status;
}

/* `listener` is -1 in the client. */
static bool run_plan(const struct options *options, int listener)
{
	struct series plan[MAX_CONNECTIONS];
	int connections = trials_plan(options, plan);
	bool forking = options->forking && listener >= 0;
	uint64_t before = 0;

	trial_print_heading();
	for (int i = 0; i < connections; i++) {
		struct sockaddr_storage peer;
		int fd = listener < 0 ? socket_connect(&options->meeting)
				      : socket_accept(options->meeting.calls, listener, &peer);

		if (fd < 0 || !(forking ? run_in_child : run_here)(options, fd, &plan[i], before))
			return false;
		before += exchange_bytes(&plan[i]);
	}
	return true;
}

static bool serve(const struct options *options)
{
	int listener = socket_listen(&options->meeting);
	bool sound;

	if (listener < 0)
		return false;
	sound = run_plan(options, listener);
	options->meeting.calls->close(listener);
	return sound;
}

int main(int argc, char **argv)
{
	struct options options;
	bool sound;

	/* The server's heading tells a script that it is listening. */
	setlinebuf(stdout);
	if (!options_parse(&options, argc, argv)) {
		tool_suggest_help();
		return EXIT_USAGE;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	options.meeting.prepare = prepare;
	options.meeting.data = &options;
	sound = options.meeting.server ? run_plan(&options, -1) : serve(&options);
	return tool_finish(sound ? EXIT_SUCCESS : EXIT_FAILED);
}
