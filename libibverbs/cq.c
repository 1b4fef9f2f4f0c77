/* Completion queues and their channels. */
#include <limits.h>

#include "libibverbs/core.h"
#include "libibverbs/layer/layer.h"

#define DEFINED_MASK (IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)
#define DEFINED_FLAGS (IBV_CREATE_CQ_ATTR_SINGLE_THREADED | IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = NULL;
	int error = vb_require(__func__, context);

	error = error ?: vb_invoke(__func__, context, channel.create, context, &channel);
	if (error)
		return vb_as_pointer(error, NULL);
	channel->context = context;
	channel->refcnt = 0;
	return channel;
}

/* Returns the new number of CQs. */
static int count_cqs(struct ibv_comp_channel *channel, int change)
{
	return channel ? __atomic_add_fetch(&channel->refcnt, change, __ATOMIC_ACQ_REL) : 0;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	int error = vb_require(__func__, channel);
	int users = count_cqs(channel, 0);

	if (!error && users)
		error = vb_fail(EBUSY, "%s(fd %d): still used by %d CQ%s", __func__, channel->fd,
				users, users == 1 ? "" : "s");
	error = error ?: vb_invoke(__func__, channel->context, channel.destroy, channel);
	return vb_as_errno(error);
}

static int check_entries(const char *call, int64_t cqe)
{
	if (cqe < 1 || cqe > INT_MAX)
		return vb_fail(EINVAL,
			       "%s: cqe is %" PRId64 "; it must be 1 to the device's max_cqe", call,
			       cqe);
	return 0;
}

static int check_create(const char *call, struct ibv_context *context, int64_t cqe,
			struct ibv_comp_channel *channel, int64_t vector)
{
	int error = vb_require(call, context) ?: check_entries(call, cqe);

	error = error ?: vb_check_owner_as(call, context, channel, "channel");
	if (error)
		return error;
	return vb_check_range(call, "comp_vector", vector, 0, context->num_comp_vectors - 1);
}

static struct ibv_cq *create(const char *call, struct ibv_context *context,
			     const struct ibv_cq_init_attr_ex *attr, bool extended)
{
	struct ibv_cq *cq = NULL;
	int error = vb_invoke(call, context, cq.create, context, attr, extended, &cq);

	if (error)
		return vb_as_pointer(error, NULL);
	count_cqs(attr->channel, 1);
	cq->context = context;
	cq->channel = attr->channel;
	cq->cq_context = attr->cq_context;
	cq->comp_events_completed = 0;
	cq->async_events_completed = 0;
	pthread_mutex_init(&cq->mutex, NULL);
	if (!vb_has_layers(context))
		pthread_cond_init(&cq->cond, NULL);
	return cq;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
			     struct ibv_comp_channel *channel, int comp_vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = cqe,
		.cq_context = cq_context,
		.channel = channel,
		.comp_vector = comp_vector,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
	};
	int error = check_create(__func__, context, cqe, channel, comp_vector);

	return error ? vb_as_pointer(error, NULL) : create(__func__, context, &attr, false);
}

/* A field whose bit is clear may hold junk, or lie beyond the end of an older structure. */
static struct ibv_cq_init_attr_ex normalise(const struct ibv_cq_init_attr_ex *given)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = given->cqe,
		.cq_context = given->cq_context,
		.channel = given->channel,
		.comp_vector = given->comp_vector,
		.wc_flags = given->wc_flags,
		.comp_mask = given->comp_mask,
	};

	if (attr.comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
		attr.flags = given->flags;
	if (attr.comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		attr.parent_domain = given->parent_domain;
	return attr;
}

static int check_extensions(const char *call, struct ibv_context *context,
			    const struct ibv_cq_init_attr_ex *attr)
{
	int error = vb_check_flags(call, "comp_mask", attr->comp_mask, DEFINED_MASK);

	error = error ?: vb_check_features(call, "flags", attr->flags, DEFINED_FLAGS);
	if (!error)
		error = vb_check_features(call, "wc_flags", attr->wc_flags,
					  IBV_CREATE_CQ_SUP_WC_FLAGS);
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		error = error ?: vb_require(call, attr->parent_domain);
	return error ?: vb_check_owner(call, context, attr, parent_domain);
}

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context,
				      struct ibv_cq_init_attr_ex *cq_attr)
{
	const char *call = "ibv_create_cq_ex";
	struct ibv_cq_init_attr_ex attr;
	int error = vb_require(call, cq_attr);

	if (error)
		return vb_as_pointer(error, NULL);
	attr = normalise(cq_attr);
	error = check_create(call, context, attr.cqe, attr.channel, attr.comp_vector);
	error = error ?: check_extensions(call, context, &attr);
	if (error)
		return vb_as_pointer(error, NULL);
	return (struct ibv_cq_ex *)create(call, context, &attr, true);
}

int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	int error = vb_require(__func__, cq) ?: check_entries(__func__, cqe);

	return vb_as_errno(error ?: vb_invoke(__func__, cq->context, cq.resize, cq, cqe));
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	struct ibv_comp_channel *channel = cq ? cq->channel : NULL;
	int error = vb_require(__func__, cq) ?: vb_invoke(__func__, cq->context, cq.destroy, cq);

	if (!error)
		count_cqs(channel, -1);
	return vb_as_errno(error);
}

static int modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	const char *call = "ibv_modify_cq";
	int error = vb_needs(call, cq->context, cq.moderate) ?: vb_require(call, attr);

	if (!error && attr->attr_mask != IBV_CQ_ATTR_MODERATE)
		error = vb_fail(EINVAL, "%s: attr_mask is 0x%x; it must be IBV_CQ_ATTR_MODERATE",
				call, attr->attr_mask);
	return vb_as_errno(error ?: vb_invoke(call, cq->context, cq.moderate, cq, &attr->moderate));
}

void vb_offer_cq(struct verbs_context *verbs)
{
	verbs->create_cq_ex = create_cq_ex;
	verbs->modify_cq = modify_cq;
}
