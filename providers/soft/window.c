#include "providers/soft/window.h"

#include <inttypes.h>
#include <stdlib.h>

#include "providers/soft/mr.h"

#define WRITES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define RIGHTS                                                                                     \
	(WRITES | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT)

struct soft_window {
	struct ibv_mw ibv;
	struct soft_pd *pd;
	/* The part of its key that never changes. */
	uint32_t stem;
	/* NULL unless it is bound. */
	struct soft_mr *mr;
	struct soft_object object;
};

static struct soft_window *window_of(struct ibv_mw *ibv)
{
	return vb_container_of(ibv, struct soft_window, ibv);
}

static struct soft_key *entry_of(const struct soft_window *window)
{
	return &window->object.context->engine->keys.entries[soft_key_index(window->stem)];
}

/* No link lets a peer use a window without the responder, so there is nobody to wait for. */
static void unbind(struct soft_window *window)
{
	struct soft_key *entry = entry_of(window);

	if (window->mr)
		window->mr->object.users--;
	window->mr = NULL;
	entry->region = (struct soft_region){ .pd = entry->region.pd, .access = SOFT_KEY_WINDOW };
	entry->tied_to = 0;
}

static void discard(struct soft_object *object)
{
	struct soft_window *window = vb_container_of(object, struct soft_window, object);

	unbind(window);
	soft_keys_remove(&object->context->engine->keys, window->stem);
	window->pd->object.users--;
	soft_object_remove(object);
	free(window);
}

int soft_window_alloc(struct ibv_pd *ibv, enum ibv_mw_type type, struct ibv_mw **created)
{
	static const char call[] = "ibv_alloc_mw";
	struct soft_pd *pd = soft_pd_of(ibv);
	struct soft_context *context = pd->object.context;
	const struct soft_region nothing = { .pd = pd->object.handle, .access = SOFT_KEY_WINDOW };
	struct soft_window *window = calloc(1, sizeof(*window));
	int error;

	if (!window)
		return soft_no_memory(call, sizeof(*window));
	window->pd = pd;
	window->ibv.type = type;

	soft_enter(context->engine);
	error = soft_object_add(&window->object, context, SOFT_MW, discard, call);
	if (!error) {
		error = soft_keys_add(&context->engine->keys, &nothing, &window->object,
				      &window->ibv.rkey, call);
		window->stem = window->ibv.rkey & ~SOFT_KEY_TAG;
		if (error)
			soft_object_remove(&window->object);
		else
			pd->object.users++;
	}
	soft_leave(context->engine);
	if (error) {
		free(window);
		return error;
	}
	window->ibv.handle = window->object.handle;
	*created = &window->ibv;
	return 0;
}

int soft_window_dealloc(struct ibv_mw *ibv)
{
	return soft_object_destroy(&window_of(ibv)->object, "ibv_dealloc_mw");
}

uint32_t soft_window_key(struct ibv_mw *ibv, uint32_t wanted)
{
	return window_of(ibv)->stem | (wanted & SOFT_KEY_TAG);
}

/* The window that this key names under some tag, or NULL. */
static struct soft_window *find(const struct soft_keys *keys, uint32_t key)
{
	uint32_t index = soft_key_index(key);
	const struct soft_key *entry;

	if (!index || index >= keys->used)
		return NULL;
	entry = &keys->entries[index];
	if (((entry->value ^ key) & ~SOFT_KEY_TAG) || !(entry->region.access & SOFT_KEY_WINDOW))
		return NULL;
	return vb_container_of(entry->owner, struct soft_window, object);
}

/* IBA 10.6.7.2.3. */
static bool window_is_fit(struct soft_qp *qp, const struct soft_window *window,
			  const struct soft_bind *bind)
{
	struct soft_engine *engine = qp->engine;

	if (!window)
		soft_because(engine, "the window was deallocated");
	else if (entry_of(window)->region.pd != qp->pd_number)
		soft_because(engine, "the window belongs to PD %u, but the QP to PD %u",
			     entry_of(window)->region.pd, qp->pd_number);
	else if (window->ibv.type == IBV_MW_TYPE_2 && window->mr)
		soft_because(engine,
			     "the window is of type 2 and bound; invalidate rkey 0x%x first",
			     entry_of(window)->value);
	else if (window->ibv.type == IBV_MW_TYPE_2 && !bind->length)
		soft_because(engine, "length is 0, which only a window of type 1 allows");
	else
		return true;
	return false;
}

static const struct soft_key *region_to_bind(struct soft_qp *qp, const struct soft_bind *bind)
{
	uint32_t needed =
		IBV_ACCESS_MW_BIND | ((bind->access & WRITES) ? IBV_ACCESS_LOCAL_WRITE : 0);
	const struct soft_key *key =
		soft_keys_check(&qp->engine->keys, bind->region_key, qp->pd_number, bind->address,
				bind->length, needed);

	if (key && !key->dying)
		return key;
	if (key)
		soft_because(qp->engine, "the region is being deregistered or changed");
	else
		soft_keys_explain(qp->engine, "lkey", bind->region_key, qp->pd_number,
				  bind->address, bind->length, needed);
	return NULL;
}

bool soft_window_bind(struct soft_qp *qp, const struct soft_bind *bind)
{
	struct soft_window *window = find(&qp->engine->keys, bind->key);
	const struct soft_key *base = NULL;
	struct soft_key *entry;

	if (!window_is_fit(qp, window, bind))
		return false;
	if (bind->length) {
		base = region_to_bind(qp, bind);
		if (!base)
			return false;
	}
	unbind(window);
	entry = entry_of(window);
	entry->value = bind->key;
	if (!base)
		return true;

	window->mr = vb_container_of(base->owner, struct soft_mr, object);
	window->mr->object.users++;
	entry->region.iova = (bind->access & IBV_ACCESS_ZERO_BASED) ? 0 : bind->address;
	entry->region.length = bind->length;
	entry->region.address = (uintptr_t)soft_region_at(&base->region, bind->address);
	entry->region.access |= bind->access & RIGHTS;
	entry->tied_to = window->ibv.type == IBV_MW_TYPE_2 ? qp->ibv.qp_num : 0;
	return true;
}

bool soft_window_invalidate(struct soft_qp *qp, uint32_t pd, uint32_t key, bool by_peer)
{
	struct soft_engine *engine = qp->engine;
	struct soft_window *window = find(&engine->keys, key);
	const struct soft_key *entry = soft_keys_find(&engine->keys, key);

	if (!entry)
		soft_because(engine, "names nothing: it is wrong or out of date");
	else if (!window || window->ibv.type != IBV_MW_TYPE_2)
		soft_because(engine, "is a %s, and only a window of type 2 can be invalidated",
			     window ? "type 1 window's" : "region's");
	else if (entry->region.pd != pd)
		soft_because(engine, "belongs to PD %u, but the queue to PD %u", entry->region.pd,
			     pd);
	else if (by_peer && entry->tied_to && entry->tied_to != qp->ibv.qp_num)
		soft_because(engine, "was bound through another QP, 0x%x", entry->tied_to);
	else {
		unbind(window);
		return true;
	}
	soft_because(engine, "the rkey to invalidate, 0x%x, %s", key, engine->cause);
	return false;
}
