/* Stacks the layers, on a floor that gives each queue its side. */
#include "libibverbs/layer/layer.h"
#include "libibverbs/forking.h"

#include <errno.h>
#include <stdlib.h>

static const struct vb_layer *const all_layers[VB_LEVELS] = {
	[VB_LEVEL_TRACE] = &vb_trace_layer,
	[VB_LEVEL_CHECK] = &vb_check_layer,
};

/* Covers every stack's list of sides. */
static pthread_mutex_t sides_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_sides(void)
{
	pthread_mutex_lock(&sides_lock);
}

static void unlock_sides(void)
{
	pthread_mutex_unlock(&sides_lock);
}

static struct vb_fork_watcher fork_watcher = {
	.before = lock_sides,
	.in_parent = unlock_sides,
	.in_child = unlock_sides,
};

/* From byte `start` to byte `end`, both tables are nothing but pointers to functions. */
static void overlay(void *table, const void *layer, size_t start, size_t end)
{
	void (*old)(void), (*new)(void);

	for (size_t at = start; at < end; at += sizeof(old)) {
		memcpy(&old, (char *)table + at, sizeof(old));
		memcpy(&new, (const char *)layer + at, sizeof(new));
		if (old && new)
			memcpy((char *)table + at, &new, sizeof(new));
	}
}

static const struct vb_ops *provider_of(struct ibv_context *context)
{
	return vb_stack_of(context)->provider;
}

static struct vb_side *new_side(struct ibv_context *context, bool has_tables)
{
	struct vb_side *side =
		calloc(1, sizeof(*side) + (has_tables ? VB_LEVELS * sizeof(side->below[0]) : 0));

	if (side) {
		lock_sides();
		vb_list_append(&vb_stack_of(context)->sides, &side->in_stack);
		unlock_sides();
	}
	return side;
}

static int no_side(const char *call)
{
	return vb_fail(ENOMEM, "%s: out of memory", call);
}

static void free_side(struct vb_side *side)
{
	lock_sides();
	vb_list_remove(&side->in_stack);
	unlock_sides();
	free(side);
}

/* Ends a create op of the floor. */
#define settle(error, object, owner, side)                                                         \
	({                                                                                         \
		if (error) {                                                                       \
			free_side(side);                                                           \
		} else {                                                                           \
			(object)->context = owner;                                                 \
			memcpy(&(object)->cond, &(side), sizeof(void *));                          \
		}                                                                                  \
		(error);                                                                           \
	})

/* The body has `level`. */
#define for_each_layer(layer, context)                                                             \
	for (int level = 0; level < VB_LEVELS; level++)                                            \
		if (((layer) = vb_stack_of(context)->layers[level]))

static int create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
		     struct ibv_qp **qp)
{
	struct vb_side *side = new_side(context, attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);
	const struct vb_qp_ops *ops = &provider_of(context)->qp;
	const struct vb_layer *layer;
	int error;

	if (!side)
		return no_side("ibv_create_qp");
	error = ops->create(context, attr, qp);
	if (settle(error, *qp, context, side))
		return error;
	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) || !ops->is_extended ||
	    !ops->is_extended(*qp))
		return 0;
	for_each_layer(layer, context)
	{
		side->below[level].qp_ex = *(struct ibv_qp_ex *)*qp;
		overlay(*qp, &layer->qp_ex, offsetof(struct ibv_qp_ex, wr_atomic_cmp_swp),
			sizeof(layer->qp_ex));
	}
	return 0;
}

static int open_qp(struct ibv_xrcd *xrcd, uint32_t number, struct ibv_qp **qp)
{
	struct vb_side *side = new_side(xrcd->context, false);
	int error;

	if (!side)
		return no_side("ibv_open_qp");
	error = provider_of(xrcd->context)->qp.open(xrcd, number, qp);
	return settle(error, *qp, xrcd->context, side);
}

static int create_cq(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
		     bool extended, struct ibv_cq **cq)
{
	struct vb_side *side = new_side(context, extended);
	const struct vb_layer *layer;
	int error;

	if (!side)
		return no_side("ibv_create_cq");
	error = provider_of(context)->cq.create(context, attr, extended, cq);
	if (settle(error, *cq, context, side) || !extended)
		return error;
	for_each_layer(layer, context)
	{
		side->below[level].cq_ex = *(struct ibv_cq_ex *)*cq;
		overlay(*cq, &layer->cq_ex, offsetof(struct ibv_cq_ex, start_poll),
			sizeof(layer->cq_ex));
	}
	return 0;
}

