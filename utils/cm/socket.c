#include "utils/cm/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <rdma/rsocket.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "utils/cm/cm.h"
#include "utils/tool/verbs.h"

#define MAX_ADDRESSES 8
#define BACKLOG 16

/* The C library declares these three with a union, which a plain pointer's type does not match. */
static int tcp_bind(int fd, const struct sockaddr *address, socklen_t size)
{
	return bind(fd, address, size);
}

static int tcp_accept(int fd, struct sockaddr *address, socklen_t *size)
{
	return accept(fd, address, size);
}

static int tcp_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	return connect(fd, address, size);
}

const struct socket_calls socket_tcp = {
	.socket = socket,
	.bind = tcp_bind,
	.listen = listen,
	.accept = tcp_accept,
	.connect = tcp_connect,
	.getsockopt = getsockopt,
	.setsockopt = setsockopt,
	.fcntl = fcntl,
	.poll = poll,
	.send = send,
	.recv = recv,
	.shutdown = shutdown,
	.close = close,
};

const struct socket_calls socket_rdma = {
	.socket = rsocket,
	.bind = rbind,
	.listen = rlisten,
	.accept = raccept,
	.connect = rconnect,
	.getsockopt = rgetsockopt,
	.setsockopt = rsetsockopt,
	.fcntl = rfcntl,
	.poll = rpoll,
	.send = rsend,
	.recv = rrecv,
	.shutdown = rshutdown,
	.close = rclose,
};

struct address {
	struct sockaddr_storage storage;
	socklen_t size;
	struct ibv_path_data route;
	bool has_route;
};

static struct address make_address(const struct sockaddr *from, socklen_t size)
{
	struct address address = { .size = vb_min(size, (socklen_t)sizeof(address.storage)) };

	memcpy(&address.storage, from, address.size);
	return address;
}

static int ask_rdma_cm(const struct socket_meeting *meeting, const char *host, const char *service,
		       bool own, struct address *address)
{
	const struct rdma_addrinfo hints = {
		.ai_flags = (own ? RAI_PASSIVE : 0) | (meeting->numeric ? RAI_NUMERICHOST : 0) |
			    (meeting->family != AF_UNSPEC ? RAI_FAMILY : 0),
		.ai_family = meeting->family,
		.ai_port_space = RDMA_PS_TCP,
	};
	struct rdma_addrinfo *found;
	int error = rdma_getaddrinfo(host, service, &hints, &found);

	if (error) {
		tool_fail("rdma_getaddrinfo error: %s",
			  error == -1 ? strerror(errno) : gai_strerror(error));
		return 0;
	}
	*address = own ? make_address(found->ai_src_addr, found->ai_src_len)
		       : make_address(found->ai_dst_addr, found->ai_dst_len);
	address->has_route = found->ai_route_len >= sizeof(address->route);
	if (address->has_route)
		memcpy(&address->route, found->ai_route, sizeof(address->route));
	rdma_freeaddrinfo(found);
	return 1;
}

/* Gives how many it found, of up to MAX_ADDRESSES. */
static int look_up(const struct socket_meeting *meeting, const char *host, uint16_t port, bool own,
		   struct address *addresses)
{
	const struct addrinfo hints = {
		.ai_flags = (own ? AI_PASSIVE : 0) | (meeting->numeric ? AI_NUMERICHOST : 0),
		.ai_family = meeting->family,
		.ai_socktype = SOCK_STREAM,
	};
	char service[sizeof("65535")];
	struct addrinfo *found;
	int error, count = 0;

	snprintf(service, sizeof(service), "%u", port);
	if (meeting->by_rdma_cm)
		return ask_rdma_cm(meeting, host, service, own, addresses);
	error = getaddrinfo(host, service, &hints, &found);
	if (error) {
		fprintf(stderr, "getaddrinfo: %s\n", gai_strerror(error));
		tool_complain("cannot use the address '%s'", host ?: "any");
		return 0;
	}
	for (struct addrinfo *each = found; each && count < MAX_ADDRESSES; each = each->ai_next)
		addresses[count++] = make_address(each->ai_addr, each->ai_addrlen);
	freeaddrinfo(found);
	return count;
}

