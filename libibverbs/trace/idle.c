/*
 * A thread's run of calls that found nothing. It is printed, a line for each queue, before the
 * thread's next line, when the thread or the program ends, and each second while it lasts.
 */
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "libibverbs/trace/parts.h"

#define QUEUES_MAX 16

struct queue {
	const char *call, *result;
	char name[VB_TRACE_NAME_MAX];
	uint64_t count;
};

struct run {
	uint64_t began;
	unsigned int queue_count;
	struct queue queues[QUEUES_MAX];
	/* Of the queues that had no room above. */
	uint64_t others;
};

static _Thread_local struct run run;
static pthread_key_t thread_end;
static bool have_key;

void vb_trace_flush_idle(void)
{
	char text[160];

	for (const struct queue *queue = run.queues; queue < run.queues + run.queue_count;
	     queue++) {
		snprintf(text, sizeof(text), "%s(%s) = %s, %" PRIu64 " time%s", queue->call,
			 queue->name, queue->result, queue->count, queue->count == 1 ? "" : "s");
		vb_trace_write(text);
	}
	if (run.others) {
		snprintf(text, sizeof(text), "empty polls of other queues: %" PRIu64, run.others);
		vb_trace_write(text);
	}
	run.queue_count = 0;
	run.others = 0;
}

static void end_thread(VB_UNUSED void *unused)
{
	vb_trace_flush_idle();
}

/* Those polls were the parent's. */
static void forget_run(void)
{
	run.queue_count = 0;
	run.others = 0;
}

static void watch_endings(void)
{
	have_key = !pthread_key_create(&thread_end, end_thread);
	pthread_atfork(NULL, NULL, forget_run);
	atexit(vb_trace_flush_idle);
}

static void begin_run(uint64_t now)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_endings);
	if (have_key)
		pthread_setspecific(thread_end, &run);
	run.began = now;
}

static uint64_t *count_of(const char *call, const char *name, const char *result)
{
	struct queue *queue;

	for (queue = run.queues; queue < run.queues + run.queue_count; queue++) {
		if (!strcmp(queue->name, name) && !strcmp(queue->call, call))
			return &queue->count;
	}
	if (run.queue_count == QUEUES_MAX)
		return &run.others;
	run.queue_count++;
	*queue = (struct queue){ .call = call, .result = result };
	snprintf(queue->name, sizeof(queue->name), "%s", name);
	return &queue->count;
}

void vb_trace_count_idle(const char *name, const char *object, const char *result)
{
	uint64_t now = vb_now();

	if (!run.queue_count)
		begin_run(now);
	++*count_of(name, object, result);
	if (now - run.began >= VB_SECOND)
		vb_trace_flush_idle();
}
