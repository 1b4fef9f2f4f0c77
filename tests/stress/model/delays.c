/*
 * Holds up some cross-process copies just before they start, as the scheduler might. What is
 * revoked or flushed between a copier's check and its copy would otherwise need great luck to show.
 */
#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/behaviour/support/memory.h"
#include "tests/behaviour/support/random.h"

#define LONGEST_DELAY_US 2000

static long (*next_syscall)(long, ...);

/* Early, since the libraries' own constructors may make calls. */
static void find_next(void)
{
	next_syscall = dlsym(RTLD_NEXT, "syscall");
}
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = find_next;

static void maybe_delay(const struct iovec *remote)
{
	static _Atomic uint64_t calls;
	uint64_t lot = scramble(atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed) + 1);

	if (lot % (remote->iov_len >= 16 * KIB ? 6 : 64) == 0)
		usleep((lot >> 32) % LONGEST_DELAY_US);
}

/* It passes on six arguments, however many there are. */
__attribute__((visibility("default"), no_sanitize("address"))) long syscall(long number, ...)
{
	va_list list;
	long words[6];

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
	va_end(list);
	if ((number == SYS_process_vm_readv || number == SYS_process_vm_writev) &&
	    (pid_t)words[0] != getpid() && (pid_t)words[0] != gettid())
		maybe_delay((const struct iovec *)words[3]);
	return next_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
