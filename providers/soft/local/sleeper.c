#include "providers/soft/local/sleeper.h"

#include <errno.h>
#include <fcntl.h>

#include "providers/soft/local/attention.h"
#include "providers/soft/local/progress.h"

/* Tells a thread that has slept while the process left the fabric from its successor. */
static uint32_t sleeps;

void local_sleeper_wake(void)
{
	atomic_fetch_and(&local_node.segment->sleeper, ~LOCAL_SLEEPER_WAITS);
	local_futex_wake(&local_node.segment->sleeper);
}

/* False if the channel has been destroyed meanwhile. */
static bool step_down(uint32_t sleep)
{
	if (!local_node.engine.sleeping_on || sleep != sleeps)
		return false;
	local_node.engine.sleeping_on = NULL;
	/* Pairs with the fence in local_wake(): we see its request, or it rings the bell. */
	atomic_fetch_and(&local_node.segment->sleeper, ~LOCAL_SLEEPER_WAITS);
	return true;
}

/* No bell has rung for what woke the sleeper, and one pass may leave some of it over. */
static void serve_all(void)
{
	if (!local_progress(false))
		return;
	if (local_progress(false))
		local_wake(local_node.segment, local_node.bell);
}

static void cancelled(void *sleep)
{
	soft_lock(&local_node.engine);
	step_down((uint32_t)(uintptr_t)sleep);
	serve_all();
	soft_unlock(&local_node.engine);
}

/* Like read(), it is a cancellation point, and goes on after a handler that has SA_RESTART. */
static int sleep_on(_Atomic uint32_t *word, uint32_t value, uint32_t sleep)
{
	int type, error;

	pthread_cleanup_push(cancelled, (void *)(uintptr_t)sleep);
	/* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous) */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	error = syscall(SYS_futex, word, FUTEX_WAIT, value, NULL, NULL, 0) ? errno : 0;
	pthread_setcanceltype(type, NULL);
	pthread_cleanup_pop(false);
	return error;
}

/* A waker may have counted on this thread. Then it waits as read() on a closed descriptor does. */
static VB_COLD int outlive_channel(uint32_t sleep, int error)
{
	_Atomic uint32_t never = 0;

	serve_all();
	if (error == EINTR)
		return error;
	soft_unlock(&local_node.engine);
	do
		error = sleep_on(&never, 0, sleep);
	while (!error);
	soft_lock(&local_node.engine);
	return error;
}

int local_sleeper_wait(struct soft_channel *channel, bool *woken_for_it)
{
	struct soft_engine *engine = &local_node.engine;
	struct local_segment *segment = local_node.segment;
	uint32_t sleep, value;
	int error;

	if (!segment || engine->sleeping_on || (fcntl(channel->ibv.fd, F_GETFL) & O_NONBLOCK))
		return 0;
	sleep = ++sleeps;
	value = sleep << 1 | LOCAL_SLEEPER_WAITS;
	engine->sleeping_on = channel;
	/* Whatever came before this has rung the bell, and the helper's event will wake us. */
	atomic_store(&segment->sleeper, value);
	soft_unlock(engine);
	error = sleep_on(&segment->sleeper, value, sleep);
	soft_lock(engine);

	if (!step_down(sleep))
		return outlive_channel(sleep, error);
	channel->has_taker = error != EINTR;
	serve_all();
	*woken_for_it = error != EINTR && !channel->has_taker;
	channel->has_taker = false;
	return error == EINTR ? EINTR : 0;
}
