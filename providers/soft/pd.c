/* Protection domains, thread domains, and the parent domains that join the two. */
#include <errno.h>
#include <stdlib.h>

#include "providers/soft/domain.h"

/* It changes nothing, since a thread that is alone already takes the engine's lock for free. */
struct soft_td {
	struct ibv_td ibv;
	struct soft_object object;
};

static struct soft_td *td_of(struct ibv_td *td)
{
	return vb_container_of(td, struct soft_td, ibv);
}

static void count_uses(struct soft_pd *pd, int change)
{
	if (pd->inner)
		pd->inner->object.users += change;
	if (pd->td)
		pd->td->object.users += change;
}

static void discard_pd(struct soft_object *object)
{
	struct soft_pd *pd = vb_container_of(object, struct soft_pd, object);

	count_uses(pd, -1);
	soft_object_remove(object);
	free(pd);
}

static int add_pd(struct soft_context *context, const struct soft_pd *model, const char *call,
		  struct ibv_pd **created)
{
	struct soft_pd *pd = malloc(sizeof(*pd));
	int error;

	if (!pd)
		return soft_no_memory(call, sizeof(*pd));
	*pd = *model;

	soft_enter(context->engine);
	error = soft_object_add(&pd->object, context, pd->inner ? SOFT_PARENT : SOFT_PD, discard_pd,
				call);
	if (!error)
		count_uses(pd, 1);
	soft_leave(context->engine);
	if (error) {
		free(pd);
		return error;
	}
	if (pd->inner)
		pd->object.handle = pd->inner->object.handle;
	pd->ibv.handle = pd->object.handle;
	*created = &pd->ibv;
	return 0;
}

int soft_pd_alloc(struct ibv_context *ibv, struct ibv_pd **created)
{
	return add_pd(soft_context_of(ibv), &(struct soft_pd){ 0 }, "ibv_alloc_pd", created);
}

int soft_pd_alloc_parent(const struct ibv_parent_domain_init_attr *attr, struct ibv_pd **created)
{
	static const char call[] = "ibv_alloc_parent_domain";
	struct soft_pd *given = soft_pd_of(attr->pd);
	struct soft_pd model = {
		.inner = given->inner ?: given,
		.td = attr->td ? td_of(attr->td) : NULL,
	};

	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) {
		if (!attr->alloc || !attr->free)
			return vb_fail(EINVAL, "%s: comp_mask asks for allocators, but %s is NULL",
				       call, attr->alloc ? "free" : "alloc");
		model.allocator.alloc = attr->alloc;
		model.allocator.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		model.allocator.context = attr->pd_context;
	return add_pd(given->object.context, &model, call, created);
}

int soft_pd_dealloc(struct ibv_pd *ibv)
{
	return soft_object_destroy(&soft_pd_of(ibv)->object, "ibv_dealloc_pd");
}

static void discard_td(struct soft_object *object)
{
	soft_object_remove(object);
	free(vb_container_of(object, struct soft_td, object));
}

int soft_td_alloc(struct ibv_context *ibv, struct ibv_td **created)
{
	static const char call[] = "ibv_alloc_td";
	struct soft_context *context = soft_context_of(ibv);
	struct soft_td *td = calloc(1, sizeof(*td));
	int error;

	if (!td)
		return soft_no_memory(call, sizeof(*td));

	soft_enter(context->engine);
	error = soft_object_add(&td->object, context, SOFT_TD, discard_td, call);
	soft_leave(context->engine);
	if (error)
		free(td);
	else
		*created = &td->ibv;
	return error;
}

int soft_td_dealloc(struct ibv_td *ibv)
{
	return soft_object_destroy(&td_of(ibv)->object, "ibv_dealloc_td");
}
