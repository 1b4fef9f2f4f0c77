#include "utils/sockets/kernel.h"

#include <poll.h>
#include <sys/socket.h>
#include <time.h>

#include "utils/preload/wrap.h"

long kernel_call(long number, const long arguments[static 6])
{
	static void *_Atomic next;
	long (*call)(long, ...) = atomic_load_explicit(&next, memory_order_relaxed)
					  ?: wrap_find(&next, "syscall", NULL);

	return call(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
		    arguments[5]);
}

short kernel_events(int fd, short events)
{
	struct pollfd asked = { fd, events, 0 };
	struct timespec now = { 0, 0 };

	KERNEL(ppoll, (long)&asked, 1, (long)&now);
	return asked.revents;
}

int kernel_option(int fd, int name)
{
	int value = -1;
	socklen_t size = sizeof(value);

	getsockopt(fd, SOL_SOCKET, name, &value, &size);
	return value;
}

void kernel_set_option(int fd, int name, int value)
{
	KERNEL(setsockopt, fd, SOL_SOCKET, name, (long)&value, sizeof(value));
}
