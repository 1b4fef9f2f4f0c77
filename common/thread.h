/* The libraries' own threads, and the signals that they leave to the program's. */
#ifndef VB_COMMON_THREAD_H
#define VB_COMMON_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "common/compiler.h"

/* Blocks all but a thread's own faults, which if blocked would kill without running a handler. */
static inline void vb_block_signals(sigset_t *before)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < VB_ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, before);
}

/* As pthread_create(), but the thread takes none of the program's signals. */
static inline int vb_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t before;
	int error;

	vb_block_signals(&before);
	error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

#endif
