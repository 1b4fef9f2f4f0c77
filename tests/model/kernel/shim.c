/* Preloaded into a program: sends its system calls on the device node to the model. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/compiler.h"
#include "tests/model/kernel/wire.h"

#define NODE "/dev/infiniband/uverbs0"
/* The character device whose numbers the model's sysfs gives. */
#define STAND_IN "/dev/null"
#define MAX_DESCRIPTORS 65536

#define PUBLIC __attribute__((visibility("default")))
#define REAL(name)                                                                                 \
	({                                                                                         \
		static void *_Atomic found;                                                        \
		if (!found)                                                                        \
			found = dlsym(RTLD_NEXT, #name);                                           \
		(__typeof__(&(name)))found;                                                        \
	})
#define NEXT_ARGUMENT(last, type)                                                                  \
	({                                                                                         \
		va_list list;                                                                      \
		va_start(list, last);                                                              \
		type value = va_arg(list, type);                                                   \
		va_end(list);                                                                      \
		value;                                                                             \
	})

static struct sockaddr_un model = { .sun_family = AF_UNIX };
/* Spares other descriptors a system call. A mark outlives close_range(), so it is only a hint. */
static atomic_bool marked[MAX_DESCRIPTORS];

__attribute__((constructor)) static void find_model(void)
{
	snprintf(model.sun_path, sizeof(model.sun_path), "%s", getenv(SOCKET_VARIABLE) ?: "");
}

static int fail(int error)
{
	errno = error;
	return -1;
}

static int mark(int fd, bool value)
{
	if (fd >= 0 && fd < MAX_DESCRIPTORS && marked[fd] != value)
		marked[fd] = value;
	return fd;
}

static bool leads_to_model(int fd)
{
	struct sockaddr_un peer = { 0 };
	socklen_t size = sizeof(peer);

	return !getpeername(fd, (struct sockaddr *)&peer, &size) && peer.sun_family == AF_UNIX &&
	       !strncmp(peer.sun_path, model.sun_path, sizeof(peer.sun_path));
}

static bool is_node(int fd)
{
	return fd >= 0 && fd < MAX_DESCRIPTORS && marked[fd] && leads_to_model(fd);
}

/* The model answers and closes at once, and Linux may then report the end before the answer. */
static bool receive_answer(int from, struct answer *answer, int *fd)
{
	for (int tries = 0; tries < 2; tries++) {
		if (wire_receive(from, answer, sizeof(*answer), fd))
			return true;
	}
	return false;
}

/* Gives 0 or an errno. Commands never block, so none is a cancellation point. */
static int ask(int node, struct question question, struct answer *answer, int *fd)
{
	int ends[2], cancel_state;
	bool sent;

	*fd = -1;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	question.pid = getpid();
	question.thread = gettid();
	sent = wire_send(node, &question, sizeof(question), ends[1]);
	REAL(close)(ends[1]);
	if (!sent || !receive_answer(ends[0], answer, fd))
		answer->error = EIO;
	REAL(close)(ends[0]);
	pthread_setcancelstate(cancel_state, NULL);
	return answer->error;
}

static int command(int node, enum system_call call, const void *address, size_t size)
{
	const struct question question = { .call = call,
					   .address = (uintptr_t)address,
					   .size = size };
	struct answer answer = { 0 };
	int fd, error = ask(node, question, &answer, &fd);
	int64_t wide = fd;

	if (error)
		return fail(error);
	if (answer.number_size)
		memcpy((void *)(uintptr_t)answer.number_address,
		       answer.number_size == sizeof(fd) ? (void *)&fd : &wide, answer.number_size);
	return 0;
}

static int open_node(int flags)
{
	int type = SOCK_SEQPACKET | (flags & O_CLOEXEC ? SOCK_CLOEXEC : 0);
	int fd = REAL(socket)(AF_UNIX, type, 0);

	if (fd < 0 || !connect(fd, (struct sockaddr *)&model, sizeof(model)))
		return mark(fd, true);
	REAL(close)(fd);
	return fail(ENXIO);
}

PUBLIC int close(int fd)
{
	bool was_node = is_node(fd);
	int result = REAL(close)(mark(fd, false));

	/* The model sees to closed files first, so its answer means that the objects have gone. */
	if (was_node && (fd = open_node(O_CLOEXEC)) >= 0) {
		command(fd, CALL_NOTHING, NULL, 0);
		REAL(close)(mark(fd, false));
	}
	return result;
}

PUBLIC ssize_t write(int fd, const void *bytes, size_t size)
{
	if (!is_node(fd))
		return REAL(write)(fd, bytes, size);
	return command(fd, CALL_WRITE, bytes, size) ? -1 : (ssize_t)size;
}

static int count_objects(int node)
{
	struct answer answer = { 0 };
	int fd, error = ask(node, (struct question){ .call = CALL_COUNT }, &answer, &fd);

	return error ? fail(error) : (int)answer.objects;
}

PUBLIC int ioctl(int fd, unsigned long request, ...)
{
	void *argument = NEXT_ARGUMENT(request, void *);

	if (request == COUNT_OBJECTS && is_node(fd))
		return count_objects(fd);
	if ((uint32_t)request != (uint32_t)RDMA_VERBS_IOCTL || !leads_to_model(fd))
		return REAL(ioctl)(fd, request, argument);
	return command(mark(fd, true), CALL_IOCTL, argument, 0);
}

/* Our libraries post this way, since write() is a cancellation point. */
PUBLIC long syscall(long number, ...)
{
	long words[6];
	va_list list;

	va_start(list, number);
	for (size_t i = 0; i < VB_ARRAY_SIZE(words); i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_write && is_node(words[0]))
		return write(words[0], (const void *)words[1], words[2]);
	return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static void *map_node(void *address, size_t size, int protection, int flags, int node,
		      uint64_t offset)
{
	const struct question question = {
		.call = CALL_MMAP, .protection = protection, .address = offset, .size = size
	};
	struct answer answer = { 0 };
	int fd, error = flags & MAP_SHARED ? ask(node, question, &answer, &fd) : EINVAL;

	if (error) {
		errno = error;
		return MAP_FAILED;
	}
	address = REAL(mmap64)(address, size, protection, flags, fd, answer.map_offset);
	REAL(close)(fd);
	return address;
}

PUBLIC int socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return fail(EPROTONOSUPPORT);
	return REAL(socket)(domain, type, protocol);
}

PUBLIC int dup(int fd)
{
	return mark(REAL(dup)(fd), is_node(fd));
}

PUBLIC int dup2(int fd, int to)
{
	return mark(REAL(dup2)(fd, to), is_node(fd));
}

PUBLIC int dup3(int fd, int to, int flags)
{
	return mark(REAL(dup3)(fd, to, flags), is_node(fd));
}

static bool names_node(const char *path)
{
	return !strcmp(path, NODE);
}

PUBLIC int access(const char *path, int mode)
{
	return faccessat(AT_FDCWD, names_node(path) ? STAND_IN : path, mode, 0);
}

/* libc has each of these twice. The names with underscores serve programs built for older ones. */
#define FILE_CALLS(bits)                                                                           \
	PUBLIC int open##bits(const char *path, int flags, ...)                                    \
	{                                                                                          \
		bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;              \
		mode_t mode = creates ? NEXT_ARGUMENT(flags, mode_t) : 0;                          \
		return names_node(path) ? open_node(flags) : REAL(open##bits)(path, flags, mode);  \
	}                                                                                          \
	PUBLIC int fcntl##bits(int fd, int what, ...)                                              \
	{                                                                                          \
		int result = REAL(fcntl##bits)(fd, what, NEXT_ARGUMENT(what, void *));             \
		bool copies = what == F_DUPFD || what == F_DUPFD_CLOEXEC;                          \
		return copies ? mark(result, is_node(fd)) : result;                                \
	}                                                                                          \
	PUBLIC void *mmap##bits(void *at, size_t size, int protection, int flags, int fd,          \
				off##bits##_t offset)                                              \
	{                                                                                          \
		if (!(flags & MAP_ANONYMOUS) && is_node(fd))                                       \
			return map_node(at, size, protection, flags, fd, offset);                  \
		return REAL(mmap##bits)(at, size, protection, flags, fd, offset);                  \
	}                                                                                          \
	PUBLIC int stat##bits(const char *path, struct stat##bits *status)                         \
	{                                                                                          \
		return fstatat##bits(AT_FDCWD, names_node(path) ? STAND_IN : path, status, 0);     \
	}                                                                                          \
	PUBLIC int fstat##bits(int fd, struct stat##bits *status)                                  \
	{                                                                                          \
		if (fd < 0)                                                                        \
			return fail(EBADF);                                                        \
		return fstatat##bits(fd, is_node(fd) ? STAND_IN : "", status, AT_EMPTY_PATH);      \
	}                                                                                          \
	PUBLIC int __xstat##bits(int version VB_UNUSED, const char *path,                          \
				 struct stat##bits *status);                                       \
	PUBLIC int __xstat##bits(int version VB_UNUSED, const char *path,                          \
				 struct stat##bits *status)                                        \
	{                                                                                          \
		return stat##bits(path, status);                                                   \
	}                                                                                          \
	PUBLIC int __fxstat##bits(int version VB_UNUSED, int fd, struct stat##bits *status);       \
	PUBLIC int __fxstat##bits(int version VB_UNUSED, int fd, struct stat##bits *status)        \
	{                                                                                          \
		return fstat##bits(fd, status);                                                    \
	}

FILE_CALLS()
FILE_CALLS(64)
