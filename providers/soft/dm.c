#include "providers/soft/dm.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "providers/soft/mr.h"

/* Anything smaller is not worth a page and a mapping. */
#define LEAST_SHARED 64

struct soft_dm {
	struct ibv_dm ibv;
	char *bytes;
	size_t length;
	/* Peers can map its bytes. */
	bool shared;
	struct soft_object object;
};

static struct soft_dm *dm_of(struct ibv_dm *ibv)
{
	return vb_container_of(ibv, struct soft_dm, ibv);
}

static int check_span(int error, const char *call, const struct soft_dm *dm, uint64_t offset,
		      size_t length)
{
	if (offset <= dm->length && length <= dm->length - offset)
		return 0;
	return vb_fail(error, "%s(DM %u): %zu bytes at offset %" PRIu64 " are outside its %zu",
		       call, dm->object.handle, length, offset, dm->length);
}

/* Under the lock, so that an atomic or a small message is seen whole. */
static int copy(const char *call, struct soft_dm *dm, uint64_t offset, void *out, const void *in,
		size_t length)
{
	struct soft_engine *engine = dm->object.context->engine;
	int error = check_span(EFAULT, call, dm, offset, length);

	if (error)
		return error;
	/* An adapter's memory is reached in words, so programs must not come to rely on more. */
	if ((offset | length) % 4)
		return vb_fail(EINVAL,
			       "%s(DM %u): dm_offset is %" PRIu64
			       " and length %zu; both must be multiples of 4",
			       call, dm->object.handle, offset, length);
	if (!length)
		return 0;
	if (!out && !in)
		return vb_fail(EINVAL, "%s(DM %u): host_addr is NULL", call, dm->object.handle);
	soft_lock(engine);
	if (out)
		memcpy(out, dm->bytes + offset, length);
	else
		memcpy(dm->bytes + offset, in, length);
	soft_unlock(engine);
	return 0;
}

static int copy_in(struct ibv_dm *ibv, uint64_t offset, const void *host, size_t length)
{
	return copy("ibv_memcpy_to_dm", dm_of(ibv), offset, NULL, host, length);
}

static int copy_out(void *host, struct ibv_dm *ibv, uint64_t offset, size_t length)
{
	return copy("ibv_memcpy_from_dm", dm_of(ibv), offset, host, NULL, length);
}

/* Needs the lock. */
static bool find_bytes(struct soft_dm *dm, const struct soft_link_ops *link, size_t alignment)
{
	if (link->share && dm->length >= LEAST_SHARED && alignment <= (size_t)sysconf(_SC_PAGESIZE))
		dm->bytes = link->share(dm->length);
	dm->shared = dm->bytes;
	if (dm->shared)
		return true;
	dm->bytes = aligned_alloc(alignment, VB_ALIGN_UP(dm->length, alignment));
	return dm->bytes && memset(dm->bytes, 0, dm->length);
}

/* Likewise. */
static void release(struct soft_dm *dm, const struct soft_device *device)
{
	if (dm->shared) {
		device->link->unshare(device->engine, dm->bytes);
		munmap(dm->bytes, dm->length);
	} else {
		free(dm->bytes);
	}
	free(dm);
}

static void discard(struct soft_object *object)
{
	struct soft_dm *dm = vb_container_of(object, struct soft_dm, object);
	const struct soft_device *device = object->context->device;

	object->context->engine->dm_used -= dm->length;
	soft_object_remove(object);
	release(dm, device);
}

int soft_dm_alloc(struct ibv_context *ibv, const struct ibv_alloc_dm_attr *attr,
		  struct ibv_dm **created)
{
	static const char call[] = "ibv_alloc_dm";
	struct soft_context *context = soft_context_of(ibv);
	struct soft_engine *engine = context->engine;
	struct soft_dm *dm;
	size_t alignment;
	int error;

	if (attr->length > SOFT_MAX_DM)
		return vb_fail(EINVAL, "%s: length is %zu; max_dm_size is %u", call, attr->length,
			       SOFT_MAX_DM);
	if (attr->log_align_req > (uint32_t)__builtin_ctz(SOFT_MAX_DM))
		return vb_fail(EINVAL, "%s: log_align_req is %u; the most is %d", call,
			       attr->log_align_req, __builtin_ctz(SOFT_MAX_DM));
	dm = calloc(1, sizeof(*dm));
	if (!dm)
		return soft_no_memory(call, sizeof(*dm));
	alignment = vb_max((size_t)1 << attr->log_align_req, (size_t)VB_CACHE_LINE);
	dm->length = attr->length;

	soft_enter(engine);
	if (dm->length > SOFT_MAX_DM - engine->dm_used)
		error = vb_fail(ENOMEM, "%s: length is %zu, but only %u of its %u bytes are free",
				call, dm->length, SOFT_MAX_DM - engine->dm_used, SOFT_MAX_DM);
	else if (!find_bytes(dm, context->device->link, alignment))
		error = soft_no_memory(call, attr->length);
	else
		error = soft_object_add(&dm->object, context, SOFT_DM, discard, call);
	if (error)
		release(dm, context->device);
	else
		engine->dm_used += dm->length;
	soft_leave(engine);
	if (error)
		return error;
	dm->ibv.handle = dm->object.handle;
	dm->ibv.memcpy_to_dm = copy_in;
	dm->ibv.memcpy_from_dm = copy_out;
	*created = &dm->ibv;
	return 0;
}

int soft_dm_reg(struct ibv_pd *pd, struct ibv_dm *ibv, uint64_t offset, size_t length,
		unsigned int access, struct ibv_mr **created)
{
	static const char call[] = "ibv_reg_dm_mr";
	struct soft_dm *dm = dm_of(ibv);
	const struct soft_region region = { .length = length,
					    .address = (uintptr_t)dm->bytes + offset,
					    .access = access | SOFT_KEY_PLAIN };

	if (access & IBV_ACCESS_ON_DEMAND)
		return vb_fail(EINVAL, "%s: device memory cannot have IBV_ACCESS_ON_DEMAND", call);
	return check_span(EINVAL, call, dm, offset, length)
		       ?: soft_mr_create(call, pd, region, &dm->object, created);
}

int soft_dm_free(struct ibv_dm *ibv)
{
	return soft_object_destroy(&dm_of(ibv)->object, "ibv_free_dm");
}
