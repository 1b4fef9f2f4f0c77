/* rdma_resolve_addrinfo(): a name server may be slow, so each look-up has a thread. */
#include <stdatomic.h>
#include <stdlib.h>

#include "common/thread.h"
#include "libibverbs/trace/trace.h"
#include "librdmacm/addrinfo.h"
#include "librdmacm/id.h"

struct cm_lookup {
	struct cm_id *id;
	struct cm_query query;
	pthread_t thread;
	/* Until this is set, `results` is the thread's. */
	_Atomic bool finished;
	struct rdma_addrinfo *results;
};

static int errno_of(int code)
{
	switch (code) {
	case EAI_AGAIN:
		return EAGAIN;
	case EAI_MEMORY:
		return ENOMEM;
	case EAI_NONAME:
	case EAI_NODATA:
	case EAI_ADDRFAMILY:
		return ENOENT;
	case EAI_FAIL:
	case EAI_SYSTEM:
		return EIO;
	default:
		return code < 0 ? EINVAL : code;
	}
}

static void *look_up(void *argument)
{
	struct vb_cm_event event = { .type = RDMA_CM_EVENT_ADDRINFO_RESOLVED };
	struct cm_lookup *lookup = argument;
	struct vb_cm_text why;
	int code;

	vb_trace_mute_thread();
	code = cm_query_run(&lookup->query, &lookup->results, &why);
	if (code)
		event = (struct vb_cm_event){ .type = RDMA_CM_EVENT_ADDRINFO_ERROR,
					      .status = -errno_of(code),
					      .cause = why.text };
	lookup->finished = true;
	cm_post(lookup->id, &event);
	return NULL;
}

void cm_lookup_free(struct cm_id *id)
{
	struct cm_lookup *lookup = id->lookup;

	if (!lookup)
		return;
	if (!cm_inbox_inherited(&id->inbox))
		pthread_join(lookup->thread, NULL);
	if (lookup->finished)
		rdma_freeaddrinfo(lookup->results);
	free(lookup);
	id->lookup = NULL;
}

static int start_lookup(struct cm_id *id, const char *node, const char *service,
			const struct rdma_addrinfo *hints)
{
	struct cm_lookup *lookup;
	struct vb_cm_text why;
	int error;

	if (id->lookup && !id->lookup->finished)
		return cm_fail(id, EBUSY, "the id's previous look-up has not finished");
	error = cm_reserve_events(id);
	if (error)
		return error;
	lookup = calloc(1, sizeof(*lookup));
	if (!lookup)
		return cm_fail(id, ENOMEM, "out of memory");
	lookup->id = id;
	error = errno_of(cm_query_init(&lookup->query, node, service, hints, &why));
	if (!error) {
		cm_lookup_free(id);
		error = vb_thread_start(&lookup->thread, look_up, lookup);
		if (error)
			error = vb_cm_fail(&why, error, "cannot start a thread: %s",
					   strerror(error));
	}
	if (error) {
		free(lookup);
		return cm_fail(id, error, "%s", why.text);
	}
	id->lookup = lookup;
	return 0;
}

int rdma_resolve_addrinfo(struct rdma_cm_id *id, const char *node, const char *service,
			  const struct rdma_addrinfo *hints)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave_and_wait(held, start_lookup(held, node, service, hints)) : -1;
}

static int take_results(struct cm_id *id, struct rdma_addrinfo **info)
{
	if (!info)
		return cm_fail(id, EINVAL, "info is NULL");
	if (!id->lookup || !id->lookup->finished || !id->lookup->results)
		return cm_fail(id, ENOENT, "no result waits; each ADDRINFO_RESOLVED brings one");
	*info = id->lookup->results;
	id->lookup->results = NULL;
	cm_lookup_free(id);
	return 0;
}

int rdma_query_addrinfo(struct rdma_cm_id *id, struct rdma_addrinfo **info)
{
	struct cm_id *held = cm_enter(id, __func__);

	return held ? cm_leave(held, take_results(held, info)) : -1;
}
