/* Setting an engine up, locking it, and carrying it across fork. */
#include "providers/soft/engine.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "libibverbs/forking.h"
#include "providers/soft/context.h"
#include "providers/soft/loans.h"
#include "providers/soft/qp.h"
#include "providers/soft/target.h"

static pthread_mutex_t engines_lock = PTHREAD_MUTEX_INITIALIZER;
static struct vb_list engines = VB_LIST_INIT(engines);

void soft_enter(struct soft_engine *engine)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	soft_lock(engine);
	engine->cancel_state = state;
}

void soft_leave(struct soft_engine *engine)
{
	int state = engine->cancel_state;

	if (vb_list_empty(&engine->recalled))
		soft_unlock(engine);
	else
		soft_loans_settle(engine);
	pthread_setcancelstate(state, NULL);
}

int soft_lifecycle_begin(struct soft_engine *engine)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&engine->lifecycle);
	return cancel_state;
}

void soft_lifecycle_end(struct soft_engine *engine, int cancel_state)
{
	pthread_mutex_unlock(&engine->lifecycle);
	pthread_setcancelstate(cancel_state, NULL);
}

void soft_pause(struct soft_engine *engine, uint64_t nanoseconds)
{
	const struct timespec delay = { .tv_nsec = (long)nanoseconds };
	int state = engine->cancel_state;

	soft_unlock(engine);
	nanosleep(&delay, NULL);
	soft_lock(engine);
	engine->cancel_state = state;
}

void soft_because(struct soft_engine *engine, const char *format, ...)
{
	char text[sizeof(engine->cause)];
	va_list arguments;

	/* Through a copy, so that a cause can quote the previous one. */
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	memcpy(engine->cause, text, sizeof(text));
}

void soft_engine_settle(struct soft_engine *engine)
{
	struct vb_list batch = VB_LIST_INIT(batch);

	while (!vb_list_empty(&engine->failing)) {
		struct soft_device *device =
			vb_list_first(&engine->failing, struct soft_qp, failing)->device;
		struct soft_qp *qp, *next;

		vb_list_for_each_safe(qp, next, &engine->failing, failing) {
			if (qp->device != device)
				continue;
			vb_list_remove(&qp->failing);
			vb_list_append(&batch, &qp->failing);
		}
		/* A send that its sender has seen succeed gets its receive before the flush. */
		soft_catch_up(device, true);
		while (!vb_list_empty(&batch))
			soft_qp_flush(vb_list_first(&batch, struct soft_qp, failing));
	}
}

static void before_fork(void)
{
	struct soft_engine *engine;

	pthread_mutex_lock(&engines_lock);
	vb_list_for_each(engine, &engines, node) {
		pthread_mutex_lock(&engine->lifecycle);
		soft_enter(engine);
		soft_loans_before_fork(engine);
		if (engine->base)
			engine->base->before_fork();
	}
}

static void after_fork(void)
{
	struct soft_engine *engine;

	vb_list_for_each(engine, &engines, node) {
		soft_leave(engine);
		pthread_mutex_unlock(&engine->lifecycle);
	}
	pthread_mutex_unlock(&engines_lock);
}

static void in_parent(void)
{
	struct soft_engine *engine;

	vb_list_for_each(engine, &engines, node) {
		if (engine->base)
			engine->base->after_fork();
	}
	after_fork();
}

static void links_forked(struct soft_engine *engine)
{
	struct soft_device *device;

	if (engine->base)
		engine->base->forked();
	vb_list_for_each(device, &engine->devices, node) {
		if (device->link->forked)
			device->link->forked(device);
	}
}

static void in_child(void)
{
	struct soft_engine *engine;
	struct soft_context *context;
	int saved_errno = errno;

	vb_list_for_each(engine, &engines, node) {
		/* Threads that were waiting for the lock do not exist here. */
		soft_lock_init(&engine->lock);
		soft_lock(engine);
		if (!vb_list_empty(&engine->contexts))
			soft_lock_allow_favourites(&engine->lock);
		soft_loans_forked(engine);
		soft_ledger_forked(engine);
		links_forked(engine);
		soft_timers_init(&engine->timers);
		vb_list_for_each(context, &engine->contexts, node)
			soft_context_forked(context);
		soft_targets_forked(engine);
	}
	after_fork();
	errno = saved_errno;
}

static struct vb_fork_watcher fork_watcher = {
	.before = before_fork,
	.in_parent = in_parent,
	.in_child = in_child,
};

void soft_engine_init(struct soft_engine *engine, const struct soft_base_ops *base)
{
	vb_watch_forks(&fork_watcher);
	soft_lock_init(&engine->lock);
	pthread_mutex_init(&engine->lifecycle, NULL);
	engine->base = base;
	vb_list_init(&engine->devices);
	vb_list_init(&engine->failing);
	vb_list_init(&engine->contexts);
	vb_list_init(&engine->loans);
	vb_list_init(&engine->counting);
	vb_list_init(&engine->recalled);
	soft_timers_init(&engine->timers);

	pthread_mutex_lock(&engines_lock);
	vb_list_append(&engines, &engine->node);
	pthread_mutex_unlock(&engines_lock);
}
