/* The lives of contexts and of shadows, and the objects that outlive their welcome. */
#include <stdlib.h>

#include "libibverbs/check/check.h"
#include "libibverbs/check/hooks.h"
#include "libibverbs/forking.h"

/* Taken before any context's locks. */
static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct vb_list contexts = VB_LIST_INIT(contexts);
/* Of the contexts that have been closed. */
static uint64_t past_requests, past_objects;

void *check_new(size_t size, const char *kind, const char *ending)
{
	struct check_object *object = calloc(1, size);

	if (!object) {
		vb_explain("VERBENA_CHECK: out of memory for the shadow of a new %s", kind);
		return NULL;
	}
	object->kind = kind;
	object->ending = ending;
	object->made_at = vb_site_by_unwinding();
	return object;
}

int check_adopt(struct ibv_context *ibv, void *shadow, const void *address, int error)
{
	struct check_context *context = check_context_of(ibv);
	struct check_object *object = shadow;

	if (error) {
		free(object);
		return error;
	}
	vb_spin_lock(&context->lock);
	check_table_add(&context->objects_by_address, &object->by_address, (uintptr_t)address);
	vb_list_append(&context->objects, &object->in_context);
	context->objects_made++;
	vb_spin_unlock(&context->lock);
	return 0;
}

void *check_find(struct ibv_context *ibv, const void *object)
{
	struct check_context *context = check_context_of(ibv);
	struct check_entry *entry;

	vb_spin_lock(&context->lock);
	entry = check_table_find(&context->objects_by_address, (uintptr_t)object);
	vb_spin_unlock(&context->lock);
	return entry;
}

int check_drop(struct ibv_context *ibv, void *shadow, int error)
{
	struct check_context *context = check_context_of(ibv);
	struct check_object *object = shadow;

	if (error || !object)
		return error;
	pthread_mutex_lock(&context->control);
	vb_spin_lock(&context->lock);
	if (object->release)
		object->release(context, object);
	check_table_remove(&context->objects_by_address, &object->by_address);
	vb_list_remove(&object->in_context);
	vb_spin_unlock(&context->lock);
	pthread_mutex_unlock(&context->control);
	free(object);
	return 0;
}

void vb_check_keep(struct ibv_context *context, const void *address)
{
	struct check_object *object;

	if (!context || !check_was_wanted() || !vb_has_layers(context) ||
	    !check_context_of(context))
		return;
	object = check_find(context, address);
	if (object)
		object->is_excused = true;
}

/* Excuses `first` and the later objects like it, and counts them. */
static size_t gather(struct check_context *context, struct check_object *first)
{
	char name[VB_SITE_MAX];
	int frames = vb_site_name(first->made_at, name);
	size_t count = 0;

	for (struct vb_list *at = &first->in_context; at != &context->objects; at = at->next) {
		struct check_object *object = vb_container_of(at, struct check_object, in_context);

		if (!object->is_excused && !strcmp(object->kind, first->kind) &&
		    vb_site_starts_alike(&object->made_at, &first->made_at, frames)) {
			object->is_excused = true;
			count++;
		}
	}
	return count;
}

static void report_leaks(struct check_context *context, const char *when)
{
	struct check_object *object;

	vb_spin_lock(&context->lock);
	vb_list_for_each(object, &context->objects, in_context) {
		size_t count = object->is_excused ? 0 : gather(context, object);

		if (count)
			check_report(CHECK_LEAK, object->made_at, NULL,
				     "%zu %s%s left at %s; call %s", count, object->kind,
				     check_plural(count), when, object->ending);
	}
	vb_spin_unlock(&context->lock);
}

static void before_fork(void)
{
	struct check_context *context;

	pthread_mutex_lock(&contexts_lock);
	vb_list_for_each(context, &contexts, in_process)
		vb_spin_lock(&context->lock);
	check_findings_lock();
}

static void unlock_contexts(void)
{
	struct check_context *context;

	vb_list_for_each(context, &contexts, in_process)
		vb_spin_unlock(&context->lock);
	pthread_mutex_unlock(&contexts_lock);
}

static void in_parent(void)
{
	check_findings_unlock();
	unlock_contexts();
}

static void in_child(void)
{
	struct check_context *context;
	struct check_object *object;

	check_findings_forked();
	past_requests = past_objects = 0;
	vb_list_for_each(context, &contexts, in_process) {
		/* It is held across calls to the provider, so it cannot be taken before a fork. */
		pthread_mutex_init(&context->control, NULL);
		context->requests = context->objects_made = 0;
		vb_list_for_each(object, &context->objects, in_context) {
			object->is_excused = true;
			if (object->forked)
				object->forked(object);
		}
	}
	unlock_contexts();
}

static struct vb_fork_watcher fork_watcher = {
	.before = before_fork,
	.in_parent = in_parent,
	.in_child = in_child,
};

int check_opened(struct ibv_context *ibv)
{
	struct check_context *context = calloc(1, sizeof(*context));
	struct check_object *object = check_new(sizeof(*object), "context", "ibv_close_device");

	if (!context || !object) {
		free(context);
		free(object);
		return vb_fail(ENOMEM, "ibv_open_device: out of memory");
	}
	vb_watch_forks(&fork_watcher);
	vb_list_init(&context->objects);
	vb_list_init(&context->cqs);
	vb_list_init(&context->queues);
	pthread_mutex_init(&context->control, NULL);
	vb_stack_of(ibv)->state[VB_LEVEL_CHECK] = context;
	pthread_mutex_lock(&contexts_lock);
	vb_list_append(&contexts, &context->in_process);
	pthread_mutex_unlock(&contexts_lock);
	return check_adopt(ibv, object, ibv, 0);
}

void check_close(struct vb_context *closing)
{
	struct ibv_context *ibv = &closing->verbs.context;
	struct check_context *context = check_context_of(ibv);

	check_drop(ibv, check_find(ibv, ibv), 0);
	report_leaks(context, "ibv_close_device");
	pthread_mutex_lock(&contexts_lock);
	vb_list_remove(&context->in_process);
	past_requests += context->requests;
	past_objects += context->objects_made;
	pthread_mutex_unlock(&contexts_lock);
	/* Newest first, since a queue refers to what was made before it. */
	while (!vb_list_empty(&context->objects))
		check_drop(ibv,
			   vb_container_of(context->objects.prev, struct check_object, in_context),
			   0);
	free(context->regions_by_lkey.chains);
	free(context->qps_by_number.chains);
	free(context->objects_by_address.chains);
	free(context);
	check_below(ibv)->device.close(closing);
}

/* A signal handler may call exit() in a thread that holds the lock. */
static bool falls_free(struct check_context *context)
{
	for (int tries = 0; tries < 1000; tries++) {
		if (vb_spin_try(&context->lock)) {
			vb_spin_unlock(&context->lock);
			return true;
		}
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	}
	return false;
}

/* After the program's exit handlers, and the destructors of all that links this library. */
__attribute__((destructor(101))) static void at_exit(void)
{
	struct check_context *context;
	uint64_t requests, objects;

	if (!check_was_wanted())
		return;
	pthread_mutex_lock(&contexts_lock);
	requests = past_requests;
	objects = past_objects;
	vb_list_for_each(context, &contexts, in_process) {
		if (!falls_free(context))
			continue;
		report_leaks(context, "exit");
		vb_spin_lock(&context->lock);
		requests += context->requests;
		objects += context->objects_made;
		vb_spin_unlock(&context->lock);
	}
	pthread_mutex_unlock(&contexts_lock);
	check_summarise(requests, objects);
}
