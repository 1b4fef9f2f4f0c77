#include "utils/sockets/guard.h"

#include <errno.h>
#include <pthread.h>

void guard_enter(struct guard *guard)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &guard->mask);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
}

void guard_leave(const struct guard *guard)
{
	int error = errno;

	pthread_setcancelstate(guard->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
	errno = error;
}
