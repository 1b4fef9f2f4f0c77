/* For the tests of rpoll() and of datagrams. Their programs take ADDRESS [TEST...]. */
#ifndef VB_TESTS_SOCKETS_POLL_SUPPORT_H
#define VB_TESTS_SOCKETS_POLL_SUPPORT_H

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <rdma/rsocket.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "tests/lib/peer.h"

#define assert_errno(call, error)                                                                  \
	do {                                                                                       \
		errno = 0;                                                                         \
		assert_int_equal((long)(call), -1);                                                \
		assert_int_equal(errno, error);                                                    \
	} while (0)

#define assert_ok(call) assert_return_code(call, errno)

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* The device's, with port 0. */
extern union address here;

union address parse_address(const char *text);
socklen_t address_size(const union address *address);
union address name_of(int fd);

/* The same calls for rsockets and for the kernel's sockets. */
struct calls {
	int (*socket)(int domain, int type, int protocol);
	int (*bind)(int fd, const struct sockaddr *address, socklen_t size);
	int (*listen)(int fd, int backlog);
	int (*accept)(int fd, struct sockaddr *address, socklen_t *size);
	int (*connect)(int fd, const struct sockaddr *address, socklen_t size);
	int (*getsockname)(int fd, struct sockaddr *address, socklen_t *size);
	int (*shutdown)(int fd, int how);
	int (*close)(int fd);
	ssize_t (*send)(int fd, const void *data, size_t size, int flags);
	ssize_t (*recv)(int fd, void *data, size_t size, int flags);
	int (*poll)(struct pollfd *fds, nfds_t count, int timeout);
};

extern const struct calls rsockets, kernel;

/* A socket of `type`, bound here to a free port. */
int bound(const struct calls *calls, int type, union address *address);
void stream_pair(const struct calls *calls, int ends[2]);
/* Waits until one of `events` holds. */
void await_events(const struct calls *calls, int fd, short events);
void send_byte(int fd);
void receive_byte(int fd);

/* A call made by another thread. */
struct sleeper {
	int (*call)(void *argument);
	void *argument;
	pthread_t thread;
	_Atomic pid_t id;
	_Atomic bool done;
	int result, error;
};

/* Returns once the thread is asleep in the kernel's poll or epoll. */
void start_sleeper(struct sleeper *sleeper, int (*call)(void *), void *argument);
/* Returns the call's result, with its errno. */
int join_sleeper(struct sleeper *sleeper);

#endif
