/* The errors are those of the Linux manual pages that stand for a lack of something. */
#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/model/kernel/wire.h"

bool is_on_model(void)
{
	return getenv(SOCKET_VARIABLE);
}

/* It is a socket, which only the model's own fstat() shows as a device. */
static bool is_node(const long *arguments)
{
	struct stat status;

	return is_on_model() && !fstat((int)arguments[0], &status) && S_ISCHR(status.st_mode);
}

bool is_command(const struct weakness *weakness)
{
	return weakness->applies == is_node;
}

/* An eventfd's counter and a pipe's first page need nothing more. */
static bool is_file(const long *arguments)
{
	struct statx status;

	/* Past TSan, which has not seen a descriptor that was opened by system call. */
	return !syscall(SYS_statx, (int)arguments[0], "", AT_EMPTY_PATH, STATX_TYPE, &status) &&
	       (S_ISREG(status.stx_mode) || S_ISCHR(status.stx_mode));
}

static bool creates(const long *arguments)
{
	return arguments[1] & O_CREAT;
}

static bool creates_at(const long *arguments)
{
	return creates(arguments + 1);
}

static bool duplicates(const long *arguments)
{
	return (int)arguments[1] == F_DUPFD || (int)arguments[1] == F_DUPFD_CLOEXEC;
}

static bool locks(const long *arguments)
{
	int command = (int)arguments[1];

	return (command == F_OFD_SETLK || command == F_OFD_SETLKW) &&
	       ((const struct flock *)arguments[2])->l_type != F_UNLCK;
}

static bool adds(const long *arguments)
{
	return (int)arguments[1] == EPOLL_CTL_ADD;
}

static bool reserves(const long *arguments)
{
	return !(arguments[1] & FALLOC_FL_PUNCH_HOLE);
}

static bool splits_a_mapping(const long *arguments)
{
	int advice = (int)arguments[2];

	return advice == MADV_DONTFORK || advice == MADV_DOFORK || advice == MADV_DONTDUMP ||
	       advice == MADV_WIPEONFORK;
}

static bool populates(const long *arguments)
{
	return !splits_a_mapping(arguments) && (int)arguments[2] != MADV_DONTNEED &&
	       (int)arguments[2] != MADV_REMOVE;
}

static bool passes_descriptors(const long *arguments)
{
	const struct cmsghdr *first = CMSG_FIRSTHDR((const struct msghdr *)arguments[1]);

	return first && first->cmsg_level == SOL_SOCKET && first->cmsg_type == SCM_RIGHTS;
}

