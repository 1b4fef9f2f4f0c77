#include "providers/soft/thread.h"

#include <signal.h>

#include "common/compiler.h"

int soft_thread_start(pthread_t *thread, void *(*run)(void *))
{
	static const int synchronous[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP };
	sigset_t blocked, saved;
	int error;

	sigfillset(&blocked);
	for (size_t i = 0; i < VB_ARRAY_SIZE(synchronous); i++)
		sigdelset(&blocked, synchronous[i]);

	pthread_sigmask(SIG_SETMASK, &blocked, &saved);
	error = pthread_create(thread, NULL, run, NULL);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return error;
}