static int create_srq(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr,
		      struct ibv_srq **srq)
{
	struct vb_side *side = new_side(context, false);
	int error;

	if (!side)
		return no_side("ibv_create_srq");
	error = provider_of(context)->srq.create(context, attr, srq);
	return settle(error, *srq, context, side);
}

/* The sides of WQs are kept first, so that a search passes no others. */
static void file_wq_side(struct vb_side *side, const struct ibv_wq *wq)
{
	lock_sides();
	side->wq = wq;
	vb_list_remove(&side->in_stack);
	vb_list_append(vb_stack_of(wq->context)->sides.next, &side->in_stack);
	unlock_sides();
}

struct vb_side *vb_find_wq_side(const pthread_cond_t *cond)
{
	const struct ibv_wq *wq = vb_container_of(cond, struct ibv_wq, cond);
	struct vb_side *side;

	lock_sides();
	vb_list_for_each(side, &vb_stack_of(wq->context)->sides, in_stack) {
		if (side->wq == wq)
			break;
	}
	unlock_sides();
	return side;
}

static int create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr, struct ibv_wq **wq)
{
	struct vb_side *side = new_side(context, true);
	const struct vb_layer *layer;
	int error;

	if (!side)
		return no_side("ibv_create_wq");
	error = provider_of(context)->wq.create(context, attr, wq);
	if (settle(error, *wq, context, side))
		return error;
	file_wq_side(side, *wq);
	for_each_layer(layer, context)
	{
		side->below[level].wq_post_recv = (*wq)->post_recv;
		(*wq)->post_recv = layer->wq_post_recv ?: (*wq)->post_recv;
	}
	return 0;
}

#define DESTROY(kind)                                                                              \
	static int destroy_##kind(struct ibv_##kind *object)                                       \
	{                                                                                          \
		struct vb_side *side = vb_side_of(object);                                         \
		int error = provider_of(object->context)->kind.destroy(object);                    \
                                                                                                   \
		if (!error)                                                                        \
			free_side(side);                                                           \
		return error;                                                                      \
	}

DESTROY(qp)
DESTROY(cq)
DESTROY(srq)
DESTROY(wq)

static void close_context(struct vb_context *context)
{
	struct vb_stack *stack = vb_stack_of(&context->verbs.context);
	struct vb_side *side, *next;

	/* The provider may end its objects through the verbs, after the layers have let go. */
	context->ops = stack->provider;
	stack->provider->device.close(context);
	vb_list_for_each_safe(side, next, &stack->sides, in_stack)
		free(side);
	free(stack);
}

static const struct vb_ops floor_ops = {
	.device = { .close = close_context },
	.qp = { .create = create_qp, .open = open_qp, .destroy = destroy_qp },
	.cq = { .create = create_cq, .destroy = destroy_cq },
	.srq = { .create = create_srq, .destroy = destroy_srq },
	.wq = { .create = create_wq, .destroy = destroy_wq },
};

static int add_floor(struct vb_context *context)
{
	struct vb_stack *stack = calloc(1, sizeof(*stack));

	if (!stack)
		return no_side("ibv_open_device");
	vb_watch_forks(&fork_watcher);
	stack->provider = context->ops;
	stack->top = *stack->provider;
	vb_list_init(&stack->sides);
	overlay(&stack->top, &floor_ops, 0, sizeof(floor_ops));
	context->ops = &stack->top;
	return 0;
}

static int add_layer(struct ibv_context *context, enum vb_level level)
{
	const struct vb_layer *layer = all_layers[level];
	int error = vb_has_layers(context) ? 0 : add_floor(vb_context_of(context));
	struct vb_stack *stack;

	if (error)
		return error;
	stack = vb_stack_of(context);
	stack->below[level] = stack->top;
	error = layer->opened ? layer->opened(context) : 0;
	if (error)
		return error;
	stack->layers[level] = layer;
	overlay(&stack->top, &layer->ops, 0, sizeof(layer->ops));
	return 0;
}

int vb_layers_open(struct vb_context *context, const struct vb_ops *provider)
{
	int error = 0;

	context->ops = provider;
	for (int level = 0; !error && level < VB_LEVELS; level++) {
		if (all_layers[level]->wanted())
			error = add_layer(&context->verbs.context, level);
	}
	return error;
}
