/*
 * Stands in for the kernel, at the C library's calls. RDMA's files in /sys and /dev are taken from
 * the current directory. A MAD node prints what it is asked, and gives back the last MAD sent.
 *
 * KERNEL_REFUSES lists the ioctls, by number, that fail, each with its errno: "3=25,4=22".
 */
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rdma/ib_user_mad.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static int node = -1;
static uint32_t agents;
static size_t queued;
static char queue[8192];

static const char *moved(const char *path)
{
	return path + (!strncmp(path, "/sys/class/infiniband", 21) ||
		       !strncmp(path, "/dev/infiniband", 15));
}

int open(const char *path, int flags, ...)
{
	int fd = NEXT(open)(moved(path), flags, 0600);

	if (fd < 0 || strncmp(path, "/dev/infiniband/umad", 20))
		return fd;
	close(fd);
	printf("[open %s %#x] ", path, flags & (O_ACCMODE | O_NONBLOCK));
	return node = eventfd(0, EFD_NONBLOCK);
}

DIR *opendir(const char *path)
{
	return NEXT(opendir)(moved(path));
}

int scandir(const char *path, struct dirent ***list, int (*filter)(const struct dirent *),
	    int (*order)(const struct dirent **, const struct dirent **))
{
	return NEXT(scandir)(moved(path), list, filter, order);
}

static void print_bytes(const void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		printf("%s%02x", i % 4 ? "" : " ", ((const unsigned char *)bytes)[i]);
	printf("] ");
}

static int refusal(unsigned int number)
{
	const char *found = strchr(getenv("KERNEL_REFUSES") ?: "", '=');

	while (found && found[-1] != (char)('0' + number))
		found = strchr(found + 1, '=');
	return found ? (int)strtol(found + 1, NULL, 10) : 0;
}

int close(int fd)
{
	if (fd == node)
		node = -1;
	return NEXT(close)(fd);
}

int ioctl(int fd, unsigned long request, ...)
{
	size_t size = _IOC_SIZE(request);
	struct ib_user_mad_reg_req2 *wide;
	va_list args;
	void *argument;
	int error;

	va_start(args, request);
	wide = argument = va_arg(args, void *);
	va_end(args);
	if (fd != node || fd < 0)
		return NEXT(ioctl)(fd, request, argument);

	printf("[ioctl %#lx", request);
	/* The first request ends with a byte of padding. */
	print_bytes(argument, size - (request == IB_USER_MAD_REGISTER_AGENT));
	error = refusal(_IOC_NR(request));
	if (!error && request == IB_USER_MAD_REGISTER_AGENT2 &&
	    wide->flags & ~IB_USER_MAD_REG_FLAGS_CAP) {
		wide->flags = IB_USER_MAD_REG_FLAGS_CAP;
		error = EINVAL;
	}
	if (error) {
		errno = error;
		return -1;
	}
	if (_IOC_DIR(request) & _IOC_READ)
		*(uint32_t *)argument = agents++;
	return 0;
}

ssize_t write(int fd, const void *buffer, size_t size)
{
	if (fd != node || fd < 0)
		return NEXT(write)(fd, buffer, size);
	printf("[write %zu", size);
	print_bytes(buffer, 20);
	if (size > sizeof(queue) || *(const uint32_t *)buffer >= agents) {
		errno = EINVAL;
		return -1;
	}
	memcpy(queue, buffer, queued = size);
	((struct ib_user_mad_hdr *)(void *)queue)->length = (uint32_t)size;
	eventfd_write(node, 1);
	return (ssize_t)size;
}

ssize_t read(int fd, void *buffer, size_t size)
{
	eventfd_t count;
	size_t length = queued;

	if (fd != node || fd < 0)
		return NEXT(read)(fd, buffer, size);
	printf("[read %zu] ", size);
	memcpy(buffer, queue, size < length ? size : length);
	if (!length || size < length) {
		errno = length ? ENOSPC : EAGAIN;
		return -1;
	}
	queued = 0;
	eventfd_read(node, &count);
	return (ssize_t)length;
}
