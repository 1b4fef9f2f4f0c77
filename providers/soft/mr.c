#include "providers/soft/mr.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/address_space.h"

static struct soft_mr *mr_of(struct ibv_mr *ibv)
{
	return vb_container_of(ibv, struct soft_mr, ibv);
}

static struct soft_region describe(uint64_t address, uint64_t length, uint64_t iova,
				   uint32_t access)
{
	return (struct soft_region){
		/* The flag wins, since ibv_reg_mr() passes the address as an iova anyway. */
		.iova = (access & IBV_ACCESS_ZERO_BASED) ? 0 : iova,
		.length = length,
		.address = address,
		.access = (access & IBV_ACCESS_ON_DEMAND) ? access : access | SOFT_KEY_PLAIN,
	};
}

static int check_range(const char *call, const struct soft_region *region)
{
	uint64_t page_mask = (uint64_t)sysconf(_SC_PAGESIZE) - 1;
	enum vb_range_fault fault;
	uintptr_t where;

	if (!region->length)
		return vb_fail(EINVAL, "%s(0x%" PRIx64 "): length is 0", call, region->address);
	if (!(region->access & IBV_ACCESS_ZERO_BASED) &&
	    ((region->address ^ region->iova) & page_mask))
		return vb_fail(EINVAL,
			       "%s(0x%" PRIx64 "): iova 0x%" PRIx64
			       " must have the same offset in its page as the address",
			       call, region->address, region->iova);
	if (region->access & IBV_ACCESS_ON_DEMAND)
		return 0;

	fault = vb_range_check(region->address, region->length,
			       region->access & IBV_ACCESS_LOCAL_WRITE, &where);
	if (fault == VB_RANGE_OK)
		return 0;
	return vb_fail(EFAULT, "%s(0x%" PRIx64 ", %" PRIu64 " bytes): 0x%" PRIxPTR " %s%s", call,
		       region->address, region->length, where, vb_range_fault_text(fault),
		       fault == VB_RANGE_UNWRITABLE ? ", and access has IBV_ACCESS_LOCAL_WRITE"
						    : "");
}

static void publish(const struct soft_mr *mr)
{
	const struct soft_device *device = mr->object.context->device;

	if (device->link->publish)
		device->link->publish(device->engine,
				      soft_keys_find(&device->engine->keys, mr->key));
}

/* Returns the entry once no peer uses the region unseen. May drop the lock meanwhile. */
static struct soft_key *withdraw(const struct soft_mr *mr)
{
	struct soft_engine *engine = mr->object.context->engine;
	const struct soft_link_ops *link = mr->object.context->device->link;
	struct soft_key *entry = soft_keys_find(&engine->keys, mr->key);
	/* A copy, since the table may move while the link waits. */
	const struct soft_key key = *entry;

	entry->dying = true;
	if (link->revoke)
		link->revoke(engine, &key);
	return soft_keys_find(&engine->keys, mr->key);
}

static void count_uses(const struct soft_mr *mr, int change)
{
	mr->pd->object.users += change;
	if (mr->backing)
		mr->backing->users += change;
}

static void discard(struct soft_object *object)
{
	struct soft_mr *mr = vb_container_of(object, struct soft_mr, object);

	withdraw(mr);
	soft_keys_remove(&object->context->engine->keys, mr->key);
	count_uses(mr, -1);
	soft_object_remove(object);
	free(mr);
}

static int add(const char *call, struct soft_mr *mr, const struct soft_region *region)
{
	struct soft_context *context = mr->pd->object.context;
	struct soft_engine *engine = context->engine;
	int error = soft_object_add(&mr->object, context, SOFT_MR, discard, call);

	if (error)
		return error;
	error = soft_keys_add(&engine->keys, region, &mr->object, &mr->key, call);
	if (error) {
		soft_object_remove(&mr->object);
		return error;
	}
	count_uses(mr, 1);
	publish(mr);
	return 0;
}

int soft_mr_create(const char *call, struct ibv_pd *ibv, struct soft_region region,
		   struct soft_object *backing, struct ibv_mr **created)
{
	struct soft_pd *pd = soft_pd_of(ibv);
	struct soft_engine *engine = pd->object.context->engine;
	struct soft_mr *mr = calloc(1, sizeof(*mr));
	int error;

	if (!mr)
		return soft_no_memory(call, sizeof(*mr));
	mr->pd = pd;
	mr->backing = backing;
	region.pd = pd->object.handle;

