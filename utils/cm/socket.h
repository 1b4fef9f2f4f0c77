/* Stream sockets for the tools, over RDMA or TCP. Each function reports its own failure. */
#ifndef VB_UTILS_CM_SOCKET_H
#define VB_UTILS_CM_SOCKET_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

struct socket_calls {
	int (*socket)(int domain, int type, int protocol);
	int (*bind)(int fd, const struct sockaddr *address, socklen_t size);
	int (*listen)(int fd, int backlog);
	int (*accept)(int fd, struct sockaddr *address, socklen_t *size);
	int (*connect)(int fd, const struct sockaddr *address, socklen_t size);
	int (*getsockopt)(int fd, int level, int name, void *value, socklen_t *size);
	int (*setsockopt)(int fd, int level, int name, const void *value, socklen_t size);
	int (*fcntl)(int fd, int command, ...);
	int (*poll)(struct pollfd *fds, nfds_t count, int timeout_ms);
	ssize_t (*send)(int fd, const void *data, size_t size, int flags);
	ssize_t (*recv)(int fd, void *data, size_t size, int flags);
	int (*shutdown)(int fd, int how);
	int (*close)(int fd);
};

extern const struct socket_calls socket_rdma, socket_tcp;

/* Where a server and its client meet. */
struct socket_meeting {
	const struct socket_calls *calls;
	/* The client needs `server`. `own` may be NULL. */
	const char *server, *own;
	uint16_t port;
	/* For getaddrinfo(), or with `by_rdma_cm` for rdma_getaddrinfo(). */
	int family;
	bool numeric, by_rdma_cm;
	/* If not NULL, sets the options of a socket that is about to listen or connect. */
	bool (*prepare)(const void *data, int fd);
	const void *data;
};

/* These give a socket, or -1. They sleep until they are done, also on a non-blocking socket. */
int socket_listen(const struct socket_meeting *meeting);
int socket_connect(const struct socket_meeting *meeting);
int socket_accept(const struct socket_calls *calls, int listener, struct sockaddr_storage *peer);

/* Sets an option that is an int. */
#define socket_set(calls, fd, level, name, value)                                                  \
	socket_set_named(calls, fd, level, name, value, "rsetsockopt " #name)
bool socket_set_named(const struct socket_calls *calls, int fd, int level, int name, int value,
		      const char *message);

/* Ends a connection in order, and closes it. */
void socket_hang_up(const struct socket_calls *calls, int fd);

#endif
