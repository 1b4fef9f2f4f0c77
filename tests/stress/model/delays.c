#include "delays.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/behaviour/support/memory.h"
#include "tests/behaviour/support/random.h"

#define LONGEST_DELAY_US 2000
#define AMBUSH_MS 4

/*
 * One for all the peers. A later ambush replaces an earlier, and may catch another process's copy.
 */
static struct {
	_Atomic uintptr_t start;
	_Atomic size_t size;
} * ambush;

__attribute__((constructor)) static void map_ambush(void)
{
	ambush = mmap(NULL, sizeof(*ambush), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	assert_ptr_not_equal(ambush, MAP_FAILED);
}

void delays_ambush(const void *start, size_t size)
{
	uint64_t until = peer_now_ms() + AMBUSH_MS;

	ambush->start = (uintptr_t)start;
	ambush->size = size;
	while (ambush->size && peer_now_ms() < until)
		usleep(50);
	ambush->size = 0;
}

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

	if ((uintptr_t)remote->iov_base - ambush->start < ambush->size) {
		ambush->size = 0;
		usleep(LONGEST_DELAY_US);
	} else if (lot % (remote->iov_len >= 16 * KIB ? 6 : 64) == 0) {
		usleep((lot >> 32) % LONGEST_DELAY_US);
	}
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
