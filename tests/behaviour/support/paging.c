#define PEER_HELPER
#include "paging.h"

#include <sys/mman.h>

static struct ibv_odp_caps capabilities(uint64_t needed)
{
	struct ibv_device_attr_ex attr;

	expect_ok(ibv_query_device_ex(device()->context, NULL, &attr));
	if (!(attr.odp_caps.general_caps & needed))
		peer_skip("the device has no %son-demand paging",
			  needed == IBV_ODP_SUPPORT_IMPLICIT ? "implicit " : "");
	return attr.odp_caps;
}

struct ibv_mr *new_paged_mr(struct ibv_pd *pd, void *bytes, size_t size, int access)
{
	capabilities(IBV_ODP_SUPPORT);
	return new_mr(pd, bytes, size, access | IBV_ACCESS_ON_DEMAND);
}

struct ibv_mr *new_implicit_mr(int access)
{
	capabilities(IBV_ODP_SUPPORT_IMPLICIT);
	return new_paged_mr(device()->pd, NULL, SIZE_MAX, access);
}

static uint32_t capability_for(struct role role)
{
	if (is_send(role.opcode))
		return role.owner == REQUESTER ? IBV_ODP_SUPPORT_SEND : IBV_ODP_SUPPORT_RECV;
	if (is_atomic(role.opcode))
		return IBV_ODP_SUPPORT_ATOMIC;
	return fetches(role.opcode) ? IBV_ODP_SUPPORT_READ : IBV_ODP_SUPPORT_WRITE;
}

void require_paged(enum ibv_qp_type type, struct role role)
{
	struct ibv_odp_caps caps = capabilities(IBV_ODP_SUPPORT);
	uint32_t offered = type == IBV_QPT_RC	? caps.per_transport_caps.rc_odp_caps
			   : type == IBV_QPT_UC ? caps.per_transport_caps.uc_odp_caps
						: caps.per_transport_caps.ud_odp_caps;

	if (!(offered & capability_for(role)))
		peer_skip("the device has no on-demand paging for this operation");
}

size_t resident_pages(void *start, size_t size)
{
	size_t pages = (size + page_size() - 1) / page_size(), resident = 0;
	unsigned char *states = new_memory(pages);

	assert_return_code(mincore(start, size, states), errno);
	for (size_t i = 0; i < pages; i++)
		resident += states[i] & 1;
	return resident;
}
