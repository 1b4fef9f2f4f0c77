/* A socket as a descriptor: opening, flags and closing. */
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "librdmacm/rsocket/socket.h"

static int create(int domain, int type, int protocol, struct rs_socket **sock)
{
	if (domain != AF_INET && domain != AF_INET6 && domain != AF_IB)
		return vb_fail(EAFNOSUPPORT,
			       "rsocket: domain is %d; it must be AF_INET, AF_INET6 or AF_IB",
			       domain);
	if (type != SOCK_STREAM && type != SOCK_DGRAM)
		return vb_fail(ESOCKTNOSUPPORT,
			       "rsocket: type is %d; it must be SOCK_STREAM or SOCK_DGRAM", type);
	if (protocol && protocol != (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP))
		return vb_fail(EPROTONOSUPPORT, "rsocket: protocol is %d; it must be 0 or %s",
			       protocol, type == SOCK_STREAM ? "IPPROTO_TCP" : "IPPROTO_UDP");
	if (type == SOCK_DGRAM)
		return rs_datagram_create(domain, sock);
	return rs_stream_create(domain, sock);
}

int rsocket(int domain, int type, int protocol)
{
	struct rs_socket *sock = NULL;
	int fd, error = create(domain, type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC), protocol, &sock);

	if (error) {
		errno = error;
		return -1;
	}
	fd = sock->fd;
	sock->nonblocking = type & SOCK_NONBLOCK;
	rs_publish(sock);
	return fd;
}

int rclose(int socket)
{
	bool inherited;
	struct rs_socket *sock = rs_withdraw(socket, &inherited);

	if (!sock && rs_epoll_close(socket))
		return 0;
	if (!sock && inherited)
		return close(socket);
	if (!sock) {
		errno = vb_fail(EBADF, "rclose(%d): the descriptor is not an open rsocket", socket);
		return -1;
	}
	rs_lock(sock, __func__);
	sock->closed = true;
	rs_announce(sock, POLLNVAL);
	if (sock->ops->close)
		sock->ops->close(sock);
	return rs_leave(sock, 0);
}

static int control(struct rs_socket *sock, int command, va_list arguments, int *result)
{
	int flags;

	switch (command) {
	case F_GETFL:
		*result = O_RDWR | (sock->nonblocking ? O_NONBLOCK : 0);
		return 0;
	case F_SETFL:
		flags = va_arg(arguments, int);
		if (flags & O_ASYNC)
			return rs_fail(sock, EOPNOTSUPP, "an rsocket has no O_ASYNC");
		sock->nonblocking = flags & O_NONBLOCK;
		return 0;
	/* No rsocket outlives exec, whatever is asked for. */
	case F_GETFD:
		*result = FD_CLOEXEC;
		return 0;
	case F_SETFD:
		return 0;
	default:
		return rs_fail(sock, EOPNOTSUPP,
			       "cmd is %d; it must be F_GETFL, F_SETFL, F_GETFD or F_SETFD",
			       command);
	}
}

int rfcntl(int socket, int cmd, ...)
{
	struct rs_socket *sock = rs_enter(socket, __func__);
	int error, result = 0;
	va_list arguments;

	if (!sock)
		return -1;
	va_start(arguments, cmd);
	error = control(sock, cmd, arguments, &result);
	va_end(arguments);
	return rs_leave(sock, error) ?: result;
}
