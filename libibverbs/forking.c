#include "libibverbs/forking.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/clock.h"

/* A dlopen in set-up waits for ever for a thread that forks in a library's constructor. */
#define LONGEST_WAIT (5 * VB_SECOND)

/* Held throughout a fork. A thread passes through it to begin set-up. */
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint threads_in_setup;
/* Held while the watchers run. */
static pthread_mutex_t watchers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct vb_fork_watcher *oldest, *newest;

static _Thread_local unsigned depth;
static _Thread_local int cancel_state;

/* True for the outermost. */
static bool descend(void)
{
	if (depth++)
		return false;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	return true;
}

static bool ascend(void)
{
	if (--depth)
		return false;
	pthread_setcancelstate(cancel_state, NULL);
	return true;
}

void vb_setup_begin(void)
{
	if (!descend())
		return;
	pthread_mutex_lock(&gate);
	threads_in_setup++;
	pthread_mutex_unlock(&gate);
}

void vb_setup_end(void)
{
	if (ascend())
		threads_in_setup--;
}

void vb_watch_forks(struct vb_fork_watcher *watcher)
{
	if (watcher->watching)
		return;
	pthread_mutex_lock(&watchers_lock);
	if (!watcher->watching) {
		watcher->older = newest;
		*(newest ? &newest->newer : &oldest) = watcher;
		newest = watcher;
		watcher->watching = true;
	}
	pthread_mutex_unlock(&watchers_lock);
}

/* The forking thread is in set-up itself only if a signal handler forks. */
static unsigned own_setup(void)
{
	return depth > 1;
}

static void before_fork(void)
{
	const struct timespec nap = { .tv_nsec = 50 * VB_MICROSECOND };
	int saved_errno = errno;

	descend();
	pthread_mutex_lock(&gate);
	for (uint64_t until = vb_now() + LONGEST_WAIT;
	     threads_in_setup > own_setup() && vb_now() < until;)
		nanosleep(&nap, NULL);
	pthread_mutex_lock(&watchers_lock);
	for (const struct vb_fork_watcher *watcher = newest; watcher; watcher = watcher->older) {
		if (watcher->before)
			watcher->before();
	}
	errno = saved_errno;
}

static void after_fork(bool is_child)
{
	for (const struct vb_fork_watcher *watcher = oldest; watcher; watcher = watcher->newer) {
		void (*handler)(void) = is_child ? watcher->in_child : watcher->in_parent;

		if (handler)
			handler();
	}
	pthread_mutex_unlock(&watchers_lock);
	pthread_mutex_unlock(&gate);
	ascend();
}

static void in_parent(void)
{
	after_fork(false);
}

static void in_child(void)
{
	threads_in_setup = own_setup();
	after_fork(true);
}

/* Before the program's own, even in a static program, so that its handlers may call verbs. */
__attribute__((constructor(101))) static void register_handlers(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}
