/* syscall(), by which a program can pass every other wrapper by. */
#include <stdarg.h>

#include "utils/sockets/wrap.h"

static const char raw[] = "it was given to syscall()";

static void before_system_call(long number, const long *arguments)
{
	int fd = (int)arguments[0];

	switch (number) {
	case SYS_close:
		descriptor_before_closing(fd);
		break;
#ifdef SYS_close_range
	case SYS_close_range:
		if (!(arguments[2] & ONLY_MARK))
			descriptor_before_closing_range((unsigned)fd, (unsigned)arguments[1]);
		break;
#endif
#ifdef SYS_dup2
	case SYS_dup2:
#endif
	case SYS_dup3:
		descriptor_before_replacing(fd, (int)arguments[1]);
		break;
	case SYS_fcntl:
		descriptor_before_fcntl(fd, (int)arguments[1], arguments[2]);
		break;
	case SYS_exit_group:
		handover_at_exit();
		break;
#ifdef SYS_fork
	case SYS_fork:
#endif
#ifdef SYS_clone3
	case SYS_clone3:
#endif
	case SYS_clone:
	case SYS_execve:
	case SYS_execveat:
		handover_all("the program is starting another");
		break;
	case SYS_splice:
	case SYS_epoll_ctl:
		handover_descriptor((int)arguments[2], raw);
		handover_descriptor(fd, raw);
		break;
	case SYS_dup:
	case SYS_shutdown:
	case SYS_sendfile:
	case SYS_sendmmsg:
	case SYS_recvmmsg:
	case SYS_preadv2:
	case SYS_pwritev2:
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
#ifdef SYS_epoll_pwait2
	case SYS_epoll_pwait2:
#endif
	case SYS_epoll_pwait:
		handover_descriptor(fd, raw);
		break;
	default:
		break;
	}
}

/* libuv, for one, closes in this way. */
WRAP(long, syscall, long number, ...)
{
	long arguments[6];
	va_list list;

	va_start(list, number);
	for (size_t index = 0; index < VB_ARRAY_SIZE(arguments); index++)
		arguments[index] = va_arg(list, long);
	va_end(list);
	before_system_call(number, arguments);
	return kernel_call(number, arguments);
}
