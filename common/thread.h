/* The libraries' own threads, and the signals that they leave to the program's. */
#ifndef VB_COMMON_THREAD_H
#define VB_COMMON_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "common/compiler.h"

/* All but a thread's own faults, which if blocked would kill without running a handler. */
static inline sigset_t vb_blockable_signals(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < VB_ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	return blocked;
}

/* As pthread_create(), but the thread takes none of the program's signals. */
static inline int vb_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t blocked = vb_blockable_signals(), before;
	int error;

	/* Not added to the caller's, which may have the faults too. */
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

#endif
