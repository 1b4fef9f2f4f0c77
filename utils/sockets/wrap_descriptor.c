/* Closing and copying descriptors, and the ways to a socket's bytes that pass us by. */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "utils/sockets/member.h"
#include "utils/sockets/service.h"
#include "utils/sockets/transfer.h"
#include "utils/sockets/wrap.h"

static const char copied[] = "its descriptor was duplicated";
static const char stdio[] = "it was given to stdio";

static bool is_known(int fd)
{
	return table_has(fd) || table_kind(fd) != SLOT_OTHER ||
	       (table_slot(fd) && table_slots[fd].callers);
}

void descriptor_forget(int fd)
{
	struct slot *slot = table_slot(fd);
	struct connection *connection;
	struct guard guard;
	int error = errno;
	enum slot_kind kind;

	if (!slot || !is_known(fd))
		return;
	kind = slot->kind;
	slot->kind = SLOT_OTHER;
	slot->closes++;
	waker_ring(&slot->sleepers);
	if (kind == SLOT_EPOLL || slot->members)
		members_give_up_watches(fd, true);
	if (!slot->connection)
		return;
	guard_enter(&guard);
	connection = table_lock(fd);
	if (connection) {
		connection_close(connection);
		connection_unlock(connection);
	}
	guard_leave(&guard);
	errno = error;
}

void descriptor_before_closing(int fd)
{
	bool is_bell = fd >= 0 && fd == service_bell();

	if (!(is_bell || is_known(fd)) || process_is_borrowed())
		return;
	if (is_bell)
		service_stop();
	descriptor_forget(fd);
}

void descriptor_before_closing_range(unsigned first, unsigned last)
{
	if (process_is_borrowed())
		return;
	if (first <= (unsigned)service_bell() && (unsigned)service_bell() <= last)
		service_stop();
	for (unsigned fd = first; fd <= last && fd < TABLE_DESCRIPTORS; fd++)
		descriptor_forget((int)fd);
}

static void before_copying(int fd)
{
	if (is_known(fd) && !process_is_borrowed())
		handover_descriptor(fd, copied);
}

void descriptor_before_replacing(int from, int to)
{
	if (from == to)
		return;
	before_copying(from);
	if ((is_known(to) || to == service_bell()) && KERNEL(fcntl, from, F_GETFD) >= 0)
		descriptor_before_closing(to);
}

WRAP(int, close, int fd)
{
	descriptor_before_closing(fd);
	return NEXT(close)(fd);
}

WRAP(int, close_range, unsigned first, unsigned last, int flags)
{
	if (!(flags & ONLY_MARK))
		descriptor_before_closing_range(first, last);
	return NEXT(close_range)(first, last, flags);
}

WRAP(void, closefrom, int first)
{
	descriptor_before_closing_range((unsigned)vb_max(first, 0), UINT_MAX);
	NEXT(closefrom)(first);
}

WRAP(int, dup, int fd)
{
	before_copying(fd);
	return NEXT(dup)(fd);
}

WRAP(int, dup2, int from, int to)
{
	descriptor_before_replacing(from, to);
	return NEXT(dup2)(from, to);
}

WRAP(int, dup3, int from, int to, int flags)
{
	descriptor_before_replacing(from, to);
	return NEXT(dup3)(from, to, flags);
}

void descriptor_before_fcntl(int fd, int command, long argument)
{
	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		before_copying(fd);
	else if (command == F_SETFL && argument & O_ASYNC)
		handover_descriptor(fd, "it uses SIGIO");
}

/* As glibc does, these take an argument whether or not there is one. */
#define LAST_ARGUMENT(after)                                                                       \
	({                                                                                         \
		va_list list;                                                                      \
		long value;                                                                        \
                                                                                                   \
		va_start(list, after);                                                             \
		value = va_arg(list, long);                                                        \
		va_end(list);                                                                      \
		value;                                                                             \
	})

WRAP(int, fcntl, int fd, int command, ...)
{
	long argument = LAST_ARGUMENT(command);

	descriptor_before_fcntl(fd, command, argument);
	return NEXT(fcntl)(fd, command, argument);
}

WRAP(int, fcntl64, int fd, int command, ...)
{
	long argument = LAST_ARGUMENT(command);

	descriptor_before_fcntl(fd, command, argument);
	return NEXT(fcntl64)(fd, command, argument);
}

/* The kernel takes `result` at any alignment. */
static void correct_readable(int fd, void *result)
{
	struct connection *connection;
	struct guard guard;

	guard_enter(&guard);
	connection = table_lock(fd);
	if (connection) {
		int count = (int)transfer_readable(connection);

		memcpy(result, &count, sizeof(count));
		connection_unlock(connection);
	}
	guard_leave(&guard);
}

WRAP(int, ioctl, int fd, unsigned long request, ...)
{
	void *argument = (void *)LAST_ARGUMENT(request);
	int result;

	if (request == FIOASYNC && is_known(fd) && argument &&
	    memcmp(argument, &(int){ 0 }, sizeof(int)))
		handover_descriptor(fd, "it uses SIGIO");
	result = NEXT(ioctl)(fd, request, argument);
	if (request == FIONREAD && !result && table_has(fd))
		correct_readable(fd, argument);
	return result;
}

WRAP(FILE *, fdopen, int fd, const char *mode)
{
	handover_descriptor(fd, stdio);
	return NEXT(fdopen)(fd, mode);
}

WRAP(int, vdprintf, int fd, const char *format, va_list list)
{
	handover_descriptor(fd, stdio);
	return NEXT(vdprintf)(fd, format, list);
}

WRAP(int, __vdprintf_chk, int fd, int level, const char *format, va_list list)
{
	handover_descriptor(fd, stdio);
	return NEXT(__vdprintf_chk)(fd, level, format, list);
}

WRAP(int, dprintf, int fd, const char *format, ...)
{
	va_list list;
	int result;

	va_start(list, format);
	result = wrap_vdprintf(fd, format, list);
	va_end(list);
	return result;
}

WRAP(int, __dprintf_chk, int fd, int level, const char *format, ...)
{
	va_list list;
	int result;

	va_start(list, format);
	result = wrap___vdprintf_chk(fd, level, format, list);
	va_end(list);
	return result;
}
