/* What a key opens, and the binding and invalidation of windows (IBA 10.6). */
#include <stdlib.h>

#include "transport.h"

#define REMOTE_RIGHTS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

struct binding {
	struct key *window;
	struct vb_list node;
};

static struct vb_list bindings = VB_LIST_INIT(bindings);

static struct key *key_in(const struct pd *pd, uint32_t value)
{
	struct key *key = key_find(value);

	return key && key->value == value && key->pd == pd ? key : NULL;
}

static bool opens(const struct key *key, uint64_t iova, uint64_t length, unsigned rights,
		  uint64_t *address)
{
	if (!key->valid || (key->access & rights) != rights)
		return false;
	if (iova < key->iova || length > key->length || iova - key->iova > key->length - length)
		return false;
	*address = key->address + (iova - key->iova);
	return true;
}

bool local_address(const struct pd *pd, const struct ibv_sge *sge, unsigned rights,
		   uint64_t *address)
{
	const struct key *key = key_in(pd, sge->lkey);

	return key && !key->window && opens(key, sge->addr, sge->length, rights, address);
}

/* The whole message must fit, as its first packet gives its length. */
bool remote_address(const struct qp *qp, const struct pd *pd, const struct burst *burst,
		    unsigned rights, uint64_t *address)
{
	const struct key *key = key_in(pd, burst->request->rkey);

	if (!key || (key->window == IBV_MW_TYPE_2 && key->qp != qp) ||
	    !opens(key, burst->request->remote_address, burst->total, rights, address))
		return false;
	*address += burst->offset;
	return true;
}

/* Unbinds that window, or every window in that region. */
static void unbind(const struct key *key)
{
	struct binding *binding, *spare;

	vb_list_for_each_safe(binding, spare, &bindings, node) {
		struct key *window = binding->window;

		if (window != key && window->region != key)
			continue;
		window->region->bound_windows--;
		window->region = NULL;
		window->qp = NULL;
		window->valid = false;
		vb_list_remove(&binding->node);
		free(binding);
	}
}

static void attach(struct key *window, struct key *region)
{
	struct binding *binding = allocate(sizeof(*binding));

	binding->window = window;
	vb_list_append(&bindings, &binding->node);
	region->bound_windows++;
	window->region = region;
	window->valid = true;
}

bool window_bind(struct qp *qp, const struct request *request)
{
	struct key *window = key_find(request->bind.window);
	struct key *region = key_in(qp->pd, request->bind.region_lkey);
	uint64_t length = request->bind.length, address = 0;
	unsigned access = request->bind.access, needed = IBV_ACCESS_MW_BIND;
	bool zero_based = access & IBV_ACCESS_ZERO_BASED;

	if (!window || !window->window || window->pd != qp->pd)
		return false;
	if (window->window == IBV_MW_TYPE_1 ? zero_based : window->region || !length)
		return false;
	if (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC))
		needed |= IBV_ACCESS_LOCAL_WRITE;
	if (length && (!region || region->window ||
		       !opens(region, request->bind.address, length, needed, &address)))
		return false;

	unbind(window);
	window->value = (window->value & ~0xffU) | (request->bind.new_key & 0xff);
	if (!length)
		return true;
	window->address = address;
	window->iova = zero_based ? 0 : request->bind.address;
	window->length = length;
	window->access = access & REMOTE_RIGHTS;
	window->qp = window->window == IBV_MW_TYPE_2 ? qp : NULL;
	attach(window, region);
	return true;
}

/* Type 1 windows cannot be invalidated, nor on most devices can a program's regions. */
bool window_invalidate(const struct pd *pd, uint32_t value)
{
	struct key *window = key_in(pd, value);

	if (window && !window->window && device->invalidates_regions) {
		window->valid = false;
		return true;
	}
	if (!window || window->window != IBV_MW_TYPE_2)
		return false;
	unbind(window);
	return true;
}

/* Type 2B: they stay bound, though no QP reaches them any more. */
void windows_forget_qp(const struct qp *qp)
{
	struct binding *binding;

	vb_list_for_each(binding, &bindings, node) {
		if (binding->window->qp == qp)
			binding->window->qp = NULL;
	}
}

void transport_end_key(struct key *key)
{
	unbind(key);
}
