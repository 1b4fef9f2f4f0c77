/*
 * Preloaded, it breaks what the doctor examines, as SABOTAGE says:
 *   hang, crash, exit, corrupt   at each copy of a whole loopback message
 *   forbid, kill                 a seccomp filter on cross-process copy
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "utils/verbena/doctor/loopback.h"

static bool is(const char *kind)
{
	return !strcmp(getenv("SABOTAGE") ?: "", kind);
}

static void *copy(void *to, const void *from, size_t length)
{
	volatile char *target = to;
	const char *source = from;

	for (size_t i = 0; i < length; i++) {
		size_t at = to < from ? i : length - 1 - i;

		target[at] = source[at];
	}
	if (length != LOOPBACK_BYTES)
		return to;
	while (is("hang"))
		pause();
	if (is("crash"))
		raise(SIGABRT);
	if (is("exit"))
		_exit(0);
	if (is("corrupt"))
		target[length - 1] = 0x5a;
	return to;
}

void *memcpy(void *to, const void *from, size_t length)
{
	return copy(to, from, length);
}

void *memmove(void *to, const void *from, size_t length)
{
	return copy(to, from, length);
}

__attribute__((constructor)) static void filter_copy(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K,
			 is("kill") ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EACCES),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { VB_ARRAY_SIZE(steps), steps };

	if ((is("forbid") || is("kill")) && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
					     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)))
		abort();
}
