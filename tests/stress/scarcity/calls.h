/* The functions of libc that a shortage can fail, and the errors that it gives each. */
#ifndef VB_TESTS_SCARCITY_CALLS_H
#define VB_TESTS_SCARCITY_CALLS_H

#include <stdbool.h>

/* How a function reports a failure. */
enum convention {
	GIVES_NULL,
	GIVES_MINUS_ONE,
	GIVES_ERRNO,
	GIVES_EAI,
	/* It is watched only for what it releases. */
	NEVER_FAILS
};

/* clang-format off */
#define FUNCTIONS(X) \
	X(malloc, GIVES_NULL) X(calloc, GIVES_NULL) X(realloc, GIVES_NULL) \
	X(reallocarray, GIVES_NULL) X(aligned_alloc, GIVES_NULL) X(strdup, GIVES_NULL) \
	X(strndup, GIVES_NULL) X(tsearch, GIVES_NULL) X(realpath, GIVES_NULL) \
	X(getcwd, GIVES_NULL) X(fopen, GIVES_NULL) X(fgets, GIVES_NULL) X(opendir, GIVES_NULL) \
	X(readdir, GIVES_NULL) X(if_nameindex, GIVES_NULL) X(if_nametoindex, GIVES_NULL) \
	X(dlopen, GIVES_NULL) \
	X(mmap, GIVES_MINUS_ONE) X(mmap64, GIVES_MINUS_ONE) X(mremap, GIVES_MINUS_ONE) \
	X(madvise, GIVES_MINUS_ONE) X(open, GIVES_MINUS_ONE) X(openat, GIVES_MINUS_ONE) \
	X(memfd_create, GIVES_MINUS_ONE) X(mkdir, GIVES_MINUS_ONE) X(access, GIVES_MINUS_ONE) \
	X(stat, GIVES_MINUS_ONE) X(readlink, GIVES_MINUS_ONE) X(scandir, GIVES_MINUS_ONE) \
	X(fchmod, GIVES_MINUS_ONE) X(ftruncate, GIVES_MINUS_ONE) X(fallocate, GIVES_MINUS_ONE) \
	X(flock, GIVES_MINUS_ONE) X(fcntl, GIVES_MINUS_ONE) X(fcntl64, GIVES_MINUS_ONE) \
	X(dup3, GIVES_MINUS_ONE) X(ioctl, GIVES_MINUS_ONE) X(read, GIVES_MINUS_ONE) \
	X(pread, GIVES_MINUS_ONE) X(preadv2, GIVES_MINUS_ONE) X(__getdelim, GIVES_MINUS_ONE) \
	X(write, GIVES_MINUS_ONE) X(pwrite, GIVES_MINUS_ONE) \
	X(process_vm_readv, GIVES_MINUS_ONE) X(eventfd, GIVES_MINUS_ONE) \
	X(signalfd, GIVES_MINUS_ONE) X(timerfd_create, GIVES_MINUS_ONE) \
	X(epoll_create1, GIVES_MINUS_ONE) X(epoll_ctl, GIVES_MINUS_ONE) X(poll, GIVES_MINUS_ONE) \
	X(ppoll, GIVES_MINUS_ONE) X(socket, GIVES_MINUS_ONE) X(socketpair, GIVES_MINUS_ONE) \
	X(bind, GIVES_MINUS_ONE) X(listen, GIVES_MINUS_ONE) X(accept4, GIVES_MINUS_ONE) \
	X(connect, GIVES_MINUS_ONE) X(setsockopt, GIVES_MINUS_ONE) X(send, GIVES_MINUS_ONE) \
	X(sendto, GIVES_MINUS_ONE) X(sendmsg, GIVES_MINUS_ONE) X(recvfrom, GIVES_MINUS_ONE) \
	X(recvmsg, GIVES_MINUS_ONE) X(getifaddrs, GIVES_MINUS_ONE) X(clone, GIVES_MINUS_ONE) \
	X(__cxa_atexit, GIVES_MINUS_ONE) X(on_exit, GIVES_MINUS_ONE) X(syscall, GIVES_MINUS_ONE) \
	X(posix_fallocate, GIVES_ERRNO) X(pthread_create, GIVES_ERRNO) \
	X(pthread_key_create, GIVES_ERRNO) X(pthread_setspecific, GIVES_ERRNO) \
	X(__register_atfork, GIVES_ERRNO) X(posix_spawnp, GIVES_ERRNO) \
	X(posix_spawn_file_actions_adddup2, GIVES_ERRNO) \
	X(posix_spawn_file_actions_addopen, GIVES_ERRNO) X(getaddrinfo, GIVES_EAI) \
	X(getrandom, GIVES_MINUS_ONE) X(pread64, GIVES_MINUS_ONE) \
	X(free, NEVER_FAILS) X(munmap, NEVER_FAILS) X(freeifaddrs, NEVER_FAILS) \
	X(freeaddrinfo, NEVER_FAILS) X(if_freenameindex, NEVER_FAILS)
/* clang-format on */

enum function {
#define ENUMERATE(name, convention) CALL_##name,
	FUNCTIONS(ENUMERATE)
#undef ENUMERATE
	FUNCTION_COUNT
};

/* The most that any of them takes, which is syscall(). Each is a word. */
#define ARGUMENTS 7

struct weakness {
	const char *name;
	enum function function;
	/* For syscall(). */
	long number;
	/* Whether it can fail with these arguments; NULL if it can with any. */
	bool (*applies)(const long *arguments);
	/* A zero ends them. */
	int errors[5];
};

/* A NULL name ends them. */
extern const struct weakness weaknesses[];

/* Whether the program runs under adapter_model. */
bool is_on_model(void);

/* Whether it is that of a command to the model's kernel. */
bool is_command(const struct weakness *weakness);

/* NULL if no shortage can fail this call. */
const struct weakness *weakness_of(enum function function, const long *arguments);

#endif