bool socket_set_named(const struct socket_calls *calls, int fd, int level, int name, int value,
		      const char *message)
{
	return !calls->setsockopt(fd, level, name, &value, sizeof(value)) || tool_perror(message);
}

static bool has_transport(const struct socket_meeting *meeting)
{
	return meeting->calls != &socket_rdma || cm_find_any_device();
}

static int open_socket(const struct socket_meeting *meeting, const struct address *address)
{
	int fd = meeting->calls->socket(address->storage.ss_family, SOCK_STREAM, 0);

	if (fd < 0) {
		tool_perror("rsocket failed");
		return -1;
	}
	if (!meeting->prepare || meeting->prepare(meeting->data, fd))
		return fd;
	meeting->calls->close(fd);
	return -1;
}

static bool bind_to(const struct socket_calls *calls, int fd, const struct address *address)
{
	return !calls->bind(fd, (const struct sockaddr *)&address->storage, address->size) ||
	       tool_perror("rbind");
}

int socket_listen(const struct socket_meeting *meeting)
{
	const struct socket_calls *calls = meeting->calls;
	struct address own[MAX_ADDRESSES];
	int fd;

	if (!has_transport(meeting) || !look_up(meeting, meeting->own, meeting->port, true, own))
		return -1;
	fd = open_socket(meeting, own);
	if (fd < 0)
		return -1;
	if (socket_set(calls, fd, SOL_SOCKET, SO_REUSEADDR, 1) && bind_to(calls, fd, own) &&
	    (!calls->listen(fd, BACKLOG) || tool_perror("rlisten")))
		return fd;
	calls->close(fd);
	return -1;
}

static bool await(const struct socket_calls *calls, int fd, short events)
{
	struct pollfd wanted = { .fd = fd, .events = events };

	while (calls->poll(&wanted, 1, -1) < 0) {
		if (errno != EINTR)
			return false;
	}
	return true;
}

int socket_accept(const struct socket_calls *calls, int listener, struct sockaddr_storage *peer)
{
	for (;;) {
		socklen_t size = sizeof(*peer);
		int fd = calls->accept(listener, (struct sockaddr *)peer, &size);

		if (fd >= 0)
			return fd;
		if (errno == EINTR || errno == ECONNABORTED)
			continue;
		if (errno != EAGAIN || !await(calls, listener, POLLIN))
			break;
	}
	tool_perror("raccept");
	return -1;
}

/* Leaves errno, and reports nothing. */
static bool reach(const struct socket_calls *calls, int fd, const struct address *server)
{
	socklen_t size = sizeof(int);
	int error;

	if (server->has_route &&
	    calls->setsockopt(fd, SOL_RDMA, RDMA_ROUTE, &server->route, sizeof(server->route)))
		return false;
	if (!calls->connect(fd, (const struct sockaddr *)&server->storage, server->size))
		return true;
	if (errno != EINPROGRESS || !await(calls, fd, POLLOUT) ||
	    calls->getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size))
		return false;
	errno = error;
	return !error;
}

/* A name may stand for several addresses, as "localhost" does, and the server be at any. */
int socket_connect(const struct socket_meeting *meeting)
{
	const struct socket_calls *calls = meeting->calls;
	struct address own[MAX_ADDRESSES], servers[MAX_ADDRESSES];
	struct socket_meeting narrowed = *meeting;
	int count;

	if (!has_transport(meeting))
		return -1;
	if (meeting->own) {
		if (!look_up(meeting, meeting->own, 0, true, own))
			return -1;
		narrowed.family = own->storage.ss_family;
	}
	count = look_up(&narrowed, meeting->server, meeting->port, false, servers);
	for (int i = 0; i < count; i++) {
		int fd = open_socket(meeting, &servers[i]);

		if (fd < 0)
			return -1;
		if (meeting->own && !bind_to(calls, fd, own)) {
			calls->close(fd);
			return -1;
		}
		if (reach(calls, fd, &servers[i]))
			return fd;
		if (i == count - 1)
			tool_perror("rconnect");
		calls->close(fd);
	}
	return -1;
}

void socket_hang_up(const struct socket_calls *calls, int fd)
{
	calls->shutdown(fd, SHUT_RDWR);
	calls->close(fd);
}
