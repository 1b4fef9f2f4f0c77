/* The calls that name, join and part sockets. */
#include "librdmacm/rsocket/address.h"
#include "librdmacm/rsocket/wait.h"

static int bind_socket(struct rs_socket *sock, const struct sockaddr *given, socklen_t length)
{
	union vb_cm_address address;
	int error = rs_read_address(sock, given, length, &address);

	if (error)
		return error;
	if (address.any.sa_family == AF_UNSPEC)
		return rs_fail(sock, EAFNOSUPPORT, "the address is AF_UNSPEC");
	return sock->ops->bind(sock, &address);
}

int rbind(int socket, const struct sockaddr *addr, socklen_t addrlen)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	return sock ? rs_leave(sock, bind_socket(sock, addr, addrlen)) : -1;
}

static int check_stream(struct rs_socket *sock)
{
	return sock->ops->listen ? 0 : rs_fail(sock, EOPNOTSUPP, "it needs a SOCK_STREAM socket");
}

int rlisten(int socket, int backlog)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	return sock ? rs_leave(sock, check_stream(sock) ?: sock->ops->listen(sock, backlog)) : -1;
}

struct acceptance {
	int error, fd;
	union vb_cm_address peer;
};

static bool try_accept(struct rs_socket *sock, void *argument)
{
	struct acceptance *outcome = argument;

	outcome->error = sock->ops->accept(sock, &outcome->fd, &outcome->peer);
	return outcome->error != EAGAIN;
}

static int accept_one(struct rs_socket *sock, struct acceptance *outcome)
{
	if (try_accept(sock, outcome) || sock->nonblocking)
		return outcome->error;
	return rs_wait(sock, try_accept, outcome, rs_deadline(sock->options.receive_timeout))
		       ?: outcome->error;
}

int raccept(int socket, struct sockaddr *addr, socklen_t *addrlen)
{
	struct rs_socket *sock = rs_enter(socket, __func__);
	struct acceptance outcome = { .fd = -1 };
	int error;

	if (!sock)
		return -1;
	error = check_stream(sock) ?: rs_check_address_room(sock, addr, addrlen);
	error = error ?: accept_one(sock, &outcome);
	if (!error)
		rs_write_address(&outcome.peer, addr, addrlen);
	return rs_leave(sock, error) ?: outcome.fd;
}

static bool has_outcome(struct rs_socket *sock, void *unused VB_UNUSED)
{
	return rs_events(sock);
}

static int connect_socket(struct rs_socket *sock, const struct sockaddr *given, socklen_t length)
{
	union vb_cm_address address;
	int error = rs_read_address(sock, given, length, &address);

	error = error ?: sock->ops->connect(sock, &address);
	if ((error != EINPROGRESS && error != EALREADY) || sock->nonblocking)
		return error;
	error = rs_wait(sock, has_outcome, NULL, rs_deadline(sock->options.send_timeout));
	if (error == EAGAIN)
		return rs_fail(sock, EINPROGRESS,
			       "SO_SNDTIMEO has passed, and the attempt goes on");
	/* Asking again gives the outcome. */
	return error ?: sock->ops->connect(sock, &address);
}

int rconnect(int socket, const struct sockaddr *addr, socklen_t addrlen)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	return sock ? rs_leave(sock, connect_socket(sock, addr, addrlen)) : -1;
}

static int get_name(int fd, const char *call, bool of_peer, void *room, socklen_t *length)
{
	struct rs_socket *sock = rs_enter(fd, call);
	union vb_cm_address address;
	int error;

	if (!sock)
		return -1;
	error = room ? rs_check_address_room(sock, room, length)
		     : rs_fail(sock, EFAULT, "addr is NULL");
	error = error ?: sock->ops->name(sock, of_peer, &address);
	if (!error)
		rs_write_address(&address, room, length);
	return rs_leave(sock, error);
}

int rgetsockname(int socket, struct sockaddr *addr, socklen_t *addrlen)
{
	return get_name(socket, __func__, false, addr, addrlen);
}

int rgetpeername(int socket, struct sockaddr *addr, socklen_t *addrlen)
{
	return get_name(socket, __func__, true, addr, addrlen);
}

int rshutdown(int socket, int how)
{
	struct rs_socket *sock = rs_enter(socket, __func__);

	if (!sock)
		return -1;
	if (how != SHUT_RD && how != SHUT_WR && how != SHUT_RDWR)
		return rs_leave(sock, rs_fail(sock, EINVAL,
					      "how is %d; it must be SHUT_RD, SHUT_WR or SHUT_RDWR",
					      how));
	return rs_leave(sock, sock->ops->shutdown(sock, how));
}
