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

static void moment(void)
{
	int saved_errno = errno;

	if (!watched || stage == CALLED || countdown--)
		return;
	countdown = interval - 1;
	peer_await(stage == IDLE);
	stage = CALLED;
	calls++;
	sem_post(&call);
	for (uint64_t until = peer_now_ms() + HELD_UP_MS; stage == CALLED && peer_now_ms() < until;)
		usleep(20);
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