#define NEW_FILE ENOMEM, EMFILE, ENFILE
/* clang-format off */
#define LIBC(name, applies, ...) { #name, CALL_##name, 0, applies, { __VA_ARGS__ } }
#define DIRECT(name, applies, ...) \
	{ "SYS_" #name, CALL_syscall, SYS_##name, applies, { __VA_ARGS__ } }
/* clang-format on */

/* The first that applies counts. */
const struct weakness weaknesses[] = {
	LIBC(malloc, NULL, ENOMEM),
	LIBC(calloc, NULL, ENOMEM),
	LIBC(realloc, NULL, ENOMEM),
	LIBC(reallocarray, NULL, ENOMEM),
	LIBC(aligned_alloc, NULL, ENOMEM),
	LIBC(strdup, NULL, ENOMEM),
	LIBC(strndup, NULL, ENOMEM),
	LIBC(tsearch, NULL, ENOMEM),
	LIBC(__cxa_atexit, NULL, ENOMEM),
	LIBC(on_exit, NULL, ENOMEM),
	LIBC(__register_atfork, NULL, ENOMEM),
	LIBC(dlopen, NULL, EMFILE),

	LIBC(mmap, NULL, ENOMEM),
	LIBC(mmap64, NULL, ENOMEM),
	LIBC(mremap, NULL, ENOMEM),
	LIBC(madvise, splits_a_mapping, EAGAIN),
	LIBC(madvise, populates, ENOMEM),
	DIRECT(madvise, populates, ENOMEM),
	LIBC(process_vm_readv, NULL, ENOMEM),
	DIRECT(process_vm_readv, NULL, ENOMEM),
	DIRECT(process_vm_writev, NULL, ENOMEM),

	LIBC(open, creates, NEW_FILE, ENOSPC),
	LIBC(open, NULL, NEW_FILE),
	LIBC(openat, creates_at, NEW_FILE, ENOSPC),
	LIBC(openat, NULL, NEW_FILE),
	DIRECT(openat, NULL, NEW_FILE),
	LIBC(fopen, NULL, NEW_FILE),
	LIBC(opendir, NULL, NEW_FILE),
	LIBC(scandir, NULL, NEW_FILE),
	LIBC(memfd_create, NULL, NEW_FILE),
	LIBC(mkdir, NULL, ENOMEM, ENOSPC),
	LIBC(realpath, NULL, ENOMEM),
	LIBC(getcwd, NULL, ENOMEM),
	LIBC(access, NULL, ENOMEM),
	DIRECT(faccessat, NULL, ENOMEM),
	LIBC(stat, NULL, ENOMEM),
	LIBC(readlink, NULL, ENOMEM),
	LIBC(readdir, NULL, ENOMEM),
	LIBC(fchmod, NULL, ENOMEM),
	LIBC(ftruncate, NULL, ENOSPC),
	LIBC(fallocate, reserves, ENOSPC, ENOMEM),
	LIBC(posix_fallocate, NULL, ENOSPC, ENOMEM),
	LIBC(flock, NULL, ENOLCK),
	LIBC(fcntl, duplicates, EMFILE),
	LIBC(fcntl, locks, ENOLCK, ENOMEM),
	LIBC(fcntl64, duplicates, EMFILE),
	LIBC(fcntl64, locks, ENOLCK, ENOMEM),
	DIRECT(fcntl, duplicates, EMFILE),
	LIBC(dup3, NULL, EMFILE),
	LIBC(ioctl, is_node, ENOMEM),
	LIBC(write, is_node, ENOMEM),
	DIRECT(write, is_node, ENOMEM),
	LIBC(ioctl, is_file, ENOMEM),
	DIRECT(ioctl, is_file, ENOMEM),
	LIBC(read, is_file, ENOMEM),
	DIRECT(read, is_file, ENOMEM),
	LIBC(pread, is_file, ENOMEM),
	LIBC(pread64, is_file, ENOMEM),
	DIRECT(preadv, is_file, ENOMEM),
	LIBC(preadv2, is_file, ENOMEM),
	LIBC(fgets, NULL, ENOMEM),
	LIBC(__getdelim, NULL, ENOMEM),
	LIBC(write, is_file, ENOSPC, ENOMEM),
	DIRECT(write, is_file, ENOSPC, ENOMEM),
	LIBC(pwrite, is_file, ENOSPC, ENOMEM),
	DIRECT(pwritev, is_file, ENOMEM),

	LIBC(eventfd, NULL, NEW_FILE),
	LIBC(signalfd, NULL, NEW_FILE),
	LIBC(timerfd_create, NULL, NEW_FILE),
	LIBC(epoll_create1, NULL, NEW_FILE),
	LIBC(epoll_ctl, adds, ENOMEM, ENOSPC),
	DIRECT(epoll_ctl, adds, ENOMEM, ENOSPC),
	LIBC(poll, NULL, ENOMEM),
	LIBC(ppoll, NULL, ENOMEM),
	DIRECT(ppoll, NULL, ENOMEM),

	LIBC(socket, NULL, NEW_FILE, ENOBUFS),
	DIRECT(socket, NULL, NEW_FILE, ENOBUFS),
	LIBC(socketpair, NULL, NEW_FILE),
	LIBC(accept4, NULL, NEW_FILE, ENOBUFS),
	LIBC(bind, NULL, ENOMEM),
	LIBC(listen, NULL, ENOMEM),
	LIBC(connect, NULL, ENOMEM, ENOBUFS),
	LIBC(setsockopt, NULL, ENOMEM),
	LIBC(send, NULL, ENOMEM, ENOBUFS),
	LIBC(sendto, NULL, ENOMEM, ENOBUFS),
	DIRECT(sendto, NULL, ENOMEM, ENOBUFS),
	LIBC(sendmsg, passes_descriptors, ENOMEM, ENOBUFS, ETOOMANYREFS),
	LIBC(sendmsg, NULL, ENOMEM, ENOBUFS),
	DIRECT(sendmsg, NULL, ENOMEM, ENOBUFS),
	DIRECT(sendmmsg, NULL, ENOMEM, ENOBUFS),
	LIBC(recvfrom, NULL, ENOMEM),
	DIRECT(recvfrom, NULL, ENOMEM),
	LIBC(recvmsg, NULL, ENOMEM),
	DIRECT(recvmsg, NULL, ENOMEM),
	DIRECT(recvmmsg, NULL, ENOMEM),
	LIBC(getifaddrs, NULL, NEW_FILE),
	LIBC(if_nameindex, NULL, NEW_FILE, ENOBUFS),
	LIBC(if_nametoindex, NULL, NEW_FILE),
	LIBC(getaddrinfo, NULL, ENOMEM, EMFILE),

	LIBC(pthread_create, NULL, EAGAIN),
	LIBC(pthread_key_create, NULL, EAGAIN),
	LIBC(pthread_setspecific, NULL, ENOMEM),
	LIBC(clone, NULL, EAGAIN, ENOMEM),
	LIBC(posix_spawnp, NULL, EAGAIN, ENOMEM),
	LIBC(posix_spawn_file_actions_adddup2, NULL, ENOMEM),
	LIBC(posix_spawn_file_actions_addopen, NULL, ENOMEM),
	DIRECT(membarrier, NULL, ENOMEM),
	/* Early in a boot, there is too little entropy. */
	LIBC(getrandom, NULL, EAGAIN),
	DIRECT(getrandom, NULL, EAGAIN),
	{ 0 },
};

const struct weakness *weakness_of(enum function function, const long *arguments)
{
	long number = function == CALL_syscall ? *arguments++ : 0;

	for (const struct weakness *each = weaknesses; each->name; each++) {
		if (each->function == function && each->number == number &&
		    (!each->applies || each->applies(arguments)))
			return each;
	}
	return NULL;
}
