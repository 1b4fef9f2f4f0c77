/* The library's own threads. */
#ifndef VB_SOFT_THREAD_H
#define VB_SOFT_THREAD_H

#include <pthread.h>

/* The thread takes none of the program's signals. Returns an errno that it has not explained. */
int soft_thread_start(pthread_t *thread, void *(*run)(void *));

#endif
