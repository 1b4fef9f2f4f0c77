/* The traced calls of rsockets. */
#include <fcntl.h>
#include <rdma/rsocket.h>
#include <stdarg.h>
#include <string.h>

#include "librdmacm/trace/structures.h"

static const struct vb_trace_symbol domains[] = {
	SYMBOL(AF_, INET), SYMBOL(AF_, INET6), SYMBOL(AF_, IB), { 0 }
};
static const struct vb_trace_symbol types[] = { SYMBOL(SOCK_, STREAM),
						SYMBOL(SOCK_, DGRAM),
						SYMBOL(SOCK_, NONBLOCK),
						SYMBOL(SOCK_, CLOEXEC),
						{ 0 } };
static const struct vb_trace_symbol message_flags[] = {
	SYMBOL(MSG_, PEEK), SYMBOL(MSG_, DONTWAIT), SYMBOL(MSG_, WAITALL), SYMBOL(MSG_, NOSIGNAL),
	SYMBOL(MSG_, MORE), SYMBOL(MSG_, TRUNC),    SYMBOL(MSG_, OOB),	   { 0 }
};
static const struct vb_trace_symbol directions[] = {
	SYMBOL(SHUT_, RD), SYMBOL(SHUT_, WR), SYMBOL(SHUT_, RDWR), { 0 }
};
static const struct vb_trace_symbol levels[] = { SYMBOL(SOL_, SOCKET),	SYMBOL(SOL_, RDMA),
						 SYMBOL(IPPROTO_, IP),	SYMBOL(IPPROTO_, IPV6),
						 SYMBOL(IPPROTO_, TCP), { 0 } };
static const struct vb_trace_symbol commands[] = {
	SYMBOL(F_, GETFL), SYMBOL(F_, SETFL), SYMBOL(F_, GETFD), SYMBOL(F_, SETFD), { 0 }
};
static const struct vb_trace_symbol operations[] = {
	SYMBOL(EPOLL_CTL_, ADD), SYMBOL(EPOLL_CTL_, MOD), SYMBOL(EPOLL_CTL_, DEL), { 0 }
};

/* Only as much is read as the program says there is. */
static void show_address(struct vb_trace *call, const struct sockaddr *address, socklen_t length)
{
	struct sockaddr_storage whole = { 0 };

	if (address)
		memcpy(&whole, address, vb_min(length, sizeof(whole)));
	cm_trace_address(call, "addr", address ? (struct sockaddr *)&whole : NULL);
}

static void show_value(struct vb_trace *call, const void *value, socklen_t length)
{
	int number;

	if (value && length == sizeof(number)) {
		memcpy(&number, value, sizeof(number));
		INT_AS("optval", number);
	} else {
		SIZE_AS("optlen", length);
	}
}

#define FD(fd) INT_AS(NULL, fd)
#define MESSAGE_FLAGS() FLAGS("flags", message_flags, (unsigned)flags)
#define OPTION() (FD(fd), ENUM("level", levels, level), INT(optname))

/* The call overwrites the size of the room with that of the address, which may be larger. */
#define TRACE_NAMING(name)                                                                         \
	TRACE_EXPORT(int, name, (int fd, struct sockaddr *addr, socklen_t *addrlen),               \
		     (fd, addr, addrlen), socklen_t room = addr && addrlen ? *addrlen : 0;         \
		     FD(fd), THEN(MINUS_ONE(), show_address(call, addr, room)))

/* clang-format off */

TRACE_EXPORT(int, rsocket, (int domain, int type, int protocol), (domain, type, protocol),
	ENUM(NULL, domains, domain); FLAGS(NULL, types, (unsigned)type); INT(protocol), MINUS_ONE())
TRACE_EXPORT(int, rbind, (int fd, const struct sockaddr *addr, socklen_t addrlen),
	(fd, addr, addrlen), FD(fd); show_address(call, addr, addrlen), MINUS_ONE())
TRACE_EXPORT(int, rconnect, (int fd, const struct sockaddr *addr, socklen_t addrlen),
	(fd, addr, addrlen), FD(fd); show_address(call, addr, addrlen), MINUS_ONE())
TRACE_EXPORT(int, rlisten, (int fd, int backlog), (fd, backlog), FD(fd); INT(backlog), MINUS_ONE())
TRACE_NAMING(raccept)
TRACE_NAMING(rgetsockname)
TRACE_NAMING(rgetpeername)
TRACE_EXPORT(int, rshutdown, (int fd, int how), (fd, how),
	FD(fd); ENUM(NULL, directions, how), MINUS_ONE())
TRACE_EXPORT(int, rclose, (int fd), (fd), FD(fd), MINUS_ONE())

TRACE_EXPORT(ssize_t, rwrite, (int fd, const void *buf, size_t count), (fd, buf, count),
	FD(fd); SIZE(count), MINUS_ONE())
TRACE_EXPORT(ssize_t, rwritev, (int fd, const struct iovec *iov, int iovcnt), (fd, iov, iovcnt),
	FD(fd); INT(iovcnt), MINUS_ONE())
TRACE_EXPORT(ssize_t, rsend, (int fd, const void *buf, size_t len, int flags),
	(fd, buf, len, flags), FD(fd); SIZE(len); MESSAGE_FLAGS(), MINUS_ONE())
