/*
 * Preloaded before ibsim's library, it adds what a real host has and ibsim forgives:
 *
 *   pkeys/N, in the current folder   the port's P_Key table
 *   ADAPTER_PKEY_INDEX               the only index by which a performance MAD may go
 *   ADAPTER_STALLS                   after each send, an hour passes with the answer waiting
 */
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#define EXPORTED __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define MAD_SIZE 256

static time_t stalled;
static int port = -1;

static const char *redirect(const char *path)
{
	const char *table = strstr(path, "/pkeys");

	return table && !strncmp(path, "/sys/", 5) ? table + 1 : path;
}

EXPORTED DIR *opendir(const char *path)
{
	return NEXT(opendir)(redirect(path));
}

EXPORTED int open(const char *path, int flags, ...)
{
	va_list args;
	int fd;

	va_start(args, flags);
	fd = NEXT(open)(redirect(path), flags, flags & O_CREAT ? va_arg(args, int) : 0);
	va_end(args);
	if (strstr(path, "/dev/infiniband/umad") == path)
		port = fd;
	return fd;
}

/* ibsim refuses the header with a P_Key index, but follows libibumad once that has it. */
EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	void *argument;
	va_list args;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	if (fd == port && request == IB_USER_MAD_ENABLE_PKEY)
		return 0;
	return NEXT(ioctl)(fd, request, argument);
}

static bool is_well_addressed(const ib_user_mad_t *header)
{
	if (header->data[1] != UMAD_CLASS_PERF_MGMT)
		return !header->addr.qpn && header->addr.lid == 0xffff;
	return be32toh(header->addr.qpn) == 1 && be32toh(header->addr.qkey) == UMAD_QKEY &&
	       header->addr.pkey_index == strtol(getenv("ADAPTER_PKEY_INDEX") ?: "0", NULL, 10);
}

EXPORTED ssize_t write(int fd, const void *buffer, size_t size)
{
	if (fd != port)
		return NEXT(write)(fd, buffer, size);
	if (size != sizeof(ib_user_mad_t) + MAD_SIZE || !is_well_addressed(buffer)) {
		errno = EINVAL;
		return -1;
	}
	if (NEXT(write)(fd, buffer, size) < 0)
		return -1;
	if (getenv("ADAPTER_STALLS") && poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, -1) > 0)
		stalled += 3600;
	return (ssize_t)size;
}

EXPORTED int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = NEXT(clock_gettime)(clock, now);

	now->tv_sec += stalled;
	return result;
}
