#include "providers/soft/paging.h"

#include <errno.h>
#include <inttypes.h>

#include "common/address_space.h"
#include "providers/soft/domain.h"

bool soft_paging_fault_in(struct soft_engine *engine, const struct soft_key *key,
			  const void *address, size_t length, bool write)
{
	uintptr_t where;
	enum vb_range_fault fault = vb_range_populate((uintptr_t)address, length, write, &where);

	if (fault == VB_RANGE_OK)
		return true;
	soft_because(engine, "0x%" PRIxPTR ", in the on-demand region of lkey 0x%x, %s", where,
		     key->value, vb_range_fault_text(fault));
	return false;
}

/* The errors are those of the kernel's mlx5 driver. */
static int locate(struct soft_engine *engine, uint32_t pd, const struct ibv_sge *sge, bool write,
		  uintptr_t *address)
{
	const struct soft_key *key = soft_keys_find(&engine->keys, sge->lkey);
	uint32_t access = write ? IBV_ACCESS_LOCAL_WRITE : 0;

	if (key && (key->region.access & SOFT_KEY_WINDOW)) {
		soft_because(engine, "lkey 0x%x is a window's key, not a region's", sge->lkey);
		return EINVAL;
	}
	if (key && key->region.pd == pd && !(key->region.access & IBV_ACCESS_ON_DEMAND))
		access = IBV_ACCESS_ON_DEMAND;
	if (key && soft_region_grants(&key->region, pd, sge->addr, sge->length, access)) {
		*address = (uintptr_t)soft_region_at(&key->region, sge->addr);
		return 0;
	}
	soft_keys_explain(engine, "lkey", sge->lkey, pd, sge->addr, sge->length, access);
	if (!key || access == IBV_ACCESS_ON_DEMAND)
		return ENOENT;
	return key->region.pd != pd || (access & ~key->region.access) ? EPERM : EFAULT;
}

/* The work is always done before returning, as IBV_ADVISE_MR_FLAG_FLUSH asks. */
int soft_paging_advise(struct ibv_pd *ibv, enum ibv_advise_mr_advice advice,
		       uint32_t flags VB_UNUSED, const struct ibv_sge *list, uint32_t count)
{
	const struct soft_pd *pd = soft_pd_of(ibv);
	struct soft_engine *engine = pd->object.context->engine;
	bool write = advice == IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;

	for (uint32_t i = 0; i < count; i++) {
		enum vb_range_fault fault;
		uintptr_t address = 0, where;
		int error;

		soft_enter(engine);
		error = locate(engine, pd->object.handle, &list[i], write, &address);
		if (error)
			vb_explain("ibv_advise_mr: sg_list[%u]: %s", i, engine->cause);
		soft_leave(engine);
		if (error)
			return error;
		/* The device sees a page as soon as the CPU does. */
		if (advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT)
			continue;
		fault = vb_range_populate(address, list[i].length, write, &where);
		if (fault != VB_RANGE_OK)
			return vb_fail(EFAULT, "ibv_advise_mr: sg_list[%u]: 0x%" PRIxPTR " %s", i,
				       where, vb_range_fault_text(fault));
	}
	return 0;
}
