/* Protection domains, and the address handles in them. */
#ifndef VB_SOFT_DOMAIN_H
#define VB_SOFT_DOMAIN_H

#include "providers/soft/context.h"

/* A PD, or a parent domain: that has its PD's handle, but counts its own users. */
struct soft_pd {
	struct ibv_pd ibv;
	/* Set only in a parent domain, and `td` not always. */
	struct soft_pd *inner;
	struct soft_td *td;
	/* See loans.h. */
	struct {
		void *(*alloc)(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
			       uint64_t resource);
		void (*free)(struct ibv_pd *pd, void *context, void *memory, uint64_t resource);
		void *context;
	} allocator;
	struct soft_object object;
};

struct soft_ah {
	struct ibv_ah ibv;
	struct ibv_ah_attr attr;
	struct soft_pd *pd;
	struct soft_object object;
};

static inline struct soft_pd *soft_pd_of(struct ibv_pd *pd)
{
	return vb_container_of(pd, struct soft_pd, ibv);
}

static inline struct soft_ah *soft_ah_of(struct ibv_ah *ah)
{
	return vb_container_of(ah, struct soft_ah, ibv);
}

int soft_pd_alloc(struct ibv_context *ibv, struct ibv_pd **created);
int soft_pd_alloc_parent(const struct ibv_parent_domain_init_attr *attr, struct ibv_pd **created);
int soft_pd_dealloc(struct ibv_pd *ibv);

int soft_td_alloc(struct ibv_context *ibv, struct ibv_td **created);
int soft_td_dealloc(struct ibv_td *ibv);

int soft_ah_create(struct ibv_pd *ibv, const struct ibv_ah_attr *attr, struct ibv_ah **created);
int soft_ah_destroy(struct ibv_ah *ibv);

/* After soft_enter(). An address that the port cannot send to gives an errno and a cause. */
int soft_address_check(struct soft_device *device, const struct ibv_ah_attr *attr);

#endif
