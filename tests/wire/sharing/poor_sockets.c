/*
 * Preloaded, it makes sockets as a less generous host would:
 *
 *   POOR_RCVBUF, POOR_SNDBUF   buffers of so many bytes; net.core.rmem_max is not a namespace's
 *   POOR_CHECKSUM              no UDP checksums, without which the kernel refuses to segment
 *   POOR_OFFLOADS              no UDP_SEGMENT and no UDP_GRO
 *   POOR_FAMILY                no IPv6
 *   POOR_LIFE                  SIGKILL after so many of the calls that change what is shared
 */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/compiler.h"

static long number_in(const char *variable)
{
	const char *text = getenv(variable);

	return text ? strtol(text, NULL, 10) : 0;
}

static int refuse(int error)
{
	errno = error;
	return -1;
}

static long step(long result)
{
	static atomic_long steps;

	if (result >= 0 && ++steps == number_in("POOR_LIFE"))
		kill(getpid(), SIGKILL);
	return result;
}

VB_EXPORT int socket(int family, int type, int protocol)
{
	if (family == AF_INET6 && number_in("POOR_FAMILY"))
		return refuse(EAFNOSUPPORT);
	return (int)syscall(SYS_socket, family, type, protocol);
}

VB_EXPORT int setsockopt(int fd, int level, int option, const void *value, socklen_t length)
{
	int size = (int)number_in(option == SO_RCVBUF ? "POOR_RCVBUF" : "POOR_SNDBUF");
	const int on = 1;
	long result;

	if (level == SOL_UDP && (option == UDP_SEGMENT || option == UDP_GRO) &&
	    number_in("POOR_OFFLOADS"))
		return refuse(ENOPROTOOPT);
	if (level == SOL_IP && option == IP_MTU_DISCOVER && number_in("POOR_CHECKSUM"))
		syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on));
	if (level == SOL_SOCKET && (option == SO_RCVBUF || option == SO_SNDBUF) && size)
		value = &size;
	result = syscall(SYS_setsockopt, fd, level, option, value, length);
	if (level == SOL_SOCKET &&
	    (option == SO_REUSEPORT || option == SO_PEEK_OFF || option == SO_ATTACH_REUSEPORT_CBPF))
		step(result);
	return (int)result;
}

VB_EXPORT int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	return (int)step(syscall(SYS_bind, fd, address.__sockaddr__, length));
}

VB_EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	return (int)step(syscall(SYS_connect, fd, address.__sockaddr__, length));
}

VB_EXPORT int accept4(int fd, __SOCKADDR_ARG address, socklen_t *length, int flags)
{
	return (int)step(syscall(SYS_accept4, fd, address.__sockaddr__, length, flags));
}

VB_EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	return step(syscall(SYS_sendmsg, fd, message, flags));
}

VB_EXPORT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	long result = syscall(SYS_recvmsg, fd, message, flags);

	return flags & MSG_CMSG_CLOEXEC ? step(result) : result;
}
