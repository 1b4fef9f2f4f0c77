#define PEER_HELPER
#include "moments.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/behaviour/support/device.h"

#define HELD_UP_MS 3
/* A child that takes longer may need this process, as for a share of RoCE's port. */
#define NEEDED_MS 100

static _Thread_local bool watched;
static _Atomic enum stage {
	IDLE,
	CALLED,
	RESUMED,
	STOPPING
} stage;
static void (*action)(void);
static unsigned countdown, interval, calls;
static pthread_t actor;
static sem_t call;

static void wait_while(enum stage present, unsigned ms)
{
	for (uint64_t until = peer_now_ms() + ms; stage == present && peer_now_ms() < until;)
		usleep(20);
}

static void moment(void)
{
	int saved_errno = errno;

	if (!watched || stage == CALLED || (countdown && countdown--))
		return;
	wait_while(RESUMED, NEEDED_MS);
	if (stage == IDLE) {
		countdown = interval - 1;
		stage = CALLED;
		calls++;
		sem_post(&call);
		wait_while(CALLED, HELD_UP_MS);
	}
	errno = saved_errno;
}

static void *serve(void *unused)
{
	while (!sem_wait(&call) && stage != STOPPING) {
		action();
		stage = IDLE;
	}
	return unused;
}

void moments_start(void (*act)(void), unsigned first, unsigned stride)
{
	action = act;
	countdown = first;
	interval = stride;
	calls = 0;
	stage = IDLE;
	sem_init(&call, 0, 0);
	expect_ok(pthread_create(&actor, NULL, serve, NULL));
	watched = true;
}

void moments_resume(void)
{
	stage = RESUMED;
}

void moments_settle(void)
{
	peer_await(stage == IDLE);
}

unsigned moments_stop(void)
{
	watched = false;
	moments_settle();
	stage = STOPPING;
	sem_post(&call);
	expect_ok(pthread_join(actor, NULL));
	return calls;
}

/* A sanitizer may call these before it is ready for their bodies to call it. */
#define INTERPOSED __attribute__((no_sanitize("thread")))
#define NEXT(function)                                                                             \
	({                                                                                         \
		static __typeof__(function) *next;                                                 \
		next ?: (next = dlsym(RTLD_NEXT, #function));                                      \
	})

INTERPOSED int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attr)
{
	moment();
	return NEXT(pthread_mutex_init)(mutex, attr);
}

INTERPOSED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	int result = NEXT(pthread_mutex_unlock)(mutex);

	moment();
	return result;
}

INTERPOSED int fcntl(int fd, int command, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	moment();
	return NEXT(fcntl)(fd, command, argument);
}

INTERPOSED int close(int fd)
{
	moment();
	return NEXT(close)(fd);
}
