/*
 * Layers stand between the core and any provider. When a context opens, each layer that is wanted
 * lays its tables over the provider's, so one that is off costs nothing.
 *
 * A layer fills only the slots that it cares about, and each of its functions calls the same slot
 * of the table below it. A slot that the provider left NULL stays NULL. Objects are not wrapped.
 */
#ifndef VB_LIBIBVERBS_LAYER_LAYER_H
#define VB_LIBIBVERBS_LAYER_LAYER_H

#include <string.h>

#include "common/list.h"
#include "libibverbs/provider.h"

/* From the provider upwards. Only the top layer is called by the program itself. */
enum vb_level {
	VB_LEVEL_TRACE,
	VB_LEVEL_CHECK,
	VB_LEVELS
};

typedef int vb_wq_post(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

struct vb_layer {
	/* Asked whenever a context opens. */
	bool (*wanted)(void);
	/* Optional: the context is whole. An explained error closes it again. */
	int (*opened)(struct ibv_context *context);
	/*
	 * device.open is never called. When a create op comes back up, the core has yet to fill in
	 * the public fields, but a QP, CQ, SRQ or WQ has its `context` and its side.
	 */
	struct vb_ops ops;
	/* Of these two, only the function pointers count. */
	struct ibv_qp_ex qp_ex;
	struct ibv_cq_ex cq_ex;
	vb_wq_post *wq_post_recv;
};

/* What the layers keep for a context. */
struct vb_stack {
	struct vb_ops top;
	struct vb_ops below[VB_LEVELS];
	/* Each layer's own. */
	void *state[VB_LEVELS];
	const struct vb_layer *layers[VB_LEVELS];
	const struct vb_ops *provider;
	struct vb_list sides;
};

/* What they keep beside a QP, CQ, SRQ or WQ. The destroy op below the lowest layer frees it. */
struct vb_side {
	/* Each layer's own. */
	void *state[VB_LEVELS];
	struct vb_list in_stack;
	/* Set only beside a WQ. */
	const struct ibv_wq *wq;
	/* VB_LEVELS of them for an extended QP, an extended CQ or a WQ, and otherwise none. */
	union vb_object_table {
		struct ibv_qp_ex qp_ex;
		struct ibv_cq_ex cq_ex;
		vb_wq_post *wq_post_recv;
	} below[];
};

/* For the core: sets context->ops. After a failure the context can only be closed. */
int vb_layers_open(struct vb_context *context, const struct vb_ops *provider);

static inline bool vb_has_layers(struct ibv_context *context)
{
	return vb_context_of(context)->ops != vb_device_of(context->device)->ops;
}

/* The rest is only for a context that has layers. */

static inline struct vb_stack *vb_stack_of(struct ibv_context *context)
{
	return vb_container_of(vb_context_of(context)->ops, struct vb_stack, top);
}

/* Nothing waits on an object's `cond` (see events.c), so that is where its side is noted. */
static inline struct vb_side *vb_side_noted_in(const pthread_cond_t *cond)
{
	struct vb_side *side;

	memcpy(&side, cond, sizeof(void *));
	return side;
}

/* The program's inline ibv_create_wq() wipes the note, so the side of a WQ is searched for. */
struct vb_side *vb_find_wq_side(const pthread_cond_t *cond);

#define vb_side_of(object)                                                                         \
	(__builtin_types_compatible_p(__typeof__(*(object)), struct ibv_wq)                        \
		 ? vb_find_wq_side(&(object)->cond)                                                \
		 : vb_side_noted_in(&(object)->cond))

static inline const struct vb_ops *vb_below(enum vb_level level, struct ibv_context *context)
{
	return &vb_stack_of(context)->below[level];
}

static inline const struct ibv_qp_ex *vb_below_qp(enum vb_level level, struct ibv_qp_ex *qp)
{
	return &vb_side_of(&qp->qp_base)->below[level].qp_ex;
}

static inline const struct ibv_cq_ex *vb_below_cq(enum vb_level level, struct ibv_cq_ex *cq)
{
	return &vb_side_of(cq)->below[level].cq_ex;
}

/* For what a layer reads on its own account, which the layers below must not take for a call. */
static inline const struct ibv_cq_ex *vb_provider_cq(struct ibv_cq_ex *cq)
{
	enum vb_level lowest = 0;

	while (!vb_stack_of(cq->context)->layers[lowest])
		lowest++;
	return vb_below_cq(lowest, cq);
}

static inline vb_wq_post *vb_below_wq(enum vb_level level, struct ibv_wq *wq)
{
	return vb_side_of(wq)->below[level].wq_post_recv;
}

extern struct vb_layer vb_check_layer;
extern const struct vb_layer vb_trace_layer;

#endif