TRACE_EXPORT(ssize_t, rsendto,
	(int fd, const void *buf, size_t len, int flags, const struct sockaddr *addr,
	 socklen_t addrlen), (fd, buf, len, flags, addr, addrlen),
	FD(fd); SIZE(len); MESSAGE_FLAGS(); show_address(call, addr, addrlen), MINUS_ONE())
TRACE_EXPORT(ssize_t, rsendmsg, (int fd, const struct msghdr *msg, int flags), (fd, msg, flags),
	FD(fd); STRUCTURE(NULL, msg, SIZE_OF(msg, msg_iovlen)); MESSAGE_FLAGS(), MINUS_ONE())

TRACE_EXPORT(ssize_t, rread, (int fd, void *buf, size_t count), (fd, buf, count),
	FD(fd); SIZE(count), MINUS_ONE())
TRACE_EXPORT(ssize_t, rreadv, (int fd, const struct iovec *iov, int iovcnt), (fd, iov, iovcnt),
	FD(fd); INT(iovcnt), MINUS_ONE())
TRACE_EXPORT(ssize_t, rrecv, (int fd, void *buf, size_t len, int flags), (fd, buf, len, flags),
	FD(fd); SIZE(len); MESSAGE_FLAGS(), MINUS_ONE())
TRACE_EXPORT(ssize_t, rrecvfrom,
	(int fd, void *buf, size_t len, int flags, struct sockaddr *addr, socklen_t *addrlen),
	(fd, buf, len, flags, addr, addrlen), FD(fd); SIZE(len); MESSAGE_FLAGS(), MINUS_ONE())
TRACE_EXPORT(ssize_t, rrecvmsg, (int fd, struct msghdr *msg, int flags), (fd, msg, flags),
	FD(fd); STRUCTURE(NULL, msg, SIZE_OF(msg, msg_iovlen)); MESSAGE_FLAGS(), MINUS_ONE())

TRACE_EXPORT(off_t, riomap, (int fd, void *buf, size_t len, int prot, int flags, off_t offset),
	(fd, buf, len, prot, flags, offset),
	FD(fd); POINTER(buf); SIZE(len); HEX(prot); INT(offset), MINUS_ONE())
TRACE_EXPORT(int, riounmap, (int fd, void *buf, size_t len), (fd, buf, len),
	FD(fd); POINTER(buf); SIZE(len), MINUS_ONE())
TRACE_EXPORT(size_t, riowrite, (int fd, const void *buf, size_t count, off_t offset, int flags),
	(fd, buf, count, offset, flags), FD(fd); SIZE(count); INT(offset); MESSAGE_FLAGS(),
	vb_trace_result(call, result == (size_t)-1 ? call->saved_errno : 0, "%zd", (ssize_t)result))

TRACE_EXPORT(int, rpoll, (struct pollfd *fds, nfds_t nfds, int timeout), (fds, nfds, timeout),
	SIZE(nfds); INT(timeout), MINUS_ONE())
TRACE_EXPORT(int, rselect,
	(int nfds, fd_set *readfds, fd_set *writefds, fd_set *exceptfds, struct timeval *timeout),
	(nfds, readfds, writefds, exceptfds, timeout), INT(nfds), MINUS_ONE())
TRACE_EXPORT(int, repoll_create, (int flags), (flags), HEX(flags), MINUS_ONE())
TRACE_EXPORT(int, repoll_ctl, (int epfd, int op, int fd, struct epoll_event *event),
	(epfd, op, fd, event), FD(epfd); ENUM(NULL, operations, op); INT(fd), MINUS_ONE())
TRACE_EXPORT(int, repoll_wait, (int epfd, struct epoll_event *events, int maxevents, int timeout),
	(epfd, events, maxevents, timeout), FD(epfd); INT(maxevents); INT(timeout), MINUS_ONE())

TRACE_EXPORT(int, rsetsockopt,
	(int fd, int level, int optname, const void *optval, socklen_t optlen),
	(fd, level, optname, optval, optlen), OPTION(); show_value(call, optval, optlen), MINUS_ONE())
TRACE_EXPORT(int, rgetsockopt, (int fd, int level, int optname, void *optval, socklen_t *optlen),
	(fd, level, optname, optval, optlen),
	OPTION(), THEN(MINUS_ONE(), show_value(call, optval, *optlen)))

TRACE_FUNCTION(int, traced_rfcntl, "rfcntl", (rfcntl), (int fd, int cmd, int arg), (fd, cmd, arg),
	FD(fd); ENUM(NULL, commands, cmd); HEX(arg), MINUS_ONE())

/* clang-format on */

int exported_rfcntl(int fd, int cmd, ...) __asm__("rfcntl");

int exported_rfcntl(int fd, int cmd, ...)
{
	va_list arguments;
	int arg;

	va_start(arguments, cmd);
	arg = cmd == F_SETFL || cmd == F_SETFD ? va_arg(arguments, int) : 0;
	va_end(arguments);
	return vb_trace_on() ? traced_rfcntl(fd, cmd, arg) : rfcntl(fd, cmd, arg);
}
