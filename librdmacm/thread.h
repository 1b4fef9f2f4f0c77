/* The library's own threads. */
#ifndef VB_LIBRDMACM_THREAD_H
#define VB_LIBRDMACM_THREAD_H

#include <pthread.h>
#include <signal.h>

/* As pthread_create(), but the thread takes none of the program's signals. */
static inline int cm_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

#endif
