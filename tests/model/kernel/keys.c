/* Memory regions and windows. */
#include "tests/model/kernel/kernel.h"

#define CHANGES_MEMORY (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KNOWN_ACCESS (2 * IB_UVERBS_ACCESS_HUGETLB - 1)

static int check_region(const struct call *call, struct key *key, bool pin)
{
	key->access &= ~IB_UVERBS_ACCESS_OPTIONAL_RANGE;
	if ((key->address ^ key->iova) % getpagesize() || (key->access & ~KNOWN_ACCESS) ||
	    ((key->access & CHANGES_MEMORY) && !(key->access & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	if (key->access & IBV_ACCESS_ON_DEMAND)
		return EOPNOTSUPP;
	if (!pin)
		return 0;
	return memory_pin(call, key->address, key->length,
			  key->access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));
}

static struct object *create_key(struct call *call, struct object *pd, const struct key *key)
{
	struct object *object = object_create(call, key->window ? WINDOW : REGION);

	if (!object)
		return NULL;
	object->key = *key;
	object->key.pd = &pd->pd;
	/* The low byte varies, as a driver's does. */
	object->key.value = object->number << 8 | (uint8_t)(object->number * 37);
	object_use(object, pd);
	return object;
}

int create_region(struct call *call)
{
	const struct ib_uverbs_reg_mr *request = call->request;
	struct ib_uverbs_reg_mr_resp *response = call->response;
	struct object *object, *pd = object_find(call, PD, request->pd_handle);
	struct key key = { .address = request->start,
			   .iova = request->hca_va,
			   .length = request->length,
			   .access = request->access_flags,
			   .valid = true };
	int error = pd ? check_region(call, &key, true) : EINVAL;

	if (error)
		return error;
	object = create_key(call, pd, &key);
	if (!object)
		return ENOMEM;
	response->mr_handle = object->handle;
	response->lkey = response->rkey = object->key.value;
	return 0;
}

int change_region(struct call *call)
{
	const struct ib_uverbs_rereg_mr *request = call->request;
	struct ib_uverbs_rereg_mr_resp *response = call->response;
	struct object *pd, *object = object_find(call, REGION, request->mr_handle);
	struct key key;
	int error;

	if (!object || !request->flags || (request->flags & ~IBV_REREG_MR_FLAGS_SUPPORTED))
		return EINVAL;
	if (object->key.bound_windows)
		return EBUSY;
	key = object->key;
	pd = request->flags & IBV_REREG_MR_CHANGE_PD ? object_find(call, PD, request->pd_handle)
						     : object->used[0];
	if (request->flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		key.address = request->start;
		key.iova = request->hca_va;
		key.length = request->length;
	}
	if (request->flags & IBV_REREG_MR_CHANGE_ACCESS)
		key.access = request->access_flags;
	error = pd ? check_region(call, &key, request->flags != IBV_REREG_MR_CHANGE_PD) : EINVAL;
	if (error)
		return error;
	object->used[0]->users--;
	object->used[0] = NULL;
	object_use(object, pd);
	key.pd = &pd->pd;
	object->key = key;
	response->lkey = response->rkey = key.value;
	return 0;
}

int destroy_region(struct call *call)
{
	const struct ib_uverbs_dereg_mr *request = call->request;

	return object_destroy(call, REGION, request->mr_handle, NULL);
}

int create_window(struct call *call)
{
	const struct ib_uverbs_alloc_mw *request = call->request;
	struct ib_uverbs_alloc_mw_resp *response = call->response;
	struct object *object, *pd = object_find(call, PD, request->pd_handle);
	int error;

	if (!(device_limits()->device_cap_flags & IBV_DEVICE_MEM_WINDOW))
		return EOPNOTSUPP;
	if (!pd || (request->mw_type != IBV_MW_TYPE_1 && request->mw_type != IBV_MW_TYPE_2))
		return EINVAL;
	object = create_key(call, pd, &(struct key){ .window = request->mw_type });
	if (!object)
		return ENOMEM;
	error = device->create_window ? device->create_window(&call->udata) : 0;
	response->mw_handle = object->handle;
	response->rkey = object->key.value;
	return object_settle(object, error);
}

int destroy_window(struct call *call)
{
	const struct ib_uverbs_dealloc_mw *request = call->request;

	return object_destroy(call, WINDOW, request->mw_handle, NULL);
}