	soft_enter(engine);
	error = add(call, mr, &region);
	soft_leave(engine);
	if (error) {
		free(mr);
		return error;
	}
	mr->ibv.handle = mr->object.handle;
	mr->ibv.lkey = mr->key;
	mr->ibv.rkey = (region.access & SOFT_KEY_NULL) ? 0 : mr->key;
	*created = &mr->ibv;
	return 0;
}

int soft_mr_reg(struct ibv_pd *ibv, const struct ibv_mr_init_attr *attr, struct ibv_mr **created)
{
	static const char call[] = "ibv_reg_mr";
	const struct soft_region region =
		describe((uintptr_t)attr->addr, attr->length, attr->iova, (uint32_t)attr->access);
	int error;

	if (attr->comp_mask & IBV_REG_MR_MASK_FD)
		return vb_fail(EOPNOTSUPP, "%s: %s registers only ordinary addresses, not dma-bufs",
			       call, ibv->context->device->name);
	error = check_range(call, &region) ?: soft_mr_create(call, ibv, region, NULL, created);
	if (!error)
		mr_of(*created)->iova = attr->iova;
	return error;
}

int soft_mr_alloc_null(struct ibv_pd *ibv, struct ibv_mr **created)
{
	const struct soft_region everything = { .length = UINT64_MAX,
						.access = IBV_ACCESS_LOCAL_WRITE | SOFT_KEY_NULL };

	return soft_mr_create("ibv_alloc_null_mr", ibv, everything, NULL, created);
}

/* The keys stay, as on an adapter. Every failure leaves the region as it was. */
static int replace(struct soft_mr *mr, int change, struct soft_pd *pd,
		   const struct ibv_mr_init_attr *attr)
{
	static const char call[] = "ibv_rereg_mr";
	struct soft_engine *engine = pd->object.context->engine;
	struct soft_key *entry = soft_keys_find(&engine->keys, mr->key);
	uint64_t iova = (change & IBV_REREG_MR_CHANGE_TRANSLATION) ? attr->iova : mr->iova;
	uint32_t access = (change & IBV_REREG_MR_CHANGE_ACCESS) ? (uint32_t)attr->access
								: entry->region.access;
	struct soft_region region = describe((uintptr_t)attr->addr, attr->length, iova, access);
	int error;

	if (mr->backing || (entry->region.access & SOFT_KEY_NULL))
		return vb_fail(EINVAL, "%s(MR %u): %s cannot be changed", call, mr->object.handle,
			       mr->backing ? "a region of device memory" : "the null MR");
	error = soft_object_check_unused(&mr->object, call) ?: check_range(call, &region);
	if (error)
		return error;

	entry = withdraw(mr);
	count_uses(mr, -1);
	mr->pd = pd;
	mr->iova = iova;
	count_uses(mr, 1);
	region.pd = pd->object.handle;
	entry->region = region;
	entry->promised = false;
	entry->dying = false;
	publish(mr);
	return 0;
}

int soft_mr_rereg(struct ibv_mr *ibv, int change, struct ibv_pd *pd,
		  const struct ibv_mr_init_attr *attr,
		  enum ibv_rereg_mr_err_code *verdict VB_UNUSED)
{
	struct soft_mr *mr = mr_of(ibv);
	struct soft_engine *engine = mr->object.context->engine;
	int error;

	soft_enter(engine);
	/* What has arrived meets the region as it was then. */
	soft_catch_up(mr->object.context->device, false);
	error = replace(mr, change, soft_pd_of(pd), attr);
	soft_leave(engine);
	return error;
}

int soft_mr_dereg(struct ibv_mr *ibv)
{
	return soft_object_destroy(&mr_of(ibv)->object, "ibv_dereg_mr");
}

static void release_pages(void *owner, void *start)
{
	const struct soft_device *device = owner;

	soft_enter(device->engine);
	device->link->unshare(device->engine, start);
	soft_leave(device->engine);
}

bool soft_mr_alloc_pages(struct ibv_context *ibv, size_t size, struct vb_pages *pages)
{
	struct soft_device *device = soft_context_of(ibv)->device;
	void *start;

	if (!device->link->share)
		return false;
	soft_enter(device->engine);
	start = device->link->share(size);
	soft_leave(device->engine);
	if (start)
		*pages = (struct vb_pages){ start, release_pages, device };
	return start;
}
