#include "tests/sockets/poll/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

union address here;

/* glibc's take transparent unions. */
static int kernel_bind(int fd, const struct sockaddr *address, socklen_t size)
{
	return bind(fd, address, size);
}

static int kernel_accept(int fd, struct sockaddr *address, socklen_t *size)
{
	return accept(fd, address, size);
}

static int kernel_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	return connect(fd, address, size);
}

static int kernel_name(int fd, struct sockaddr *address, socklen_t *size)
{
	return getsockname(fd, address, size);
}

const struct calls rsockets = { rsocket,   rbind,  rlisten, raccept, rconnect, rgetsockname,
				rshutdown, rclose, rsend,   rrecv,   rpoll };
const struct calls kernel = { socket,	      kernel_bind, listen,   kernel_accept,
			      kernel_connect, kernel_name, shutdown, close,
			      send,	      recv,	   poll };

union address parse_address(const char *text)
{
	union address address = { .any.sa_family = AF_INET };

	if (inet_pton(AF_INET, text, &address.ipv4.sin_addr) == 1)
		return address;
	address.any.sa_family = AF_INET6;
	if (inet_pton(AF_INET6, text, &address.ipv6.sin6_addr) != 1)
		address.any.sa_family = AF_UNSPEC;
	return address;
}

socklen_t address_size(const union address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->ipv4) : sizeof(address->ipv6);
}

union address name_of(int fd)
{
	union address address = { 0 };
	socklen_t size = sizeof(address);

	assert_ok(rgetsockname(fd, &address.any, &size));
	return address;
}

int bound(const struct calls *calls, int type, union address *address)
{
	int fd = calls->socket(here.any.sa_family, type, 0);
	socklen_t size = address_size(&here);

	assert_ok(fd);
	*address = here;
	assert_ok(calls->bind(fd, &here.any, size));
	assert_ok(calls->getsockname(fd, &address->any, &size));
	return fd;
}

void stream_pair(const struct calls *calls, int ends[2])
{
	union address address;
	int listener = bound(calls, SOCK_STREAM, &address);

	assert_ok(calls->listen(listener, 1));
	ends[0] = calls->socket(here.any.sa_family, SOCK_STREAM, 0);
	assert_ok(calls->connect(ends[0], &address.any, address_size(&address)));
	ends[1] = calls->accept(listener, NULL, NULL);
	assert_ok(ends[1]);
	assert_ok(calls->close(listener));
}

void await_events(const struct calls *calls, int fd, short events)
{
	struct pollfd entry = { fd, events, 0 };

	assert_int_equal(calls->poll(&entry, 1, PEER_WAIT_MS), 1);
	assert_true(entry.revents & events);
}

void send_byte(int fd)
{
	assert_int_equal(rsend(fd, "x", 1, 0), 1);
}

void receive_byte(int fd)
{
	char byte;

	assert_int_equal(rrecv(fd, &byte, 1, 0), 1);
}

static void *run_sleeper(void *argument)
{
	struct sleeper *sleeper = argument;

	sleeper->id = gettid();
	sleeper->result = sleeper->call(sleeper->argument);
	sleeper->error = errno;
	sleeper->done = true;
	return NULL;
}

/* The file names a system call only while the thread is blocked in it. */
static bool is_asleep(pid_t thread)
{
	char text[64];
	FILE *file;
	long number;

	snprintf(text, sizeof(text), "/proc/self/task/%d/syscall", thread);
	file = fopen(text, "r");
	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	number = strtol(text, NULL, 10);
#ifdef SYS_poll
	if (number == SYS_poll)
		return true;
#endif
	return number == SYS_ppoll || number == SYS_epoll_pwait;
}

void start_sleeper(struct sleeper *sleeper, int (*call)(void *), void *argument)
{
	*sleeper = (struct sleeper){ .call = call, .argument = argument };
	assert_int_equal(pthread_create(&sleeper->thread, NULL, run_sleeper, sleeper), 0);
	peer_await(sleeper->done || (sleeper->id && is_asleep(sleeper->id)));
	assert_false(sleeper->done);
}

int join_sleeper(struct sleeper *sleeper)
{
	peer_await(sleeper->done);
	pthread_join(sleeper->thread, NULL);
	errno = sleeper->error;
	return sleeper->result;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		here = parse_address(argv[1]);
	if (here.any.sa_family == AF_UNSPEC) {
		fprintf(stderr, "usage: %s ADDRESS [TEST...]\n", argv[0]);
		return 2;
	}
	return peer_main(program_invocation_short_name, argv + 2);
}
